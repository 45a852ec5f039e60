"""Fields that take JSON types strictly: "5" is not a number, and 1 is not true."""

import math
from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.errors import field_errors


def checked(schema: Schema, body: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(schema.load(body))
    except ValidationError as error:
        raise next(field_errors(error.messages)) from None


def about(description: str) -> dict[str, Any]:
    return {"metadata": {"description": description}}


class Number(fields.Float):
    def _validated(self, value: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Count(fields.Integer):
    def _validated(self, value: Any) -> int:
        if isinstance(value, str) or (isinstance(value, float) and not value.is_integer()):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Switch(fields.Boolean):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise self.make_error("invalid", input=value)
        return value


class Scalar(fields.Field[Any]):
    """A cell's value."""

    def __init__(self, or_list: bool = False, metadata: dict[str, Any] | None = None, **options: Any) -> None:
        self.or_list = or_list
        types = ["string", "number", "boolean"]
        shape = {"type": [*types, "array"], "items": {"type": types}} if or_list else {"type": types}
        super().__init__(metadata=shape | (metadata or {}), **options)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        for item in value if self.or_list and isinstance(value, list) else [value]:
            usable = abs(item) < 2**63 if isinstance(item, int) else isinstance(item, float) and math.isfinite(item)
            if not usable and not isinstance(item, str):
                raise ValidationError("Give text, a finite number, true or false.")
        return value


def share(most: float, above_zero: bool = False, metadata: dict[str, Any] | None = None, **options: Any) -> Number:
    message = f"This is a fraction {'above' if above_zero else 'from'} 0, up to {most}."
    bounds = validate.Range(0, most, min_inclusive=not above_zero, error=message)
    return Number(
        validate=bounds, metadata={"exclusiveMinimum": 0} | (metadata or {}) if above_zero else metadata, **options
    )
