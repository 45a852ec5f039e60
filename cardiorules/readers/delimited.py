"""CSV, TSV and their kin. A regular file goes straight to polars; any other is first made regular."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import cast

import numpy as np
import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import named, wanted_as
from cardiorules.readers.layout import HEAD_ROWS, TAIL_ROWS, Layout, Row, count_footer, find_layout
from cardiorules.readers.limits import check_shape
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import decimal_marks_of
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.compiled import lean
from cardiorules.tables.profile import names_diagnoses

Types = Mapping[int, type[pl.DataType]]

_DELIMITERS = "\t;|,"
_USUAL_GAPS = ["NA", "?", "N/A", "n/a", "#N/A", "NULL"]
_DECLARED = re.compile(rb'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_BYTES = 2**20


def read(data: bytes, reading: Reading) -> pl.DataFrame:
    declared = _DECLARED.match(data)
    data = data[declared.end() :] if declared else data
    delimiter = reading.options.delimiter or ("\t" if reading.options.format == "tsv" else None)
    delimiter = reading.choices["delimiter"] = delimiter or (
        declared[1].decode() if declared else _find_delimiter(data)
    )
    check_shape(1, _widest(data[:_SAMPLE_BYTES], delimiter))
    head, line_ends = [], [0]
    for row, line in islice(rows_of(data, delimiter), HEAD_ROWS):
        head.append(row)
        line_ends.append(line)
    layout = find_layout(head, reading)
    width, (lines, delimiters, padded) = len(layout.names), _census(np.frombuffer(data, np.uint8), ord(delimiter))
    check_shape(lines, width)
    top = b"".join(islice(io.BytesIO(data), line_ends[layout.body]))
    rows = lines - line_ends[layout.body]
    regular = delimiters - top.count(delimiter.encode()) == rows * (width - 1)
    frame, numbers = (
        None,
        {} if padded and _has_codes(data, delimiter) else _plain_numbers(delimiter, layout, head, reading),
    )
    if regular and rows and not count_footer(_tail(data, len(top), delimiter), width, reading):
        frame = _parse(data, line_ends[layout.body], delimiter, width, numbers, reading)
    if frame is None or frame.height != rows:
        frame = _parse(_made_regular(data, delimiter, layout, reading), 0, delimiter, width, numbers, reading)
    if frame is None:
        raise InputError("delimiter", "The rows cannot be split into cells. Check `delimiter` and the quotation marks.")
    return named(frame, layout.names, reading)


@lean
def _census(octets: Array, delimiter: int) -> tuple[int, int, int]:
    """Lines, delimiters, and words that start with a zero and another digit."""
    lines, delimiters, padded = int(octets[-1] != ord("\n")), 0, 0
    for at in range(len(octets)):
        lines += octets[at] == ord("\n")
        delimiters += octets[at] == delimiter
    for at in range(len(octets) - 2):
        before, after = octets[at], octets[at + 2]
        starts = (before == delimiter) | (before <= ord('"'))
        padded += starts & (octets[at + 1] == ord("0")) & (after >= ord("0")) & (after <= ord("9"))
    return lines, delimiters, padded


def _widest(sample: bytes, delimiter: str) -> int:
    return 1 + max(line.count(delimiter.encode()) for line in sample.split(b"\n"))


def rows_of(data: bytes, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Stripped cells, and the line on which each row ends."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="\n")
    reader, line = csv.reader(text, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for row in reader:
            line = reader.line_num
            yield [cell.strip() for cell in row], line
    except csv.Error:
        raise InputError("file", f"A quotation mark on line {line + 1} is not closed, or a cell is endless.") from None


def _find_delimiter(data: bytes) -> str:
    """The one that splits the most rows alike. Of equals the comma is last, since it is also a decimal mark."""
    sample, agreement = data[: data.find(b"\n", _SAMPLE_BYTES // 16) + 1 or None][:_SAMPLE_BYTES], {}
    for delimiter in _DELIMITERS:
        try:
            widths = Counter(len(row) for row, _ in islice(rows_of(sample, delimiter), HEAD_ROWS) if any(row))
        except InputError:
            continue
        if max(widths, default=1) > 1 and 2 * widths[1] < widths.total() + 8:
            agreement[delimiter] = max(rows for width, rows in widths.items() if width > 1)
    return max(agreement, key=agreement.__getitem__, default=",")


def _tail(data: bytes, body: int, delimiter: str) -> list[Row]:
    start = len(data)
    for _ in range(TAIL_ROWS):
        start = max(data.rfind(b"\n", body, max(start - 1, 0)) + 1, body)
    return [row for row, _ in rows_of(data[start:], delimiter)]


def _made_regular(data: bytes, delimiter: str, layout: Layout, reading: Reading) -> bytes:
    """The body alone, with the same number of cells in every row."""
    width, output, held = len(layout.names), io.StringIO(), []
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    named_width = max((at + 1 for at, name in enumerate(layout.names) if name), default=0)

    def write(row: list[str], line: int) -> None:
        breaks = sum(cell.count("\n") for cell in row)
        # Every line inside the quotation marks would make a whole row by itself.
        if breaks and width > 2 and sum(cell.count(delimiter) for cell in row if "\n" in cell) >= breaks * (width - 1):
            raise InputError(
                "file", f"A quotation mark on line {line - breaks} swallows whole rows. Close or remove it."
            )
        if any(row[width:]):
            remedy = f"Put cells that contain {delimiter!r} in quotation marks, or check `delimiter` and `header_row`."
            raise InputError("file", f"Line {line} has {len(row)} cells and the header has {width}. {remedy}")
        if any(row) and len(row) < named_width and not reading.options.short_rows:
            remedy = "If its last cells are simply empty, send `short_rows=true`."
            raise InputError("short_rows", f"Line {line} has {len(row)} cells and the header has {width}. {remedy}")
        writer.writerow(row[:width] + [""] * (width - len(row)))

    for entry in islice(rows_of(data, delimiter), layout.body, None):
        held.append(entry)
        if len(held) > TAIL_ROWS:
            write(*held.pop(0))
    for entry in held[: len(held) - count_footer([row for row, _ in held], width, reading)]:
        write(*entry)
    return output.getvalue().encode()


def _parse(data: bytes, skip: int, delimiter: str, width: int, numbers: Types, reading: Reading) -> pl.DataFrame | None:
    """`numbers` are the columns that look plainly numeric. The others stay text, for `type_columns` to judge."""
    if not data:
        return pl.DataFrame(schema=dict.fromkeys(map(str, range(width)), pl.String))
    gaps = [gap for gap in _USUAL_GAPS if gap.casefold() not in map(str.casefold, reading.options.not_missing)]
    attempts: list[Types] = [numbers, dict.fromkeys(numbers, pl.Float64), {}] if numbers else [{}]
    for types in attempts:
        schema = {str(at): types.get(at, pl.String) for at in range(width)}
        try:
            frame = pl.read_csv(
                data, has_header=False, separator=delimiter, skip_lines=skip, schema=schema, null_values=gaps
            )
        except pl.exceptions.PolarsError:
            continue
        # Past 15 digits a float loses some, and such numbers are codes anyway.
        if all(abs(cast(float, series.max() or 0)) < 1e15 for series in frame if series.dtype == pl.Float64):
            return frame
    return None


def _has_codes(data: bytes, delimiter: str) -> bool:
    edge = rf"[\n\x{ord(delimiter):02x}]"
    code = rf'{edge}[ "]*0[0-9]+(?:\.[0-9]+)?[ "]*(?:{edge}|$)'
    pieces = (
        data[start : start + _SAMPLE_BYTES + 100].decode(errors="ignore")
        for start in range(0, len(data), _SAMPLE_BYTES)
    )
    return any(pl.Series([piece]).str.contains(code).item() for piece in pieces)


def _plain_numbers(delimiter: str, layout: Layout, head: list[list[str]], reading: Reading) -> Types:
    """The columns of numbers in which `1.234` cannot mean a thousand."""
    columns: list[set[str]] = [set() for _ in layout.names]
    for row in head[layout.body :]:
        for cells, cell in zip(columns, row, strict=False):
            cells.add(cell)
    columns = [cells - {"", *_USUAL_GAPS} for cells in columns]
    marks = [set(map(decimal_marks_of, cells)) for cells in columns]
    seen = set().union(*marks) & {".", ","}
    decimal = reading.options.decimal or ("." if "," not in seen and (seen or delimiter == ",") else None)
    if decimal != "." or reading.options.missing:
        return {}
    reading.decimal_marks |= seen
    as_text = wanted_as(reading.options.categorical)
    return {
        at: pl.Int32 if all(map(str.isdigit, columns[at])) else pl.Float64
        for at, found in enumerate(marks)
        if "" not in found and not as_text(layout.names[at]) and not names_diagnoses(layout.names[at])
    }
