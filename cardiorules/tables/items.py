"""A column of baskets: each row holds any number of items, such as diagnosis codes. Only what is present is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Ints
from cardiorules.tables.column import Column, as_categories

Hierarchy = Mapping[str, str]
"""From an item to the broader item above it."""

MAX_DEPTH = 20


@dataclass(frozen=True)
class Items:
    column: Column
    """The item of each (item, row) pair, ascending."""
    rows: Ints
    hierarchy: Hierarchy

    @classmethod
    def of(cls, series: pl.Series, hierarchy: Hierarchy) -> "Items":
        """A row holds its items' ancestors too."""
        pairs = pl.DataFrame({"item": series}).with_row_index("row").explode("item").drop_nulls()
        generations = [pairs.with_columns(pl.col("item").cast(pl.String))]
        while hierarchy and len(generations[-1]):
            broader = pl.col("item").replace_strict(hierarchy, default=None, return_dtype=pl.String)
            generations.append(generations[-1].with_columns(broader).drop_nulls())
        pairs = pl.concat(generations)
        coded = as_categories(pairs["item"].alias(series.name))
        keys = np.sort(coded.values.astype(np.int64) << 32 | pairs["row"].to_numpy())
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(coded.with_values(keys >> 32), keys & (2**32 - 1), hierarchy)

    @cached_property
    def names(self) -> list[str]:
        return [str(level) for level in self.column.levels or ()]

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.column.values, np.arange(len(self.names) + 1))

    def rows_with(self, item: str) -> Ints:
        code = self.column.code_of(item)
        return self.rows[:0] if code is None else self.rows[self.starts[code] : self.starts[code + 1]]


def lineage(item: str, hierarchy: Hierarchy) -> Iterator[str]:
    """The item, then its ancestors."""
    for _ in range(MAX_DEPTH):
        yield item
        if item not in hierarchy:
            return
        item = hierarchy[item]
    raise InputError("hierarchy", f"{item!r} is its own ancestor, or has more than {MAX_DEPTH} of them.")
