"""Reading JSON that may not be the FHIR it claims to be: anything of the wrong shape is simply absent."""

import calendar
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

_PARTIAL_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
SECONDS_A_DAY = 86400


class Span(NamedTuple):
    """The first and last instants that a FHIR date may mean, as seconds since 1970."""

    first: float
    last: float
    day: str
    """The date without its time, for display."""


def member(element: Any, *path: str) -> Any:
    """The value that the names in `path` lead to from `element`, or None."""
    for name in path:
        element = element.get(name) if isinstance(element, dict) else None
    return element


def string(element: Any, *path: str) -> str:
    """The string that the names in `path` lead to from `element`, or an empty one."""
    value = member(element, *path)
    return value if isinstance(value, str) else ""


def entries(element: Any, *path: str) -> list[Any]:
    """The list that the names in `path` lead to from `element`, or an empty one."""
    value = member(element, *path)
    return value if isinstance(value, list) else []


def referred_id(reference: Any) -> str:
    """The id at the end of a Reference, be it relative, absolute, versioned or a `urn:uuid`. Empty without one."""
    target = string(reference, "reference").partition("/_history/")[0]
    return target.rpartition("/")[2].removeprefix("urn:uuid:")


def status_codes(resource: Any, name: str) -> set[str]:
    """The codes in the status element `name` of a resource."""
    codes = {string(coding, "code") for coding in entries(resource, name, "coding")}
    # R4 has a CodeableConcept here, but older servers still send the bare code.
    if bare_code := string(resource, name):
        codes.add(bare_code)
    return codes


def when(resource: Any, *paths: str) -> Span | None:
    """The date at the first of a resource's dotted `paths` that holds one."""
    for path in paths:
        text = string(resource, *path.split("."))
        span = _span(text) if text else None
        if span:
            return span
    return None


def _span(text: str) -> Span | None:
    try:
        if parts := _PARTIAL_DATE.fullmatch(text):
            return _span_of_date(parts)
        instant = datetime.fromisoformat(text)
        seconds = instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
        return Span(seconds, seconds, instant.date().isoformat())
    except (ValueError, OverflowError):
        return None


def _span_of_date(parts: re.Match[str]) -> Span:
    """The whole of a year, a month or a day."""
    year, month, day = (int(part or 0) for part in parts.groups())
    last_month = month or 12
    last_day = day or calendar.monthrange(year, last_month)[1]
    start = datetime(year, month or 1, day or 1, tzinfo=UTC).timestamp()
    end = datetime(year, last_month, last_day, tzinfo=UTC).timestamp() + SECONDS_A_DAY
    return Span(start, end - 1e-3, parts[0])
