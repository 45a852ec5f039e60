"""The review of a job with `from_ruleset`: a verdict on each first finding, and stages that agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardiorules.review.findings.figures import UNKNOWN
from cardiorules.review.findings.reruns import Reliability
from cardiorules.review.findings.rules import mark_findings
from cardiorules.review.findings.shortlist import Listed, adjusted_for_shortlist
from cardiorules.review.replication.evidence import Evidence, evidence_for
from cardiorules.review.replication.studies import Likeness, likeness_of
from cardiorules.review.replication.verdicts import Hearing, Ruling, rule_on
from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.table import SHORTLIST, TESTED, RuleTable, as_objects
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats import columns, study_columns
from cardiorules.stats.significance import Correction
from cardiorules.study.carrying.claims import Claims
from cardiorules.study.plan import Plan


@dataclass(frozen=True)
class Retest:
    """What became of the claims. The evidence is by the position of each one's rule."""

    claims: Claims
    evidence: Sequence[Evidence]
    likeness: Likeness


def retest(
    claims: Claims, rule_table: RuleTable, plan: Plan, correction: Correction, runner: Runner
) -> tuple[RuleTable, Retest]:
    """Judge the claims, whose tested rules are those of `rule_table`. Only those that held reach the shortlist."""
    testable = [claim for claim in claims.items if claim.position is not None]
    with one_blas_thread():
        evidence = evidence_for(testable, rule_table, plan, runner)
    likeness = likeness_of(claims, rule_table, plan)
    agreeing, opposing = (
        adjusted_for_shortlist(log_ps, correction.method) for log_ps in np.array([one.tails for one in evidence]).T
    )
    hearings = [
        Hearing(
            claim=claim,
            rule=rule_table.only(position),
            evidence=evidence[position],
            p_agreeing=float(agreeing[position]),
            p_opposing=float(opposing[position]),
            likeness=likeness,
            alpha=correction.alpha,
            measure=plan.cohort.outcome.effect_measure.replace("_", " "),
            adjusters=list(plan.spec.adjust_for),
        )
        for position, claim in enumerate(testable)
    ]
    rulings = [rule_on(hearing) for hearing in hearings]
    staged = _staged(rule_table, hearings, rulings, plan, correction)
    results: dict[RuleColumn, Values] = {
        study_columns.VERDICT: np.array([study_columns.VERDICTS.index(one.verdict) for one in rulings], np.int8),
        study_columns.REPLICATION_P: agreeing,
        study_columns.IN_NEW_PATIENTS: np.full(len(rulings), not likeness.shared_patients, np.int8),
    }
    judged = staged.adding(results).numbering(study_columns.RETESTED, np.arange(len(rulings)))
    reasons = as_objects(ruling.reason for ruling in rulings)
    return judged.adding_for(study_columns.RETESTED, {study_columns.REASON: reasons}), Retest(
        claims, evidence, likeness
    )


def _staged(
    rule_table: RuleTable, hearings: Sequence[Hearing], rulings: Sequence[Ruling], plan: Plan, correction: Correction
) -> RuleTable:
    held = np.array([ruling.verdict in study_columns.HELD for ruling in rulings])
    claimed_p = np.array([hearing.p_agreeing for hearing in hearings])
    # A rule that is significant only for the company it keeps must not pass for one that held.
    p_adjusted = np.where(held, rule_table[columns.P_ADJUSTED], np.maximum(rule_table[columns.P_ADJUSTED], claimed_p))
    stage = np.where(held, np.int8(SHORTLIST), np.int8(TESTED))
    rule_table = rule_table.adding({columns.STAGE: stage, columns.P_ADJUSTED: p_adjusted})
    if plan.spec.outcome is None:
        return rule_table

    positions = np.flatnonzero(held)
    shortlist = [_listed(hearings[position]) for position in positions.tolist()]
    marked = mark_findings(rule_table, shortlist, positions, plan.cohort, correction)
    steps = np.array([hearings[position].evidence.step for position in positions.tolist()])
    return marked.adding_for(study_columns.FINDING_RANK, {study_columns.TREND_STEP: steps}) if shortlist else marked


def _listed(hearing: Hearing) -> Listed:
    evidence = hearing.evidence
    with np.errstate(divide="ignore"):
        log_p = float(np.log(hearing.p_agreeing))
    return Listed(
        finding=evidence.finding,
        label=int(hearing.rule.rules.classes[0]),
        effect=evidence.independent_effect,
        effect_a_step=evidence.tested if evidence.finding.kind == "trend" else UNKNOWN,
        log_p=log_p,
        # New patients had no part in picking the rule, so their rate needs no correction.
        reliability=None if hearing.likeness.shared_patients else Reliability(stability=np.nan, luck=0.0),
    )
