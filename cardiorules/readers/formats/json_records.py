"""JSON and JSON Lines: flat records, in a list or one a line; or columns, as pandas and R write them."""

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

_Columns = dict[str, list[Any]]

_NOT_A_TABLE = "JSON must be a list of records, each an object from column name to value, or an object of columns."
_START = re.compile(rb'\s*(?:\[\s*[{\[\]]|\{\s*["}])')


def _recognises(data: bytes) -> bool:
    return _START.match(data) is not None


def _read(data: bytes, reading: Reading) -> pl.DataFrame:
    check_parsed_size(data)
    columns = _columns_in(_parse(data, reading))
    return pl.DataFrame([_column(name, values) for name, values in columns.items()])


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


def _columns_in(content: Any) -> _Columns:
    """Find the table in a parsed file, as each column's values."""
    if not isinstance(content, dict):
        return _columns_of_records(content)
    lists = [value for value in content.values() if isinstance(value, list)]
    lists_of_records = [values for values in lists if values and isinstance(values[0], dict)]
    if len(lists_of_records) == 1:
        return _columns_of_records(lists_of_records[0])
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        return _columns_of_rows(content["columns"], content["data"])
    if content and len(lists) == len(content):
        if len(set(map(len, lists))) > 1:
            raise InputError("file", "The JSON holds a list for each column, but they differ in length.")
        return content
    if content and all(isinstance(value, dict) for value in content.values()):
        return _columns_of_objects(content)
    if lists:
        raise InputError("file", _NOT_A_TABLE)
    return _columns_of_records([content])


def _columns_of_records(records: Any) -> _Columns:
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError("file", _NOT_A_TABLE)
    names = list(dict.fromkeys(name for record in records for name in record))
    check_shape(len(records), len(names))
    return {name: [record.get(name) for record in records] for name in names}


def _columns_of_rows(names: list[Any], rows: list[Any]) -> _Columns:
    """Read `{"columns": [...], "data": [[...], ...]}`."""
    is_regular = all(isinstance(row, list) and len(row) == len(names) for row in rows)
    if not is_regular or len(set(map(str, names))) < len(names):
        raise InputError("file", "`columns` must have distinct names, and each row of `data` a value for each.")
    return {str(name): [row[position] for row in rows] for position, name in enumerate(names)}


def _columns_of_objects(content: dict[str, Json]) -> _Columns:
    """Read an object of objects. Its outer keys name either the columns or the rows."""
    inner_keys = list(dict.fromkeys(key for inner in content.values() for key in inner))
    outer_are_rows = _are_row_keys(list(content))
    if outer_are_rows == _are_row_keys(inner_keys):
        cause = "The JSON is an object of objects, and either level could name the columns."
        raise InputError("file", f'{cause} Save a list of records, as pandas does with `orient="records"`.')
    if outer_are_rows:
        return _columns_of_records(list(content.values()))
    check_shape(len(inner_keys), len(content))
    return {name: [column.get(key) for key in inner_keys] for name, column in content.items()}


def _are_row_keys(keys: list[str]) -> bool:
    """Tell whether keys differ only in their digits, as row numbers and patients' numbers do."""
    return len({re.sub("[0-9]+", "0", key) for key in keys}) == 1 and any(map(str.isdigit, keys[0]))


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
