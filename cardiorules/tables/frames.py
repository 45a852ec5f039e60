"""Callers' frames as polars frames."""

from typing import Any

import polars as pl

from cardiorules.errors import InputError


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect() if isinstance(frame, pl.LazyFrame) else frame
    if not type(frame).__module__.startswith("pandas") or getattr(frame, "ndim", 0) != 2:
        raise InputError("frame", f"Give a polars or pandas DataFrame, not {type(frame).__name__}.")
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("frame", "Two columns have the same name. Rename one.")
    return pl.DataFrame([_from_pandas(str(name), column) for name, column in frame.items()])


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Column by column, since `pl.from_pandas` needs pyarrow, which is larger than this whole package's other needs."""
    if column.dtype.name == "category":
        levels = _from_pandas(name, column.cat.categories.to_series())
        levels = levels.cast(pl.Enum(levels)) if levels.dtype == pl.String else levels
        return levels.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    if type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    return pl.Series(name, column.to_numpy(dtype=object, na_value=None).tolist(), strict=False)
