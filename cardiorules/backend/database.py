"""Connecting, migrating, and the little that differs between SQLite and PostgreSQL."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from cardiorules.errors import SettingsError

MIGRATIONS = Path(__file__).with_name("migrations")
SECONDS_A_DAY = 86400
_MIGRATION_LOCK = 7_160_311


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
    """Make the engine for the SQLite or PostgreSQL database at `url`. It connects when it is first used."""
    address = make_url(url)
    if address.get_backend_name() == "sqlite":
        return _sqlite_engine(address)
    return _postgresql_engine(address)


def _sqlite_engine(address: URL) -> Engine:
    Path(address.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    on_connect = ["PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = ON", "PRAGMA secure_delete = ON"]
    # Some builds do not sync the log at a commit unless they are told to.
    on_connect.append("PRAGMA synchronous = FULL")
    return _engine(address, on_connect, connect_args={"timeout": 30})


def _postgresql_engine(address: URL) -> Engine:
    # A frozen process must not hold its row locks for ever.
    on_connect = ["SET idle_in_transaction_session_timeout = '10s'", "COMMIT"]
    timeouts = {"connect_timeout": 3, "tcp_user_timeout": 10_000}
    return _engine(address, on_connect, connect_args=timeouts, pool_pre_ping=True)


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
def _start_up_transaction(engine: Engine) -> Iterator[Connection]:
    """Open a transaction in which a database error counts as a fault of the settings."""
    try:
        with engine.begin() as connection:
            yield connection
    except DBAPIError as error:
        raise SettingsError(f"The database at CARDIORULES_DATABASE_URL cannot be used: {error.orig}") from None


def migrate(engine: Engine) -> None:
    """Create the tables of the engine's database, or bring them up to date. A lock lets one process do so at a time."""
    from alembic import command
    from alembic.config import Config

    with _start_up_transaction(engine) as connection:
        if engine.dialect.name == "sqlite":
            connection.execute(text("BEGIN IMMEDIATE"))
        else:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def check_schema(engine: Engine) -> None:
    """Check that the engine's database has had every migration.

    A newer schema is accepted, so that old processes keep serving during an upgrade.

    Raises:
        SettingsError: The database cannot be reached, or is not up to date.
    """
    needed_version = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    version = None
    with _start_up_transaction(engine) as connection:
        if inspect(connection).has_table("alembic_version"):
            version = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if version is None or version < needed_version:
        raise SettingsError("The database is not up to date. Run `cardiorules migrate`.")
