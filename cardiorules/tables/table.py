"""A patient table whose columns are loaded, profiled and encoded only when something asks for them."""

import io
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from cardiorules.errors import InputError, suggestion
from cardiorules.tables.column import Column, as_categories, as_numbers
from cardiorules.tables.profile import Profile, profile_of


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
        self._categories: dict[str, Column] = {}

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, profiles: Iterable[Profile] = ()) -> "Table":
        return cls(frame.columns, frame.height, frame.get_column, profiles)

    @classmethod
    def from_parquet(cls, data: bytes, rows: int, profiles: Sequence[Profile]) -> "Table":
        def load(name: str) -> pl.Series:
            return pl.read_parquet(io.BytesIO(data), columns=[table.position[name]]).to_series()

        table = cls([profile.name for profile in profiles], rows, load, profiles)
        return table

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
        known = self._profiles.get(name)
        return known.type == "numeric" if known else self.series(name).dtype.is_numeric()

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = profile_of(self.series(name))
        return self._profiles[name]

    def numbers(self, name: str) -> Column:
        return as_numbers(self.series(name))

    def categories(self, name: str) -> Column:
        if name not in self._categories:
            self._categories[name] = as_categories(self.series(name))
        return self._categories[name]

    def column(self, name: str) -> Column:
        return self.numbers(name) if self.is_numeric(name) else self.categories(name)


def usable_series(series: pl.Series) -> pl.Series:
    """One of the few types that the engine knows, with null as the only way to be missing."""
    dtype = series.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise InputError(series.name, f"A column of type {dtype} cannot be mined. Drop it, or turn it into text.")
    if dtype.is_float() or dtype.is_decimal():
        # Through text, a 32-bit 0.1 stays 0.1.
        series = (series.cast(pl.String) if dtype == pl.Float32 else series).cast(pl.Float64)
        unusable = ~series.is_finite()
        return series.set(unusable.fill_null(False), None) if unusable.any() else series
    return series.cast(pl.String) if dtype.is_temporal() or dtype == pl.Null else series
