"""What all records of a tenant have in common: finding, listing, and making one only once."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy
from sqlalchemy import ColumnElement, Table, bindparam, func, select

from cardiorules.backend.store import Store
from cardiorules.errors import InputError

Row = sqlalchemy.Row[*tuple[Any, ...]]


class NotFoundError(InputError):
    """Also for another tenant's record, whose existence is not revealed."""

    code = "not-found"


class ConflictError(InputError):
    code = "conflict"


class Idempotency(NamedTuple):
    idempotency_key: str | None = None
    request_digest: str | None = None


def find(store: Store, table: Table, tenant: str, wanted: str, field: str = "id") -> Row:
    statement = select(table).where(table.c.id == bindparam("wanted"), table.c.tenant == tenant)
    with store.database.connect() as connection:
        found = connection.execute(statement, {"wanted": wanted}).first() if wanted.isalnum() else None
    if found is None:
        raise NotFoundError(field, f"There is no such {table.name.removesuffix('s')}. It may have been deleted.")
    return found


def page(
    store: Store, table: Table, tenant: str, offset: int, limit: int, *conditions: ColumnElement[bool]
) -> tuple[Sequence[Row], int]:
    """Newest first, and how many there are."""
    chosen = table.c.tenant == tenant, *conditions
    ordered = select(table).where(*chosen).order_by(table.c.created_at.desc(), table.c.id)
    with store.database.connect() as connection:
        total = connection.execute(select(func.count()).select_from(table).where(*chosen)).scalar_one()
        return connection.execute(ordered.offset(offset).limit(limit)).all(), total


def earlier(store: Store, table: Table, tenant: str, request: Idempotency) -> Row | None:
    """The record that this same request has made already."""
    if request.idempotency_key is None:
        return None
    with store.database.connect() as connection:
        same_key = table.c.tenant == tenant, table.c.idempotency_key == request.idempotency_key
        found = connection.execute(select(table).where(*same_key)).first()
    if found and found.request_digest != request.request_digest:
        raise InputError("Idempotency-Key", "This key was used for a different request. Send a new one.")
    return found


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
