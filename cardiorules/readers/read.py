"""The steps that every table goes through, from a file or from a frame: unpacking, reading and finishing."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format
from cardiorules.readers.formats import baskets, delimited
from cardiorules.readers.levels import with_declared_levels, with_ordered_levels
from cardiorules.readers.long_table import check_basket_options
from cardiorules.readers.options import ReadOptions, load_options
from cardiorules.readers.packing import unpack
from cardiorules.readers.reading import Reading
from cardiorules.readers.registry import FORMAT_NAMES, format_named, recognise, refuse_other_files
from cardiorules.readers.text import decode
from cardiorules.tables.frames import as_polars, ordered_columns
from cardiorules.tables.table import Table

GENERAL_OPTIONS = ("member", "ordered")
"""The options that apply whatever the format."""


def read_table(data: bytes, reading: Reading | None = None) -> pl.DataFrame:
    """Read a file of any known format as a table of typed columns.

    Args:
        data: The file's content, packed or not.
        reading: Brings the uploader's options and the site's code lists, and is told what was chosen and noticed.

    Raises:
        InputError: The file is damaged or too large, or it can be read in more than one way.
    """
    if reading is None:
        reading = Reading(ReadOptions())
    file_format, data = _find_format(unpack(data, reading), reading)
    reading.options = reading.options.keeping([*file_format.options, *GENERAL_OPTIONS])
    check_basket_options(reading.options)

    try:
        frame = file_format.read(data, reading)
    except BaseException as error:
        # Each library written in Rust has a class of its own for a panic, and none is an `Exception`.
        if type(error).__name__ != "PanicException":
            raise
        raise InputError("file", f"This {reading.choices['format']} file is damaged. Save it again.") from None
    if file_format.finish is not None:
        frame = file_format.finish(with_declared_levels(frame, reading), reading)
    return with_ordered_levels(frame, reading)


def read_frame(frame: Any, reading: Reading) -> pl.DataFrame:
    """Type the columns of a caller's frame, just as an upload of it would be.

    Args:
        frame: A polars or pandas frame, a dict of columns, or a list of records.
        reading: Brings the options, and is told what was chosen and noticed.
    """
    reading.options = reading.options.keeping([*CELL_OPTIONS, *GENERAL_OPTIONS])
    check_basket_options(reading.options)
    reading.ordered.update(ordered_columns(frame))
    cells = with_declared_levels(as_polars(frame), reading)
    return with_ordered_levels(table_of_cells(cells, reading), reading)


def table_of(source: Any, options: Mapping[str, Any] | None = None) -> Table:
    """Read what a caller of the library gives as a table. What an upload would warn of is a Python warning.

    Args:
        source: A file's path or its bytes, or anything that `read_frame` takes.
        options: The options of an upload, by name.
    """
    reading = Reading(load_options(options or {}, FORMAT_NAMES))
    if isinstance(source, str | os.PathLike):
        source = Path(source).read_bytes()
    frame = read_table(source, reading) if isinstance(source, bytes) else read_frame(source, reading)
    for notice in reading.notices:
        warnings.warn(notice.message, stacklevel=3)
    return reading.as_table(frame)


def _find_format(data: bytes, reading: Reading) -> tuple[Format, bytes]:
    """Return the file's format, and its content as that format wants it: decoded if it is text."""
    name = reading.options.format
    if name in baskets.FORMAT.names and reading.options.item:
        # Baskets with an `item` column are a long table, which may come in any format.
        name = None

    file_format = format_named(name) if name else recognise(data, is_text=False)
    if file_format is None:
        refuse_other_files(data)
    if file_format is None or file_format.is_text:
        data = decode(data, reading)
    if file_format is None:
        file_format = recognise(data, is_text=True) or delimited.FORMAT
    reading.choices["format"] = name or file_format.names[0]
    return file_format, data
