"""Callers' frames as polars frames, in the few types that a table has."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from cardiorules.errors import InputError

_MOST_DAYS = 3_000_000
ORDERED_KEY = "cardiorules.ordered"
"""The key in a Parquet file's metadata that names its ordered enums, one a line."""


def as_polars(frame: Any) -> pl.DataFrame:
    """A caller's table as a polars DataFrame.

    Args:
        frame: A polars or pandas frame, a dict of columns, or a list of records.
    """
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return with_plain_types(frame)
    if _is_pandas(frame):
        columns = [_from_pandas(name, column) for name, column in _pandas_columns(frame)]
    elif isinstance(frame, Mapping):
        columns = [_from_values(str(name), values) for name, values in frame.items()]
    elif isinstance(frame, list) and all(isinstance(record, Mapping) for record in frame):
        names = dict.fromkeys(name for record in frame for name in record)
        columns = [_from_values(str(name), [record.get(name) for record in frame]) for name in names]
    else:
        wanted = "a polars or pandas DataFrame, a dict of columns or a list of records"
        raise InputError("frame", f"Give {wanted}, not {type(frame).__name__}.")
    if len({series.name for series in columns}) < len(columns):
        raise InputError("frame", "Two columns have the same name. Rename one.")
    if len(set(map(len, columns))) > 1:
        raise InputError("frame", "The columns differ in length.")
    return with_plain_types(pl.DataFrame(columns))


def ordered_columns(frame: Any) -> list[str]:
    """The names of the columns that a caller's frame declares to be ordered categories. Only pandas' can be."""
    if isinstance(frame, Mapping):
        columns = [(str(name), column) for name, column in frame.items()]
    else:
        columns = list(_pandas_columns(frame)) if _is_pandas(frame) else []
    return [name for name, column in columns if _is_from_pandas(column) and getattr(column.dtype, "ordered", False)]


def as_parquet(frame: Any) -> io.BytesIO:
    """A caller's table as a Parquet file that reads as the table itself does."""
    parquet = io.BytesIO()
    metadata = {ORDERED_KEY: "\n".join(ordered_columns(frame))}
    as_polars(frame).write_parquet(parquet, compression="lz4", metadata=metadata)
    return parquet


def _is_from_pandas(thing: Any) -> bool:
    return type(thing).__module__.startswith("pandas")


def _is_pandas(frame: Any) -> bool:
    return _is_from_pandas(frame) and getattr(frame, "ndim", 0) == 2


def _pandas_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """A pandas frame's columns by name. An index with a name, such as the patient's number, is one of them."""
    for name in frame.index.names:
        if name is not None and name not in frame.columns:
            yield str(name), frame.index.get_level_values(name).to_series()
    for name, column in frame.items():
        parts = name if isinstance(name, tuple) else (name,)
        yield " ".join(str(part) for part in parts if part != ""), column


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Convert one pandas column. `pl.from_pandas` would need pyarrow, which is larger than all our other needs."""
    if column.dtype.name == "category":
        categorical = getattr(column, "cat", column)
        levels = _from_pandas(name, categorical.categories.to_series())
        if levels.dtype == pl.String:
            levels = levels.cast(pl.Enum(levels.unique(maintain_order=True)))
        codes = pl.Series(np.asarray(categorical.codes)).replace(-1, None)
        return levels.gather(codes)
    is_numpy_number = type(column.dtype).__module__.startswith("numpy") and column.dtype.kind in "biuf"
    if is_numpy_number:
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    if column.dtype.name == "Float32":
        return pl.Series(name, column.to_numpy(np.float32, na_value=np.nan), nan_to_null=True)
    return _from_values(name, column.tolist())


def _from_values(name: str, values: Any) -> pl.Series:
    """Make a column of the type that its values share, or of text if they are of several types."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if _is_from_pandas(values) and getattr(values, "ndim", 0) == 1:
        return _from_pandas(name, values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biufmM":
        # Polars takes only some of numpy's units of time.
        is_time = values.dtype.kind in "mM"
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]") if is_time else values, nan_to_null=True)
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise InputError("frame", f"The column {name!r} must be a list of values.")
    if not set(map(type, values)) <= {str, int, bool, type(None)}:
        values = list(map(_plain_value, values))
    types = set(map(type, values)) - {type(None)}
    if types == {int, float}:
        return pl.Series(name, values, dtype=pl.Float64)
    if types == {list}:
        values = [None if items is None else [str(item) for item in items if item is not None] for items in values]
        return pl.Series(name, values, dtype=pl.List(pl.String))
    if len(types) > 1 and types & {list, dict}:
        raise InputError(name, "This column mixes single values with lists or records.")
    if len(types) > 1:
        # Left to polars, a value of another type than the first would be lost.
        return pl.Series(name, [None if value is None else str(value) for value in values], dtype=pl.String)
    return pl.Series(name, values, strict=False)


def _plain_value(value: Any) -> Any:
    """A cell without numpy's types and with None for NaN. A tuple or a set is a list."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple):
        return list(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ in ("Interval", "Period"):
        return str(value)
    is_nan = isinstance(value, float) and value != value
    return None if is_nan else value


def with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with durations as days, bytes and objects as text, and each field of a record as a column."""
    columns = [plain for series in frame for plain in _plain_columns(series)]
    if len({series.name for series in columns}) < len(columns):
        raise InputError("file", "A field of a record has the same name as a column. Rename one.")
    return pl.DataFrame(columns)


def _plain_columns(series: pl.Series) -> Iterator[pl.Series]:
    if isinstance(series.dtype, pl.BaseExtension):
        series = series.ext.storage()
    if isinstance(series.dtype, pl.Array):
        series = series.arr.to_list()
    dtype = series.dtype
    if isinstance(dtype, pl.Struct):
        for field in series.struct.unnest():
            yield from _plain_columns(field.alias(f"{series.name}.{field.name}"))
    elif isinstance(dtype, pl.Duration):
        yield series.dt.total_days(fractional=True)
    elif dtype in (pl.Date, pl.Datetime):
        yield _without_endless_dates(series)
    elif dtype == pl.Binary:
        yield _decoded(series)
    elif dtype == pl.Object:
        yield pl.Series(series.name, [None if value is None else str(value) for value in series], pl.String)
    elif dtype == pl.List(pl.Binary):
        yield _decoded_items(series)
    elif isinstance(dtype, pl.List) and dtype.inner == pl.Duration:
        yield series.list.eval(pl.element().dt.total_days(fractional=True))
    elif dtype.is_nested() and (not isinstance(dtype, pl.List) or dtype.inner.is_nested()):
        remedy = "A cell is a single value, or a list of items. Leave the column out."
        raise InputError("file", f"{series.name!r} holds several records in a cell. {remedy}")
    else:
        yield series


def _without_endless_dates(series: pl.Series) -> pl.Series:
    """The dates with null for those past the calendar's ends, as which databases export "infinity"."""
    days = series.cast(pl.Date, strict=False).to_physical()
    is_endless = (days.abs() > _MOST_DAYS).fill_null(True)
    return series.to_physical().set(is_endless, None).cast(series.dtype)


def _decoded(series: pl.Series) -> pl.Series:
    """Bytes as UTF-8 text, which some writers store unmarked. Other bytes, such as a UUID's, become hexadecimal."""
    try:
        return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        return series.bin.encode("hex")


def _decoded_items(series: pl.Series) -> pl.Series:
    try:
        return series.cast(pl.List(pl.String))
    except pl.exceptions.PolarsError:
        return series.list.eval(pl.element().bin.encode("hex"))
