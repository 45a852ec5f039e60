"""A sheet's header: telling it from a row of data, and joining one that takes several rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from cardiorules.readers.spelling import is_missing, is_number

Cells = Sequence[str]
"""The stripped cells of one row of a sheet."""

Spans = Mapping[int, range]
"""The cells of one row that are merged sideways: from a cell's column to all the columns that it covers."""

_SECTION = re.compile(
    r"((patient|baseline|clinical|basic|general|personal|cardiovascular|cv|other)s? ?)*"
    r"(demographics?|characteristics|data|details|info|information|identification|variables|measurements?|vitals"
    r"|vital signs|labs?|laboratory|lab (results|values)|lipids|examination|anthropometry|risk factors|outcomes?)?",
    re.IGNORECASE,
)
"""Headings that only sort columns, and so are no part of their names. "Family history" would be."""


def cell_at(row: Cells, column: int) -> str:
    """Return a row's cell, which is empty if the row ends before it."""
    return row[column] if column < len(row) else ""


def recurs(row: Cells, other_rows: Sequence[Cells]) -> bool:
    """Tell whether any value of the row comes again in the same column of another row."""
    for other_row in other_rows:
        for cell, other_cell in zip(row, other_row, strict=False):
            if cell and cell == other_cell and not is_missing(cell):
                return True
    return False


def values_in(rows: Sequence[Cells], column: int) -> list[str]:
    """Collect the cells of one column that are not missing."""
    return [row[column] for row in rows if not is_missing(cell_at(row, column))]


def holds_numbers(rows: Sequence[Cells], column: int) -> bool:
    """Tell whether a column has values in these rows, all of them numbers."""
    values = values_in(rows, column)
    return bool(values) and all(map(is_number, values))


def looks_like_data(row: Cells, rows_below: Sequence[Cells]) -> bool:
    """Tell whether the row that would be the header is more like the rows under it than like their names."""
    filled = [column for column, cell in enumerate(row) if not is_missing(cell)]
    numbers = [column for column in filled if is_number(row[column])]
    if 2 * len(numbers) > len(filled):
        return True
    # A long export may repeat its header on each page.
    others = [other for other in rows_below if other != row]
    if any(holds_numbers(others, column) for column in filled if not is_number(row[column])):
        return False
    if any(holds_numbers(others, column) for column in numbers):
        return True
    alike = [column for column in filled if _shape(row[column]) in map(_shape, values_in(others, column))]
    return len(alike) > 1 and 2 * len(alike) > len(filled)


def _shape(cell: str) -> str:
    """Make a key that is the same for `P001` and `P002`, and for two dates."""
    return re.sub("[0-9]", "0", cell)


def continues_header(names: Cells, spans: Spans, row: Cells, rows_below: Sequence[Cells]) -> bool:
    """Tell whether the row under some names tells apart the columns that share one of them.

    Args:
        names: The header so far.
        spans: Its merged cells, where the file records them.
        row: The row under it.
        rows_below: The rows under that.
    """
    sharing = [
        column
        for column in range(1, len(row))
        if row[column - 1] and row[column] and cell_at(names, column) in ("", cell_at(names, column - 1))
    ]
    if not sharing or not rows_below:
        return False
    filled = {column for column, cell in enumerate(row) if cell}
    if filled <= {column for span in spans.values() for column in span} and len(filled) < len(row):
        # It has cells under the merged ones alone. They may be numbers, as visits 1 and 2 are.
        return True
    if any(map(is_number, row)) or recurs(row, rows_below):
        return False
    return any(holds_numbers(rows_below, column) for column in filled) or len(filled) < len(row) / 2


def heads_groups(row: Cells, spans: Spans, names: Cells) -> bool:
    """Tell whether the row over some names belongs to the header, as opposed to being a title.

    Args:
        row: The row over the header.
        spans: Its merged cells, where the file records them.
        names: The header so far.
    """
    filled = [column for column, cell in enumerate(row) if cell]
    if filled in ([], [0]):
        return False
    if spans:
        return True
    has_gaps = filled != list(range(len(filled)))
    return has_gaps and any(_names_alone(row, names, column) or _is_repeated(names, column) for column in filled)


def _names_alone(upper: Cells, lower: Cells, column: int) -> bool:
    return bool(cell_at(upper, column)) and column < len(lower) and not lower[column] and any(lower[column:])


def _is_repeated(names: Cells, column: int) -> bool:
    name = cell_at(names, column)
    return bool(name) and names.count(name) > 1


def joined_names(upper: Cells, spans: Spans, lower: Cells) -> list[str]:
    """Join two rows of a header, so that "Cholesterol" over "LDL" and "Total" gives a full name to each.

    Args:
        upper: The row of groups.
        spans: Its merged cells. Without any, a group is taken to reach over the empty cells to its right.
        lower: The row of names.
    """
    width = max(len(upper), len(lower))
    lower = [cell_at(lower, column) for column in range(width)]
    counts = Counter(lower)
    # Over a full row of names, nothing in a text file shows where a group ends.
    has_clear_groups = bool(spans) or not all(lower)
    names = []
    group = ""
    for column, name in enumerate(lower):
        is_covered = any(column in span for span in spans.values()) if spans else bool(name and lower[column - 1])
        group = cell_at(upper, column) or (group if is_covered else "")
        adds_meaning = (has_clear_groups or bool(cell_at(upper, column))) and not _SECTION.fullmatch(group)
        if not name or counts[name] > 1 or (adds_meaning and name != group):
            name = f"{group} {name}".strip()
        names.append(name)
    return names
