"""Baskets as text: a line for each basket, listing its items, with no header."""

import re
from collections.abc import Sequence

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, type_columns
from cardiorules.readers.format import Format
from cardiorules.readers.header import Cells
from cardiorules.readers.limits import check_parsed_size
from cardiorules.readers.long_table import gather_baskets
from cardiorules.readers.reading import Reading
from cardiorules.readers.splitting import SAMPLE_BYTES, split_rows
from cardiorules.tables.notices import Notice

_LINE = "line"
_ITEMS = "items"
_FEWEST_NUMBERED = 5
_HEADING = re.compile(r"items?|itemsets?|baskets?|(item|v)[ _]?[0-9]+", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(\D*)(\d{1,15})")


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    """Read the lines as a long table, with a row for each item, so that items are tidied like any other cells."""
    check_parsed_size(data)
    delimiter = reading.options.delimiter or _find_delimiter(data)
    reading.choices["delimiter"] = delimiter
    rows: list[Cells] = [row for row, _ in split_rows(data, delimiter) if any(row)]
    baskets = _baskets_in(rows, delimiter, reading)
    # An empty item is a missing one, so a numbered line without items stays, as an empty basket.
    pairs = [(line, item) for line, basket in enumerate(baskets) for item in [*filter(None, basket)] or [""]]
    reading.declared_text.add(_ITEMS)
    return pl.DataFrame(pairs, schema={_LINE: pl.Int32, _ITEMS: pl.String}, orient="row")


def _baskets_in(rows: list[Cells], delimiter: str, reading: Reading) -> Sequence[Cells]:
    """Find each row's items, without the header, the row numbers and the quotation marks that an export adds."""
    if len(rows) < 2:
        return rows
    first, *rest = rows
    has_list_column = all(len(row) == len(first) <= 2 for row in rest) and any(delimiter in row[-1] for row in rest)
    is_keyed = _are_numbered(rest) or (has_list_column and len(first) == 2 and _are_keys(rest))
    if is_keyed:
        has_header = not any(map(str.isdigit, first[0]))
    else:
        has_header = all(map(_HEADING.fullmatch, first)) and not any(first[0] in row for row in rest)
    if has_header:
        rows = rest
    if is_keyed:
        rows = [row[1:] for row in rows]
    if has_header or is_keyed:
        dropped = "The first cell of each line was read as its number" if is_keyed else "Line 1 was read as a header"
        reading.notices.append(Notice("basket-layout", f"{dropped}, and not as items."))
    if has_list_column and len(rows[0]) == 1:
        return [[item.strip(" '\"") for item in row[0].strip("{}[]").split(delimiter)] for row in rows]
    return rows


def _are_numbered(rows: Sequence[Cells]) -> bool:
    """Tell whether the rows' first cells count up by one, as `1, 2, 3` and `P01, P02, P03` do."""
    if len(rows) < _FEWEST_NUMBERED:
        return False
    first = _IDENTIFIER.fullmatch(rows[0][0])
    if first is None:
        return False
    for number, row in enumerate(rows, int(first[2])):
        match = _IDENTIFIER.fullmatch(row[0])
        if match is None or match[1] != first[1] or int(match[2]) != number:
            return False
    return any(len(row) > 1 for row in rows)


def _are_keys(rows: Sequence[Cells]) -> bool:
    return len({row[0] for row in rows}) == len(rows)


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
