"""FHIR resources as a table with a row for each patient: their risk factors, and the events that they had."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta

import polars as pl

from cardiorules.clinical.concepts import EVENTS, HISTORY, QUANTITIES
from cardiorules.clinical.fhir import demographics
from cardiorules.clinical.fhir.chart import CHARTED, MEASURED, RECORDED, build_chart
from cardiorules.clinical.fhir.facts import Fact
from cardiorules.clinical.fhir.gaps import HIDDEN_BY, KIND_OF_LIST, Kind
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.errors import InputError
from cardiorules.readers.fhir_export import Export, read_export
from cardiorules.readers.fhir_timing import Snapshot, events_among, snapshot
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.notices import Notice

_PatientRow = dict[str, Value | None]
"""One patient's cells, by column. A column that is left out is missing."""

_OUTCOMES = (*EVENTS, "first_event")
_QUANTITIES = QUANTITIES.keys() & MEASURED
"""The concepts whose columns hold fractions. The others hold whole numbers."""
_PROCEDURES = tuple(event for event in EVENTS if HISTORY[event].among_procedures)
_COLUMNS_FROM: dict[Kind, tuple[str, ...]] = {
    "condition": tuple(name for name in HIDDEN_BY["condition"] if name not in _PROCEDURES),
    "procedure": _PROCEDURES,
    "medicine": HIDDEN_BY["medicine"],
}
"""The columns that are chiefly read from each kind of record."""
_FEWEST_TO_EXPECT_EVERY_KIND = 20
"""Among this many patients somebody has a condition, a procedure and a medicine, if those were exported at all."""
_MOST_SYSTEMS_NAMED = 10
_EPOCH = datetime.fromtimestamp(0, UTC)
_FARTHEST_SECONDS = 1e10


def read_cohort(resources: Iterable[Json], reading: Reading) -> pl.DataFrame:
    """Make a table with a row for each patient, in the order of their ids.

    Args:
        resources: The resources of an export, in any order.
        reading: Brings the code lists and the `risk_factors` option, and is told which columns are outcomes.
    """
    export = read_export(resources, reading.code_lists or load_terminology(None))
    if not export.patients:
        raise InputError("file", "The export has no Patient resources. Send them too, one resource a line.")

    risk_factors = reading.options.risk_factors
    not_exported = _kinds_not_exported(export)
    emptied = [column for kind in {*not_exported, *export.failed_kinds} for column in _COLUMNS_FROM[kind]]
    rows = []
    undated = 0
    for patient_id, patient in export.patients.items():
        facts = export.facts[patient_id]
        reading.unread.update({fact.unread for fact in facts if fact.unread})
        events = events_among(facts)
        chosen = snapshot(patient, facts, events[0] if events else None, risk_factors)
        undated += chosen is None
        row = _risk_factors(patient, chosen) if chosen else {}
        row |= _outcomes(facts, events)
        row |= {column: None for column in emptied if row.get(column) == 0}
        if not events and export.failed_kinds - {"medicine"}:
            row["first_event"] = None
        sex = patient["gender"] if demographics.sex_of(patient) is not None else None
        rows.append(row | {"patient_id": patient_id, "sex": sex})

    if undated:
        message = f"{undated} patients have an event without a date, so their risk factors are left empty."
        reading.notices.append(Notice("undated-events", message))
    reading.notices += [*_unread_notices(export), *_export_notices(export, not_exported), *_missing_notices(rows)]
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


def _kinds_not_exported(export: Export) -> list[Kind]:
    if len(export.patients) < _FEWEST_TO_EXPECT_EVERY_KIND:
        return []
    exported = {kind for resource_type, kind in KIND_OF_LIST.items() if resource_type in export.resource_types}
    return [kind for kind in HIDDEN_BY if kind not in exported]


def _risk_factors(patient: Json, chosen: Snapshot) -> _PatientRow:
    chart = build_chart(patient, "", chosen.facts, _datetime_of(chosen.moment))
    row: _PatientRow = {}
    for concept, evidence in chart.evidence.items():
        if evidence.may_be_yes:
            row[concept] = None
        else:
            row[concept] = evidence.value if concept in _QUANTITIES else int(evidence.value)
    return row


def _outcomes(facts: list[Fact], events: list[Fact]) -> _PatientRow:
    """Whether the patient had each event. It is missing where an unread or doubtful record may be one."""
    had = {event.concept for event in events}
    unread_kinds = {fact.kind for fact in facts if fact.unread}
    doubted = {fact.concept for fact in facts if fact.value is None and not fact.is_past}
    row: _PatientRow = {}
    for concept in EVENTS:
        kind = "procedure" if concept in _PROCEDURES else "condition"
        is_unknown = concept not in had and (concept in doubted or kind in unread_kinds)
        row[concept] = None if is_unknown else int(concept in had)
    if events:
        row["first_event"] = events[0].concept.upper()
    else:
        row["first_event"] = None if None in row.values() else "none"
    return row


def _datetime_of(seconds: float) -> datetime:
    """Turn seconds since 1970 into a datetime, held well within the years that one can express."""
    bounded = min(max(seconds, -_FARTHEST_SECONDS), _FARTHEST_SECONDS)
    return _EPOCH + timedelta(seconds=bounded)


def _unread_notices(export: Export) -> Iterator[Notice]:
    """For each kind of record, how many could not be read, by code system."""
    systems: dict[Kind, Counter[str]] = {kind: Counter() for kind in HIDDEN_BY}
    patients: dict[Kind, set[str]] = {kind: set() for kind in HIDDEN_BY}
    for patient_id, facts in export.facts.items():
        for unread in (fact.unread for fact in facts if fact.unread):
            systems[unread.kind][unread.system] += 1
            patients[unread.kind].add(patient_id)
    for kind, counts in systems.items():
        if not counts:
            continue
        commonest = counts.most_common(_MOST_SYSTEMS_NAMED)
        by_system = [f"{count} in {repr(system[:200]) if system else 'no system'}" for system, count in commonest]
        if others := counts.total() - sum(count for _, count in commonest):
            by_system.append(f"{others} in other systems")
        message = (
            f"{_counted(counts.total(), kind)} of {_counted(len(patients[kind]), 'patient')} could not be read: "
            f"{', '.join(by_system)}. What they may hide is missing, not 0. "
            "An alias or a value set in CARDIORULES_FHIR_CODES makes them readable."
        )
        yield Notice("unread-codes", message)


def _export_notices(export: Export, not_exported: Collection[Kind]) -> Iterator[Notice]:
    for kind in not_exported:
        message = f"The export has no {kind}s at all, so these are missing, not 0: {', '.join(_COLUMNS_FROM[kind])}."
        yield Notice("not-exported", message)
    if export.failures:
        message = f"The export reports {_counted(export.failures, 'failure')}, so it may be incomplete."
        if columns := [column for kind in sorted(export.failed_kinds) for column in _COLUMNS_FROM[kind]]:
            message += f" Where no record shows them, these are missing, not 0: {', '.join(columns)}."
        yield Notice("export-incomplete", message)
    if export.orphans:
        message = f"{_counted(export.orphans, 'value')} left out: the subject is not a Patient of the export."
        yield Notice("unknown-subjects", message)
    if export.merged:
        message = f"{_counted(export.merged, 'linked Patient record')} merged into another of the same person."
        yield Notice("merged-patients", message)


def _missing_notices(rows: list[_PatientRow]) -> Iterator[Notice]:
    unknown = Counter(column for row in rows for column in RECORDED if column in row and row[column] is None)
    if unknown:
        counts = ", ".join(f"{column} in {unknown[column]}" for column in RECORDED if column in unknown)
        message = f"Of {_counted(len(rows), 'patient')}, unread, undated or doubtful records leave missing: {counts}."
        yield Notice("unknown-values", message)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
