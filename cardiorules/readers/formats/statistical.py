"""The files of SPSS, Stata and SAS, with their labels. Whatever they declare missing is missing."""

import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.limits import MAX_CELLS, MAX_NAME_LENGTH, check_shape, most_text
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_size import check_declared_text
from cardiorules.readers.value_labels import with_value_labels

_UNREADABLE = (pl.exceptions.PolarsError, ValueError, OverflowError, TypeError, IndexError)
# Before Stata 13 a file began with its version, its byte order, a 1 and a 0.
_STATA_START = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00")


def _read(function_name: str, kind: str, data: bytes, reading: Reading) -> pl.DataFrame:
    """Read a file with the function of this name in pyreadstat. An error calls it a `kind` file."""
    import pyreadstat  # Only these files need it.

    read = partial(getattr(pyreadstat, function_name), output_format="polars", encoding=reading.options.encoding)
    try:
        _, metadata = read(io.BytesIO(data), metadataonly=True)
        width = metadata.number_columns or 1
        check_shape(metadata.number_rows or 0, width)
        # Some files do not say how many rows they have. One row too many is enough to refuse them.
        row_limit = 0 if metadata.number_rows else MAX_CELLS // width + 1
        _check_text(read, data, metadata)
        frame, metadata = read(io.BytesIO(data), row_limit=row_limit)
        labels_by_column = metadata.variable_value_labels or _labels_in_catalogue(metadata, reading)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError("encoding", f"This {kind} file is in a code page. Name it with `encoding`.") from None
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, *_UNREADABLE):
        raise InputError("file", f"This is not a readable {kind} file. Save it again, or check `encoding`.") from None

    for name, label in metadata.column_names_to_labels.items():
        if label and label.strip() not in ("", name):
            reading.labels[name] = " ".join(label.split())[:MAX_NAME_LENGTH]
    # Stata's usual type has 32 bits. Taken as 64, its 5.2 would fall short of a cut at 5.2.
    narrow = [name for name, stored in metadata.readstat_variable_types.items() if stored == "float"]
    frame = frame.cast({name: pl.Float32 for name in narrow if frame[name].dtype.is_float()})

    reading.choices["labelled"] = []
    labelled = [
        with_value_labels(frame[name], labels, metadata.variable_measure.get(name), reading)
        for name, labels in labels_by_column.items()
    ]
    return pl.DataFrame(frame.with_columns(labelled))


def _check_text(read: Callable[..., tuple[Any, Any]], data: bytes, metadata: Any) -> None:
    """Refuse a compressed file that holds too much text. Its `metadata` say how much it could."""
    names = [name for name, stored in metadata.readstat_variable_types.items() if stored == "string"]
    row_bytes = sum(metadata.variable_storage_width[name] for name in names)
    most_rows = metadata.number_rows or MAX_CELLS
    if row_bytes * most_rows > most_text(len(data)):
        check_declared_text(lambda rows: read(io.BytesIO(data), row_limit=rows, usecols=names)[0], row_bytes, len(data))


def _labels_in_catalogue(metadata: Any, reading: Reading) -> dict[str, Any]:
    """Find each column's value labels in the catalogue that came in the zip. SAS keeps none in the table's file."""
    import pyreadstat

    if reading.sas_catalogue is None:
        return {}
    _, catalogue = pyreadstat.read_sas7bcat(
        io.BytesIO(reading.sas_catalogue), encoding=reading.options.encoding, output_format="polars"
    )
    formats = {name: sas_format.rstrip("0123456789.") for name, sas_format in metadata.variable_to_label.items()}
    return {name: catalogue.value_labels[key] for name, key in formats.items() if key in catalogue.value_labels}


def _format(name: str, kind: str, function_name: str, recognises: Callable[[bytes], bool]) -> Format:
    return Format(
        names=(name,),
        is_text=False,
        recognises=recognises,
        read=partial(_read, function_name, kind),
        finish=table_of_cells,
        options=("encoding", "labels", *CELL_OPTIONS),
    )


FORMATS = (
    _format("sav", "SPSS .sav", "read_sav", starts_with(b"$FL2", b"$FL3")),
    _format("dta", "Stata .dta", "read_dta", lambda data: _STATA_START.match(data) is not None),
    _format("sas7bdat", "SAS .sas7bdat", "read_sas7bdat", starts_with(bytes(12) + b"\xc2\xea\x81\x60")),
    _format("xpt", "SAS transport", "read_xport", starts_with(b"HEADER RECORD*******LIB")),
)
