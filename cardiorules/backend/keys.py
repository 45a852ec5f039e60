"""API keys. Only their digests are stored."""

import hashlib
import secrets

from sqlalchemy import func, insert, or_, select, update

from cardiorules.backend.database import SECONDS_A_DAY, Now, new_id, upsert
from cardiorules.backend.records import NotFoundError, Row, iso_time
from cardiorules.backend.schema import keys
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json

SCOPES = ("admin", "analyst", "ehr", "metrics")
DEFAULT_TENANT = "default"
_ADOPTED_NAME = "CARDIORULES_API_KEY"
_ADOPTED_ID_PREFIX = "env"


def _digest(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create(store: Store, tenant: str, scope: str, name: str, days: float | None = None) -> tuple[Row, str]:
    """Make a key.

    Args:
        store: Where to record it.
        tenant: The tenant whose records it reaches.
        scope: One of `SCOPES`.
        name: Whose key it is.
        days: How long it is valid. By default, until it is revoked.

    Returns:
        The key's record, and its secret, which cannot be shown again.
    """
    secret = "cr_" + secrets.token_urlsafe(32)
    expires_at = None if days is None else Now() + days * SECONDS_A_DAY
    adding = insert(keys).values(
        id=new_id(), tenant=tenant, scope=scope, name=name, digest=_digest(secret), expires_at=expires_at
    )
    with store.database.begin() as connection:
        key = connection.execute(adding.returning(keys)).one()
    return key, secret


def adopt(store: Store, secret: str) -> None:
    """Make `secret`, the key from the settings, an admin key in the store, and revoke the one that it replaces."""
    digest = _digest(secret)
    is_replaced = keys.c.id.startswith(_ADOPTED_ID_PREFIX) & (keys.c.digest != digest) & keys.c.revoked_at.is_(None)
    with store.database.begin() as connection:
        connection.execute(update(keys).where(is_replaced).values(revoked_at=Now()))
        adding = upsert(connection, keys).values(
            id=_ADOPTED_ID_PREFIX + new_id(), tenant=DEFAULT_TENANT, scope="admin", name=_ADOPTED_NAME, digest=digest
        )
        connection.execute(adding.on_conflict_do_update(index_elements=["digest"], set_={"revoked_at": None}))


def find_valid(store: Store, secret: str) -> Row | None:
    """Find the store's key with this secret, unless it is revoked or has expired."""
    is_unexpired = or_(keys.c.expires_at.is_(None), keys.c.expires_at > Now())
    finding = select(keys).where(keys.c.digest == _digest(secret), keys.c.revoked_at.is_(None), is_unexpired)
    with store.database.connect() as connection:
        return connection.execute(finding).first()


def list_all(store: Store) -> list[Row]:
    """List the store's keys of all tenants, oldest first."""
    with store.database.connect() as connection:
        return list(connection.execute(select(keys).order_by(keys.c.created_at)))


def revoke(store: Store, key_id: str) -> None:
    """Revoke the store's key with this id. One that is revoked already keeps its time.

    Raises:
        NotFoundError: There is no such key.
    """
    revoking = update(keys).where(keys.c.id == key_id).values(revoked_at=func.coalesce(keys.c.revoked_at, Now()))
    with store.database.begin() as connection:
        if not connection.execute(revoking).rowcount:
            raise NotFoundError("id", "There is no such key.")


def describe(key: Row) -> Json:
    """Describe a key as the API and the command line show it."""
    return {
        "id": key.id,
        "tenant": key.tenant,
        "name": key.name,
        "scope": key.scope,
        "created_at": iso_time(key.created_at),
        "expires_at": iso_time(key.expires_at),
        "revoked_at": iso_time(key.revoked_at),
    }
