"""Parquet files."""

import base64
import io

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.limits import check_shape
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_size import check_scanned_text
from cardiorules.tables.frames import ORDERED_KEY, with_plain_types
from cardiorules.tables.notices import Notice

_ARROW_SCHEMA = "ARROW:schema"
_PANDAS_ROW_NUMBERS = r"^__index_level_\d+__$"


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    try:
        source = pl.scan_parquet(io.BytesIO(data))
        row_count = source.select(pl.len()).collect().item()
        check_shape(row_count, len(source.collect_schema()))
        check_scanned_text(source, row_count, len(data))
        frame = source.select(pl.exclude(_PANDAS_ROW_NUMBERS)).collect()
        metadata = pl.read_parquet_metadata(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        cause = "This is not a readable Parquet file."
        raise InputError("file", f"{cause} It may be cut short, or have a rare type of column.") from None
    reading.ordered.update(metadata.get(ORDERED_KEY, "").split("\n"))
    if frame.height and _ARROW_SCHEMA in metadata and any(dtype == pl.Categorical for dtype in frame.dtypes):
        _note_ordered_dictionaries(data, metadata[_ARROW_SCHEMA], reading)
    return with_plain_types(frame)


def _note_ordered_dictionaries(data: bytes, arrow_schema: str, reading: Reading) -> None:
    """Note the levels of the ordered categories of pandas and R. Polars reads neither their flag nor their order."""
    # Only files with categories need these.
    import nanoarrow  # type: ignore[import-untyped]
    from arro3.core import dictionary_dictionary
    from arro3.io import read_parquet

    try:
        schema = nanoarrow.ArrayStream.from_readable(base64.b64decode(arrow_schema)).schema
        ordered = [field.name for field in schema.fields if field.dictionary_ordered]
        if not ordered:
            return
        first_row = read_parquet(io.BytesIO(data), batch_size=1).read_next_batch()
        declared = {name: dictionary_dictionary(first_row[name]).to_pylist() for name in ordered}
    except Exception:  # Neither library raises a narrower class.
        message = "The order of this file's categories could not be read. If they have one, state it with `ordered`."
        reading.notices.append(Notice("order-unread", message))
        return
    for name, levels in declared.items():
        if all(isinstance(level, str) for level in levels):
            reading.ordered.add(name)
            reading.declared_text.add(name)
            reading.declared_levels[name] = list(levels)


FORMAT = Format(
    names=("parquet",),
    is_text=False,
    recognises=starts_with(b"PAR1"),
    read=_read,
    finish=table_of_cells,
    options=CELL_OPTIONS,
)
