"""Whose resource it is. One person may have several Patient records, which were merged."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cardiorules.clinical.fhir.elements import entries, member, referred_id, string
from cardiorules.clinical.fhir.gaps import KIND_OF_LIST
from cardiorules.errors import InputError
from cardiorules.runtime.values import Json

_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")


class Entry(NamedTuple):
    """A resource, with the `fullUrl` that its Bundle gives it."""

    resource: Json
    url: str

    @property
    def reference(self) -> str:
        """The relative reference to the resource, or its URL where it has no valid id."""
        resource_id = string(self.resource, "id")
        return f"{self.resource['resourceType']}/{resource_id}" if _ID.fullmatch(resource_id) else self.url

    @property
    def ids(self) -> list[str]:
        """What `referred_id` may give for a reference to the resource."""
        ids = (string(self.resource, "id"), referred_id({"reference": self.url}))
        return [one for one in ids if one]


def linked_ids(patient: Any, link_type: str | None = None) -> list[str]:
    """The ids of the other Patient records of the same person, or only of those that are linked by `link_type`."""
    ids = []
    for link in entries(patient, "link"):
        target = string(link, "other", "reference")
        # Records are merged within one server. Any other link may lead to a server whose ids are other people's here.
        may_be_elsewhere = "://" in target and member(link, "type") not in ("replaces", "replaced-by")
        if link_type in (None, member(link, "type")) and "RelatedPerson/" not in target and not may_be_elsewhere:
            ids.append(referred_id(member(link, "other")))
    return [other for other in ids if other]


def surviving_ids(patients: dict[str, Any]) -> dict[str, str]:
    """From the id of each Patient record, sent or only linked to, to that of the sent one that stands for the person.

    Args:
        patients: The Patient resources, by id.
    """
    neighbours: dict[str, set[str]] = {patient_id: set() for patient_id in patients}
    replaced = set()
    for patient_id, patient in patients.items():
        for other in linked_ids(patient):
            neighbours[patient_id].add(other)
            neighbours.setdefault(other, set()).add(patient_id)
        replaced.update(linked_ids(patient, "replaces"))
        if linked_ids(patient, "replaced-by") or linked_ids(patient, "refer"):
            replaced.add(patient_id)

    survivors: dict[str, str] = {}
    for survivor in sorted(patients, key=lambda patient_id: (patient_id in replaced, patient_id)):
        pending = [survivor]
        while pending:
            patient_id = pending.pop()
            if patient_id not in survivors:
                survivors[patient_id] = survivor
                pending += neighbours[patient_id]
    return survivors


class Person:
    """The patient of a chart, under all the references by which resources may name them.

    Args:
        patients: The Patient resources that were sent.
        patient_id: The id of the one that is asked about. Without it, they must all be one person's.

    Raises:
        InputError: The Patient is not there, or there are several people to choose from.
    """

    def __init__(self, patients: Sequence[Entry], patient_id: str | None) -> None:
        by_id = {string(entry.resource, "id") or entry.url: entry for entry in patients}
        survivors = surviving_ids({key: entry.resource for key, entry in by_id.items()})
        if patient_id is None:
            people = set(survivors.values())
            if len(people) != 1:
                raise InputError("entry", f"The Bundle must hold exactly one Patient, and it holds {len(people)}.")
            patient_id = people.pop()
        if patient_id not in by_id:
            raise InputError("prefetch.patient", "This is not the Patient that `context.patientId` names.")

        self.entry = by_id[patient_id]
        ids = [other for other, survivor in survivors.items() if survivor == survivors[patient_id]]
        self._references = {f"Patient/{other}" for other in ids}
        self._urls = {by_id[other].url for other in ids if other in by_id}
        self._urls.update(_target(member(link, "other")) for link in entries(self.entry.resource, "link"))
        self._server = self.entry.url.rpartition("Patient/")[0] if self.entry.url.startswith("http") else None

    def is_subject_of(self, resource: Json) -> bool:
        """Whether a resource is about this person."""
        subject = _target(member(resource, "subject"))
        if not subject:
            return self._has_identifier(member(resource, "subject", "identifier"))
        if subject in self._references or subject in self._urls:
            return True
        server, found, patient_id = subject.rpartition("Patient/")
        # The same id on another server is another person, which can be told only when the patient's server is known.
        return f"{found}{patient_id}" in self._references and self._server in (None, server)

    def unseen_earlier_ids(self, all_entries: Sequence[Entry]) -> list[str]:
        """The ids of the records that were merged into this person's, and of which nothing is among `all_entries`."""
        earlier_ids = dict.fromkeys(linked_ids(self.entry.resource, "replaces"))
        if not earlier_ids:
            return []
        seen = {referred_id(member(entry.resource, "subject")) for entry in all_entries if _is_in_list(entry)}
        seen.update(one for entry in all_entries if entry.resource["resourceType"] == "Patient" for one in entry.ids)
        return [earlier for earlier in earlier_ids if earlier not in seen]

    def _has_identifier(self, identifier: Any) -> bool:
        wanted = (string(identifier, "system"), string(identifier, "value"))
        own = [(string(one, "system"), string(one, "value")) for one in entries(self.entry.resource, "identifier")]
        return all(wanted) and wanted in own


def _is_in_list(entry: Entry) -> bool:
    return entry.resource["resourceType"] in KIND_OF_LIST


def _target(reference: Any) -> str:
    return string(reference, "reference").partition("/_history/")[0]
