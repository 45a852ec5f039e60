"""Where the table lies on a sheet: under titles and a row of units, above notes and totals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import table_of_cells
from cardiorules.readers.footer import without_subtotals, without_unlabelled_totals
from cardiorules.readers.header import (
    Cells,
    Spans,
    continues_header,
    heads_groups,
    holds_numbers,
    joined_names,
    looks_like_data,
    recurs,
)
from cardiorules.readers.names import default_name
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import is_missing, is_number
from cardiorules.tables.notices import Notice

LAYOUT_OPTIONS = ("header_row", "units_row", "footer_rows")
"""The options of every format that is laid out as a sheet."""
HEAD_ROWS = 200
"""How many first rows are searched for the header."""

_NO_HEADER = -1


@dataclass(frozen=True)
class Layout:
    """The top of a sheet's table."""

    names: list[str]
    """The name of each column, which is empty where the header's cell is."""
    body_start: int
    """The position of the first row of data, from 0."""


def find_layout(head: Sequence[Cells], reading: Reading, spans: Mapping[int, Spans] | None = None) -> Layout:
    """Find a sheet's header, its row of units if it has one, and its first row of data.

    Args:
        head: The first rows of the sheet.
        reading: May say where the header and the units are, and is told where they were taken to be.
        spans: The merged cells of each row that has any.
    """
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError("file", "The file has no rows.")
    header_row = reading.options.header_row
    if header_row and header_row > len(head):
        raise InputError("header_row", f"The header must be among the first {len(head)} rows.")
    spans = spans or {}
    header = _find_header(head, filled, spans) if header_row is None else header_row - 1
    has_header = header > _NO_HEADER
    reading.choices["header_row"] = header + 1
    if has_header:
        names, header = _read_header(head, header, spans, reading)
    else:
        names = _default_names(head[filled[0]])
    below = [position for position in filled if position > header]

    has_units = reading.options.units_row
    if has_units is None:
        has_units = has_header and _starts_with_units([head[position] for position in below])
    reading.choices["units_row"] = has_units
    body_start = header + 1
    if has_units and below:
        units = below[0]
        reading.choices["units"] = {name: unit for name, unit in zip(names, head[units], strict=False) if unit}
        message = f"Row {units + 1} was read as units. If it is a patient, send `units_row=false`."
        reading.notices.append(Notice("units-row", message))
        body_start = units + 1
    reading.first_row = body_start + 1
    return Layout(names, body_start)


def _read_header(
    head: Sequence[Cells], header: int, spans: Mapping[int, Spans], reading: Reading
) -> tuple[list[str], int]:
    """Join the row at `header` with those around it that are part of the names. Return the names and their last row."""
    first = header
    last = header
    while reading.options.units_row is None and last + 1 < len(head):
        rows_below = [row for row in head[last + 2 :] if any(row)]
        if not continues_header(head[last], spans.get(last, {}), head[last + 1], rows_below):
            break
        last += 1

    names = list(head[last])
    for position in reversed(range(last)):
        row_spans = spans.get(position, {})
        if position < header:
            if reading.options.header_row or not heads_groups(head[position], row_spans, names):
                break
            first = position
        names = joined_names(head[position], row_spans, names)
    if first < last:
        message = f"Rows {first + 1} to {last + 1} were joined into the names of the columns."
        reading.notices.append(Notice("header-rows", message))
    return names, last


def _default_names(first_row: Cells) -> list[str]:
    return [default_name(column) for column in range(len(first_row))]


def _find_header(head: Sequence[Cells], filled: list[int], spans: Mapping[int, Spans]) -> int:
    """Find the header's position among `filled`, the positions of the rows that are not blank."""
    # The columns are those that the later rows use; titles fill fewer of them than the header does.
    later_rows = [head[position] for position in filled[len(filled) // 2 :]]
    used_columns = sorted({column for row in later_rows for column, cell in enumerate(row) if cell})
    fullest = max(_count_filled(head[position]) for position in filled)
    width = min(len(used_columns), fullest)
    candidates = [position for position in filled if 2 * _count_filled(head[position]) > width]

    header = candidates[0]
    for position in candidates[1:]:
        row = head[position]
        is_fuller = _count_filled(row) > _count_filled(head[header])
        if not _may_be_title(head[header], used_columns) or any(map(is_number, row)) or not is_fuller:
            break
        # A row of data also fills more cells than a header with a gap, but its values come again further down.
        rows_below = [head[later] for later in candidates if later > position]
        if not recurs(row, rows_below):
            header = position

    if looks_like_data(head[header], [head[position] for position in filled if position > header]):
        # In a header of three rows, none need fill half of the columns.
        if header - 2 in spans and header - 1 in filled and header - 3 in filled:
            return header - 1
        remedy = f"Send `header_row=0` if the file has no header, or `header_row={header + 1}` if these are names."
        raise InputError("header_row", f"Row {header + 1} holds values where column names should be. {remedy}")
    return header


def _count_filled(row: Cells) -> int:
    return sum(map(bool, row))


def _may_be_title(row: Cells, used_columns: list[int]) -> bool:
    """Tell whether a row has a single cell, or leaves a column unnamed. The first column may be, as an index is."""
    leaves_unnamed = any(column >= len(row) or not row[column] for column in used_columns[1:])
    return leaves_unnamed or _count_filled(row) == 1


def _starts_with_units(rows: Sequence[Cells]) -> bool:
    """Tell whether the first row holds units: words over columns of numbers, and nothing that a patient has too."""
    if len(rows) <= 2:
        return False
    first, *body = rows
    if any(map(is_number, first)) or recurs(first, body):
        return False
    return any(holds_numbers(body, column) for column, cell in enumerate(first) if not is_missing(cell))


def table_of_sheet(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Finish a sheet: drop the totals that only their numbers give away, and type its cells."""
    frame = without_subtotals(frame, reading)
    frame = without_unlabelled_totals(frame, reading)
    return table_of_cells(frame, reading)
