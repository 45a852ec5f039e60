"""What a rule set says of its outcome, follow-up and adjusters, and the notices that only such a study can need."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from cardiorules.errors import listed
from cardiorules.review.verdicts.listed import name_of
from cardiorules.rules.table import SHORTLIST, RuleTable, conjoin
from cardiorules.runtime.values import Json, Value, finite_or_none, plain_number
from cardiorules.stats import columns, study_columns
from cardiorules.stats.survival import CENSORED, COMPETING, EVENT, median_follow_up
from cardiorules.study.checks import adjusters_design
from cardiorules.study.expected import TimedOutcome
from cardiorules.study.leaks.screen import find_leaks, leak_in_adjusters_notice
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice
from cardiorules.tables.profile import LISTED_LEVELS
from cardiorules.tables.risk import CohortRisk

_MOST_NAMED = 3


class FollowUpSummary(TypedDict):
    horizon: float
    median: float
    events: int
    competing_events: int
    censored: int
    risk_at_horizon: float | None


class StudySummary(TypedDict):
    event: str | None
    pooled: list[Value]
    effect_measure: str
    follow_up: FollowUpSummary | None
    adjusted_for: list[Json]


def summarise_study(plan: Plan) -> StudySummary | None:
    """What a job's rules predict and what they are given. None for a job without an outcome."""
    outcome = plan.cohort.outcome
    if not outcome.columns:
        return None
    forms = adjusters_design(plan.cohort).forms if plan.spec.adjust_for else {}
    return StudySummary(
        event=None if outcome.event is None else conjoin(outcome.consequents[outcome.event]),
        pooled=_pooled(plan),
        effect_measure=outcome.effect_measure,
        follow_up=_follow_up(plan, outcome) if isinstance(outcome, TimedOutcome) else None,
        adjusted_for=[{"column": name, "form": form} for name, form in forms.items()],
    )


def _pooled(plan: Plan) -> list[Value]:
    """The values of the outcome's column that count as no event, where they are few enough to list."""
    outcome = plan.cohort.outcome
    if plan.spec.outcome is None or outcome.event is None or len(plan.spec.outcome.event_columns) > 1:
        return []
    name = plan.spec.outcome.column
    if plan.table.is_items(name):
        return []
    column = plan.table.categories(name)
    levels = column.levels or ()
    if len(levels) > LISTED_LEVELS or plan.table.profile(name).is_private:
        return []
    without_event = outcome.labels == 1 - outcome.event
    if isinstance(outcome, TimedOutcome):
        without_event &= outcome.endings != COMPETING
    codes = column.values[without_event]
    return [levels[code] for code in np.flatnonzero(np.bincount(codes)).tolist()]


def _follow_up(plan: Plan, outcome: TimedOutcome) -> FollowUpSummary:
    rows = plan.cohort.rows
    endings = outcome.endings[rows]
    return FollowUpSummary(
        horizon=plain_number(outcome.horizon),
        median=plain_number(float(f"{median_follow_up(outcome.times[rows], endings):.4g}")),
        events=int(np.count_nonzero(endings == EVENT)),
        competing_events=int(np.count_nonzero(endings == COMPETING)),
        censored=int(np.count_nonzero(endings == CENSORED)),
        risk_at_horizon=finite_or_none(outcome.follow_up(rows).rate(np.ones(len(rows))).value),
    )


def study_notices(plan: Plan, study: StudySummary | None, rule_table: RuleTable, risk: CohortRisk) -> list[Notice]:
    """What a reader must know of a job's outcome and adjusters, and of its findings' hazards and score."""
    notices = []
    is_one_value = plan.spec.outcome is not None and not plan.spec.outcome.conditions
    if study and is_one_value and len(study["pooled"]) > 1:
        message = f"The event is {study['event']}. All of {listed(study['pooled'])} count as no event."
        notices.append(Notice("pooled-values", message, plan.cohort.outcome.column))

    adjusters = [name for name in plan.spec.adjust_for if name not in plan.table.risk_columns]
    leaks = find_leaks(plan.table, plan.cohort.outcome, plan.cohort.mined.rows, adjusters) if adjusters else []
    if leaks:
        notices.append(leak_in_adjusters_notice(leaks))
    return [*notices, *_not_proportional(rule_table), *_score_lacks(plan, rule_table, risk)]


def _not_proportional(rule_table: RuleTable) -> Sequence[Notice]:
    if study_columns.WITH_CURVES not in rule_table:
        return []
    with_curves = rule_table.take(np.flatnonzero(rule_table[study_columns.WITH_CURVES] > 0))
    sentences = []
    for position, curves in enumerate(with_curves[study_columns.CURVES]):
        hazards = curves["hazards"]
        if hazards["far_from_proportional"]:
            early, late = (_ratio_text(hazards[period]) for period in ("early", "late"))
            name = name_of(with_curves.only(position))
            sentences.append(f"For {name} it is {early} up to time {hazards['split']} and {late} after that.")
    if not sentences:
        return []
    more = [f"The same goes for {len(sentences) - _MOST_NAMED} more."] if len(sentences) > _MOST_NAMED else []
    opening = "A hazard ratio changes during follow-up, so the one figure is only an average."
    closing = "Risks at the horizon and curves do not assume a constant ratio."
    return [Notice("not-proportional", " ".join([opening, *sentences[:_MOST_NAMED], *more, closing]))]


def _ratio_text(effect: Json) -> str:
    if effect["value"] is None:
        return "infinite"
    return f"{effect['value']:.2f}" if effect["value"] else "0, for want of events,"


def _score_lacks(plan: Plan, rule_table: RuleTable, risk: CohortRisk) -> Sequence[Notice]:
    """Where a job searches given the score: that a finding is on a classic risk factor which that model leaves out."""
    if plan.table.risk_columns.isdisjoint(plan.spec.adjust_for):
        return []
    findings = rule_table.rules.take(np.flatnonzero(rule_table[columns.STAGE] == SHORTLIST)).compact()
    names = list(dict.fromkeys(one.column for one in findings.conditions if one.column in risk.unread_factors))
    if not names:
        return []
    message = (
        f"This version of the score has no term for {listed(names)}, though other Framingham models "
        "do. That a finding on it adds to this score is no news."
    )
    return [Notice("score-lacks-factor", message, names[0] if len(names) == 1 else None)]
