"""Publications. Each is a name with a list of versions that only grows, and each version points to a rule set.

A version runs, live or silently, until it is retired. At most two run at once: a live one, and a newer silent one
that is on trial beside it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, select, update

from cardiorules.backend import counters, rollbacks
from cardiorules.backend.database import Now, new_id
from cardiorules.backend.records import ConflictError, NotFoundError, Row
from cardiorules.backend.schema import publications
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json

LIVE = "live"
SILENT = "silent"
MODES = (LIVE, SILENT)

_LONGEST_NAME = 63
_NO_SUCH_PUBLICATION = "There is no such publication."

_version = publications.c
_later = publications.alias()
_IS_RUNNING = _version.retired_at.is_(None)
IS_CURRENT = _IS_RUNNING & ~exists().where(
    _later.c.tenant == _version.tenant,
    _later.c.name == _version.name,
    _later.c.version > _version.version,
    _later.c.retired_at.is_(None),
)
"""The SQL condition that a version is the newest of its publication that runs."""

_OF_TENANT = select(publications).where(_version.tenant == bindparam("tenant")).order_by(_version.version.desc())
_HISTORY = _OF_TENANT.where(_version.name == bindparam("name"))
_RUNNING = _HISTORY.where(_IS_RUNNING)


class Running(NamedTuple):
    """The versions of one publication that are evaluated. At least one of the two is there."""

    live: Row | None
    silent: Row | None

    @classmethod
    def among(cls, versions: Sequence[Row]) -> "Running":
        """Pick them from a publication's `versions`, which come newest first."""
        running = [version for version in versions if version.retired_at is None]
        live = next((version for version in running if version.mode == LIVE), None)
        silent = running[0] if running[0].mode == SILENT else None
        return cls(live, silent)

    @property
    def versions(self) -> list[Row]:
        """Those that are there, the live one first."""
        return [version for version in (self.live, self.silent) if version is not None]

    @property
    def in_force(self) -> Row:
        """The live version or, where the whole publication is silent, the silent one."""
        return self.versions[0]


class Draft(NamedTuple):
    """What a new version holds."""

    ruleset_id: str
    published_by: str
    description: Json
    """What the API says of it: its title, outcome, population and so on."""


def history(store: Store, tenant: str, name: str) -> list[Row]:
    """List the versions of the tenant's publication called `name`, newest first, or raise `NotFoundError`."""
    _check_name(name)
    with store.database.connect() as connection:
        return _found(connection.execute(_HISTORY, {"tenant": tenant, "name": name}).all())


def running(store: Store, tenant: str, name: str) -> Running:
    """Find the running versions of the tenant's publication called `name`, or raise `NotFoundError`."""
    _check_name(name)
    with store.database.connect() as connection:
        return Running.among(_found(connection.execute(_RUNNING, {"tenant": tenant, "name": name}).all()))


def all_running(store: Store, tenant: str) -> list[Running]:
    """List the running versions of each of the tenant's publications, the last one published first."""
    by_name: dict[str, list[Row]] = {}
    with store.database.connect() as connection:
        for version in connection.execute(_OF_TENANT.where(_IS_RUNNING), {"tenant": tenant}):
            by_name.setdefault(version.name, []).append(version)
    found = [Running.among(versions) for versions in by_name.values()]
    return sorted(found, key=lambda publication: publication.in_force.created_at, reverse=True)


def publish(store: Store, tenant: str, name: str, draft: Draft, mode: str | None) -> int:
    """Add a version to a publication, and return its number.

    Args:
        store: Where to record it.
        tenant: The publication's owner.
        name: The publication, which begins with its first version.
        draft: What the version holds.
        mode: One of `MODES`. By default a silent publication stays silent, and any other version is live.
    """
    with _changing(store, tenant, name) as (connection, versions):
        if mode is None:
            mode = Running.among(versions).in_force.mode if versions else LIVE
        return _add_version(connection, tenant, name, draft, mode)


def roll_back(store: Store, tenant: str, name: str, publisher: str, number: int | None) -> int:
    """Publish an earlier version again in place of those that run, and return the new version's number.

    Args:
        store: Where to record it.
        tenant: The publication's owner.
        name: The publication. It stays live or silent, as it is.
        publisher: Who rolls it back.
        number: The version to restore. By default `rollbacks.version_before` chooses.
    """
    with _changing(store, tenant, name) as (connection, versions):
        in_force = Running.among(_found(versions)).in_force
        if number is None:
            restored = rollbacks.version_before(in_force, versions)
        else:
            restored = rollbacks.version_numbered(number, versions)
        draft = Draft(restored.ruleset_id, publisher, restored.description | {"restores": restored.version})
        return _add_version(connection, tenant, name, draft, in_force.mode)


def set_mode(store: Store, tenant: str, name: str, mode: str, expected: int | None) -> int:
    """Turn a publication live or silent, and return the number of the one version that then runs.

    Args:
        store: Where it is recorded.
        tenant: Its owner.
        name: The publication.
        mode: `live` takes its newest running version. `silent` takes the one in force, so that `live` undoes it.
        expected: The version that the caller means, if they say.

    Raises:
        ConflictError: The change would apply to another version than the expected one.
    """
    with _changing(store, tenant, name) as (connection, versions):
        publication = Running.among(_found(versions))
        chosen = publication.versions[-1] if mode == LIVE else publication.in_force
        if expected not in (None, chosen.version):
            raise ConflictError("version", f"This would turn version {chosen.version} {mode}, not version {expected}.")
        _retire(connection, tenant, name, _version.id != chosen.id)
        connection.execute(update(publications).filter_by(id=chosen.id).values(mode=mode))
    return int(chosen.version)


def end_trial(store: Store, tenant: str, name: str) -> int:
    """Retire the silent version that runs beside the live one of the tenant's publication `name`. Return its number."""
    with _changing(store, tenant, name) as (connection, versions):
        live, silent = Running.among(_found(versions))
        if live is None or silent is None:
            raise ConflictError("name", "No silent version runs beside a live one.")
        _retire(connection, tenant, name, _version.id == silent.id)
    return int(silent.version)


def withdraw(store: Store, tenant: str, name: str) -> int:
    """Delete the tenant's publication called `name`, with its counts. Return the number of its last version."""
    with _changing(store, tenant, name) as (connection, versions):
        newest = _found(versions)[0]
        counters.lock(connection, counters.COUNTING_LOCK)
        connection.execute(delete(publications).filter_by(tenant=tenant, name=name))
    return int(newest.version)


@contextmanager
def _changing(store: Store, tenant: str, name: str) -> Iterator[tuple[Connection, Sequence[Row]]]:
    """Open a transaction in which nobody else changes the publication. Give its versions too, newest first."""
    _check_name(name)
    with store.database.begin() as connection:
        counters.lock(connection, _counter_name(tenant, name))
        yield connection, connection.execute(_HISTORY, {"tenant": tenant, "name": name}).all()


def _add_version(connection: Connection, tenant: str, name: str, draft: Draft, mode: str) -> int:
    # A silent version leaves the live one running.
    replaced_modes = MODES if mode == LIVE else (SILENT,)
    _retire(connection, tenant, name, _version.mode.in_(replaced_modes))
    # The count outlives a withdrawal, so a version number in an audit record never means two things.
    number = counters.add(connection, _counter_name(tenant, name))
    values = {"id": new_id(), "tenant": tenant, "name": name, "version": number, "mode": mode, **draft._asdict()}
    connection.execute(insert(publications).values(values))
    return number


def _retire(connection: Connection, tenant: str, name: str, which: ColumnElement[bool]) -> None:
    retiring = update(publications).filter_by(tenant=tenant, name=name).where(_IS_RUNNING, which)
    connection.execute(retiring.values(retired_at=Now()))


def _counter_name(tenant: str, name: str) -> str:
    return f"publication:{tenant}:{name}"


def _check_name(name: str) -> None:
    # Text such as a NUL, or more of it than an index takes, could make the database raise an error.
    if not name.isprintable() or len(name) > _LONGEST_NAME:
        raise NotFoundError("name", _NO_SUCH_PUBLICATION)


def _found(versions: Sequence[Row]) -> list[Row]:
    if not versions:
        raise NotFoundError("name", _NO_SUCH_PUBLICATION)
    return list(versions)
