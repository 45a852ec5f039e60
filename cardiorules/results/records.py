"""Rules in the shape that the API answers with. Only here does a rule become a Python object."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardiorules.review.explain import Explanation
from cardiorules.rules.column import RuleColumn, Section
from cardiorules.rules.counts import CELLS
from cardiorules.rules.table import SHORTLIST, STAGES, RuleTable
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Json, as_json
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.sections import members_of

_IN_BRIEF = ("counts", "unknown", "stage", "holdout", "finding", "effect", "survival", "replication")


def to_records(rule_table: RuleTable) -> list[Json]:
    """Each rule with everything that is known of it."""
    counts = rule_table.counts
    measures = {name: measure.of(counts) for name, measure in MEASURES.items()}
    antecedents = map(rule_table.rules.antecedent, range(len(rule_table)))
    fields = {
        **_identity(rule_table),
        "antecedent": [[condition.to_json() for condition in antecedent] for antecedent in antecedents],
        **_fields(rule_table, members_of("")),
        "measures": _objects({name: json_values(values) for name, values in measures.items()}),
        "non_finite": _non_finite(measures, len(rule_table)),
        "intervals": _objects({name: json_values(np.column_stack(ends)) for name, ends in intervals(counts).items()}),
    }
    return _objects(fields)


def to_brief_records(rule_table: RuleTable) -> list[Json]:
    """Each rule as a match lists it."""
    members = {key: member for key, member in members_of("").items() if key in _IN_BRIEF}
    confidence = json_values(MEASURES["confidence"].of(rule_table.counts))
    records = _objects({**_identity(rule_table), **_fields(rule_table, members), "confidence": confidence})
    if rule_table.effect_measure == "hazard_ratio":
        for record in records:
            _drop_crude_shares(record)
    return records


def _drop_crude_shares(record: Json) -> None:
    """With follow-up, a share of events takes censored patients for event-free. `survival` has the risk instead."""
    record["confidence"] = None
    if record["holdout"]:
        record["holdout"] |= {"confidence": None, "interval": [None, None], "effect": record["effect"]}
        record["holdout"] |= {"relative_risk": None, "relative_risk_interval": [None, None]}


def explanation_record(explanation: Explanation, rule_table: RuleTable) -> Json:
    """An explanation as the API gives it. `rule_table` has the rules of the job that it is about."""
    stage = explanation.stage
    verdict = explanation.verdict
    (rule,) = to_records(explanation.rule)
    fell_at: str | None
    if stage is None:
        rule["stage"] = None
        fell_at = STAGES[0]
    else:
        fell_at = None if stage == SHORTLIST else STAGES[stage + 1]
    standing = None if verdict.stands_for_it is None else to_records(rule_table.only(verdict.stands_for_it))[0]
    return {
        "rule": rule,
        "fell_at": fell_at,
        "code": verdict.code,
        "reason": verdict.reason,
        "represented_by": standing,
    }


def json_values(values: Array) -> Any:
    """An array as nested lists, with None for infinity and NaN, which JSON lacks."""
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values.astype(object), np.array(None))
    return values.tolist()


def _identity(rule_table: RuleTable) -> dict[str, list[Any]]:
    classes = rule_table.rules.classes.tolist()
    sides = {label: [condition.to_json() for condition in rule_table.consequents[label]] for label in set(classes)}
    return {
        "id": rule_table.ids(),
        "text": rule_table.texts().to_list(),
        "consequent": [sides[label] for label in classes],
    }


def _fields(rule_table: RuleTable, members: Mapping[str, RuleColumn | Section]) -> dict[str, list[Any]]:
    """For each key of one JSON object, its value in each rule."""
    fields = {}
    for key, member in members.items():
        values = _section(rule_table, member) if isinstance(member, Section) else _column(rule_table, member)
        if values is not None:
            fields[key] = values
        elif not member.optional:
            fields[key] = [None] * len(rule_table)
    return fields


def _section(rule_table: RuleTable, section: Section) -> list[Any] | None:
    if section.needs and section.needs not in rule_table:
        return None
    objects = _objects(_fields(rule_table, members_of(section.place)))
    if section.needs is None:
        return objects
    needed = rule_table[section.needs]
    is_absent = needed < 0 if section.needs.kind == "label" else np.isnan(needed)
    return [None if absent else inner for inner, absent in zip(objects, is_absent.tolist(), strict=True)]


def _column(rule_table: RuleTable, column: RuleColumn) -> list[Any] | None:
    arrays = rule_table.get(column)
    if arrays is None:
        return None
    values = arrays[0]
    if column.kind in ("counts", "mean_counts"):
        return _objects(dict(zip(CELLS, map(json_values, arrays), strict=True)))
    if column.kind == "json":
        # An answer may be changed by its caller, and the table must not be.
        return list(map(as_json, values))
    if column.kind == "interval":
        return list(json_values(np.column_stack(arrays)))
    if column.kind in ("flag", "label"):
        labels = column.labels(rule_table) if column.labels else (False, True)
        return [labels[code] if code >= 0 else None for code in values.tolist()]
    if column.kind == "count" and values.dtype.kind == "f":
        return [None if math.isnan(count) else int(count) for count in values.tolist()]
    return list(json_values(values))


def _objects(fields: Mapping[str, Sequence[Any]]) -> list[Json]:
    """From a list for each key to an object for each rule."""
    return [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]


def _non_finite(measures: Mapping[str, Array], rules: int) -> list[dict[str, str]]:
    """For each rule, why each of its null measures is null."""
    reasons: list[dict[str, str]] = [{} for _ in range(rules)]
    for name, values in measures.items():
        for rule in np.flatnonzero(~np.isfinite(values)).tolist():
            reasons[rule][name] = "undefined" if math.isnan(values[rule]) else str(values[rule])
    return reasons
