"""A test on one column. A missing value passes none."""

import hashlib
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Value, loose_key, plain_number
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


class Condition(NamedTuple):
    column: str
    """For `exists`, a linked table."""
    op: str
    """Also `known`, which only the engine uses."""
    value: Any
    """A tuple for `in` and `in_range`; for `exists`, a tuple of the conditions that one linked row must meet."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Condition":
        value = tuple(map(cls.from_json, data["where"])) if "where" in data else data.get("value")
        return cls(data["column"], data["op"], tuple(value) if isinstance(value, list) else value)

    def to_json(self) -> dict[str, Any]:
        if self.op == "exists":
            return {"column": self.column, "op": self.op, "where": [inner.to_json() for inner in self.value]}
        return {"column": self.column, "op": self.op, "value": list(self.value) if self.is_plural else self.value}

    @property
    def tests_a_cell(self) -> bool:
        return self.op not in ("contains", "exists", "known")

    @property
    def size(self) -> int:
        """What it counts for against `max_conditions`."""
        return max(len(self.value), 1) if self.op == "exists" else 1

    def weakened(self) -> list[tuple["Condition", ...]]:
        """What may be left of it when a rule loses one condition."""
        if self.op != "exists" or not self.value:
            return [()]
        return [(self._replace(value=tuple(c for c in self.value if c != dropped)),) for dropped in self.value]

    @property
    def is_plural(self) -> bool:
        return isinstance(self.value, tuple)

    @property
    def values(self) -> tuple[Value, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def compares_numbers(self) -> bool:
        return self.op in _COMPARISONS

    @property
    def text(self) -> str:
        if self.op == "contains":
            return str(self.value)
        if self.op == "exists":
            inner = " and ".join(condition.text for condition in self.value)
            return f"some {self.column}" + (f" with ({inner})" if inner else "")
        if self.op == "in_range":
            return f"{self.values[0]} <= {self.column} < {self.values[1]}"
        shown = "{" + ", ".join(map(str, self.values)) + "}" if self.op == "in" else self.value
        return f"{self.column} {self.op} {shown}"

    def fingerprint(self, side: str) -> int:
        identity = repr((side, self.column, self.op, self.value)).encode()
        return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest())

    def holds(self, column: Column) -> Flags:
        """Comparisons take the column as numbers, the other operators as categories."""
        if self.compares_numbers:
            return _COMPARISONS[self.op](column.values, self.value)
        if self.op == "=" and (code := column.code_of(self.value)) is not None:
            return cast(Flags, column.values == code)
        codes = [code for value in self.values if (code := column.code_of(value)) is not None]
        equal = np.isin(column.values, codes)
        return ~equal & column.known if self.op == "!=" else equal

    def check_shape(self, field: str) -> None:
        if (
            self.is_plural != (self.op in ("in", "in_range"))
            or not self.values
            or self.value is None
            or any(isinstance(v, tuple) for v in self.values)
        ):
            wanted = "a list of values" if self.op in ("in", "in_range") else "one value"
            raise InputError(f"{field}.value", f"`{self.op}` takes {wanted}.")

    def check_range(self, field: str) -> None:
        if self.op == "in_range" and not (len(self.values) == 2 and float(self.values[0]) < float(self.values[1])):
            raise InputError(f"{field}.value", "`in_range` takes [low, high], with low below high.")

    def column_in(self, table: Table) -> Column:
        return table.numbers(self.column) if self.compares_numbers else table.categories(self.column)

    def rows_in(self, table: Table) -> Flags:
        if self.tests_a_cell:
            return self.holds(self.column_in(table))
        if self.op == "known":
            return table.series(self.column).is_not_null().to_numpy()
        rows = np.zeros(table.rows, np.bool_)
        if self.op == "contains":
            rows[table.items(self.column).rows_with(self.value)] = True
        else:
            link = table.links[self.column]
            rows[link.owners[all_hold(self.value, link.table)]] = True
        return rows


def all_hold(conditions: Iterable[Condition], table: Table) -> Flags:
    holding = np.ones(table.rows, np.bool_)
    for condition in conditions:
        holding &= condition.rows_in(table)
    return holding


def resolve_conditions(given: Iterable[Condition], table: Table, field: str) -> tuple[Condition, ...]:
    """A caller's conditions in the table's own spelling and order, so that one rule has one id."""
    resolved = {_resolve(condition, table, f"{field}.{at}") for at, condition in enumerate(given)}
    return tuple(sorted(resolved, key=reading_order(table)))


def reading_order(table: Table) -> Callable[[Condition], tuple[int, bool, str]]:
    """By column, and a lower bound before an upper one."""
    position = table.position | {name: len(table.names) + at for at, name in enumerate(table.links)}
    return lambda condition: (position[condition.column], condition.op[0] == "<", condition.text)


def _resolve(condition: Condition, table: Table, field: str) -> Condition:
    if condition.op == "exists":
        if (
            condition.column not in table.links
            or not condition.is_plural
            or not all(isinstance(c, Condition) for c in condition.value)
        ):
            raise InputError(field, "`exists` takes a table linked straight to the patients in `links`, and `where`.")
        inner = resolve_conditions(condition.value, table.links[condition.column].table, f"{field}.where")
        return condition._replace(value=inner)
    name, op = table.find(condition.column, f"{field}.column"), condition.op
    condition.check_shape(field)
    if (op == "contains") != table.is_items(name):
        raise InputError(f"{field}.op", "A column of baskets takes `contains`, and no other column does.")
    if op == "contains":
        items = table.items(name)
        if (code := items.column.code_of(condition.value)) is None:
            raise InputError(
                f"{field}.value", f"No basket has this item. {suggestion(str(condition.value), items.names)}"
            )
        return Condition(name, op, items.names[code])
    if condition.compares_numbers and not table.is_numeric(name):
        raise InputError(f"{field}.op", f"{name!r} holds categories, so `{op}` does not apply. Use =, != or in.")
    read = _number if table.is_numeric(name) else find_level
    values = [read(value, table, name, f"{field}.value") for value in condition.values]
    Condition(name, op, tuple(values)).check_range(field)
    return Condition(name, op, tuple(sorted(set(values))) if condition.is_plural else values[0])


def _number(value: Value, _table: Table, name: str, field: str) -> Value:
    number = loose_key(value)
    if isinstance(number, str) or not math.isfinite(number):
        raise InputError(field, f"{name!r} is numeric, and {value!r} is not a number.")
    return plain_number(number)


def find_level(value: Value, table: Table, name: str, field: str) -> Value:
    column = table.categories(name)
    levels, code = column.levels or (), column.code_of(value)
    if code is None:
        shown = "" if table.profile(name).role in ("identifier", "text", "date") else f" It has {listed(levels)}."
        raise InputError(field, f"{name!r} has no value {value!r}.{shown}")
    return levels[code]
