"""Single patients: reading one from a request, and their risk or the reasons why there is none."""

from collections.abc import Collection, Sequence
from math import isnan, nan
from typing import Any, TypedDict

import numpy as np

from cardiorules.clinical.concepts import COLUMN_CONCEPTS, CONCEPTS, FLAGS, QUANTITIES
from cardiorules.clinical.models import MODELS, PREFERRED, Model
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.runtime.values import Json

Patient = dict[str, float]
"""A patient's known concepts: quantities in standard units, and flags as 0 and 1."""

UNKNOWN_WORDS = ("other", "unknown")
"""What a flag that takes words also accepts. They mean that it is unknown, unless the flag gives them a meaning."""

_PATIENT_WORDS = {name: flag.patient_words for name, flag in FLAGS.items() if flag.patient_words}
_CALCULATOR_RANGES = {
    name: quantity.calculator_range for name, quantity in QUANTITIES.items() if quantity.calculator_range
}


class Reason(TypedDict):
    """One reason why a patient has no risk."""

    field: str
    """The concept at fault, or an empty string."""
    code: str
    message: str


class RiskAnswer(TypedDict):
    """A patient's risk, as the API gives it."""

    risk: float | None
    """A fraction. None where `reasons` says why there is none."""
    band: str | None
    model: str
    outcome: str
    years: float
    reasons: list[Reason]
    assumptions: list[str]


_ESTABLISHED_DISEASE = Reason(
    field="prior_cvd",
    code="established-disease",
    message="The equations predict a first event. They do not apply to established cardiovascular disease.",
)


class Charted(dict[str, Any]):
    """A record read from a chart. Its `hdl` is the concept, even where a column of that name holds grades.

    Args:
        sure: The concepts of which the chart is sure.
        scored: The patient as the chart is scored, with the flags that are in doubt.
        doubted: Those flags.
    """

    def __init__(self, sure: Json, scored: Patient | None = None, doubted: Collection[str] = ()) -> None:
        super().__init__(sure)
        self.scored = scored or {}
        self.doubted = doubted


def read_patient(record: Any, field: str) -> Patient:
    """Read a patient from a request.

    Args:
        record: The JSON object from concepts to their values.
        field: Its place in the request, for error messages.
    """
    if not isinstance(record, dict):
        raise InputError(field, "A patient is an object of concepts.")
    patient = {}
    for concept, given in record.items():
        if concept not in COLUMN_CONCEPTS:
            raise InputError(f"{field}.{concept}", f"Unknown field. {suggestion(concept, CONCEPTS)}")
        if given is not None:
            patient[concept] = read_concept(concept, given, f"{field}.{concept}")
    return {concept: value for concept, value in patient.items() if not isnan(value)}


def read_concept(concept: str, given: Any, field: str) -> float:
    """Read one value from a request.

    Args:
        concept: The name of a quantity, a flag or an event.
        given: The value as it was sent.
        field: Its place in the request, for error messages.

    Returns:
        A quantity in its standard unit, 0 or 1 for the others, or NaN where the value says that it is unknown.
    """
    if concept in QUANTITIES:
        return _read_quantity(concept, given, field)
    if concept in _PATIENT_WORDS:
        return _read_word(concept, given, field)
    if given in (True, False):
        return float(given)
    raise InputError(field, "Send true, false, or null when it is unknown.")


def as_given(concept: str, value: float) -> Json | str | bool:
    """A concept's value in the form that a request has it: the reverse of `read_concept`."""
    if concept in QUANTITIES:
        return {"value": value, "unit": QUANTITIES[concept].standard_unit}
    if concept in _PATIENT_WORDS:
        true_label, false_label = FLAGS[concept].labels
        return true_label if value else false_label
    return bool(value)


def _read_quantity(concept: str, given: Any, field: str) -> float:
    quantity = QUANTITIES[concept]
    number = given
    unit = None
    if isinstance(given, dict):
        if given.keys() == {"value", "unit"} and isinstance(given["unit"], str):
            number = given["value"]
            unit = quantity.find_unit(given["unit"])
    elif not quantity.needs_unit:
        unit = quantity.standard_unit
    if unit is None:
        raise InputError(field, f'Send {{"value": ..., "unit": ...}}, the unit being one of {listed(quantity.units)}.')
    if number is None:
        return nan
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise InputError(field, "Not a number.")
    return number * quantity.units[unit].factor


def _read_word(concept: str, given: Any, field: str) -> float:
    meanings = _PATIENT_WORDS[concept]
    word = given.casefold() if isinstance(given, str) else ""
    if word in meanings:
        return meanings[word]
    if word in UNKNOWN_WORDS:
        return nan
    raise InputError(field, f"Send one of {listed(meanings)}, or null when it is unknown.")


def score_patients(
    patients: Sequence[Patient], wanted: str | None = None, years: float = 10, boundaries: list[float] | None = None
) -> list[RiskAnswer]:
    """Score each patient's risk.

    Args:
        patients: The patients, as `read_patient` gives them.
        wanted: The id of a model. By default, each patient gets the first preferred model whose inputs they have.
        years: The horizon of the risk.
        boundaries: The risks at which the bands change, in place of the model's own.

    Returns:
        One answer for each patient, in their order.
    """
    models = _candidate_models(wanted, years)
    models[0].check_years(years, "years")
    answers: dict[int, RiskAnswer] = {}
    waiting = [position for position, patient in enumerate(patients) if patient.get("prior_cvd") != 1]
    for model in models:
        needed = set(model.inputs)
        complete = [position for position in waiting if patients[position].keys() >= needed]
        if complete:
            scored = _score_by(model, [patients[position] for position in complete], years, boundaries)
            answers.update(zip(complete, scored, strict=True))
            waiting = [position for position in waiting if position not in answers]
    return [
        answers[position] if position in answers else _refusal(models, years, patient)
        for position, patient in enumerate(patients)
    ]


def _candidate_models(wanted: str | None, years: float) -> list[Model]:
    if wanted:
        return [MODELS[wanted]]
    if years == 10:
        return PREFERRED
    return [model for model in PREFERRED if model.years != (10, 10)]


def _score_by(model: Model, patients: list[Patient], years: float, boundaries: list[float] | None) -> list[RiskAnswer]:
    """The answers for patients who have all of the model's inputs."""
    concepts = (*model.inputs, *model.assumed_absent, *model.excludes)
    values = np.array([[patient.get(concept, nan) for patient in patients] for concept in concepts])
    risks = model.risks(dict(zip(concepts, values, strict=True)), years)
    bands = model.bands(years, boundaries)
    band_names = [bands.names[band] for band in bands.of(risks).tolist()] if bands else [None] * len(patients)
    answers = []
    for patient, risk, band in zip(patients, risks.tolist(), band_names, strict=True):
        if isnan(risk):
            answers.append(_refusal([model], years, patient))
        else:
            answers.append(_answer(model, years, risk, band, reasons=[], assumptions=_assumptions(model, patient)))
    return answers


def _answer(
    model: Model, years: float, risk: float | None, band: str | None, reasons: list[Reason], assumptions: list[str]
) -> RiskAnswer:
    return {
        "risk": risk,
        "band": band,
        "model": model.id,
        "outcome": model.outcome,
        "years": years,
        "reasons": reasons,
        "assumptions": assumptions,
    }


def _assumptions(model: Model, patient: Patient) -> list[str]:
    assumptions = []
    for concept in ("prior_cvd", *model.assumed_absent, *model.excludes):
        if concept not in patient:
            assumptions.append(f"Unknown {concept} is taken as absent.")
    for concept, (low, high) in _CALCULATOR_RANGES.items():
        if concept in model.inputs and not low <= patient[concept] <= high:
            unit = QUANTITIES[concept].standard_unit
            assumptions.append(f"{concept} is outside {low} to {high} {unit}, so the risk is an extrapolation.")
    return assumptions


def _refusal(models: list[Model], years: float, patient: Patient) -> RiskAnswer:
    """An answer without a risk, from the model that comes nearest to scoring the patient."""
    if patient.get("prior_cvd") == 1:
        nearest = models[0]
        reasons = [_ESTABLISHED_DISEASE]
    else:
        nearest = min(models, key=lambda model: len(_reasons(model, patient)))
        reasons = _reasons(nearest, patient)
    return _answer(nearest, years, risk=None, band=None, reasons=reasons, assumptions=[])


def _reasons(model: Model, patient: Patient) -> list[Reason]:
    reasons: list[Reason] = []
    for concept in model.inputs:
        low, high = model.limits(concept)
        if concept not in patient:
            reasons.append({"field": concept, "code": "missing", "message": f"{model.id} needs {concept}."})
        elif not low <= patient[concept] <= high:
            message = f"{model.id} needs {concept} from {low} to {int(high)} {QUANTITIES[concept].standard_unit}."
            reasons.append({"field": concept, "code": "out-of-range", "message": message})
    for concept in model.excludes:
        if patient.get(concept) == 1:
            message = f"{model.id} does not apply to patients with {concept}."
            reasons.append({"field": concept, "code": "outside-population", "message": message})
    return reasons
