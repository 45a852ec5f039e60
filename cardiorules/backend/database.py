"""Connecting, migrating, and the little that differs between SQLite and PostgreSQL."""

import fcntl
import os
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from cardiorules.backend import postgres
from cardiorules.errors import SettingsError

MIGRATIONS = Path(__file__).with_name("migrations")
SECONDS_A_DAY = 86400
_MIGRATION_LOCK = 7_160_311
_OLDEST_SQLITE = (3, 35)
"""The first version with RETURNING."""
_TLS_ADVICE = (
    "Its certificate is verified unless the address or PGSSLMODE says otherwise. "
    "Name your authority with ?sslrootcert=FILE, or do without verifying with ?sslmode=prefer."
)


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all processes share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_in_sqlite(*_: Any, **__: Any) -> str:
    # 2440587.5 is the Julian day on which 1970 began.
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_in_postgresql(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


def today() -> date:
    """Return the date in UTC, by which daily counts are kept."""
    return datetime.now(UTC).date()


def new_id() -> str:
    """Make a random id of 24 hexadecimal digits."""
    return secrets.token_hex(12)


def connect(url: str) -> Engine:
    """Make the engine for the SQLite or PostgreSQL database at `url`. It connects when it is first used.

    Raises:
        SettingsError: SQLite is too old, or the address has options that cannot be right.
    """
    address = make_url(url)
    if address.get_backend_name() == "sqlite":
        return _sqlite_engine(address)
    return _postgresql_engine(address)


def _sqlite_engine(address: URL) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise SettingsError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. Use a Python that brings "
            "its own (`uv python install`), or set CARDIORULES_DATABASE_URL to a PostgreSQL database."
        )
    Path(address.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    on_connect = ["PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = ON", "PRAGMA secure_delete = ON"]
    # Some builds do not sync the log at a commit unless they are told to.
    on_connect.append("PRAGMA synchronous = FULL")
    return _engine(address, on_connect, connect_args={"timeout": 30})


def _postgresql_engine(address: URL) -> Engine:
    try:
        engine = _engine(address, [], connect_args=postgres.connection_options(address), pool_pre_ping=True)
    except (ArgumentError, ValueError):
        raise SettingsError("CARDIORULES_DATABASE_URL must give each host one port, which is a number.") from None
    postgres.guard(engine)
    return engine


def _engine(address: URL, on_connect: list[str], **options: Any) -> Engine:
    """Make an engine that runs the statements `on_connect` on each new connection."""
    engine = create_engine(
        address,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,
        **options,
    )

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _record: Any) -> None:
        for statement in on_connect:
            connection.execute(statement)

    return engine


def upsert(connection: Connection, sql_table: Table) -> postgresql.Insert | sqlite.Insert:
    """Begin an INSERT into `sql_table` in the connection's dialect, so that it can take an ON CONFLICT clause."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(sql_table)
    return postgresql.insert(sql_table)


@contextmanager
def turn_to_write(engine: Engine) -> Iterator[None]:
    """Queue with other processes for a short, frequent write to the engine's database.

    SQLite makes a writer that finds it busy sleep and try again, for up to many times as long as the other took.
    A lock on its folder wakes the next writer at once. PostgreSQL needs no such help.
    """
    if engine.dialect.name != "sqlite":
        yield
        return
    folder = os.open(Path(engine.url.database or "").parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def check_writable(engine: Engine) -> None:
    """Check that the engine's database answers and would take a change, or raise its error. Nothing is written."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            # Any UPDATE would queue for SQLite's one write lock.
            connection.execute(text("SELECT 1 FROM counters LIMIT 1"))
        else:
            connection.execute(text("UPDATE counters SET value = value WHERE false"))


@contextmanager
def errors_as_settings_errors() -> Iterator[None]:
    """Count a database error as a fault of the settings. It quotes the database, so it is only for start-up."""
    try:
        yield
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        if "SSL" in cause or "certificate" in cause:
            cause = f"{cause.rstrip('.')}. {_TLS_ADVICE}"
        raise SettingsError(f"The database at CARDIORULES_DATABASE_URL cannot be used: {cause}") from None


def migrate(engine: Engine) -> bool:
    """Create the tables of the engine's database, or bring them up to date. A lock lets one process do so at a time.

    Returns:
        False if a later version has migrated the database, which is then left as it is.

    Raises:
        SettingsError: The database cannot be reached or changed, or is another program's.
    """
    with errors_as_settings_errors(), engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.execute(text("BEGIN IMMEDIATE"))
        else:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        version = _schema_version(connection)
        if version < _needed_version():
            _upgrade(connection)
    return version <= _needed_version()


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def check_schema(engine: Engine) -> None:
    """Check that the engine's database has had every migration.

    A newer schema is accepted, so that old processes keep serving during an upgrade.

    Raises:
        SettingsError: The database cannot be reached, is not up to date, or is another program's.
    """
    with errors_as_settings_errors(), engine.connect() as connection:
        version = _schema_version(connection)
    if version < _needed_version():
        raise SettingsError("The database is not up to date. Run `cardiorules migrate`.")


def _needed_version() -> int:
    return max(int(path.name[:4]) for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _schema_version(connection: Connection) -> int:
    """Return the number of the database's last migration, which is zero if it has had none."""
    if not inspect(connection).has_table("alembic_version"):
        return 0
    version = connection.scalar(text("SELECT version_num FROM alembic_version")) or "0000"
    if not re.fullmatch(r"\d{4}", version):
        raise SettingsError("The database at CARDIORULES_DATABASE_URL is another program's. Name one of its own.")
    return int(version)
