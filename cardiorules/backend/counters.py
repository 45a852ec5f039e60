"""Named counts in the database, which every replica sees."""

from sqlalchemy import Connection, Engine, delete, select

from cardiorules.backend.database import Now, upsert
from cardiorules.backend.schema import counters

COUNTING_LOCK = "counting"
"""The counter that is locked by whoever writes or deletes the counts of CDS calls."""


def add(connection: Connection, name: str, amount: int = 1, expires_at: float | None = None) -> int:
    """Add to a counter, and return its new value.

    Args:
        connection: The transaction to count in. It holds the counter's row lock until it ends.
        name: The counter. A new one starts from zero.
        amount: What to add.
        expires_at: When a new counter may be dropped, in seconds since 1970. By default, never.
    """
    creating = upsert(connection, counters).values(name=name, value=amount, expires_at=expires_at)
    adding = creating.on_conflict_do_update(index_elements=["name"], set_={"value": counters.c.value + amount})
    return int(connection.execute(adding.returning(counters.c.value)).scalar_one())


def lock(connection: Connection, name: str) -> None:
    """Make other transactions that use the counter called `name` wait until this one has ended."""
    add(connection, name, amount=0)


def read(connection: Connection, name: str) -> int:
    """Return the value of the counter called `name`, which is zero if nothing was ever added."""
    value = connection.scalar(select(counters.c.value).where(counters.c.name == name))
    return 0 if value is None else int(value)


def drop_expired(database: Engine) -> None:
    """Delete the database's counters whose time has passed."""
    with database.begin() as connection:
        connection.execute(delete(counters).where(counters.c.expires_at < Now()))
