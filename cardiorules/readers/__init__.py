"""From a file, as people save it, to a typed frame; or an error that names the cause and the option that settles it."""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers import baskets, delimited, excel, structured
from cardiorules.readers.cells import type_columns
from cardiorules.readers.limits import read_unpacked
from cardiorules.readers.reading import Reading, ReadOptions
from cardiorules.readers.text import decode

_BINARY: dict[str, Callable[[bytes, Reading], pl.DataFrame]] = {
    "xlsx": excel.read,
    "parquet": structured.read_parquet,
    "sav": structured.read_spss,
}
_TEXT: dict[str, Callable[[bytes, Reading], pl.DataFrame]] = {
    "csv": delimited.read,
    "tsv": delimited.read,
    "baskets": baskets.read_lines,
    "arff": structured.read_arff,
    "json": structured.read_json,
    "jsonl": structured.read_json,
}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet", b"$FL2": "sav", b"$FL3": "sav"}
_ARFF = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\b", re.IGNORECASE)
_JSON = re.compile(rb'\s*(?:\[\s*[{\[\]]|\{\s*["}])')


def read_table(data: bytes, reading: Reading | None = None) -> pl.DataFrame:
    """`reading` brings the uploader's options, and is told what was chosen."""
    reading = reading or Reading(ReadOptions())
    data = unpack(data, reading)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("file", "This is an old or password-protected Excel file. Save it as plain .xlsx or as CSV.")
    options = reading.options
    if (options.basket is None) != (options.item is None):
        raise InputError("basket", "For a long table of baskets, name both the `basket` column and the `item` column.")
    if options.item:
        reading.options = replace(options, categorical=[*options.categorical, options.item])
    kind = (None if options.item and options.format == "baskets" else options.format) or _SIGNATURES.get(data[:4])
    if kind not in _BINARY:
        data = decode(data, reading)
        kind = kind or ("arff" if _ARFF.match(data) else "json" if _JSON.match(data) else "csv")
    reading.choices["format"] = kind
    frame = type_columns((_BINARY | _TEXT)[kind](data, reading), reading)
    if kind == "baskets":
        return baskets.gather(frame, "line", baskets.ITEMS).drop("line")
    return baskets.gather(frame, options.basket, options.item) if options.basket and options.item else frame


def unpack(data: bytes, reading: Reading) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    reading.choices["compression"] = "gzip"
    try:
        return read_unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), len(data))
    except (OSError, EOFError, zlib.error):
        raise InputError("file", "The gzip data are damaged or cut short. Pack the file again.") from None
