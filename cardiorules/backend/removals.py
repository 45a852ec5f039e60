"""Objects are removed only when a record says so, never because no record mentions them.

A folder is noted before it is written, and the note is withdrawn by the transaction that takes the folder into use.
So a crash leaves nothing behind for good, and a database restored from an old backup deletes nothing newer.
"""

from sqlalchemy import Connection, delete, select

from cardiorules.backend.database import Now, upsert
from cardiorules.backend.schema import litter
from cardiorules.backend.store import Store


def note(connection: Connection, folder: str, after_seconds: float = 0) -> None:
    due = {"due_at": Now() + after_seconds}
    connection.execute(
        upsert(connection, litter)
        .values(folder=folder, **due)
        .on_conflict_do_update(index_elements=["folder"], set_=due)
    )


def withdraw(connection: Connection, folder: str) -> None:
    connection.execute(delete(litter).where(litter.c.folder == folder))


def clear(store: Store) -> None:
    with store.database.connect() as connection:
        folders = connection.scalars(select(litter.c.folder).where(litter.c.due_at <= Now())).all()
    for folder in folders:
        store.objects.remove(folder)
        with store.database.begin() as connection:
            withdraw(connection, folder)
