"""Reading JSON that may not be the FHIR it claims to be: anything of the wrong shape is simply absent."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

_PARTIAL_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")


class Span(NamedTuple):
    """The instants that a FHIR date may mean, as seconds since 1970, and how it was written."""

    first: float
    last: float
    day: str


def member(element: Any, *path: str) -> Any:
    for name in path:
        element = element.get(name) if isinstance(element, dict) else None
    return element


def string(element: Any, *path: str) -> str:
    found = member(element, *path)
    return found if isinstance(found, str) else ""


def entries(element: Any, *path: str) -> list[Any]:
    found = member(element, *path)
    return found if isinstance(found, list) else []


def codings(concept: Any) -> list[tuple[str, str]]:
    return [(string(coding, "system"), string(coding, "code")) for coding in entries(concept, "coding")]


def status_codes(resource: Any, name: str) -> set[str]:
    """R4 has a CodeableConcept here; older servers still send the bare code."""
    return {code for _, code in codings(member(resource, name))} | {string(resource, name)} - {""}


def when(resource: Any, *paths: str) -> Span | None:
    """The first of the dotted paths that holds a date."""
    for path in paths:
        if (text := string(resource, *path.split("."))) and (span := _span(text)):
            return span
    return None


def _span(text: str) -> Span | None:
    try:
        if parts := _PARTIAL_DATE.fullmatch(text):
            year, month, day = (int(part or 0) for part in parts.groups())
            first = datetime(year, month or 1, day or 1, tzinfo=UTC)
            last = datetime(year, month or 12, day or calendar.monthrange(year, month or 12)[1], tzinfo=UTC)
            return Span(first.timestamp(), last.timestamp() + timedelta(days=1).total_seconds() - 1e-3, text)
        instant = datetime.fromisoformat(text)
        seconds = instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
        return Span(seconds, seconds, instant.date().isoformat())
    except (ValueError, OverflowError):
        return None
