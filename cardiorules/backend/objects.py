"""The object storage: files in a local folder or an S3 bucket."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.request import url2pathname

from cardiorules.backend.bucket import Bucket
from cardiorules.backend.folder import Folder
from cardiorules.backend.storage_errors import LostFileError, StorageError
from cardiorules.errors import SettingsError

_ENDINGS = {".parquet": b"PAR1", ".json": b"}"}
"""How each kind of file ends when it is whole."""
_LONGEST_ENDING = max(map(len, _ENDINGS.values()))

log = logging.getLogger(__name__)


class Objects:
    """The stored files. When the storage fails, every method logs the cause and raises `StorageError`."""

    def __init__(self, url: str) -> None:
        """Open the storage at a `file://` or `s3://` URL, or raise `SettingsError`."""
        self._place: Folder | Bucket
        if not url.startswith("file://"):
            self._place = Bucket(url)
            return
        try:
            self._place = Folder(Path(url2pathname(url.removeprefix("file://"))))
        except OSError as error:
            raise SettingsError(f"CARDIORULES_STORAGE_URL cannot be used: {error}") from None

    def put(self, path: str, data: bytes) -> None:
        """Write `data` as the file at `path`. It appears whole or not at all, and is durable when this returns."""
        with _logging_failure("write"):
            self._place.put(path, data)

    def get(self, path: str) -> bytes:
        """Read the file at `path`.

        Raises:
            LostFileError: It is missing, empty or cut short.
        """
        with _logging_failure("read"):
            data = self._place.get(path)
        if data is None:
            raise lost_file(path, "missing")
        _check_ending(path, data)
        return data

    def size(self, path: str) -> int:
        """Measure the file at `path`, in bytes. A missing one has none."""
        with _logging_failure("read"):
            return self._place.size(path)

    @contextmanager
    def opened(self, path: str) -> Iterator[IO[bytes]]:
        """Open the file at `path`, to read parts of it without holding it in memory.

        Raises:
            LostFileError: It is missing, empty or cut short.
        """
        with _logging_failure("read"):
            file = self._place.open(path)
        if file is None:
            raise lost_file(path, "missing")
        with file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _LONGEST_ENDING, 0))
            _check_ending(path, file.read())
            file.seek(0)
            yield file

    def remove(self, folder: str) -> None:
        """Remove `folder` with all its files, if it exists."""
        with _logging_failure("remove"):
            self._place.remove(folder)

    def paths(self) -> list[str]:
        """The path of every stored file, in order."""
        with _logging_failure("list"):
            return sorted(self._place.paths())

    def check(self) -> None:
        """Check that the storage answers."""
        with _logging_failure("check"):
            self._place.check()

    def is_full(self) -> bool:
        """Whether the storage is known to have no room for new files."""
        with _logging_failure("check"):
            return self._place.is_full()

    def restrict_all(self) -> None:
        """Make the files private that an earlier version stored with the umask's mode."""
        self._place.restrict_all()


def _check_ending(path: str, last_bytes: bytes) -> None:
    if not last_bytes:
        raise lost_file(path, "empty")
    if not last_bytes.endswith(_ENDINGS.get(Path(path).suffix, b"")):
        raise lost_file(path, "damaged")


def lost_file(path: str, fault: str) -> LostFileError:
    """Log that the file at `path` has a `fault`, and return the error to raise."""
    log.error("stored file lost", extra={"fields": {"path": path, "cause": fault}})
    return LostFileError(path, fault)


@contextmanager
def _logging_failure(action: str) -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        log.error("storage failed", extra={"fields": {"action": action, "cause": str(error)}})
        raise
