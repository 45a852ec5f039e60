"""The schedule of stored folders to remove.

A folder is removed only because it is on the schedule, never because no record mentions it. Its removal is scheduled
before it is written, and cancelled by the transaction that takes the folder into use. So a crash leaves nothing
behind for good, and a database restored from an old backup deletes nothing newer.
"""

from sqlalchemy import Connection, delete, select

from cardiorules.backend.database import Now, upsert
from cardiorules.backend.schema import scheduled_removals
from cardiorules.backend.store import Store


def schedule(connection: Connection, folder: str, after_seconds: float = 0) -> None:
    """Schedule a folder's removal, or move it to a new time.

    Args:
        connection: The transaction that the change belongs to.
        folder: The folder in the object storage.
        after_seconds: How long from now the removal falls due.
    """
    due_at = Now() + after_seconds
    adding = upsert(connection, scheduled_removals).values(folder=folder, due_at=due_at)
    connection.execute(adding.on_conflict_do_update(index_elements=["folder"], set_={"due_at": due_at}))


def unschedule(connection: Connection, folder: str) -> None:
    """Take `folder` off the schedule, as part of the connection's transaction."""
    connection.execute(delete(scheduled_removals).where(scheduled_removals.c.folder == folder))


def remove_due_folders(store: Store) -> None:
    """Remove from the store every folder whose time has come."""
    due = select(scheduled_removals.c.folder).where(scheduled_removals.c.due_at <= Now())
    with store.database.connect() as connection:
        folders = connection.scalars(due).all()
    for folder in folders:
        store.objects.remove(folder)
        with store.database.begin() as connection:
            unschedule(connection, folder)
