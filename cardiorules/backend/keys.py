"""API keys. Only their digests are stored."""

import hashlib
import secrets
from typing import Any

from sqlalchemy import func, insert, or_, select, update

from cardiorules.backend.database import Now, new_id, upsert
from cardiorules.backend.records import NotFoundError, Row, moment
from cardiorules.backend.schema import keys
from cardiorules.backend.store import Store

SCOPES = ("admin", "analyst", "ehr", "metrics")
DEFAULT_TENANT = "default"
_FROM_SETTINGS = "CARDIORULES_API_KEY"


def _digest(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create(store: Store, tenant: str, scope: str, name: str, days: float | None = None) -> tuple[Row, str]:
    """The record, and the key itself, which cannot be shown again."""
    secret = "cr_" + secrets.token_urlsafe(32)
    expires_at = None if days is None else Now() + days * 86400
    values = {"tenant": tenant, "scope": scope, "name": name, "digest": _digest(secret), "expires_at": expires_at}
    with store.database.begin() as connection:
        return connection.execute(insert(keys).values(id=new_id(), **values).returning(keys)).one(), secret


def adopt(store: Store, secret: str) -> None:
    """Make the key from the settings an admin key, in place of the one that they held before."""
    with store.database.begin() as connection:
        replaced = keys.c.id.startswith("env"), keys.c.digest != _digest(secret), keys.c.revoked_at.is_(None)
        connection.execute(update(keys).where(*replaced).values(revoked_at=Now()))
        values = {"tenant": DEFAULT_TENANT, "scope": "admin", "name": _FROM_SETTINGS, "digest": _digest(secret)}
        adding = upsert(connection, keys).values(id="env" + new_id(), **values)
        connection.execute(adding.on_conflict_do_update(index_elements=["digest"], set_={"revoked_at": None}))


def find_valid(store: Store, secret: str) -> Row | None:
    valid = keys.c.revoked_at.is_(None), or_(keys.c.expires_at.is_(None), keys.c.expires_at > Now())
    with store.database.connect() as connection:
        return connection.execute(select(keys).where(keys.c.digest == _digest(secret), *valid)).first()


def every(store: Store) -> list[Row]:
    with store.database.connect() as connection:
        return list(connection.execute(select(keys).order_by(keys.c.created_at)))


def revoke(store: Store, key_id: str) -> None:
    with store.database.begin() as connection:
        revoking = update(keys).where(keys.c.id == key_id).values(revoked_at=func.coalesce(keys.c.revoked_at, Now()))
        if not connection.execute(revoking).rowcount:
            raise NotFoundError("id", "There is no such key.")


def describe(key: Row) -> dict[str, Any]:
    times = {name: moment(getattr(key, name)) for name in ("created_at", "expires_at", "revoked_at")}
    return {"id": key.id, "tenant": key.tenant, "name": key.name, "scope": key.scope, **times}
