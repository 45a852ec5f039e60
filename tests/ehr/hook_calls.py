"""Hook calls with part of the prefetch, and reading their cards."""

from datetime import date, timedelta

from cardiorules_service.cds.prefetch import prefetch_for
from tests.ehr.mock_fhir import TOKEN
from tests.ehr.patients import SNOMED, about, coded, fill_prefetch

RISK = "/cds-services/framingham-risk"
ORDINARY = "Framingham 10-year cardiovascular risk 13.5% (intermediate)"
BYPASS = about("Procedure", status="completed", code=coded(SNOMED, "232717009"))
COLONOSCOPY = about("Procedure", status="completed", code=coded(SNOMED, "73761001", text="Colonoscopy"))
LISINOPRIL = {"resourceType": "Medication", "id": "m1", "code": {"text": "Lisinopril 10 MG Oral Tablet"}}
LIPIDS = ["cholesterol", "hdl"]


def days_ago(days):
    return (date.today() - timedelta(days=days)).isoformat()


def order_of(reference, **more):
    medication = {"reference": reference, **more}
    return about("MedicationRequest", status="active", intent="order", medicationReference=medication)


def is_bound(summary):
    return "at least" in summary


def is_established(summary):
    return summary.startswith("Established")


def call_of(record, server=None, without=(), only=None, **sent):
    """A call with the record as its prefetch, less some keys and with others replaced."""
    call = fill_prefetch(prefetch_for(()), record)
    kept = [key for key in call["prefetch"] if key not in without and (only is None or key in only)]
    call["prefetch"] = {key: call["prefetch"][key] for key in kept} | sent
    if server:
        call |= {"fhirServer": server.base, "fhirAuthorization": {"access_token": TOKEN, "token_type": "Bearer"}}
    return call


def card_for(api, call, **options):
    (card,) = api.post(RISK, call, **options)["cards"]
    return card


def summary(api, call, **options):
    return card_for(api, call, **options)["summary"]
