"""Publications: for each name, a list of versions that only grows."""

from typing import Any

from sqlalchemy import delete, exists, insert, select

from cardiorules.backend import counters
from cardiorules.backend.database import new_id
from cardiorules.backend.records import Row
from cardiorules.backend.schema import publications
from cardiorules.backend.store import Store

_version, _later = publications.c, publications.alias().c
IS_CURRENT = ~exists().where(
    _later.tenant == _version.tenant, _later.name == _version.name, _later.version > _version.version
)


def add_version(
    store: Store, tenant: str, name: str, ruleset_id: str, publisher: str, description: dict[str, Any]
) -> int:
    values = {"tenant": tenant, "name": name, "ruleset_id": ruleset_id, "published_by": publisher}
    with store.database.begin() as connection:
        # The count outlives a withdrawal, so a version number in an audit record never means two things.
        version = counters.add(connection, f"publication:{tenant}:{name}")
        connection.execute(insert(publications).values(id=new_id(), version=version, description=description, **values))
    return version


def history(store: Store, tenant: str, name: str) -> list[Row]:
    with store.database.connect() as connection:
        return list(
            connection.execute(
                select(publications).filter_by(tenant=tenant, name=name).order_by(_version.version.desc())
            )
        )


def current(store: Store, tenant: str, **equal: str) -> list[Row]:
    chosen = select(publications).filter_by(tenant=tenant, **equal).where(IS_CURRENT)
    with store.database.connect() as connection:
        return list(connection.execute(chosen.order_by(_version.created_at.desc())))


def withdraw(store: Store, tenant: str, name: str) -> None:
    with store.database.begin() as connection:
        connection.execute(delete(publications).filter_by(tenant=tenant, name=name))
