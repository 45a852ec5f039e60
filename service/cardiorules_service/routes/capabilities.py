"""The FHIR CapabilityStatement, which FHIR clients read before their first call."""

from datetime import UTC, datetime

from flask import Response

from cardiorules import __version__
from cardiorules.runtime.values import Json
from cardiorules_service.answers import FHIR_JSON, answer
from cardiorules_service.context import store
from cardiorules_service.routing import PUBLIC, Routes

routes = Routes("fhir-metadata", "What the FHIR endpoint can do.")

_STARTED = datetime.now(UTC).isoformat(timespec="seconds")


def _parameter(name: str, use: str, fhir_type: str, documentation: str, is_required: bool = False) -> Json:
    least = 1 if is_required else 0
    return {"name": name, "use": use, "min": least, "max": "1", "type": fhir_type, "documentation": documentation}


_PREDICT = {
    "resourceType": "OperationDefinition",
    "id": "predict",
    "name": "Predict",
    "status": "active",
    "kind": "operation",
    "description": "The risk of a first cardiovascular event, from one patient's Bundle. Nothing of it is stored.",
    "affectsState": False,
    "code": "predict",
    "resource": ["RiskAssessment"],
    "system": False,
    "type": True,
    "instance": False,
    "parameter": [
        _parameter("bundle", "in", "Bundle", "One Patient and their resources. It may be the whole body.", True),
        _parameter("treated_bp", "in", "boolean", "Whether blood pressure is treated, whatever the Bundle says."),
        _parameter("as_of", "in", "date", "In the URL only: score as at the end of this day."),
        _parameter("model", "in", "code", "In the URL only: the id of the equation."),
        _parameter("return", "out", "RiskAssessment", "Its probability is a percentage.", True),
    ],
}


@routes.operation(
    "GET /fhir/metadata", PUBLIC, {FHIR_JSON: {"type": "object", "description": "A CapabilityStatement."}}
)
def get_capabilities() -> Response:
    """Describe the FHIR endpoint as an R4 CapabilityStatement. It needs no key."""
    implementation = {"description": "Cardiovascular risk from a patient's chart"}
    if public_url := store().settings.public_url:
        implementation["url"] = f"{public_url}/fhir"
    security = {
        "cors": bool(store().settings.cors_origins),
        "description": "Send an API key, or a CDS client's signed JWT, as `Authorization: Bearer ...`.",
    }
    risk_assessment = {"type": "RiskAssessment", "operation": [{"name": "predict", "definition": "#predict"}]}
    statement = {
        "resourceType": "CapabilityStatement",
        "contained": [_PREDICT],
        "status": "active",
        "date": _STARTED,
        "kind": "instance",
        "software": {"name": "cardiorules", "version": __version__},
        "implementation": implementation,
        "fhirVersion": "4.0.1",
        "format": [FHIR_JSON, "json"],
        "rest": [{"mode": "server", "security": security, "resource": [risk_assessment]}],
    }
    return answer(statement, content_type=FHIR_JSON)
