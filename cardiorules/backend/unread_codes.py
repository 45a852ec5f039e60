"""Each tenant's count of the codes that could not be read."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, tuple_

from cardiorules.backend.database import today, upsert
from cardiorules.backend.records import Row
from cardiorules.backend.schema import unread_codes
from cardiorules.backend.store import Store

MOST_CODES = 5000
"""How many codes a tenant keeps. Beyond that, the rarest go."""
KEPT_UNSEEN = timedelta(days=90)

_code = unread_codes.c
_COMMONEST_FIRST = (_code.total.desc(), _code.last_seen.desc(), _code.kind, _code.system, _code.code)


class UnreadCode(NamedTuple):
    """What one count is of. Its system and code are known to be fit to store."""

    tenant: str
    kind: str
    system: str
    code: str


def add(connection: Connection, amounts: Mapping[UnreadCode, int]) -> None:
    """Add these `amounts` to the counts, as seen today, in the transaction of `connection`."""
    if not amounts:
        return
    rows = [code._asdict() | {"total": amount, "last_seen": today()} for code, amount in amounts.items()]
    creating = upsert(connection, unread_codes)
    changes = {"total": _code.total + creating.excluded.total, "last_seen": creating.excluded.last_seen}
    connection.execute(creating.on_conflict_do_update(index_elements=unread_codes.primary_key, set_=changes), rows)
    for tenant in {code.tenant for code in amounts}:
        if _count_codes(connection, tenant) > MOST_CODES:
            _drop_rarest(connection, tenant)


def _count_codes(connection: Connection, tenant: str) -> int:
    return connection.execute(select(func.count()).where(_code.tenant == tenant)).scalar_one()


def _drop_rarest(connection: Connection, tenant: str) -> None:
    key = unread_codes.primary_key.columns
    rarest = select(*key).where(_code.tenant == tenant).order_by(*_COMMONEST_FIRST).offset(MOST_CODES)
    connection.execute(delete(unread_codes).where(tuple_(*key).in_(rarest)))


def page(store: Store, tenant: str, offset: int, limit: int) -> tuple[Sequence[Row], int]:
    """Read one page of a tenant's codes, the commonest first, and the number of codes on all pages.

    Args:
        store: Where they are recorded.
        tenant: Whose charts held them.
        offset: How many codes to skip.
        limit: The most codes to return.
    """
    listing = select(unread_codes).filter_by(tenant=tenant).order_by(*_COMMONEST_FIRST)
    with store.database.connect() as connection:
        return connection.execute(listing.offset(offset).limit(limit)).all(), _count_codes(connection, tenant)


def clear(store: Store, tenant: str) -> None:
    """Delete all the tenant's codes from the store."""
    with store.database.begin() as connection:
        connection.execute(delete(unread_codes).filter_by(tenant=tenant))


def drop_expired(store: Store) -> None:
    """Delete the store's codes that have not been seen for a long time."""
    with store.database.begin() as connection:
        connection.execute(delete(unread_codes).where(_code.last_seen < today() - KEPT_UNSEEN))
