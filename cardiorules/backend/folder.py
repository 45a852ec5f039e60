"""Stored files in a local folder or on a shared volume."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cardiorules.backend import disk, private
from cardiorules.backend.storage_errors import StorageError, StorageFullError

_OUR_FOLDERS = ("datasets", "rulesets")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Folder:
    """The storage under one local folder. `Objects` describes its methods."""

    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=private.FOLDER_MODE, parents=True, exist_ok=True)
        for name in _OUR_FOLDERS:
            private.restrict(root / name)

    def put(self, path: str, data: bytes) -> None:
        """Write a file whole, and return once a power cut cannot take it away."""
        target = self._root / path
        folders = [self._root / folder for folder in reversed(Path(path).parents)]
        with _as_storage_error():
            # A file that replaces another is part of a deletion, which may use the last of the room.
            if not target.exists() and not disk.has_room(self._root, len(data)):
                raise StorageFullError(os.strerror(errno.ENOSPC))
            for folder in folders[1:]:
                folder.mkdir(mode=private.FOLDER_MODE, exist_ok=True)
            _write_whole(target, data)
            # A new name is on disk only once the folder that lists it is.
            for folder in folders:
                _sync_folder(folder)

    def get(self, path: str) -> bytes | None:
        """Read a file, or return None if it is missing."""
        with _as_storage_error():
            with suppress(FileNotFoundError):
                return (self._root / path).read_bytes()
            # If the whole volume has gone, the file may yet come back.
            self._root.stat()
            return None

    def open(self, path: str) -> IO[bytes] | None:
        """Open a file, or return None if it is missing."""
        with _as_storage_error():
            with suppress(FileNotFoundError):
                return (self._root / path).open("rb")
            self._root.stat()
            return None

    def size(self, path: str) -> int:
        """Measure a file."""
        with _as_storage_error(), suppress(FileNotFoundError):
            return (self._root / path).stat().st_size
        return 0

    def remove(self, folder: str) -> None:
        """Remove a folder, with any half-written file that a killed process left in it."""
        target = self._root / folder
        with _as_storage_error():
            self._root.stat()
            # Another process may be removing it too.
            while target.exists():
                with suppress(FileNotFoundError):
                    shutil.rmtree(target)
                _sync_folder(target.parent)

    def paths(self) -> list[str]:
        """The path of every file."""
        return [path.relative_to(self._root).as_posix() for path in self._root.rglob("*") if path.is_file()]

    def check(self) -> None:
        """Check that the folder can be read."""
        with _as_storage_error(), os.scandir(self._root):
            pass

    def is_full(self) -> bool:
        """Whether new files are refused for want of room."""
        with _as_storage_error():
            return not disk.has_room(self._root, 0)

    def restrict_all(self) -> None:
        """Make every stored file and folder private."""
        for name in _OUR_FOLDERS:
            for path in (self._root / name).rglob("*"):
                private.restrict(path)


def _write_whole(target: Path, data: bytes) -> None:
    # mkstemp makes a file that only its owner can open.
    descriptor, unfinished = tempfile.mkstemp(dir=target.parent, prefix=".unfinished-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(unfinished).replace(target)
    finally:
        Path(unfinished).unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder, and write its changes at once.
        if error.errno != errno.EINVAL:
            raise
    finally:
        os.close(descriptor)


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = StorageFullError if error.errno in _NO_ROOM else StorageError
        raise kind(error.strerror) from error
