"""Building one patient's chart from Bundles."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

from cardiorules.clinical.fhir.chart import Chart, build_chart
from cardiorules.clinical.fhir.elements import Span, entries, member, referred_id, string
from cardiorules.clinical.fhir.evidence import Note
from cardiorules.clinical.fhir.facts import Fact, dated_by_encounter
from cardiorules.clinical.fhir.gaps import KIND_OF_LIST
from cardiorules.clinical.fhir.resources import facts_of, start_of_encounter
from cardiorules.clinical.fhir.searches import EVERYTHING, incomplete_in
from cardiorules.clinical.fhir.subjects import Entry, Person, linked_ids
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.runtime.values import Json

_MOST_SECONDS_AHEAD = 14 * 3600
"""How far the calendar of the easternmost time zone runs ahead of UTC."""


def chart_from_bundles(
    containers: Iterable[Any],
    patient_id: str | None,
    as_of: datetime,
    lists: Terminology,
    incomplete: Collection[str] | None = None,
    is_present: bool = True,
    searched_ids: Collection[str] = (),
) -> Chart:
    """Build the chart of one patient.

    Args:
        containers: Bundles or single resources.
        patient_id: The id of the Patient. Without it, the containers must hold exactly one.
        as_of: The moment of the chart.
        lists: The meanings of codes and names.
        incomplete: The resource types whose lists are incomplete, and the observed concepts whose newest value may be
            missing. By default, those of which the Bundles say so.
        is_present: Whether `as_of` is the present, so that a later date is another clock's or a mistake. Otherwise
            later records are ignored.
        searched_ids: The ids of the patient's earlier records whose lists are known to be in the containers.

    Raises:
        InputError: The Patient is not there, or there are several to choose from.
    """
    all_entries = [entry for container in containers for entry in _flattened(container)]
    by_type: dict[str, list[Entry]] = {}
    for entry in all_entries:
        by_type.setdefault(entry.resource["resourceType"], []).append(entry)
    person = Person(by_type.get("Patient", []), patient_id)
    facts, strangers = _facts_about(person, all_entries, lists, _by_reference(by_type.get("Medication", [])))
    facts = _in_context(facts, by_type)
    if is_present:
        facts = [_brought_to_present(fact, as_of.timestamp()) for fact in facts]

    if incomplete is None:
        incomplete = {name for entry in by_type.get("Bundle", []) for name in incomplete_in(entry.resource)}
    notes = []
    # Not every server moves a merged record's resources, or finds them under the new id.
    unsearched_ids = [earlier for earlier in person.unseen_earlier_ids(all_entries) if earlier not in searched_ids]
    if unsearched_ids:
        incomplete = {*incomplete, *KIND_OF_LIST}
        notes.append(Note("", "An earlier record was merged into this one, and may hold more."))
    if linked_ids(person.entry.resource, "replaced-by"):
        incomplete = EVERYTHING
        notes.append(Note("", "This record was merged into another, which may hold more."))
    if strangers:
        resources = "1 resource is" if strangers == 1 else f"{strangers} resources are"
        notes.append(Note("", f"{resources} not about this patient, and not used."))
    chart = build_chart(person.entry.resource, person.entry.reference, facts, as_of, incomplete)
    chart.notes += notes
    chart.unsearched_ids = unsearched_ids
    return chart


def _flattened(container: Any) -> Iterator[Entry]:
    """Every resource in a container, Bundles too, however deeply they nest."""
    pending = [(container, "")]
    while pending:
        resource, url = pending.pop()
        resource_type = string(resource, "resourceType")
        if resource_type == "Bundle":
            pending += [(member(entry, "resource"), string(entry, "fullUrl")) for entry in entries(resource, "entry")]
        if resource_type:
            yield Entry(resource, url)


def _by_reference(medications: list[Entry]) -> dict[str, Json]:
    by_url = {entry.url: entry.resource for entry in medications}
    return by_url | {entry.reference: entry.resource for entry in medications}


def _facts_about(
    person: Person, all_entries: list[Entry], lists: Terminology, medications: dict[str, Json]
) -> tuple[list[Fact], int]:
    """The facts of a chart, and the number of resources with facts that name another subject, or none."""
    facts = []
    strangers = 0
    for entry in all_entries:
        entry_facts = list(facts_of(entry.resource, entry.reference, lists, medications))
        if not entry_facts:
            continue
        if person.is_subject_of(entry.resource):
            facts += entry_facts
            continue
        strangers += 1
        # It came with this patient's data, so it may be from a merged record. If not, its details are another's.
        records = [fact._replace(label="", time=None) for fact in entry_facts if fact.kind != "observation"]
        facts += [fact.in_doubt("is not filed under this patient") for fact in records]
    return facts, strangers


def _in_context(facts: list[Fact], by_type: dict[str, list[Entry]]) -> list[Fact]:
    """Add what other resources say of the facts: an Encounter's date, and which observations are one panel."""
    starts: dict[str, Span] = {}
    for entry in by_type.get("Encounter", []):
        if start := start_of_encounter(entry.resource):
            starts |= dict.fromkeys(entry.ids, start)
    if panels := _panels(by_type.get("DiagnosticReport", []), by_type.get("Observation", [])):
        facts = [fact._replace(panel=panels.get(fact.source, fact.panel)) for fact in facts]
    return [dated_by_encounter(fact, starts) for fact in facts]


def _panels(reports: list[Entry], observations: list[Entry]) -> dict[str, int]:
    """From the reference to each Observation that a report or another Observation lists, to a number for that list."""
    list_of_id = {}
    # Observations come last and so prevail, since one report may hold several of their panels.
    for number, entry in enumerate([*reports, *observations]):
        for reference in (*entries(entry.resource, "result"), *entries(entry.resource, "hasMember")):
            list_of_id[referred_id(reference)] = number
    if not list_of_id:
        return {}
    return {entry.reference: list_of_id[one] for entry in observations for one in entry.ids if one in list_of_id}


def _brought_to_present(fact: Fact, now: float) -> Fact:
    """Keep a fact that is dated after the present from being lost."""
    if fact.time is None or fact.time.first <= now:
        return fact
    if fact.time.first <= now + _MOST_SECONDS_AHEAD:
        return fact._replace(time=Span(now, now, fact.time.day))
    # A drug may be ordered for later, but nobody records a disease before it happens.
    if fact.kind in ("condition", "procedure"):
        return fact._replace(time=None).in_doubt("is dated in the future")
    return fact
