"""One column as the engine sees it: numbers, or codes into a list of levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cardiorules.runtime.arrays import Array, Flags, group_keys, renumber
from cardiorules.runtime.values import Value, loose_key, plain_number


@dataclass(frozen=True)
class Column:
    name: str
    values: Array
    """Numbers with NaN for missing, or codes with -1 for missing."""
    levels: tuple[Value, ...] | None = None

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.values) if self.levels is None else self.values >= 0

    def with_values(self, values: Array) -> "Column":
        return Column(self.name, values, self.levels)

    def code_of(self, wanted: Value) -> int | None:
        """The level that a caller means: `1`, `"1"` and `1.0` are one value, and case counts only where it must."""
        code = self._exact_codes.get(wanted)
        return self._loose_codes.get(loose_key(wanted)) if code is None else code

    @cached_property
    def _exact_codes(self) -> dict[Value, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    @cached_property
    def _loose_codes(self) -> dict[Value, int | None]:
        loose: dict[Value, int | None] = {}
        for level, code in self._exact_codes.items():
            key = loose_key(level)
            loose[key] = None if key in loose else code
        return loose


def as_numbers(series: pl.Series) -> Column:
    return Column(series.name, series.to_numpy().astype(np.float64, copy=False))


def as_categories(series: pl.Series) -> Column:
    """An Enum keeps its declared levels; other levels are those present, in ascending order."""
    if isinstance(series.dtype, pl.Enum):
        levels = tuple(series.dtype.categories.to_list())
        physical = series.to_physical()
        codes = (physical.cast(pl.Int32).fill_null(-1) if series.has_nulls() else physical).to_numpy()
        return Column(series.name, _narrowed(codes, levels), levels)
    if series.dtype.is_integer() and not series.has_nulls():
        values = series.to_numpy()
        groups, firsts = group_keys(values.astype(np.int64, copy=False).view(np.uint64))
        present = values[firsts].tolist()
    else:
        groups, firsts = group_keys(series.hash().to_numpy())
        present = series[firsts].to_list()
    if series.dtype.is_float():
        present = [value if value is None else plain_number(value) for value in present]
    levels = tuple(sorted({value for value in present if value is not None}))
    position = {level: code for code, level in enumerate(levels)}
    renumber(groups, np.array([position.get(value, -1) for value in present], np.int32))
    return Column(series.name, _narrowed(groups, levels), levels)


def _narrowed(codes: Array, levels: tuple[Value, ...]) -> Array:
    return codes.astype(np.int8 if len(levels) < 2**7 else np.int32, copy=False)
