"""A patient table whose columns are loaded, profiled and encoded only when something asks for them."""

import contextlib
import copy
import hashlib
import io
import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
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
    table: "Table"
    """A linked table, joined with all that hangs from it. Its columns are named `table.column`."""
    owners: Array
    """The patient's row for each of its rows."""
    keys: frozenset[str]


class Table:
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
        self.hierarchy: Hierarchy = {}
        self.links: Mapping[str, Link] = {}

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, profiles: Iterable[Profile] = ()) -> "Table":
        return cls(frame.columns, frame.height, frame.get_column, profiles)

    @classmethod
    def from_parquet(cls, data: bytes, rows: int, profiles: Sequence[Profile]) -> "Table":
        # Each read parses the footer, which grows with the columns, so short columns are read many at a time.
        width, loaded = max(_CELLS_A_READ // max(rows, 1), 1), dict[int, pl.Series]()
        lock = threading.Lock() if width > 1 else contextlib.nullcontext()

        def load(name: str) -> pl.Series:
            at = table.position[name]
            with lock:
                if at not in loaded:
                    block = range(at - at % width, min(at - at % width + width, len(profiles)))
                    loaded.update(zip(block, pl.read_parquet(io.BytesIO(data), columns=list(block)), strict=True))
            return loaded[at]

        table = cls([profile.name for profile in profiles], rows, load, profiles)
        return table

    def extended(self, hierarchy: Hierarchy, links: Mapping[str, Link]) -> "Table":
        for item in hierarchy:
            list(lineage(item, hierarchy))
        table = copy.copy(self)
        table.hierarchy, table.links, table._items = hierarchy, links, {}
        return table

    def with_columns(self, columns: Iterable[Column]) -> "Table":
        """A copy with these columns' values in place of its own."""
        table = copy.copy(self)
        table._series, table._categories, table._digests = dict(self._series), dict(self._categories), {}
        for column in columns:
            table._categories.pop(column.name, None)
            series = pl.Series(column.name, column.values, nan_to_null=True)
            if column.levels is not None:
                table._categories[column.name] = column
                levels = pl.Series(column.name, [*column.levels, None], self.series(column.name).dtype, strict=False)
                series = levels.gather(np.where(column.known, column.values.astype(np.int32), len(column.levels)))
            table._series[column.name] = series
        return table

    def blanking(self, name: str, rows: Flags) -> "Table":
        """A copy in which these cells are missing. Its digest stays that of the values as they came."""
        self.digest([name])
        table = copy.copy(self)
        table._series = self._series | {name: self.series(name).set(pl.Series(rows), None)}
        table._categories, table._profiles = dict(self._categories), dict(self._profiles)
        table._categories.pop(name, None)
        table._profiles.pop(name, None)
        return table

    def digest(self, names: Sequence[str]) -> str:
        """Equal for the same values in the same order, however they are stored."""
        for name in names:
            if name not in self._digests:
                self._digests[name] = hashlib.blake2b(self._as_bytes(name), digest_size=16).digest()
        return hashlib.blake2b(b"".join(self._digests[name] for name in names), digest_size=16).hexdigest()

    def _as_bytes(self, name: str) -> bytes:
        series = self.series(name)
        if self.is_numeric(name):
            return self.numbers(name).values.tobytes()
        text = series.cast(pl.List(pl.String)).list.join("\x1e") if self.is_items(name) else series.cast(pl.String)
        return "\x1f".join(cell or "" for cell in text.to_list()).encode()

    def find(self, wanted: str, field: str) -> str:
        """The column that a request means, whatever its case."""
        if wanted in self.position:
            return wanted
        matches = [name for name in self.names if name.strip().casefold() == wanted.strip().casefold()]
        if len(matches) != 1:
            raise InputError(field, f"There is no column {wanted!r}. {suggestion(wanted, self.names)}")
        return matches[0]

    def series(self, name: str) -> pl.Series:
        if name not in self._series:
            self._series[name] = usable_series(self._load(name))
        return self._series[name]

    def is_numeric(self, name: str) -> bool:
        return self._type(name) == "numeric"

    def is_items(self, name: str) -> bool:
        return self._type(name) == "items"

    def _type(self, name: str) -> str:
        if name not in self._types:
            dtype = self.series(name).dtype
            self._types[name] = "numeric" if dtype.is_numeric() else "items" if dtype.is_nested() else "categorical"
        return self._types[name]

    def has_gaps(self, name: str) -> bool:
        return name in self.position and self.series(name).has_nulls()

    def items(self, name: str) -> Items:
        if name not in self._items:
            self._items[name] = Items.of(self.series(name), self.hierarchy)
        return self._items[name]

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = profile_of(self.series(name))
        return self._profiles[name]

    def numbers(self, name: str) -> Column:
        return as_numbers(self.series(name))

    def categories(self, name: str) -> Column:
        if name not in self._categories:
            if self.is_items(name):
                raise InputError(name, "This column holds baskets, not one value a row.")
            self._categories[name] = as_categories(self.series(name))
        return self._categories[name]

    def column(self, name: str) -> Column:
        return self.numbers(name) if self.is_numeric(name) else self.categories(name)


def usable_series(series: pl.Series) -> pl.Series:
    """One of the few types that the engine knows, with null as the only way to be missing."""
    dtype = series.dtype
    if dtype.is_integer():
        return series.cast(pl.Float64) if isinstance(dtype, pl.Int128 | pl.UInt128) else series
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return series
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise InputError(series.name, f"A column of type {dtype} cannot be mined. Drop it, or turn it into text.")
    if dtype.is_float() or dtype.is_decimal():
        # Through text, a 32-bit 0.1 stays 0.1.
        series = (series.cast(pl.String) if dtype == pl.Float32 else series).cast(pl.Float64)
        # A sum is finite only if every value is, and it is the quickest pass.
        return series if math.isfinite(series.sum()) else series.set((~series.is_finite()).fill_null(False), None)
    return series.cast(pl.String) if dtype.is_temporal() or dtype == pl.Null else series
