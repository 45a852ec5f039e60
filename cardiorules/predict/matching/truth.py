"""Three-valued logic. Unknown lies between no and yes, so "and" is the least of its parts and "some" the greatest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.column import Column

NO, UNKNOWN, YES = range(3)
Cells = Mapping[str, Any]


def truth_of_rules(rules: Conjunctions, records: Sequence[Cells]) -> Array:
    """By rule and record."""
    truths = np.vstack([truth_of(rules.conditions, records), np.full(len(records), YES, np.int8)])
    return np.asarray(np.minimum.reduce([truths[column] for column in rules.antecedents.T]))


def truth_of(conditions: Sequence[Condition], records: Sequence[Cells], loose: bool = False) -> Array:
    """By condition and record. `loose` is for values that were not first read into the mined spelling."""
    truths = np.empty((len(conditions), len(records)), np.int8)
    columns: dict[tuple[str, bool], Column] = {}
    for at, condition in enumerate(conditions):
        name, key = condition.column, (condition.column, condition.compares_numbers)
        if not condition.tests_a_cell:
            truths[at] = [_holds_for(condition, record[name]) if name in record else UNKNOWN for record in records]
            continue
        if key not in columns:
            present = None if condition.compares_numbers else list({r[name] for r in records if name in r})
            columns[key] = column_of(name, records, present)
        column = columns[key]
        if column.levels is None:
            holds = condition.holds(column)
        else:
            wanted = set(map(loose_key, condition.values))
            equal = [level in condition.values or (loose and loose_key(level) in wanted) for level in column.levels]
            holds = np.array([*equal, False])[column.values] != (condition.op == "!=")
        truths[at] = np.where(column.known, YES * holds, UNKNOWN)
    return truths


def _holds_for(condition: Condition, cell: Any) -> int:
    if condition.op == "contains":
        return YES * (str(condition.value).casefold() in cell)
    return int(truth_of(condition.value, cell, loose=True).min(axis=0, initial=YES).max(initial=NO))


def column_of(name: str, records: Sequence[Cells], levels: Sequence[Value] | None) -> Column:
    values: list[Any] = [record.get(name) for record in records]
    if levels is None:
        return Column(name, np.array([None if isinstance(value, str) else value for value in values], np.float64))
    code = {level: at for at, level in enumerate(levels)}
    return Column(name, np.array([code.get(value, -1) for value in values], np.int32), tuple(levels))
