"""The list of file formats, and how one is chosen from it."""

from cardiorules.errors import InputError, suggestion
from cardiorules.readers.format import Format
from cardiorules.readers.formats import arff, baskets, delimited, excel, fhir_bulk, json_records, parquet, spss

FORMATS = (
    delimited.FORMAT,
    excel.FORMAT,
    arff.FORMAT,
    parquet.FORMAT,
    json_records.FORMAT,
    spss.FORMAT,
    baskets.FORMAT,
    fhir_bulk.FORMAT,
)
"""Every format. Where two recognise a file the later one wins, so a special case goes below the general one."""

FORMAT_NAMES = tuple(name for file_format in FORMATS for name in file_format.names)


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
