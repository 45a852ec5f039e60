"""The steps that every file goes through: unpacking, finding its format, reading and finishing."""

import gzip
import io
import zlib

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.format import Format
from cardiorules.readers.formats import baskets, delimited, excel
from cardiorules.readers.limits import read_unpacked
from cardiorules.readers.long_table import check_basket_options
from cardiorules.readers.options import ReadOptions
from cardiorules.readers.reading import Reading
from cardiorules.readers.registry import format_named, recognise
from cardiorules.readers.text import decode

_GZIP_SIGNATURE = b"\x1f\x8b"
_MOST_GZIP_LAYERS = 2


def read_table(data: bytes, reading: Reading | None = None) -> pl.DataFrame:
    """Read a file of any known format as a table of typed columns.

    Args:
        data: The file's content, gzipped or not.
        reading: Brings the uploader's options and the site's code lists, and is told what was chosen and noticed.

    Raises:
        InputError: The file is damaged or too large, or it can be read in more than one way.
    """
    if reading is None:
        reading = Reading(ReadOptions())
    for _ in range(_MOST_GZIP_LAYERS):
        data = _unpack(data, reading)
    excel.refuse_old_workbook(data)

    file_format, data = _find_format(data, reading)
    reading.options = reading.options.keeping(file_format.options)
    check_basket_options(reading.options)

    frame = file_format.read(data, reading)
    if file_format.finish is None:
        return frame
    return file_format.finish(frame, reading)


def _unpack(data: bytes, reading: Reading) -> bytes:
    """Take off a layer of gzip, if there is one."""
    if not data.startswith(_GZIP_SIGNATURE):
        return data
    reading.choices["compression"] = "gzip"
    try:
        return read_unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), len(data))
    except (OSError, EOFError, zlib.error):
        raise InputError("file", "The gzip data are damaged or cut short. Pack the file again.") from None


def _find_format(data: bytes, reading: Reading) -> tuple[Format, bytes]:
    """Return the file's format, and its content as that format wants it: decoded if it is text."""
    name = reading.options.format
    if name in baskets.FORMAT.names and reading.options.item:
        # Baskets with an `item` column are a long table, which may come in any format.
        name = None

    file_format = format_named(name) if name else recognise(data, is_text=False)
    if file_format is None or file_format.is_text:
        data = decode(data, reading)
    if file_format is None:
        file_format = recognise(data, is_text=True) or delimited.FORMAT
    reading.choices["format"] = name or file_format.names[0]
    return file_format, data
