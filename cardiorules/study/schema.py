"""The options of a job."""

from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from cardiorules.clinical.models import MODELS
from cardiorules.rules.subrules import LONGEST_COMPARED
from cardiorules.study.fields import Count, Number, Switch, about, checked, share
from cardiorules.study.parts import (
    ConditionSchema,
    ConstraintsSchema,
    Include,
    MeasureTreeOptionsSchema,
    OutcomeSchema,
    alpha_field,
    bands_field,
    concepts_field,
    family_size_field,
    given_rules_field,
    links_field,
    thresholds_field,
)
from cardiorules.study.spec import ALGORITHMS, CLASSIFIERS, CRITERIA, MAX_CONDITIONS, OWN_OPTIONS, Spec


class SpecSchema(Schema):
    algorithm = fields.String(required=True, validate=validate.OneOf(ALGORITHMS))
    outcome = fields.Nested(
        OutcomeSchema, load_default=None, **about("Without it, `apriori` finds rules with any consequent.")
    )
    include = Include(
        load_default=None,
        metadata={
            "description": "The columns to mine, even those left out by default.",
            "anyOf": [{"const": "all"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}],
        },
    )
    exclude = fields.List(fields.String(), load_default=list, **about("Columns not to mine."))  # type: ignore[assignment]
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
        validate=validate.OneOf(["thresholds", "intervals"]),
        **about(
            "`>=` and `<` at each cut, or disjoint ranges between them, the default for `cba`, `cmar` and `icaep`."
        ),
    )
    hierarchy = fields.Dict(
        fields.String(), fields.String(), load_default=dict, **about("Item to the broader item above it, for baskets.")
    )
    missing = fields.String(
        load_default="keep",
        validate=validate.OneOf(["keep", "drop", "mean_mode", "regression", "em", "multiple"]),
        **about("What the search does about gaps. `counts` and the risk always use observed values."),
    )
    imputations = Count(load_default=10, validate=validate.Range(2, 100), **about("Completed tables for `multiple`."))
    select_features = Count(
        load_default=None,
        validate=validate.Range(1, 10**6),
        **about("Mine only this many columns, by information gain."),
    )
    classifier = fields.String(
        load_default=None, validate=validate.OneOf(CLASSIFIERS), **about("Also build this classifier, for `/matches`.")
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
        **about(
            "The fewest rows that a rule covers. Without `min_support`, 20 or 1%, whichever is more; none for `c45`."
        ),
    )
    max_conditions = Count(
        load_default=None,
        validate=validate.Range(1, MAX_CONDITIONS),
        **about("The longest antecedent. 3, or less where the table is too wide for 3; no limit for `c45`."),
    )
    holdout = share(0.9, **about("The share of rows kept back to test on. 0.5 for `c45`, `cn2` and `aq`, otherwise 0."))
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

    max_consequents = Count(validate=validate.Range(1, 10), **about("`apriori` without an outcome: 1 by default."))
    constraints = fields.Nested(ConstraintsSchema, **about("`apriori`: what may or must stand on each side."))
    thresholds = thresholds_field()

    top_k = Count(validate=validate.Range(1, 10_000), **about("`subgroups`: how many. 20 by default."))
    quality = fields.String(
        validate=validate.OneOf(["wracc", "binomial"]), **about("`subgroups`: g (p - p0), or with the root of g.")
    )
    direction = fields.String(
        validate=validate.OneOf(["up", "down", "both"]),
        **about("`subgroups`: where `outcome.value` is commoner (the default), or rarer."),
    )
    links = links_field()

    patterns = fields.String(
        validate=validate.OneOf(["emerging", "jumping", "strong"]), **about("`emerging`: which kind.")
    )
    min_growth = Number(validate=validate.Range(1, 1e12), **about("`emerging`: the least growth rate. 2 by default."))
    item_alpha = share(
        1, above_zero=True, **about("`emerging`: drop items whose chi-square p is above this; 0.05. 1 keeps all.")
    )
    support_base = Number(
        allow_none=True,
        validate=validate.Range(1, 1e6),
        **about("`emerging`: K in a strong pattern's floor 1 / K^n. The mean values a column."),
    )
    extends = fields.String(
        allow_none=True, **about("`emerging`: a rule set mined on these rows before they gained columns.")
    )

    ordered = Switch(**about("`cn2`: a list in which the first match decides (the default), or a set that votes."))
    beam_width = Count(validate=validate.Range(1, 100), **about("`cn2` and `aq`: 5 by default."))
    rule_alpha = share(
        1, above_zero=True, **about("`cn2`: learning stops when no rule reaches this p. 0.05 by default.")
    )

    rules = given_rules_field(**about("`given`: the rules to test."))
    family_size = family_size_field()

    @validates_schema
    def _options_fit_the_algorithm(self, body: dict[str, Any], **_: Any) -> None:
        algorithm = body["algorithm"]
        for owner, options in OWN_OPTIONS.items():
            for name in options:
                if name in body and name not in OWN_OPTIONS[algorithm]:
                    raise ValidationError(f"This is an option of `{owner}`, not of `{algorithm}`.", name)
        if algorithm == "given" and "rules" not in body:
            raise ValidationError("`given` needs the rules to test.", "rules")
        if algorithm == "emerging" and (body["max_conditions"] or 0) > LONGEST_COMPARED:
            raise ValidationError(
                f"A pattern is compared with all its parts, so it has at most {LONGEST_COMPARED}.", "max_conditions"
            )
        if body["classifier"] == "icaep" and body.get("binning") == "thresholds":
            raise ValidationError("`icaep` describes a row by disjoint items, so it needs `intervals`.", "binning")
        if body["outcome"] and body.get("max_consequents", 1) > 1:
            raise ValidationError("With an `outcome`, that is the one consequent.", "max_consequents")
        if algorithm not in ("given", "apriori") and body["outcome"] is None and not body.get("extends"):
            raise ValidationError('Name the outcome, as in {"column": "chd"}.', "outcome")
        if body["correction"] == "permutation" and body["alpha"] * (body["permutations"] + 1) < 1:
            raise ValidationError("Too few for any rule to reach `alpha`. Raise it above 1 / alpha.", "permutations")
        if body["correction"] == "permutation" and body.get("family_size"):
            raise ValidationError("Shuffles cannot test rules that were not sent. Use `holm` or `bh`.", "correction")


_SCHEMA = SpecSchema()


def read_spec(body: Mapping[str, Any]) -> Spec:
    return Spec.from_checked(checked(_SCHEMA, body))
