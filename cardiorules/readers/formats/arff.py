"""Weka's ARFF files."""

import re

import arff
import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format
from cardiorules.readers.limits import check_parsed_size, check_shape
from cardiorules.readers.reading import Reading

_START = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\b", re.IGNORECASE)
_DATA_KEYWORD = re.compile(r"^[ \t]*@data\b", re.IGNORECASE | re.MULTILINE)
_PADDED_KEYWORD = re.compile(r"^[ \t]*(@\w+)[ \t]+", re.MULTILINE)
# The first group is all of a line before a comment, which a `%` in quotation marks does not begin.
_END_COMMENT = re.compile(r"""^((?:[^%'"\n]++|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")++)%.*""", re.MULTILINE)
_LAST_COMMA = re.compile(r"^(.*),[ \t]*$", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^@attribute ", re.IGNORECASE | re.MULTILINE)
_TIGHT_LEVELS = re.compile(r"^(@attribute [^\s{]+)\{", re.IGNORECASE | re.MULTILINE)
_INTEGER_OR_DATE = re.compile(
    r"""@attribute\s+(?P<name>'[^'\n]*'|"[^"\n]*"|\S+)\s+(?P<type>integer|date)\b.*""", re.IGNORECASE
)


def _recognises(data: bytes) -> bool:
    return _START.match(data) is not None


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    check_parsed_size(data)
    decoder = arff.ArffDecoder()
    try:
        content = decoder.decode(_plain(data.decode()), return_type=arff.DENSE_GEN)
        check_shape(data.count(b"\n"), len(content["attributes"]))
        rows = list(content["data"])
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        line = getattr(decoder, "_current_line", "?")
        raise InputError("file", f"Line {line} does not follow the ARFF header ({type(error).__name__}).") from None

    columns = []
    for position, (name, declared_type) in enumerate(content["attributes"]):
        values = [row[position] for row in rows]
        columns.append(pl.Series(name, values, dtype=_dtype_of(declared_type)))
        reading.declared_text.add(name)
        if isinstance(declared_type, list):
            reading.declared_levels[name] = declared_type
            reading.unordered.add(name)
    return pl.DataFrame(columns)


def _dtype_of(declared_type: str | list[str | None]) -> pl.DataType:
    """Choose the type for an attribute, which is declared by a type's name or by a list of levels."""
    if isinstance(declared_type, list):
        levels = dict.fromkeys(level for level in declared_type if level is not None)
        return pl.Enum(list(levels))
    return pl.String() if declared_type == "STRING" else pl.Float64()


def _plain(text: str) -> str:
    """Rewrite a file without what the `arff` library cannot read: end comments, last commas, padding and some types."""
    header, *body = _DATA_KEYWORD.split(text, maxsplit=1)
    header = _END_COMMENT.sub(r"\1", header)
    header = _INTEGER_OR_DATE.sub(_retype, header)
    header = _PADDED_KEYWORD.sub(r"\1 ", header)
    header = _TIGHT_LEVELS.sub(r"\1 {", header)
    if not body:
        return header
    width = len(_ATTRIBUTE.findall(header))
    rows = _END_COMMENT.sub(r"\1", body[0])
    # With one comma fewer than there are columns, the last stands before an empty cell.
    rows = _LAST_COMMA.sub(lambda row: row[1] if row[0].count(",") >= width else row[0], rows)
    return f"{header}@data{rows}"


def _retype(attribute: re.Match[str]) -> str:
    # The library cuts `integer` values to whole numbers, which Weka does not, and knows no dates.
    new_type = "string" if attribute["type"].lower() == "date" else "real"
    return f"@attribute {attribute['name']} {new_type}"


FORMAT = Format(
    names=("arff",),
    is_text=True,
    recognises=_recognises,
    read=_read,
    finish=table_of_cells,
    options=("encoding", *CELL_OPTIONS),
)
