"""CBA, CMAR and the classifiers of covering learners: rules are taken in order, each for the patients still left.

Every builder takes the job's plan, the mined rules, their counts among the mined patients, and a runner.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.bitsets import find_cover
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner
from cardiorules.stats.measures import MEASURES
from cardiorules.study.plan import Plan

_CMAR_COVERAGE = 4
"""How many of CMAR's rules must cover a patient before the patient leaves."""
_CHI_SQUARE_05 = 3.841
"""The chi-square whose p-value is 0.05, with one degree of freedom."""


def cba(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """CBA (Liu, Hsu and Ma 1998). The first match decides, and the list ends where it makes the fewest errors."""
    patients = plan.searched.mined
    ranked = rules.take(_by_precedence(rules, counts, wanted=counts.n11 > counts.n10))
    kept, taken = _cover(ranked, patients, 1, runner)

    # Row k of the arrays below is for a list that ends after k rules. It gives those left their commonest class.
    taken_so_far = np.cumsum(np.vstack([np.zeros_like(patients.sizes), taken]), axis=0)
    left = patients.sizes - taken_so_far
    correct = taken[np.arange(len(kept)), ranked.classes[kept]]
    rule_errors = np.cumsum([0, *(taken.sum(axis=1) - correct)])
    default_errors = left.sum(axis=1) - left.max(axis=1)
    length = int((rule_errors + default_errors).argmin())

    chosen = ranked.take(kept[:length])
    votes = _smoothed_shares(_class_counts(chosen, patients, runner), patients)
    default = _smoothed_shares(left[length], patients)
    return Voter.of(chosen, votes, "first", default, plan.searched)


def cmar(plan: Plan, rules: Conjunctions, counts: Counts, runner: Runner) -> Voter:
    """CMAR (Li, Han and Pei 2001). Matching rules vote by chi-square, weighted by its share of the most possible.

    The rules of a common class have the highest confidence, so they use up the patients and a rare class keeps few
    rules. Most patients then get votes for one class only. One imagined rule of average weight, which favours no
    class, lets their scores differ by how much evidence there is.
    """
    patients = plan.searched.mined
    chi_square = MEASURES["chi_squared"].of(counts)
    is_correlated = (counts.determinant > 0) & (chi_square >= _CHI_SQUARE_05)
    order = _by_precedence(rules, counts, wanted=is_correlated)

    confidence = counts.n11 / counts.covered.clip(1)
    subrule_confidence = best_subrule_confidence(rules.take(order), counts.take(order), patients, runner)
    is_redundant = subrule_confidence >= confidence[order]
    order = order[~is_redundant]
    order = order[_cover(rules.take(order), patients, _CMAR_COVERAGE, runner).kept]

    chosen = rules.take(order)
    weights = chi_square[order] ** 2 / _greatest_chi_square(counts.take(order))
    voter = Voter.of(chosen, votes_for_own_class(chosen, weights, patients), "all", patients.sizes, plan.searched)
    average_weight = float(weights.mean()) if len(weights) else 0.0
    return replace(voter, imagined_vote=average_weight)


def decision_list(plan: Plan, rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    """The classifier of ordered CN2. The first match decides, by the classes of the patients it was learnt from."""
    patients = plan.searched.mined
    kept, taken = _cover(rules, patients, 1, runner)
    votes = _smoothed_shares(taken, patients)
    default = _smoothed_shares(patients.sizes - taken.sum(axis=0), patients)
    return Voter.of(rules.take(kept), votes, "first", default, plan.searched)


def rule_set(plan: Plan, rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    """The classifier of unordered CN2 and of AQ. The class counts of all matching rules are added."""
    patients = plan.searched.mined
    votes = _class_counts(rules, patients, runner).astype(np.float64)
    return Voter.of(rules, votes, "all", patients.sizes, plan.searched)


def votes_for_own_class(rules: Conjunctions, weights: Array, patients: PatientSet) -> Floats:
    """Votes by rule and class, in which each rule votes only for the class that it predicts.

    Args:
        rules: The rules that vote.
        weights: The size of each rule's vote.
        patients: The training patients, who give the number of classes.
    """
    is_own_class = np.eye(len(patients.sizes))[rules.classes]
    return np.asarray(is_own_class * weights[:, np.newaxis])


def _class_counts(rules: Conjunctions, patients: PatientSet, runner: Runner) -> Ints:
    """The number of covered patients, by rule and class."""
    columns = []
    for label in range(len(patients.sizes)):
        predicting_label = replace(rules, classes=np.full_like(rules.classes, label))
        events, _ = predicting_label.count(patients, runner)
        columns.append(events)
    return np.column_stack(columns)


def _smoothed_shares(by_class: Ints, patients: PatientSet) -> Floats:
    """Class counts as shares. One imagined patient, split as the cohort is, keeps a few from making it certain."""
    smoothed = by_class + patients.sizes / patients.size
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def _greatest_chi_square(counts: Counts) -> Floats:
    """The greatest chi-square that each rule could have with its margins."""
    most_events = np.minimum(counts.covered, counts.events)
    purest = Counts.of_margins(most_events, counts.covered, counts.events, counts.n)
    return MEASURES["chi_squared"].of(purest)


def _by_precedence(rules: Conjunctions, counts: Counts, wanted: Flags) -> Ints:
    """The positions of the wanted rules, ordered by confidence, then support, then brevity."""
    chosen = np.flatnonzero(wanted)
    events = counts.n11[chosen]
    confidence = events / counts.covered[chosen]
    return chosen[np.lexsort([rules.lengths[chosen], -events, -confidence])]


class _Covering(NamedTuple):
    """The result of taking rules in order."""

    kept: Ints
    """The positions of the rules that got a remaining patient right."""
    taken: Ints
    """The remaining patients that each kept rule covered, by class."""


def _cover(rules: Conjunctions, patients: PatientSet, times: int, runner: Runner) -> _Covering:
    """Take the rules in order. A patient remains until `times` kept rules have covered them."""
    bits = patients.bitsets(rules.conditions, runner)
    kept, taken = _cover_bitsets(rules.antecedents, rules.classes, bits, patients.everyone, patients.offsets, times)
    return _Covering(kept, taken)


@kernel
def _cover_bitsets(
    antecedents: Codes, classes: Codes, bits: Words, everyone: Words, offsets: Ints, times: int
) -> tuple[Ints, Ints]:
    """The loop of `_cover`. Row k of `lives` has the patients with more than k lives left, so row 0 is who remains."""
    cover = np.empty(len(everyone), np.uint64)
    lives = np.zeros((times + 1, len(everyone)), np.uint64)
    for life in range(times):
        for word in range(len(everyone)):
            lives[life, word] = everyone[word]
    # Each kept rule takes at least one life.
    most_kept = min(len(antecedents), 64 * len(everyone) * times)
    kept = np.empty(most_kept, np.int64)
    taken = np.zeros((most_kept, len(offsets) - 1), np.int64)
    kept_count = 0
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        correct = np.uint64(0)
        for word in range(offsets[classes[rule]], offsets[classes[rule] + 1]):
            correct |= cover[word] & lives[0, word]
        if correct:
            for label in range(len(offsets) - 1):
                for word in range(offsets[label], offsets[label + 1]):
                    taken[kept_count, label] += popcount(cover[word] & lives[0, word])
                    for life in range(times):
                        lives[life, word] &= ~cover[word] | lives[life + 1, word]
            kept[kept_count] = rule
            kept_count += 1
    return kept[:kept_count], taken[:kept_count]
