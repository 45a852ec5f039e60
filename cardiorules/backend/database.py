"""Connecting, migrating, and the little that differs between SQLite and PostgreSQL."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Double, Engine, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from cardiorules.errors import SettingsError

MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 7_160_311


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all processes share."""

    type = Double()
    inherit_cache = True


compiles(Now, "sqlite")(lambda *_, **__: "((julianday('now') - 2440587.5) * 86400.0)")
compiles(Now, "postgresql")(lambda *_, **__: "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)")


def new_id() -> str:
    return secrets.token_hex(12)


def connect(url: str) -> Engine:
    options: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
        "hide_parameters": True,
    }
    address = make_url(url)
    if address.get_backend_name() != "sqlite":
        # A frozen process must not hold its row locks for ever.
        session = {"connect_timeout": 3, "tcp_user_timeout": 10_000}
        engine = create_engine(address, pool_pre_ping=True, connect_args=session, **options)
        statements = ["SET idle_in_transaction_session_timeout = '10s'", "COMMIT"]
    else:
        Path(address.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        engine = create_engine(address, connect_args={"timeout": 30}, **options)
        statements = ["PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = ON", "PRAGMA secure_delete = ON"]

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _record: Any) -> None:
        for statement in statements:
            connection.execute(statement)

    return engine


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


@contextmanager
def _reached(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except DBAPIError as error:
        raise SettingsError(f"The database at CARDIORULES_DATABASE_URL cannot be used: {error.orig}") from None


def migrate(engine: Engine) -> None:
    from alembic import command
    from alembic.config import Config

    with _reached(engine) as connection:
        lock = (
            "BEGIN IMMEDIATE" if engine.dialect.name == "sqlite" else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
        )
        connection.execute(text(lock))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def check_schema(engine: Engine) -> None:
    """A newer schema is accepted, so that old processes keep serving during an upgrade."""
    needed = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    with _reached(engine) as connection:
        versioned = inspect(connection).has_table("alembic_version")
        found = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None
    if (found or "") < needed:
        raise SettingsError("The database is not up to date. Run `cardiorules migrate`.")
