"""How large an upload may be. Each limit is checked before the memory is spent."""

from typing import Protocol

from cardiorules.errors import TooLargeError

MAX_BYTES = 2 * 2**30
MAX_PARSED_BYTES = 256 * 2**20
"""The limit for formats such as ARFF and JSON, in which every cell becomes a Python object."""
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_NAME_LENGTH = 500
_MAX_PACKING = 200
_ALWAYS_UNPACKED = 64 * 2**20
_ALWAYS_READ_TEXT = 256 * 2**20
"""Higher than `_ALWAYS_UNPACKED`, since a column of a few levels packs far better than a file does."""


class _Readable(Protocol):
    """A stream of bytes."""

    def read(self, size: int, /) -> bytes: ...


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    """Refuse a table of this many rows and columns if it is too wide, or has more than `most_cells` cells."""
    if columns > MAX_COLUMNS:
        raise TooLargeError("file", f"The table has more than {MAX_COLUMNS:,} columns. Leave some out.")
    if rows * columns > most_cells:
        raise TooLargeError("file", f"The table has more than {most_cells:,} cells. Send fewer rows or columns.")


def check_parsed_size(data: bytes) -> None:
    """Refuse a file that is too large to be parsed into Python objects."""
    if len(data) > MAX_PARSED_BYTES:
        raise TooLargeError("file", f"ARFF and JSON are read up to {MAX_PARSED_BYTES >> 20} MiB. Send CSV or Parquet.")


def check_unpacked(unpacked_size: int, packed_size: int) -> None:
    """Refuse an upload of `packed_size` bytes if `unpacked_size` bytes is more than it may unpack to."""
    if unpacked_size > _most_unpacked(packed_size):
        limit = f"{MAX_BYTES >> 30} GiB or {_MAX_PACKING} times its size"
        raise TooLargeError("file", f"The file unpacks to more than {limit}. Send it unpacked, or as Parquet.")


def most_text(packed_size: int) -> int:
    """Return how many bytes of text the cells of a file of `packed_size` bytes may hold."""
    return min(MAX_BYTES, max(_ALWAYS_READ_TEXT, _MAX_PACKING * packed_size))


def check_text(text_size: int, packed_size: int) -> None:
    """Refuse a file of `packed_size` bytes if its cells may not hold `text_size` bytes of text."""
    if text_size > most_text(packed_size):
        limit = f"{most_text(packed_size) >> 20:,} MiB of text, the limit for a file of its size"
        raise TooLargeError("file", f"The cells hold more than {limit}. Leave out the columns of free text.")


def read_unpacked(stream: _Readable, packed_size: int) -> bytes:
    """Read a stream that unpacks an upload of `packed_size` bytes, and refuse it as soon as it passes the limit."""
    data = stream.read(_most_unpacked(packed_size) + 1)
    check_unpacked(len(data), packed_size)
    return data


def _most_unpacked(packed_size: int) -> int:
    allowed = max(_ALWAYS_UNPACKED, _MAX_PACKING * packed_size)
    return min(MAX_BYTES, allowed)
