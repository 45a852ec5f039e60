from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate, validates_schema

from cardiorules.clinical.models import MODELS
from cardiorules.results.selection import OTHER_KEYS
from cardiorules.rules.table import STAGES
from cardiorules.stats.measures import BY_ANY_NAME, MEASURES
from cardiorules.study.fields import Count, about
from cardiorules.study.parts import ConditionSchema, alpha_field, family_size_field, given_rules_field
from cardiorules.study.schema import SpecSchema
from cardiorules.study.spec import MAX_GIVEN_RULES
from cardiorules_service.schemas.common import (
    ID,
    NoticeSchema,
    PageQuerySchema,
    count,
    flag,
    interval,
    list_of,
    many,
    mapping,
    number,
    one,
    text,
)

_MOST_IN_A_CELL = 5 * 10**8


class CountsSchema(Schema):
    """For a rule A => B: n11 is A and B, n10 is A without B, n01 is B without A."""

    n11 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n10 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n01 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))
    n00 = Count(required=True, validate=validate.Range(0, _MOST_IN_A_CELL))


MeasuresSchema = Schema.from_dict({name: number(m.meaning) for name, m in MEASURES.items()}, name="MeasuresSchema")


class IntervalsSchema(Schema):
    """95% intervals that take no account of the rule having been picked from many."""

    confidence = interval("Wilson's.")
    relative_risk = interval("Katz's.")
    odds_ratio = interval("Woolf's.")


class SignificanceSchema(Schema):
    """On the held-out rows where there are any."""

    chi_square = number()
    chi_square_p = number()
    p_value = number("Fisher's exact test, one-sided.")
    log10_p = number("It does not underflow.")
    p_adjusted = number("Corrected over the whole family. null where no honest correction exists.")
    significant = flag(nullable=True)
    p_productive = number("The largest p-value against a rule with one condition fewer; for significant rules.")


class HoldoutSchema(Schema):
    counts = one(CountsSchema)
    confidence = number()
    interval = interval()


class BeyondScoreSchema(Schema):
    """What the rule adds to the risk score, among its scored and tested patients."""

    observed_events = count()
    expected_events = number("By the score, recalibrated to this cohort.")
    odds_ratio = number("Of the rule, given the score. null where it is infinite or undefined.")
    interval = interval()
    p_value = number()
    p_adjusted = number()


class RuleRiskSchema(Schema):
    mean_risk = number("The mean of the covered patients' own risks.")
    band = text(nullable=True)
    patients_scored = count()
    patients_with_prior_event = count("Among those scored. The equations were not made for them.", nullable=True)
    beyond_score = one(BeyondScoreSchema, nullable=True)


class FilledSchema(Schema):
    """On the mined rows with their gaps filled. With `multiple`, pooled over the completions by Rubin's rules."""

    counts = mapping("The four counts; their means, where there are several completions.")
    confidence = number()
    confidence_interval = fields.List(fields.Float(allow_none=True))
    odds_ratio = fields.Float(allow_none=True)
    odds_ratio_interval = fields.List(fields.Float(allow_none=True))
    p_value = fields.Float(allow_none=True, **about("One-sided, and not corrected."))
    missing_information = fields.Float(allow_none=True, **about("The share of the odds ratio's variance due to gaps."))


class RuleSchema(Schema):
    id = text("Depends only on the conditions of both sides.", nullable=True)
    text = text(nullable=True)
    antecedent = many(ConditionSchema)
    consequent = many(ConditionSchema)
    counts = one(CountsSchema)
    measures = one(MeasuresSchema)
    non_finite = mapping("For each measure that is null: `inf`, `-inf` or `undefined`.")
    intervals = one(IntervalsSchema)
    significance = one(SignificanceSchema)
    holdout = one(HoldoutSchema, nullable=True)
    framingham = one(RuleRiskSchema, nullable=True)
    stage = fields.String(required=True, allow_none=True, validate=validate.OneOf(STAGES))
    kept_by_measure_tree = flag(nullable=True)
    tree_node = fields.Integer(**about("`c45`: the node's `id` in the tree."))
    list_position = fields.Integer(**about("`cn2` and `aq`: its place in the order of learning, from 1."))
    quality = fields.Float(**about("`subgroups`: what the search ranked by."))
    filled = fields.Nested(FilledSchema)
    left_out = fields.Dict(**about("`/v1/rule-scores`: the rows not counted, by reason."))
    risk_model = fields.String(allow_none=True, **about("`/v1/rule-scores`: the model behind `framingham`."))


class _RuleFilters(PageQuerySchema):
    limit = fields.Integer(validate=validate.Range(1, 1000), **about("100 for JSON. A file has all chosen rules."))
    stage = fields.String(validate=validate.OneOf(STAGES), **about("That stage or a later one."))
    sort = fields.String(**about("A measure; `-lift` puts the highest first. By default by stage, then p-value."))
    column = fields.List(fields.String(), **about("Only rules with a condition on each of these columns."))
    outcome = fields.String(**about("Only rules that predict this value."))
    kept_by_measure_tree = fields.Boolean()
    pareto = fields.String(
        validate=validate.Regexp(r"^-?\w+(,-?\w+){1,7}\Z", error="Name 2 to 8 measures, as in `confidence,recall`."),
        **about("Only rules that no other of their class beats on all these measures, as in `confidence,recall`."),
    )
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "csv", "parquet"]))

    @pre_load
    def _use_own_names(self, query: Any, **_: Any) -> dict[str, Any]:
        renamed = {}
        for key in query:
            known = BY_ANY_NAME.get(key[4:]) if key.startswith(("min_", "max_")) else None
            renamed[key[:4] + known.name if known else key] = query[key]
        return renamed


RuleQuerySchema = _RuleFilters.from_dict(
    {f"{end}_{name}": fields.Float() for name in (*MEASURES, *OTHER_KEYS) for end in ("min", "max")},
    name="RuleQuerySchema",
)


class RuleScoreRequestSchema(Schema):
    """Either `counts`, or `dataset_id` with `rules`."""

    counts = fields.List(fields.Nested(CountsSchema), validate=validate.Length(1, MAX_GIVEN_RULES))
    dataset_id = fields.String(validate=ID)
    rules = given_rules_field()
    family_size = family_size_field()
    correction = fields.String(load_default="holm", validate=validate.OneOf(["holm", "bh", "none"]))
    alpha = alpha_field()
    where, one_row_per, concepts, hierarchy, links = (
        SpecSchema._declared_fields[name] for name in ("where", "one_row_per", "concepts", "hierarchy", "links")
    )
    risk_model = fields.String(load_default=None, validate=validate.OneOf(MODELS))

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
