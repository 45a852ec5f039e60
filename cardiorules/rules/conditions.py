"""Conditions: the tests that rules are made of, and how they are evaluated."""

import hashlib
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.column import Column
from cardiorules.tables.table import Table

_COMPARISONS: dict[str, Callable[[Any, Any], Flags]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in_range": lambda values, ends: (values >= ends[0]) & (values < ends[1]),
}
OPERATORS = ("=", "!=", "in", *_COMPARISONS, "contains", "exists")
COMPOSITES = ("any", "none")
"""The operators of a composite outcome and of its absence. They stand only in a consequent, and are never evaluated."""
_OPPOSITES = {"=": "!=", "!=": "=", ">=": "<", "<": ">=", ">": "<=", "<=": ">", "any": "none", "none": "any"}


class Condition(NamedTuple):
    """A test on one column, such as `age >= 55`. A missing value passes no test."""

    column: str
    """The name of the column or, for `exists`, of a linked table."""
    op: str
    """One of `OPERATORS`, or `known`, which only the engine uses."""
    value: Any
    """A tuple for `in` and `in_range`; for `exists`, a tuple of the conditions that one linked row must meet."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Condition":
        """The condition that a JSON object describes. Nothing is checked yet."""
        value = data.get("value")
        if "where" in data:
            value = tuple(map(cls.from_json, data["where"]))
        elif isinstance(value, list):
            value = tuple(value)
        return cls(data["column"], data["op"], value)

    @classmethod
    def known(cls, column: str) -> "Condition":
        """The condition that a column is not missing."""
        return cls(column, "known", True)

    @classmethod
    def any_of(cls, parts: Sequence["Condition"]) -> "Condition":
        """The consequent that at least one of some conditions holds."""
        return cls(parts[0].column, "any", tuple(parts))

    def negated(self) -> "Condition":
        """The condition that the other patients with a known value meet. It may be a composite."""
        if self.op in _OPPOSITES:
            return self._replace(op=_OPPOSITES[self.op])
        return Condition(self.column, "none", (self,))

    def to_json(self) -> Json:
        """The condition as the API shows it."""
        if self.op == "exists" or self.op in COMPOSITES:
            return {"column": self.column, "op": self.op, "where": [inner.to_json() for inner in self.value]}
        return {"column": self.column, "op": self.op, "value": list(self.value) if self.is_plural else self.value}

    @property
    def tests_a_cell(self) -> bool:
        """Whether it tests a single number or category, so that `holds` can evaluate it."""
        return self.op not in ("contains", "exists", "known")

    @property
    def compares_numbers(self) -> bool:
        """Whether it takes its column as numbers rather than as categories."""
        return self.op in _COMPARISONS and not self.compares_grades

    @property
    def compares_grades(self) -> bool:
        """Whether it is a threshold on ordered categories, such as `nyha >= III`."""
        return self.op in _COMPARISONS and isinstance(self.values[0], str)

    @property
    def is_plural(self) -> bool:
        """Whether `value` is a tuple."""
        return isinstance(self.value, tuple)

    @property
    def values(self) -> tuple[Value, ...]:
        """The values that it names, as a tuple even where there is only one."""
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def size(self) -> int:
        """How much it counts against `max_conditions`. An `exists` counts each of its inner conditions."""
        return max(len(self.value), 1) if self.op == "exists" else 1

    @property
    def text(self) -> str:
        """The condition as it is written in a rule's text."""
        if self.op == "contains":
            return str(self.value)
        if self.op == "exists":
            inner = " and ".join(condition.text for condition in self.value)
            return f"some {self.column} with ({inner})" if inner else f"some {self.column}"
        if self.op in COMPOSITES:
            either = " or ".join(condition.text for condition in self.value)
            return either if self.op == "any" else f"not ({either})"
        if self.op == "in_range":
            return f"{self.values[0]} <= {self.column} < {self.values[1]}"
        if self.op == "in":
            return f"{self.column} in {{{', '.join(map(str, self.values))}}}"
        return f"{self.column} {self.op} {self.value}"

    def weakened(self) -> list[tuple["Condition", ...]]:
        """What can be left of it when its rule loses one condition: nothing, or an `exists` that asks for less."""
        if self.op != "exists" or not self.value:
            return [()]
        remainders = [tuple(inner for inner in self.value if inner != dropped) for dropped in self.value]
        return [(self._replace(value=remainder),) for remainder in remainders]

    def fingerprint(self, side: str) -> int:
        """A 64-bit hash of the condition and the `side` of the rule that it is on. Rule ids are sums of these."""
        identity = repr((side, self.column, self.op, self.value)).encode()
        return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest())

    def holds(self, column: Column) -> Flags:
        """Which of the column's values pass the test. Both mining and matching evaluate operators here.

        Args:
            column: Numbers if the condition `compares_numbers`, and otherwise categories.
        """
        if self.compares_numbers:
            return _COMPARISONS[self.op](column.values, self.value)
        if self.compares_grades:
            return self._holds_for_grades(column)
        if self.op == "=":
            code = column.code_of(self.value)
            if code is not None:
                return cast(Flags, column.values == code)
        # The extra place at the end is the one that a missing value's code, -1, selects.
        passes = np.zeros(len(column.levels or ()) + 1, np.bool_)
        for value in self.values:
            code = column.code_of(value)
            if code is not None:
                passes[code] = True
        if self.op == "!=":
            passes = ~passes
            passes[-1] = False
        return passes.take(column.values)

    def _holds_for_grades(self, column: Column) -> Flags:
        """Compare the codes of a column whose levels run from low to high."""
        codes = [column.code_of(value) for value in self.values]
        if None in codes:
            return np.zeros(len(column.values), np.bool_)
        return column.known & _COMPARISONS[self.op](column.values, codes if self.is_plural else codes[0])

    def column_in(self, table: Table) -> Column:
        """The table's column in the form that `holds` needs."""
        return table.numbers(self.column) if self.compares_numbers else table.categories(self.column)

    def rows_in(self, table: Table) -> Flags:
        """Which of the table's rows meet the condition."""
        if self.tests_a_cell:
            return self.holds(self.column_in(table))
        if self.op == "known":
            return table.series(self.column).is_not_null().to_numpy()
        rows = np.zeros(table.rows, np.bool_)
        if self.op == "contains":
            rows[table.all_items(self.column).rows_with(self.value)] = True
        else:
            link = table.links[self.column]
            linked_rows = all_hold(self.value, link.table)
            rows[link.owners[linked_rows]] = True
        return rows

    def check_shape(self, field: str) -> None:
        """Refuse a list where the operator takes one value, and the reverse. Errors name the request's `field`."""
        takes_a_list = self.op in ("in", "in_range")
        is_empty = self.value is None or not self.values
        is_nested = any(isinstance(value, tuple) for value in self.values)
        if self.is_plural != takes_a_list or is_empty or is_nested:
            wanted = "a list of values" if takes_a_list else "one value"
            raise InputError(f"{field}.value", f"`{self.op}` takes {wanted}.")

    def check_suits_categories(self, field: str, reason: str) -> None:
        """Refuse a comparison of numbers, for a column that holds none.

        Args:
            field: Where the condition stands in the request.
            reason: What the message says of the column, such as "holds categories".
        """
        if self.op in _COMPARISONS:
            message = f"{self.column!r} {reason}, so `{self.op}` does not apply. Use =, != or in."
            raise InputError(f"{field}.op", message)

    def with_values(self, values: Sequence[Value], field: str, levels: Sequence[Value] | None = None) -> "Condition":
        """The same test with its values respelt. A range that is not from low to high is refused.

        Args:
            values: One for each of `self.values`, in the column's spelling and unit.
            field: Where the condition stands in the request.
            levels: The column's levels in their order, if it holds categories.
        """
        place: Callable[[Value], float] = float if levels is None else levels.index
        if self.op == "in_range" and not (len(values) == 2 and place(values[0]) < place(values[1])):
            raise InputError(f"{field}.value", "`in_range` takes [low, high], with low below high.")
        return Condition(self.column, self.op, tuple(values) if self.is_plural else values[0])


def all_hold(conditions: Iterable[Condition], table: Table) -> Flags:
    """Which of the table's rows meet all the conditions."""
    holding = np.ones(table.rows, np.bool_)
    for condition in conditions:
        holding &= condition.rows_in(table)
    return holding


def share_positions(first: Sequence[Condition], second: Sequence[Condition]) -> bool:
    """Whether one list of conditions begins with the other, so that a position means the same in both."""
    return first is second or all(map(operator.eq, first, second))


def reading_order(table: Table) -> Callable[[Condition], tuple[int, bool, str]]:
    """A sort key for conditions: by the table's order of columns, and a lower bound before an upper one."""
    link_positions = {name: position for position, name in enumerate(table.links, len(table.names))}
    positions = table.position | link_positions

    def key(condition: Condition) -> tuple[int, bool, str]:
        is_upper_bound = condition.op[0] == "<"
        return positions[condition.column], is_upper_bound, condition.text

    return key
