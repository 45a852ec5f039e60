"""The risk of single patients, or the reasons why there is none."""

from collections.abc import Sequence
from math import isnan, nan
from typing import Any

import numpy as np

from cardiorules.clinical.concepts import CONCEPTS, FLAGS, QUANTITIES
from cardiorules.clinical.models import MODELS, PREFERRED, Model
from cardiorules.errors import InputError, listed, suggestion

Patient = dict[str, float]
"""Known concepts only: quantities in standard units, flags as 0 and 1."""

_WORDS = {"sex": {"male": 1.0, "female": 0.0}, "race": {"black": 1.0, "white": 0.0, "other": 0.0}}
# Where published calculators stop. The equations go on, but few patients of their cohorts were out there.
_CALCULATOR_RANGES = {"sbp": (90, 200), "total_cholesterol": (100, 405), "hdl": (10, 100), "bmi": (15, 50)}
_PRIOR_CVD = {
    "field": "prior_cvd",
    "code": "established-disease",
    "message": "The equations predict a first event. They do not apply to established cardiovascular disease.",
}


class Charted(dict[str, Any]):
    """A record read from a chart. Its `hdl` is the concept, even where a column of that name holds grades."""


def read_patient(record: Any, field: str) -> Patient:
    if not isinstance(record, dict):
        raise InputError(field, "A patient is an object of concepts.")
    patient = {}
    for concept, value in record.items():
        if concept not in QUANTITIES and concept not in FLAGS:
            raise InputError(f"{field}.{concept}", f"Unknown field. {suggestion(concept, CONCEPTS)}")
        if value is not None:
            patient[concept] = read_concept(concept, value, f"{field}.{concept}")
    return {concept: value for concept, value in patient.items() if not isnan(value)}


def read_concept(concept: str, given: Any, field: str) -> float:
    """NaN where the value says that it is unknown."""
    return (_read_quantity if concept in QUANTITIES else _read_flag)(concept, given, field)


def _read_quantity(concept: str, given: Any, field: str) -> float:
    quantity = QUANTITIES[concept]
    unit: str | None = quantity.standard_unit if len(quantity.units) == 1 else None
    if isinstance(given, dict):
        complete = given.keys() == {"value", "unit"} and isinstance(given["unit"], str)
        given, unit = given.get("value"), quantity.find_unit(given["unit"]) if complete else None
    if unit is None:
        raise InputError(field, f'Send {{"value": ..., "unit": ...}}, the unit being one of {listed(quantity.units)}.')
    if given is None:
        return nan
    if isinstance(given, bool) or not isinstance(given, int | float):
        raise InputError(field, "Not a number.")
    return given * quantity.units[unit].factor


def _read_flag(concept: str, given: Any, field: str) -> float:
    if concept not in _WORDS:
        if given in (True, False):
            return float(given)
        raise InputError(field, "Send true, false, or null when it is unknown.")
    word = given.casefold() if isinstance(given, str) else ""
    if word in _WORDS[concept]:
        return _WORDS[concept][word]
    if word in ("other", "unknown"):
        return nan
    raise InputError(field, f"Send one of {listed(_WORDS[concept])}, or null when it is unknown.")


def score_patients(
    patients: Sequence[Patient], wanted: str | None = None, years: float = 10, boundaries: list[float] | None = None
) -> list[dict[str, Any]]:
    """Each patient by the named model, or else by the first preferred model whose inputs they have."""
    models = [MODELS[wanted]] if wanted else [model for model in PREFERRED if years == 10 or model.years != (10, 10)]
    models[0].check_years(years, "years")
    answers: dict[int, dict[str, Any]] = {}
    waiting = [position for position, patient in enumerate(patients) if patient.get("prior_cvd") != 1]
    for model in models:
        complete = [position for position in waiting if patients[position].keys() >= set(model.inputs)]
        if not complete:
            continue
        concepts = (*model.inputs, *model.assumed_absent, *model.excludes)
        values = np.array([[patients[position].get(concept, nan) for position in complete] for concept in concepts])
        risks = model.risks(dict(zip(concepts, values, strict=True)), years)
        bands = model.bands(years, boundaries)
        names = [bands.names[band] for band in bands.of(risks).tolist()] if bands else [None] * len(complete)
        for position, risk, band in zip(complete, risks.tolist(), names, strict=True):
            if isnan(risk):
                answers[position] = _refusal([model], years, patients[position])
            else:
                answers[position] = _answer(model, years, risk, band, [], _notes(model, patients[position]))
        waiting = [position for position in waiting if position not in answers]
    return [answers.get(position) or _refusal(models, years, patient) for position, patient in enumerate(patients)]


def _answer(
    model: Model, years: float, risk: float | None, band: str | None, reasons: list[dict[str, str]], notes: list[str]
) -> dict[str, Any]:
    return {
        "risk": risk,
        "band": band,
        "model": model.id,
        "outcome": model.outcome,
        "years": years,
        "reasons": reasons,
        "assumptions": notes,
    }


def _notes(model: Model, patient: Patient) -> list[str]:
    unknown = [concept for concept in ("prior_cvd", *model.assumed_absent, *model.excludes) if concept not in patient]
    return [f"Unknown {concept} is taken as absent." for concept in unknown] + [
        f"{concept} is outside {low} to {high} {QUANTITIES[concept].standard_unit}, so the risk is an extrapolation."
        for concept, (low, high) in _CALCULATOR_RANGES.items()
        if concept in model.inputs and not low <= patient[concept] <= high
    ]


def _refusal(models: list[Model], years: float, patient: Patient) -> dict[str, Any]:
    if patient.get("prior_cvd") == 1:
        return _answer(models[0], years, None, None, [_PRIOR_CVD], [])
    nearest = min(models, key=lambda model: len(_reasons(model, patient)))
    return _answer(nearest, years, None, None, _reasons(nearest, patient), [])


def _reasons(model: Model, patient: Patient) -> list[dict[str, str]]:
    reasons = []
    for concept in model.inputs:
        low, high = model.limits(concept)
        if concept not in patient:
            reasons.append((concept, "missing", f"{model.id} needs {concept}."))
        elif not low <= patient[concept] <= high:
            unit = QUANTITIES[concept].standard_unit
            reasons.append((concept, "out-of-range", f"{model.id} needs {concept} from {low} to {int(high)} {unit}."))
    for concept in model.excludes:
        if patient.get(concept) == 1:
            reasons.append((concept, "outside-population", f"{model.id} does not apply to patients with {concept}."))
    return [{"field": field, "code": code, "message": message} for field, code, message in reasons]
