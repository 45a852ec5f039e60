"""Where the table lies on a sheet: under titles and a row of units, above notes and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cardiorules.errors import InputError
from cardiorules.readers.names import default_name
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import is_missing, is_number
from cardiorules.tables.notices import Notice

Cells = Sequence[str]
"""The stripped cells of one row of a sheet."""

LAYOUT_OPTIONS = ("header_row", "units_row", "footer_rows")
"""The options of every format that is laid out as a sheet."""
HEAD_ROWS = 200
"""How many first rows are searched for the header."""
TAIL_ROWS = 30
"""How many last rows are searched for notes and totals."""

_NO_HEADER = -1
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The top of a sheet's table."""

    names: list[str]
    """The name of each column, which is empty where the header's cell is."""
    body_start: int
    """The position of the first row of data, from 0."""


def find_layout(head: Sequence[Cells], reading: Reading) -> Layout:
    """Find a sheet's header, its row of units if it has one, and its first row of data.

    Args:
        head: The first rows of the sheet.
        reading: May say where the header and the units are, and is told where they were taken to be.
    """
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError("file", "The file has no rows.")
    header_row = reading.options.header_row
    if header_row and header_row > len(head):
        raise InputError("header_row", f"The header must be among the first {len(head)} rows.")
    header = _find_header(head, filled) if header_row is None else header_row - 1
    below = [position for position in filled if position > header]
    has_header = header > _NO_HEADER
    names = list(head[header]) if has_header else _default_names(head[below[0]])

    has_units = reading.options.units_row
    if has_units is None:
        has_units = has_header and _starts_with_units([head[position] for position in below])
    reading.choices["header_row"] = header + 1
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


def _default_names(first_row: Cells) -> list[str]:
    return [default_name(column) for column in range(len(first_row))]


def _find_header(head: Sequence[Cells], filled: list[int]) -> int:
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
        if not _recurs(row, rows_below):
            header = position

    names = [cell for cell in head[header] if cell]
    if 2 * sum(map(is_number, names)) > len(names):
        remedy = f"Send `header_row=0` if the file has no header, or `header_row={header + 1}` if these are names."
        raise InputError("header_row", f"Row {header + 1} holds numbers where column names should be. {remedy}")
    return header


def _count_filled(row: Cells) -> int:
    return sum(map(bool, row))


def _may_be_title(row: Cells, used_columns: list[int]) -> bool:
    """Tell whether a row has a single cell, or leaves a column unnamed. The first column may be, as an index is."""
    leaves_unnamed = any(column >= len(row) or not row[column] for column in used_columns[1:])
    return leaves_unnamed or _count_filled(row) == 1


def _recurs(row: Cells, other_rows: Sequence[Cells]) -> bool:
    """Tell whether any value of the row comes again in the same column of another row."""
    for other_row in other_rows:
        for cell, other_cell in zip(row, other_row, strict=False):
            if cell and cell == other_cell and not is_missing(cell):
                return True
    return False


def _starts_with_units(rows: Sequence[Cells]) -> bool:
    """Tell whether the first row holds units: words over columns of numbers, and nothing that a patient has too."""
    if len(rows) <= 2:
        return False
    first, *body = rows
    if any(map(is_number, first)) or _recurs(first, body):
        return False
    worded_columns = [column for column, cell in enumerate(first) if not is_missing(cell)]
    for column in worded_columns:
        values = [row[column] for row in body if column < len(row) and not is_missing(row[column])]
        if values and all(map(is_number, values)):
            return True
    return False


def count_footer(tail: Sequence[Cells], width: int, reading: Reading) -> int:
    """Count the last rows of a sheet that are blanks, notes or totals.

    Args:
        tail: The last rows of the sheet.
        width: The number of columns.
        reading: May say how many notes and totals there are, and is told how many were dropped.
    """
    # A row's depth is its place from the end: the last row has depth 1.
    filled_depths = [depth for depth in range(1, len(tail) + 1) if any(tail[-depth])]
    wanted = reading.options.footer_rows
    if wanted is None:
        footer_depth = _find_footer_depth(tail, width)
    else:
        footer_depths = filled_depths[:wanted]
        footer_depth = max(footer_depths, default=0)

    dropped = sum(depth <= footer_depth for depth in filled_depths)
    reading.choices["footer_rows"] = dropped
    if dropped and wanted is None:
        message = f"The last {dropped} rows were read as notes or totals. If they are patients, send `footer_rows=0`."
        reading.notices.append(Notice("footer", message))
    return footer_depth


def _find_footer_depth(tail: Sequence[Cells], width: int) -> int:
    """Count the rows under the last one that holds data."""
    for position in reversed(range(len(tail))):
        row = tail[position]
        rows_above = tail[:position]
        if any(row) and not _is_note(row, rows_above, width) and not _is_total(row, rows_above):
            return len(tail) - position - 1
    return len(tail)


def _is_note(row: Cells, rows_above: Sequence[Cells], width: int) -> bool:
    """Tell whether a row is a lone text at the left that stands apart, reads as a sentence or is marked as a note."""
    cells = [cell for cell in row if cell]
    if len(cells) != 1 or width <= 1 or not any(row[:2]):
        return False
    text = cells[0]
    if is_number(text):
        return False
    follows_blank = any(not any(above) for above in rows_above[-3:])
    is_sentence = text.count(" ") > 1
    return follows_blank or is_sentence or text[0] in "#*("


def _is_total(row: Cells, rows_above: Sequence[Cells]) -> bool:
    """Tell whether a row is a word such as "Total" and then numbers, with a first cell that no row above shares."""
    label, *values = (cell for cell in row if cell)
    if not values or not _TOTAL.fullmatch(label):
        return False
    return all(map(is_number, values)) and not _recurs(row[:1], rows_above)
