"""A FHIR Bulk Data export as a table: a row a patient, with the concepts and the events."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
import polars as pl

from cardiorules.clinical.concepts import EVENTS
from cardiorules.clinical.fhir.chart import CHARTED, MEASURED, build_chart
from cardiorules.clinical.fhir.codes import CodeLists
from cardiorules.clinical.fhir.elements import member, string, when
from cardiorules.clinical.fhir.facts import Fact, facts_of
from cardiorules.errors import InputError
from cardiorules.readers.limits import check_unpacked, read_unpacked
from cardiorules.readers.reading import Reading
from cardiorules.tables.notices import Notice

OUTCOMES = [*EVENTS, "first_event"]
_RESOURCE = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{[^\n]*?"resourceType"\s*:')
_DAY = 86400
_EPOCH = datetime.fromtimestamp(0, UTC)


def is_bulk_data(data: bytes) -> bool:
    if not zipfile.is_zipfile(io.BytesIO(data)) or not data.startswith(b"PK"):
        return _RESOURCE.match(data[: 2**20]) is not None
    try:
        return any(".ndjson" in name for name in zipfile.ZipFile(io.BytesIO(data)).namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def read_cohort(data: bytes, risk_factors: str, reading: Reading, lists: CodeLists) -> pl.DataFrame:
    patients: dict[str, Any] = {}
    facts: dict[str, list[Fact]] = {}
    medications: dict[str, Any] = {}
    orders = []

    def gather(resource: Any) -> None:
        subject = re.split("Patient/|urn:uuid:", string(resource, "subject", "reference").partition("/_history/")[0])
        if len(subject) == 2:
            facts.setdefault(subject[1], []).extend(facts_of(resource, "", lists, medications))

    for resource in _resources(data):
        kind, own_id = resource["resourceType"], string(resource, "id")
        if kind == "Patient":
            patients[own_id] = {key: resource.get(key) for key in ("gender", "birthDate", "deceasedDateTime")}
        elif kind == "Medication":
            medications[f"Medication/{own_id}"] = medications[f"urn:uuid:{own_id}"] = {"code": resource.get("code")}
        elif "medicationReference" in resource:
            orders.append(resource)  # Its drug may be in a later file.
        else:
            gather(resource)
    for order in orders:
        gather(order)
    if not patients:
        raise InputError("file", "The export has no Patient resources. Send them too, one resource a line.")
    rows = [_row(own_id, patients[own_id], facts.get(own_id, []), risk_factors) for own_id in sorted(patients)]
    if undated := sum(row["first_event"] != "none" and "diabetes" not in row for row in rows):
        message = f"{undated} patients have an event without a date, so their risk factors are left empty."
        reading.notices.append(Notice("undated-events", message))
    reading.choices |= {"format": "fhir", "risk_factors": risk_factors, "outcomes": OUTCOMES}
    numbers = {name: pl.Float64 if name in MEASURED[:-1] else pl.Int32 for name in CHARTED}
    return pl.DataFrame(rows, schema={"patient_id": pl.String, **numbers, "sex": pl.String, "first_event": pl.String})


def _row(own_id: str, patient: Any, facts: list[Fact], risk_factors: str) -> dict[str, Any]:
    events = [fact for fact in facts if fact.concept in EVENTS and fact.value]
    first = min(
        events,
        key=lambda fact: (fact.time.first if fact.time else -float("inf"), EVENTS.index(fact.concept)),
        default=None,
    )
    row: dict[str, Any] = {"patient_id": own_id, "first_event": first.concept.upper() if first else "none"}
    dated = [fact.time.first for fact in facts if fact.time and fact.kind == "observation"]
    # Patients with and without an event must be read alike, or the reading itself would become a finding.
    facts = [fact for fact in facts if fact.time or (risk_factors == "after" and fact.concept != "prior_cvd")]
    if first is None:
        died = when(patient, "deceasedDateTime")
        moment = max(dated, default=died.first if died else datetime.now(UTC).timestamp())
    elif first.time is None:
        moment, facts = None, []
    elif risk_factors == "before":
        # What is measured on admission already reflects the event.
        moment = first.time.first - _DAY
    else:
        eve = first.time.first - _DAY
        facts = [fact for fact in facts if fact.concept != "prior_cvd" or (fact.time and fact.time.first <= eve)]
        facts, moment = _after(facts, first.time.last)
    as_of = _EPOCH + timedelta(seconds=min(max(moment or 0, -1e10), 1e10))
    chart = build_chart(patient, "", facts, as_of, looking_back=True)
    values = {concept: found.value for concept, found in chart.evidence.items() if moment is not None}
    row |= {name: value if name in MEASURED[:-1] else int(value) for name, value in values.items()}
    row["sex"] = member(patient, "gender") if "sex" in chart.evidence else None
    return row | {event: int(any(fact.concept == event for fact in events)) for event in EVENTS}


def _after(facts: list[Fact], event: float) -> tuple[list[Fact], float]:
    """The first usable observation of each concept since the event, and the time of the earliest of them."""
    earliest: dict[str, Fact] = {}
    since = [
        (fact.time.first, fact)
        for fact in facts
        if fact.kind == "observation" and fact.time and fact.time.first >= event
    ]
    for _, fact in sorted(since, key=lambda pair: (pair[0], -(pair[1].value or 0))):
        if fact.value is not None:
            earliest.setdefault(fact.concept, fact._replace(time=None))
    others = [fact for fact in facts if fact.kind != "observation"]
    return [*earliest.values(), *others], min((time for time, _ in since), default=event)


def _resources(data: bytes) -> Iterator[dict[str, Any]]:
    for name, content in _files(data):
        for number, line in enumerate(io.BytesIO(content.removeprefix(b"\xef\xbb\xbf")), 1):
            if line.strip():
                try:
                    resource = orjson.loads(line)
                except orjson.JSONDecodeError:
                    resource = None
                if not string(resource, "resourceType"):
                    raise InputError(
                        "file", f"Line {number} of {name} is not a FHIR resource. Send NDJSON, a resource a line."
                    )
                yield resource


def _files(data: bytes) -> Iterator[tuple[str, bytes]]:
    if not data.startswith(b"PK"):
        yield "the file", data
        return
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = 0
            for member_file in archive.infolist():
                name = member_file.filename
                # An export's log and error files, and the shadow files of macOS, are no part of the data.
                if name.endswith((".ndjson", ".ndjson.gz")) and not re.search(r"(^|/)(\.|log\.)", name):
                    with archive.open(member_file) as packed:
                        content = read_unpacked(
                            gzip.GzipFile(fileobj=packed) if name.endswith(".gz") else packed, len(data)
                        )
                    check_unpacked(unpacked := unpacked + len(content), len(data))
                    yield repr(name[:100]), content
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError, RuntimeError):
        raise InputError("file", "The zip file is damaged or encrypted. Pack it again.") from None
