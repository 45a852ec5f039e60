"""Rules: their shape, the query that lists them, and the requests that score or explain one."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate, validates_schema

from cardiorules.clinical.models import MODELS
from cardiorules.predict.jobs import JOB_READER
from cardiorules.results.selection import sortable_names
from cardiorules.results.workbook import MOST_RULES
from cardiorules.rules.table import STAGES
from cardiorules.stats.measures import BY_ANY_NAME, MEASURES
from cardiorules.study.fields import about
from cardiorules.study.parts import MAX_GIVEN_RULES, ConditionSchema, family_size_field, given_rules_field
from cardiorules_service.schemas.common import (
    ID,
    NoticeSchema,
    PageQuerySchema,
    interval,
    list_of,
    many,
    mapping,
    number,
    one,
    text,
)
from cardiorules_service.schemas.rule_columns import CountsSchema, fields_at
from cardiorules_service.schemas.words import RuleWordsSchema, WordsQuerySchema

_JOB_OPTIONS = JOB_READER.fields()

MeasuresSchema = Schema.from_dict(
    {name: number(measure.meaning) for name, measure in MEASURES.items()}, name="MeasuresSchema"
)


class IntervalsSchema(Schema):
    """95% intervals that take no account of the rule having been picked from many."""

    confidence = interval("Wilson's.")
    relative_risk = interval("Katz's.")
    odds_ratio = interval("Woolf's.")


class RuleSchema(Schema.from_dict(fields_at(""))):  # type: ignore[misc]
    id = text("Depends only on the conditions of both sides.", nullable=True)
    text = text(nullable=True)
    antecedent = many(ConditionSchema)
    consequent = many(ConditionSchema)
    measures = one(MeasuresSchema)
    non_finite = mapping("For each measure that is null: `inf`, `-inf` or `undefined`.")
    intervals = one(IntervalsSchema)
    stage = fields.String(required=True, allow_none=True, validate=validate.OneOf(STAGES))
    words = fields.Nested(RuleWordsSchema, **about("With `words=true`."))
    left_out = fields.Dict(**about("`/v1/rule-scores`: the rows not counted, by reason."))
    risk_model = fields.String(allow_none=True, **about("`/v1/rule-scores`: the model behind `framingham`."))
    risk_assumptions = fields.List(fields.String(), **about("`/v1/rule-scores`: what `framingham` rests on."))


class _RuleFilters(PageQuerySchema, WordsQuerySchema):
    limit = fields.Integer(validate=validate.Range(1, 1000), **about("100 for JSON. A file has all chosen rules."))
    stage = fields.String(
        validate=validate.OneOf(STAGES), **about("That stage or a later one. `shortlist` gives the findings.")
    )
    sort = fields.String(
        **about("A measure; `-lift` puts the highest first. By default findings by rank, then by stage and p-value.")
    )
    column = fields.List(fields.String(), **about("Only rules with a condition on each of these columns."))
    outcome = fields.String(**about("Only rules that predict this value."))
    kept_by_measure_tree = fields.Boolean(**about("Only rules that the measure tree keeps, or only the others."))
    pareto = fields.String(
        validate=validate.Regexp(r"^-?\w+(,-?\w+){1,7}\Z", error="Name 2 to 8 measures, as in `confidence,recall`."),
        **about("Only rules that no other of their class beats on all these measures, as in `confidence,recall`."),
    )
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(["json", "csv", "parquet", "xlsx"]),
        **about(f"A workbook also has the findings on a sheet of their own, and takes {MOST_RULES:,} rules."),
    )

    @pre_load
    def _use_own_names(self, query: Any, **_options: Any) -> dict[str, Any]:
        """Turn a bound on a measure's synonym, such as `min_sensitivity`, into one on the measure."""
        renamed = {}
        for key in query:
            end, _, name = key.partition("_")
            is_bound = end in ("min", "max") and name in BY_ANY_NAME
            renamed[f"{end}_{BY_ANY_NAME[name].name}" if is_bound else key] = query[key]
        return renamed


_BOUNDS = {
    "name": "bounds",
    "description": 'Inclusive bounds on any figure of a rule. Each is a parameter of its own: `{"min_lift": 2, '
    '"max_p_adjusted": 0.01}` here is sent as `min_lift=2&max_p_adjusted=0.01`. A name is `min_` or `max_` and then '
    f"one of: {', '.join(sortable_names())}.",
}

RuleQuerySchema = _RuleFilters.from_dict(
    {
        f"{end}_{name}": fields.Float(metadata={"x-group": _BOUNDS})
        for name in sortable_names()
        for end in ("min", "max")
    },
    name="RuleQuerySchema",
)


class RuleScoreRequestSchema(Schema):
    """Either `counts`, or `dataset_id` with `rules`."""

    counts = fields.List(fields.Nested(CountsSchema), validate=validate.Length(1, MAX_GIVEN_RULES))
    dataset_id = fields.String(validate=ID)
    rules = given_rules_field()
    family_size = family_size_field()
    correction = fields.String(load_default="holm", validate=validate.OneOf(["holm", "bh", "none"]))
    alpha = _JOB_OPTIONS["alpha"]
    where = _JOB_OPTIONS["where"]
    one_row_per = _JOB_OPTIONS["one_row_per"]
    distinct_patients = _JOB_OPTIONS["distinct_patients"]
    concepts = _JOB_OPTIONS["concepts"]
    hierarchy = _JOB_OPTIONS["hierarchy"]
    links = _JOB_OPTIONS["links"]
    risk_model = fields.String(load_default=None, validate=validate.OneOf(MODELS))
    missing = fields.String(
        load_default="keep",
        validate=validate.OneOf(["keep", "absent"]),
        **about("With `keep`, a rule is counted where its columns are known. With `absent`, a gap means no."),
    )

    @validates_schema
    def _one_form(self, body: dict[str, Any], **_: Any) -> None:
        if body.keys() & {"counts", "dataset_id", "rules"} not in ({"counts"}, {"dataset_id", "rules"}):
            raise ValidationError("Send either `counts`, or `dataset_id` with `rules`.")


RuleListSchema = list_of(RuleSchema)
RuleScoresSchema = list_of(
    RuleSchema, "RuleScoresSchema", correction=text(), alpha=number(), family_size=number(), warnings=many(NoticeSchema)
)


class MeasureSchema(Schema):
    name = text()
    formula = text("With a = n11, b = n10, c = n01, d = n00, A = a + b, B = a + c, and ' for the rest.")
    range = many(fields.Float(allow_none=True), "null is an endless side.")
    direction = text("Which way is stronger.", choices=["higher", "lower", "none"])
    meaning = text()
    synonyms = many(fields.String(), "Accepted in sorting and filters.")


class ExplanationSchema(Schema):
    rule = one(RuleSchema, "Its `stage` is null if the job did not test it.")
    fell_at = text("The first stage that it did not reach.", nullable=True, choices=STAGES)
    code = text()
    reason = text()
    represented_by = one(RuleSchema, "The rule that stands for it.", nullable=True)
