"""The verdict on a claim, with its reason in plain words."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from cardiorules.review.findings.figures import Estimate
from cardiorules.review.findings.selection import SMALLEST_RATIO, SMALLEST_RATIO_A_DEVIATION
from cardiorules.review.replication.evidence import Evidence, crude_odds_ratio, kind_of
from cardiorules.review.replication.studies import Likeness
from cardiorules.review.verdicts.listed import p_text
from cardiorules.rules.table import RuleTable, conjoin
from cardiorules.stats import study_columns
from cardiorules.stats.intervals import Z95
from cardiorules.study.carrying.claims import Claim

_FEW_PATIENTS = 5
_ERRORS_OF_LUCK = 3
"""A search lists what is about this many standard errors from nothing, so that much of an effect can be luck."""


class Ruling(NamedTuple):
    verdict: str
    """One of `study_columns.VERDICTS`."""
    reason: str


@dataclass(frozen=True)
class Hearing:
    """All that a verdict rests on."""

    claim: Claim
    rule: RuleTable
    """The claim's rule, counted on the new patients."""
    evidence: Evidence
    p_agreeing: float
    p_opposing: float
    """Both corrected over the claims."""
    likeness: Likeness
    alpha: float
    measure: str
    """What the new effects are ratios of, in words."""
    adjusters: list[str]


def rule_on(hearing: Hearing) -> Ruling:
    """The verdict on a claim that could be carried over."""
    counts = hearing.rule.counts
    conditions = conjoin(hearing.rule.rules.antecedent(0))
    if not counts.covered[0] or not counts.uncovered[0]:
        trend = f" {_figures(hearing)}." if not math.isnan(hearing.evidence.tested.value) else ""
        if counts.covered[0]:
            return Ruling("not-testable", f"Everybody here has {conditions}, so there are no others.{trend}")
        first = conjoin(hearing.claim.first.rules.antecedent(0))
        return Ruling("covers-nobody", f"None of the {counts.n[0]:,} patients here has {first}.{trend}")

    verdict, conclusion = _conclusion(hearing)
    p = hearing.p_opposing if verdict == "reversed" else hearing.p_agreeing
    sentences = [f"{_figures(hearing)}, corrected {p_text(p)}.", conclusion]
    if hearing.evidence.finding.kind != "trend" and min(cell[0] for cell in counts.cells) < _FEW_PATIENTS:
        events = (
            f"{counts.n11[0]:,} of {counts.covered[0]:,} patients against {counts.n01[0]:,} of {counts.uncovered[0]:,}"
        )
        sentences.append(f"The ratio and its interval are rough, since they rest on {events}.")
    if verdict in ("replicated", "weaker"):
        if kind_of(hearing.claim) == "combination" and hearing.evidence.finding.kind != "combination":
            sentences.append("It was not shown to be more than its parts here.")
        if hearing.likeness.shared_patients:
            sentences.append("The patients in whom it was found are among these, so this is no confirmation.")
    return Ruling(verdict, " ".join(sentences))


def _conclusion(hearing: Hearing) -> tuple[str, str]:
    evidence = hearing.evidence
    if math.isnan(evidence.tested.value):
        return "inconclusive", "Its effect cannot be told from that of the other columns."
    least, source = _least_expected(hearing)
    most = max(evidence.direction * math.log(end) for end in (evidence.tested.low, evidence.tested.high))
    bar = f"{math.exp(evidence.direction * least):.2f}, {source}"
    if hearing.p_agreeing <= hearing.alpha:
        return ("weaker", f"It holds, but falls short of {bar}.") if most < least else ("replicated", "It holds.")
    if hearing.p_opposing <= hearing.alpha:
        return "reversed", "It points the other way."
    if most < least:
        return "not-replicated", f"It is not significant, and these patients rule out {bar}."
    return "inconclusive", f"It is not significant, but these patients are too few to rule out {bar}."


def _least_expected(hearing: Hearing) -> tuple[float, str]:
    """The smallest log ratio that would bear the first finding out, and where that figure comes from."""
    is_trend = hearing.evidence.finding.kind == "trend"
    floor = math.log(SMALLEST_RATIO_A_DEVIATION if is_trend else SMALLEST_RATIO)
    that_matters = floor, "the least that would matter"
    first = first_estimate(hearing.claim, is_trend)
    if not hearing.likeness.has_comparable_effects or not 0 < first.low <= first.high < math.inf:
        return that_matters
    error = math.log(first.high / first.low) / (2 * Z95)
    was_picked = hearing.claim.first.holdout_counts is None
    cautious = hearing.evidence.direction * math.log(first.value) - (_ERRORS_OF_LUCK if was_picked else Z95) * error
    if cautious <= floor:
        return that_matters
    return cautious, f"which is the first {first.value:.2f} less what may have been luck"


def first_estimate(claim: Claim, as_trend: bool) -> Estimate:
    """The first job's figure for what is tested again."""
    first = claim.first
    if study_columns.FINDING_KIND not in first:
        return crude_odds_ratio(first.tested_counts)
    value = first[study_columns.TREND_EFFECT if as_trend else study_columns.INDEPENDENT_EFFECT]
    interval = study_columns.TREND_INTERVAL if as_trend else study_columns.INDEPENDENT_INTERVAL
    low, high = first.get(interval) or (value, value)
    return Estimate(float(value[0]), float(low[0]), float(high[0]))


def _figures(hearing: Hearing) -> str:
    evidence = hearing.evidence
    value, low, high = evidence.tested
    others = [", ".join(hearing.adjusters)] if hearing.adjusters else []
    if not evidence.is_alone:
        others.append("the other findings")
    opening = f"Given {' and '.join(others)}, the" if others else "The"
    if math.isnan(value):
        return f"{opening} {hearing.measure} is undefined"
    of_what = ""
    if evidence.finding.kind == "trend":
        of_what = f" for each {evidence.step:g} more of {evidence.finding.conditions[0].column}"
    return f"{opening} {hearing.measure}{of_what} is {value:.2f} (95% interval {low:.2f} to {high:.2f})"
