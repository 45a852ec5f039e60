"""Callers' frames as polars frames."""

from typing import Any

import polars as pl

from cardiorules.errors import InputError


def as_polars(frame: Any) -> pl.DataFrame:
    """A caller's polars or pandas frame as a polars DataFrame."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    is_pandas = type(frame).__module__.startswith("pandas")
    if not is_pandas or getattr(frame, "ndim", 0) != 2:
        raise InputError("frame", f"Give a polars or pandas DataFrame, not {type(frame).__name__}.")
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("frame", "Two columns have the same name. Rename one.")
    return pl.DataFrame([_from_pandas(str(name), column) for name, column in frame.items()])


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Convert one pandas column. `pl.from_pandas` would need pyarrow, which is larger than all our other needs."""
    if column.dtype.name == "category":
        levels = _from_pandas(name, column.cat.categories.to_series())
        if levels.dtype == pl.String:
            levels = levels.cast(pl.Enum(levels))
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes)
    is_numpy_number = type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biuf"
    if is_numpy_number:
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    return pl.Series(name, column.to_numpy(dtype=object, na_value=None).tolist(), strict=False)
