"""The events that calls and feedback are counted as, and reading them back as figures."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC

from cardiorules.backend.database import today
from cardiorules.backend.publications import LIVE
from cardiorules.backend.records import Row
from cardiorules.backend.usage import WHOLE_SERVICE, Counted, Feedback, ShownCard, Source
from cardiorules.runtime.values import Json
from cardiorules_service.cds.reasons import NO_KNOWN_REASON, REASONS, reason_in
from cardiorules_service.cds.rules_card import MOST_RULES
from cardiorules_service.cds.services import RISK_SERVICE
from cardiorules_service.cds.verdicts import Result, Verdict
from cardiorules_service.context import caller
from cardiorules_service.counting import counting
from cardiorules_service.published import ruleset_of
from cardiorules_service.rule_words import words_of

MOST_COUNTED_RULES = 100
"""Only a version's first rules have counts of their own, since one without review may have many thousands."""

_SHOWN = "shown"
_ACCEPTED = "accepted"
_OVERRIDDEN_FOR = {reason: f"overridden:{reason}" for reason in (*REASONS, NO_KNOWN_REASON)}


def count_call(version: Row | None, verdict: Verdict, card: Json | None) -> None:
    """Count one call.

    Args:
        version: The publication's version that was evaluated, or None for the built-in service.
        verdict: What it made of the patient.
        card: The card that was sent, if any.
    """
    if version is None:
        source = Source(caller().tenant, RISK_SERVICE)
    else:
        source = Source(version.tenant, version.name, version.version, version.id)
    mode = version.mode if version else LIVE
    day = today()

    events: list[tuple[str, str]] = [(WHOLE_SERVICE, verdict.result.value)]
    events += [(rule_id, Result.FIRED.value) for rule_id in _counted_ids(version, verdict.fitting)]
    events += [(rule_id, Result.UNDECIDED.value) for rule_id in _counted_ids(version, verdict.undecided)]
    shown_card = None
    if card:
        listed_ids = _counted_ids(version, verdict.fitting[:MOST_RULES])
        events += [(rule_id, _SHOWN) for rule_id in (WHOLE_SERVICE, *listed_ids)]
        shown_card = ShownCard(card["uuid"], source, day, listed_ids)
    counting().add_call([Counted(source, mode, day, rule_id, event) for rule_id, event in events], shown_card)


def _counted_ids(version: Row | None, rules: Sequence[Mapping[str, object]]) -> list[str]:
    if version is None or not rules:
        return []
    position_of = words_of(ruleset_of(version)).position_of
    ids = [str(rule["id"]) for rule in rules]
    return [rule_id for rule_id in ids if position_of[rule_id] < MOST_COUNTED_RULES]


def count_feedback(service_id: str, items: Iterable[Json]) -> None:
    """Count the checked `items` of a request with feedback for the service of this id."""
    reports = []
    for item in items:
        event = _ACCEPTED if item["outcome"] == "accepted" else _OVERRIDDEN_FOR[reason_in(item.get("overrideReason"))]
        moment = item["outcomeTimestamp"]
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        card_id = item["card"].lower().removeprefix("urn:uuid:")
        reports.append(Feedback(caller().tenant, service_id, card_id, event, seconds))
    counting().add_feedback(reports)


def call_figures(events: Counter[str]) -> Json:
    """The figures of a service, from the number of each of its `events`."""
    results = {result.value: events[result] for result in Result}
    return {"calls": sum(results.values()), **results, **_card_figures(events)}


def rule_figures(events: Counter[str]) -> Json:
    """The figures of a rule, from the number of each of its `events`."""
    return {"fired": events[Result.FIRED], "undecided": events[Result.UNDECIDED], **_card_figures(events)}


def _card_figures(events: Counter[str]) -> Json:
    by_reason = {reason: events[event] for reason, event in _OVERRIDDEN_FOR.items() if events[event]}
    return {
        "shown": events[_SHOWN],
        "accepted": events[_ACCEPTED],
        "overridden": sum(by_reason.values()),
        "override_reasons": by_reason,
    }
