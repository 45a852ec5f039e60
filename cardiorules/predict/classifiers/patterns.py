"""Classifiers of emerging patterns: CAEP, its form with jumping patterns alone, and iCAEP.

Every builder takes the job's plan, the mined rules, their counts among the mined patients, and a runner.
"""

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


def caep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """CAEP (Dong, Zhang, Wong and Li 1999).

    A class scores support x growth / (growth + 1) for each of its matching patterns. The sum is divided by the median
    score of the class's training patients, so that a class with many patterns has no advantage.
    """
    patients = plan.searched.mined
    emerging = np.flatnonzero(counts.determinant > 0)
    rules = rules.take(emerging)
    counts = counts.take(emerging)

    support = counts.n11 / counts.events
    growth = MEASURES["growth_rate"].of(counts)
    votes = votes_for_own_class(rules, support / (1 + 1 / growth), patients)

    unscaled = Voter.of(rules, votes, "all", patients.sizes, plan.searched)
    scores = unscaled.score(patients, runner, as_shares=False)
    labels = patients.labels[patients.rows]
    for label in np.flatnonzero(patients.sizes):
        votes[:, label] /= _base_score(scores[labels == label, label])
    return Voter.of(rules, votes, "all", patients.sizes, plan.searched)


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

    # The chance of a pattern in its class is smoothed by two imagined patients who are like the whole cohort.
    chance = (counts.n11 + 2 * counts.covered / counts.n) / (counts.events + 2)
    votes = votes_for_own_class(chosen, np.log(chance[order]), patients)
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
