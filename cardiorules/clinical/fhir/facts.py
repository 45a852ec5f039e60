"""What one resource says that bears on cardiac risk."""

import math
from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple

from cardiorules.clinical.fhir.elements import SECONDS_A_DAY, Span
from cardiorules.clinical.fhir.gaps import Kind, Unread

ENDED_UNDATED = -math.inf
"""The end of a fact that has stopped being so at an unknown time."""

SECONDS_A_YEAR = 365.25 * SECONDS_A_DAY


class Fact(NamedTuple):
    """What one resource says about one concept, or else that the resource could not be read."""

    concept: str
    """An empty string for an unread item."""
    kind: Kind | Literal["observation"]
    time: Span | None
    source: str
    """The reference to the resource."""
    value: float | None = 1.0
    """In the concept's standard unit. None where the resource cannot be counted."""
    remark: str = ""
    """Why there is no value, as the rest of a sentence about the record: "is not final"."""
    label: str = ""
    """What the record calls a condition or a procedure, or the name of a drug."""
    ended: float | None = None
    """When it stopped being so, in seconds since 1970, or `ENDED_UNDATED`. None while it holds."""
    by_wording: bool = False
    """Whether only the record's words show the concept."""
    is_past: bool = False
    """Whether the record recalls something earlier, as "old infarction" does."""
    has_onset: bool = True
    """Whether `time` is when it began. Otherwise it is only when it was written down."""
    encounter: str = ""
    """The id of the Encounter that the resource belongs to."""
    panel: Hashable = None
    """The same for observations that are known to have been made together, and None where that is not known."""
    unread: Unread | None = None

    def in_doubt(self, remark: str) -> "Fact":
        """The same fact, which is to be mentioned for this reason but not counted."""
        return self._replace(value=None, remark=remark)

    def has_begun(self, now: float) -> bool:
        """Whether it may have been so by `now`, in seconds since 1970."""
        return self.time is None or self.time.first <= now

    def has_ended(self, now: float) -> bool:
        """Whether it had stopped being so by `now`, in seconds since 1970."""
        return self.ended is not None and self.ended <= now


def dated_by_encounter(fact: Fact, starts: Mapping[str, Span]) -> Fact:
    """Give a fact without a date that of its Encounter, which `starts` has by id. Hospitals date diagnoses so."""
    if fact.time or fact.encounter not in starts:
        return fact
    return fact._replace(time=starts[fact.encounter], has_onset=False)


def recency(fact: Fact) -> tuple[float, float]:
    """A sort key by time, with the undated oldest. The value breaks ties, so the resources' order does not matter."""
    time = fact.time.first if fact.time else -math.inf
    return time, -1 if fact.value is None else fact.value
