"""CN2 and AQ. Both find a rule by beam search, set aside the rows that it covers, and repeat."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, xlogy

from cardiorules.miners.filters import passing
from cardiorules.miners.search.extensions import Extensions
from cardiorules.miners.search.space import Space
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Flags, Floats, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MAX_RULES = 2000
_FRUITLESS_SEEDS = 100

Judge = Callable[[Ints], tuple[Floats, Floats]]
"""From rows by candidate and class: each candidate's promise for the beam, and its merit as a finished rule.
Minus infinity rules it out."""


class _Rule(NamedTuple):
    conditions: tuple[int, ...]
    by_class: Ints
    """Among the rows that were left when it was found."""
    label: int = 0


def cn2(plan: Plan, runner: Runner) -> MinedRules:
    """Clark and Niblett 1989, with the Laplace accuracy and the unordered form of Clark and Boswell 1991."""
    search, options, targets = (
        Extensions(Space.of(plan, runner), runner),
        plan.spec.options,
        plan.cohort.outcome.targets,
    )
    groups = [list(targets)] if options["ordered"] else [[label] for label in targets]
    rules = [rule for labels in groups for rule in _cn2_rules(plan, search, labels, runner)]
    return _found(plan, search, rules, runner)


def _cn2_rules(plan: Plan, search: Extensions, labels: list[int], runner: Runner) -> Iterator[_Rule]:
    remaining, options = search.everyone, plan.spec.options
    for _ in range(MAX_RULES):
        left = search.by_class(remaining)
        critical = chdtri(max(np.count_nonzero(left) - 1, 1), options["rule_alpha"])

        def accuracies(by_class: Ints, left: Ints = left) -> Floats:
            """Of predicting each wanted class, where the rule makes it commoner."""
            size, events = by_class.sum(axis=-1, keepdims=True), by_class[..., labels]
            return np.where(events * left.sum() > size * left[labels], (events + 1) / (size + len(left)), -np.inf)

        def judge(by_class: Ints, left: Ints = left, critical: float = critical) -> tuple[Floats, Floats]:
            size = by_class.sum(axis=1, keepdims=True)
            accuracy = np.where(size[:, 0] >= plan.floor, accuracies(by_class).max(axis=1), -np.inf)
            ratio = 2 * xlogy(by_class, by_class * left.sum() / np.maximum(size * left, 1)).sum(axis=1)
            return accuracy, np.where(ratio >= critical, accuracy, -np.inf)

        rule = _beam_search(plan, search, remaining, judge)
        if rule is None:
            return
        label = labels[int(accuracies(rule.by_class).argmax())]
        yield rule._replace(label=label)
        covered = search.cover(rule.conditions)
        remaining = remaining & ~(covered if options["ordered"] else covered & search.rows_of(label))
        runner.advance(0)


def aq(plan: Plan, runner: Runner) -> MinedRules:
    """Michalski's: generalise a seed row as far as its class allows. `min_confidence` below 1 tolerates noise."""
    search = Extensions(Space.of(plan, runner), runner)
    rules = [rule for label in plan.cohort.outcome.targets for rule in _aq_rules(plan, search, label, runner)]
    return _found(plan, search, rules, runner)


def _aq_rules(plan: Plan, search: Extensions, label: int, runner: Runner) -> Iterator[_Rule]:
    own, purity = search.rows_of(label), plan.spec.min_confidence or 1.0
    remaining, seeds, found, fruitless = search.everyone, own.copy(), 0, 0

    def judge(by_class: Ints) -> tuple[Floats, Floats]:
        events, size = by_class[:, label], by_class.sum(axis=1)
        large, consistent = size >= plan.floor, events / np.maximum(size, 1) >= purity
        # A consistent rule is finished: narrowing it could only lose rows.
        return np.where(large & ~consistent, (events + 1) / (size + 2), -np.inf), np.where(
            large & consistent, events, -np.inf
        )

    while seeds.any() and found < MAX_RULES and fruitless < _FRUITLESS_SEEDS:
        word = int(np.flatnonzero(seeds)[0])
        seed = seeds[word] & ~(seeds[word] - np.uint64(1))
        seeds[word] ^= seed
        rule = _beam_search(plan, search, remaining, judge, usable=search.bits[:, word] & seed != 0)
        fruitless = fruitless + 1 if rule is None else 0
        if rule:
            yield rule._replace(label=label)
            covered, found = search.cover(rule.conditions) & own, found + 1
            remaining, seeds = remaining & ~covered, seeds & ~covered
        runner.advance(0)


def _beam_search(
    plan: Plan, search: Extensions, rows: Words, judge: Judge, usable: Flags | None = None
) -> _Rule | None:
    """The rule of highest merit; of equals, the shortest and then the first."""
    beam: list[tuple[int, ...]] = [()]
    best, best_merit = None, -np.inf
    for _ in range(plan.spec.max_conditions or 1):
        options = [search.narrowings(conditions, rows, usable) for conditions in beam]
        parents = np.repeat(np.arange(len(beam)), [len(added) for added, _ in options])
        if not len(parents):
            break
        added, by_class = (np.concatenate(part) for part in zip(*options, strict=True))
        promise, merit = judge(by_class)

        def joined(
            at: int, beam: list[tuple[int, ...]] = beam, parents: Ints = parents, added: Ints = added
        ) -> tuple[int, ...]:
            return tuple(sorted([*beam[parents[at]], int(added[at])]))

        if merit[top := int(merit.argmax())] > best_merit:
            best, best_merit = _Rule(joined(top), by_class[top]), merit[top]
        width = plan.spec.options["beam_width"]
        ranked = np.argsort(-promise, kind="stable")[: width * len(beam)]
        beam = list(dict.fromkeys(joined(at) for at in ranked[promise[ranked] > -np.inf].tolist()))[:width]
        if not beam:
            break
    return best


def _found(plan: Plan, search: Extensions, found: list[_Rule], runner: Runner) -> MinedRules:
    rules = Conjunctions.numbered(
        search.space.conditions, [rule.conditions for rule in found], [rule.label for rule in found]
    )
    counts = rules.counts(search.space.sample, runner)
    kept = passing(plan, counts, rules.lengths)
    return MinedRules(
        rules.take(kept), counts.take(kept), family_size=None, columns={"list_position": np.arange(1, len(kept) + 1)}
    )
