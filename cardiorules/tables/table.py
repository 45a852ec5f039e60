"""A patient table whose columns are loaded, profiled and encoded only when something asks for them."""

import contextlib
import copy
import hashlib
import io
import math
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from cardiorules.errors import InputError, suggestion
from cardiorules.runtime.arrays import Array, Flags
from cardiorules.tables.column import Column, as_categories, as_numbers
from cardiorules.tables.items import Hierarchy, Items, lineage
from cardiorules.tables.profile import Profile, profile_of

_CELLS_A_READ = 2_000_000


class Link(NamedTuple):
    """A table of further rows about the patients, such as their admissions."""

    table: "Table"
    """A linked table, joined with all that hangs from it. Its columns are named `table.column`."""
    owners: Array
    """The patient's row for each of its rows."""
    keys: frozenset[str]
    """The columns that only join it to other tables."""

    def predictors(self, unwanted: Collection[str]) -> list[str]:
        """The columns that can describe its rows, less the `unwanted` ones."""
        names = [name for name in self.table.names if name not in self.keys and name not in unwanted]
        return [name for name in names if self.table.profile(name).role == "predictor"]


class Table:
    """The table of patients. Its methods take a column by its exact name, which `find` gives.

    Args:
        names: The columns' names, in order.
        rows: The number of rows.
        load: A function that reads the column of a given name.
        profiles: The profiles that are already known, which spare loading their columns.
    """

    def __init__(
        self, names: Sequence[str], rows: int, load: Callable[[str], pl.Series], profiles: Iterable[Profile] = ()
    ) -> None:
        self.names = list(names)
        self.rows = rows
        self.position = {name: position for position, name in enumerate(names)}
        self._load = load
        self._series: dict[str, pl.Series] = {}
        self._profiles = {profile.name: profile for profile in profiles}
        self._types: dict[str, str] = {name: profile.type for name, profile in self._profiles.items()}
        self._digests: dict[str, bytes] = {}
        self._categories: dict[str, Column] = {}
        self._items: dict[str, Items] = {}
        self._offered_items: dict[str, Items] = {}
        self.hierarchy: Hierarchy = {}
        self.links: Mapping[str, Link] = {}
        self.gaps_are_absent = False
        self.ordered = frozenset(name for name, profile in self._profiles.items() if profile.ordered)
        self.labels = {name: profile.label for name, profile in self._profiles.items() if profile.label}
        self.units = {name: profile.unit for name, profile in self._profiles.items() if profile.unit}
        """The units that the file stated under the header or in the cells."""
        self.risk_columns: frozenset[str] = frozenset()
        """Those that `with_risk_column` added. The dataset does not have them."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, profiles: Iterable[Profile] = ()) -> "Table":
        """The table of a `frame`, with any `profiles` that are already known."""
        return cls(frame.columns, frame.height, frame.get_column, profiles)

    @classmethod
    def from_parquet(cls, data: bytes, rows: int, profiles: Sequence[Profile]) -> "Table":
        """A stored table.

        Args:
            data: The Parquet file.
            rows: The number of its rows.
            profiles: The profile of every column, in the file's order.
        """
        # Each read parses the footer, which grows with the columns, so short columns are read a block at a time.
        block_width = max(_CELLS_A_READ // max(rows, 1), 1)
        lock = threading.Lock() if block_width > 1 else contextlib.nullcontext()
        loaded: dict[int, pl.Series] = {}

        def load(name: str) -> pl.Series:
            position = table.position[name]
            with lock:
                if position not in loaded:
                    start = position - position % block_width
                    block = list(range(start, min(start + block_width, len(profiles))))
                    frame = pl.read_parquet(io.BytesIO(data), columns=block)
                    loaded.update(zip(block, frame, strict=True))
            return loaded[position]

        table = cls([profile.name for profile in profiles], rows, load, profiles)
        return table

    def extended(self, hierarchy: Hierarchy, links: Mapping[str, Link]) -> "Table":
        """A copy with a `hierarchy` for its baskets, and with the linked tables in `links`, by their names."""
        # Walking every lineage raises an error if the hierarchy has a cycle.
        for item in hierarchy:
            list(lineage(item, hierarchy))
        table = copy.copy(self)
        table.hierarchy = hierarchy
        table.links = links
        table._items = {}
        table._offered_items = {}
        return table

    def hiding_items(self, name: str, hidden: Collection[str]) -> "Table":
        """A copy whose basket column `name` offers no search the `hidden` items. Rules on them still count truly."""
        table = copy.copy(self)
        table._offered_items = self._offered_items | {name: self.all_items(name).without(hidden)}
        return table

    def with_gaps_as_absent(self) -> "Table":
        """A copy in which a missing value means "no", as it does in a basket, instead of "unknown"."""
        table = copy.copy(self)
        table.gaps_are_absent = True
        return table

    def with_risk_column(self, name: str, risks: Array) -> "Table":
        """A copy with one more column, which holds each row's risk by a score, or NaN."""
        table = copy.copy(self)
        table.names = [*self.names, name]
        table.position = self.position | {name: len(self.names)}
        table._series = self._series | {name: pl.Series(name, risks, nan_to_null=True)}
        table._profiles = dict(self._profiles)
        table._categories = dict(self._categories)
        table.risk_columns = self.risk_columns | {name}
        return table

    def with_columns(self, columns: Iterable[Column]) -> "Table":
        """A copy with these columns' values in place of its own."""
        table = copy.copy(self)
        table._series = dict(self._series)
        table._categories = dict(self._categories)
        table._digests = {}
        for column in columns:
            table._series[column.name] = self._as_series(column)
            if column.levels is None:
                table._categories.pop(column.name, None)
            else:
                table._categories[column.name] = column
        return table

    def _as_series(self, column: Column) -> pl.Series:
        if column.levels is None:
            return pl.Series(column.name, column.values, nan_to_null=True)
        dtype = self.series(column.name).dtype
        levels_then_null = pl.Series(column.name, [*column.levels, None], dtype, strict=False)
        positions = np.where(column.known, column.values.astype(np.int32), len(column.levels))
        return levels_then_null.gather(positions)

    def blanking(self, name: str, rows: Flags) -> "Table":
        """A copy in which a column is missing in the flagged `rows`. Its digest stays that of the original values."""
        self.digest([name])
        table = copy.copy(self)
        table._series = self._series | {name: self.series(name).set(pl.Series(rows), None)}
        table._categories = dict(self._categories)
        table._categories.pop(name, None)
        table._profiles = dict(self._profiles)
        table._profiles.pop(name, None)
        return table

    def digest(self, names: Sequence[str]) -> str:
        """A hash of the named columns. It is equal for the same values in the same order, however they are stored."""
        for name in names:
            if name not in self._digests:
                self._digests[name] = hashlib.blake2b(self._as_bytes(name), digest_size=16).digest()
        column_digests = b"".join(self._digests[name] for name in names)
        return hashlib.blake2b(column_digests, digest_size=16).hexdigest()

    def _as_bytes(self, name: str) -> bytes:
        series = self.series(name)
        if self.is_numeric(name):
            return self.numbers(name).values.tobytes()
        text = series.cast(pl.List(pl.String)).list.join("\x1e") if self.is_items(name) else series.cast(pl.String)
        return "\x1f".join(cell or "" for cell in text.to_list()).encode()

    def find(self, wanted: str, field: str) -> str:
        """The exact name of the column that a request means.

        Args:
            wanted: The name as the request has it, in any case.
            field: Its place in the request, for the error message.
        """
        if wanted in self.position:
            return wanted
        matches = [name for name in self.names if name.strip().casefold() == wanted.strip().casefold()]
        if len(matches) != 1:
            raise InputError(field, f"There is no column {wanted!r}. {suggestion(wanted, self.names)}")
        return matches[0]

    def series(self, name: str) -> pl.Series:
        """A column as a polars series, in which only null is missing."""
        if name not in self._series:
            self._series[name] = usable_series(self._load(name))
        return self._series[name]

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers."""
        return self._type(name) == "numeric"

    def is_items(self, name: str) -> bool:
        """Whether a column holds baskets."""
        return self._type(name) == "items"

    def _type(self, name: str) -> str:
        if name not in self._types:
            dtype = self.series(name).dtype
            if dtype.is_numeric():
                self._types[name] = "numeric"
            elif dtype.is_nested():
                self._types[name] = "items"
            else:
                self._types[name] = "categorical"
        return self._types[name]

    def has_gaps(self, name: str) -> bool:
        """Whether the table has a column of this name with a missing value."""
        return name in self.position and self.series(name).has_nulls()

    def has_unknowns(self, name: str) -> bool:
        """Whether a rule with a condition on this column must leave some patients out of its comparison."""
        return not self.gaps_are_absent and self.has_gaps(name)

    def items(self, name: str) -> Items:
        """A column of baskets as a search sees it: `all_items`, less any that are hidden."""
        return self._offered_items.get(name) or self.all_items(name)

    def all_items(self, name: str) -> Items:
        """A column of baskets, with the ancestors of their items."""
        if name not in self._items:
            self._items[name] = Items.of(self.series(name), self.hierarchy)
        return self._items[name]

    def profile(self, name: str) -> Profile:
        """A column's profile."""
        if name not in self._profiles:
            profile = profile_of(self.series(name), is_ordered=name in self.ordered)
            profile = replace(profile, unit=self.units.get(name))
            self._profiles[name] = replace(profile, label=self.labels.get(name), ordered=name in self.ordered)
        return self._profiles[name]

    def numbers(self, name: str) -> Column:
        """A numeric column as numbers."""
        return as_numbers(self.series(name))

    def categories(self, name: str) -> Column:
        """A column as codes into its levels, even if it holds numbers."""
        if name not in self._categories:
            if self.is_items(name):
                raise InputError(name, "This column holds baskets, not one value a row.")
            self._categories[name] = as_categories(self.series(name))
        return self._categories[name]

    def column(self, name: str) -> Column:
        """A column as numbers if it is numeric, and otherwise as categories."""
        return self.numbers(name) if self.is_numeric(name) else self.categories(name)


def usable_series(series: pl.Series) -> pl.Series:
    """The series in one of the few types that the engine knows, with null as the only way to be missing."""
    dtype = series.dtype
    if dtype.is_integer():
        return series.cast(pl.Float64) if isinstance(dtype, pl.Int128 | pl.UInt128) else series
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return series
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise InputError(series.name, f"A column of type {dtype} cannot be mined. Drop it, or turn it into text.")
    if dtype.is_float() or dtype.is_decimal():
        return _finite_floats(series)
    if isinstance(dtype, pl.Duration):
        return series.dt.total_days(fractional=True)
    if dtype.is_temporal() or dtype == pl.Null:
        return series.cast(pl.String)
    return series


def _finite_floats(series: pl.Series) -> pl.Series:
    """The series as 64-bit floats, with null for NaN and the infinities."""
    if series.dtype in (pl.Float16, pl.Float32):
        # Through text, a 32-bit 0.1 stays 0.1.
        series = series.cast(pl.String)
    series = series.cast(pl.Float64)
    # A sum is finite only if every value is, and it is the quickest pass.
    if math.isfinite(series.sum()):
        return series
    is_not_finite = (~series.is_finite()).fill_null(False)
    return series.set(is_not_finite, None)
