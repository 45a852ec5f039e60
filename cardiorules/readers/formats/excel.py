"""Excel workbooks."""

import io
import zipfile
import zlib
from typing import IO, cast

import fastexcel
import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format, starts_with
from cardiorules.readers.layout import HEAD_ROWS, LAYOUT_OPTIONS, TAIL_ROWS, Cells, count_footer, find_layout
from cardiorules.readers.limits import MAX_SHEET_CELLS, check_shape, check_unpacked
from cardiorules.readers.names import name_columns
from cardiorules.readers.reading import Reading

_OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"
_FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)["'](?:[^>]*[^/>])?>"""
_CELL_ADDRESS = r"""\br=["'](?<column>[A-Za-z]+)(?<row>[0-9]+)"""
_CHUNK_BYTES = 2**22
_OVERLAP_BYTES = 200
_UNREADABLE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
    RuntimeError,
    EOFError,
    ValueError,
)


def refuse_old_workbook(data: bytes) -> None:
    """Refuse `data` if it is in the container that .xls files and password-protected workbooks share."""
    if data.startswith(_OLD_SIGNATURE):
        raise InputError("file", "This is an old or password-protected Excel file. Save it as plain .xlsx or as CSV.")


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    try:
        _check_size(data)
        book = fastexcel.read_excel(data)
        sheet_name = _choose_sheet(book, reading.options.sheet)
        reading.choices["sheet"] = sheet_name
        text = book.load_sheet(sheet_name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        layout = find_layout(_rows_of(text.head(HEAD_ROWS)), reading)
        body = text.slice(layout.body_start)
        footer_rows = count_footer(_rows_of(body.tail(TAIL_ROWS)), body.width, reading)
        body = body.head(body.height - footer_rows)
        numbers = _number_columns(book, sheet_name, layout.body_start, body.height)
    except InputError:
        raise
    except _UNREADABLE:
        raise InputError("file", "This is not a readable .xlsx workbook. Save it again, or send it as CSV.") from None
    reading.decimal_marks.add(".")
    columns = [numbers.get(series.name, series) for series in body]
    return name_columns(pl.DataFrame(columns), layout.names)


def _rows_of(text: pl.DataFrame) -> list[Cells]:
    return [[(cell or "").strip() for cell in row] for row in text.iter_rows()]


def _number_columns(book: fastexcel.ExcelReader, sheet_name: str, start: int, height: int) -> dict[str, pl.Series]:
    """Read the body's columns of numbers again as numbers, because as text they are rounded to nine decimals."""
    sheet = book.load_sheet(sheet_name, header_row=None, skip_rows=start, n_rows=height, schema_sample_rows=None)
    if not height:
        return {}
    return {series.name: series for series in sheet.to_polars() if series.dtype.is_numeric()}


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> str:
    """Choose the sheet that was asked for, or else the only one that holds a table."""
    candidates = book.sheet_names
    if wanted is not None:
        candidates = [name for name in candidates if name.casefold() == wanted.casefold()]
    elif len(candidates) > 1:
        sheets = [book.load_sheet(name, header_row=None, n_rows=1) for name in candidates]
        with_tables = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width > 1]
        candidates = with_tables or candidates[:1]
    if len(candidates) != 1:
        raise InputError("sheet", f"Name the sheet to read with `sheet`: {listed(candidates or book.sheet_names)}.")
    return candidates[0]


def _check_size(data: bytes) -> None:
    """Refuse a workbook that unpacks to too much, or has too large a sheet."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked_size, len(data))
        for member in archive.infolist():
            with archive.open(member) as xml:
                _check_farthest_cell(xml)


def _check_farthest_cell(xml: IO[bytes]) -> None:
    """Refuse a sheet with a cell too far out. fastexcel holds the whole rectangle up to it in memory."""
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


FORMAT = Format(
    names=("xlsx",),
    is_text=False,
    recognises=starts_with(b"PK\x03\x04"),
    read=_read,
    finish=table_of_cells,
    options=("sheet", *LAYOUT_OPTIONS, *CELL_OPTIONS),
)
