"""The shortlist of a job without an outcome, whose consequents are too many for a regression each.

For each consequent: take the strongest rule, set its patients aside, and look again.
"""

import math
from collections.abc import Iterator

import numpy as np

from cardiorules.rules.conditions import all_hold
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import half_g_squared
from cardiorules.study.cohort import Cohort

MOST_A_CLASS = 10


def covering_shortlist(rules: Conjunctions, cohort: Cohort, log_critical_p: float, runner: Runner) -> list[int]:
    """The positions of the findings among the productive `rules`. Each after the first must reach `log_critical_p`."""
    order = np.argsort(rules.classes, kind="stable")
    by_class = np.split(order, np.flatnonzero(np.diff(rules.classes[order])) + 1)
    return [rule for waiting in by_class for rule in _findings(rules, waiting, cohort, log_critical_p, runner)]


def _findings(
    rules: Conjunctions, waiting: Ints, cohort: Cohort, log_critical_p: float, runner: Runner
) -> Iterator[int]:
    # Each condition was picked from all there are, and must repay that choice, or chance would pad the rules.
    cost_a_condition = math.log(max(len(rules.conditions), 1))
    remaining = np.ones(cohort.table.rows, np.bool_)
    findings: list[Flags] = []
    while len(waiting) and len(findings) < MOST_A_CLASS:
        candidates = rules.take(waiting)
        mined = candidates.counts(cohort.mined, runner, remaining)
        tested = candidates.counts(cohort.tested, runner, remaining) if cohort.holdout else mined
        # Held-out rows only confirm. Ranking on them would make their confidence as optimistic as the mined one.
        ranked = np.argsort(candidates.lengths * cost_a_condition - _strengths(*mined.cells), kind="stable")
        best = _first_new(ranked, candidates, tested, log_critical_p if findings else 0.0, findings, cohort, runner)
        if best is None:
            return
        yield int(waiting[best])
        findings.append(all_hold(candidates.antecedent(best), cohort.table))
        remaining = remaining & ~findings[-1]
        waiting = np.delete(waiting, best)


def widens(rules: Conjunctions, finding: Flags, patients: PatientSet, runner: Runner) -> Flags:
    """Whether each rule takes in half or more of those of a finding's patients whom it would not take in by chance."""
    size = max(int(patients.sizes_within(finding).sum()), 1)
    by_chance = rules.covered(patients, runner) / patients.size
    return rules.covered(patients, runner, finding) / size >= (1 + by_chance) / 2


def _first_new(
    ranked: Ints,
    rules: Conjunctions,
    counts: Counts,
    log_critical_p: float,
    findings: list[Flags],
    cohort: Cohort,
    runner: Runner,
) -> int | None:
    """The first rule that is significant and widens no earlier finding. It is usually among the first few."""
    for part in (ranked[:32], ranked[32:]):
        part = part[cohort.outcome.test(counts.take(part), rules.classes[part], runner).by_rule <= log_critical_p]
        for finding in findings:
            if len(part):
                part = part[~widens(rules.take(part), finding, cohort.mined, runner)]
        if len(part):
            return int(part[0])
    return None


@kernel
def _strengths(n11: Ints, n10: Ints, n01: Ints, n00: Ints) -> Floats:
    """Half of G-squared, negative where the outcome is rarer under the rule."""
    strengths = np.empty(len(n11))
    for rule in range(len(n11)):
        a, b, c, d = float(n11[rule]), float(n10[rule]), float(n01[rule]), float(n00[rule])
        strengths[rule] = half_g_squared(a, b, c, d) * (1 if a * d > b * c else -1)
    return strengths
