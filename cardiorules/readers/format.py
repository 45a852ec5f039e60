"""The description of a file format."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from cardiorules.readers.reading import Reading


@dataclass(frozen=True, kw_only=True)
class Format:
    """A file format: its names, how it is recognised, how it is read, and the options that it takes.

    Attributes:
        names: The values of the `format` option that ask for it. A recognised file is reported under the first.
        is_text: Whether the file is decoded first, so that `recognises` and `read` get UTF-8 with line feeds.
        recognises: Tells whether a file's content is in this format. None if the format must be asked for by name.
        read: Turns the file into a frame, and records in the reading what it chose.
        finish: Turns that frame into the table, usually by typing its cells. None if it is the table already.
        options: The fields of `ReadOptions` that apply to this format. The reading sees the others at their defaults.
    """

    names: tuple[str, ...]
    is_text: bool
    recognises: Callable[[bytes], bool] | None
    read: Callable[[bytes, Reading], pl.DataFrame]
    finish: Callable[[pl.DataFrame, Reading], pl.DataFrame] | None
    options: tuple[str, ...]


def starts_with(*signatures: bytes) -> Callable[[bytes], bool]:
    """Make a test that recognises a file by any of these first bytes."""
    return lambda data: data.startswith(signatures)
