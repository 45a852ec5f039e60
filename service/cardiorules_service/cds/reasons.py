"""The codes by which an EHR files a card: its topic, and the reasons for which a clinician may override it."""

from typing import Any

from cardiorules.clinical.fhir.elements import member
from cardiorules.runtime.values import Json

TOPIC_SYSTEM = "urn:cardiorules:card-topic"
REASON_SYSTEM = "urn:cardiorules:override-reason"
REASONS = {
    "data-wrong": "The data used are wrong or out of date",
    "not-applicable": "Does not apply to this patient",
    "already-addressed": "Already known and addressed",
    "patient-declined": "The patient declined",
    "not-now": "Not the right time",
    "not-useful": "Not useful or not credible",
}
"""From each reason's code to what the clinician reads."""
NO_KNOWN_REASON = "other"
"""What an override is counted under if it has no reason, or one that is not ours."""

_OFFERED = [{"system": REASON_SYSTEM, "code": code, "display": display} for code, display in REASONS.items()]


def with_codes(card: Json, service_id: str, title: str) -> Json:
    """Give a card its topic and the override reasons.

    Args:
        card: The card.
        service_id: The service that shows it. This is the topic's code, which no new version changes.
        title: The service's title.
    """
    topic = {"system": TOPIC_SYSTEM, "code": service_id, "display": title.strip() or service_id}
    return card | {"source": card["source"] | {"topic": topic}, "overrideReasons": _OFFERED}


def reason_in(override_reason: Any) -> str:
    """Our code for the `override_reason` of a piece of feedback. Nothing that the sender wrote is passed on."""
    system = member(override_reason, "reason", "system")
    code = member(override_reason, "reason", "code")
    # Some clients send the code back without its system.
    is_ours = system in (REASON_SYSTEM, None) and isinstance(code, str) and code in REASONS
    return code if is_ours else NO_KNOWN_REASON
