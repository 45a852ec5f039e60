"""The routes that show what was counted about EHRs' calls: a service's usage, and the unread codes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import islice

from flask import Response

from cardiorules.backend import publications, unread_codes, usage
from cardiorules.backend.database import today
from cardiorules.backend.records import Row
from cardiorules.errors import InputError
from cardiorules.runtime.values import Json
from cardiorules_service.answers import answer, no_content, page
from cardiorules_service.cds.services import RISK_SERVICE
from cardiorules_service.cds.tracking import MOST_COUNTED_RULES, call_figures, rule_figures
from cardiorules_service.context import caller, store
from cardiorules_service.counting import counting
from cardiorules_service.published import ruleset_of
from cardiorules_service.routing import ADMIN, ANALYST, Routes
from cardiorules_service.rule_words import words_of
from cardiorules_service.schemas.common import PageQuerySchema, list_of
from cardiorules_service.schemas.usage import UnreadCodeSchema, UsageQuerySchema, UsageSchema

routes = Routes("usage", "Counts of EHRs' calls, which hold no patient.")

_Run = tuple[int, str]
"""A version's number, and a mode in which it ran."""


@routes.operation("GET /v1/publications/<name>/usage", ANALYST, UsageSchema, query=UsageQuerySchema)
def get_usage(name: str, query: Json) -> Response:
    """Count what came of the CDS Hooks calls to a publication, or to `framingham-risk`.

    Feedback counts under the day and the version of its card. Another process's counts arrive within a second or two.
    """
    tenant = caller().tenant
    history = [] if name == RISK_SERVICE else publications.history(store(), tenant, name)
    version_by_number = {version.version: version for version in history}
    period = usage.Period(query.get("since", today() - usage.COUNTS_KEPT), query.get("until", today()))
    if "since" in query and period.since > period.until:
        raise InputError("since", "The first day is after the last.")
    counting().write()

    by_period: dict[_Run, dict[date, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in usage.read(store(), tenant, name, period, by_rule=False):
        by_period[row.version, row.mode][_start_of(query["by"], row.part)][row.event] += int(row.total)
    by_rule: dict[_Run, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in usage.read(store(), tenant, name, period, by_rule=True):
        by_rule[row.version, row.mode][row.part][row.event] += int(row.total)

    versions = [
        {
            "version": number or None,
            "mode": mode,
            "totals": call_figures(sum(periods.values(), Counter())),
            "periods": [{"start": start, **call_figures(events)} for start, events in periods.items()],
            "rules": _describe_rules(version_by_number.get(number), by_rule[number, mode]),
        }
        for (number, mode), periods in by_period.items()
    ]
    return answer({"name": name, "since": period.since, "until": period.until, "versions": versions})


def _start_of(length: str, day: date) -> date:
    if length == "week":
        return day - timedelta(days=day.weekday())
    return day.replace(day=1) if length == "month" else day


def _describe_rules(version: Row | None, events_by_rule: Mapping[str, Counter[str]]) -> list[Json]:
    """List a version's counted rules, with those that never fired, which are as telling as the others."""
    if version is None:
        return []
    words = words_of(ruleset_of(version))
    return [
        {"id": rule_id, "conditions": words.conditions(rule_id), **rule_figures(events_by_rule.get(rule_id, Counter()))}
        for rule_id in islice(words.position_of, MOST_COUNTED_RULES)
    ]


@routes.operation("GET /v1/unread-codes", ADMIN, list_of(UnreadCodeSchema), query=PageQuerySchema)
def list_unread_codes(query: Json) -> Response:
    """List the codes of conditions, procedures and medicines that could not be read, the commonest first."""
    counting().write()
    rows, total = unread_codes.page(store(), caller().tenant, query["offset"], query["limit"])
    return page([_describe_code(row) for row in rows], total, query)


@routes.operation("DELETE /v1/unread-codes", ADMIN, status=204)
def clear_unread_codes() -> Response:
    """Start the count of unread codes afresh, as after adding codes to the terminology."""
    counting().write()
    unread_codes.clear(store(), caller().tenant)
    return no_content()


def _describe_code(row: Row) -> Json:
    return {
        "kind": row.kind,
        "system": row.system or None,
        "code": row.code or None,
        "count": row.total,
        "last_seen": row.last_seen,
    }
