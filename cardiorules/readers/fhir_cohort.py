"""FHIR resources as a table with a row for each patient: their risk factors, and the events that they had."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import polars as pl

from cardiorules.clinical.concepts import EVENTS, QUANTITIES
from cardiorules.clinical.fhir.chart import CHARTED, MEASURED, build_chart
from cardiorules.clinical.fhir.elements import member, string, when
from cardiorules.clinical.fhir.facts import Fact, facts_of
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.errors import InputError
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.notices import Notice

_PatientRow = dict[str, Value | None]
"""One patient's cells, by column. A column that is left out is missing."""

_OUTCOMES = (*EVENTS, "first_event")
_QUANTITIES = QUANTITIES.keys() & MEASURED
"""The concepts whose columns hold fractions. The others hold whole numbers."""
_PATIENT_ELEMENTS = ("gender", "birthDate", "deceasedDateTime")
_PATIENT_PREFIX = re.compile("Patient/|urn:uuid:")
_DAY_SECONDS = 86400
_EPOCH = datetime.fromtimestamp(0, UTC)
_FARTHEST_SECONDS = 1e10


def read_cohort(resources: Iterable[Json], reading: Reading) -> pl.DataFrame:
    """Make a table with a row for each Patient resource, in the order of their ids.

    Args:
        resources: The resources of an export, in any order.
        reading: Brings the code lists and the `risk_factors` option, and is told which columns are outcomes.
    """
    patients, facts_by_patient = _sort_by_patient(resources, reading.code_lists or load_terminology(None))
    if not patients:
        raise InputError("file", "The export has no Patient resources. Send them too, one resource a line.")

    risk_factors = reading.options.risk_factors
    rows = []
    for patient_id in sorted(patients):
        facts = facts_by_patient.get(patient_id, [])
        rows.append(_patient_row(patient_id, patients[patient_id], facts, risk_factors))

    # A chart always says whether the patient has diabetes, so a row without it had no chart.
    undated = sum(row["first_event"] != "none" and "diabetes" not in row for row in rows)
    if undated:
        message = f"{undated} patients have an event without a date, so their risk factors are left empty."
        reading.notices.append(Notice("undated-events", message))
    reading.choices["risk_factors"] = risk_factors
    reading.choices["outcomes"] = list(_OUTCOMES)
    return pl.DataFrame(rows, schema=_schema())


def _schema() -> dict[str, type[pl.DataType]]:
    schema: dict[str, type[pl.DataType]] = {"patient_id": pl.String}
    for concept in CHARTED:
        schema[concept] = pl.Float64 if concept in _QUANTITIES else pl.Int32
    schema["sex"] = pl.String
    schema["first_event"] = pl.String
    return schema


def _sort_by_patient(resources: Iterable[Json], codes: Terminology) -> tuple[dict[str, Json], dict[str, list[Fact]]]:
    """Return the Patient resources, and the facts that the other resources state, both by the patient's id."""
    patients: dict[str, Json] = {}
    facts_by_patient: dict[str, list[Fact]] = {}
    medications: dict[str, Json] = {}
    orders = []

    def add_facts(resource: Json) -> None:
        patient_id = _subject_id(resource)
        if patient_id is not None:
            facts_by_patient.setdefault(patient_id, []).extend(facts_of(resource, "", codes, medications))

    for resource in resources:
        resource_id = string(resource, "id")
        if resource["resourceType"] == "Patient":
            patients[resource_id] = {element: resource.get(element) for element in _PATIENT_ELEMENTS}
        elif resource["resourceType"] == "Medication":
            medication = {"code": resource.get("code")}
            medications[f"Medication/{resource_id}"] = medication
            medications[f"urn:uuid:{resource_id}"] = medication
        elif "medicationReference" in resource:
            orders.append(resource)  # Its drug may be in a later file.
        else:
            add_facts(resource)
    for order in orders:
        add_facts(order)
    return patients, facts_by_patient


def _subject_id(resource: Json) -> str | None:
    """Return the id of the patient whom a resource is about, or None if its subject is not a patient."""
    reference = string(resource, "subject", "reference")
    unversioned = reference.partition("/_history/")[0]
    parts = _PATIENT_PREFIX.split(unversioned)
    return parts[1] if len(parts) == 2 else None


def _patient_row(patient_id: str, patient: Json, facts: list[Fact], risk_factors: str) -> _PatientRow:
    events = [fact for fact in facts if fact.concept in EVENTS and fact.value]
    first_event = min(events, key=_event_order, default=None)
    chart_facts, moment = _facts_to_chart(patient, facts, first_event, risk_factors)
    chart = build_chart(patient, "", chart_facts, _datetime_of(moment or 0), looking_back=True)

    row: _PatientRow = {"patient_id": patient_id}
    if moment is not None:
        for concept, evidence in chart.evidence.items():
            row[concept] = evidence.value if concept in _QUANTITIES else int(evidence.value)
    row["sex"] = member(patient, "gender") if "sex" in chart.evidence else None
    for concept in EVENTS:
        row[concept] = int(any(event.concept == concept for event in events))
    row["first_event"] = first_event.concept.upper() if first_event else "none"
    return row


def _event_order(event: Fact) -> tuple[float, int]:
    """Order events by time. One without a date goes first, since it may have been the first."""
    start = event.time.first if event.time else -math.inf
    return start, EVENTS.index(event.concept)


def _facts_to_chart(
    patient: Json, facts: list[Fact], first_event: Fact | None, risk_factors: str
) -> tuple[list[Fact], float | None]:
    """Choose the facts that a patient's risk factors are read from, and the moment at which they are read.

    The moment is in seconds since 1970. It is None if the first event has no date, so that none can be chosen.
    """
    # Patients with and without an event must be read alike, or the reading itself would become a finding.
    takes_undated = risk_factors == "after"
    usable = [fact for fact in facts if fact.time or (takes_undated and fact.concept != "prior_cvd")]
    if first_event is None:
        return usable, _last_seen(patient, facts)
    if first_event.time is None:
        return [], None

    # What is measured on admission already reflects the event.
    day_before = first_event.time.first - _DAY_SECONDS
    if risk_factors == "before":
        return usable, day_before
    # Even when risk factors are read after the event, the event itself is not prior disease.
    usable = [fact for fact in usable if fact.concept != "prior_cvd" or (fact.time and fact.time.first <= day_before)]
    return _facts_after(usable, first_event.time.last)


def _last_seen(patient: Json, facts: list[Fact]) -> float:
    """Return the time of the patient's last observation, or else of their death, or else the present."""
    observation_times = [fact.time.first for fact in facts if fact.time and fact.kind == "observation"]
    if observation_times:
        return max(observation_times)
    death = when(patient, "deceasedDateTime")
    return death.first if death else datetime.now(UTC).timestamp()


def _facts_after(facts: list[Fact], event_end: float) -> tuple[list[Fact], float]:
    """Keep, of the observations, the first usable one of each concept since the event.

    Returns:
        Those observations followed by the facts of other kinds, and the time of the first observation since the event.
    """
    since_event = [
        (fact.time.first, fact)
        for fact in facts
        if fact.kind == "observation" and fact.time and fact.time.first >= event_end
    ]
    # Of those taken at the same time, the highest goes first.
    since_event.sort(key=lambda pair: (pair[0], -(pair[1].value or 0)))
    first_of_concept: dict[str, Fact] = {}
    for _, fact in since_event:
        if fact.value is not None:
            # Its date is dropped, or the chart would leave out one taken after the chart's moment.
            first_of_concept.setdefault(fact.concept, fact._replace(time=None))
    other_facts = [fact for fact in facts if fact.kind != "observation"]
    moment = since_event[0][0] if since_event else event_end
    return [*first_of_concept.values(), *other_facts], moment


def _datetime_of(seconds: float) -> datetime:
    """Turn seconds since 1970 into a datetime, held well within the years that one can express."""
    bounded = min(max(seconds, -_FARTHEST_SECONDS), _FARTHEST_SECONDS)
    return _EPOCH + timedelta(seconds=bounded)
