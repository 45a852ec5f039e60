"""Notices about a job's findings: that there are none, that none held, or that one's counts seem to contradict it."""

import numpy as np

from cardiorules.review.verdicts.listed import name_of
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.stats.columns import P_ADJUSTED, STAGE
from cardiorules.stats.study_columns import (
    FINDING_KIND,
    FINDING_P_ADJUSTED,
    INDEPENDENT_EFFECT,
    OTHERS_RISK,
    RISK_AT_HORIZON,
)
from cardiorules.tables.notices import Notice

_MOST_NAMED = 3


def finding_notices(rule_table: RuleTable, alpha: float, is_adjusted: bool) -> list[Notice]:
    """What a reader of the shortlist must know, for a job at the level `alpha` that perhaps `is_adjusted`."""
    if FINDING_KIND not in rule_table:
        message = (
            "Some rules are significant, but none is a finding: none is large enough to matter and also clear enough "
            "in the regression that chooses the shortlist. Ask for a rule's explanation to see its figures."
        )
        return [Notice("no-findings", message)]
    findings = rule_table.take(np.flatnonzero(rule_table[STAGE] == SHORTLIST))
    return [
        *_none_held(findings, alpha),
        *_reversals(findings, "findings and adjusters" if is_adjusted else "findings"),
    ]


def _none_held(findings: RuleTable, alpha: float) -> list[Notice]:
    held = (findings[P_ADJUSTED] <= alpha) | (findings[FINDING_P_ADJUSTED] <= alpha)
    if not findings.holdout_counts or held.any():
        return []
    message = "No finding was confirmed on the held-out rows. The shortlist shows what the mined rows suggested."
    return [Notice("none-held", message)]


def _reversals(findings: RuleTable, others: str) -> list[Notice]:
    """One notice for the findings whose crude rate points the other way from their independent effect."""
    counts = findings.tested_counts
    if RISK_AT_HORIZON in findings:
        inside = findings[RISK_AT_HORIZON]
        outside = findings[OTHERS_RISK]
    else:
        inside = counts.n11 / np.maximum(counts.covered, 1)
        outside = counts.n01 / np.maximum(counts.uncovered, 1)
    crude_signs = np.sign(inside - outside) * (counts.covered > 0) * (counts.uncovered > 0)
    independent_signs = np.sign(findings[INDEPENDENT_EFFECT] - 1)
    reversed_at = np.flatnonzero(crude_signs * independent_signs < 0).tolist()
    if not reversed_at:
        return []
    rows = " on the held-out rows" if findings.holdout_counts else ""
    sentences = [f"A finding's plain rate{rows} points the other way from its effect given the other {others}."]
    sentences += [_both_ways(findings.only(at), inside[at], outside[at]) for at in reversed_at[:_MOST_NAMED]]
    if len(reversed_at) > _MOST_NAMED:
        sentences.append(f"The same goes for {len(reversed_at) - _MOST_NAMED} more.")
    sentences.append(f"Its patients differ from the rest in those other {others}, so do not read it alone.")
    return [Notice("crude-reversed", " ".join(sentences))]


def _both_ways(finding: RuleTable, inside: float, outside: float) -> str:
    return (
        f"Under {name_of(finding)} the rate is {inside:.1%} against {outside:.1%} in the rest, "
        f"but the {finding.effect_measure.replace('_', ' ')} is {finding[INDEPENDENT_EFFECT][0]:.2f}."
    )
