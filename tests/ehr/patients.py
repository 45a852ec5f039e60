"""FHIR resources made for the tests, and an EHR's side of prefetch."""

import re
from datetime import date, timedelta
from urllib.parse import parse_qs

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
RECENTLY = (date.today() - timedelta(days=30)).isoformat()


def coded(system, code, **more):
    return {"coding": [{"system": system, "code": code}], **more}


def about(kind, patient="p1", **fields):
    return {"resourceType": kind, "subject": {"reference": f"Patient/{patient}"}, **fields}


def observed(code, value, unit, day=RECENTLY, quantity=(), **more):
    fields = {"status": "final", "code": coded(LOINC, code), "effectiveDateTime": day}
    return about("Observation", **fields | {"valueQuantity": {"value": value, "code": unit, **dict(quantity)}} | more)


def pressure(systolic, diastolic=85, day=RECENTLY, **more):
    parts = [
        {"code": coded(LOINC, code), "valueQuantity": {"value": value, "code": "mm[Hg]"}}
        for code, value in (("8462-4", diastolic), ("8480-6", systolic))
    ]
    return about(
        "Observation", status="final", code=coded(LOINC, "85354-9"), effectiveDateTime=day, component=parts, **more
    )


def smoking(code, day=RECENTLY, **more):
    answer = coded(SNOMED, code)
    return about(
        "Observation",
        status="final",
        code=coded(LOINC, "72166-2"),
        effectiveDateTime=day,
        valueCodeableConcept=answer,
        **more,
    )


def diagnosis(code, system=SNOMED, **more):
    return about("Condition", code=coded(system, code), **more)


def order(name, **more):
    return about(
        "MedicationRequest",
        **{"status": "active", "intent": "order", "medicationCodeableConcept": {"text": name}} | more,
    )


def man(*more, without=(), **changes):
    """55, never smoked, untreated 140/85, cholesterol 213, HDL 50, BMI 28: 13.5% by lipids, 15.9% by BMI."""
    born = (date.today() - timedelta(days=55 * 365.25 + 100)).isoformat()
    resources = {
        "patient": {"resourceType": "Patient", "id": "p1", "gender": "male", "birthDate": born} | changes,
        "pressure": pressure(140),
        "cholesterol": observed("2093-3", 213, "mg/dL"),
        "hdl": observed("2085-9", 50, "mg/dL"),
        "bmi": observed("39156-5", 28, "kg/m2"),
        "smoking": smoking("266919005"),
    }
    return bundle([*(resource for name, resource in resources.items() if name not in without), *more])


def bundle(resources):
    return {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": resource} for resource in resources]}


def hook_call(api, service_id, record):
    """Answer the service's own prefetch templates from a Bundle."""
    (service,) = [service for service in api.get("/cds-services")["services"] if service["id"] == service_id]
    return fill_prefetch(service["prefetch"], record)


def fill_prefetch(templates, record):
    resources = [entry["resource"] for entry in record["entry"]]
    (patient,), prefetch = [resource for resource in resources if resource["resourceType"] == "Patient"], {}
    for key, template in templates.items():
        kind, query = re.split("[/?]", template)[0], parse_qs(template.partition("?")[2])
        found = [resource for resource in resources if resource["resourceType"] == kind]
        found = [
            resource for resource in found if resource.get("status") in query.get("status", [resource.get("status")])
        ]
        if "code" in query:
            wanted = query["code"][0].split(",")
            found = [r for r in found if any(f"{c['system']}|{c['code']}" in wanted for c in r["code"]["coding"])]
            found = sorted(found, key=lambda r: r["effectiveDateTime"], reverse=True)[: int(query["_count"][0])]
        found = [resource | {"subject": {"reference": f"Patient/{patient['id']}"}} for resource in found]
        prefetch[key] = patient if kind == "Patient" else bundle(found) | {"type": "searchset"} if found else None
    context = {"userId": "Practitioner/7", "patientId": patient["id"]}
    return {
        "hook": "patient-view",
        "hookInstance": "5b1b0c6e-0000-4000-8000-000000000001",
        "context": context,
        "prefetch": prefetch,
    }
