"""The risk of a chart, which says how far the chart bears the number out."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import TypedDict

from cardiorules.clinical.concepts import wording
from cardiorules.clinical.fhir.evidence import Evidence
from cardiorules.clinical.fhir.measurements import OLDEST_YEARS
from cardiorules.clinical.models import MODELS, PREFERRED
from cardiorules.clinical.patients import Patient, Reason, RiskAnswer, score_patients

_REASSURING_BANDS = ("low", "borderline")
_YEARS_WORTH_A_HEADLINE = 5


class Qualifications(TypedDict):
    """What a chart adds to a risk."""

    is_lower_bound: bool
    """Whether something unread or missing may raise the risk. `risk` is then the least that it can be."""
    highest: float | None
    """The most that a lower bound can be, or None where the patient may have established disease."""
    is_possible: bool
    """Whether established disease rests on a record's wording alone."""
    caveat: str
    """The chief reservation, as a phrase for a headline."""
    alternatives: list[str]
    """A sentence for each doubt, on what the answer would otherwise be."""
    wanted: tuple[str, ...]
    """The inputs of the model that was named or is preferred, whether or not it could be used."""


class ChartRisk(RiskAnswer, Qualifications):
    """A chart's risk. It has no reassuring `band` while anything that bears on it is in doubt."""


def percent(risk: float) -> str:
    """A risk as a percentage to one decimal, which never reads as zero."""
    return "under 0.1%" if risk < 0.0005 else f"{100 * risk:.1f}%"


def in_words(risk: ChartRisk) -> str:
    """A risk that has a number, as `9.0%` or `at least 9.0%`."""
    number = risk["risk"] or 0.0
    return f"at least {100 * number:.1f}%" if risk["is_lower_bound"] else percent(number)


def score(patients: Sequence[Patient], model: str | None) -> ChartRisk:
    """Score a patient at each age that they may have. The first is the answer, but a refusal at any age stands."""
    answers = score_patients(patients, model)
    refusals = [answer for answer in answers if answer["risk"] is None]
    answer = refusals[0] if refusals else answers[0]
    return {
        **answer,
        "is_lower_bound": False,
        "highest": None,
        "is_possible": False,
        "caveat": "",
        "alternatives": [],
        "wanted": (MODELS[model] if model else PREFERRED[0]).inputs,
    }


def refused(risk: ChartRisk, reasons: list[Reason]) -> ChartRisk:
    """The same answer without a number, for these reasons."""
    return {**risk, "risk": None, "band": None, "assumptions": [], "reasons": reasons}


def blame_old_values(
    refusal: ChartRisk, patients: Sequence[Patient], too_old: Mapping[str, Evidence], model: str | None
) -> ChartRisk:
    """Name the values that are too old as the reason for a refusal, if newer ones are all that is needed.

    Args:
        refusal: The answer without them.
        patients: The patient at each age that they may have.
        too_old: The values that were left out for their age.
        model: The id of the model that was asked for, if any.
    """
    old_values = {concept: evidence.value for concept, evidence in too_old.items()}
    with_old = score([old_values | patient for patient in patients], model)
    if with_old["risk"] is None:
        return refusal
    reasons = [
        Reason(field=name, code="too-old", message=f"The value of {wording(name)} is over {OLDEST_YEARS} years old.")
        for name in MODELS[with_old["model"]].inputs
        if name not in patients[0]
    ]
    return refused(with_old, reasons)


def qualified(
    risk: ChartRisk, patients: Sequence[Patient], evidence: Mapping[str, Evidence], superseded: Collection[str]
) -> ChartRisk:
    """Add to a scored risk all that the chart leaves in doubt.

    Args:
        risk: An answer of `score` that has a number.
        patients: The patient at each age that they may have, the scored one first.
        evidence: The chart's concepts.
        superseded: The measured concepts of which a newer value may exist.
    """
    model = MODELS[risk["model"]]
    deciding = {name: evidence[name] for name in ("prior_cvd", *model.inputs, *model.excludes) if name in evidence}
    hidden = [name for name, found in deciding.items() if found.may_be_hidden]
    contested = [name for name, found in deciding.items() if found.is_contested]
    possible = [name for name, found in deciding.items() if found.by_wording]
    oldest = max(found.years_old for found in deciding.values())

    answer = risk.copy()
    if contested:
        answer["caveat"] = f"not counting possible {_joined(contested[:1])}"
    elif possible:
        answer["caveat"] = f"counting possible {_joined(possible)}"
    elif hidden:
        answer["caveat"] = "as part of the chart could not be read"
    elif any(name in superseded for name in (*model.inputs, *risk["wanted"])):
        answer["caveat"] = "but a measurement may have been missed"
    if answer["caveat"] and risk["band"] in _REASSURING_BANDS:
        answer["band"] = None
    if not answer["caveat"] and oldest >= _YEARS_WORTH_A_HEADLINE:
        answer["caveat"] = f"from values as old as {int(oldest)} years"

    doubted = dict.fromkeys([*contested, *possible, *hidden])
    answer["alternatives"] = [_alternative(name, patients[0], model.id) for name in doubted]
    return _bounded(answer, patients, hidden) if hidden else answer


def _bounded(risk: ChartRisk, patients: Sequence[Patient], hidden: list[str]) -> ChartRisk:
    """The least and the most that the risk can be, whichever of the `hidden` concepts hold."""
    # Every combination is scored, since a "yes" does not always raise a risk: by the Pooled Cohort Equations,
    # treatment lowers that of a Black woman over 71.
    combinations = [dict(zip(hidden, values, strict=True)) for values in product((0.0, 1.0), repeat=len(hidden))]
    answers = score_patients([patient | values for patient in patients for values in combinations], risk["model"])
    scored = [answer for answer in answers if answer["risk"] is not None]
    least = min(scored, key=lambda answer: answer["risk"] or 0)
    is_bounded_above = len(scored) == len(answers)
    return {
        **risk,
        "risk": least["risk"],
        "band": "high" if least["band"] == "high" else None,
        "is_lower_bound": True,
        "highest": max(answer["risk"] or 0 for answer in scored) if is_bounded_above else None,
    }


def _alternative(concept: str, patient: Patient, model: str) -> str:
    """What the answer would be if the chart were wrong about one flag."""
    (answer,) = score_patients([patient | {concept: 1 - patient[concept]}], model)
    supposing = f"{'Without' if patient[concept] else 'With'} {wording(concept)}"
    if answer["risk"] is None:
        return f"{supposing} the score would not apply."
    return f"{supposing} it would be {percent(answer['risk'])}."


def _joined(concepts: list[str]) -> str:
    return " and ".join(wording(concept) for concept in concepts)
