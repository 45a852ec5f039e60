"""Text that a format packs, or stores once, counts against the limit as it is when read."""

import io

import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from cardiorules.errors import TooLargeError
from cardiorules.readers import limits, read_table

ROWS = 3000
NOTE = "chest pain on exertion " * 40


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_READ_TEXT", 2**20)
    monkeypatch.setattr(limits, "_MAX_PACKING", 2)


def notes(long_rows):
    """A table whose last rows have a long note."""
    texts = ["none"] * (ROWS - long_rows) + [NOTE] * long_rows
    return pl.DataFrame({"note": texts, "chd": [0, 1] * (ROWS // 2)})


def parquet(shape):
    def write(frame, _folder):
        file = io.BytesIO()
        frame.with_columns(note=shape).write_parquet(file)
        return file.getvalue()

    return write


def workbook(frame, _folder):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def spss(frame, folder):
    pyreadstat.write_sav(frame, folder / "notes.zsav", compress=True)
    return (folder / "notes.zsav").read_bytes()


WRITERS = {
    "parquet": parquet(pl.col("note")),
    "parquet, distinct": parquet(pl.col("note") + pl.int_range(ROWS).cast(pl.String)),
    "parquet, categorical": parquet(pl.col("note").cast(pl.Categorical)),
    "parquet, bytes": parquet(pl.col("note").cast(pl.Binary)),
    "parquet, lists": parquet(pl.concat_list("note")),
    "parquet, records": parquet(pl.struct("note")),
    "xlsx": workbook,
    "spss": spss,
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_repeated_or_packed_text_counts_in_full(write, tmp_path):
    assert read_table(write(notes(500), tmp_path)).height == ROWS
    with pytest.raises(TooLargeError, match="text"):
        read_table(write(notes(1500), tmp_path))
