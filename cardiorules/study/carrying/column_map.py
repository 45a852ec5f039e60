"""A job's `column_map`: what the caller says about the columns of the first table and of this one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from cardiorules.runtime.values import Json, Value, as_json
from cardiorules.study.fields import AnyField, Number, Scalar, about


@dataclass(frozen=True)
class MappedColumn:
    """This table's column for one of the first table's."""

    column: str
    factor: float | None = None
    """A value of the first table times this is in the unit of `column`."""
    values: Mapping[str, Value | list[Value]] | None = None
    """From each value of the first table to the value or values that mean the same in `column`."""

    def to_json(self) -> Json | str:
        """The entry as a request would give it."""
        if self.values is not None:
            return {"column": self.column, "values": as_json(self.values)}
        return self.column if self.factor is None else {"column": self.column, "factor": self.factor}


ColumnMap = Mapping[str, MappedColumn | None]
"""By the first table's column. None says that this table lacks it, whatever its names suggest."""


class _MappedColumnSchema(Schema):
    column = fields.String(required=True)
    factor = Number(validate=validate.Range(1e-12, 1e12))
    values = fields.Dict(keys=Scalar(), values=Scalar(or_list=True), validate=validate.Length(1, 1000))

    @post_load
    def _build(self, data: Json, **_: Any) -> MappedColumn:
        if "factor" in data and "values" in data:
            raise ValidationError("Give `factor` for a quantity or `values` for categories, not both.")
        if "values" in data:
            # In the library a key may be a number, which JSON could not store.
            data["values"] = {str(first): own for first, own in data["values"].items()}
        return MappedColumn(**data)


class _Entry(AnyField):
    """A column's name, or an object that also gives its scale or coding."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return MappedColumn(value) if isinstance(value, str) else _MappedColumnSchema().load(value)


def column_map_field() -> AnyField:
    """The field that loads a `ColumnMap`."""
    description = (
        "With `from_ruleset`: from a column of the first dataset to its name here, or to an object with `column` and "
        "either `factor` (a first value times this is in that column's unit) or `values` (from each first value to "
        "those that mean the same). null says that this dataset lacks the column."
    )
    return fields.Dict(fields.String(), _Entry(allow_none=True), **about(description))
