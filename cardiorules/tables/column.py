"""One column as the engine sees it: numbers, or codes into a list of levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cardiorules.runtime.arrays import Array, Codes, Flags, Words, group_keys, renumber
from cardiorules.runtime.compiled import lean
from cardiorules.runtime.values import Value, loose_key, plain_number
from cardiorules.tables.bounds import bound_of
from cardiorules.tables.words import code_of_answer

_SMALL_NUMBERS = 2**7 - 1


@dataclass(frozen=True)
class Column:
    """A column's values, as numbers or as codes into `levels`."""

    name: str
    values: Array
    """Numbers with NaN for missing, or codes with -1 for missing."""
    levels: tuple[Value, ...] | None = None
    """The categories. None for a column of numbers."""
    grades: tuple[Value, ...] | None = None
    """For numbers that are ranks: the ordered levels that they stand for."""

    @property
    def known(self) -> Flags:
        """Whether each row has a value."""
        return ~np.isnan(self.values) if self.levels is None else self.values >= 0

    def with_values(self, values: Array) -> "Column":
        """A column of the same name and levels that holds other values."""
        return Column(self.name, values, self.levels, self.grades)

    def as_ranks(self) -> "Column":
        """A column of ordered categories as numbers: each value's place among the levels, from 0."""
        return Column(self.name, np.where(self.known, self.values, np.nan), grades=self.levels)

    def code_of(self, wanted: Value) -> int | None:
        """The code of the level that a caller means by `wanted`, or None.

        `1`, `"1"` and `1.0` are one value. Case counts only where two levels differ in nothing else. `Y`
        means `Yes` in a column of yes and no.
        """
        code = self._exact_codes.get(wanted)
        if code is None:
            code = self._loose_codes.get(loose_key(wanted))
        return code_of_answer(wanted, self.levels or ()) if code is None else code

    @cached_property
    def _exact_codes(self) -> dict[Value, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    @cached_property
    def _loose_codes(self) -> dict[Value, int | None]:
        """From a loose key to its level's code, or to None where several levels share the key."""
        loose: dict[Value, int | None] = {}
        for level, code in self._exact_codes.items():
            key = loose_key(level)
            loose[key] = None if key in loose else code
        return loose


def as_numbers(series: pl.Series) -> Column:
    """A numeric series as a column of numbers."""
    return Column(series.name, series.to_numpy().astype(np.float64, copy=False))


def as_categories(series: pl.Series) -> Column:
    """A series as a column of codes. An Enum keeps its declared levels; other levels are those present, ascending."""
    if isinstance(series.dtype, pl.Enum):
        levels = tuple(series.dtype.categories.to_list())
        physical = series.to_physical()
        if series.has_nulls():
            physical = physical.cast(pl.Int32).fill_null(-1)
        return Column(series.name, _narrowed(physical.to_numpy(), levels), levels)
    if series.dtype.is_integer() and not series.has_nulls() and (column := _of_small_numbers(series)):
        return column
    codes, distinct = _codes_by_appearance(series)
    levels = tuple(sorted({value for value in distinct if value is not None}))
    sorted_codes = {level: code for code, level in enumerate(levels)}
    renumber(codes, np.array([sorted_codes.get(value, -1) for value in distinct], np.int32))
    if series.dtype.is_float():
        levels = _with_limits_written(levels)
    return Column(series.name, _narrowed(codes, levels), levels)


def _of_small_numbers(series: pl.Series) -> Column | None:
    """Whole numbers as a column of codes, provided that they lie from 0 to 126, as most codes do."""
    codes = np.empty(len(series), np.int8)
    is_present = np.zeros(_SMALL_NUMBERS, np.bool_)
    if not _copy_small(series.to_numpy().astype(np.int64, copy=False).view(np.uint64), codes, is_present):
        return None
    levels = np.flatnonzero(is_present)
    if len(levels) and levels[-1] >= len(levels):
        code_by_number = np.cumsum(is_present, dtype=np.int8) - 1
        codes = code_by_number.take(codes)
    return Column(series.name, codes, tuple(levels.tolist()))


@lean
def _copy_small(numbers: Words, codes: Array, is_present: Flags) -> bool:
    """Copy `numbers` to `codes`, and flag each one that is present. Return False at the first that is too large."""
    for row, number in enumerate(numbers):
        if number >= np.uint64(len(is_present)):
            return False
        codes[row] = number
        is_present[number] = True
    return True


def _with_limits_written(numbers: tuple[Value, ...]) -> tuple[Value, ...]:
    """Ascending levels, with the stand-in at either end as the text that it stands for, such as `>60`."""
    levels = list(numbers)
    for end in (0, -1) if levels else ():
        if bound := bound_of(float(numbers[end])):
            levels[end] = str(bound)
    return tuple(levels)


def _codes_by_appearance(series: pl.Series) -> tuple[Codes, list[Any]]:
    """Each row's code, and the distinct values that the codes stand for, None among them."""
    if series.dtype.is_integer() and not series.has_nulls():
        values = series.to_numpy()
        codes, first_rows = group_keys(values.astype(np.int64, copy=False).view(np.uint64))
        return codes, values[first_rows].tolist()
    codes, first_rows = group_keys(series.hash().to_numpy())
    distinct = series[first_rows].to_list()
    if series.dtype.is_float():
        distinct = [None if value is None else plain_number(value) for value in distinct]
    return codes, distinct


def _narrowed(codes: Array, levels: tuple[Value, ...]) -> Array:
    return codes.astype(np.int8 if len(levels) < 2**7 else np.int32, copy=False)
