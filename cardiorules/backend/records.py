"""What all records of a tenant have in common: finding, listing, and making one only once."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy
from sqlalchemy import ColumnElement, Table, func, select

from cardiorules.backend.store import Store
from cardiorules.errors import InputError

Row = sqlalchemy.Row[*tuple[Any, ...]]


class NotFoundError(InputError):
    """There is no such record. Another tenant's record gives the same error, so that its existence is not revealed."""

    code = "not-found"


class ConflictError(InputError):
    """The record's present state does not allow the request."""

    code = "conflict"


class Idempotency(NamedTuple):
    """What identifies a request that may be sent twice. Both are None for a request without an Idempotency-Key."""

    idempotency_key: str | None = None
    request_digest: str | None = None


def find(store: Store, sql_table: Table, tenant: str, record_id: str, field: str = "id") -> Row:
    """Find one of a tenant's records by its id.

    Args:
        store: Where to look.
        sql_table: The kind of record.
        tenant: Its owner.
        record_id: The id, as the caller sent it.
        field: The part of the request that held the id, for the error.

    Raises:
        NotFoundError: The tenant has no such record.
    """
    record = None
    # Ids are letters and digits. Other text, such as a NUL, could make the database raise an error.
    if record_id.isalnum():
        finding = select(sql_table).where(sql_table.c.id == record_id, sql_table.c.tenant == tenant)
        with store.database.connect() as connection:
            record = connection.execute(finding).first()
    if record is None:
        raise NotFoundError(field, f"There is no such {sql_table.name.removesuffix('s')}. It may have been deleted.")
    return record


def page(
    store: Store, sql_table: Table, tenant: str, offset: int, limit: int, *conditions: ColumnElement[bool]
) -> tuple[Sequence[Row], int]:
    """Read one page of a tenant's records, newest first.

    Args:
        store: Where to look.
        sql_table: The kind of record.
        tenant: Their owner.
        offset: How many records to skip.
        limit: The most records to return.
        *conditions: What else the records must meet.

    Returns:
        The page, and the number of records on all pages.
    """
    filters = [sql_table.c.tenant == tenant, *conditions]
    counting = select(func.count()).select_from(sql_table).where(*filters)
    listing = select(sql_table).where(*filters).order_by(sql_table.c.created_at.desc(), sql_table.c.id)
    with store.database.connect() as connection:
        total = connection.execute(counting).scalar_one()
        records = connection.execute(listing.offset(offset).limit(limit)).all()
    return records, total


def made_by_same_request(store: Store, sql_table: Table, tenant: str, request: Idempotency) -> Row | None:
    """Find the record that this same request has made already, if it has.

    Args:
        store: Where to look.
        sql_table: The kind of record.
        tenant: Its owner.
        request: The request's Idempotency-Key and digest.

    Raises:
        InputError: The key was used for a different request.
    """
    if request.idempotency_key is None:
        return None
    finding = select(sql_table).filter_by(tenant=tenant, idempotency_key=request.idempotency_key)
    with store.database.connect() as connection:
        record = connection.execute(finding).first()
    if record and record.request_digest != request.request_digest:
        raise InputError("Idempotency-Key", "This key was used for a different request. Send a new one.")
    return record


def iso_time(seconds: float | None) -> str | None:
    """Write a time in `seconds` since 1970 as ISO 8601 text. None stays None."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
