"""How much text a file's cells hold, where a format packs it or stores a repeated text once.

Each check measures a piece at a time, so a file is refused long before all of it is in memory.
"""

import zipfile
from collections.abc import Callable

import polars as pl

from cardiorules.readers.limits import check_text, most_text

_FIRST_ROWS = 1024
_GROWTH = 8
_BYTES_A_PIECE = 64 * 2**20
_BYTES_AN_ITEM = 8

_CHUNK_BYTES = 2**22
_SHORTEST_CELL = len('<c t="s"><v>0</v></c>')
_SHARED_STRING = r"(?s)<(?:\w+:)?si\b[^>]*?(?:/>|>.*?</(?:\w+:)?si>)"
_USE_OF_SHARED_STRING = r"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*[0-9]+"""


def text_bytes(frame: pl.DataFrame) -> int:
    """Measure the text and the lists of a `frame`, with every repeat counted."""
    return sum(map(_text_bytes, frame))


def _text_bytes(series: pl.Series) -> int:
    if isinstance(series.dtype, pl.BaseExtension):
        return _text_bytes(series.ext.storage())
    if isinstance(series.dtype, pl.Struct):
        return text_bytes(series.struct.unnest())
    if isinstance(series.dtype, pl.List | pl.Array):
        items = series.explode()
        return _BYTES_AN_ITEM * len(items) + _text_bytes(items)
    if not _may_hold_text(series.dtype):
        return 0
    as_bytes = series if series.dtype == pl.Binary else series.cast(pl.String).cast(pl.Binary)
    return int(as_bytes.bin.size().cast(pl.Int64).sum())


def _may_hold_text(dtype: pl.DataType) -> bool:
    return not (dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.Null))


def check_scanned_text(source: pl.LazyFrame, row_count: int, packed_size: int) -> None:
    """Refuse a `source` of `row_count` rows, in a file of `packed_size` bytes, if it holds too much text."""
    positions = [position for position, dtype in enumerate(source.collect_schema().dtypes()) if _may_hold_text(dtype)]
    if not positions:
        return
    # By position, since polars takes some names for patterns.
    texts = source.select(pl.nth(positions))
    total = 0
    start = 0
    rows = _FIRST_ROWS
    while start < row_count:
        size = text_bytes(texts.slice(start, rows).collect())
        total += size
        check_text(total, packed_size)
        start += rows
        rows_that_fit = rows * _BYTES_A_PIECE // max(size, 1)
        rows = max(1, min(_GROWTH * rows, rows_that_fit))


def check_declared_text(read_head: Callable[[int], pl.DataFrame], row_bytes: int, packed_size: int) -> None:
    """Refuse a file with text columns of a declared width if it holds too much text.

    Args:
        read_head: Reads so many of the file's first rows.
        row_bytes: The declared widths together. Most of that is usually blank, and does not count.
        packed_size: The size of the file.
    """
    rows = most_text(packed_size) // row_bytes + 1
    while True:
        head = read_head(rows)
        check_text(text_bytes(head), packed_size)
        if head.height < rows:
            return
        rows *= 2


def check_shared_strings(archive: zipfile.ZipFile, packed_size: int) -> None:
    """Refuse a workbook, an `archive` of `packed_size` bytes, whose cells repeat its shared strings too often."""
    members = archive.infolist()
    for member in members:
        if not member.filename.lower().endswith("sharedstrings.xml"):
            continue
        entries = _all_matches(archive.read(member), _SHARED_STRING)
        lengths = entries.str.replace_all("<[^>]*>", "").str.len_bytes().cast(pl.Int64)
        longest = max(lengths, default=0)
        for sheet in members:
            # Only one sheet is read, and most are too short to hold too much.
            if longest * (sheet.file_size // _SHORTEST_CELL) > most_text(packed_size):
                _check_sheet(archive, sheet, lengths, packed_size)


def _check_sheet(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo, lengths: pl.Series, packed_size: int) -> None:
    total = 0
    with archive.open(sheet) as xml:
        # A cell that two chunks share is missed, which makes no difference to the sum.
        while chunk := xml.read(_CHUNK_BYTES):
            numbers = _all_matches(chunk, _USE_OF_SHARED_STRING).str.extract("([0-9]+)$").cast(pl.Int64, strict=False)
            total += int(lengths.gather(numbers.filter(numbers < len(lengths))).sum())
            check_text(total, packed_size)


def _all_matches(xml: bytes, pattern: str) -> pl.Series:
    return pl.Series([xml.decode(errors="ignore")]).str.extract_all(pattern).explode().drop_nulls()
