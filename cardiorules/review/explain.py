"""Why is my rule not here? Its counts, the stage where it fell, and the rule that stands for it."""

from dataclasses import dataclass, replace

import numpy as np

from cardiorules.review.findings.rules import position_of
from cardiorules.review.verdicts.case import Case, FinishedJob, Verdict
from cardiorules.review.verdicts.covered import why_not_covering
from cardiorules.review.verdicts.listed import why_shortlisted
from cardiorules.review.verdicts.tested import why_not_productive, why_not_significant
from cardiorules.review.verdicts.unlisted import why_not_a_finding
from cardiorules.review.verdicts.untested import why_not_tested
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, TESTED, RuleTable
from cardiorules.stats.columns import STAGE
from cardiorules.stats.study_columns import REASON, VERDICT, VERDICTS
from cardiorules.study.parts import SentRule

_NOT_THE_WHOLE_REASON = ("other-cut", "not-chosen", "not-significant", "not-productive")
"""A finding need not be mined, significant alone or productive. So after these, the rule is set beside the findings."""


@dataclass(frozen=True)
class Explanation:
    """What became of a rule in a job."""

    rule: RuleTable
    """The one rule that was asked about."""
    stage: int | None
    """None where the job did not test it."""
    verdict: Verdict


def explain(asked: SentRule, job: FinishedJob) -> Explanation:
    """Say what became of a rule in a finished job.

    Args:
        asked: The rule, as the caller wrote it.
        job: The job, with the rules that it stored.
    """
    # A finding that was carried over may name a level which this table lacks, so it is first sought as it stands.
    position = _among_the_retested(asked, job.rule_table)
    if position is not None:
        return _by_its_verdict(job.rule_table.only(position))
    case = Case(asked, job)
    if VERDICT in case.rule:
        return _by_its_verdict(case.rule)
    if case.stage == SHORTLIST:
        return Explanation(case.rule, case.stage, why_shortlisted(case))

    verdict = _where_it_fell(case)
    if job.has_findings and verdict.code in _NOT_THE_WHOLE_REASON:
        verdict = _beside_the_findings(verdict, case)
    # No finding stands for a rule on what is not known beforehand, however many patients they share.
    if verdict.stands_for_it is None and verdict.code != "set-aside":
        # Any two common risk factors share many patients.
        standing = case.most_alike(case.rivals(SHORTLIST), beyond_chance=job.has_findings)
        verdict = replace(verdict, stands_for_it=standing)
    return Explanation(case.with_its_estimates(), case.stage, verdict)


def _among_the_retested(asked: SentRule, rule_table: RuleTable) -> int | None:
    """Where a rule set of re-tested findings has just this rule."""
    if VERDICT not in rule_table:
        return None
    is_asked = [asked.consequent is None or list(asked.consequent) == list(side) for side in rule_table.consequents]
    return position_of(rule_table.rules, asked.antecedent, np.array(is_asked)[rule_table.rules.classes])


def _by_its_verdict(rule: RuleTable) -> Explanation:
    stage = int(rule[STAGE][0])
    code = "shortlisted" if stage == SHORTLIST else VERDICTS[rule[VERDICT][0]]
    return Explanation(rule, stage, Verdict(code, rule[REASON][0]))


def _where_it_fell(case: Case) -> Verdict:
    if case.stage == TESTED:
        return why_not_significant(case)
    if case.stage == SIGNIFICANT:
        return why_not_productive(case)
    if case.stage != PRODUCTIVE:
        return why_not_tested(case)
    if case.job.log10_shortlist_p is not None and not case.job.has_findings:
        return why_not_covering(case, case.job.log10_shortlist_p)
    return why_not_a_finding(case) or Verdict(
        "adds-little", "It does not divide the rows on which findings are chosen."
    )


def _beside_the_findings(verdict: Verdict, case: Case) -> Verdict:
    """The verdict with its code kept, and with what the rule would add to the findings."""
    # Of a rule that points the wrong way, or that has an idle condition on the same rows, enough has been said.
    points_the_wrong_way = case.points_the_wrong_way(case.rule.counts)
    has_idle_condition = verdict.code == "not-productive" and not case.cohort.holdout
    further = None if points_the_wrong_way or has_idle_condition else why_not_a_finding(case)
    if further is None:
        return verdict
    standing = further.stands_for_it if verdict.stands_for_it is None else verdict.stands_for_it
    return Verdict(verdict.code, f"{verdict.reason} {further.reason}", standing)
