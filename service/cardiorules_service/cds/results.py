"""What has come for each query, from the prefetch or from the FHIR server, and whether that is all of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qs

from cardiorules.clinical.fhir.elements import entries, member, string, when
from cardiorules.clinical.fhir.searches import is_partial, reports_gap
from cardiorules.runtime.values import Json
from cardiorules_service.cds.prefetch import STATEMENTS, Query

_SORTED_BY = ("effectiveDateTime", "effectiveInstant", "effectivePeriod.start", "effectivePeriod.end", "issued")
_TIMES_THAT_SHOW_ORDER = 5
"""So many distinct times come newest first by chance once in 120."""
_TIMES_THAT_CONFIRM_ORDER = 2
"""Enough where the server says that it has sorted. Its word alone is not, since some repeat what they ignored."""
_ABOUT_PARAMETERS = {"not-supported", "invalid", "value", "processing"}
_NOT_OFFERED = {"not-supported", "not-found", "forbidden", "security", "login", "unknown", "invalid", "informational"}
"""The issue codes with which a client says that it has no such search for us, rather than that one broke."""


@dataclass(eq=False)
class Result:
    """The answer to one query, as far as it has come."""

    query: Query
    pages: list[Any] = field(default_factory=list)
    """Bundles or single resources. The one page is None where the EHR has no such data; no page means no answer."""
    medications: dict[str, Any] = field(default_factory=dict)
    """The Medications that were fetched for its orders, by the references to them."""
    is_broken: bool = False
    """Whether it was asked for and failed, for a reason other than that the EHR does not offer it."""
    failure: str = ""
    """Why fetching it ended early, in words that may be logged."""
    earlier_id: str = ""
    """The id of the merged record that it is about, where that is not the call's own patient."""

    def resources(self, resource_type: str) -> Iterable[Any]:
        """The resources of one type on its pages, in their order."""
        for page in self.pages:
            for resource in [page, *(member(entry, "resource") for entry in entries(page, "entry"))]:
                if member(resource, "resourceType") == resource_type:
                    yield resource

    def next_link(self) -> str:
        """The link to the page after the last one at hand, or an empty string."""
        return _link(self.pages[-1], "next") if self.pages else ""

    def is_enough(self) -> bool:
        """Whether nothing that matters can be missing: a list is whole, and the newest observations are there."""
        if not self.pages:
            # MedicationStatement is not in US Core, so many EHRs have none to send.
            return self.query == STATEMENTS and not self.is_broken
        if len(self.pages) == 1 and not is_partial(self.pages[0]):
            return True
        if any(_withholds(page) for page in self.pages):
            return False
        if not is_partial(self._as_one_page()):
            return True
        return bool(self.query.concepts) and self._is_newest_first()

    def _as_one_page(self) -> Json:
        """Its pages as a single one, which has the links that lead out of them and none of their warnings."""
        links = [link for link in entries(self.pages[0], "link") if member(link, "relation") != "next"]
        links += [link for link in entries(self.pages[-1], "link") if member(link, "relation") == "next"]
        totals = [page["total"] for page in self.pages if isinstance(member(page, "total"), int)]
        found = [entry for page in self.pages for entry in entries(page, "entry") if not _is_outcome(entry)]
        return {"link": links, "total": max(totals, default=0), "entry": found}

    def _is_newest_first(self) -> bool:
        """Whether its observations are seen to be sorted as asked. A server may ignore `_sort` without a word."""
        asked = parse_qs(_link(self.pages[0], "self").partition("?")[2])
        says_sorted = any(order.startswith("-date") for order in asked.get("_sort", []))
        # A server lists in this link the parameters that it has used.
        if "code" in asked and not says_sorted:
            return False
        if any("_sort" in _words_of(issue) for issue in _issues_in(self.pages[0])):
            return False
        dated = (when(resource, *_SORTED_BY) for resource in self.resources("Observation"))
        times = [time for time in dated if time]
        if any(following.first > time.last for time, following in pairwise(times)):
            return False
        return len(set(times)) >= (_TIMES_THAT_CONFIRM_ORDER if says_sorted else _TIMES_THAT_SHOW_ORDER)


def _link(page: Any, relation: str) -> str:
    links = [string(link, "url") for link in entries(page, "link") if member(link, "relation") == relation]
    return links[0] if links else ""


def _is_outcome(entry: Any) -> bool:
    return bool(member(entry, "resource", "resourceType") == "OperationOutcome")


def _issues_in(page: Any) -> list[Any]:
    """The issues of an OperationOutcome, or of those in a Bundle."""
    outcomes = [page, *(entry["resource"] for entry in entries(page, "entry") if _is_outcome(entry))]
    return [issue for outcome in outcomes for issue in entries(outcome, "issue")]


def _words_of(issue: Any) -> str:
    return f"{string(issue, 'details', 'text')} {string(issue, 'diagnostics')}"


def _withholds(page: Any) -> bool:
    """Whether a page says that something is left out. A warning that `_sort` or `_count` was ignored does not."""
    if not reports_gap(page):
        return False
    issues = [issue for issue in _issues_in(page) if not _is_about_tuning(issue)]
    outcome = {"resourceType": "OperationOutcome", "issue": issues}
    return reports_gap(page | {"entry": [{"resource": outcome}]})


def _is_about_tuning(issue: Any) -> bool:
    is_warning = string(issue, "severity") == "warning" and string(issue, "code") in _ABOUT_PARAMETERS
    return is_warning and any(parameter in _words_of(issue) for parameter in ("_sort", "_count"))


def results_in(prefetch: Mapping[str, Any], queries: Iterable[Query]) -> list[Result]:
    """What a call's `prefetch` holds for these queries. Those that one Bundle answers become one query."""
    by_key: dict[str, Result] = {}
    for query in queries:
        # Clients made for CQL services send everything of a type under the type's name.
        is_under_type = query.key not in prefetch and _is_data(prefetch.get(query.resource_type, {}))
        key = query.resource_type if is_under_type else query.key
        if key in by_key:
            shared = by_key[key].query
            by_key[key].query = shared._replace(concepts=shared.concepts + query.concepts)
        else:
            by_key[key] = _result_of(query, prefetch.get(key, prefetch.get(query.resource_type, {})))
    return list(by_key.values())


def _is_data(sent: Any) -> bool:
    """Whether the value of a prefetch key answers its query, if only by saying that there is nothing."""
    if sent is None:
        return True
    if string(sent, "resourceType") in ("", "OperationOutcome"):
        return False
    if not all(_is_outcome(entry) for entry in entries(sent, "entry")):
        return True
    return not any(string(issue, "severity") in ("error", "fatal") for issue in _issues_in(sent))


def _result_of(query: Query, sent: Any) -> Result:
    if _is_data(sent):
        return Result(query, pages=[sent])
    issue_codes = {string(issue, "code") for issue in _issues_in(sent)}
    is_not_offered = sent == {} or (bool(issue_codes) and issue_codes <= _NOT_OFFERED)
    return Result(query, is_broken=not is_not_offered)
