"""Classifiers of emerging patterns: CAEP, its form with jumping patterns alone, and iCAEP.

Every builder takes the job's plan, the mined rules, their counts among the mined patients, and a runner.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.search.space import Space
from cardiorules.predict.classifiers.coverage import votes_for_own_class
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import widened
from cardiorules.runtime.arrays import Floats, group_rows
from cardiorules.runtime.runner import Runner
from cardiorules.stats.measures import MEASURES
from cardiorules.study.plan import Plan

_STRICTER_GROWTH_RATES = (5, 20, np.inf)
"""The least growth rates that CAEP tries beside the job's own."""
_ERROR_TO_BEAT = 0.5
"""A stricter growth rate must leave less than this share of the error. Smaller gains in training are often chance."""


class _Fit(NamedTuple):
    """CAEP with one set of patterns."""

    voter: Voter
    error: float
    """The share of each class's training patients that it gets wrong, averaged so that a rare class counts fully."""


def caep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """CAEP (Dong, Zhang, Wong and Li 1999).

    A class scores support x growth / (growth + 1) for each of its matching patterns. The sum is divided by the median
    score of the class's training patients, so that a class with many patterns has no advantage.

    No one least growth rate suits every table. A noisy outcome has only weak patterns. Where a few patterns settle
    the class, their weak fragments are commoner and outvote them. So the weak ones go if that halves the error.
    """
    growth = MEASURES["growth_rate"].of(counts)
    kept = np.flatnonzero(counts.determinant > 0)
    best = _fit_caep(plan, rules.take(kept), counts.take(kept), runner)

    error_to_beat = _ERROR_TO_BEAT * best.error
    for least_growth in _STRICTER_GROWTH_RATES:
        is_strong = growth[kept] >= least_growth
        if is_strong.all() or not is_strong.any():
            continue
        kept = kept[is_strong]
        stricter = _fit_caep(plan, rules.take(kept), counts.take(kept), runner)
        if stricter.error < error_to_beat:
            best = stricter
            error_to_beat = stricter.error
    return best.voter


def _fit_caep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> _Fit:
    """CAEP with all of these emerging patterns."""
    patients = plan.searched.mined
    support = counts.n11 / counts.events
    growth = MEASURES["growth_rate"].of(counts)
    votes = votes_for_own_class(rules, support / (1 + 1 / growth), patients)

    unscaled = Voter.of(rules, votes, "all", patients.sizes, plan.searched)
    scores = unscaled.score(patients, runner, as_shares=False)
    labels = patients.labels[patients.rows]
    present = np.flatnonzero(patients.sizes)
    base_scores = np.ones(len(patients.sizes))
    for label in present:
        base_scores[label] = _base_score(scores[labels == label, label])
    voter = Voter.of(rules, votes / base_scores, "all", patients.sizes, plan.searched)

    predicted = voter.label_of(scores / base_scores)
    errors = [np.mean(predicted[labels == label] != label) for label in present]
    return _Fit(voter, float(np.mean(errors)))


def _base_score(scores: Floats) -> float:
    """The median of a class's scores. Where most of its patients match nothing, the median of those who do."""
    median = float(np.median(scores))
    if median != 0:
        return median
    if scores.any():
        return float(np.median(scores[scores > 0]))
    return 1.0


def jep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """CAEP with only the jumping patterns, which are those that cover no patient of another class."""
    jumping = np.flatnonzero(counts.n10 == 0)
    return caep(plan, rules.take(jumping), counts.take(jumping), runner)


def icaep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """iCAEP (Zhang, Dong and Ramamohanarao 2000).

    Each class describes the patient with its patterns: the longest and then the fastest growing first, and single
    conditions last. The class with the shortest code wins.
    """
    patients = plan.searched.mined
    patterns = rules.take(np.flatnonzero(counts.determinant > 0))
    rules = _with_single_conditions(patterns, plan, runner)
    counts = rules.counts(patients, runner)

    growth = MEASURES["growth_rate"].of(counts)
    order = np.lexsort([-counts.n11, -growth, -rules.lengths])
    order = order[counts.covered[order] > 0]
    chosen = rules.take(order)
    counts = counts.take(order)

    # The chance of a pattern in its class is smoothed by two imagined patients who are like the whole cohort.
    chance = (counts.n11 + 2 * counts.covered / counts.n) / (counts.events + 2)
    votes = votes_for_own_class(chosen, np.log(chance), patients)
    return Voter.of(chosen, votes, "cover", patients.sizes, plan.searched)


def _with_single_conditions(patterns: Conjunctions, plan: Plan, runner: Runner) -> Conjunctions:
    """The patterns, and a rule of one condition for each class and each condition of the search. None comes twice."""
    labels = np.flatnonzero(plan.searched.mined.sizes).astype(np.int32)
    positions = {condition: position for position, condition in enumerate(patterns.conditions)}
    search_conditions = Space.of(plan, runner).conditions
    for condition in search_conditions:
        positions.setdefault(condition, len(positions))
    singles = np.array([positions[condition] for condition in search_conditions], np.int32)

    single_antecedents = widened(np.repeat(singles, len(labels))[:, np.newaxis], patterns.antecedents.shape[1])
    single_classes = np.tile(labels, len(singles))
    rules = Conjunctions(
        list(positions),
        np.concatenate([patterns.antecedents, single_antecedents]),
        np.concatenate([patterns.classes, single_classes]),
    )
    _, first_occurrences = group_rows(rules.classes, *rules.antecedents.T)
    return rules.take(first_occurrences)
