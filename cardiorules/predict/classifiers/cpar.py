"""CPAR (Yin and Han 2003). It grows its own rules by FOIL gain, and covered rows lose weight instead of leaving."""

from collections.abc import Iterator

import numpy as np

from cardiorules.miners.search.extensions import Extensions
from cardiorules.miners.search.space import Space
from cardiorules.predict.classifiers.coverage import for_own_class
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Words
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan

_DECAY, _WEIGHT_LEFT, _LEAST_GAIN, _NEARLY_AS_GOOD = 2 / 3, 0.05, 0.7, 0.99
_MOST_ROUNDS, _MOST_BRANCHES, _LAYERS = 300, 3, 16


def cpar(plan: Plan, _rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    search, sample = Extensions(Space.of(plan, runner), runner), plan.searched.mined
    found = {
        (rule, label): None for label in plan.cohort.outcome.targets for rule in _rules_for(plan, search, label, runner)
    }
    rules = Conjunctions.numbered(search.space.conditions, [rule for rule, _ in found], [label for _, label in found])
    events, covered = rules.count(sample, runner)
    accuracy = (events + 1) / (covered + len(sample.sizes))
    order = np.argsort(-accuracy, kind="stable")
    return Voter.of(
        rules.take(order), for_own_class(rules, accuracy, sample)[order], "best", sample.sizes, plan.searched
    )


def _rules_for(plan: Plan, search: Extensions, label: int, runner: Runner) -> Iterator[tuple[int, ...]]:
    # Layer k has the class's rows that k rules have covered, which weigh decay^k.
    layers, weights = np.zeros((_LAYERS, len(search.everyone)), np.uint64), _DECAY ** np.arange(_LAYERS)
    layers[0] = search.rows_of(label)
    whole = np.bitwise_count(layers).sum()
    for _ in range(_MOST_ROUNDS):
        rules = list(_grow(plan, search, (), label, layers, weights))
        for rule in rules:
            yield rule
            cover = search.cover(rule)
            layers = (layers & ~cover) | np.vstack([np.zeros_like(cover), layers[:-1] & cover])
        if not rules or np.bitwise_count(layers).sum(axis=1) @ weights < _WEIGHT_LEFT * whole:
            return
        runner.advance(0)


def _grow(
    plan: Plan, search: Extensions, rule: tuple[int, ...], label: int, layers: Words, weights: np.ndarray
) -> Iterator[tuple[int, ...]]:
    """The rules that extend this one. A condition nearly as good as the best starts a rule of its own."""
    cover, best = search.cover(rule), []
    if len(rule) < (plan.spec.max_conditions or 3):
        added, by_class = search.narrowings(rule, search.everyone)
        added, by_class = (part[by_class.sum(axis=1) >= plan.floor] for part in (added, by_class))
        own = layers & cover
        held = np.bitwise_count(own).sum(axis=1)
        positive = sum(
            (weights[k] * search.within(added, own[k])[:, label] for k in np.flatnonzero(held)), np.zeros(len(added))
        )
        negative, before = by_class.sum(axis=1) - by_class[:, label], held @ weights
        others = np.bitwise_count(cover & ~search.rows_of(label)).sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = np.nan_to_num(
                positive * (np.log(positive / (positive + negative)) - np.log(before / (before + others)))
            )
        ranked = np.argsort(-gain, kind="stable")[:_MOST_BRANCHES]
        best = added[ranked[gain[ranked] >= max(_LEAST_GAIN, _NEARLY_AS_GOOD * gain.max(initial=0))]].tolist()
    if rule and not best:
        yield tuple(sorted(rule))
    for condition in best:
        yield from _grow(plan, search, (*rule, condition), label, layers, weights)
