"""Where the table lies on a sheet: under titles and a row of units, above notes and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cardiorules.errors import InputError
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import decimal_marks_of, is_missing
from cardiorules.tables.notices import Notice

Row = Sequence[str]

HEAD_ROWS = 200
TAIL_ROWS = 30
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """Empty where the header cell is."""
    body: int
    """The position of the first row of data."""


def find_layout(head: Sequence[Row], reading: Reading) -> Layout:
    """`head` is the first rows of the sheet, with stripped cells."""
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError("file", "The file has no rows.")
    chosen = reading.options.header_row
    if chosen and chosen > len(head):
        raise InputError("header_row", f"The header must be among the first {len(head)} rows.")
    header = _find_header(head, filled) if chosen is None else chosen - 1
    below = [position for position in filled if position > header]
    width = max(len(head[position]) for position in (below[:1] if header < 0 else [header]))
    names = [f"column_{at + 1}" for at in range(width)] if header < 0 else list(head[header])
    has_units = reading.options.units_row
    if has_units is None:
        has_units = header >= 0 and len(below) > 2 and _are_units(head[below[0]], [head[at] for at in below[1:]])
    reading.choices |= {"header_row": header + 1, "units_row": has_units}
    if has_units and below:
        reading.choices["units"] = {name: unit for name, unit in zip(names, head[below[0]], strict=False) if unit}
        message = f"Row {below[0] + 1} was read as units. If it is a patient, send `units_row=false`."
        reading.notices.append(Notice("units-row", message))
    body = below[0] + 1 if has_units and below else header + 1
    reading.first_row = body + 1
    return Layout(names, body)


def _find_header(head: Sequence[Row], filled: list[int]) -> int:
    # The columns are those that the later rows use; titles fill fewer of them than the header does.
    used = {at for position in filled[len(filled) // 2 :] for at, cell in enumerate(head[position]) if cell}
    widths = sorted(sum(map(bool, head[position])) for position in filled)
    most = min(len(used), max(widths))
    candidates = [position for position in filled if 2 * sum(map(bool, head[position])) > most]
    header = candidates[0]
    for position in candidates[1:]:
        unnamed = [at for at in sorted(used)[1:] if not any(head[header][at : at + 1])]
        row, is_title = head[position], bool(unnamed) or sum(map(bool, head[header])) == 1
        if not is_title or any(map(decimal_marks_of, row)) or sum(map(bool, row)) <= sum(map(bool, head[header])):
            break
        # A row of data also fills more cells than a header with a gap, but its values come again further down.
        if not _recurs(row, [head[at] for at in candidates if at > position]):
            header = position
    cells = [cell for cell in head[header] if cell]
    if 2 * sum(bool(decimal_marks_of(cell)) for cell in cells) > len(cells):
        remedy = f"Send `header_row=0` if the file has no header, or `header_row={header + 1}` if these are names."
        raise InputError("header_row", f"Row {header + 1} holds numbers where column names should be. {remedy}")
    return header


def _recurs(row: Row, others: Sequence[Row]) -> bool:
    return any(
        cell and cell == own and not is_missing(cell) for other in others for cell, own in zip(other, row, strict=False)
    )


def _are_units(row: Row, body: Sequence[Row]) -> bool:
    """Words over columns of numbers, and nothing that a patient has too."""
    if any(map(decimal_marks_of, row)) or _recurs(row, body):
        return False
    worded = [at for at, cell in enumerate(row) if not is_missing(cell)]
    for at in worded:
        cells = [other[at] for other in body if at < len(other) and not is_missing(other[at])]
        if cells and all(map(decimal_marks_of, cells)):
            return True
    return False


def count_footer(tail: Sequence[Row], width: int, reading: Reading) -> int:
    """How many of the last rows are blanks, notes or totals."""
    count = 0
    for position in reversed(range(len(tail))):
        cells = [cell for cell in tail[position] if cell]
        apart = any(not any(row) for row in tail[max(position - 3, 0) : position])
        lone_words = len(cells) == 1 and width > 1 and not decimal_marks_of(cells[0])
        note = lone_words and any(tail[position][:2]) and (apart or cells[0].count(" ") > 1 or cells[0][0] in "#*(")
        total = len(cells) > 1 and _TOTAL.fullmatch(cells[0]) and all(map(decimal_marks_of, cells[1:]))
        if cells and not note and not (total and not _recurs([*tail[position]][:1], tail[:position])):
            break
        count = len(tail) - position
    written = [back for back in range(1, len(tail) + 1) if any(tail[-back])]
    wanted = reading.options.footer_rows
    if wanted is not None:
        count = written[min(wanted, len(written)) - 1] if wanted and written else 0
    dropped = reading.choices["footer_rows"] = sum(back <= count for back in written)
    if dropped and wanted is None:
        message = f"The last {dropped} rows were read as notes or totals. If they are patients, send `footer_rows=0`."
        reading.notices.append(Notice("footer", message))
    return count
