"""Formats that name and type their own columns: Parquet, SPSS, ARFF and JSON."""

import io
import re
from collections.abc import Sequence
from typing import Any

import arff
import orjson
import polars as pl
import pyreadstat

from cardiorules.errors import InputError
from cardiorules.readers.limits import check_parsed_size, check_shape
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import plain_number

_DATA = re.compile(r"^[ \t]*@data\b", re.IGNORECASE | re.MULTILINE)
_KEYWORD = re.compile(r"^[ \t]*(@\w+)[ \t]+", re.MULTILINE)
_RETYPED = re.compile(r"""@attribute\s+('[^'\n]*'|"[^"\n]*"|\S+)\s+(integer|date)\b.*""", re.IGNORECASE)


def read_parquet(data: bytes, reading: Reading) -> pl.DataFrame:
    try:
        source = pl.scan_parquet(io.BytesIO(data))
        schema = source.collect_schema()
        check_shape(source.select(pl.len()).collect().item(), len(schema))
        for name, dtype in schema.items():
            cell = dtype.inner if isinstance(dtype, pl.List) else dtype
            if cell.is_nested() or cell == pl.Binary:
                raise InputError(
                    "file", f"{name!r} holds records or bytes. A cell is a single value, or a list of items."
                )
        return source.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("file", "This is not a readable Parquet file. It may be cut short.") from None


def read_spss(data: bytes, reading: Reading) -> pl.DataFrame:
    """User-defined missing values are missing. A column whose every value has a label is read as those labels."""
    options: dict[str, Any] = {"output_format": "polars", "encoding": reading.options.encoding}
    try:
        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True, **options)
        check_shape(about.number_rows or 0, about.number_columns or 0)
        frame, about = pyreadstat.read_sav(io.BytesIO(data), **options)
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError):
        raise InputError("file", "This is not a readable SPSS .sav file. Save it again, or check `encoding`.") from None
    assert isinstance(frame, pl.DataFrame)
    labelled = {
        name: labels
        for name, labels in about.variable_value_labels.items()
        if reading.options.labels and set(frame[name].drop_nulls().unique()) <= labels.keys()
    }
    reading.choices["labelled"] = list(labelled)
    reading.declared.update(labelled)
    return frame.with_columns(
        frame[name].replace_strict(labels, default=None, return_dtype=pl.String) for name, labels in labelled.items()
    )


def read_arff(data: bytes, reading: Reading) -> pl.DataFrame:
    check_parsed_size(data)
    decoder = arff.ArffDecoder()
    try:
        content = decoder.decode(_with_known_types(data.decode()), return_type=arff.DENSE_GEN)
        check_shape(data.count(b"\n"), len(content["attributes"]))
        rows = list(content["data"])
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        line = getattr(decoder, "_current_line", "?")
        raise InputError("file", f"Line {line} does not follow the ARFF header ({type(error).__name__}).") from None
    columns = []
    for at, (name, kind) in enumerate(content["attributes"]):
        if isinstance(kind, list):
            dtype: pl.DataType = pl.Enum(list(dict.fromkeys(level for level in kind if level is not None)))
        else:
            dtype = pl.String() if kind == "STRING" else pl.Float64()
        reading.declared.add(name)
        columns.append(pl.Series(name, [row[at] for row in rows], dtype=dtype))
    return pl.DataFrame(columns)


def _with_known_types(text: str) -> str:
    """The library cuts `integer` values to whole numbers, which Weka does not, and knows no dates."""
    header, marker, body = _DATA.sub("\0", text, count=1).partition("\0")
    header = _RETYPED.sub(
        lambda found: f"@attribute {found[1]} {'string' if found[2].lower() == 'date' else 'real'}", header
    )
    return _KEYWORD.sub(r"\1 ", header) + marker.replace("\0", "@data") + body


def read_json(data: bytes, reading: Reading) -> pl.DataFrame:
    """A list of flat records, on its own or as the one list in an object; or a record a line."""
    check_parsed_size(data)
    try:
        content = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if error.lineno == 1 or not data.lstrip().split(b"\n", 1)[0].rstrip().endswith(b"}"):
            raise InputError("file", f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
        content, reading.choices["format"] = json_lines(data), "jsonl"
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        content = lists[0] if len(lists) == 1 else [content]
    if not isinstance(content, list) or not all(isinstance(record, dict) for record in content):
        raise InputError("file", "JSON must be a list of records, each an object from column name to value.")
    return frame_of_records(content)


def json_lines(data: bytes) -> list[Any]:
    records = []
    for number, line in enumerate(data.split(b"\n"), 1):
        try:
            records += [orjson.loads(line)] if line.strip() else []
        except orjson.JSONDecodeError as error:
            raise InputError("file", f"Line {number} is not valid JSON: {error.msg}.") from None
    return records


def frame_of_records(records: Sequence[dict[str, Any]]) -> pl.DataFrame:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_shape(len(records), len(names))
    return pl.DataFrame([_json_column(name, [record.get(name) for record in records]) for name in names])


def _json_column(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list} and all(isinstance(item, str | int) for items in values for item in items or ()):
        return pl.Series(name, [items and list(map(str, items)) for items in values], dtype=pl.List(pl.String))
    if kinds & {list, dict}:
        raise InputError("file", f"{name!r} holds nested data. A cell is a single value, or a list of items.")
    if len(kinds) == 1 or kinds == {int, float}:
        return pl.Series(name, values, dtype={bool: pl.Boolean, str: pl.String}.get(kinds.pop(), pl.Float64))
    spelt = (plain_number(value) if isinstance(value, float) else value for value in values)
    return pl.Series(name, [None if value is None else str(value) for value in spelt], dtype=pl.String)
