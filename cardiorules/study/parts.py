"""The parts of a job that have a shape of their own: each one's type, and the schema that loads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, post_load, pre_load, validate, validates_schema

from cardiorules.rules.conditions import COMPOSITES, OPERATORS, Condition
from cardiorules.runtime.values import Json, Value, as_json
from cardiorules.stats.measures import BASIC_MEASURES, BY_ANY_NAME
from cardiorules.stats.sections import members_of
from cardiorules.study.fields import AnyField, Count, Scalar, about, choice, share
from cardiorules.tables.links import LinkOption

MAX_GIVEN_RULES = 10_000
MAX_CONDITIONS = 100


# A schema's docstring becomes part of the contract, so most have none.
class CellConditionSchema(Schema):
    column = fields.String(required=True, **about("The column's name."))
    op = choice(*OPERATORS, required=True, **about("How its cells are set against `value`."))
    value = Scalar(or_list=True, **about("A list for `in`; `[low, high)` for `in_range`; an item for `contains`."))


class ConditionSchema(CellConditionSchema):
    op = choice(*OPERATORS, *COMPOSITES, required=True, **about("`any` and `none` stand only in a consequent."))
    where = fields.List(
        fields.Nested(CellConditionSchema),
        validate=validate.Length(max=MAX_CONDITIONS),
        **about(
            "For `exists`, in place of `value`: what one row of the linked table named by `column` must meet. "
            "For `any` and `none`: the parts of a composite outcome."
        ),
    )

    @post_load
    def _build(self, data: Json, **_: Any) -> Condition:
        return Condition.from_json(data)


@dataclass(frozen=True)
class SentRule:
    """A rule as a caller wrote it, not yet checked against a table."""

    antecedent: Sequence[Condition]
    consequent: Sequence[Condition] | None = None

    def to_json(self) -> Json:
        sides = {"antecedent": self.antecedent, "consequent": self.consequent}
        return {name: as_json(side) for name, side in sides.items() if side is not None}


def _conditions_field(**options: Any) -> AnyField:
    return fields.List(fields.Nested(ConditionSchema), validate=validate.Length(1, MAX_CONDITIONS), **options)


class GivenRuleSchema(Schema):
    antecedent = _conditions_field(required=True, **about("The conditions, all of which a patient must meet."))
    consequent = _conditions_field(**about("May be left out where the job's `outcome` has a `value`."))

    @pre_load
    def _without_results(self, data: Any, **_: Any) -> Any:
        # A rule may be sent as the API gave it. Any other unknown key is still refused.
        results = {*members_of(""), "id", "text", "measures", "non_finite", "intervals", "words"}
        return {key: value for key, value in data.items() if key not in results} if isinstance(data, dict) else data

    @post_load
    def _build(self, data: Json, **_: Any) -> SentRule:
        return SentRule(**data)


def given_rules_field(fewest: int = 1, **options: Any) -> AnyField:
    """A field for a list of at least `fewest` of the caller's own rules."""
    return fields.List(fields.Nested(GivenRuleSchema), validate=validate.Length(fewest, MAX_GIVEN_RULES), **options)


def family_size_field() -> AnyField:
    """A field for the number of rules from which the caller's own were picked."""
    return Count(
        allow_none=True,
        validate=validate.Range(1, 10**18),
        **about("How many rules these were chosen from. Without it they are assumed chosen before the data were seen."),
    )


def bands_field() -> AnyField:
    """A field for the two boundaries between low, intermediate and high risk."""

    def ascending(boundaries: list[float]) -> None:
        if len(boundaries) != 2 or boundaries[0] >= boundaries[1]:
            raise ValidationError("Give two ascending fractions, such as [0.1, 0.2].")

    description = "The risks at which `intermediate` and `high` begin, in place of the model's own bands."
    return fields.List(share(1), load_default=None, validate=ascending, **about(description))


class ConceptMappingSchema(Schema):
    class Meta:
        # `from` is a keyword, so this field cannot be written as an attribute.
        include: ClassVar = {"from": fields.List(fields.String(), validate=validate.Length(1, 10))}

    column = fields.String()
    value = Scalar()
    unit = fields.String()
    male = Scalar(or_list=True)
    female = Scalar(or_list=True)
    yes = Scalar(or_list=True)
    no = Scalar(or_list=True)
    black = Scalar(or_list=True)
    other = Scalar(or_list=True)
    also = fields.List(fields.Nested(lambda: ConceptMappingSchema(exclude=["also", "value", "from"])))

    @validates_schema
    def _one_source(self, data: Json, **_: Any) -> None:
        is_constant = "value" in data and data.keys() <= {"value", "unit"}
        is_column = "column" in data and data.keys().isdisjoint({"value", "from"})
        if not (is_constant or is_column or data.keys() == {"from"}):
            raise ValidationError(
                "Give just one of: a `column` with its unit or coding, a constant `value` with its unit, "
                "or the concepts that it is worked out `from`."
            )


class ConceptChoice(AnyField):
    """A column's name, or an object: a column with its unit or coding, a constant, or a derivation."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return value if isinstance(value, str) else ConceptMappingSchema().load(value)


class Include(AnyField):
    """A list of column names, or "all"."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value == "all":
            return value
        if isinstance(value, list) and value and all(isinstance(name, str) for name in value):
            return list(value)
        raise ValidationError('Give a list of column names, or "all".')


class LinkSchema(Schema):
    name = fields.String(
        required=True, validate=validate.Regexp(r"^\w{1,64}\Z"), **about("Its columns become `name.column`.")
    )
    dataset_id = fields.String(load_default=None, **about("In the library, pass the frame in `linked` instead."))
    key = fields.String(required=True, **about("Its column that matches `parent_key`."))
    parent = fields.String(load_default=None, **about("An earlier link's name. By default, the patients."))
    parent_key = fields.String(load_default=None, **about("By default, the same name as `key`."))

    @post_load
    def _build(self, data: Json, **_: Any) -> LinkOption:
        return LinkOption(**data)


def links_field() -> AnyField:
    """A field for the tables that are linked to the patients."""
    return fields.List(
        fields.Nested(LinkSchema), validate=validate.Length(max=10), **about("`subgroups` and `given`: linked tables.")
    )


@dataclass(frozen=True)
class MeasureTreeOptions:
    """How the tree over the rules' measures is grown. Planning fills in `label` and `keep`."""

    measures: Sequence[str]
    levels: int
    label: str | None
    keep: Value | None


class MeasureTreeOptionsSchema(Schema):
    measures = fields.List(
        fields.String(validate=validate.OneOf(BY_ANY_NAME, error="No such measure. /v1/measures lists them.")),
        load_default=lambda: list(BASIC_MEASURES),
        validate=validate.Length(1, len(BY_ANY_NAME)),
        **about("Those that the tree may split on."),
    )
    levels = Count(load_default=3, validate=validate.Range(2, 10), **about("Equal-frequency levels a measure."))
    label = choice(
        "significant",
        "risk_band",
        "class",
        load_default=None,
        **about("What the tree predicts. By default `significant`, or `class` where rules have no significance."),
    )
    keep = Scalar(
        load_default=None,
        **about("The label of the leaves whose rules are kept. By default true, `high`, or each rule's own class."),
    )

    @post_load
    def _build(self, data: Json, **_: Any) -> MeasureTreeOptions:
        return MeasureTreeOptions(**data)
