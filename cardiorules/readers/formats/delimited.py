"""CSV, TSV and their kin. A regular file goes straight to polars; any other is first made regular."""

import io
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import cast

import numpy as np
import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS
from cardiorules.readers.footer import count_footer
from cardiorules.readers.format import Format
from cardiorules.readers.header import Cells
from cardiorules.readers.layout import HEAD_ROWS, LAYOUT_OPTIONS, Layout, find_layout, table_of_sheet
from cardiorules.readers.limits import check_shape
from cardiorules.readers.names import name_columns, name_matcher
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import decimal_marks_of
from cardiorules.readers.splitting import IF_BASKETS, SAMPLE_BYTES, find_delimiter, last_rows, regular_body, split_rows
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.compiled import lean
from cardiorules.tables.profile import names_diagnoses

_ColumnTypes = Mapping[int, type[pl.DataType]]
"""The types of some columns, by position."""

_USUAL_GAPS = ["NA", "?", "N/A", "n/a", "#N/A", "NULL"]
_QUOTED_STARTS = re.compile(rb'"[^\n]*\n"')
_ID_NAME = re.compile(r"id|^n[or]?\b|num|row|index|patient|subject|case|#", re.IGNORECASE)
_DELIMITER_LINE = re.compile(rb'"?sep=(.)"?\n', re.IGNORECASE)


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    delimiter_line = _DELIMITER_LINE.match(data)
    if delimiter_line:
        data = data[delimiter_line.end() :]
    delimiter = _choose_delimiter(data, delimiter_line, reading)
    reading.choices["delimiter"] = delimiter
    check_shape(1, _most_cells_in_a_line(data[:SAMPLE_BYTES], delimiter))

    head_with_lines = list(islice(split_rows(data, delimiter), HEAD_ROWS))
    head = [row for row, _ in head_with_lines]
    if _has_row_names(head, data):
        head[0] = ["row" if "row" not in head[0] else "", *head[0]]
    layout = _layout_of(head, reading)
    width = len(layout.names)
    line_count, delimiter_count, zero_padded_count = _census(np.frombuffer(data, np.uint8), ord(delimiter))
    check_shape(line_count, width)

    number_types: _ColumnTypes = {}
    has_codes = zero_padded_count > 0 and _has_zero_padded_cell(data, delimiter)
    if not has_codes:
        number_types = _plain_number_types(head[layout.body_start :], layout, delimiter, reading)

    # A quoted cell may span lines, so the rows above the body can take more lines than their number.
    line_ends = [0, *(line for _, line in head_with_lines)]
    top_lines = line_ends[layout.body_start]
    top = b"".join(islice(io.BytesIO(data), top_lines))
    body_lines = line_count - top_lines
    body_delimiters = delimiter_count - top.count(delimiter.encode())
    looks_regular = body_lines > 0 and body_delimiters == body_lines * (width - 1)

    frame = None
    if looks_regular and not count_footer(last_rows(data, len(top), delimiter), width, reading):
        frame = _parse(data, top_lines, delimiter, width, number_types, reading)
    if frame is None or frame.height != body_lines:
        body = regular_body(data, delimiter, layout, reading)
        frame = _parse(body, 0, delimiter, width, number_types, reading)
    if frame is None:
        raise InputError("delimiter", "The rows cannot be split into cells. Check `delimiter` and the quotation marks.")
    return name_columns(frame, layout.names, reading)


def _has_row_names(head: Sequence[Cells], data: bytes) -> bool:
    """Tell whether each row starts with a name of its own that has no cell in the header, as R writes a table."""
    rows = [row for row in head[1:] if any(row)]
    if len(rows) < 2 or len(head[0]) < 2 or any(len(row) != len(head[0]) + 1 for row in rows):
        return False
    row_names = [row[0] for row in rows]
    if len(set(row_names)) < len(rows) or not any(row[-1] for row in rows):
        return False
    if _QUOTED_STARTS.match(data):
        return True
    # Under `id`, running numbers are more likely in their place, and the last name is what is missing.
    return row_names == [str(number + 1) for number in range(len(rows))] and not _ID_NAME.search(head[0][0])


def _choose_delimiter(data: bytes, delimiter_line: re.Match[bytes] | None, reading: Reading) -> str:
    """Take the delimiter from the options, or else from a first line such as `sep=;`, or else from the rows."""
    if reading.options.delimiter:
        return reading.options.delimiter
    if reading.options.format == "tsv":
        return "\t"
    if delimiter_line:
        return delimiter_line[1].decode()
    return find_delimiter(data)


def _most_cells_in_a_line(sample: bytes, delimiter: str) -> int:
    separator = delimiter.encode()
    return 1 + max(line.count(separator) for line in sample.split(b"\n"))


_NEWLINE, _QUOTE, _ZERO, _NINE = b'\n"09'


@lean
def _census(octets: Array, delimiter: int) -> tuple[int, int, int]:
    """Count the lines, the delimiters, and the words that start with a zero and another digit."""
    lines = int(octets[-1] != _NEWLINE)
    delimiters = 0
    zero_padded = 0
    for position in range(len(octets)):
        lines += octets[position] == _NEWLINE
        delimiters += octets[position] == delimiter
    for position in range(len(octets) - 2):
        before = octets[position]
        after = octets[position + 2]
        # Line ends, tabs and spaces all come before the quotation mark in ASCII.
        starts_word = (before == delimiter) | (before <= _QUOTE)
        zero_padded += starts_word & (octets[position + 1] == _ZERO) & (after >= _ZERO) & (after <= _NINE)
    return lines, delimiters, zero_padded


def _has_zero_padded_cell(data: bytes, delimiter: str) -> bool:
    """Tell whether any whole cell is a code such as `007`, which polars would parse as a number."""
    edge = rf"[\n\x{ord(delimiter):02x}]"
    code = rf'{edge}[ "]*0[0-9]+(?:\.[0-9]+)?[ "]*(?:{edge}|$)'
    for start in range(0, len(data), SAMPLE_BYTES):
        # The pieces overlap, so that no cell is missed at a cut.
        piece = data[start : start + SAMPLE_BYTES + 100].decode(errors="ignore")
        if pl.Series([piece]).str.contains(code).item():
            return True
    return False


def _layout_of(head: Sequence[Cells], reading: Reading) -> Layout:
    """Find the layout of the first rows. Where they differ in length and have no header, they may be baskets."""
    try:
        return find_layout(head, reading)
    except InputError as error:
        if len({sum(map(bool, row)) for row in head if any(row)}) < 2:
            raise
        raise InputError(error.field, f"{error.message} {IF_BASKETS}") from None


def _plain_number_types(rows: Sequence[Cells], layout: Layout, delimiter: str, reading: Reading) -> _ColumnTypes:
    """Choose the columns that polars may parse itself: those of numbers in which `1.234` cannot mean a thousand.

    The choice is made from `rows`, the first rows of data. The decimal marks seen there are added to the reading.
    """
    column_values = _distinct_values(rows, len(layout.names))
    column_marks = [set(map(decimal_marks_of, values)) for values in column_values]
    certain_marks = set().union(*column_marks) & {".", ","}
    if reading.options.missing or not _has_decimal_dots(certain_marks, delimiter, reading):
        return {}
    reading.decimal_marks |= certain_marks

    wanted_as_text = name_matcher(reading.options.text_columns)
    number_types: dict[int, type[pl.DataType]] = {}
    for position, name in enumerate(layout.names):
        has_words = "" in column_marks[position]
        if has_words or wanted_as_text(name) or names_diagnoses(name):
            continue
        is_whole = all(map(str.isdigit, column_values[position]))
        number_types[position] = pl.Int32 if is_whole else pl.Float64
    return number_types


def _distinct_values(rows: Sequence[Cells], width: int) -> list[set[str]]:
    """Collect the cells of each column, without the usual gaps."""
    columns: list[set[str]] = [set() for _ in range(width)]
    for row in rows:
        for cells, cell in zip(columns, row, strict=False):
            cells.add(cell)
    return [cells - {"", *_USUAL_GAPS} for cells in columns]


def _has_decimal_dots(certain_marks: set[str], delimiter: str, reading: Reading) -> bool:
    if reading.options.decimal:
        return reading.options.decimal == "."
    if certain_marks:
        return certain_marks == {"."}
    return delimiter == ","


def _parse(
    data: bytes, skip_lines: int, delimiter: str, width: int, number_types: _ColumnTypes, reading: Reading
) -> pl.DataFrame | None:
    """Parse regular rows with polars, or return None if it cannot.

    The columns in `number_types` are tried as those types, then as floats, then as text. The others stay text, for
    `type_columns` to judge.
    """
    if not data:
        return pl.DataFrame(schema={str(position): pl.String for position in range(width)})
    real_values = {value.casefold() for value in reading.options.not_missing}
    gaps = [gap for gap in _USUAL_GAPS if gap.casefold() not in real_values]
    attempts: list[_ColumnTypes] = [{}]
    if number_types:
        attempts = [number_types, dict.fromkeys(number_types, pl.Float64), {}]
    for types in attempts:
        schema = {str(position): types.get(position, pl.String) for position in range(width)}
        try:
            frame = pl.read_csv(
                data, has_header=False, separator=delimiter, skip_lines=skip_lines, schema=schema, null_values=gaps
            )
        except pl.exceptions.PolarsError:
            continue
        if all(_keeps_its_digits(series) for series in frame if series.dtype == pl.Float64):
            return frame
    return None


def _keeps_its_digits(floats: pl.Series) -> bool:
    """Tell whether the largest number has at most 15 digits. A float loses those beyond, and such numbers are codes."""
    largest = cast(float, floats.max() or 0)
    return abs(largest) < 1e15


FORMAT = Format(
    names=("csv", "tsv"),
    is_text=True,
    # Delimited text has no signature. It is what `read_table` assumes when no format recognises a file.
    recognises=None,
    read=_read,
    finish=table_of_sheet,
    options=("encoding", "delimiter", "short_rows", *LAYOUT_OPTIONS, *CELL_OPTIONS),
)
