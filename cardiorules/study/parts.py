"""The parts of a job that have a shape of their own."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.rules.conditions import OPERATORS
from cardiorules.stats.measures import BASIC_MEASURES, BY_ANY_NAME
from cardiorules.study.fields import Count, Number, Scalar, about, share
from cardiorules.study.spec import MAX_CONDITIONS, MAX_GIVEN_RULES


class CellConditionSchema(Schema):
    column = fields.String(required=True)
    op = fields.String(required=True, validate=validate.OneOf(OPERATORS))
    value = Scalar(or_list=True, **about("A list for `in`; `[low, high)` for `in_range`; an item for `contains`."))


class ConditionSchema(CellConditionSchema):
    where = fields.List(
        fields.Nested(CellConditionSchema),
        validate=validate.Length(max=MAX_CONDITIONS),
        **about("For `exists`, in place of `value`: what one row of the linked table named by `column` must meet."),
    )


def conditions_field(**options: Any) -> fields.List[Any]:
    return fields.List(fields.Nested(ConditionSchema), validate=validate.Length(1, MAX_CONDITIONS), **options)


class GivenRuleSchema(Schema):
    antecedent = conditions_field(required=True)
    consequent = conditions_field(**about("May be left out where the job's `outcome` has a `value`."))


def given_rules_field(**options: Any) -> fields.List[Any]:
    return fields.List(fields.Nested(GivenRuleSchema), validate=validate.Length(1, MAX_GIVEN_RULES), **options)


def family_size_field() -> Count:
    return Count(
        allow_none=True,
        validate=validate.Range(1, 10**18),
        **about("How many rules these were chosen from. Without it they are assumed chosen before the data were seen."),
    )


def alpha_field() -> Number:
    return share(0.5, above_zero=True, load_default=0.05, **about("A rule is significant when `p_adjusted` <= this."))


def bands_field() -> fields.List[Any]:
    def ascending(boundaries: list[float]) -> None:
        if len(boundaries) != 2 or boundaries[0] >= boundaries[1]:
            raise ValidationError("Give two ascending fractions, such as [0.1, 0.2].")

    description = "The risks at which `intermediate` and `high` begin, in place of the model's own bands."
    return fields.List(share(1), load_default=None, validate=ascending, **about(description))


class OutcomeSchema(Schema):
    column = fields.String(required=True)
    value = Scalar(load_default=None, **about("This value against the rest. Without it, rules for every class."))


class ConceptMappingSchema(Schema):
    column = fields.String(required=True)
    unit = fields.String()
    male = Scalar(or_list=True)
    female = Scalar(or_list=True)
    yes = Scalar(or_list=True)
    no = Scalar(or_list=True)
    black = Scalar(or_list=True)
    other = Scalar(or_list=True)
    also = fields.List(fields.Nested(lambda: ConceptMappingSchema(exclude=["also"])))


class _ConceptMapping(fields.Field[Any]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return value if isinstance(value, str) else ConceptMappingSchema().load(value)


def concepts_field() -> fields.Dict:
    return fields.Dict(
        fields.String(),
        _ConceptMapping(allow_none=True),
        load_default=dict,
        **about(
            "Concept to column name, or to an object with `column` and either `unit` or the values that mean "
            "`male` and `female`, `yes` and `no`, or `black` and `other`. null turns a recognised concept off."
        ),
    )


class Include(fields.Field[Any]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value == "all" or (isinstance(value, list) and value and all(isinstance(name, str) for name in value)):
            return value
        raise ValidationError('Give a list of column names, or "all".')


class SideConstraintSchema(Schema):
    """Each entry is an item, a column, or a category written as `column = value`. An item covers those below it."""

    only = fields.List(fields.String(), **about("Nothing else may stand on this side."))  # type: ignore[assignment]
    never = fields.List(fields.String())
    must = fields.List(fields.String(), **about("Each of these must stand on this side."))


class ConstraintsSchema(Schema):
    antecedent = fields.Nested(SideConstraintSchema)
    consequent = fields.Nested(SideConstraintSchema)


def thresholds_field() -> fields.Dict:
    names = [
        f"{end}_{name}" for name, measure in BY_ANY_NAME.items() if not measure.needs_subrules for end in ("min", "max")
    ]
    known = validate.OneOf(names, error="Write min_ or max_ and a measure of the four counts, as in min_lift.")
    return fields.Dict(
        fields.String(validate=known), Number(), **about('`apriori`: bounds on any measures, as in {"min_lift": 2}.')
    )


class LinkSchema(Schema):
    name = fields.String(
        required=True, validate=validate.Regexp(r"^\w{1,64}\Z"), **about("Its columns become `name.column`.")
    )
    dataset_id = fields.String(load_default=None, **about("In the library, pass the frame in `linked` instead."))
    key = fields.String(required=True, **about("Its column that matches `parent_key`."))
    parent = fields.String(load_default=None, **about("An earlier link's name. By default, the patients."))
    parent_key = fields.String(load_default=None, **about("By default, the same name as `key`."))


def links_field() -> fields.List[Any]:
    return fields.List(
        fields.Nested(LinkSchema), validate=validate.Length(max=10), **about("`subgroups` and `given`: linked tables.")
    )


class MeasureTreeOptionsSchema(Schema):
    measures = fields.List(
        fields.String(validate=validate.OneOf(BY_ANY_NAME, error="No such measure. /v1/measures lists them.")),
        load_default=lambda: list(BASIC_MEASURES),
        validate=validate.Length(1, len(BY_ANY_NAME)),
    )
    levels = Count(load_default=3, validate=validate.Range(2, 10), **about("Equal-frequency levels a measure."))
    label = fields.String(
        load_default=None,
        validate=validate.OneOf(["significant", "risk_band", "class"]),
        **about("What the tree predicts. By default `significant`, or `class` where rules have no significance."),
    )
    keep = Scalar(
        load_default=None,
        **about("The label of the leaves whose rules are kept. By default true, `high`, or each rule's own class."),
    )
