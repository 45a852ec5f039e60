"""Why a rule that the job tested is not significant, or not productive."""

import math

import numpy as np

from cardiorules.review.stages import log_productive_p
from cardiorules.review.verdicts.case import Case, Verdict
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.rules.table import PRODUCTIVE, conjoin
from cardiorules.stats.columns import LOG_P, P_ADJUSTED, P_PRODUCTIVE
from cardiorules.stats.significance import Correction


def why_not_significant(case: Case) -> Verdict:
    """Why a tested rule is not significant."""
    family_size = case.job.family_size
    spec = case.plan.spec
    if family_size is None:
        return Verdict("not-tested", f"Without a `holdout`, rules from `{spec.algorithm.name}` cannot be tested.")
    rows = " on the held-out rows" if case.cohort.holdout else ""
    if case.points_the_wrong_way(case.rule.tested_counts):
        return Verdict(
            "not-significant", f"The outcome is no commoner under this rule than outside it{rows}{case.allowing_for}."
        )
    return Verdict(
        "not-significant",
        f"Its p-value{rows} is {math.exp(case.rule[LOG_P][0]):.2g}. Corrected for {family_size:,} rules "
        f"it is {case.rule[P_ADJUSTED][0]:.3g}, which is above `alpha`, {spec.alpha}.",
    )


def why_not_productive(case: Case) -> Verdict:
    """Why a significant rule is not productive."""
    if not case.plan.spec.review:
        return Verdict("not-reviewed", "The job had `review` off, so it stopped after significance.")
    counts = case.rule.tested_counts
    counter = SubruleCounter(case.rule.rules, counts, case.cohort.tested, case.runner)
    tests = case.cohort.outcome.test_against_subrules(case.rule.rules, counts, counter, case.runner)
    log_p = tests.log_p[0]
    log_needed = _log_productive_p(case)
    needs_no_test = len(case.antecedent) == 1 and not case.job.is_first_format
    if needs_no_test or log_p <= log_needed:
        productive = case.rivals(PRODUCTIVE)
        as_large = productive[case.rule_table.counts.covered[productive] == case.rule.counts.covered[0]]
        reason = "Another rule, no longer than it, covers exactly the same patients."
        return Verdict("same-patients", reason, case.most_alike(as_large))

    # A `known` condition that stands in for the dropped one only keeps the comparison among the same patients.
    with_stand_ins = tests.subrules.take(tests.rival).antecedent(0)
    shorter = [kept for kept in dict.fromkeys(with_stand_ins) if kept.op != "known" or kept in case.antecedent]
    (idle,) = set(case.antecedent) - set(shorter)
    figures = f"p = {math.exp(log_p):.2g}"
    if log_p <= math.log(case.plan.spec.alpha):
        figures += f"; with so many rules compared, it takes {math.exp(log_needed):.2g}"
    reason = f"{idle.text} adds nothing clear: the rule does not beat {conjoin(shorter) or 'all patients'} ({figures})."
    return Verdict("not-productive", reason, case.position_of(shorter))


def _log_productive_p(case: Case) -> float:
    spec = case.plan.spec
    if case.job.is_first_format:
        return math.log(spec.alpha)
    # The funnel will not do: it also counts the findings that are not significant alone.
    compared = int(np.count_nonzero(~np.isnan(case.rule_table[P_PRODUCTIVE])))
    return log_productive_p(Correction(spec.correction, spec.alpha, family_size=None), compared)
