"""What each service asks the EHR to prefetch, and reading what came."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from cardiorules.backend.records import Row
from cardiorules.clinical.fhir.bundles import LISTED_IN, chart_from_bundles, is_partial
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.fhir.codes import BLOOD_PRESSURE_PANELS, LOINC, OBSERVATIONS
from cardiorules.clinical.fhir.elements import member
from cardiorules_service.context import site_codes
from cardiorules_service.problems import ProblemError

RISK_SERVICE = "framingham-risk"
_USAGE = "Send every prefetch key, with null where there is no data. The service fetches nothing itself."
_FAILED = (None, "OperationOutcome")
_PATIENT = "patient={{context.patientId}}"


def _observations(*codes: str) -> str:
    # More than one, since the newest may be unusable.
    return f"Observation?{_PATIENT}&code={','.join(f'{LOINC}|{code}' for code in codes)}&_sort=-date&_count=10"


_FOR_RISK = {
    "patient": "Patient/{{context.patientId}}",
    "bloodPressure": _observations(*BLOOD_PRESSURE_PANELS, *OBSERVATIONS["sbp"], *OBSERVATIONS["dbp"]),
    "cholesterol": _observations(*OBSERVATIONS["total_cholesterol"]),
    "hdl": _observations(*OBSERVATIONS["hdl"]),
    "bmi": _observations(*OBSERVATIONS["bmi"]),
    "smoking": _observations(*OBSERVATIONS["smoker"]),
    "conditions": f"Condition?{_PATIENT}&_count=1000",
    "procedures": f"Procedure?{_PATIENT}&_count=1000",
    "medicationRequests": f"MedicationRequest?{_PATIENT}&status=active&_count=1000",
    "medicationStatements": f"MedicationStatement?{_PATIENT}&status=active&_count=1000",
}
_ON_DEMAND = {concept: _observations(*OBSERVATIONS[concept]) for concept in ("ldl", "triglycerides", "glucose")}


def prefetch_for(concepts: Collection[str]) -> dict[str, str]:
    return _FOR_RISK | {concept: query for concept, query in _ON_DEMAND.items() if concept in concepts}


def describe_risk_service() -> dict[str, Any]:
    description = "The ten-year Framingham risk of a first cardiovascular event, with the values behind it."
    return _describe(RISK_SERVICE, "Framingham risk", description, ())


def describe_publication(publication: Row) -> dict[str, Any]:
    facts = publication.description
    description = f"Mined rules about {facts['outcome']}. For: {facts['population']['description']}"
    return _describe(publication.name, facts["title"], description, facts["concepts"])


def _describe(service_id: str, title: str, description: str, concepts: Collection[str]) -> dict[str, Any]:
    facts = {
        "title": title,
        "description": description,
        "prefetch": prefetch_for(concepts),
        "usageRequirements": _USAGE,
    }
    return {"hook": "patient-view", "id": service_id, **facts}


def chart_from_prefetch(call: Mapping[str, Any], concepts: Collection[str]) -> Chart | None:
    """None where the EHR has no such patient."""
    sent = call["prefetch"] or {}
    # Clients made for CQL services send everything of a type under the type's name.
    prefetch = {
        key: sent.get(key, sent.get(re.split("[/?]", query)[0], {})) for key, query in prefetch_for(concepts).items()
    }
    if absent := [
        key for key, value in prefetch.items() if value is not None and member(value, "resourceType") in _FAILED
    ]:
        detail = f"These prefetch keys are missing or failed: {', '.join(absent)}. {_USAGE}"
        raise ProblemError(412, "prefetch-missing", detail)
    if prefetch["patient"] is None:
        return None
    incomplete = {concept for key, listed in LISTED_IN.items() if is_partial(prefetch[key]) for concept in listed}
    distinct = {id(value): value for value in prefetch.values()}.values()
    return chart_from_bundles(distinct, call["context"]["patientId"], datetime.now(UTC), site_codes(), incomplete)
