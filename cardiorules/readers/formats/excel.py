"""Excel workbooks, old and new."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from datetime import timedelta
from typing import IO, Any, cast

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cardiorules.errors import InputError, listed
from cardiorules.readers.cells import CELL_OPTIONS
from cardiorules.readers.footer import TAIL_ROWS, count_footer
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.header import Cells
from cardiorules.readers.layout import HEAD_ROWS, LAYOUT_OPTIONS, find_layout, table_of_sheet
from cardiorules.readers.limits import MAX_SHEET_CELLS, check_shape, check_unpacked
from cardiorules.readers.names import name_columns
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_size import check_shared_strings
from cardiorules.runtime.values import plain_number
from cardiorules.tables.notices import Notice

_Row = list[Any]
"""A row as the workbook types it: numbers, text, booleans, dates, durations and None."""
_Merge = tuple[range, range]
"""The rows and the columns of a merged cell."""

_FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)["'](?:[^>]*[^/>])?>"""
_CELL_ADDRESS = r"""\br=["'](?<column>[A-Za-z]+)(?<row>[0-9]+)"""
_CHUNK_BYTES = 2**22
_OVERLAP_BYTES = 200
_UNREADABLE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
    RuntimeError,
    EOFError,
    OSError,
    OverflowError,
    ValueError,
)


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    rows, merges = _load(data, reading)
    spans: dict[int, dict[int, range]] = {}
    for merged_rows, merged_columns in merges:
        if len(merged_columns) > 1:
            spans.setdefault(merged_rows.start, {})[merged_columns.start] = merged_columns
    layout = find_layout(_as_cells(rows[:HEAD_ROWS]), reading, spans)
    width = len(layout.names)
    body_end = len(rows) - count_footer(_as_cells(rows[layout.body_start :][-TAIL_ROWS:]), width, reading)
    in_body = range(layout.body_start, body_end)
    _unmerge(rows, [merge for merge in merges if merge[0].start in in_body], reading)

    body = rows[in_body.start : in_body.stop]
    columns = [_column(str(position), [row[position] for row in body]) for position in range(width)]
    reading.decimal_marks.add(".")
    return name_columns(pl.DataFrame(columns), layout.names, reading)


def _load(data: bytes, reading: Reading) -> tuple[list[_Row], list[_Merge]]:
    """Read the chosen sheet from its first row and its first used column. A cell with an error is empty."""
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # The library reads no merged cells from an OpenDocument sheet.
        has_merges = b"opendocument" not in data[:100]
        sheet = book.get_sheet_by_name(_choose_sheet(book, reading.options.sheet), load_merged_cells=has_merges)
        top, left = sheet.start or (0, 0)
        check_shape(top + sheet.height, sheet.width, MAX_SHEET_CELLS)
        rows: list[_Row] = [[None] * sheet.width for _ in range(top)]
        rows += sheet.to_python(empty_as_none=True)
        corners = sheet.merged_cell_ranges if has_merges else []
    except InputError:
        raise
    except _UNREADABLE:
        cause = "This is not a readable .xlsx or .xls workbook. It may be cut short, or have a password."
        raise InputError("file", f"{cause} Save it again without one, or send it as CSV.") from None
    reading.choices["sheet"] = sheet.name
    merges = [
        (range(first_row, min(last_row + 1, len(rows))), range(first - left, min(last + 1 - left, sheet.width)))
        for (first_row, first), (last_row, last) in corners
        if first >= left
    ]
    return rows, [merge for merge in merges if all(merge)]


def _unmerge(rows: list[_Row], merges: Sequence[_Merge], reading: Reading) -> None:
    """Give a merged cell's value to each of its rows, and blank the headings that run across the whole table."""
    headings = 0
    for merged_rows, merged_columns in merges:
        column = merged_columns.start
        top_row = rows[merged_rows.start]
        if len(merged_columns) == len(top_row) > 1:
            headings += top_row[column] is not None
            top_row[column] = None
        for position in merged_rows:
            rows[position][column] = top_row[column]
    if headings:
        message = f"{headings} rows that are merged across the table were read as headings, and left out."
        reading.notices.append(Notice("headings", message))


def _as_cells(rows: Sequence[_Row]) -> list[Cells]:
    return [[(_as_text(value) or "").strip() for value in row] for row in rows]


def _column(name: str, values: list[Any]) -> pl.Series:
    """Make a column of numbers if all the values are, and otherwise one of text."""
    if set(map(type, values)) <= {int, float, type(None)}:
        return pl.Series(name, values, dtype=pl.Float64)
    return pl.Series(name, list(map(_as_text, values)), dtype=pl.String)


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    return str(plain_number(value) if isinstance(value, float) else value)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> str:
    """Name the sheet that was asked for, or else the only one that holds a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    candidates = [sheet.name for sheet in sheets]
    if wanted is not None:
        candidates = [name for name in candidates if name.casefold() == wanted.casefold()]
    elif len(candidates) > 1:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        with_tables = [name for name in visible if book.get_sheet_by_name(name, load_merged_cells=False).width > 1]
        candidates = with_tables or candidates[:1]
    if len(candidates) != 1:
        raise InputError("sheet", f"Name the sheet to read with `sheet`: {listed(candidates or book.sheet_names)}.")
    return candidates[0]


def _check_size(data: bytes) -> None:
    """Refuse a workbook that unpacks to too much, or has too large a sheet."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked_size, len(data))
        check_shared_strings(archive, len(data))
        for member in archive.infolist():
            with archive.open(member) as xml:
                _check_farthest_cell(xml)


def _check_farthest_cell(xml: IO[bytes]) -> None:
    """Refuse a sheet with a cell too far out. The reader holds the whole rectangle up to it in memory."""
    rows = 0
    columns = 0
    overlap = b""
    while chunk := xml.read(_CHUNK_BYTES):
        text = (overlap + chunk).decode("ascii", "ignore")
        overlap = chunk[-_OVERLAP_BYTES:]
        cells = pl.Series([text]).str.extract_all(_FILLED_CELL).explode().drop_nulls()
        addresses = cells.str.extract_groups(_CELL_ADDRESS).struct.unnest()
        last_row = cast(float, addresses["row"].cast(pl.Float64).clip(0, 1e12).max() or 0)
        last_column = max(map(_column_number, addresses["column"].unique()), default=0)
        rows = max(rows, int(last_row))
        columns = max(columns, last_column)
        check_shape(rows, columns, MAX_SHEET_CELLS)


def _column_number(letters: str) -> int:
    """Turn a column's letters into its number: A is 1 and AA is 27."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


_OPTIONS = ("sheet", *LAYOUT_OPTIONS, *CELL_OPTIONS)

FORMAT = Format(
    names=("xlsx",),
    is_text=False,
    recognises=starts_with(b"PK\x03\x04"),
    read=_read,
    finish=table_of_sheet,
    options=_OPTIONS,
)

OLD_FORMAT = Format(
    names=("xls",),
    is_text=False,
    recognises=starts_with(b"\xd0\xcf\x11\xe0"),
    read=_read,
    finish=table_of_sheet,
    options=_OPTIONS,
)
