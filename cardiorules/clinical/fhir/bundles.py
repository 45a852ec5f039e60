"""Finding one patient's resources, and no one else's, in Bundles."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

from cardiorules.clinical.concepts import EVENTS
from cardiorules.clinical.fhir.chart import RECORDED, Chart, build_chart
from cardiorules.clinical.fhir.codes import CodeLists
from cardiorules.clinical.fhir.elements import entries, member, string
from cardiorules.clinical.fhir.facts import facts_of
from cardiorules.errors import InputError

LISTED_IN = {
    "conditions": ("diabetes", "hypertension", "prior_cvd", *EVENTS),
    "procedures": ("prior_cvd", "pci", "cabg"),
    "medicationRequests": ("treated_bp",),
    "medicationStatements": ("treated_bp",),
}
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")


def is_partial(bundle: Any) -> bool:
    """Whether a search result goes on past this page, or says that part of the search failed."""
    resources = [member(entry, "resource") for entry in entries(bundle, "entry")]
    issues = [
        issue for r in resources if member(r, "resourceType") == "OperationOutcome" for issue in entries(r, "issue")
    ]
    total = member(bundle, "total")
    return (
        any(member(link, "relation") == "next" for link in entries(bundle, "link"))
        or (isinstance(total, int) and total > len(resources))
        or any(member(issue, "severity") in ("error", "fatal") for issue in issues)
    )


def chart_from_bundles(
    containers: Iterable[Any],
    patient_id: str | None,
    as_of: datetime,
    lists: CodeLists,
    incomplete: Collection[str] | None = None,
) -> Chart:
    """`containers` are Bundles or single resources. Without `patient_id` they must hold exactly one Patient."""
    containers = list(containers)
    resources = [pair for container in containers for pair in _resources(container)]
    patients = {(string(r, "id") or url): (r, url) for r, url in resources if r["resourceType"] == "Patient"}
    if patient_id is None and len(patients) != 1:
        raise InputError("entry", f"The Bundle must hold exactly one Patient, and it holds {len(patients)}.")
    if patient_id is not None and patient_id not in patients:
        raise InputError("prefetch.patient", "This is not the Patient that `context.patientId` names.")
    patient, own_url = patients[patient_id] if patient_id is not None else next(iter(patients.values()))
    own = _reference(patient, own_url)
    medications = {
        key: r for r, url in resources if r["resourceType"] == "Medication" for key in (url, _reference(r, url))
    }
    facts, strangers = [], 0
    for resource, url in resources:
        found = list(facts_of(resource, _reference(resource, url), lists, medications))
        if found and _points_to(string(resource, "subject", "reference"), own, own_url):
            facts += found
        else:
            strangers += bool(found)
    if incomplete is None:
        incomplete = RECORDED if any(map(is_partial, containers)) else ()
    chart = build_chart(patient, own, facts, as_of, incomplete)
    if strangers:
        chart.notes.append(("", f"{strangers} resources are not about this patient, and are not used."))
    return chart


def _resources(container: Any) -> Iterator[tuple[dict[str, Any], str]]:
    pending = [(container, "")]
    while pending:
        resource, url = pending.pop()
        if (kind := string(resource, "resourceType")) == "Bundle":
            pending += [(member(entry, "resource"), string(entry, "fullUrl")) for entry in entries(resource, "entry")]
        elif kind:
            yield resource, url


def _reference(resource: dict[str, Any], url: str) -> str:
    own_id = string(resource, "id")
    return f"{resource['resourceType']}/{own_id}" if _ID.fullmatch(own_id) else url


def _points_to(subject: str, own: str, own_url: str) -> bool:
    subject = subject.partition("/_history/")[0]
    # The same id on another server is another person, which can be told only when the patient's own address is known.
    same_id = subject.endswith(f"/{own}") and not own_url.startswith("http")
    return bool(subject) and (subject in (own, own_url) or same_id)
