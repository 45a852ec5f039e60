"""What a job may ask for. The same schema checks a call to `mine`, checks a request, and documents both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from dataclasses import fields as dataclass_fields
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from cardiorules.errors import field_errors
from cardiorules.risk.models import MODELS
from cardiorules.rules.conditions import OPERATORS
from cardiorules.rules.measures import BASIC_MEASURES, BY_ANY_NAME
from cardiorules.schema_fields import Count, Number, Scalar, Switch, about, share

ALGORITHMS = ("apriori", "c45", "given")
GREEDY = ("c45",)
CRITERIA = ("gain_ratio", "information_gain", "gini", "distance", "likelihood_ratio")
MAX_GIVEN_RULES = 10_000
MAX_CONDITIONS = 100

C45_DEFAULTS: dict[str, Any] = {
    "criterion": "gain_ratio",
    "prune": True,
    "confidence_factor": 0.25,
    "min_leaf": 2,
    "max_depth": None,
}
_OWN_OPTIONS: dict[str, dict[str, Any]] = {
    "apriori": {},
    "c45": C45_DEFAULTS,
    "given": {"rules": None, "family_size": None},
}


@dataclass(frozen=True)
class Spec:
    """A checked job. None stands for a default that depends on the table, or for no limit."""

    algorithm: str
    outcome: dict[str, Any] | None
    include: list[str] | str | None
    exclude: list[str]
    categorical: list[str]
    where: list[dict[str, Any]]
    one_row_per: str | None
    concepts: dict[str, Any]
    cuts: dict[str, list[float]]
    binning: str
    min_support: float | None
    min_confidence: float | None
    min_patients: int | None
    max_conditions: int | None
    holdout: float
    seed: int
    correction: str
    permutations: int
    alpha: float
    review: bool
    measure_tree: dict[str, Any]
    negative_control: int
    risk_model: str | None
    risk_years: float
    risk_bands: list[float] | None
    options: dict[str, Any] = field(default_factory=dict)
    """The algorithm's own."""

    @classmethod
    def from_json(cls, body: Mapping[str, Any]) -> "Spec":
        try:
            return cls.from_checked(SpecSchema().load(body))
        except ValidationError as error:
            raise next(field_errors(error.messages)) from None

    @classmethod
    def from_checked(cls, body: Mapping[str, Any]) -> "Spec":
        own = _OWN_OPTIONS[body["algorithm"]]
        shared = {"holdout": 0.5 if body["algorithm"] in GREEDY else 0.0} | {
            name: value for name, value in body.items() if name not in own
        }
        return cls(**shared, options={name: body.get(name, default) for name, default in own.items()})

    def to_json(self) -> dict[str, Any]:
        shared = {entry.name: getattr(self, entry.name) for entry in dataclass_fields(self)}
        return shared | dict(shared.pop("options"))

    @property
    def searches_candidates(self) -> bool:
        """Whether the algorithm combines conditions that are fixed beforehand."""
        return self.algorithm not in ("c45", "given")

    @property
    def steered(self) -> bool:
        """Whether the outcome has a say in which rules are kept."""
        return bool(self.min_support or self.min_confidence)


class ConditionSchema(Schema):
    column = fields.String(required=True)
    op = fields.String(required=True, validate=validate.OneOf(OPERATORS))
    value = Scalar(required=True, or_list=True, **about("A list for `in`; `[low, high)` for `in_range`."))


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


class _Include(fields.Field[Any]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value == "all" or (isinstance(value, list) and value and all(isinstance(name, str) for name in value)):
            return value
        raise ValidationError('Give a list of column names, or "all".')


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


class SpecSchema(Schema):
    algorithm = fields.String(required=True, validate=validate.OneOf(ALGORITHMS))
    outcome = fields.Nested(OutcomeSchema, load_default=None, **about("`given` can take it from its rules."))
    include = _Include(
        load_default=None,
        metadata={
            "description": "The columns to mine, even those left out by default.",
            "anyOf": [{"const": "all"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}],
        },
    )
    exclude = fields.List(fields.String(), load_default=list, **about("Columns not to mine."))
    categorical = fields.List(fields.String(), load_default=list, **about("Numeric columns that hold codes."))
    where = fields.List(
        fields.Nested(ConditionSchema),
        load_default=list,
        validate=validate.Length(max=MAX_CONDITIONS),
        **about("Use only the rows that meet all of these."),
    )
    one_row_per = fields.String(load_default=None, **about("Use only the first row for each value of this column."))
    concepts = concepts_field()
    cuts = fields.Dict(
        fields.String(),
        fields.List(Number(), validate=validate.Length(1, 100)),
        load_default=dict,
        **about("Column to thresholds, in place of clinical cuts or quartiles."),
    )
    binning = fields.String(
        load_default="thresholds",
        validate=validate.OneOf(["thresholds", "intervals"]),
        **about("`>=` and `<` at each cut, or disjoint ranges between the cuts."),
    )
    min_support = Number(
        load_default=None,
        validate=validate.Range(0, 1, error="This is a fraction from 0 to 1. For a count, use `min_patients`."),
        **about("The least share of rows that meet the conditions and have the outcome."),
    )
    min_confidence = share(1, load_default=None, **about("The least outcome rate among covered rows."))
    min_patients = Count(
        load_default=None,
        validate=validate.Range(1, 10**9),
        **about("The fewest rows that a rule covers. For Apriori without `min_support`: 20 or 1%, whichever is more."),
    )
    max_conditions = Count(
        load_default=None,
        validate=validate.Range(1, MAX_CONDITIONS),
        **about("The longest antecedent. For Apriori: 3, or less where the table is too wide for 3."),
    )
    holdout = share(0.9, **about("The share of rows kept back to test on. 0.5 for `c45`, otherwise 0."))
    seed = Count(load_default=0, validate=validate.Range(0, 2**32 - 1), **about("For the holdout and all shuffles."))
    correction = fields.String(load_default="holm", validate=validate.OneOf(["holm", "bh", "permutation", "none"]))
    permutations = Count(
        load_default=999, validate=validate.Range(19, 100_000), **about("Shuffles for the `permutation` correction.")
    )
    alpha = alpha_field()
    review = Switch(load_default=True, **about("false stops after significance and risk."))
    measure_tree = fields.Nested(MeasureTreeOptionsSchema, load_default=lambda: MeasureTreeOptionsSchema().load({}))
    negative_control = Count(
        load_default=0,
        validate=validate.Range(0, 1000),
        **about("Repeat the job on this many shuffles of the outcome."),
    )
    risk_model = fields.String(
        load_default=None, validate=validate.OneOf(MODELS), **about("By default, the model that suits the columns.")
    )
    risk_years = Number(load_default=10, **about("The horizon. Only the Anderson models take other than 10."))
    risk_bands = bands_field()

    criterion = fields.String(validate=validate.OneOf(CRITERIA), **about("`c45`: how to choose a split."))
    prune = Switch(**about("`c45`: error-based pruning with subtree raising. On by default."))
    confidence_factor = share(0.5, above_zero=True, **about("`c45`: smaller prunes more. 0.25 by default."))
    min_leaf = Count(
        validate=validate.Range(1, 10**9), **about("`c45`: the least weight in two branches. 2 by default.")
    )
    max_depth = Count(allow_none=True, validate=validate.Range(1, 10**9), **about("`c45`: the most tests on a path."))

    rules = given_rules_field(**about("`given`: the rules to test."))
    family_size = family_size_field()

    @validates_schema
    def _options_fit_the_algorithm(self, body: dict[str, Any], **_: Any) -> None:
        algorithm = body["algorithm"]
        for owner, options in _OWN_OPTIONS.items():
            for name in options:
                if name in body and name not in _OWN_OPTIONS[algorithm]:
                    raise ValidationError(f"This is an option of `{owner}`, not of `{algorithm}`.", name)
        if algorithm == "given" and "rules" not in body:
            raise ValidationError("`given` needs the rules to test.", "rules")
        if algorithm != "given" and body["outcome"] is None:
            raise ValidationError('Name the outcome, as in {"column": "chd"}.', "outcome")
        if body["correction"] == "permutation" and body["alpha"] * (body["permutations"] + 1) < 1:
            raise ValidationError("Too few for any rule to reach `alpha`. Raise it above 1 / alpha.", "permutations")
        if body["correction"] == "permutation" and body.get("family_size"):
            raise ValidationError("Shuffles cannot test rules that were not sent. Use `holm` or `bh`.", "correction")
