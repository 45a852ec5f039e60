"""The object storage: files in a local folder or an S3 bucket."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.request import url2pathname

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from cardiorules.errors import SettingsError


class StorageError(Exception):
    """The storage did not do as asked; it may if asked again."""


class Objects:
    """The stored files. Every method raises `StorageError` when the storage fails."""

    def __init__(self, url: str) -> None:
        """Open the storage at a `file://` or `s3://` URL, or raise `SettingsError`."""
        self._local_root: Path | None = None
        self._store: LocalStore | S3Store
        try:
            if url.startswith("file://"):
                self._local_root = Path(url2pathname(url.removeprefix("file://")))
                self._local_root.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._store = LocalStore(self._local_root)
            else:
                self._store = S3Store.from_url(
                    url, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
                )
        except (BaseError, OSError, ValueError) as error:
            raise SettingsError(f"CARDIORULES_STORAGE_URL cannot be used: {error}") from None

    def put(self, path: str, data: bytes) -> None:
        """Write `data` as the file at `path`."""
        with _as_storage_error():
            self._store.put(path, data)

    def get(self, path: str) -> bytes:
        """Read the file at `path`."""
        with _as_storage_error():
            return self._store.get(path).bytes().to_bytes()

    def remove(self, folder: str) -> None:
        """Remove `folder` with all its files, if it exists."""
        with _as_storage_error():
            if self._local_root:
                # This also takes the half-written file that a killed process leaves, which listing hides.
                with suppress(FileNotFoundError):
                    shutil.rmtree(self._local_root / folder)
                return
            paths = [entry["path"] for entry in self._store.list(folder).collect()]
            if paths:
                self._store.delete(paths)

    def check(self) -> None:
        """Check that the storage answers."""
        with _as_storage_error():
            self._store.list_with_delimiter("health")
            if self._local_root:
                self._local_root.stat()


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        first_line = str(error).partition("\n")[0]
        raise StorageError(first_line) from error
