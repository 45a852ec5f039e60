"""Files in a folder or an S3 bucket."""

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
    def __init__(self, url: str) -> None:
        self._root = Path(url2pathname(url.removeprefix("file://"))) if url.startswith("file://") else None
        self._store: LocalStore | S3Store
        try:
            if self._root:
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._store = LocalStore(self._root)
            else:
                self._store = S3Store.from_url(
                    url, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
                )
        except (BaseError, OSError, ValueError) as error:
            raise SettingsError(f"CARDIORULES_STORAGE_URL cannot be used: {error}") from None

    def put(self, path: str, data: bytes) -> None:
        with _as_storage_error():
            self._store.put(path, data)

    def get(self, path: str) -> bytes:
        with _as_storage_error():
            return self._store.get(path).bytes().to_bytes()

    def remove(self, folder: str) -> None:
        with _as_storage_error():
            if self._root:
                # This also takes the half-written file that a killed process leaves, which listing hides.
                with suppress(FileNotFoundError):
                    shutil.rmtree(self._root / folder)
            elif paths := [found["path"] for found in self._store.list(folder).collect()]:
                self._store.delete(paths)

    def check(self) -> None:
        with _as_storage_error():
            self._store.list_with_delimiter("health")
            if self._root:
                self._root.stat()


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise StorageError(str(error).split("\n")[0]) from error
