from typing import Any

from flask import Response

from cardiorules.backend import publications
from cardiorules_service import audit
from cardiorules_service.answers import answer
from cardiorules_service.cds import cards, services
from cardiorules_service.cds.schemas import CardsSchema, DiscoverySchema, FeedbackSchema, HookCallSchema
from cardiorules_service.context import caller, store
from cardiorules_service.published import current_publication, match
from cardiorules_service.routing import EHR, Routes

routes = Routes("cds-hooks", "CDS Hooks 2.0. A client's signed token may stand in for a key.")

_EXAMPLE = {
    "hook": "patient-view",
    "hookInstance": "6f1c1f0e-5d0a-4c56-9a57-0c8f5f3f2a11",
    "context": {"userId": "Practitioner/7", "patientId": "42"},
    "prefetch": dict.fromkeys(services.prefetch_for(())),
}

_FEEDBACK = {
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
    published = [services.describe_publication(version) for version in publications.current(store(), caller().tenant)]
    return answer({"services": [services.describe_risk_service(), *published]})


@routes.operation(
    "POST /cds-services/<service_id>", EHR, CardsSchema, body=HookCallSchema, example=_EXAMPLE, audited=True
)
def call_service(service_id: str, body: dict[str, Any]) -> Response:
    """Answer `patient-view` with at most one card.

    All data must come as prefetch, or the answer is 412: nothing is fetched from an address in a request.
    """
    user = body["context"].get("userId", "")
    audit.note(hook_instance=body["hookInstance"], user=user if user.startswith("Practitioner") else None, patients=1)
    if service_id == services.RISK_SERVICE:
        chart = services.chart_from_prefetch(body, ())
        card = cards.risk_card(chart) if chart else None
    else:
        publication, ruleset = current_publication(service_id)
        chart = services.chart_from_prefetch(body, publication.description["concepts"])
        matches = match(ruleset, publication, chart.records(), None, 1000) if chart and not chart.deceased else None
        card = cards.rules_card(chart, publication, matches) if chart and matches else None
    audit.note(service=service_id, card=card["uuid"] if card else None)
    return answer({"cards": [card] if card else []})


@routes.operation(
    "POST /cds-services/<service_id>/feedback",
    EHR,
    {"application/json": {"type": "object"}},
    body=FeedbackSchema,
    example=_FEEDBACK,
    audited=True,
)
def send_feedback(service_id: str, body: dict[str, Any]) -> Response:
    """Record that cards were accepted or overridden. Reasons and comments may be clinical, so they are not kept."""
    if service_id != services.RISK_SERVICE:
        current_publication(service_id)
    kept = [
        {"card": item["card"], "outcome": item["outcome"], "at": item["outcomeTimestamp"]} for item in body["feedback"]
    ]
    audit.note(service=service_id, feedback=kept)
    return answer({})
