"""The risk of every row of a table, by the model that suits its columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cardiorules.clinical.models import MODELS, PREFERRED, Bands, Model
from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Flags, Floats
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class CohortRisk:
    summary: dict[str, Any]
    bands: Bands | None = None
    risks: Floats | None = None
    """One a table row; NaN where the patient is not scored."""
    prior_event: Flags | None = None
    columns: frozenset[str] = frozenset()

    def predicts_without(self, column: str | None) -> bool:
        return self.risks is not None and column not in self.columns


class _Patients(dict[str, Floats]):
    """Reads a concept's column the first time that a model asks for it."""

    def __init__(self, table: Table, concepts: Concepts) -> None:
        self.table, self.bindings = table, concepts.bindings

    def __missing__(self, concept: str) -> Floats:
        binding = self.bindings.get(concept)
        self[concept] = binding.read(self.table) if binding else np.full(self.table.rows, np.nan)
        return self[concept]


def choose_model(table: Table, concepts: Concepts, used: Flags, wanted: str | None) -> Model | None:
    """The first preferred model that scores at least 90% as many of the rows as the best of them."""
    patients = _Patients(table, concepts)
    candidates = [MODELS[wanted]] if wanted else PREFERRED
    scored = [(m, (m.can_score(patients) & used).sum()) for m in candidates if not _absent_inputs(m, concepts)]
    most = max((count for _, count in scored), default=0)
    if most:
        return next(model for model, count in scored if 10 * count >= 9 * most)
    if wanted:
        raise InputError("risk_model", _why_none(candidates, concepts))
    return None


def score_cohort(
    table: Table, concepts: Concepts, used: Flags, model: Model | None, years: float, boundaries: list[float] | None
) -> CohortRisk:
    if model is None:
        return CohortRisk({"model": None, "reason": _why_none(PREFERRED, concepts)})
    patients = _Patients(table, concepts)
    risks, bands = model.risks(patients, years), model.bands(years, boundaries)
    scored = np.flatnonzero(used & ~np.isnan(risks))
    prior_event = patients["prior_cvd"] == 1 if "prior_cvd" in concepts.bindings else None
    unknown = [concept for concept in model.assumed_absent if np.isnan(patients[concept][scored]).any()]
    summary = {
        "model": model.id,
        "outcome": model.outcome,
        "years": years,
        "bands": bands and bands.to_json(),
        "patients_scored": len(scored),
        "patients_not_scored": int(used.sum()) - len(scored),
        "patients_with_prior_event": None if prior_event is None else int(prior_event[scored].sum()),
        "mean_risk": float(risks[scored].mean()),
        "assumptions": [f"Unknown {concept} is taken as absent." for concept in unknown],
    }
    inputs = concepts.bindings.keys() & {*model.inputs, *model.assumed_absent}
    return CohortRisk(summary, bands, risks, prior_event, frozenset(concepts.bindings[name].column for name in inputs))


def _absent_inputs(model: Model, concepts: Concepts) -> list[str]:
    return [concept for concept in model.inputs if concept not in concepts.bindings]


def _why_none(models: list[Model], concepts: Concepts) -> str:
    nearest = min(models, key=lambda model: len(set(_absent_inputs(model, concepts)) - concepts.unresolved.keys()))
    absent = _absent_inputs(nearest, concepts)
    if not absent:
        low, high = nearest.ages
        return f"No patient aged {low} to {high} has a possible value for every input of {nearest.id}."
    remedies = [concepts.unresolved[concept] for concept in absent if concept in concepts.unresolved]
    return " ".join([f"{nearest.id} also needs {', '.join(absent)}. Name their columns in `concepts`.", *remedies])
