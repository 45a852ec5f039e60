"""Excel workbooks."""

import io
import zipfile
import zlib

import fastexcel
import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.readers.cells import named
from cardiorules.readers.layout import HEAD_ROWS, TAIL_ROWS, Row, count_footer, find_layout
from cardiorules.readers.limits import MAX_SHEET_CELLS, check_shape, check_unpacked
from cardiorules.readers.reading import Reading

_FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)["'](?:[^>]*[^/>])?>"""
_CHUNK = 2**22


def read(data: bytes, reading: Reading) -> pl.DataFrame:
    try:
        _check_size(data)
        book = fastexcel.read_excel(data)
        name = reading.choices["sheet"] = _choose_sheet(book, reading.options.sheet)
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        text = sheet.to_polars()
        layout = find_layout(_rows(text.head(HEAD_ROWS)), reading)
        text = text.slice(layout.body)
        rows = text.height - count_footer(_rows(text.tail(TAIL_ROWS)), text.width, reading)
        # As text, numbers are rounded to nine decimals, so columns of numbers are read again as they are.
        typed = book.load_sheet(name, header_row=None, skip_rows=layout.body, n_rows=rows, schema_sample_rows=None)
        numbers = {series.name: series for series in typed.to_polars() if series.dtype.is_numeric()} if rows else {}
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        RuntimeError,
        EOFError,
        ValueError,
    ) as error:
        if isinstance(error, InputError):
            raise
        raise InputError("file", "This is not a readable .xlsx workbook. Save it again, or send it as CSV.") from None
    reading.decimal_marks.add(".")
    return named(pl.DataFrame([numbers.get(series.name, series) for series in text.head(rows)]), layout.names, reading)


def _rows(text: pl.DataFrame) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in text.iter_rows()]


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        names = [name for name in names if name.casefold() == wanted.casefold()]
    elif len(names) > 1:
        sheets = [book.load_sheet(name, header_row=None, n_rows=1) for name in names]
        names = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width > 1] or names[:1]
    if len(names) != 1:
        raise InputError("sheet", f"Name the sheet to read with `sheet`: {listed(names or book.sheet_names)}.")
    return names[0]


def _check_size(data: bytes) -> None:
    """The reader holds the whole rectangle up to the farthest cell, so one far cell could take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(data))
        for member in archive.infolist():
            rows, columns, carried = 0, 0, b""
            with archive.open(member) as stream:
                while chunk := stream.read(_CHUNK):
                    text, carried = (carried + chunk).decode("ascii", "ignore"), chunk[-200:]
                    cells = pl.Series([text]).str.extract_all(_FILLED_CELL).explode().drop_nulls()
                    places = cells.str.extract_groups(r"""\br=["']([A-Za-z]+)([0-9]+)""").struct.unnest()
                    rows = max(rows, int(places["2"].cast(pl.Float64).clip(0, 1e12).max() or 0))  # type: ignore[arg-type]
                    columns = max(columns, *map(_column_number, places["1"].unique()), 0)
                    check_shape(rows, columns, MAX_SHEET_CELLS)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8])))
