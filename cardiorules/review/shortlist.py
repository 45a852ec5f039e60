"""At most ten distinct findings a class: take the strongest rule, set its patients aside, and look again."""

import math

import numpy as np

from cardiorules.rules.conditions import all_hold
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import half_g_squared, log_p_values
from cardiorules.study.cohort import Cohort

MOST_A_CLASS = 10


def shortlist(rules: Conjunctions, cohort: Cohort, log_critical_p: float, runner: Runner) -> list[int]:
    """Positions in `rules`, which are the productive ones."""
    # Each condition was picked from all there are, and must repay that choice, or chance would pad the rules.
    costs = rules.lengths * math.log(max(len(rules.conditions), 1))
    chosen = []
    order = np.argsort(rules.classes, kind="stable")
    for waiting in np.split(order, np.flatnonzero(np.diff(rules.classes[order])) + 1) if len(rules) else ():
        remaining, findings = np.ones(cohort.table.rows, np.bool_), list[Flags]()
        while len(waiting) and len(findings) < MOST_A_CLASS:
            candidates = rules.take(waiting)
            mined = candidates.counts(cohort.mined, runner, remaining)
            tested = candidates.counts(cohort.tested, runner, remaining) if cohort.holdout else mined
            # Held-out rows only confirm. Ranking on them would make their confidence as optimistic as the mined one.
            ranked = np.argsort(costs[waiting] - _strengths(*mined.cells), kind="stable")
            best = _first_new(
                ranked, candidates, tested, log_critical_p if findings else 0.0, findings, cohort.mined, runner
            )
            if best is None:
                break
            chosen.append(int(waiting[best]))
            findings.append(all_hold(candidates.antecedent(best), cohort.table))
            remaining = remaining & ~findings[-1]
            waiting = np.delete(waiting, best)
    return chosen


def widens(rules: Conjunctions, finding: Flags, sample: PatientSet, runner: Runner) -> Flags:
    """Whether each rule takes in half or more of those of a finding's patients whom it would not take in by chance."""
    size, shares = max(int(sample.sizes_within(finding).sum()), 1), rules.covered(sample, runner) / sample.size
    return rules.covered(sample, runner, finding) / size >= (1 + shares) / 2


def _first_new(
    ranked: Ints,
    rules: Conjunctions,
    counts: Counts,
    log_critical_p: float,
    findings: list[Flags],
    sample: PatientSet,
    runner: Runner,
) -> int | None:
    """The first that is significant and widens no earlier finding. It is usually among the first few."""
    for part in (ranked[:32], ranked[32:]):
        part = part[log_p_values(*counts.take(part).cells) <= log_critical_p]
        for finding in findings:
            part = part[~widens(rules.take(part), finding, sample, runner)] if len(part) else part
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
