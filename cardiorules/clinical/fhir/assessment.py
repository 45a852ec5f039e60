"""A chart's risk as a RiskAssessment."""

from datetime import MAXYEAR, date

from cardiorules.clinical.concepts import wording
from cardiorules.clinical.fhir.chart import RECORDED, Chart
from cardiorules.clinical.fhir.records import NONE_FOUND
from cardiorules.clinical.fhir.scoring import ChartRisk, in_words
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.terminology.systems import LOINC
from cardiorules.runtime.values import Json

_LOINC_OF_MODEL = {"dagostino2008_lipid": "65853-4", "dagostino2008_bmi": "65853-4", "pce2013": "79423-0"}
_RISK_PROBABILITY = "http://terminology.hl7.org/CodeSystem/risk-probability"
_PERCENT = {"unit": "%", "system": "http://unitsofmeasure.org", "code": "%"}
_CODE_OF_BAND = {"low": "low", "borderline": "low", "intermediate": "moderate", "high": "high"}


def risk_assessment(chart: Chart, risk: ChartRisk) -> Json:
    """The RiskAssessment resource for a `chart` and the answer that its `risk` method gave."""
    model = MODELS[risk["model"]]
    used = chart.used_by(risk)
    assessment = {
        "resourceType": "RiskAssessment",
        "status": "final",
        "method": {"text": f"{model.id}: {model.source}"},
        "code": _code(risk),
        "subject": {"reference": chart.reference} if chart.reference else {"display": "The patient of the Bundle"},
        "occurrenceDateTime": chart.as_of.date().isoformat(),
        "basis": [_basis(chart, concept) for concept in used if concept in chart.evidence],
        "prediction": _predictions(chart, risk),
        "note": [{"text": text} for text in _notes(chart, risk, used)],
    }
    # FHIR allows no empty list.
    return {name: value for name, value in assessment.items() if value}


def _notes(chart: Chart, risk: ChartRisk, used: list[str]) -> list[str]:
    notes = [f"No score: {reason['message']}" for reason in risk["reasons"]]
    if risk["is_possible"]:
        notes.append("The disease is possible, not certain: only the wording of a record shows it.")
    notes += [*chart.gaps_in(used), *chart.notes_on(used), *risk["assumptions"]]
    for concept in RECORDED:
        evidence = chart.evidence[concept]
        if concept in used and evidence.remark == NONE_FOUND and not evidence.may_be_yes:
            notes.append(f"No record of {wording(concept)} was found, so it is taken as absent.")
    return notes


def _code(risk: ChartRisk) -> Json:
    code: Json = {}
    if risk["model"] in _LOINC_OF_MODEL:
        code["coding"] = [{"system": LOINC, "code": _LOINC_OF_MODEL[risk["model"]]}]
    code["text"] = f"{risk['years']}-year risk of {risk['outcome']}"
    return code


def _basis(chart: Chart, concept: str) -> Json:
    source = chart.evidence[concept].source
    display = chart.shown(concept)
    return {"reference": source, "display": display} if source else {"display": display}


def _predictions(chart: Chart, risk: ChartRisk) -> list[Json]:
    """The one prediction, or none where there is no score."""
    if risk["risk"] is None:
        return []
    start = chart.as_of.date()
    end = _years_later(start, int(risk["years"]))
    prediction: Json = {
        "outcome": {"text": risk["outcome"]},
        **_probability(risk["risk"], risk),
        "whenPeriod": {"start": start.isoformat(), "end": end.isoformat()},
        "rationale": _rationale(risk),
    }
    if risk["band"]:
        coding = {"system": _RISK_PROBABILITY, "code": _CODE_OF_BAND[risk["band"]]}
        prediction["qualitativeRisk"] = {"coding": [coding], "text": risk["band"]}
    return [prediction]


def _probability(number: float, risk: ChartRisk) -> Json:
    """A lower bound is a range, so that no program can take it for the risk itself."""
    if not risk["is_lower_bound"]:
        return {"probabilityDecimal": round(100 * number, 3)}
    bounds = {"low": number, "high": risk["highest"]}
    ends = {end: {"value": round(100 * bound, 3), **_PERCENT} for end, bound in bounds.items() if bound is not None}
    return {"probabilityRange": ends}


def _rationale(risk: ChartRisk) -> str:
    statement = f"{in_words(risk).capitalize()} within {risk['years']} years, by {risk['model']}"
    if risk["caveat"]:
        statement += f", {risk['caveat']}"
    return " ".join([f"{statement}.", *risk["alternatives"]])


def _years_later(start: date, years: int) -> date:
    # There may be no 29 February in the last year.
    day = 28 if (start.month, start.day) == (2, 29) else start.day
    return date(min(start.year + years, MAXYEAR), start.month, day)
