"""A job, once it has been checked. Each option that all algorithms share is declared here, and only here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from marshmallow import fields, validate

from cardiorules.clinical.models import MODELS
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Json, as_json
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import Count, Number, Switch, about, choice, option, options_of, share
from cardiorules.study.outcome_option import OutcomeOption, OutcomeSchema
from cardiorules.study.parts import (
    MAX_CONDITIONS,
    ConceptChoice,
    ConditionSchema,
    Include,
    MeasureTreeOptions,
    MeasureTreeOptionsSchema,
    bands_field,
)
from cardiorules.tables.mapping import ConceptChoices

MOST_ADJUSTERS = 30


@dataclass(frozen=True, kw_only=True)
class ClassifierTraits:
    """What planning must know of a classifier. `predict.classifiers` adds the way to build it."""

    name: str
    binning: str = "thresholds"
    """The job's default `binning`."""
    needs_disjoint_cells: bool = False
    """Whether it describes a patient by one condition a column, so that it takes neither thresholds nor baskets."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A checked job. None stands for a default that depends on the table, or for no limit."""

    algorithm: Algorithm
    """With its own options."""
    classifier: ClassifierTraits | None
    unstated: frozenset[str] = frozenset()
    """The options that the request left out, of those that `from_ruleset` would then take from the first job."""

    # Which rows and columns.
    outcome: OutcomeOption | None = option(
        fields.Nested(
            OutcomeSchema, load_default=None, **about("Without it, `apriori` finds rules with any consequent.")
        )
    )
    include: list[str] | Literal["all"] | None = option(
        Include(
            load_default=None,
            metadata={
                "description": "The columns to mine. One that is named is mined even if it is left out or set aside by "
                'default; a pattern adds the others, as in `["*", "time"]`.',
                "anyOf": [{"const": "all"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}],
            },
        )
    )
    exclude: Sequence[str] = option(
        fields.List(fields.String(), load_default=list, **about("Columns not to mine, or patterns such as `TIME*`."))
    )
    categorical: Sequence[str] = option(
        fields.List(fields.String(), load_default=list, **about("Numeric columns that hold codes."))
    )
    where: Sequence[Condition] = option(
        fields.List(
            fields.Nested(ConditionSchema),
            validate=validate.Length(max=MAX_CONDITIONS),
            **about("Use only the rows that meet all of these."),
        )
    )
    one_row_per: str | None = option(
        fields.String(load_default=None, **about("Use only the first row for each value of this column."))
    )
    distinct_patients: bool = option(
        fields.Boolean(load_default=False, **about("Each row is another patient, though a column seems to say not."))
    )

    adjust_for: Sequence[str] = option(
        fields.List(
            fields.String(),
            validate=validate.Length(max=MOST_ADJUSTERS),
            **about(
                "Search and test given these columns, numbers as smooth curves. `framingham_risk` is each patient's "
                "score, here and in `where`."
            ),
        )
    )
    by: str | None = option(
        fields.String(load_default=None, **about("Also estimate each finding in each level of this column."))
    )

    # From columns to conditions.
    concepts: ConceptChoices = option(
        fields.Dict(
            fields.String(),
            ConceptChoice(allow_none=True),
            load_default=dict,
            **about(
                "Concept to column name, or to an object with `column` and either `unit` or the values that mean "
                "`male` and `female`, `yes` and `no`, or `black` and `other`. null turns a recognised concept off. "
                "For the risk alone, `value` states a constant for all patients, and `from` lists the concepts from "
                "which to work one out."
            ),
        )
    )
    cuts: Mapping[str, Sequence[float]] = option(
        fields.Dict(
            fields.String(),
            fields.List(Number(), validate=validate.Length(1, 100)),
            load_default=dict,
            **about("Column to thresholds, in place of clinical cuts or quartiles."),
        )
    )
    binning: str = option(
        choice(
            "thresholds",
            "intervals",
            **about(
                "`>=` and `<` at each cut, or disjoint ranges between them, the default for `cba`, `cmar` and `icaep`."
            ),
        )
    )
    hierarchy: Mapping[str, str] = option(
        fields.Dict(
            fields.String(),
            fields.String(),
            load_default=dict,
            **about("Item to the broader item above it, for baskets."),
        )
    )
    missing: str = option(
        choice(
            *("keep", "absent", "drop", "mean_mode", "regression", "em", "multiple"),
            **about(
                "What the search does about gaps; `keep` by default. `counts` and the risk always use observed "
                "values. With `absent`, a gap means no, so that its patient counts among the others."
            ),
        )
    )
    imputations: int = option(
        Count(load_default=10, validate=validate.Range(2, 100), **about("Completed tables for `multiple`."))
    )
    select_features: int | None = option(
        Count(
            load_default=None,
            validate=validate.Range(1, 10**6),
            **about("Mine only this many columns, by information gain."),
        )
    )

    # Thresholds.
    min_support: float | None = option(
        Number(
            load_default=None,
            validate=validate.Range(0, 1, error="This is a fraction from 0 to 1. For a count, use `min_patients`."),
            **about("The least share of rows that meet the conditions and have the outcome."),
        )
    )
    min_confidence: float | None = option(
        share(1, load_default=None, **about("The least outcome rate among covered rows."))
    )
    min_patients: int | None = option(
        Count(
            load_default=None,
            validate=validate.Range(1, 10**9),
            **about(
                "The fewest rows that a rule covers. Without `min_support`, 20 or 1%, whichever is more; "
                "none for `c45`."
            ),
        )
    )
    max_conditions: int | None = option(
        Count(
            load_default=None,
            validate=validate.Range(1, MAX_CONDITIONS),
            **about("The longest antecedent. 3, or less where the table is too wide for 3; no limit for `c45`."),
        )
    )

    # Testing and review.
    holdout: float = option(
        share(0.9, **about("The share of rows kept back to test on. 0.5 for `c45`, `cn2` and `aq`, otherwise 0."))
    )
    seed: int = option(
        Count(load_default=0, validate=validate.Range(0, 2**32 - 1), **about("For the holdout and all shuffles."))
    )
    correction: str = option(
        choice("holm", "bh", "permutation", "none", load_default="holm", **about("How p-values allow for the search."))
    )
    permutations: int = option(
        Count(
            load_default=999,
            validate=validate.Range(19, 100_000),
            **about("Shuffles for the `permutation` correction."),
        )
    )
    alpha: float = option(
        share(0.5, above_zero=True, load_default=0.05, **about("A rule is significant when `p_adjusted` <= this."))
    )
    review: bool = option(Switch(load_default=True, **about("false stops after significance and risk.")))
    measure_tree: MeasureTreeOptions = option(
        fields.Nested(
            MeasureTreeOptionsSchema,
            load_default=lambda: MeasureTreeOptionsSchema().load({}),
            **about("The tree that tells which measures set the good rules apart."),
        )
    )
    resamples: int | None = option(
        Count(
            load_default=None,
            validate=validate.Range(0, 1000),
            **about(
                "Reruns of the search behind `rate_in_new_patients` and `stability`; 0 for none. "
                "20 by default, or 10 above 10,000 mined rows."
            ),
        )
    )
    negative_control: int = option(
        Count(
            load_default=0,
            validate=validate.Range(0, 1000),
            **about("Repeat the job on this many shuffles of the outcome."),
        )
    )

    # The risk score.
    risk_model: str | None = option(
        choice(*MODELS, load_default=None, **about("By default, the model that suits the columns."))
    )
    risk_years: float = option(
        Number(load_default=10, **about("The horizon. Only the Anderson models take other than 10."))
    )
    risk_bands: list[float] | None = option(bands_field())

    def to_json(self) -> Json:
        """The job as a request body, which can be sent again. It shares no list or dict with this object."""
        body: Json = {
            "algorithm": self.algorithm.name,
            "classifier": self.classifier.name if self.classifier else None,
        }
        for owner in (self, self.algorithm):
            body |= {name: as_json(getattr(owner, name)) for name in options_of(owner)}
        return body
