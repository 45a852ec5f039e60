"""SPSS .sav files. User-defined missing values are missing, and value labels are read in place of their codes."""

import io
from collections.abc import Mapping
from functools import partial

import polars as pl
import pyreadstat

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.limits import check_shape
from cardiorules.readers.reading import Reading


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    read_sav = partial(pyreadstat.read_sav, output_format="polars", encoding=reading.options.encoding)
    try:
        _, metadata = read_sav(io.BytesIO(data), metadataonly=True)
        check_shape(metadata.number_rows or 0, metadata.number_columns or 0)
        frame, metadata = read_sav(io.BytesIO(data))
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError):
        raise InputError("file", "This is not a readable SPSS .sav file. Save it again, or check `encoding`.") from None
    assert isinstance(frame, pl.DataFrame)
    return _with_labels(frame, metadata.variable_value_labels, reading)


def _with_labels(
    frame: pl.DataFrame, labels_by_column: Mapping[str, dict[float | int, str]], reading: Reading
) -> pl.DataFrame:
    """Put labels in place of codes, in the columns whose every value has a label."""
    labelled = []
    if reading.options.labels:
        for name, labels in labels_by_column.items():
            codes = set(frame[name].drop_nulls().unique())
            if codes <= labels.keys():
                labelled.append(frame[name].replace_strict(labels, default=None, return_dtype=pl.String))
    names = [series.name for series in labelled]
    reading.choices["labelled"] = names
    reading.declared_text.update(names)
    return frame.with_columns(labelled)


FORMAT = Format(
    names=("sav",),
    is_text=False,
    recognises=starts_with(b"$FL2", b"$FL3"),
    read=_read,
    finish=table_of_cells,
    options=("encoding", "labels", *CELL_OPTIONS),
)
