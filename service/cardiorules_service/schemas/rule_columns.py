"""The part of a rule's schema that follows from the registry of rule columns."""

from collections.abc import Callable

from marshmallow import Schema, fields, validate

from cardiorules.rules.column import RuleColumn, Section
from cardiorules.stats.columns import SCORE_LACKS
from cardiorules.stats.sections import SECTIONS, members_of
from cardiorules.study.fields import AnyField, Count, Scalar, about
from cardiorules_service.schemas.common import flag, interval, many, mapping, number, one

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


class StratumSurvivalSchema(Schema):
    horizon = number(nullable=False)
    risk = number()
    others = number()


class StratumSchema(Schema):
    """A rule among the tested patients of one level, with the adjusters fitted again there."""

    value = Scalar(required=True)
    counts = one(CountsSchema)
    effect = fields.Nested(lambda: SECTION_SCHEMAS["effect"](), required=True)
    survival = one(StratumSurvivalSchema, nullable=True)


class CurveSchema(Schema):
    risk = many(fields.Float(allow_none=True), "Of the event by each time; null once nobody is followed.")
    at_risk = many(fields.Integer(), "The patients still followed and free of events at each time.")


class HazardsSchema(Schema):
    split = number("The time by which half of the events had happened.", nullable=False)
    early = fields.Nested(lambda: SECTION_SCHEMAS["effect"](), required=True)
    late = fields.Nested(lambda: SECTION_SCHEMAS["effect"](), required=True)
    p_value = number("That the two are the same.")
    far_from_proportional = flag("Whether they differ by a factor of 1.5, at p <= 0.01.")


class CurvesSchema(Schema):
    """For findings and given rules of a job with `outcome.time`. The curves are not adjusted."""

    times = many(fields.Float())
    covered = one(CurveSchema)
    others = one(CurveSchema)
    hazards = one(HazardsSchema)


_JSON_FIELDS: dict[str, Callable[[], AnyField]] = {
    "curves": lambda: fields.Nested(CurvesSchema, allow_none=True),
    "strata": lambda: many(StratumSchema),
    "verdict_reason": lambda: fields.String(required=True),
    "score_lacks": lambda: fields.List(fields.String(), **about(SCORE_LACKS.description)),
}
"""The shape of each column of the kind `json`, by its name."""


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
    if column.kind == "json":
        return _JSON_FIELDS[column.name]()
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
