"""The moment at which a cohort's patient is read, and which of their facts hold then.

Patients with and without an event must be read alike, or the reading itself would become a finding.
"""

import math
from datetime import UTC, datetime
from typing import NamedTuple

from cardiorules.clinical.concepts import DIAGNOSED, EVENTS
from cardiorules.clinical.fhir.elements import SECONDS_A_DAY, Span, when
from cardiorules.clinical.fhir.facts import ENDED_UNDATED, SECONDS_A_YEAR, Fact
from cardiorules.runtime.values import Json

_UNPLACED = "cannot be placed in time"


class Snapshot(NamedTuple):
    """The facts that a patient's risk factors are read from, and the moment, in seconds since 1970."""

    facts: list[Fact]
    moment: float


def events_among(facts: list[Fact]) -> list[Fact]:
    """The new events, the first first. One without a date leads, since it may have been the first."""
    events = [fact for fact in facts if fact.concept in EVENTS and fact.value and not fact.is_past]
    return sorted(events, key=_event_order)


def _event_order(event: Fact) -> tuple[float, int]:
    start = event.time.first if event.time else -math.inf
    return start, EVENTS.index(event.concept)


def snapshot(patient: Json, facts: list[Fact], first_event: Fact | None, risk_factors: str) -> Snapshot | None:
    """Choose the facts that a patient's risk factors are read from, and the moment at which they are read.

    Args:
        patient: The Patient resource.
        facts: All of the patient's facts.
        first_event: Their first new event, if they had one.
        risk_factors: `before` or `after` that event.

    Returns:
        None if the first event has no date, so that no moment can be chosen.
    """
    if first_event is None:
        moment = _last_seen(patient, facts)
        placed = [_placed_without_event(fact, moment) for fact in _dated(facts, risk_factors)]
        return Snapshot(placed, moment)
    if first_event.time is None:
        return None

    # What is measured on admission already reflects the event.
    day_before = first_event.time.first - SECONDS_A_DAY
    event_records = {(event.time, event.label) for event in events_among(facts)}
    placed = [
        _placed_by_event(fact, first_event.time, first_event.encounter, (fact.time, fact.label) in event_records)
        for fact in _dated(facts, risk_factors)
    ]
    # Even when risk factors are read after the event, the event itself is not prior disease.
    placed = [fact for fact in placed if fact.concept != "prior_cvd" or fact.has_begun(day_before)]
    if risk_factors == "before":
        return Snapshot(placed, day_before)
    return _after(placed, first_event.time.last)


def _dated(facts: list[Fact], risk_factors: str) -> list[Fact]:
    """Give each stopped order an end, and put in doubt what has no date and so may have come after an event."""
    dated = []
    for fact in facts:
        if fact.time and fact.kind == "medicine" and fact.ended == ENDED_UNDATED:
            dated.append(fact._replace(ended=fact.time.first + SECONDS_A_YEAR))
        elif fact.time or _is_history(fact) or (risk_factors == "after" and fact.concept != "prior_cvd"):
            dated.append(fact)
        elif fact.kind != "observation":
            dated.append(fact.in_doubt(_UNPLACED))
    return dated


def _placed_without_event(fact: Fact, last_seen: float) -> Fact:
    """Place a record that was written after the patient's last observation, but may tell of something earlier."""
    if fact.time is None or fact.time.first <= last_seen:
        return fact
    if _is_history(fact):
        return fact._replace(time=None)
    if fact.kind != "condition" or fact.has_onset:
        return fact
    is_same_visit = fact.time.first < last_seen + SECONDS_A_DAY
    undated = fact._replace(time=None)
    return undated if is_same_visit else undated.in_doubt(_UNPLACED)


def _placed_by_event(fact: Fact, event: Span, encounter: str, is_from_event: bool) -> Fact:
    """Place a diagnosis that was written down at the visit of the first event, and does not say when it began.

    Args:
        fact: Any fact of the patient's. Those of other kinds stay as they are.
        event: The time of the first event.
        encounter: The id of its Encounter, if it has one.
        is_from_event: Whether the fact comes from the very record of an event.
    """
    if fact.time is None:
        return fact.in_doubt(_UNPLACED) if _is_history(fact) else fact
    if fact.kind != "condition" or fact.has_onset:
        return fact
    is_same_day = event.first - SECONDS_A_DAY < fact.time.first and fact.time.day <= event.day
    if not is_same_day and not (encounter and fact.encounter == encounter):
        return fact
    # Diabetes or an old infarction was there before the admission.
    if fact.concept in DIAGNOSED or _is_history(fact) or fact.unread is not None:
        return fact._replace(time=None)
    if fact.concept != "prior_cvd":
        return fact
    # Heart failure or coronary disease may be long known, or may be what the event brought.
    return fact._replace(time=event) if is_from_event else fact._replace(time=None).in_doubt(_UNPLACED)


def _is_history(fact: Fact) -> bool:
    return fact.concept == "prior_cvd" and fact.is_past


def _last_seen(patient: Json, facts: list[Fact]) -> float:
    """The time of the patient's last observation, or else of their death, or else the present."""
    observation_times = [fact.time.first for fact in facts if fact.time and fact.kind == "observation"]
    if observation_times:
        return max(observation_times)
    if death := when(patient, "deceasedDateTime"):
        return death.first
    # De-identified data may have all its dates moved into the future.
    return max([datetime.now(UTC).timestamp(), *(fact.time.first for fact in facts if fact.time)])


def _after(facts: list[Fact], event_end: float) -> Snapshot:
    """Keep, of the observations, the first usable ones of each concept since the event. The first sets the moment."""
    since_event = [
        (fact.time.first, fact)
        for fact in facts
        if fact.kind == "observation" and fact.time and fact.time.first >= event_end
    ]
    moment = min((time for time, _ in since_event), default=event_end)
    usable = [(time, fact) for time, fact in since_event if fact.value is not None]
    first_time: dict[str, float] = {}
    for time, fact in usable:
        first_time[fact.concept] = min(time, first_time.get(fact.concept, time))
    # They are all dated at the moment, or the chart would leave out those that were taken later.
    at_moment = Span(moment, moment, "")
    observations = [fact._replace(time=at_moment) for time, fact in usable if time == first_time[fact.concept]]
    other_facts = [fact for fact in facts if fact.kind != "observation"]
    return Snapshot([*observations, *other_facts], moment)
