"""The list of file formats, and how one is chosen from it."""

import re

from cardiorules.errors import InputError, suggestion
from cardiorules.readers.format import Format
from cardiorules.readers.formats import arff, baskets, delimited, excel, fhir_bulk, json_records, parquet, statistical

FORMATS = (
    delimited.FORMAT,
    excel.FORMAT,
    excel.OLD_FORMAT,
    arff.FORMAT,
    parquet.FORMAT,
    json_records.FORMAT,
    *statistical.FORMATS,
    baskets.FORMAT,
    fhir_bulk.FORMAT,
)
"""Every format. Where two recognise a file the later one wins, so a special case goes below the general one."""

FORMAT_NAMES = tuple(name for file_format in FORMATS for name in file_format.names)

_OTHER_FILES = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff",
    "a web page or XML, whatever its name": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)",
    "packed with something other than zip or gzip": rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
    "an R data file": rb"RD[XA]\d\n|X\n\0\0",
    "a Feather or Arrow file": rb"ARROW1|FEA1",
    "a database": rb"SQLite format 3|\0\x01\0\0Standard (Jet|ACE)",
    "a SAS file made by PROC CPORT": rb"\*\*COMPRESSED\*\*",
}
"""The first bytes of files that people take for tables. Decoding them would blame their encoding."""


def refuse_other_files(data: bytes) -> None:
    """Refuse a file of a well-known kind that no format reads, by the name of that kind."""
    for kind, start in _OTHER_FILES.items():
        if re.match(start, data):
            raise InputError("file", f"This file is {kind}, which cannot be read. Save the table as CSV or .xlsx.")


def format_named(name: str) -> Format:
    """Find the format that has this name."""
    for file_format in FORMATS:
        if name in file_format.names:
            return file_format
    raise InputError("format", f"There is no format {name!r}. {suggestion(name, FORMAT_NAMES)}")


def recognise(data: bytes, *, is_text: bool) -> Format | None:
    """Find a file's format from its content, or None if no format recognises it.

    Args:
        data: The file's content.
        is_text: Whether the content has been decoded. If so the text formats are tried, and if not the others.
    """
    for file_format in reversed(FORMATS):
        if file_format.is_text == is_text and file_format.recognises and file_format.recognises(data):
            return file_format
    return None
