"""Publications. Each is a name with a list of versions that only grows, and each version points to a rule set."""

from sqlalchemy import delete, exists, insert, select

from cardiorules.backend import counters
from cardiorules.backend.database import new_id
from cardiorules.backend.records import Row
from cardiorules.backend.schema import publications
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json

_later = publications.alias()
IS_CURRENT = ~exists().where(
    _later.c.tenant == publications.c.tenant,
    _later.c.name == publications.c.name,
    _later.c.version > publications.c.version,
)
"""The SQL condition that a version is its publication's newest."""


def add_version(store: Store, tenant: str, name: str, ruleset_id: str, publisher: str, description: Json) -> int:
    """Add a version to a publication, and return its number.

    Args:
        store: Where to record it.
        tenant: The publication's owner.
        name: The publication, which begins with its first version.
        ruleset_id: The rule set that the version serves.
        publisher: Who published it.
        description: What the API says of it: its title, outcome, population and so on.
    """
    with store.database.begin() as connection:
        # The count outlives a withdrawal, so a version number in an audit record never means two things.
        version = counters.add(connection, f"publication:{tenant}:{name}")
        adding = insert(publications).values(
            id=new_id(),
            tenant=tenant,
            name=name,
            version=version,
            ruleset_id=ruleset_id,
            published_by=publisher,
            description=description,
        )
        connection.execute(adding)
    return version


def history(store: Store, tenant: str, name: str) -> list[Row]:
    """List the stored versions of the tenant's publication called `name`, newest first."""
    versions = select(publications).filter_by(tenant=tenant, name=name).order_by(publications.c.version.desc())
    with store.database.connect() as connection:
        return list(connection.execute(versions))


def current(store: Store, tenant: str, **equal: str) -> list[Row]:
    """List the current version of each of a tenant's publications, newest first.

    Args:
        store: Where they are recorded.
        tenant: Their owner.
        **equal: Values that a version must have, such as its `name` or its `ruleset_id`.
    """
    versions = select(publications).filter_by(tenant=tenant, **equal).where(IS_CURRENT)
    with store.database.connect() as connection:
        return list(connection.execute(versions.order_by(publications.c.created_at.desc())))


def withdraw(store: Store, tenant: str, name: str) -> None:
    """Delete every stored version of the tenant's publication called `name`."""
    with store.database.begin() as connection:
        connection.execute(delete(publications).filter_by(tenant=tenant, name=name))
