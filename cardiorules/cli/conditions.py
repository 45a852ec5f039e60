"""Outcomes and conditions as they are typed on a command line, such as `num>0` or `site=north,south`."""

import re
from collections.abc import Sequence

import click

from cardiorules.runtime.values import Json

_OPERATOR = re.compile(r"<=|>=|!=|==|=|<|>")


def read_condition(text: str, dataset: Json) -> Json:
    """Read COLUMN, an operator and a value. After `=`, values with commas between them mean any of them."""
    condition = _read(text, dataset)
    if condition["value"] is None:
        raise click.UsageError(f"Write {text!r} as a column, an operator and a value, such as 'age>=55'.")
    return condition


def read_outcome(texts: Sequence[str], dataset: Json) -> Json:
    """Read one column or condition, or several conditions of which any is the event."""
    if len(texts) == 1:
        return _read(texts[0], dataset)
    return {"any": [read_condition(text, dataset) for text in texts]}


def read_columns(texts: Sequence[str], dataset: Json) -> list[str]:
    """Read columns, which may have commas between them."""
    names = {column["name"] for column in dataset["columns"]}
    return [name.strip() for text in texts for name in ([text] if text in names else text.split(","))]


def _read(text: str, dataset: Json) -> Json:
    """A condition, or a column alone. A column's own name may have an operator in it, and so may a value."""
    columns = {column["name"].casefold(): column for column in dataset["columns"]}
    operators = list(_OPERATOR.finditer(text))
    if text.casefold() in columns or not operators:
        return {"column": text, "value": None}
    after_a_column = [found for found in operators if text[: found.start()].strip().casefold() in columns]
    operator = after_a_column[-1] if after_a_column else operators[0]

    name = text[: operator.start()].strip()
    op = "=" if operator[0] == "==" else operator[0]
    value = text[operator.end() :].strip()
    column = columns.get(name.casefold(), {})
    if op == "=" and column.get("type") == "items":
        return {"column": name, "op": "contains", "value": value}
    if op == "=" and "," in value and value not in (column.get("levels") or ()):
        return {"column": name, "op": "in", "value": [part.strip() for part in value.split(",")]}
    return {"column": name, "op": op, "value": value or None}
