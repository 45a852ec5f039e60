"""What a rule set says of the findings that it tested again."""

from marshmallow import Schema, fields, validate

from cardiorules.stats.study_columns import REPLICATION_P, VERDICT, VERDICTS
from cardiorules.study.fields import about
from cardiorules.study.parts import ConditionSchema
from cardiorules_service.schemas.common import flag, many, number, one, text
from cardiorules_service.schemas.rule_columns import SECTION_SCHEMAS, CountsSchema


class FindingFiguresSchema(Schema):
    """One finding in one cohort; on its held-out rows if it had any."""

    id = text()
    text = text()
    antecedent = many(ConditionSchema)
    consequent = many(ConditionSchema)
    counts = one(CountsSchema)
    rate = number("Under the rule. With `outcome.time`, the event's risk at that job's horizon.")
    others_rate = number()
    effect = one(SECTION_SCHEMAS["effect"], nullable=True)
    independent_effect = one(SECTION_SCHEMAS["finding.independent_effect"], nullable=True)
    trend = one(SECTION_SCHEMAS["finding.trend"], "The new `step` is the first one, in the new unit.", nullable=True)
    survival = one(SECTION_SCHEMAS["survival"], nullable=True)


class RetestedFindingSchema(Schema):
    kind = fields.String(required=True, allow_none=True, **about("Of the first finding, if it had one."))
    first = one(FindingFiguresSchema)
    new = one(FindingFiguresSchema, "null if the finding could not be carried over.", nullable=True)
    verdict = fields.String(required=True, validate=validate.OneOf(VERDICTS), **about(VERDICT.description))
    p_adjusted = number(REPLICATION_P.description)
    reason = text()


class CounterpartSchema(Schema):
    first = text()
    new = text()
    by = text("`concept`, `name` or `column_map`.")
    factor = number("A first value times this is in the new unit.", nullable=False)
    values = fields.Dict(required=True, allow_none=True, **about("From each first value to those that mean the same."))


class ReplicationSchema(Schema):
    """With `from_ruleset`: each finding of that rule set, in its order."""

    ruleset_id = text()
    in_new_patients = flag("false if the first job's own patients were recognised among these.")
    comparable_effects = flag("Whether both jobs have the same measure and adjusters.")
    columns = many(CounterpartSchema, "How the findings' columns were carried over.")
    findings = many(RetestedFindingSchema)
