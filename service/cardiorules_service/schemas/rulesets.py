"""Rule sets: their summary, their item sets and their trees."""

from marshmallow import INCLUDE, Schema, fields, validate

from cardiorules.rules.itemsets import KINDS
from cardiorules.study.fields import Scalar, about
from cardiorules.study.parts import ConditionSchema
from cardiorules_service.schemas.common import (
    NoticeSchema,
    PageQuerySchema,
    count,
    flag,
    many,
    mapping,
    moment,
    number,
    one,
    text,
)
from cardiorules_service.schemas.replication import ReplicationSchema
from cardiorules_service.schemas.words import RuleSetWordsSchema


class FunnelSchema(Schema):
    """The rules that reached each stage; null for a stage that the job did not run."""

    tested = count()
    significant = count(nullable=True)
    productive = count(nullable=True)
    shortlist = count(nullable=True)


class BinSchema(Schema):
    level = text()
    min = number("null is infinite.")
    max = number("null is infinite.")
    rules = count()


class ImportantMeasureSchema(Schema):
    name = text()
    share_of_rules = number("The rules that meet a test of this measure on their way down the tree.")
    stability = fields.Float(
        allow_none=True,
        **about(
            "The share of reruns, each on a random half of the patients, whose tree also tests this measure. "
            "null if `resamples` is 0. Rule sets of format 1 do not have it."
        ),
    )
    bins = many(BinSchema)


class NegativeControlSchema(Schema):
    shuffles = count()
    shuffles_with_findings = count("Those on which any rule was significant or shortlisted, whether or not it held.")
    funnels = many(FunnelSchema)


class SetAsideSchema(Schema):
    column = text("As `include` takes it: a column, or a part of one such as `codes=death` or `dx.code=death`.")
    reason = text()


class ScaleSchema(Schema):
    """A value is held between `low` and `high`, and counted in steps above `low`."""

    column = text()
    low = number(nullable=False)
    high = number(nullable=False)
    step = number(nullable=False)


class PointsTermSchema(Schema):
    text = text()
    conditions = many(ConditionSchema, "Empty for a scale.")
    scale = one(ScaleSchema, nullable=True)
    points = fields.Integer(required=True, **about("For meeting the conditions, or for each step of the scale."))
    if_unknown = fields.Integer(required=True, **about("The mean points of the training patients."))


class RiskAtTotalSchema(Schema):
    total = fields.Integer(required=True)
    risk = number(nullable=False)


class PointsTableSchema(Schema):
    """One class against the rest. Ten points double the odds."""

    label = Scalar(required=True, data_key="class")
    terms = many(PointsTermSchema)
    even_odds_at = number("The total at which the risk is a half.", nullable=False)
    risks = many(RiskAtTotalSchema, "At every fifth total.")


class ClassifierSchema(Schema):
    rules = count("For `additive`, its terms.")
    correctly_classified = mapping("The share of patients, on `train` and `holdout`.")
    points = fields.List(
        fields.Nested(PointsTableSchema),
        **about("`additive`: a table for the event, or for each of three classes or more."),
    )


class FollowUpSchema(Schema):
    horizon = number(nullable=False)
    median = number("By the reverse Kaplan-Meier method.", nullable=False)
    events = count()
    competing_events = count()
    censored = count()
    risk_at_horizon = number("Of all the rows used.")


class AdjusterSchema(Schema):
    column = text()
    form = text("`curve`, `levels`, or `redundant` if it is constant or follows from those before it.")


class StudyOutcomeSchema(Schema):
    event = fields.String(required=True, allow_none=True, **about("Such as `num > 0`. null for rules on every class."))
    pooled = many(Scalar(), "The values of the outcome's column that count as no event.")
    effect_measure = text("`odds_ratio` or `hazard_ratio`.")
    follow_up = one(FollowUpSchema, nullable=True)
    adjusted_for = many(AdjusterSchema)


class RuleSetSchema(Schema):
    id = text()
    job_id = text()
    dataset_id = text()
    dataset_name = fields.String(allow_none=True, **about("As it was when the job ran. Not in format 1."))
    created_at = moment()
    engine_version = text()
    spec = mapping("The job, with every default filled in.")
    cohort = mapping(
        "`rows`, `mined`, `held_out`, `classes` with their sizes, and `left_out`. That counts each row under its first "
        "reason: `by_where`, `repeated`, `incomplete`, `no_outcome`, with `outcome.time` `no_time`, and with "
        "`adjust_for` `no_adjuster`."
    )
    outcome = one(StudyOutcomeSchema, "null without an outcome, and in rule sets of format 1.", nullable=True)
    columns = many(fields.String(), "The columns that were mined.")
    set_aside = many(SetAsideSchema, "Columns not mined because they are known only once the outcome is.")
    concepts = mapping("Each concept's column, with its unit or coding.")
    family_size = number("How many rules the correction counts.")
    funnel = one(FunnelSchema)
    log10_shortlist_p = number(
        "Without an outcome: what a further rule must reach among the patients not yet covered. "
        "Null where the shortlist is of findings, since each kind of finding has its own threshold."
    )
    framingham = mapping("The `model`, its `outcome`, `years` and `bands`; or `model: null` and the `reason`.")
    important_measures = many(ImportantMeasureSchema, "Those that the measure tree tests, the most used first.")
    classifier = one(ClassifierSchema, nullable=True)
    streaming = fields.Dict(metadata={"description": "`emerging`: what a job that extends this one checks."})
    replication = fields.Nested(ReplicationSchema)
    negative_control = one(NegativeControlSchema, nullable=True)
    warnings = many(NoticeSchema)
    words = fields.Nested(RuleSetWordsSchema, **about("With `words=true`."))


class ItemSetQuerySchema(PageQuerySchema):
    kind = fields.String(load_default="frequent", validate=validate.OneOf(KINDS), **about("Which item sets to list."))


class ItemSetSchema(Schema):
    """Closed and maximal are judged among sets of up to `max_conditions` plus `max_consequents` items."""

    text = text()
    items = many(ConditionSchema)
    count = count()
    support = number()
    closed = flag("No larger set is as common.")
    maximal = flag("No larger set is frequent.")


class TreeQuerySchema(Schema):
    format = fields.String(
        load_default="json", validate=validate.OneOf(["json", "text", "dot"]), **about("`dot` is for Graphviz.")
    )


class NodeSchema(Schema):
    id = count()
    condition = one(ConditionSchema, "What leads here from the parent.", nullable=True)
    label = Scalar(required=True, data_key="class")
    weight = number("Training rows, fractional where values were missing.")
    errors = number()
    class_weights = many(fields.Float())
    children = many(lambda: NodeSchema())


class AccuracySchema(Schema):
    train = number()
    holdout = number()


class TreeSchema(Schema):
    """A C4.5 tree also has `confusion_matrix`, a row a true class. A measure tree has `important_measures`."""

    class Meta:
        unknown = INCLUDE

    leaves = count()
    nodes = count()
    classes = many(Scalar())
    correctly_classified = one(AccuracySchema, "Fractions.")
    criterion = text()
    root_scores = many(fields.Dict(), "Each column's split at the root, by all five criteria.")
    root = one(NodeSchema)
