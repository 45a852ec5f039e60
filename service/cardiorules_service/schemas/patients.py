"""The bodies of requests and answers about single patients: risk scores, matches and publications.

A schema's docstring becomes its description in the OpenAPI contract, so most have none.
"""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.backend.publications import MODES
from cardiorules.clinical.concept_types import Flag, Quantity
from cardiorules.clinical.concepts import FLAGS, QUANTITIES
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import UNKNOWN_WORDS
from cardiorules.rules.table import STAGES
from cardiorules.study.fields import Count, Number, Scalar, about
from cardiorules.study.parts import MAX_CONDITIONS, CellConditionSchema, ConditionSchema, bands_field
from cardiorules_service.schemas.common import (
    ID,
    LABEL,
    NoticeSchema,
    count,
    flag,
    many,
    mapping,
    moment,
    number,
    one,
    text,
)
from cardiorules_service.schemas.rule_columns import SECTION_SCHEMAS, CountsSchema

MAX_PATIENTS = 100_000
MAX_RECORDS = 20_000


class _UncheckedList(fields.List[Any]):
    """A long list whose items the engine checks: marshmallow would take longer than the answer."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, list):
            raise ValidationError("Not a list.")
        return value


def _quantity_field(quantity: Quantity) -> fields.Raw:
    """A value with its unit, or null. A quantity that has only one usual unit may also be a bare number."""
    units = list(quantity.units)
    properties = {"value": {"type": ["number", "null"]}, "unit": {"enum": units}}
    with_unit = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    forms = [with_unit, {"type": "null"}]
    description = f"In {' or '.join(units)}."
    if not quantity.needs_unit:
        forms.insert(0, {"type": "number"})
        description += f" A bare number is in {quantity.standard_unit}."
    return fields.Raw(metadata={"anyOf": forms, "description": description})


def _flag_field(concept: Flag) -> fields.Field[Any]:
    """True or false, or one of the flag's own words if it has any."""
    if not concept.patient_words:
        return fields.Boolean(allow_none=True)
    words = list(dict.fromkeys([*concept.patient_words, *UNKNOWN_WORDS]))
    return fields.String(allow_none=True, validate=validate.OneOf(words))


PatientSchema = Schema.from_dict(
    {
        **{name: _quantity_field(concept) for name, concept in QUANTITIES.items()},
        **{name: _flag_field(concept) for name, concept in FLAGS.items()},
    },
    name="PatientSchema",
)


class RiskRequestSchema(Schema):
    model = fields.String(
        load_default=None,
        validate=validate.OneOf(MODELS),
        **about("By default, the first model whose inputs a patient has."),
    )
    years = Number(load_default=10, **about("Only the Anderson models take other than 10."))
    bands = bands_field()
    patients = _UncheckedList(fields.Nested(PatientSchema), required=True, validate=validate.Length(1, MAX_PATIENTS))


class ReasonSchema(Schema):
    field = text()
    code = text(choices=["missing", "out-of-range", "outside-population", "established-disease"])
    message = text()


class RiskSchema(Schema):
    risk = number("A fraction; null with `reasons` where there is none.")
    band = text(nullable=True)
    model = text()
    outcome = text()
    years = number(nullable=False)
    reasons = many(ReasonSchema)
    assumptions = many(fields.String())


class RiskModelSchema(Schema):
    id = text()
    source = text()
    outcome = text()
    years = many(fields.Integer(), "The shortest and longest horizon.")
    ages = many(fields.Integer())
    inputs = many(fields.String())
    assumed_absent = many(fields.String(), "Flags taken as absent when unknown.")
    excludes = many(fields.String(), "Flags with which a single patient gets no number.")
    bands = many(fields.Dict(), "At ten years. A boundary belongs to the higher band.", nullable=True)


class MatchRequestSchema(Schema):
    records = _UncheckedList(
        fields.Dict(metadata={"additionalProperties": True}),
        required=True,
        validate=validate.Length(1, MAX_RECORDS),
        **about("Each maps the dataset's columns, or concepts as in a patient, to values."),
    )
    stage = fields.String(load_default=None, validate=validate.OneOf(STAGES), **about("By default, the last that ran."))
    limit = Count(load_default=50, validate=validate.Range(1, 1000), **about("The most rules listed for one record."))


class MatchedRuleSchema(Schema):
    id = text()
    text = text()
    consequent = many(ConditionSchema)
    stage = fields.String(required=True)
    counts = one(CountsSchema)
    unknown = one(SECTION_SCHEMAS["unknown"], nullable=True)  # type: ignore[assignment]
    finding = one(SECTION_SCHEMAS["finding"], nullable=True)
    effect = one(SECTION_SCHEMAS["effect"], nullable=True)
    survival = one(SECTION_SCHEMAS["survival"], nullable=True)
    replication = fields.Nested(SECTION_SCHEMAS["replication"])
    confidence = number("null with `outcome.time`, where `survival` has the risk at the horizon.")
    holdout = one(
        SECTION_SCHEMAS["holdout"], "null means that the rule is not validated, unless by `replication`.", nullable=True
    )


class UndecidedRuleSchema(Schema):
    id = text()
    text = text()
    missing = many(fields.String(), "The columns that would decide it.")


class ClassProbabilitySchema(Schema):
    label = Scalar(required=True, data_key="class")
    probability = number(nullable=False)


class TermPointsSchema(Schema):
    text = text()
    points = fields.Integer(required=True)
    known = flag("If false, `points` is the mean of the training patients.")


class RecordPointsSchema(Schema):
    label = Scalar(required=True, data_key="class", **about("The event; of more than two classes, the predicted one."))
    total = fields.Integer(required=True)
    terms = many(TermPointsSchema)


class PredictionSchema(Schema):
    label = Scalar(required=True, data_key="class")
    score = number("The class's share of the votes; from `additive`, its probability.", nullable=False)
    missing = many(fields.String(), "Unknown columns that bear on the prediction.")
    rules = fields.List(
        fields.Dict(), **about("The `id` and `text` of up to ten rules that decided it, strongest first.")
    )
    probabilities = fields.List(fields.Nested(ClassProbabilitySchema), **about("From `additive`: of every class."))
    points = fields.Nested(RecordPointsSchema, **about("From `additive`: how the record scored."))


class MatchSchema(Schema):
    matched = many(MatchedRuleSchema)
    undecided = many(UndecidedRuleSchema)
    totals = mapping("How many rules are `matched` and `undecided`, whatever `limit` is.")
    unusable = mapping("Column to why its value was set aside: unseen category, impossible value, and so on.")
    eligible = fields.Boolean(allow_none=True, **about("Under a publication. null, for unknown, also gives no rules."))
    prediction = one(PredictionSchema, nullable=True)
    framingham = one(RiskSchema)


class PopulationConditionSchema(CellConditionSchema):
    """`column` is a concept, one of `mi`, `pci` and `cabg`, `framingham_risk`, or a column of the dataset."""

    unit = fields.String(**about("Needed for a lipid or for glucose."))


class PopulationSchema(Schema):
    description = fields.String(required=True, validate=LABEL, **about("In words, for the card."))
    conditions = fields.List(
        fields.Nested(PopulationConditionSchema),
        required=True,
        validate=validate.Length(max=MAX_CONDITIONS),
        **about("All must be known to hold. An empty list means everyone."),
    )


class PublicationRequestSchema(Schema):
    ruleset_id = fields.String(required=True, validate=ID)
    population = fields.Nested(PopulationSchema, required=True)
    outcome = fields.String(validate=LABEL, **about("In words. By default, the job's outcome as it is written."))
    title = fields.String(validate=LABEL)
    mode = fields.String(
        validate=validate.OneOf(MODES), **about("By default `live`, unless the publication is silent.")
    )


class RollbackSchema(Schema):
    version = Count(
        validate=validate.Range(1, 10**9),
        **about("By default, the last before the one in force that was not rolled away from and did not end silent."),
    )


class ModeSchema(Schema):
    mode = fields.String(required=True, validate=validate.OneOf(MODES))
    version = Count(validate=validate.Range(1, 10**9), **about("If given, a change to any other version is refused."))


class PublicationVersionSchema(Schema):
    name = text()
    version = count()
    ruleset_id = text()
    title = text()
    outcome = text()
    population = one(PopulationSchema)
    validated = flag("Whether the rules were tested on held-out rows, or with `from_ruleset` on new patients.")
    concepts = many(fields.String(), "What its rules and population read from a chart.")
    restores = count("The version that a rollback copied.", nullable=True)
    mode = text("A retired version keeps the mode that it had last.", choices=MODES)
    live_version = count("The version whose cards are shown. null while the publication is silent.", nullable=True)
    published_by = text()
    published_at = moment()
    retired_at = moment(nullable=True)
    warnings = many(NoticeSchema)


class PublicationSchema(PublicationVersionSchema):
    history = many(PublicationVersionSchema, "Newest first.")
