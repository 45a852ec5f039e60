"""Whether two selections of one table's rows are sure to share none."""

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from cardiorules.runtime.values import Json, loose_key

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ANY_OTHER_TEXT = "\0"


def are_apart(first: Sequence[Json], second: Sequence[Json], dataset: Json) -> bool:
    """Whether no row of a `dataset` can meet both the `first` and the `second` list of conditions."""
    columns = {column["name"].casefold(): column for column in dataset["columns"]}
    conditions = [one for one in (*first, *second) if one["op"] in ("=", "!=", "in", *_COMPARISONS)]
    for name in {one["column"].casefold() for one in conditions}:
        column = columns.get(name, {})
        order = [loose_key(level) for level in column.get("levels") or ()] if column.get("ordered") else []
        tests = [(one["op"], _keys(one["value"], order)) for one in conditions if one["column"].casefold() == name]
        if not any(all(_passes(cell, *test) for test in tests) for cell in _telling_cells(tests)):
            return True
    return False


def _keys(value: Any, order: list[Any]) -> list[Any]:
    """A condition's values as they compare. A level of an ordered column is its place in the `order`."""
    keys = map(loose_key, value if isinstance(value, list) else [value])
    return [order.index(key) if key in order else key for key in keys]


def _telling_cells(tests: Sequence[tuple[str, list[Any]]]) -> list[Any]:
    """Cells of which one passes all the `tests` if any does: each value named, and one in each gap between them."""
    named = [key for _, keys in tests for key in keys]
    numbers = sorted(key for key in named if not isinstance(key, str))
    if not numbers:
        return [*named, _ANY_OTHER_TEXT]
    between = [(low + high) / 2 for low, high in pairwise(numbers)]
    return [*named, numbers[0] - 1, *between, numbers[-1] + 1]


def _passes(cell: Any, op: str, keys: list[Any]) -> bool:
    if op not in _COMPARISONS:
        return (cell in keys) != (op == "!=")
    # Text has no order here, so nothing can be ruled out.
    return isinstance(cell, str) or isinstance(keys[0], str) or bool(_COMPARISONS[op](cell, keys[0]))
