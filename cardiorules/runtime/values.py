"""A cell's value, and how two spellings of one value are recognised."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

Value = str | int | float | bool
Json = dict[str, Any]
"""A JSON object on its way in or out. Inside the engine, options and results have types of their own."""


def plain_number(number: float) -> int | float:
    """A Python number that prints exactly, and without `.0` when it is whole."""
    is_whole = abs(number) < 2**53 and number == int(number)
    return int(number) if is_whole else float(number)


def finite_or_none(number: float) -> float | None:
    """A number as JSON can hold it: infinity and NaN are null."""
    return float(number) if math.isfinite(number) else None


def loose_key(value: Value) -> Value:
    """A key that is equal for `1`, `1.0`, `"1"` and `"true"`, and for words that differ only in case or padding."""
    if not isinstance(value, str):
        return value
    text = value.strip().casefold()
    try:
        number = float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text
    return number if math.isfinite(number) else text


def as_json(value: Any) -> Any:
    """A fresh copy of a value in JSON's types, which shares nothing with it. An object's own `to_json` comes first."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    return value
