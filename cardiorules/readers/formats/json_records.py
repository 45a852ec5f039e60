"""JSON and JSON Lines: a list of flat records, on its own or as the one list in an object; or a record a line."""

import re
from typing import Any

import orjson
import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.cells import CELL_OPTIONS, table_of_cells
from cardiorules.readers.format import Format
from cardiorules.readers.limits import check_parsed_size, check_shape
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import Json, Value, plain_number

_START = re.compile(rb'\s*(?:\[\s*[{\[\]]|\{\s*["}])')


def _recognises(data: bytes) -> bool:
    return _START.match(data) is not None


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    check_parsed_size(data)
    records = _records_in(_parse(data, reading))
    names = list(dict.fromkeys(name for record in records for name in record))
    check_shape(len(records), len(names))
    columns = []
    for name in names:
        values = [record.get(name) for record in records]
        columns.append(_column(name, values))
    return pl.DataFrame(columns)


def _parse(data: bytes, reading: Reading) -> Any:
    """Parse the file as one JSON value, or as JSON Lines if it goes on after a first line that closes an object."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        first_line = data.lstrip().split(b"\n", 1)[0]
        if error.lineno == 1 or not first_line.rstrip().endswith(b"}"):
            raise InputError("file", f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    reading.choices["format"] = "jsonl"
    return _parse_lines(data)


def _parse_lines(data: bytes) -> list[Any]:
    values = []
    for number, line in enumerate(data.split(b"\n"), 1):
        if not line.strip():
            continue
        try:
            values.append(orjson.loads(line))
        except orjson.JSONDecodeError as error:
            raise InputError("file", f"Line {number} is not valid JSON: {error.msg}.") from None
    return values


def _records_in(content: Any) -> list[Json]:
    """Find the records in a parsed file. An object that does not wrap exactly one list is itself the only record."""
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        content = lists[0] if len(lists) == 1 else [content]
    if not isinstance(content, list) or not all(isinstance(record, dict) for record in content):
        raise InputError("file", "JSON must be a list of records, each an object from column name to value.")
    return content


def _column(name: str, values: list[Any]) -> pl.Series:
    """Make a column of the type that its values share, or of text if they are of several types."""
    types = set(map(type, values)) - {type(None)}
    if types == {list} and _are_baskets(values):
        baskets = [None if items is None else list(map(str, items)) for items in values]
        return pl.Series(name, baskets, dtype=pl.List(pl.String))
    if types & {list, dict}:
        raise InputError("file", f"{name!r} holds nested data. A cell is a single value, or a list of items.")
    if types == {bool}:
        return pl.Series(name, values, dtype=pl.Boolean)
    if types == {str}:
        return pl.Series(name, values, dtype=pl.String)
    if types and types <= {int, float}:
        return pl.Series(name, values, dtype=pl.Float64)
    return pl.Series(name, [_as_text(value) for value in values], dtype=pl.String)


def _are_baskets(lists: list[list[Any] | None]) -> bool:
    return all(isinstance(item, str | int) for items in lists if items for item in items)


def _as_text(value: Value | None) -> str | None:
    if value is None:
        return None
    if isinstance(value, float):
        return str(plain_number(value))
    return str(value)


FORMAT = Format(
    names=("json", "jsonl"),
    is_text=True,
    recognises=_recognises,
    read=_read,
    finish=table_of_cells,
    options=("encoding", *CELL_OPTIONS),
)
