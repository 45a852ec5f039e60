"""The part of a rule's schema that follows from the registry of rule columns."""

from marshmallow import Schema, fields, validate

from cardiorules.rules.column import RuleColumn, Section
from cardiorules.stats.sections import SECTIONS, members_of
from cardiorules.study.fields import AnyField, Count, about
from cardiorules_service.schemas.common import interval, mapping

_MOST_IN_A_CELL = 5 * 10**8
_SCALARS: dict[str, type[AnyField]] = {
    "number": fields.Float,
    "count": fields.Integer,
    "flag": fields.Boolean,
    "label": fields.String,
}


class CountsSchema(Schema):
    """For a rule A => B: n11 is A and B, n10 is A without B, n01 is B without A."""

    n11 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n10 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n01 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n00 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))


SECTION_SCHEMAS: dict[str, type[Schema]] = {}
"""By each section's place."""


def fields_at(place: str) -> dict[str, AnyField]:
    """A field for each column and section in one object of a rule's JSON. "" is the rule itself."""
    return {
        key: _section_field(member) if isinstance(member, Section) else _column_field(member)
        for key, member in members_of(place).items()
    }


def _section_field(section: Section) -> AnyField:
    return fields.Nested(
        lambda: SECTION_SCHEMAS[section.place](),
        required=not section.optional,
        allow_none=section.needs is not None and not section.optional,
    )


def _column_field(column: RuleColumn) -> AnyField:
    if column.kind == "counts":
        return fields.Nested(CountsSchema, required=True)
    if column.kind == "mean_counts":
        return mapping(column.description)
    if column.kind == "interval":
        field = interval(column.description)
        field.required = not column.optional
        return field
    described = about(column.description) if column.description else {}
    return _SCALARS[column.kind](required=not column.optional, allow_none=column.nullable, **described)


for _section in SECTIONS:
    _schema = Schema.from_dict(fields_at(_section.place), name=f"{_section.schema_name}Schema")
    _schema.__doc__ = _section.description
    SECTION_SCHEMAS[_section.place] = _schema
