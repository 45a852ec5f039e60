"""Baskets as text: a line for each basket, listing its items, with no header."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, type_columns
from cardiorules.readers.format import Format
from cardiorules.readers.limits import check_parsed_size
from cardiorules.readers.long_table import gather_baskets
from cardiorules.readers.reading import Reading
from cardiorules.readers.splitting import SAMPLE_BYTES, split_rows

_LINE = "line"
_ITEMS = "items"


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    """Read the lines as a long table, with a row for each item, so that items are tidied like any other cells."""
    check_parsed_size(data)
    delimiter = reading.options.delimiter or _find_delimiter(data)
    reading.choices["delimiter"] = delimiter
    pairs = [(line, item) for row, line in split_rows(data, delimiter) for item in row if item]
    reading.declared_text.add(_ITEMS)
    return pl.DataFrame(pairs, schema={_LINE: pl.Int32, _ITEMS: pl.String}, orient="row")


def _find_delimiter(data: bytes) -> str:
    """Find the commonest delimiter. Lines differ in length, so their widths tell nothing."""
    sample = data[:SAMPLE_BYTES]
    delimiter = max(",;\t|", key=lambda candidate: sample.count(candidate.encode()))
    if delimiter.encode() not in data and b" " in data.strip():
        remedy = "If spaces part the items, send `delimiter=%20`; if not, `delimiter=,`."
        raise InputError("delimiter", f"No line has a comma. {remedy}")
    return delimiter


def _gather_lines(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    typed = type_columns(frame, reading)
    return gather_baskets(typed, _LINE, _ITEMS).drop(_LINE)


FORMAT = Format(
    names=("baskets",),
    is_text=True,
    recognises=None,
    read=_read,
    finish=_gather_lines,
    options=("encoding", "delimiter", *CELL_OPTIONS),
)
