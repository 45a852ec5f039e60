"""Finding one patient's resources, and no one else's, in Bundles."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from cardiorules.clinical.fhir.chart import Chart, build_chart
from cardiorules.clinical.fhir.elements import entries, member, string
from cardiorules.clinical.fhir.evidence import Note
from cardiorules.clinical.fhir.facts import facts_of
from cardiorules.clinical.fhir.gaps import KIND_OF_LIST
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.errors import InputError
from cardiorules.runtime.values import Json

_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")


class _Entry(NamedTuple):
    """A resource, with the `fullUrl` that its Bundle gives it."""

    resource: Json
    url: str

    @property
    def reference(self) -> str:
        """The relative reference to the resource, or its URL where it has no valid id."""
        resource_id = string(self.resource, "id")
        return f"{self.resource['resourceType']}/{resource_id}" if _ID.fullmatch(resource_id) else self.url


def is_partial(bundle: Any) -> bool:
    """Whether a search result goes on past this page, or says that part of the search failed."""
    if any(member(link, "relation") == "next" for link in entries(bundle, "link")):
        return True
    resources = [member(entry, "resource") for entry in entries(bundle, "entry")]
    total = member(bundle, "total")
    if isinstance(total, int) and total > len(resources):
        return True
    return reports_gap(bundle)


def reports_gap(bundle: Any) -> bool:
    """Whether a search result says that something is left out which no further page will bring."""
    return any(_reports_failure(member(entry, "resource")) for entry in entries(bundle, "entry"))


def _reports_failure(resource: Any) -> bool:
    if member(resource, "resourceType") != "OperationOutcome":
        return False
    return any(member(issue, "severity") in ("error", "fatal") for issue in entries(resource, "issue"))


def chart_from_bundles(
    containers: Iterable[Any],
    patient_id: str | None,
    as_of: datetime,
    lists: Terminology,
    incomplete: Collection[str] | None = None,
) -> Chart:
    """Build the chart of one patient.

    Args:
        containers: Bundles or single resources.
        patient_id: The id of the Patient. Without it, the containers must hold exactly one.
        as_of: The moment of the chart.
        lists: The codes of findings and drugs.
        incomplete: The resource types whose lists were cut short. By default, any partial Bundle cuts all short.

    Raises:
        InputError: The Patient is not there, or there are several to choose from.
    """
    containers = list(containers)
    all_entries = [entry for container in containers for entry in _flattened(container)]
    patient = _find_patient(all_entries, patient_id)
    patient_reference = patient.reference
    medications = _medications_by_reference(all_entries)

    facts = []
    strangers = 0
    for entry in all_entries:
        entry_facts = list(facts_of(entry.resource, entry.reference, lists, medications))
        if not entry_facts:
            continue
        if _is_about(entry.resource, patient_reference, patient.url):
            facts += entry_facts
        else:
            strangers += 1

    if incomplete is None:
        incomplete = KIND_OF_LIST if any(is_partial(container) for container in containers) else ()
    chart = build_chart(patient.resource, patient_reference, facts, as_of, incomplete)
    if strangers:
        chart.notes.append(Note("", f"{strangers} resources are not about this patient, and are not used."))
    return chart


def _flattened(container: Any) -> Iterator[_Entry]:
    """Every resource in a container, however deeply its Bundles nest."""
    pending = [(container, "")]
    while pending:
        resource, url = pending.pop()
        resource_type = string(resource, "resourceType")
        if resource_type == "Bundle":
            pending += [(member(entry, "resource"), string(entry, "fullUrl")) for entry in entries(resource, "entry")]
        elif resource_type:
            yield _Entry(resource, url)


def _find_patient(all_entries: list[_Entry], patient_id: str | None) -> _Entry:
    by_id = {}
    for entry in all_entries:
        if entry.resource["resourceType"] == "Patient":
            by_id[string(entry.resource, "id") or entry.url] = entry
    if patient_id is None:
        if len(by_id) != 1:
            raise InputError("entry", f"The Bundle must hold exactly one Patient, and it holds {len(by_id)}.")
        return next(iter(by_id.values()))
    if patient_id not in by_id:
        raise InputError("prefetch.patient", "This is not the Patient that `context.patientId` names.")
    return by_id[patient_id]


def _medications_by_reference(all_entries: list[_Entry]) -> dict[str, Json]:
    medications = {}
    for entry in all_entries:
        if entry.resource["resourceType"] == "Medication":
            medications[entry.url] = entry.resource
            medications[entry.reference] = entry.resource
    return medications


def _is_about(resource: Json, patient_reference: str, patient_url: str) -> bool:
    subject = string(resource, "subject", "reference").partition("/_history/")[0]
    if not subject:
        return False
    if subject in (patient_reference, patient_url):
        return True
    # The same id on another server is another person, which can be told only when the patient's own address is known.
    return subject.endswith(f"/{patient_reference}") and not patient_url.startswith("http")
