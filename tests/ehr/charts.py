"""A woman's chart, items that cannot be read, and the card of a record."""

from datetime import UTC, date, datetime, timedelta

from cardiorules.clinical.fhir.bundles import chart_from_bundles
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules_service.cds.cards import risk_card
from tests.ehr.patients import about, coded, diagnosis, man, order

LOCAL = "https://hospital.example.org/codes"
DAILY = "449868002"
UNREAD_CONDITION = diagnosis("X17", LOCAL)
UNREAD_PROCEDURE = about("Procedure", status="completed", code=coded(LOCAL, "P9"))
UNREAD_MEDICINE = order("", medicationCodeableConcept=coded(LOCAL, "M4"))
NEXT = {"link": [{"relation": "next", "url": "https://ehr.example.org/page2"}]}


def ago(years):
    return (date.today() - timedelta(days=365.25 * years)).isoformat()


def woman(*more, **changes):
    """The same values in a woman of 55."""
    return man(*more, **{"gender": "female"} | changes)


def chart_of(record, **options):
    return chart_from_bundles([record], None, datetime.now(UTC), load_terminology(None), **options)


def card_of(record, **options):
    card = risk_card(chart_of(record, **options))
    return card["summary"].removeprefix("Framingham 10-year cardiovascular risk "), card["detail"].replace("\\", "")


def outcome(severity, code, **more):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code, **more}]}
