"""The schedule of stored folders to remove.

A folder is removed only because it is on the schedule, never because no record mentions it. Its removal is scheduled
before it is written, and cancelled by the transaction that takes the folder into use. So a crash leaves nothing
behind for good, and a database restored from an old backup deletes nothing newer.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, Engine, delete, select, update
from sqlalchemy.exc import SQLAlchemyError

from cardiorules.backend.bucket import LONGEST_REQUEST_SECONDS
from cardiorules.backend.database import Now, upsert
from cardiorules.backend.schema import scheduled_removals
from cardiorules.backend.storage_errors import StorageError
from cardiorules.backend.store import Store

_COMMIT_SECONDS = 15
"""The longest that a transaction takes from its last statement to its commit."""
_AGAIN_SECONDS = _COMMIT_SECONDS
"""How often a folder is removed again while a writer may still add to it. With more, it would pass for held."""
_LOG_PATIENCE_MILLISECONDS = 30
_LOG_TRIES = 10

log = logging.getLogger(__name__)
_removal = scheduled_removals.c


def schedule(connection: Connection, folder: str, after_seconds: float = 0, watch_seconds: float = 0) -> None:
    """Schedule a folder's removal, or move it to a new time.

    Args:
        connection: The transaction that the change belongs to.
        folder: The folder in the object storage.
        after_seconds: How long from now the removal falls due.
        watch_seconds: For how long a write to the folder may still arrive. Until then, its removal is repeated.
    """
    times = {"due_at": Now() + after_seconds}
    if watch_seconds:
        times["watch_until"] = Now() + watch_seconds
    adding = upsert(connection, scheduled_removals).values(folder=folder, **times)
    connection.execute(adding.on_conflict_do_update(index_elements=["folder"], set_=times))


def unschedule(connection: Connection, folder: str) -> None:
    """Take `folder` off the schedule, as part of the connection's transaction."""
    connection.execute(delete(scheduled_removals).where(_removal.folder == folder))


@contextmanager
def writing(store: Store, folder: str) -> Iterator[None]:
    """Write to a new folder in a `with` block, which must end by calling `take_into_use`.

    The folder's removal is put off for as long as the block runs. If this process is killed, it soon falls due.
    """
    lease_seconds = store.settings.lease_seconds
    with store.database.begin() as connection:
        schedule(connection, folder, lease_seconds + _COMMIT_SECONDS, watch_seconds=2 * LONGEST_REQUEST_SECONDS)
    done = threading.Event()

    def keep_putting_off() -> None:
        putting_off = update(scheduled_removals).where(_removal.folder == folder, _is_held())
        while not done.wait(lease_seconds / 5):
            try:
                with store.database.begin() as connection:
                    connection.execute(putting_off.values(due_at=Now() + lease_seconds + _COMMIT_SECONDS))
            except SQLAlchemyError:
                log.warning("upload's lease not renewed", exc_info=True)

    threading.Thread(target=keep_putting_off, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def take_into_use(connection: Connection, folder: str) -> None:
    """Cancel the removal of a `folder` that is being written, as part of the connection's transaction.

    Raises:
        StorageError: The writer was silent for so long that a sweeper may have removed its files.
    """
    if not connection.execute(delete(scheduled_removals).where(_removal.folder == folder, _is_held())).rowcount:
        raise StorageError("The upload's lease ran out.")


def _is_held() -> ColumnElement[bool]:
    """The condition that no sweeper has begun a removal, or will before this transaction ends."""
    return _removal.due_at > Now() + _COMMIT_SECONDS


def remove_due_folders(store: Store) -> None:
    """Remove from the store every folder whose time has come, and the copies that its records left in the log."""
    with store.database.connect() as connection:
        due_removals = connection.execute(select(scheduled_removals).where(_removal.due_at <= Now())).all()
    folders = [removal.folder for removal in due_removals]
    for folder in folders:
        store.objects.remove(folder)
    # A watched folder never had a record. The others stay on the schedule until the log has been emptied.
    had_records = any(removal.watch_until is None for removal in due_removals)
    if had_records and not empty_log(store.database):
        return
    for folder in folders:
        watching = update(scheduled_removals).where(_removal.folder == folder, _removal.watch_until > Now())
        with store.database.begin() as connection:
            if not connection.execute(watching.values(due_at=Now() + _AGAIN_SECONDS)).rowcount:
                unschedule(connection, folder)


def empty_log(database: Engine) -> bool:
    """Empty SQLite's write-ahead log, which has old copies of deleted rows. Return False if a reader prevented it."""
    if database.dialect.name != "sqlite":
        return True
    with database.connect() as connection:
        usual_patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        # Writers, EHR calls among them, wait for as long as this does.
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOG_PATIENCE_MILLISECONDS}")
        try:
            for _ in range(_LOG_TRIES):
                was_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
                if not was_busy:
                    return True
                time.sleep(_LOG_PATIENCE_MILLISECONDS / 1000)
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual_patience}")
    return False
