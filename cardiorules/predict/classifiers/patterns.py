"""Classifiers of emerging patterns: CAEP, its form with jumping patterns alone, and iCAEP."""

import numpy as np

from cardiorules.miners.search.run import widened
from cardiorules.miners.search.space import Space
from cardiorules.predict.classifiers.coverage import for_own_class
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import group_rows
from cardiorules.runtime.runner import Runner
from cardiorules.stats.measures import MEASURES
from cardiorules.study.plan import Plan


def caep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """Dong, Zhang, Wong and Li 1999: a class scores support x growth / (growth + 1) for each of its matching patterns,
    over the median score of its own training rows."""
    sample, emerging = plan.searched.mined, np.flatnonzero(counts.determinant > 0)
    rules, counts = rules.take(emerging), counts.take(emerging)
    votes = for_own_class(rules, counts.n11 / counts.events / (1 + 1 / MEASURES["growth_rate"].of(counts)), sample)
    scores = Voter.of(rules, votes, "all", sample.sizes, plan.searched).score(sample, runner, as_shares=False)
    for label in np.flatnonzero(sample.sizes):
        own = scores[sample.labels[sample.rows] == label, label]
        # Where most rows match nothing, the median of those that do.
        votes[:, label] /= np.median(own) or (np.median(own[own > 0]) if own.any() else 1)
    return Voter.of(rules, votes, "all", sample.sizes, plan.searched)


def jep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    jumping = np.flatnonzero(counts.n10 == 0)
    return caep(plan, rules.take(jumping), counts.take(jumping), runner)


def icaep(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """Zhang, Dong and Ramamohanarao 2000: each class describes the row with its patterns, the longest and then the
    fastest growing first, single items last. The class with the shortest code wins."""
    sample, labels = plan.searched.mined, np.flatnonzero(plan.searched.mined.sizes).astype(np.int32)
    position = {condition: at for at, condition in enumerate(rules.conditions)}
    items = np.array([position.setdefault(c, len(position)) for c in Space.of(plan, runner).conditions], np.int32)
    patterns = rules.take(np.flatnonzero(counts.determinant > 0))
    singles = widened(np.repeat(items, len(labels))[:, np.newaxis], patterns.antecedents.shape[1])
    classes = np.concatenate([patterns.classes, np.tile(labels, len(items))])
    rules = Conjunctions(list(position), np.concatenate([patterns.antecedents, singles]), classes)
    rules = rules.take(group_rows(rules.classes, *rules.antecedents.T)[1])
    counts = rules.counts(sample, runner)
    order = np.lexsort([-counts.n11, -MEASURES["growth_rate"].of(counts), -rules.lengths])
    order = order[counts.covered[order] > 0]
    chance = ((counts.n11 + 2 * counts.covered / counts.n) / (counts.events + 2))[order]
    return Voter.of(
        rules.take(order),
        for_own_class(rules.take(order), np.log(chance), sample),
        "cover",
        sample.sizes,
        plan.searched,
    )
