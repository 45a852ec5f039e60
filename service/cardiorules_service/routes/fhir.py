"""The FHIR endpoint, which scores the patient of a Bundle."""

from datetime import UTC, datetime, time

from flask import Response, request
from marshmallow import Schema, fields, validate

from cardiorules.clinical.fhir.assessment import risk_assessment
from cardiorules.clinical.fhir.bundles import chart_from_bundles
from cardiorules.clinical.fhir.elements import entries, member
from cardiorules.clinical.models import MODELS
from cardiorules.errors import InputError
from cardiorules.runtime.values import Json
from cardiorules.study.fields import about
from cardiorules_service import audit
from cardiorules_service.answers import FHIR_JSON, answer
from cardiorules_service.context import site_codes
from cardiorules_service.routing import EHR, Routes, json_body
from cardiorules_service.unread import count_unread_in

routes = Routes("fhir", "FHIR R4. Errors are OperationOutcomes.")

_BUNDLE = {"type": "object", "description": "A Bundle with one Patient and their resources, or Parameters holding one."}


class PredictQuerySchema(Schema):
    as_of = fields.Date(**about("Score as at the end of this day, ignoring later data. Today by default."))
    model = fields.String(validate=validate.OneOf(MODELS), **about("By default, the first that the data allow."))


@routes.operation(
    "POST /fhir/RiskAssessment/$predict",
    EHR,
    {FHIR_JSON: {"type": "object", "description": "A RiskAssessment."}},
    query=PredictQuerySchema,
    audited=True,
    requestBody={
        "required": True,
        "content": {FHIR_JSON: {"schema": _BUNDLE | {"title": "FhirBundle"}}, "application/json": {"schema": _BUNDLE}},
    },
)
def predict_risk(query: Json) -> Response:
    """Turn a patient's Bundle into a RiskAssessment.

    `probabilityDecimal` is a percentage. Where part of the chart is unread or missing, `probabilityRange` takes its
    place, and its `low` is the least that the risk can be. `basis` lists the values used with their dates, and `note`
    every assumption and conflict. Where there is no score there is no `prediction`, and `note` says why.
    """
    bundle = json_body(request)
    parameters = {}
    if bundle.get("resourceType") == "Parameters":
        parameters = {str(member(parameter, "name")): parameter for parameter in entries(bundle, "parameter")}
        bundle = member(parameters, "bundle", "resource")
    if member(bundle, "resourceType") != "Bundle":
        raise InputError("resourceType", "Send a Bundle, or Parameters with one named `bundle`.")
    as_of = datetime.combine(query["as_of"], time.max, UTC) if "as_of" in query else datetime.now(UTC)
    chart = chart_from_bundles([bundle], None, as_of, site_codes(), is_present="as_of" not in query)
    count_unread_in(chart)
    treated = member(parameters, "treated_bp", "valueBoolean")
    if isinstance(treated, bool):
        chart.override("treated_bp", treated)
    risk = chart.risk(query.get("model"))
    audit.note(patients=1, models=[risk["model"]])
    return answer(risk_assessment(chart, risk), content_type=FHIR_JSON)
