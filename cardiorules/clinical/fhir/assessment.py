"""A chart's risk as a RiskAssessment."""

from datetime import MAXYEAR, date

from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import RiskAnswer
from cardiorules.clinical.terminology.systems import LOINC
from cardiorules.runtime.values import Json

_LOINC_OF_MODEL = {"dagostino2008_lipid": "65853-4", "dagostino2008_bmi": "65853-4", "pce2013": "79423-0"}
_RISK_PROBABILITY = "http://terminology.hl7.org/CodeSystem/risk-probability"
_CODE_OF_BAND = {"low": "low", "borderline": "low", "intermediate": "moderate", "high": "high"}


def percent(risk: float) -> str:
    """A risk as a percentage to one decimal, which never reads as zero."""
    return "under 0.1%" if risk < 0.0005 else f"{100 * risk:.1f}%"


def risk_assessment(chart: Chart, risk: RiskAnswer) -> Json:
    """The RiskAssessment resource for a `chart` and the answer that its `risk` method gave."""
    model = MODELS[risk["model"]]
    used = chart.used_by(risk)
    refusals = [f"No score: {reason['message']}" for reason in risk["reasons"]]
    notes = [*refusals, *chart.notes_on(used), *risk["assumptions"]]
    assessment = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "method": {"text": f"{model.id}: {model.source}"},
        "code": _code(risk),
        "subject": {"reference": chart.reference} if chart.reference else {"display": "The patient of the Bundle"},
        "occurrenceDateTime": chart.as_of.date().isoformat(),
        "basis": [_basis(chart, concept) for concept in used if concept in chart.evidence],
        "prediction": _predictions(chart, risk),
        "note": [{"text": text} for text in notes],
    }
    # FHIR allows no empty list.
    return {name: value for name, value in assessment.items() if value}


def _code(risk: RiskAnswer) -> Json:
    code: Json = {}
    if risk["model"] in _LOINC_OF_MODEL:
        code["coding"] = [{"system": LOINC, "code": _LOINC_OF_MODEL[risk["model"]]}]
    code["text"] = f"{risk['years']}-year risk of {risk['outcome']}"
    return code


def _basis(chart: Chart, concept: str) -> Json:
    source = chart.evidence[concept].source
    display = chart.shown(concept)
    return {"reference": source, "display": display} if source else {"display": display}


def _predictions(chart: Chart, risk: RiskAnswer) -> list[Json]:
    """The one prediction, or none where there is no score."""
    if risk["risk"] is None:
        return []
    start = chart.as_of.date()
    end = _years_later(start, int(risk["years"]))
    prediction: Json = {
        "outcome": {"text": risk["outcome"]},
        "probabilityDecimal": round(100 * risk["risk"], 3),
        "whenPeriod": {"start": start.isoformat(), "end": end.isoformat()},
        "rationale": f"{percent(risk['risk'])} within {risk['years']} years, by {risk['model']}.",
    }
    if risk["band"]:
        coding = {"system": _RISK_PROBABILITY, "code": _CODE_OF_BAND[risk["band"]]}
        prediction["qualitativeRisk"] = {"coding": [coding], "text": risk["band"]}
    return [prediction]


def _years_later(start: date, years: int) -> date:
    # There may be no 29 February in the last year.
    day = 28 if (start.month, start.day) == (2, 29) else start.day
    return date(min(start.year + years, MAXYEAR), start.month, day)
