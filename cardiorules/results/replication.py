"""What a rule set says of the findings that it tested again: the first and the new figures, and each verdict."""

from typing import TypedDict

from cardiorules.errors import listed
from cardiorules.results.records import to_records
from cardiorules.results.tallies import tally_of
from cardiorules.review.findings.figures import Estimate
from cardiorules.review.replication.evidence import Evidence, crude_odds_ratio
from cardiorules.review.replication.retest import Retest
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.values import Json, as_json, finite_or_none
from cardiorules.study.carrying.claims import Claim
from cardiorules.study.carrying.counterparts import Counterpart
from cardiorules.study.carrying.options import carried_horizon
from cardiorules.study.outcome_option import outcome_text
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice


class Figures(TypedDict):
    """One finding in one cohort. The contract describes each field."""

    id: str
    text: str
    antecedent: list[Json]
    consequent: list[Json]
    counts: Json
    rate: float | None
    others_rate: float | None
    effect: Json | None
    independent_effect: Json | None
    trend: Json | None
    survival: Json | None


class RetestedFinding(TypedDict):
    kind: str | None
    first: Figures
    new: Figures | None
    verdict: str
    p_adjusted: float | None
    reason: str


class Replication(TypedDict):
    ruleset_id: str | None
    in_new_patients: bool
    comparable_effects: bool
    columns: list[Json]
    findings: list[RetestedFinding]


def summarise_replication(retest: Retest, rule_table: RuleTable, plan: Plan) -> Replication:
    """The summary's `replication`. `rule_table` has the new job's rules, still in the order of the claims."""
    return Replication(
        ruleset_id=plan.spec.algorithm.earlier_ruleset,
        in_new_patients=not retest.likeness.shared_patients,
        comparable_effects=retest.likeness.has_comparable_effects,
        columns=as_json(_counterparts(retest)),
        findings=[_side_by_side(claim, retest, rule_table) for claim in retest.claims.items],
    )


def _counterparts(retest: Retest) -> list[Counterpart]:
    return list({one.first: one for claim in retest.claims.items for one in claim.counterparts}.values())


def _side_by_side(claim: Claim, retest: Retest, rule_table: RuleTable) -> RetestedFinding:
    (first,) = to_records(claim.first)
    untested = RetestedFinding(
        kind=first["finding"] and first["finding"]["kind"],
        first=_figures(first, claim.first),
        new=None,
        verdict="not-testable",
        p_adjusted=None,
        reason=claim.obstacle,
    )
    if claim.position is None:
        return untested
    rule = rule_table.only(claim.position)
    (new,) = to_records(rule)
    ruling = new["replication"]
    return {
        **untested,
        "new": _with_evidence(_figures(new, rule), retest.evidence[claim.position], rule.effect_measure),
        "verdict": ruling["verdict"],
        "p_adjusted": ruling["p_adjusted"],
        "reason": ruling["reason"],
    }


def _figures(record: Json, rule: RuleTable) -> Figures:
    """The figures of one rule, from its record. All are of the held-out rows if its job had any."""
    tally = tally_of(record)
    finding = record["finding"] or {}
    survival = record["survival"]
    effect = record["effect"]
    if effect is None and tally.patients and tally.others:
        effect = _effect("odds_ratio", crude_odds_ratio(rule.tested_counts))
    return Figures(
        id=record["id"],
        text=record["text"],
        antecedent=record["antecedent"],
        consequent=record["consequent"],
        counts=(record["holdout"] or record)["counts"],
        rate=survival["risk"] if survival else tally.rate,
        others_rate=survival["others"] if survival else tally.others_rate,
        effect=effect,
        independent_effect=finding.get("independent_effect"),
        trend=finding.get("trend"),
        survival=survival,
    )


def _with_evidence(figures: Figures, evidence: Evidence, measure: str) -> Figures:
    """A rule that did not hold is no finding, so its record lacks these."""
    trend = {"step": evidence.step, **_effect(measure, evidence.tested)} if evidence.finding.kind == "trend" else None
    independent = _effect(measure, evidence.independent_effect)
    return {**figures, "independent_effect": None if independent["value"] is None else independent, "trend": trend}


def _effect(measure: str, estimate: Estimate) -> Json:
    value, low, high = map(finite_or_none, estimate)
    return {"measure": measure, "value": value, "interval": [low, high]}


def replication_notices(retest: Retest, plan: Plan) -> list[Notice]:
    """What a reader of the verdicts must know."""
    return [*_about_the_patients(retest, plan), *_about_the_study(retest, plan), *_about_the_columns(retest)]


def _about_the_patients(retest: Retest, plan: Plan) -> list[Notice]:
    shared = retest.likeness.shared_patients
    if not shared:
        return []
    message = (
        f"By their counts, {shared:,} of these {len(plan.cohort.rows):,} patients are those of the first job. "
        "Findings hold where they were found, so this confirms nothing, and they do not count as validated."
    )
    return [Notice("same-patients", message)]


def _about_the_study(retest: Retest, plan: Plan) -> list[Notice]:
    likeness = retest.likeness
    counterparts = retest.claims.counterparts
    first = counterparts.first.spec.outcome
    own = plan.spec.outcome
    notices = []
    if first and own and not likeness.same_event:
        message = (
            f"The first job's outcome was {outcome_text(first.to_json())}, and this one's is "
            f"{outcome_text(own.to_json())}. The verdicts assume that a finding about the one should hold of the other."
        )
        notices.append(Notice("other-outcome", message, own.column))
    if not likeness.has_comparable_effects:
        cause = "One job has odds ratios and the other hazard ratios"
        if likeness.same_measure:
            cause = "The two jobs adjust for different columns"
        message = f"{cause}, so their effects are not compared in size. The verdicts are about direction."
        notices.append(Notice("effects-not-comparable", message))
    if first and own and first.times and own.times and own.horizon != carried_horizon(first, counterparts):
        message = (
            f"The first job gave risks at {first.horizon:g} of {listed(first.times)}, and this one gives them at "
            f"{own.horizon:g} of {listed(own.times)}. Unless those are the same time, compare only the hazard ratios, "
            "which no unit affects. A `factor` in `column_map` converts the first horizon."
        )
        notices.append(Notice("other-horizon", message, own.times[0]))
    return notices


def _about_the_columns(retest: Retest) -> list[Notice]:
    notices = []
    claims = retest.claims.items
    untested = sum(claim.position is None for claim in claims)
    if untested:
        message = (
            f"{untested} of the {len(claims)} findings cannot be tested on this dataset, and the others are not "
            "tested given them. `replication` has the reason for each."
        )
        notices.append(Notice("not-testable", message))
    by_name = [one.column for one in _counterparts(retest) if one.by == "name"]
    if by_name:
        message = (
            f"Only the name says that {listed(by_name)} had the same meaning, unit and coding in the first dataset, "
            "though the values do not speak against it. If that is wrong, say so in `column_map`."
        )
        notices.append(Notice("matched-by-name", message, by_name[0] if len(by_name) == 1 else None))
    for one in _counterparts(retest):
        if one.unknown_levels:
            message = (
                f"{listed(one.unknown_levels)} in {one.column!r} means no value of {one.first!r}, so it is unknown."
            )
            notices.append(Notice("unknown-levels", message, one.column))
    return notices
