"""CBA, CMAR and decision lists: rules taken in order, each for the rows that earlier ones have left."""

from dataclasses import replace

import numpy as np

from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions, find_cover
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.runtime.arrays import Codes, Ints, Words
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner
from cardiorules.stats.measures import MEASURES
from cardiorules.study.plan import Plan

_CMAR_COVERAGE = 4
_CHI_SQUARE_05 = 3.841


def cba(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """Liu, Hsu and Ma 1998: the first match decides, and the list ends where it makes the fewest training errors."""
    sample = plan.searched.mined
    ranked = rules.take(_by_precedence(rules, counts, counts.n11 > counts.n10))
    kept, taken = _cover(ranked, sample, 1, runner)
    right = taken[np.arange(len(kept)), ranked.classes[kept]]
    left = sample.sizes - np.cumsum(np.vstack([np.zeros_like(sample.sizes), taken]), axis=0)
    errors = np.cumsum([0, *(taken.sum(axis=1) - right)]) + left.sum(axis=1) - left.max(axis=1)
    length = int(errors.argmin())
    ranked = ranked.take(kept[:length])
    return Voter.of(
        ranked,
        _shares(class_counts(ranked, sample, runner), sample),
        "first",
        _shares(left[length], sample),
        plan.searched,
    )


def cmar(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """Li, Han and Pei 2001: matching rules vote by chi-square, weighted by how near it is to the most possible."""
    sample, chi_square = plan.searched.mined, MEASURES["chi_squared"].of(counts)
    order = _by_precedence(rules, counts, (counts.determinant > 0) & (chi_square >= _CHI_SQUARE_05))
    general = best_subrule_confidence(rules.take(order), counts.take(order), sample, runner)
    order = order[~(general >= (counts.n11 / counts.covered.clip(1))[order])]
    order = order[_cover(rules.take(order), sample, _CMAR_COVERAGE, runner)[0]]
    rules, counts = rules.take(order), counts.take(order)
    purest = Counts.of_margins(np.minimum(counts.covered, counts.events), counts.covered, counts.events, counts.n)
    weights = chi_square[order] ** 2 / MEASURES["chi_squared"].of(purest)
    return Voter.of(rules, for_own_class(rules, weights, sample), "all", sample.sizes, plan.searched)


def decision_list(plan: Plan, rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    """Ordered CN2: the first match decides, by the classes of the rows that it was learnt from."""
    sample = plan.searched.mined
    kept, taken = _cover(rules, sample, 1, runner)
    return Voter.of(
        rules.take(kept),
        _shares(taken, sample),
        "first",
        _shares(sample.sizes - taken.sum(axis=0), sample),
        plan.searched,
    )


def rule_set(plan: Plan, rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    """Unordered CN2, and AQ: the class counts of all matching rules are added."""
    sample = plan.searched.mined
    return Voter.of(rules, class_counts(rules, sample, runner).astype(np.float64), "all", sample.sizes, plan.searched)


def class_counts(rules: Conjunctions, sample: PatientSet, runner: Runner) -> Ints:
    labels = range(len(sample.sizes))
    return np.column_stack(
        [replace(rules, classes=np.full_like(rules.classes, c)).count(sample, runner)[0] for c in labels]
    )


def for_own_class(rules: Conjunctions, weights: np.ndarray, sample: PatientSet) -> np.ndarray:
    return np.asarray(np.eye(len(sample.sizes))[rules.classes] * weights[:, np.newaxis])


def _shares(by_class: Ints, sample: PatientSet) -> np.ndarray:
    """One imagined row, shared out as the cohort is, keeps a few rows from making anything certain."""
    smoothed = by_class + sample.sizes / sample.size
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def _by_precedence(rules: Conjunctions, counts: Counts, wanted: np.ndarray) -> Ints:
    """Confidence, then support, then brevity."""
    chosen = np.flatnonzero(wanted)
    events = counts.n11[chosen]
    return chosen[np.lexsort([rules.lengths[chosen], -events, -events / counts.covered[chosen]])]


def _cover(rules: Conjunctions, sample: PatientSet, times: int, runner: Runner) -> tuple[Ints, Ints]:
    bits = sample.bitsets(rules.conditions, runner)
    return _covering(rules.antecedents, rules.classes, bits, sample.everyone, sample.offsets, times)


@kernel
def _covering(
    antecedents: Codes, classes: Codes, bits: Words, everyone: Words, offsets: Ints, times: int
) -> tuple[Ints, Ints]:
    """The rules that get a remaining row right, and the remaining rows that each takes, by class. A row remains until
    `times` kept rules have covered it."""
    cover, lives = np.empty(len(everyone), np.uint64), np.zeros((times + 1, len(everyone)), np.uint64)
    for life in range(times):
        for word in range(len(everyone)):
            lives[life, word] = everyone[word]
    room = min(len(antecedents), 64 * len(everyone) * times)
    kept, taken, count = np.empty(room, np.int64), np.zeros((room, len(offsets) - 1), np.int64), 0
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        right = np.uint64(0)
        for word in range(offsets[classes[rule]], offsets[classes[rule] + 1]):
            right |= cover[word] & lives[0, word]
        if right:
            for label in range(len(offsets) - 1):
                for word in range(offsets[label], offsets[label + 1]):
                    taken[count, label] += popcount(cover[word] & lives[0, word])
                    for life in range(times):
                        lives[life, word] &= ~cover[word] | lives[life + 1, word]
            kept[count], count = rule, count + 1
    return kept[:count], taken[:count]
