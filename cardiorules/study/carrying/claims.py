"""What each finding of the first rule set claims, in the terms of the new table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.errors import InputError
from cardiorules.rules.conditions import COMPOSITES, Condition, all_hold, reading_order
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import SHORTLIST, RuleTable, conjoin
from cardiorules.runtime.values import loose_key
from cardiorules.stats.columns import STAGE
from cardiorules.study.carrying.conditions import carry
from cardiorules.study.carrying.counterparts import Counterpart, Counterparts, NotCarriedError
from cardiorules.study.cohort import Cohort
from cardiorules.study.given import ResolvedRules, Side
from cardiorules.study.outcome import WORDS_FOR_AN_EVENT
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.plan import EarlierJob
from cardiorules.tables.table import Table

_MOST_REASONS = 3


@dataclass(frozen=True)
class Claim:
    """One finding of the first rule set."""

    first: RuleTable
    """The finding as it was stored."""
    position: int | None = None
    """Of its rule among the new job's. None if it cannot be tested."""
    counterparts: Sequence[Counterpart] = ()
    obstacle: str = ""
    """Why it cannot be tested."""


@dataclass(frozen=True)
class Claims:
    """All the findings of the first rule set, in order, and the rules of those that can be tested."""

    items: Sequence[Claim]
    resolved: ResolvedRules
    counterparts: Counterparts


def findings_of(first: EarlierJob) -> RuleTable:
    """The first rule set's shortlist. Raises `InputError` if it is empty."""
    positions = np.flatnonzero(first.rule_table[STAGE] == SHORTLIST)
    if not len(positions):
        raise InputError("from_ruleset", "That rule set has no findings. To test other rules of it, send `rules`.")
    return first.rule_table.take(positions)


def without_unknown_levels(table: Table, counterparts: Counterparts) -> Table:
    """The table with gaps for the levels that mean nothing to the findings, which would otherwise count as no."""
    for name in dict.fromkeys(one.column for one in findings_of(counterparts.first).rules.compact().conditions):
        with suppress(NotCarriedError):
            counterpart = counterparts.of(name)
            if counterpart.unknown_levels:
                is_unknown = Condition(counterpart.column, "in", tuple(counterpart.unknown_levels))
                table = table.blanking(counterpart.column, is_unknown.rows_in(table))
    return table


def claims_of(counterparts: Counterparts, cohort: Cohort) -> Claims:
    """Carry each finding over to the new job's cohort. Raises `InputError` if none can be tested there."""
    findings = findings_of(counterparts.first)
    claims = []
    position_of: dict[tuple[Side, Side], int] = {}
    for number in range(len(findings)):
        claim = Claim(findings.only(number))
        try:
            rule = _carried_rule(claim.first, counterparts, cohort)
            if rule in position_of:
                raise NotCarriedError(f"Here it is {conjoin(rule[0])}, the same rule as an earlier finding.")
        except NotCarriedError as error:
            claims.append(replace(claim, obstacle=str(error)))
            continue
        position_of[rule] = len(position_of)
        used = [counterparts.of(one.column) for one in claim.first.rules.antecedent(0) if one.op != "exists"]
        claims.append(replace(claim, position=position_of[rule], counterparts=used))

    if not position_of:
        reasons = list(dict.fromkeys(claim.obstacle for claim in claims))[:_MOST_REASONS]
        raise InputError("from_ruleset", f"None of its findings can be tested on this dataset. {' '.join(reasons)}")
    return Claims(claims, _as_rules(list(position_of), cohort), counterparts)


def _as_rules(sides: Sequence[tuple[Side, Side]], cohort: Cohort) -> ResolvedRules:
    outcome = cohort.outcome
    consequents = outcome.consequents if outcome.column else list(dict.fromkeys(right for _, right in sides))
    classes = [consequents.index(right) for _, right in sides]
    rules = Conjunctions.of([left for left, _ in sides], classes, cohort.table)
    return ResolvedRules(rules if outcome.column else rules.predicting(consequents, cohort.table), consequents)


def _carried_rule(finding: RuleTable, counterparts: Counterparts, cohort: Cohort) -> tuple[Side, Side]:
    antecedent = _carried_side(finding.rules.antecedent(0), counterparts)
    for condition in antecedent:
        if condition.column in cohort.outcome.columns:
            raise NotCarriedError(f"{condition.column!r} is part of this job's outcome.")
        if condition.op != "exists" and not Condition.known(condition.column).rows_in(cohort.table)[cohort.rows].any():
            raise NotCarriedError(f"{condition.column!r} has no values in the rows used.")
    consequent = finding.consequents[finding.rules.classes[0]]
    if not cohort.outcome.column:
        return antecedent, _carried_side(consequent, counterparts)
    return antecedent, cohort.outcome.consequents[_class_of(finding, counterparts, cohort)]


def _carried_side(conditions: Sequence[Condition], counterparts: Counterparts) -> Side:
    carried = {carry(condition, counterparts) for condition in conditions}
    return tuple(sorted(carried, key=reading_order(counterparts.table)))


def _class_of(finding: RuleTable, counterparts: Counterparts, cohort: Cohort) -> int:
    """The new outcome's class that a finding predicts."""
    outcome = cohort.outcome
    label = int(finding.rules.classes[0])
    consequent = finding.consequents[label]
    # The same column may be stated from its other side, as `num > 0` for `num = 0`.
    with suppress(NotCarriedError):
        if all(condition.op not in COMPOSITES for condition in consequent):
            rows = all_hold(_carried_side(consequent, counterparts), cohort.table)[cohort.rows]
            labels = outcome.labels[cohort.rows]
            if rows.any() and np.array_equal(rows, labels == labels[rows][0]):
                return int(labels[rows][0])

    first_event = _event_among(finding.consequents, counterparts.first.spec.outcome)
    event = outcome.event if outcome.event is not None else _event_among(outcome.consequents, None)
    if counterparts.first.spec.outcome is None or first_event is None or event is None:
        raise NotCarriedError(f"It predicts {conjoin(consequent)}, and no class of this job's outcome is clearly that.")
    return event if label == first_event else 1 - event


def _event_among(consequents: Sequence[Sequence[Condition]], stated: OutcomeOption | None) -> int | None:
    """Which of two classes is the event: the one that the `stated` outcome names, or else the one that says yes."""
    if len(consequents) != 2:
        return None
    if stated and stated.conditions:
        return 1
    words = WORDS_FOR_AN_EVENT if stated is None or stated.value is None else [loose_key(stated.value)]
    named = [label for label, side in enumerate(consequents) if side[0].op == "=" and loose_key(side[0].value) in words]
    return named[0] if len(named) == 1 else None
