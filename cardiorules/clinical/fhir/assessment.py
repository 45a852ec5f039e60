"""A chart's risk as a RiskAssessment."""

from datetime import timedelta
from typing import Any

from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.fhir.codes import LOINC
from cardiorules.clinical.models import MODELS

_LOINC_OF = {"dagostino2008_lipid": "65853-4", "dagostino2008_bmi": "65853-4", "pce2013": "79423-0"}
_QUALITATIVE = {"low": "low", "borderline": "low", "intermediate": "moderate", "high": "high"}


def percent(risk: float) -> str:
    return "under 0.1%" if risk < 0.0005 else f"{100 * risk:.1f}%"


def risk_assessment(chart: Chart, risk: dict[str, Any]) -> dict[str, Any]:
    model, used = MODELS[risk["model"]], chart.used_by(risk)
    notes = [
        *(f"No score: {reason['message']}" for reason in risk["reasons"]),
        *chart.notes_on(used),
        *risk["assumptions"],
    ]
    evidence = {concept: chart.evidence[concept] for concept in used if concept in chart.evidence}
    code = {"coding": [{"system": LOINC, "code": _LOINC_OF[model.id]}]} if model.id in _LOINC_OF else {}
    assessment = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "method": {"text": f"{model.id}: {model.source}"},
        "code": code | {"text": f"{risk['years']}-year risk of {model.outcome}"},
        "subject": _reference(chart.reference, "The patient of the Bundle"),
        "occurrenceDateTime": chart.as_of.date().isoformat(),
        "basis": [_reference(found.source) | {"display": chart.shown(concept)} for concept, found in evidence.items()],
        "prediction": [] if risk["risk"] is None else [_prediction(chart, risk)],
        "note": [{"text": text} for text in notes],
    }
    # FHIR allows no empty list.
    return {name: value for name, value in assessment.items() if value}


def _reference(reference: str, otherwise: str = "") -> dict[str, str]:
    return {"reference": reference} if reference else {"display": otherwise}


def _prediction(chart: Chart, risk: dict[str, Any]) -> dict[str, Any]:
    start = chart.as_of.date()
    # There may be no 29 February in the last year.
    end = (start - timedelta(days=(start.month, start.day) == (2, 29))).replace(
        year=min(start.year + risk["years"], 9999)
    )
    prediction = {
        "outcome": {"text": risk["outcome"]},
        "probabilityDecimal": round(100 * risk["risk"], 3),
        "whenPeriod": {"start": start.isoformat(), "end": end.isoformat()},
        "rationale": f"{percent(risk['risk'])} within {risk['years']} years, by {risk['model']}.",
    }
    if risk["band"]:
        coding = {
            "system": "http://terminology.hl7.org/CodeSystem/risk-probability",
            "code": _QUALITATIVE[risk["band"]],
        }
        prediction["qualitativeRisk"] = {"coding": [coding], "text": risk["band"]}
    return prediction
