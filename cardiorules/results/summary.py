"""What a rule set says about itself."""

import math
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from cardiorules import __version__
from cardiorules.predict.classifiers.predictor import ClassifierSummary
from cardiorules.results.caveats import finding_notices
from cardiorules.results.replication import Replication, replication_notices, summarise_replication
from cardiorules.results.study import StudySummary, study_notices, summarise_study
from cardiorules.review.beyond_score import can_compare_with_score
from cardiorules.review.judging import Judged, NegativeControl
from cardiorules.review.measure_tree import ImportantMeasure, MeasureTree
from cardiorules.review.measured import measured_notices
from cardiorules.review.stages import Funnel
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import TESTED, RuleTable
from cardiorules.runtime.values import Json, as_json
from cardiorules.stats.columns import STAGE
from cardiorules.stats.recalibration import Recalibration, recalibrate
from cardiorules.study.cohort import CohortSummary
from cardiorules.study.leaks.screen import (
    find_leaks,
    leak_in_rules_notice,
    named_as_times,
    set_aside_notice,
    times_among,
    unused_follow_up_notice,
)
from cardiorules.study.leaks.timed_outcome import with_its_time
from cardiorules.study.mined import Streaming
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice
from cardiorules.tables.relevance import giveaway_notices
from cardiorules.tables.risk import CohortRisk, RiskSummary

_ALWAYS_SCREENED = 200


class Summary(TypedDict):
    """What `GET /v1/rulesets/{id}` shows, less the ids that the service adds. The contract describes each field."""

    dataset_name: NotRequired[str | None]
    engine_version: str
    spec: Json
    cohort: CohortSummary
    outcome: StudySummary | None
    columns: list[str]
    set_aside: list[Json]
    concepts: Json
    family_size: float | None
    funnel: Funnel
    log10_shortlist_p: float | None
    framingham: RiskSummary
    important_measures: list[ImportantMeasure]
    classifier: ClassifierSummary | None
    negative_control: NegativeControl | None
    streaming: NotRequired[Streaming]
    replication: NotRequired[Replication]
    warnings: list[Json]


def summarise(
    plan: Plan,
    judged: Judged,
    risk: CohortRisk,
    measure_tree: MeasureTree,
    classifier: ClassifierSummary | None,
    negative_control: NegativeControl | None,
) -> Summary:
    """Gather what each step of a job has to say. The arguments are the results of those steps."""
    spec = plan.spec
    family_size: float | None = judged.correction.family_size
    if family_size is not None and family_size >= 2**53:
        family_size = float(family_size)  # JSON readers cannot hold such an integer.
    study = summarise_study(plan)
    notices = [
        *_leaks(plan, judged.rule_table),
        *(replication_notices(judged.retest, plan) if judged.retest else []),
        *plan.warnings,
        *study_notices(plan, study, judged.rule_table, risk),
        *_giveaways(plan, judged.rule_table),
        *_measured(plan, judged.rule_table),
        *judged.mined.warnings,
        *measure_tree.warnings,
        *_about_the_result(plan, judged),
    ]
    summary = Summary(
        engine_version=__version__,
        spec=spec.to_json(),
        cohort=plan.cohort.summary(),
        outcome=study,
        columns=list(plan.predictors) if spec.algorithm.chooses_columns else [],
        set_aside=as_json(plan.set_aside),
        concepts=as_json(plan.concepts),
        family_size=family_size,
        funnel=judged.funnel,
        log10_shortlist_p=None if spec.outcome else judged.correction.log_critical_p / math.log(10),
        framingham={**risk.summary, "recalibration": as_json(_recalibration(plan, judged, risk))},
        important_measures=measure_tree.important,
        classifier=classifier,
        negative_control=negative_control,
        warnings=as_json(notices),
    )
    if judged.mined.streaming:
        summary["streaming"] = judged.mined.streaming
    if judged.retest:
        summary["replication"] = summarise_replication(judged.retest, judged.rule_table, plan)
    return summary


def _recalibration(plan: Plan, judged: Judged, risk: CohortRisk) -> Recalibration | None:
    """The score's line through the tested rows' events. With follow-up, those are not events by one time."""
    cohort = plan.cohort
    was_compared = plan.spec.review and judged.correction.family_size and can_compare_with_score(cohort, risk)
    if not was_compared or cohort.outcome.is_timed or risk.risks is None:
        return None
    rows = risk.scored(cohort.tested.rows)
    return recalibrate(risk.risks[rows], cohort.outcome.labels[rows] == cohort.outcome.event)


def _leaks(plan: Plan, rule_table: RuleTable) -> list[Notice]:
    """Say which columns were set aside or, where the caller chose the rules, which of theirs would have been."""
    if plan.set_aside:
        return [_set_aside(plan)]
    if plan.spec.algorithm.chooses_columns or plan.spec.outcome is None:
        return []
    names = _columns_in(rule_table.rules, plan.table.names)
    leaks = find_leaks(plan.table, plan.cohort.outcome, plan.cohort.mined.rows, names)
    notices = [leak_in_rules_notice(leaks)] if leaks else []
    # Rules that are sent back do not say that they were found with follow-up.
    timed = None if plan.earlier else with_its_time(plan.spec.outcome, plan.cohort, named_as_times(plan.table))
    return [*notices, unused_follow_up_notice(timed)] if timed else notices


def _set_aside(plan: Plan) -> Notice:
    spec = plan.spec
    times = times_among(plan.set_aside, plan.table)
    timed = with_its_time(spec.outcome, plan.cohort, times) if spec.outcome else None
    takes_time = spec.algorithm.takes_expected_events and not spec.classifier
    return set_aside_notice(plan.set_aside, timed, takes_time)


def _giveaways(plan: Plan, rule_table: RuleTable) -> list[Notice]:
    spec = plan.spec
    if not (spec.review and spec.outcome and spec.algorithm.chooses_columns):
        return []
    names = _columns_to_screen(plan, rule_table)
    columns = (plan.column(name) for name in names if not plan.table.is_items(name))
    patients = plan.cohort.mined
    return giveaway_notices(columns, patients.rows, patients.labels, len(patients.sizes))


def _measured(plan: Plan, rule_table: RuleTable) -> list[Notice]:
    if not (plan.spec.review and plan.spec.outcome):
        return []
    return measured_notices(plan.cohort, _columns_to_screen(plan, rule_table))


def _columns_to_screen(plan: Plan, rule_table: RuleTable) -> Sequence[str]:
    """The columns that could mislead a reader of these rules."""
    if not plan.spec.algorithm.chooses_columns:
        return _columns_in(rule_table.rules, plan.table.names)
    if len(plan.predictors) <= _ALWAYS_SCREENED:
        return plan.predictors
    # Of thousands of columns, only one that stands in a significant rule can mislead.
    significant = rule_table.rules.take(np.flatnonzero(rule_table[STAGE] > TESTED)).compact()
    return _columns_in(significant, plan.predictors)


def _columns_in(rules: Conjunctions, names: Sequence[str]) -> list[str]:
    used = {condition.column for condition in rules.conditions}
    return [name for name in names if name in used]


def _about_the_result(plan: Plan, judged: Judged) -> Sequence[Notice]:
    """Say why there is no rule or no significant one, or else what a reader of the findings must know."""
    funnel = judged.funnel
    if not funnel["tested"]:
        return [Notice("no-rules", _why_no_rule(plan))]
    if funnel["significant"] is None:
        message = f"`{plan.spec.algorithm.name}` chose its rules by their outcomes, so only a `holdout` can test them."
        return [Notice("not-tested", message)]
    if judged.retest and not funnel["significant"]:
        return [Notice("none-held", "No finding was confirmed on this dataset. `replication` has each one's verdict.")]
    if not funnel["significant"]:
        return [Notice("none-significant", "No rule is stronger than chance would give in a search of this size.")]
    if plan.spec.review and plan.spec.outcome:
        return finding_notices(judged.rule_table, plan.spec.alpha, bool(plan.spec.adjust_for))
    return []


def _why_no_rule(plan: Plan) -> str:
    spec = plan.spec
    if spec.algorithm.chooses_columns and not plan.predictors:
        return "No column is left to mine. Name some in `include`."
    shared = {"min_patients": spec.min_patients, "min_support": spec.min_support, "min_confidence": spec.min_confidence}
    limits = [f"`{name}` ({value})" for name, value in shared.items() if value]
    limits += spec.algorithm.limits_to_lower
    remedy = f" Lower {', '.join(limits)}." if limits else ""
    return f"The {plan.cohort.mined_size} mined rows gave no rule.{remedy}"
