"""Counts that every replica sees."""

from sqlalchemy import Connection, Engine, delete, select

from cardiorules.backend.database import Now, upsert
from cardiorules.backend.schema import counters


def add(connection: Connection, name: str, amount: int = 1, expires_at: float | None = None) -> int:
    """The count after adding."""
    statement = upsert(connection, counters).values(name=name, value=amount, expires_at=expires_at)
    adding = statement.on_conflict_do_update(index_elements=["name"], set_={"value": counters.c.value + amount})
    return int(connection.execute(adding.returning(counters.c.value)).scalar_one())


def read(connection: Connection, name: str) -> int:
    return connection.scalar(select(counters.c.value).where(counters.c.name == name)) or 0


def drop_expired(database: Engine) -> None:
    with database.begin() as connection:
        connection.execute(delete(counters).where(counters.c.expires_at < Now()))
