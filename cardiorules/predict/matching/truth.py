"""Whether conditions and rules hold for records, in three-valued logic.

A record's values are laid out as columns, and `Condition.holds` tests them as it tests a table's. The answer is
unknown where the column has no value. Unknown lies between no and yes, so "and" is the least of its parts and "some"
is the greatest.
"""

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
"""A record's known values by column. A basket is a set of items, and a linked table is a list of `Cells`."""


class Grade(str):
    """A record's value of an ordered column. It brings the column's levels, so that thresholds can be tested."""

    levels: Sequence[Value]

    def __new__(cls, level: Value, levels: Sequence[Value] = ()) -> "Grade":
        grade = super().__new__(cls, level)
        grade.levels = levels
        return grade


class BoundedCells(dict[str, Any]):
    """A record's cells, with `bounds`: the least and the most that some of its unknown numbers can be."""

    def __init__(self, cells: Cells, bounds: Mapping[str, tuple[float, float]]) -> None:
        super().__init__(cells)
        self.bounds = bounds


def truth_of_rules(rules: Conjunctions, records: Sequence[Cells]) -> Array:
    """`NO`, `UNKNOWN` or `YES` for the antecedent of each rule, by rule and record."""
    # Short antecedents are padded with -1, which selects this last row.
    always = np.full(len(records), YES, np.int8)
    truths = np.vstack([truth_of(rules.conditions, records), always])
    return np.asarray(np.minimum.reduce([truths[conditions] for conditions in rules.antecedents.T]))


def truth_of_all(conditions: Sequence[Condition], records: Sequence[Cells], loose: bool = False) -> Array:
    """Whether each record meets all the conditions. The arguments are those of `truth_of`."""
    return np.asarray(truth_of(conditions, records, loose).min(axis=0, initial=YES))


def truth_of(conditions: Sequence[Condition], records: Sequence[Cells], loose: bool = False) -> Array:
    """`NO`, `UNKNOWN` or `YES`, by condition and record.

    Args:
        conditions: Conditions in the spelling that was mined.
        records: The records' known values.
        loose: Whether to ignore differences of spelling, for values that were not read into the mined one.
    """
    truths = np.empty((len(conditions), len(records)), np.int8)
    by_column: dict[tuple[str, bool], list[int]] = {}
    for position, condition in enumerate(conditions):
        if condition.tests_a_cell:
            by_column.setdefault((condition.column, condition.compares_numbers), []).append(position)
        else:
            truths[position] = [_truth_of_collection(condition, record) for record in records]

    for (name, compares_numbers), positions in by_column.items():
        if compares_numbers:
            column = column_of(name, records, levels=None)
        else:
            named = [value for position in positions for value in conditions[position].values]
            column = _categories_of(name, records, named, loose)
        truth_if_failed = np.where(column.known, NO, UNKNOWN)
        for position in positions:
            truths[position] = np.where(conditions[position].holds(column), YES, truth_if_failed)

    for place, record in enumerate(records):
        if isinstance(record, BoundedCells):
            for position, condition in enumerate(conditions):
                if condition.column in record.bounds and condition.compares_numbers:
                    truths[position, place] = _truth_between(condition, *record.bounds[condition.column])
    return truths


def _truth_between(condition: Condition, least: float, most: float) -> int:
    """The truth of a comparison for a number that is only known to lie between two others."""
    # The answer can change only at the condition's own thresholds.
    thresholds = [float(value) for value in condition.values if least < float(value) < most]
    holds = condition.holds(Column(condition.column, np.array([least, *thresholds, most])))
    if holds.all():
        return YES
    return UNKNOWN if holds.any() else NO


def _truth_of_collection(condition: Condition, record: Cells) -> int:
    """The truth of `contains` for a record's basket, or of `exists` for its linked rows."""
    if condition.column not in record:
        return UNKNOWN
    collection = record[condition.column]
    if condition.op == "contains":
        return YES if str(condition.value).casefold() in collection else NO
    by_linked_row = truth_of_all(condition.value, collection, loose=True)
    return int(by_linked_row.max(initial=NO))


def column_of(name: str, records: Sequence[Cells], levels: Sequence[Value] | None) -> Column:
    """The records' values of one column.

    Args:
        name: The column.
        records: The records' known values.
        levels: The column's categories, or None for numbers. A value that does not fit counts as missing.
    """
    values = [record.get(name) for record in records]
    if levels is None:
        ranked = [value.levels.index(value) if isinstance(value, Grade) else value for value in values]
        numbers = [None if isinstance(value, str) else value for value in ranked]
        return Column(name, np.array(numbers, np.float64))
    return _coded(name, values, levels)


def _categories_of(name: str, records: Sequence[Cells], named: Sequence[Value], loose: bool) -> Column:
    """A column whose levels are the values that conditions name, and any others that the records have.

    A named value must be a level even if no record has it. Otherwise `Column.code_of` would settle for a similar
    spelling, and a record's answer would depend on the records sent with it.
    """
    values: list[Any] = [record.get(name) for record in records]
    for value in values:
        if isinstance(value, Grade):
            return _coded(name, values, value.levels)
    if loose:
        named = [loose_key(value) for value in named]
        values = [loose_key(value) for value in values]
    levels = {*named, *values}
    levels.discard(None)
    return _coded(name, values, tuple(levels))


def _coded(name: str, values: Sequence[Any], levels: Sequence[Value]) -> Column:
    code_of = {level: code for code, level in enumerate(levels)}
    codes = np.array([code_of.get(value, -1) for value in values], np.int32)
    return Column(name, codes, tuple(levels))
