"""A column of baskets: each row holds any number of items, such as diagnosis codes. Only what is present is stored."""

from collections.abc import Collection, Iterator, Mapping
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
    """A column of baskets as its distinct (item, row) pairs, sorted by item and then by row."""

    column: Column
    """The item of each pair."""
    rows: Ints
    """The row of each pair."""
    hierarchy: Hierarchy

    @classmethod
    def of(cls, series: pl.Series, hierarchy: Hierarchy) -> "Items":
        """The items of a `series` of lists. A row also holds its items' ancestors in the `hierarchy`."""
        pairs = pl.DataFrame({"item": series}).with_row_index("row").explode("item").drop_nulls()
        pairs = _with_ancestors(pairs.with_columns(pl.col("item").cast(pl.String)), hierarchy)
        coded = as_categories(pairs["item"].alias(series.name))
        # With the item in the high half of one number and the row in the low half, one sort orders the pairs.
        keys = np.sort((coded.values.astype(np.int64) << 32) | pairs["row"].to_numpy())
        keys = keys[np.diff(keys, prepend=-1) > 0]
        item_codes = keys >> 32
        rows = keys & (2**32 - 1)
        return cls(coded.with_values(item_codes), rows, hierarchy)

    @cached_property
    def names(self) -> list[str]:
        """The items' names, in the order of their codes."""
        return [str(level) for level in self.column.levels or ()]

    @cached_property
    def starts(self) -> Ints:
        """The position of each item's first pair, and then the number of pairs."""
        return np.searchsorted(self.column.values, np.arange(len(self.names) + 1))

    def without(self, unwanted: Collection[str]) -> "Items":
        """The same baskets less the `unwanted` items. Their ancestors stay."""
        is_kept = np.array([name not in unwanted for name in self.names], np.bool_)
        levels = tuple(name for name in self.names if name not in unwanted)
        new_codes = np.cumsum(is_kept) - 1
        kept_pairs = is_kept[self.column.values]
        column = Column(self.column.name, new_codes[self.column.values[kept_pairs]], levels)
        return Items(column, self.rows[kept_pairs], self.hierarchy)

    def rows_with(self, item: str) -> Ints:
        """The rows that hold an item, ascending."""
        code = self.column.code_of(item)
        if code is None:
            return self.rows[:0]
        return self.rows[self.starts[code] : self.starts[code + 1]]


def _with_ancestors(pairs: pl.DataFrame, hierarchy: Hierarchy) -> pl.DataFrame:
    generations = [pairs]
    while hierarchy and len(generations[-1]):
        parents = pl.col("item").replace_strict(hierarchy, default=None, return_dtype=pl.String)
        generations.append(generations[-1].with_columns(parents).drop_nulls())
    return pl.concat(generations)


def lineage(item: str, hierarchy: Hierarchy) -> Iterator[str]:
    """Yield the `item`, then its ancestors in the `hierarchy`.

    Raises:
        InputError: The hierarchy has a cycle, or is too deep.
    """
    for _ in range(MAX_DEPTH):
        yield item
        if item not in hierarchy:
            return
        item = hierarchy[item]
    raise InputError("hierarchy", f"{item!r} is its own ancestor, or has more than {MAX_DEPTH} of them.")
