"""How an option is declared and checked. JSON types are taken strictly: "5" is not a number, and 1 is not true."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.errors import field_errors
from cardiorules.runtime.values import Json

AnyField = fields.Field[Any]


def option(check: AnyField, default: Any = dataclasses.MISSING) -> Any:
    """Declare an attribute of a dataclass as an option of a job.

    Args:
        check: The field that checks the option in a request, and describes it in the contract.
        default: The value where neither the request nor `check` gives one. It must be immutable.
    """
    metadata = {"check": check}
    if default is dataclasses.MISSING:
        return dataclasses.field(metadata=metadata)
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


def options_of(owner: Any) -> dict[str, AnyField]:
    """The options that a dataclass declares, each with the field that checks it."""
    return {field.name: field.metadata["check"] for field in dataclasses.fields(owner) if "check" in field.metadata}


def checked(schema: Schema, body: Mapping[str, Any]) -> Json:
    """The body as the schema loads it. Its first fault is raised as an `InputError`."""
    try:
        return dict(schema.load(body))
    except ValidationError as error:
        raise next(field_errors(error.messages)) from None


def about(description: str) -> dict[str, Any]:
    """The keyword arguments that give a field its description in the contract."""
    return {"metadata": {"description": description}}


class Number(fields.Float):
    """A number that is not written as text."""

    def _validated(self, value: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Count(fields.Integer):
    """A whole number. 5.0 is one; 5.5 and "5" are not."""

    def _validated(self, value: Any) -> int:
        has_fraction = isinstance(value, float) and not value.is_integer()
        if has_fraction or isinstance(value, str):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Switch(fields.Boolean):
    """`true` or `false`, and nothing that merely stands for them."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid", input=value)
        return value


class Scalar(AnyField):
    """A cell's value or, with `or_list`, a list of such values."""

    def __init__(self, or_list: bool = False, metadata: Json | None = None, **options: Any) -> None:
        self.or_list = or_list
        types = ["string", "number", "boolean"]
        shape: Json = {"type": [*types, "array"], "items": {"type": types}} if or_list else {"type": types}
        super().__init__(metadata=shape | (metadata or {}), **options)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        items = value if self.or_list and isinstance(value, list) else [value]
        if not all(map(_fits_a_cell, items)):
            raise ValidationError("Give text, a finite number, true or false.")
        return value


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < 2**63
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, str)


def share(most: float, above_zero: bool = False, metadata: Json | None = None, **options: Any) -> Number:
    """A field for a fraction.

    Args:
        most: The largest value allowed.
        above_zero: Whether 0 is refused.
        metadata: What `about` gives.
        options: Further arguments of a marshmallow field.
    """
    message = f"This is a fraction {'above' if above_zero else 'from'} 0, up to {most}."
    bounds = validate.Range(0, most, min_inclusive=not above_zero, error=message)
    if above_zero:
        metadata = {"exclusiveMinimum": 0} | (metadata or {})
    return Number(validate=bounds, metadata=metadata, **options)


def choice(*choices: str, **options: Any) -> fields.String:
    """A field for one of a few words. `options` are further arguments of a marshmallow field."""
    return fields.String(validate=validate.OneOf(choices), **options)
