"""The splitting of delimited text into cells, row by row. It is slow, and so is kept for samples and untidy files."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from cardiorules.errors import InputError
from cardiorules.readers.footer import TAIL_ROWS, count_footer
from cardiorules.readers.header import Cells
from cardiorules.readers.layout import HEAD_ROWS, Layout
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import is_number

SAMPLE_BYTES = 2**20
"""How much of a file is looked at to learn its shape."""
IF_BASKETS = "If each line is a list of items, send `format=baskets`."
"""The end of an error that a file of baskets causes when it is read as a table."""

_DELIMITERS = "\t;|,"


def split_rows(data: bytes, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Split UTF-8 `data` at `delimiter`, and yield each row's stripped cells and the line on which it ends."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="\n")
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield [cell.strip() for cell in row], line
    except csv.Error:
        raise InputError("file", f"A quotation mark on line {line + 1} is not closed, or a cell is endless.") from None


def find_delimiter(data: bytes) -> str:
    """Find the delimiter that splits the most rows of `data` alike. The comma, also a decimal mark, loses a tie."""
    line_end = data.find(b"\n", SAMPLE_BYTES // 16)
    sample_size = SAMPLE_BYTES if line_end < 0 else min(line_end + 1, SAMPLE_BYTES)
    sample = data[:sample_size]

    rows_alike = {}
    for delimiter in _DELIMITERS:
        head = islice(split_rows(sample, delimiter), HEAD_ROWS)
        try:
            rows_by_width = Counter(len(row) for row, _ in head if any(row))
        except InputError:
            continue
        split_counts = [row_count for width, row_count in rows_by_width.items() if width > 1]
        # Titles and notes stay unsplit, so a few more rows than half may.
        splits_enough = 2 * rows_by_width[1] < rows_by_width.total() + 8
        if split_counts and splits_enough:
            rows_alike[delimiter] = max(split_counts)
    if not rows_alike and _is_parted_by_spaces(sample):
        return " "
    return max(rows_alike, key=lambda delimiter: rows_alike[delimiter], default=",")


def _is_parted_by_spaces(sample: bytes) -> bool:
    """Tell whether spaces split every row alike, as R writes a table, and not just the phrases of one column."""
    try:
        rows = [[cell for cell in row if cell] for row, _ in islice(split_rows(sample, " "), HEAD_ROWS) if any(row)]
    except InputError:
        return False
    widths = {len(row) for row in rows[1:]}
    if len(widths) != 1 or len(rows[0]) < 2 or widths.pop() - len(rows[0]) not in (0, 1):
        return False
    return b'" "' in sample or any(map(is_number, rows[1]))


def last_rows(data: bytes, body_offset: int, delimiter: str) -> list[Cells]:
    """Split the last `TAIL_ROWS` lines of `data` at `delimiter`, going back no further than byte `body_offset`."""
    start = len(data)
    for _ in range(TAIL_ROWS):
        previous_line_end = data.rfind(b"\n", body_offset, max(start - 1, 0))
        start = max(previous_line_end + 1, body_offset)
    return [row for row, _ in split_rows(data[start:], delimiter)]


def regular_body(data: bytes, delimiter: str, layout: Layout, reading: Reading) -> bytes:
    """Rewrite a file as its rows of data alone, with the same number of cells in each.

    Args:
        data: The whole file.
        delimiter: The character between cells, which is kept.
        layout: The file's column names and first row of data.
        reading: Says whether rows may end early, and is told of the footer.
    """
    width = len(layout.names)
    named_width = max((position + 1 for position, name in enumerate(layout.names) if name), default=0)
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    for row, line in _body_rows(data, delimiter, layout, reading):
        _check_quoted_lines(row, line, delimiter, width)
        if any(row[width:]):
            remedy = f"Put cells that contain {delimiter!r} in quotation marks, or check `delimiter` and `header_row`."
            remedy += f" {IF_BASKETS}"
            raise InputError("file", f"Line {line} has {len(row)} cells and the header has {width}. {remedy}")
        if any(row) and len(row) < named_width and not reading.options.short_rows:
            remedy = f"If its last cells are simply empty, send `short_rows=true`. {IF_BASKETS}"
            raise InputError("short_rows", f"Line {line} has {len(row)} cells and the header has {width}. {remedy}")
        padding = [""] * (width - len(row))
        writer.writerow(row[:width] + padding)
    return output.getvalue().encode()


def _body_rows(data: bytes, delimiter: str, layout: Layout, reading: Reading) -> Iterator[tuple[list[str], int]]:
    """Yield the rows of data with their lines. The last rows are held back until the footer among them is known."""
    held: deque[tuple[list[str], int]] = deque()
    for row_and_line in islice(split_rows(data, delimiter), layout.body_start, None):
        held.append(row_and_line)
        if len(held) > TAIL_ROWS:
            yield held.popleft()
    footer_rows = count_footer([row for row, _ in held], len(layout.names), reading)
    yield from islice(held, len(held) - footer_rows)


def _check_quoted_lines(row: Cells, line: int, delimiter: str, width: int) -> None:
    """Refuse a row if every line inside its quotation marks would make a whole row by itself."""
    line_breaks = sum(cell.count("\n") for cell in row)
    if not line_breaks or width <= 2:
        return
    quoted_delimiters = sum(cell.count(delimiter) for cell in row if "\n" in cell)
    if quoted_delimiters >= line_breaks * (width - 1):
        first_line = line - line_breaks
        raise InputError("file", f"A quotation mark on line {first_line} swallows whole rows. Close or remove it.")
