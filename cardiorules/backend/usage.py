"""Daily counts of what came of the calls to CDS services, and of the feedback on their cards."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from cardiorules.backend.database import today, upsert
from cardiorules.backend.publications import LIVE
from cardiorules.backend.records import Row
from cardiorules.backend.schema import publications, shown_cards, usage_counts
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json

COUNTS_KEPT = timedelta(days=400)
CARDS_KEPT = timedelta(days=14)
"""How long after a card its feedback still counts."""
WHOLE_SERVICE = ""
"""Stands in place of a rule's id, in a count that is not of one rule."""

_IDS_A_QUERY = 1000
_count = usage_counts.c


class Source(NamedTuple):
    """What answered a call: a publication's version, or the built-in service, which is version 0 and has no id."""

    tenant: str
    service: str
    version: int = 0
    version_id: str | None = None


class Counted(NamedTuple):
    """What one count is of."""

    source: Source
    mode: str
    day: date
    rule_id: str
    event: str


class ShownCard(NamedTuple):
    """A card that was sent to an EHR, with the rules that it listed as fitting."""

    id: str
    source: Source
    day: date
    rule_ids: Sequence[str]


class Feedback(NamedTuple):
    """What an EHR reports of a card."""

    tenant: str
    service: str
    card_id: str
    event: str
    at: float
    """When the clinician acted, in seconds since 1970."""


def add_calls(connection: Connection, counts: Mapping[Counted, int], cards: Sequence[ShownCard]) -> None:
    """Add to the counts, and remember the cards. Those of a publication that was withdrawn meanwhile are dropped.

    Args:
        connection: The transaction to write in.
        counts: What to add to each count.
        cards: The cards that were shown.
    """
    sources = {counted.source for counted in counts} | {card.source for card in cards}
    version_ids = {source.version_id for source in sources}
    stored_ids = connection.scalars(select(publications.c.id).where(publications.c.id.in_(version_ids)))
    kept_ids = {None, *stored_ids}
    _add(connection, {counted: amount for counted, amount in counts.items() if counted.source.version_id in kept_ids})
    rows = [_flat(card) for card in cards if card.source.version_id in kept_ids]
    if rows:
        connection.execute(insert(shown_cards), rows)


def add_feedback(connection: Connection, reports: Sequence[Feedback]) -> list[Feedback]:
    """Count feedback under the day, version and rules of its card. Of several reports on a card, the latest stands.

    Args:
        connection: The transaction to write in. The caller sees to it that no other counts feedback meanwhile.
        reports: The feedback.

    Returns:
        The reports on cards that their service is not known to have shown. They are not counted.
    """
    cards = _find_cards(connection, {report.card_id for report in reports})
    unknown = []
    latest: dict[str, Feedback] = {}
    for report in sorted(reports, key=lambda report: report.at):
        card = cards.get(report.card_id)
        if card is None or (card.tenant, card.service) != (report.tenant, report.service):
            unknown.append(report)
        elif card.event is None or report.at >= card.event_at:
            latest[card.id] = report

    changes: Counter[Counted] = Counter()
    for card_id, report in latest.items():
        card = cards[card_id]
        if card.event is not None:
            changes.subtract(_counts_of(card, card.event))
        changes.update(_counts_of(card, report.event))
        connection.execute(update(shown_cards).filter_by(id=card_id).values(event=report.event, event_at=report.at))
    _add(connection, changes)
    return unknown


def _find_cards(connection: Connection, card_ids: Collection[str]) -> dict[str, Row]:
    ids = list(card_ids)
    cards: dict[str, Row] = {}
    for start in range(0, len(ids), _IDS_A_QUERY):
        finding = select(shown_cards).where(shown_cards.c.id.in_(ids[start : start + _IDS_A_QUERY]))
        cards |= {card.id: card for card in connection.execute(finding)}
    return cards


def _counts_of(card: Row, event: str) -> Iterable[Counted]:
    source = Source(card.tenant, card.service, card.version, card.version_id)
    return [Counted(source, LIVE, card.day, rule_id, event) for rule_id in (WHOLE_SERVICE, *card.rule_ids)]


def _add(connection: Connection, amounts: Mapping[Counted, int]) -> None:
    rows = [_flat(counted) | {"total": amount} for counted, amount in amounts.items() if amount]
    if not rows:
        return
    creating = upsert(connection, usage_counts)
    new_total = {"total": _count.total + creating.excluded.total}
    connection.execute(creating.on_conflict_do_update(index_elements=usage_counts.primary_key, set_=new_total), rows)


def _flat(item: Counted | ShownCard) -> Json:
    """Write an item as an SQL row, in which each part of its source is a column."""
    row = item._asdict()
    del row["source"]
    return row | item.source._asdict()


class Period(NamedTuple):
    """Some days, both ends included."""

    since: date
    until: date


def read(store: Store, tenant: str, service: str, period: Period, by_rule: bool) -> Sequence[Row]:
    """Read a service's counts, as rows of `version`, `mode`, `part`, `event` and `total`, the newest version first.

    Args:
        store: Where they are recorded.
        tenant: Whose calls were counted.
        service: A publication's name, or that of the built-in service.
        period: The days to read.
        by_rule: If true, `part` is a rule's id and its counts are summed over the period. Otherwise it is a day.
    """
    part = _count.rule_id if by_rule else _count.day
    is_wanted = _count.rule_id != WHOLE_SERVICE if by_rule else _count.rule_id == WHOLE_SERVICE
    reading = (
        select(_count.version, _count.mode, part.label("part"), _count.event, func.sum(_count.total).label("total"))
        .where(_count.tenant == tenant, _count.service == service, _count.day.between(*period), is_wanted)
        .group_by(_count.version, _count.mode, part, _count.event)
        .order_by(_count.version.desc(), _count.mode, part)
    )
    with store.database.connect() as connection:
        return connection.execute(reading).all()


def drop_expired(store: Store) -> None:
    """Delete the store's counts and cards that are too old to keep."""
    with store.database.begin() as connection:
        connection.execute(delete(usage_counts).where(_count.day < today() - COUNTS_KEPT))
        connection.execute(delete(shown_cards).where(shown_cards.c.day < today() - CARDS_KEPT))
