"""Keeping room on a disk, so that EHR calls are still audited and data can still be deleted when it fills."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from cardiorules.backend import private
from cardiorules.backend.storage_errors import StorageFullError

Result = TypeVar("Result")

_RESERVE_BYTES = 8 * 2**20
_LEAST_BYTES = 2**16
"""With less room than this, SQLite cannot add a transaction to its log."""
_POSTGRESQL_DISK_FULL = "53100"
# SQLite reports a quota or a limit on file size as a failed write.
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


def is_full_error(error: BaseException) -> bool:
    """Whether `error` says that the database or the storage has no room."""
    if not isinstance(error, DBAPIError):
        return isinstance(error, StorageFullError)
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorcode", None) in _SQLITE_DISK_FULL
    return getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL


def has_room(folder: Path, size: int) -> bool:
    """Whether a file of `size` bytes would leave the records enough room on the disk that has `folder`."""
    usage = shutil.disk_usage(folder)
    # Some network file systems report no size at all.
    return usage.total == 0 or usage.free >= size + 2 * _reserve_size(usage.total)


def _reserve_size(disk_size: int) -> int:
    return min(_RESERVE_BYTES, disk_size // 32)


class Reserve:
    """A file beside a SQLite database that holds room for one purpose. With a database server it does nothing."""

    def __init__(self, database_file: Path | None, purpose: str) -> None:
        self._file = None if database_file is None else Path(f"{database_file}-room-for-{purpose}")

    def keep(self) -> None:
        """Take the room, if the disk has plenty."""
        if self._file and has_room(self._file.parent, 0):
            self._take_what_is_left()

    def _take_what_is_left(self) -> None:
        """Take as much of the room as the disk has."""
        if self._file is None:
            return
        usage = shutil.disk_usage(self._file.parent)
        with suppress(OSError):
            private.make_file(self._file)
            lacking = min(_reserve_size(usage.total) - self._file.stat().st_size, usage.free)
            if lacking > 0:
                with self._file.open("ab") as file:
                    file.write(bytes(lacking))

    def release(self) -> bool:
        """Give the room up, and say whether any was held."""
        if self._file is None:
            return False
        with suppress(OSError):
            size = self._file.stat().st_size
            os.truncate(self._file, 0)
            return size > 0
        return False

    def spend_on(self, write: Callable[[], Result]) -> Result:
        """Call `write`. If the disk is full, give the room up and call it once more."""
        try:
            return write()
        except DBAPIError as error:
            if not is_full_error(error):
                raise
        self.release()
        return write()

    def lend_to(self, write: Callable[[], Result], tidy: Callable[[], object]) -> Result:
        """Like `spend_on`, but then call `tidy` and take the room back, before other writers use it up."""
        try:
            return write()
        except (DBAPIError, StorageFullError) as error:
            if not is_full_error(error):
                raise
        self.release()
        try:
            return write()
        finally:
            with suppress(DBAPIError):
                tidy()
            self._take_what_is_left()

    def is_exhausted(self) -> bool:
        """Whether the disk is full, and this room is gone too."""
        if self._file is None:
            return False
        usage = shutil.disk_usage(self._file.parent)
        held = self._file.stat().st_size if self._file.exists() else 0
        return usage.total > 0 and usage.free + held < _LEAST_BYTES

    def release_if_disk_is_full(self) -> None:
        """Give the room up if SQLite could not even open its database without it."""
        if self._file and shutil.disk_usage(self._file.parent).free < _LEAST_BYTES:
            self.release()
