"""Telling whether a search result is whole, and which lists it leaves incomplete if it is not."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from cardiorules.clinical.concepts import OBSERVED
from cardiorules.clinical.fhir.elements import entries, member, string
from cardiorules.clinical.fhir.gaps import KIND_OF_LIST

EVERYTHING = (*KIND_OF_LIST, *OBSERVED)
"""The names of all that can be incomplete: the types of the lists, and the observed concepts."""

_SEARCHED_TYPE = re.compile(r"(?:^|/)(?!Patient|Bundle)([A-Z][a-z][A-Za-z]+)(?:/_search)?\?")
_NEWEST_FIRST = re.compile(r"[?&]_sort=-date(&|$)")
_WITHHOLDING = {"suppressed", "incomplete", "forbidden", "security", "too-costly", "timeout", "throttled"}
_HARMLESS = {"informational", "not-found"}
_FOUND_NOTHING = re.compile(r"\bno (results|matches)\b", re.IGNORECASE)


def is_partial(bundle: Any) -> bool:
    """Whether a search result has more than this page, or says that something is left out."""
    return _has_other_pages(bundle) or reports_gap(bundle)


def reports_gap(bundle: Any) -> bool:
    """Whether a search result says that something is left out which no further page will bring."""
    if any(member(label, "code") == "REDACTED" for label in entries(bundle, "meta", "security")):
        return True
    return any(reports_failure(member(entry, "resource")) for entry in entries(bundle, "entry"))


def _has_other_pages(bundle: Any) -> bool:
    if any(member(link, "relation") in ("next", "previous", "prev") for link in entries(bundle, "link")):
        return True
    total = member(bundle, "total")
    return isinstance(total, int) and total > len(_matches(bundle))


def _matches(bundle: Any) -> list[Any]:
    """The resources of a search result that its `total` counts."""
    return [
        member(entry, "resource")
        for entry in entries(bundle, "entry")
        if member(entry, "search", "mode") in (None, "match")
        and member(entry, "resource", "resourceType") != "OperationOutcome"
    ]


def reports_failure(resource: Any) -> bool:
    """Whether a resource is an OperationOutcome that says that something is left out."""
    if member(resource, "resourceType") != "OperationOutcome":
        return False
    return any(_leaves_gap(issue) for issue in entries(resource, "issue"))


def _leaves_gap(issue: Any) -> bool:
    severity = string(issue, "severity")
    code = string(issue, "code")
    if severity in ("error", "fatal") or code in _WITHHOLDING:
        return True
    if severity == "information" or code in _HARMLESS:
        return False
    # Some servers warn of every search that finds nothing. Any other warning may mean that something is left out.
    return not _FOUND_NOTHING.search(f"{string(issue, 'details', 'text')} {string(issue, 'diagnostics')}")


def incomplete_in(bundle: Any) -> Iterator[str]:
    """The lists that a Bundle leaves incomplete: as a search result, or as a batch in which a search failed."""
    if is_partial(bundle):
        own_url = _own_url(bundle)
        searched = _searched_type(own_url) or _only_type(bundle)
        has_newest = searched == "Observation" and _NEWEST_FIRST.search(own_url) and not reports_gap(bundle)
        if not has_newest:
            yield from _lists_of(searched)
    for entry in entries(bundle, "entry"):
        status = str(member(entry, "response", "status") or "200")
        if not status.startswith("2") or reports_failure(member(entry, "response", "outcome")):
            yield from _lists_of(_searched_type(string(entry, "request", "url")))


def _own_url(bundle: Any) -> str:
    for link in entries(bundle, "link"):
        if member(link, "relation") == "self":
            return string(link, "url")
    return ""


def _searched_type(url: str) -> str | None:
    found = _SEARCHED_TYPE.search(url)
    return found[1] if found else None


def _only_type(bundle: Any) -> str | None:
    """The list that a search result's matches all belong to, if there is one."""
    types = {string(resource, "resourceType") for resource in _matches(bundle)}
    only = types.pop() if len(types) == 1 else None
    return only if only in (*KIND_OF_LIST, "Observation") else None


def _lists_of(resource_type: str | None) -> Collection[str]:
    """What may be missing when a search for this type is. None stands for a search for anything."""
    if resource_type is None:
        return EVERYTHING
    return OBSERVED if resource_type == "Observation" else (resource_type,)
