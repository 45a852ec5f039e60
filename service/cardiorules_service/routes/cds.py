"""The CDS Hooks endpoints: discovery, calls and feedback."""

from flask import Response

from cardiorules.backend import publications
from cardiorules.backend.rulesets import summary_of
from cardiorules.runtime.values import Json
from cardiorules_service import audit
from cardiorules_service.answers import answer
from cardiorules_service.cds import cards, services
from cardiorules_service.cds.gathering import gather_chart
from cardiorules_service.cds.prefetch import prefetch_for
from cardiorules_service.cds.rules_card import rules_card
from cardiorules_service.cds.schemas import CardsSchema, DiscoverySchema, FeedbackSchema, HookCallSchema
from cardiorules_service.context import caller, store
from cardiorules_service.published import current_publication, match
from cardiorules_service.routing import EHR, Routes

routes = Routes("cds-hooks", "CDS Hooks 2.0. A client's signed token may stand in for a key.")

_MOST_MATCHED_RULES = 1000

_EXAMPLE_CALL = {
    "hook": "patient-view",
    "hookInstance": "6f1c1f0e-5d0a-4c56-9a57-0c8f5f3f2a11",
    "context": {"userId": "Practitioner/7", "patientId": "42"},
    "prefetch": dict.fromkeys(prefetch_for(())),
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
    published = [services.describe_publication(version) for version in publications.current(store(), caller().tenant)]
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
    card = _risk_card(body) if service_id == services.RISK_SERVICE else _rules_card(service_id, body)
    audit.note(service=service_id, card=card["uuid"] if card else None)
    return answer({"cards": [card] if card else []})


def _risk_card(call: Json) -> Json | None:
    chart = gather_chart(call)
    return cards.risk_card(chart) if chart else None


def _rules_card(service_id: str, call: Json) -> Json | None:
    publication, ruleset = current_publication(service_id)
    chart = gather_chart(call, publication.description["concepts"])
    if chart is None or chart.deceased:
        return None
    matches = match(ruleset, publication, chart.records(), None, _MOST_MATCHED_RULES)
    return rules_card(chart, publication, matches, summary_of(ruleset)["spec"]["alpha"])


@routes.operation(
    "POST /cds-services/<service_id>/feedback",
    EHR,
    {"application/json": {"type": "object"}},
    body=FeedbackSchema,
    example=_EXAMPLE_FEEDBACK,
    audited=True,
)
def send_feedback(service_id: str, body: Json) -> Response:
    """Record that cards were accepted or overridden. Reasons and comments may be clinical, so they are not kept."""
    if service_id != services.RISK_SERVICE:
        # This answers 404 for a service that does not exist.
        current_publication(service_id)
    kept = [
        {"card": item["card"], "outcome": item["outcome"], "at": item["outcomeTimestamp"]} for item in body["feedback"]
    ]
    audit.note(service=service_id, feedback=kept)
    return answer({})
