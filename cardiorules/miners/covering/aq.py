"""Michalski's AQ: generalise one patient, the seed, as far as their class allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cardiorules.miners.covering.beam import MAX_RULES, Antecedent, Covering, Ratings
from cardiorules.miners.search.extensions import Extensions
from cardiorules.runtime.arrays import Flags, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan

_MOST_FRUITLESS_SEEDS = 100


@dataclass(frozen=True, kw_only=True)
class Aq(Covering):
    """Learns the widest consistent rule around each seed. A `min_confidence` below 1 tolerates noise."""

    name = "aq"

    @property
    def limits_to_lower(self) -> list[str]:
        return ["or `min_confidence`, which is 1 unless it is set"]

    def learn(self, plan: Plan, search: Extensions, runner: Runner) -> list[tuple[Antecedent, int]]:
        return [
            (antecedent, label)
            for label in plan.cohort.outcome.targets
            for antecedent in self._rules_for(label, plan, search, runner)
        ]

    def _rules_for(self, label: int, plan: Plan, search: Extensions, runner: Runner) -> Iterator[Antecedent]:
        rate = partial(_rate, label, plan.floor, plan.spec.min_confidence or 1.0)
        of_class = search.rows_of(label)
        seeds = of_class.copy()
        remaining = search.everyone
        learnt = 0
        fruitless = 0
        while seeds.any() and learnt < MAX_RULES and fruitless < _MOST_FRUITLESS_SEEDS:
            best = self.best_rule(plan, search, remaining, rate, usable=_take_seed(seeds, search.bits))
            if best is None:
                fruitless += 1
            else:
                yield best.antecedent
                learnt += 1
                fruitless = 0
                settled = search.cover(best.antecedent) & of_class
                remaining = remaining & ~settled
                seeds &= ~settled
            runner.advance(0)


def _take_seed(seeds: Words, bits: Words) -> Flags:
    """Remove the first row from `seeds`, and say which of the conditions in `bits` it meets."""
    word = int(np.flatnonzero(seeds)[0])
    lowest_bit = seeds[word] & ~(seeds[word] - np.uint64(1))
    seeds[word] ^= lowest_bit
    return np.asarray((bits[:, word] & lowest_bit) != 0)


def _rate(label: int, floor: int, purity: float, by_class: Ints) -> Ratings:
    events = by_class[:, label]
    size = by_class.sum(axis=1)
    is_large = size >= floor
    is_consistent = events / np.maximum(size, 1) >= purity
    # A consistent rule is finished: narrowing it could only lose rows.
    promise = np.where(is_large & ~is_consistent, (events + 1) / (size + 2), -np.inf)
    merit = np.where(is_large & is_consistent, events, -np.inf)
    return Ratings(promise, merit)
