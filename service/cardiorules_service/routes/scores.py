"""Risk scores, rule scores, and the lists of measures and risk models."""

from typing import Any

from flask import Response

from cardiorules.backend import schema
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import read_patient, score_patients
from cardiorules.errors import TooLargeError
from cardiorules.results.scoring import RulesToScore, score_counts, score_rules
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.significance import Correction
from cardiorules.tables.links import link_tables
from cardiorules_service import audit
from cardiorules_service.answers import answer, whole_list
from cardiorules_service.context import find_record
from cardiorules_service.load.admission import heavy
from cardiorules_service.plans import linked_tables, tables_of
from cardiorules_service.routing import ANALYST, EHR, Routes
from cardiorules_service.schemas.common import list_of
from cardiorules_service.schemas.patients import RiskModelSchema, RiskRequestSchema, RiskSchema
from cardiorules_service.schemas.rules import MeasureSchema, RuleScoreRequestSchema, RuleScoresSchema

routes = Routes("scores", "Answers that need no job.")

_MOST_LIGHT_COUNTS = 200
_MOST_RULES_TIMES_ROWS = 2_000_000_000
_PATIENT = {"sex": "male", "age": 55, "sbp": 140, "treated_bp": False, "smoker": False, "diabetes": False}
_LIPIDS = {"total_cholesterol": {"value": 213, "unit": "mg/dL"}, "hdl": {"value": 50, "unit": "mg/dL"}}


@routes.operation(
    "POST /v1/risk-scores",
    EHR,
    list_of(RiskSchema),
    body=RiskRequestSchema,
    example={"patients": [_PATIENT | _LIPIDS]},
    audited=True,
)
def score_risks(body: dict[str, Any]) -> Response:
    """Score patients' cardiovascular risk.

    A patient with a missing or impossible input, outside the model's ages, or with established cardiovascular
    disease gets `risk: null` and the reasons.
    """
    patients = [read_patient(record, f"patients.{position}") for position, record in enumerate(body["patients"])]
    risks = score_patients(patients, body["model"], body["years"], body["bands"])
    audit.note(patients=len(patients), models=sorted({risk["model"] for risk in risks}))
    return whole_list(risks)


@routes.operation(
    "POST /v1/rule-scores",
    ANALYST,
    RuleScoresSchema,
    body=RuleScoreRequestSchema,
    example={"counts": [{"n11": 20, "n10": 20, "n01": 10, "n00": 50}], "family_size": 1000},
)
def score_given_rules(body: dict[str, Any]) -> Response:
    """Measure and test your own rules, from their counts or on a dataset."""
    correction = Correction(body["correction"], body["alpha"], body.get("family_size"))
    if "counts" in body:
        if len(body["counts"]) > _MOST_LIGHT_COUNTS:
            heavy()
        return answer(score_counts(body["counts"], correction))

    dataset = find_record(schema.datasets, body["dataset_id"], "dataset_id")
    most_rules = _MOST_RULES_TIMES_ROWS // max(dataset.description["rows"], 1)
    if len(body["rules"]) > most_rules:
        remedy = 'Send them to `POST /v1/jobs` with `"algorithm": "given"`.'
        raise TooLargeError("rules", f"On a dataset of this size, one call scores up to {most_rules:,} rules. {remedy}")
    heavy()
    (table,) = tables_of([dataset])
    links = body.get("links", ())
    table = table.extended(body["hierarchy"], link_tables(table, links, linked_tables(links)))
    request = RulesToScore(
        body["rules"],
        body.get("where", ()),
        body["one_row_per"],
        body["concepts"],
        body["risk_model"],
        body["missing"],
        body["distinct_patients"],
    )
    return answer(score_rules(table, request, correction))


@routes.operation("GET /v1/measures", EHR, list_of(MeasureSchema))
def list_measures() -> Response:
    """List the measures that every rule carries."""
    return whole_list([measure.to_json() for measure in MEASURES.values()])


@routes.operation("GET /v1/risk-models", EHR, list_of(RiskModelSchema))
def list_risk_models() -> Response:
    """List the risk models, with their outcomes and inputs."""
    return whole_list([model.to_json() for model in MODELS.values()])
