"""How large an upload may be. Each limit is checked before the memory is spent."""

from typing import Protocol

from cardiorules.errors import TooLargeError

MAX_BYTES = 2 * 2**30
MAX_PARSED_BYTES = 256 * 2**20
"""For ARFF and JSON, which become a Python object a cell."""
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_NAME_LENGTH = 500
_MAX_PACKING = 200
_ALWAYS_UNPACKED = 64 * 2**20


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise TooLargeError("file", f"The table has more than {MAX_COLUMNS:,} columns. Leave some out.")
    if rows * columns > most_cells:
        raise TooLargeError("file", f"The table has more than {most_cells:,} cells. Send fewer rows or columns.")


def check_parsed_size(data: bytes) -> None:
    if len(data) > MAX_PARSED_BYTES:
        raise TooLargeError("file", f"ARFF and JSON are read up to {MAX_PARSED_BYTES >> 20} MiB. Send CSV or Parquet.")


def most_unpacked(packed: int) -> int:
    return min(MAX_BYTES, max(_ALWAYS_UNPACKED, _MAX_PACKING * packed))


def check_unpacked(size: int, packed: int) -> None:
    if size > most_unpacked(packed):
        limit = f"{MAX_BYTES >> 30} GiB or {_MAX_PACKING} times its size"
        raise TooLargeError("file", f"The file unpacks to more than {limit}. Send it unpacked, or as Parquet.")


def read_unpacked(stream: _Readable, packed: int) -> bytes:
    data = stream.read(most_unpacked(packed) + 1)
    check_unpacked(len(data), packed)
    return data
