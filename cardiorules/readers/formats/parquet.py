"""Parquet files."""

import io

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.limits import check_shape
from cardiorules.readers.reading import Reading


def _read(data: bytes, _reading: Reading) -> pl.DataFrame:
    try:
        source = pl.scan_parquet(io.BytesIO(data))
        schema = source.collect_schema()
        row_count = source.select(pl.len()).collect().item()
        check_shape(row_count, len(schema))
        _check_types(schema)
        return source.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("file", "This is not a readable Parquet file. It may be cut short.") from None


def _check_types(schema: pl.Schema) -> None:
    for name, dtype in schema.items():
        value_type = dtype.inner if isinstance(dtype, pl.List) else dtype
        if value_type.is_nested() or value_type == pl.Binary:
            raise InputError("file", f"{name!r} holds records or bytes. A cell is a single value, or a list of items.")


FORMAT = Format(
    names=("parquet",),
    is_text=False,
    recognises=starts_with(b"PAR1"),
    read=_read,
    finish=table_of_cells,
    options=CELL_OPTIONS,
)
