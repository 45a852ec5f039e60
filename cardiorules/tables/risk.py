"""The risk of every row of a table, by the model that suits its columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from cardiorules.clinical.models import MODELS, PREFERRED, Bands, Model
from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.runtime.values import Json, Value, as_json, loose_key
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.remedies import why_no_score
from cardiorules.tables.table import Table

SCORE_COLUMN = "framingham_risk"
"""What a job calls each patient's score, as if it were a column."""


def names_the_score(name: str) -> bool:
    """Whether a name is `SCORE_COLUMN`, whatever its case or padding."""
    return name.strip().casefold() == SCORE_COLUMN


def check_fractions(values: Iterable[Value], field: str) -> None:
    """Raise an `InputError` about the request's `field` if one of the score's `values` looks like a percentage."""
    if any(isinstance(key, int | float) and key > 1 for key in map(loose_key, values)):
        raise InputError(field, f"`{SCORE_COLUMN}` is a fraction: 0.1 is a risk of 10%.")


class RiskSummary(TypedDict):
    """The score of a cohort as a rule set describes it: the model and its figures, or the reason for having none."""

    model: str | None
    reason: NotRequired[str]
    outcome: NotRequired[str]
    years: NotRequired[float]
    bands: NotRequired[list[Json] | None]
    patients_scored: NotRequired[int]
    patients_not_scored: NotRequired[int]
    patients_with_prior_event: NotRequired[int | None]
    mean_risk: NotRequired[float]
    assumptions: NotRequired[list[str]]
    recalibration: NotRequired[dict[str, float] | None]


@dataclass(frozen=True)
class CohortRisk:
    """The score of every row of a table. Where no model applies, it has only its summary."""

    summary: RiskSummary
    bands: Bands | None = None
    risks: Floats | None = None
    """One a table row; NaN where the patient is not scored."""
    prior_event: Flags | None = None
    columns: frozenset[str] = frozenset()
    """Those that the score reads."""
    unread_factors: frozenset[str] = frozenset()
    """The columns that hold an input of some other model, but not of this one."""

    def scored(self, rows: Ints) -> Ints:
        """Those of some table rows that have a risk."""
        return rows[:0] if self.risks is None else rows[~np.isnan(self.risks[rows])]


class _ConceptValues(dict[str, Floats]):
    """Each concept's value by table row. A column is read the first time that a model asks for it."""

    def __init__(self, table: Table, concepts: Concepts) -> None:
        self._table = table
        self._concepts = concepts

    def __missing__(self, concept: str) -> Floats:
        self[concept] = self._concepts.read(concept, self._table)
        return self[concept]


def choose_model(table: Table, concepts: Concepts, used: Flags, wanted: str | None) -> Model | None:
    """The first preferred model that scores at least 90% as many rows as the best of them; None if none scores any.

    Args:
        table: The patients.
        concepts: Which column holds which input.
        used: By table row: whether the job uses it.
        wanted: The model that the job names. It is an error if that one scores nobody, unless an input is withheld.
    """
    values = _ConceptValues(table, concepts)
    candidates = [MODELS[wanted]] if wanted else PREFERRED
    usable = [model for model in candidates if all(map(concepts.has, model.inputs))]
    scored = [np.count_nonzero(model.can_score(values) & used) for model in usable]
    most = max(scored, default=0)
    if most:
        return next(model for model, count in zip(usable, scored, strict=True) if 10 * count >= 9 * most)
    # A stored job names the model that it got, and may be planned again with one of its inputs withheld.
    if wanted and not any(binding.concept in MODELS[wanted].inputs for binding in concepts.withheld.values()):
        raise InputError("risk_model", why_no_score(candidates, concepts))
    return None


def score_cohort(
    table: Table, concepts: Concepts, used: Flags, model: Model | None, years: float, boundaries: list[float] | None
) -> CohortRisk:
    """Score every row of a table, and summarise the scores of those that are used.

    Args:
        table: The patients.
        concepts: Which column holds which input.
        used: By table row: whether the job uses it.
        model: What `choose_model` gave.
        years: The horizon.
        boundaries: Where the intermediate and the high band begin, in place of the model's own bands.
    """
    if model is None:
        return CohortRisk(RiskSummary(model=None, reason=why_no_score(PREFERRED, concepts)))
    values = _ConceptValues(table, concepts)
    risks = model.risks(values, years)
    bands = model.bands(years, boundaries)
    scored = np.flatnonzero(used & ~np.isnan(risks))
    prior_event = values["prior_cvd"] == 1 if concepts.has("prior_cvd") else None
    assumed = [concept for concept in model.assumed_absent if np.isnan(values[concept][scored]).any()]
    summary = RiskSummary(
        model=model.id,
        outcome=model.outcome,
        years=years,
        bands=as_json(bands),
        patients_scored=len(scored),
        patients_not_scored=int(used.sum()) - len(scored),
        patients_with_prior_event=None if prior_event is None else int(prior_event[scored].sum()),
        mean_risk=float(risks[scored].mean()),
        assumptions=stated_assumptions(concepts, model) + [f"Unknown {name} is taken as absent." for name in assumed],
    )
    columns = columns_scored(concepts, model.id)
    of_any_model = {concept for other in MODELS.values() for concept in other.inputs}
    unread = frozenset(concepts.columns_of(of_any_model)) - columns
    return CohortRisk(summary, bands, risks, prior_event, columns, unread)


def columns_scored(concepts: Concepts, model_id: str) -> frozenset[str]:
    """The columns from which a model's risks are computed, given a table's concepts."""
    model = MODELS[model_id]
    return frozenset(concepts.columns_of([*model.inputs, *model.assumed_absent]))


def stated_assumptions(concepts: Concepts, model: Model | None) -> list[str]:
    """A sentence for each of a table's constants and derivations that bears on the risks by a model."""
    if model is None:
        return []
    return concepts.assumptions_on([*model.inputs, *model.assumed_absent, *model.excludes, "prior_cvd"])
