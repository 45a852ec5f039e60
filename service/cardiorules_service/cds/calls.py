"""Answering a hook call, and counting what came of it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from flask import Response, after_this_request, current_app, g

from cardiorules.backend.publications import LIVE
from cardiorules.backend.records import Row
from cardiorules.runtime.values import Json
from cardiorules_service import audit
from cardiorules_service.cds import tracking
from cardiorules_service.cds.cards import risk_card
from cardiorules_service.cds.gathering import Gathered, gather_chart
from cardiorules_service.cds.reasons import with_codes
from cardiorules_service.cds.rules_card import rules_card
from cardiorules_service.cds.services import RISK_SERVICE, RISK_TITLE
from cardiorules_service.cds.verdicts import Result, Verdict, judge_by_risk, judge_by_rules
from cardiorules_service.context import caller
from cardiorules_service.published import ruleset_of, running_versions
from cardiorules_service.unread import count_unread_in

log = logging.getLogger(__name__)


def answer_call(service_id: str, call: Json) -> Json | None:
    """The card, if any, with which the service of this id answers the body of a hook `call`."""
    if service_id == RISK_SERVICE:
        return _answer_with_risk(call)
    live, silent = publication = running_versions(service_id)
    version = publication.in_force
    audit.note(publication=version.name, version=version.version, mode=version.mode)
    with _counting_failure(version):
        gathered = _read_chart(call, version.description["concepts"])
        card = _answer_with_rules(gathered, version)
    if live and silent:
        audit.note(silent_version=silent.version)
        _after_answering(lambda: _try_silently(call, gathered, live, silent))
    return card


def _answer_with_risk(call: Json) -> Json | None:
    with _counting_failure(None):
        gathered = _read_chart(call, None)
        gathered.refuse_if_lacking()
        chart = gathered.chart
        card = risk_card(chart) if chart else None
        verdict = judge_by_risk(chart)
    tracking.count_call(None, verdict, card)
    return with_codes(card, RISK_SERVICE, RISK_TITLE) if card else None


def _answer_with_rules(gathered: Gathered, version: Row) -> Json | None:
    chart = gathered.chart
    ruleset = ruleset_of(version)
    verdict = judge_by_rules(chart, version, ruleset)
    if verdict.result == Result.ELIGIBILITY_UNKNOWN and version.mode == LIVE:
        # No card would read as "no rule fits".
        gathered.refuse_if_lacking()
    card = None
    if chart and version.mode == LIVE and (verdict.fitting or verdict.undecided):
        card = with_codes(rules_card(chart, version, ruleset, verdict), version.name, version.description["title"])
    tracking.count_call(version, verdict, card)
    return card


def _read_chart(call: Json, concepts: Sequence[str] | None) -> Gathered:
    gathered = gather_chart(call, concepts)
    if gathered.chart:
        count_unread_in(gathered.chart)
    return gathered


def _try_silently(call: Json, for_live: Gathered, live: Row, silent: Row) -> None:
    """Count what a version on trial would have answered."""
    concepts = silent.description["concepts"]
    needs_more = not set(concepts) <= set(live.description["concepts"])
    with _counting_failure(silent):
        gathered = gather_chart(call, concepts) if needs_more else for_live
        _answer_with_rules(gathered, silent)


def _after_answering(trial: Callable[[], None]) -> None:
    """Run a trial once the answer is sent, so that it can neither delay the live card nor spoil it."""
    context = current_app.app_context()
    who_called = caller()

    def run() -> None:
        with context:
            g.caller = who_called
            try:
                trial()
            except Exception:
                log.warning("a silent version failed", exc_info=True)

    @after_this_request
    def run_on_close(response: Response) -> Response:
        response.call_on_close(run)
        return response


@contextmanager
def _counting_failure(version: Row | None) -> Iterator[None]:
    try:
        yield
    except Exception:
        tracking.count_call(version, Verdict(Result.FAILED), card=None)
        raise
