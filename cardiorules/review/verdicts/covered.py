"""Why a rule is not on a covering shortlist: that of a job without an outcome, or of a rule set in format 1."""

import math

import numpy as np

from cardiorules.review.covering import MOST_A_CLASS, widens
from cardiorules.review.verdicts.case import Case, Verdict
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.table import SHORTLIST


def why_not_covering(case: Case, log10_shortlist_p: float) -> Verdict:
    """Why a productive rule is not listed, where a further one had to reach `log10_shortlist_p` among the rest."""
    rules = case.rule.rules
    listed = case.rivals(SHORTLIST)
    remaining = np.ones(case.plan.table.rows, np.bool_)
    for position in listed.tolist():
        finding = all_hold(case.rule_table.rules.antecedent(position), case.plan.table)
        remaining &= ~finding
        if widens(rules, finding, case.cohort.mined, case.runner)[0]:
            shared = rules.covered(case.cohort.mined, case.runner, finding)[0]
            size = case.rule_table.counts.covered[position]
            reason = f"It takes in {shared} of the {size} patients of a finding on the shortlist"
            return Verdict("widens", f"{reason}, so it only widens that.", position)

    left = rules.counts(case.cohort.tested, case.runner, remaining)
    log10_p = case.cohort.outcome.test(left, rules.classes, case.runner).by_rule[0] / math.log(10)
    if len(listed) == MOST_A_CLASS and log10_p <= log10_shortlist_p:
        reason = f"The shortlist already has {MOST_A_CLASS} stronger findings for this class."
        return Verdict("shortlist-full", reason)
    covered = case.rule.tested_counts.covered[0]
    return Verdict(
        "restates",
        f"The shortlist already covers {covered - left.covered[0]} of its {covered} tested patients. "
        f"The other {left.covered[0]} have {left.n11[0]} events, too few for a finding of its own.",
    )
