"""What a service asks the EHR to prefetch, and reading what came."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from cardiorules.clinical.concepts import OBSERVED
from cardiorules.clinical.fhir.bundles import chart_from_bundles
from cardiorules.clinical.fhir.chart import MEASURED, Chart
from cardiorules.clinical.fhir.elements import member
from cardiorules.clinical.fhir.searches import is_partial
from cardiorules.clinical.terminology.systems import LOINC
from cardiorules_service.context import site_codes
from cardiorules_service.problems import ProblemError

USAGE = "Send every prefetch key, with null where there is no data. The service fetches nothing itself."

_OF_PATIENT = "patient={{context.patientId}}"
_OBSERVED_FOR_RISK = ("sbp", "dbp", "total_cholesterol", "hdl", "bmi", "smoker")
"""Every card shows the risk, so every service asks for these. Other observations are asked for when rules use them."""

_TYPE_OF_LIST = {
    "conditions": "Condition",
    "procedures": "Procedure",
    "medicationRequests": "MedicationRequest",
    "medicationStatements": "MedicationStatement",
}


def _observation_queries(concepts: Iterable[str]) -> dict[str, str]:
    """The queries for observed concepts, by prefetch key. Concepts that share a key share its query."""
    codes_by_key: dict[str, list[str]] = {}
    for concept in concepts:
        source = OBSERVED[concept]
        codes = codes_by_key.setdefault(source.prefetch_key or concept, [])
        codes += [code for code in (*source.panels, *source.loinc) if code not in codes]
    return {key: _observation_query(codes) for key, codes in codes_by_key.items()}


def _observation_query(codes: list[str]) -> str:
    tokens = ",".join(f"{LOINC}|{code}" for code in codes)
    # More than one, since the newest may be unusable.
    return f"Observation?{_OF_PATIENT}&code={tokens}&_sort=-date&_count=10"


_FOR_RISK = {
    "patient": "Patient/{{context.patientId}}",
    **_observation_queries(_OBSERVED_FOR_RISK),
    "conditions": f"Condition?{_OF_PATIENT}&_count=1000",
    "procedures": f"Procedure?{_OF_PATIENT}&_count=1000",
    "medicationRequests": f"MedicationRequest?{_OF_PATIENT}&status=active&_count=1000",
    "medicationStatements": f"MedicationStatement?{_OF_PATIENT}&status=active&_count=1000",
}


def prefetch_for(concepts: Collection[str]) -> dict[str, str]:
    """The prefetch templates, by key, of a service whose rules use these concepts."""
    further = [concept for concept in MEASURED if concept in concepts and concept not in _OBSERVED_FOR_RISK]
    return _FOR_RISK | _observation_queries(further)


def chart_from_prefetch(call: Mapping[str, Any], concepts: Collection[str]) -> Chart | None:
    """Build the chart of a hook call's patient.

    Args:
        call: The body of the call.
        concepts: The concepts that the service's rules use.

    Returns:
        None where the EHR has no such patient.

    Raises:
        ProblemError: A prefetch key was not sent, or its query failed.
    """
    sent = call["prefetch"] or {}
    results = {key: _result_of(key, query, sent) for key, query in prefetch_for(concepts).items()}
    failed = [key for key, result in results.items() if _has_failed(result)]
    if failed:
        detail = f"These prefetch keys are missing or failed: {', '.join(failed)}. {USAGE}"
        raise ProblemError(412, "prefetch-missing", detail)
    if results["patient"] is None:
        return None
    incomplete = [resource_type for key, resource_type in _TYPE_OF_LIST.items() if is_partial(results[key])]
    # One Bundle may answer several keys, and must be read only once.
    distinct_results = {id(result): result for result in results.values()}.values()
    patient_id = call["context"]["patientId"]
    return chart_from_bundles(distinct_results, patient_id, datetime.now(UTC), site_codes(), incomplete)


def _result_of(key: str, query: str, sent: Mapping[str, Any]) -> Any:
    """What the EHR sent for a query: null where it has no data, and an empty object where it sent nothing."""
    if key in sent:
        return sent[key]
    # Clients made for CQL services send everything of a type under the type's name.
    resource_type = re.split("[/?]", query)[0]
    return sent.get(resource_type, {})


def _has_failed(result: Any) -> bool:
    return result is not None and member(result, "resourceType") in (None, "OperationOutcome")
