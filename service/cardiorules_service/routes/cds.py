"""The CDS Hooks endpoints: discovery, calls and feedback."""

from flask import Response

from cardiorules.backend import publications
from cardiorules.runtime.values import Json
from cardiorules_service import audit
from cardiorules_service.answers import answer
from cardiorules_service.cds import services
from cardiorules_service.cds.calls import answer_call
from cardiorules_service.cds.prefetch import queries_for
from cardiorules_service.cds.schemas import CardsSchema, DiscoverySchema, FeedbackSchema, HookCallSchema
from cardiorules_service.cds.tracking import count_feedback
from cardiorules_service.context import caller, store
from cardiorules_service.published import running_versions
from cardiorules_service.routing import EHR, Routes

routes = Routes("cds-hooks", "CDS Hooks 2.0. A client's signed token may stand in for a key.")

_EXAMPLE_CALL = {
    "hook": "patient-view",
    "hookInstance": "6f1c1f0e-5d0a-4c56-9a57-0c8f5f3f2a11",
    "context": {"userId": "Practitioner/7", "patientId": "42"},
    "prefetch": {query.key: None for query in queries_for(())},
}

_EXAMPLE_FEEDBACK = {
    "feedback": [
        {
            "card": "0b6c2f3e-8f7a-4d52-b1c4-5e9d7a3c6f10",
            "outcome": "overridden",
            "outcomeTimestamp": "2026-03-01T09:30:00Z",
        }
    ]
}


@routes.operation("GET /cds-services", EHR, DiscoverySchema)
def discover_services() -> Response:
    """List the services: `framingham-risk`, and one for each publication."""
    running = publications.all_running(store(), caller().tenant)
    published = [services.describe_publication(publication) for publication in running]
    return answer({"services": [services.describe_risk_service(), *published]})


@routes.operation(
    "POST /cds-services/<service_id>", EHR, CardsSchema, body=HookCallSchema, example=_EXAMPLE_CALL, audited=True
)
def call_service(service_id: str, body: Json) -> Response:
    """Answer `patient-view` with at most one card.

    What the prefetch lacks is fetched from `fhirServer`, if that is configured for the caller. The answer is 412
    only when something needed cannot be had.
    """
    user = body["context"].get("userId", "")
    # The user may be the patient or a relative, whose id must stay out of the audit trail.
    practitioner = user if user.startswith("Practitioner") else None
    audit.note(hook_instance=body["hookInstance"], user=practitioner, patients=1)
    card = answer_call(service_id, body)
    audit.note(service=service_id, card=card["uuid"] if card else None)
    return answer({"cards": [card] if card else []})


@routes.operation(
    "POST /cds-services/<service_id>/feedback",
    EHR,
    {"application/json": {"type": "object"}},
    body=FeedbackSchema,
    example=_EXAMPLE_FEEDBACK,
    audited=True,
)
def send_feedback(service_id: str, body: Json) -> Response:
    """Record that cards were accepted or overridden. Of a reason, only one of the card's own codes is counted."""
    if service_id != services.RISK_SERVICE:
        # This answers 404 for a service that does not exist.
        running_versions(service_id)
    count_feedback(service_id, body["feedback"])
    kept = [
        {"card": item["card"], "outcome": item["outcome"], "at": item["outcomeTimestamp"]} for item in body["feedback"]
    ]
    audit.note(service=service_id, feedback=kept)
    return answer({})
