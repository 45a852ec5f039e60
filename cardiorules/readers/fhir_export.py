"""The resources of a Bulk Data export, which come in any order, sorted into each patient's facts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cardiorules.clinical.fhir.codes import MEDICATION_ELEMENTS
from cardiorules.clinical.fhir.elements import Span, member, referred_id, string
from cardiorules.clinical.fhir.facts import Fact, dated_by_encounter
from cardiorules.clinical.fhir.gaps import KIND_OF_LIST, Kind
from cardiorules.clinical.fhir.resources import facts_of, start_of_encounter
from cardiorules.clinical.fhir.searches import reports_failure
from cardiorules.clinical.fhir.subjects import surviving_ids
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.runtime.values import Json

# An export may be large, so only the elements that are read are kept.
_PATIENT_ELEMENTS = ("gender", "birthDate", "deceasedDateTime", "link")


@dataclass
class Export:
    """What an export says of each person."""

    patients: dict[str, Json] = field(default_factory=dict)
    """The Patient resources by id, one for each person."""
    facts: dict[str, list[Fact]] = field(default_factory=dict)
    """The facts about each of them."""
    resource_types: set[str] = field(default_factory=set)
    merged: int = 0
    """The number of Patient resources that are another record of one of `patients`."""
    orphans: int = 0
    """The number of facts whose subject is none of the patients."""
    failures: int = 0
    """The number of OperationOutcomes that say that something is left out."""
    failed_kinds: set[Kind] = field(default_factory=set)
    """The kinds of record whose resource types those name."""


def read_export(resources: Iterable[Json], terminology: Terminology) -> Export:
    """Read an export's `resources` in one pass, by the meanings that `terminology` gives their codes."""
    export = Export()
    records: dict[str, Json] = {}
    facts_by_subject: dict[str, list[Fact]] = {}
    medications: dict[str, Json] = {}
    starts: dict[str, Span] = {}
    orders = []

    def add_facts(resource: Json) -> None:
        if facts := list(facts_of(resource, "", terminology, medications)):
            facts_by_subject.setdefault(_subject_id(resource), []).extend(facts)

    for resource in resources:
        resource_type = resource["resourceType"]
        resource_id = string(resource, "id")
        export.resource_types.add(resource_type)
        if resource_type == "Patient":
            records[resource_id] = {element: resource.get(element) for element in _PATIENT_ELEMENTS}
        elif resource_type == "Medication":
            medication = {element: resource.get(element) for element in MEDICATION_ELEMENTS}
            medications[f"Medication/{resource_id}"] = medication
            medications[f"urn:uuid:{resource_id}"] = medication
        elif resource_type == "Encounter":
            if resource_id and (start := start_of_encounter(resource)):
                starts[resource_id] = start
        elif reports_failure(resource):
            export.failures += 1
            issues = str(resource["issue"])
            export.failed_kinds.update(kind for name, kind in KIND_OF_LIST.items() if name in issues)
        elif resource_type in ("MedicationRequest", "MedicationStatement") and "medicationReference" in resource:
            orders.append(resource)  # Its drug may be in a later file.
        else:
            add_facts(resource)
    for order in orders:
        add_facts(order)

    _join(export, records, facts_by_subject, starts)
    return export


def _join(
    export: Export, records: dict[str, Json], facts_by_subject: dict[str, list[Fact]], starts: dict[str, Span]
) -> None:
    """Give each person the facts of all their records, dated by their Encounters where they have no date."""
    survivors = surviving_ids(records)
    export.patients = {patient_id: records[patient_id] for patient_id in sorted(set(survivors.values()))}
    export.merged = len(records) - len(export.patients)
    export.facts = {patient_id: [] for patient_id in export.patients}
    for subject, facts in facts_by_subject.items():
        if subject and subject in survivors:
            export.facts[survivors[subject]] += [dated_by_encounter(fact, starts) for fact in facts]
        else:
            export.orphans += len(facts)


def _subject_id(resource: Json) -> str:
    """The id of the patient whom a resource is about, or an empty string if its subject is not a patient."""
    reference = string(resource, "subject", "reference")
    is_patient = "Patient/" in reference or reference.startswith("urn:uuid:")
    return referred_id(member(resource, "subject")) if is_patient else ""
