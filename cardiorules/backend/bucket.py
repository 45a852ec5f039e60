"""Stored files in an S3 bucket."""

import io
import os
import re
import ssl
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from obstore.exceptions import BaseError
from obstore.store import S3Store

from cardiorules.backend.storage_errors import StorageError, StorageFullError
from cardiorules.errors import SettingsError

if TYPE_CHECKING:
    from obstore.store import ClientConfig

LONGEST_REQUEST_SECONDS = 3600
SILENCE_SECONDS = 120
"""How long the server may send nothing."""
_PROBE_SECONDS = 5
_SMALL_BYTES = 2**20
_MOST_IN_MEMORY = 16 * 2**20
_LARGEST_SINGLE_PUT = 5 * 2**30

_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_OPTIONS_FROM_VARIABLES = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
)
_FALSE = ("0", "false", "off", "no", "n")

_STATUS = re.compile(r"status(?: code)?: (\d{3})")
_S3_CODE = re.compile(r"<Code>(\w+)</Code>")
_NO_ROOM = ("QuotaExceeded", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded")
_CAUSES = {
    "NotValidForName": "its TLS certificate is for another name",
    "InvalidCertificate": "its TLS certificate is not trusted or has expired; AWS_CA_BUNDLE names a private CA's file",
    "InvalidContentType": "it does not speak TLS at this address",
    "BadScheme": "its address is http://, which needs AWS_ALLOW_HTTP=true",
    "ConnectionRefused": "the connection was refused",
    "dns error": "its name was not found",
    "TimedOut": "it did not answer in time",
}
"""What a word in obstore's error says of the server."""


class Bucket:
    """The storage under one `s3://` URL, set up by the `AWS_` variables. `Objects` describes its methods."""

    def __init__(self, url: str) -> None:
        options = _client_options()
        self._probing = _connect(url, options, retries=0, timeout=_PROBE_SECONDS)
        # obstore's `timeout` covers a whole body. Its `read_timeout` starts anew with each piece that is received,
        # but not with each that is sent, so a large file is written without one.
        self._usual = _connect(url, options, retries=2, timeout=LONGEST_REQUEST_SECONDS, read_timeout=SILENCE_SECONDS)
        self._sending = _connect(url, options, retries=2, timeout=LONGEST_REQUEST_SECONDS)

    def put(self, path: str, data: bytes) -> None:
        """Write a file in one request. The parts of a multipart upload would outlive a killed process, unlisted."""
        client = self._usual if len(data) <= _SMALL_BYTES else self._sending
        with _as_storage_error():
            client.put(path, data, use_multipart=len(data) > _LARGEST_SINGLE_PUT)

    def get(self, path: str) -> bytes | None:
        """Read a file, or return None if it is missing."""
        with _as_storage_error():
            with suppress(FileNotFoundError):
                return self._usual.get(path).bytes().to_bytes()
            # A bucket that is not there gives the same 404 as a file.
            self.check()
            return None

    def open(self, path: str) -> IO[bytes] | None:
        """Copy a file to memory or, if it is large, to a nameless temporary one. Return None if it is missing."""
        with _as_storage_error():
            with suppress(FileNotFoundError):
                found = self._usual.get(path)
                if found.meta["size"] <= _MOST_IN_MEMORY:
                    return io.BytesIO(found.bytes())
                return _temporary_copy(found.stream())
            self.check()
            return None

    def size(self, path: str) -> int:
        """Measure a file."""
        with _as_storage_error(), suppress(FileNotFoundError):
            return self._usual.head(path)["size"]
        return 0

    def remove(self, folder: str) -> None:
        """Remove every file under a folder."""
        with _as_storage_error():
            paths = [entry["path"] for entry in self._usual.list(folder).collect()]
            if paths:
                self._usual.delete(paths)

    def paths(self) -> list[str]:
        """The path of every file."""
        with _as_storage_error():
            return [entry["path"] for entry in self._usual.list().collect()]

    def check(self) -> None:
        """Check that the bucket can be listed."""
        with _as_storage_error():
            self._probing.list_with_delimiter("health")

    def is_full(self) -> bool:
        """A bucket tells of its quota only by refusing a file."""
        return False

    def restrict_all(self) -> None:
        """The bucket's own policy says who may read it."""


def _temporary_copy(chunks: Iterable[bytes]) -> IO[bytes]:
    """A nameless file with these chunks."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        for chunk in chunks:
            try:
                file.write(chunk)
                file.flush()
            except OSError as error:
                raise StorageError(f"the temporary folder cannot hold a file from S3: {error.strerror}") from error
        on_failure.pop_all()
        return file


def _connect(url: str, options: dict[str, str], retries: int, **seconds: float) -> S3Store:
    limits = {name: timedelta(seconds=limit) for name, limit in seconds.items()}
    try:
        return S3Store.from_url(
            url,
            client_options=cast("ClientConfig", options | limits),
            retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=10)},
        )
    except (BaseError, ValueError):
        # obstore's message may quote a variable's value.
        raise SettingsError("CARDIORULES_STORAGE_URL or one of the AWS_ variables is malformed.") from None


def _client_options() -> dict[str, str]:
    """The HTTP client's options. obstore reads none of their variables once it is given any option."""
    options = {}
    for name in _OPTIONS_FROM_VARIABLES:
        if value := os.environ.get(f"AWS_{name.upper()}"):
            options[name] = value
    endpoint = next(filter(None, map(os.environ.get, _ENDPOINT_VARIABLES)), None)
    if endpoint and not endpoint.lower().startswith(("http://", "https://")):
        raise SettingsError("The S3 endpoint (AWS_ENDPOINT_URL) must start with https:// or http://.")
    if endpoint and endpoint.lower().startswith("http://"):
        allowed = options.setdefault("allow_http", "true")
        if allowed.lower() in _FALSE:
            raise SettingsError("The S3 endpoint (AWS_ENDPOINT_URL) is http://, which AWS_ALLOW_HTTP forbids.")
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        options["root_certificate"] = _read_certificates(Path(bundle))
    return options


def _read_certificates(path: Path) -> str:
    try:
        ssl.create_default_context(cafile=path)
        return path.read_text(errors="replace")
    except OSError:
        raise SettingsError(f"AWS_CA_BUNDLE must name a readable file of PEM certificates; {path} is not.") from None


@contextmanager
def _as_storage_error() -> Iterator[None]:
    """Raise obstore's errors with their cause alone. A server's message can quote the key, a token or a signature."""
    try:
        yield
    except (BaseError, OSError) as error:
        text = str(error)
        answer = [found[1] for pattern in (_STATUS, _S3_CODE) if (found := pattern.search(text))]
        causes = [cause for word, cause in _CAUSES.items() if word in text]
        if answer:
            cause = f"it answered {' '.join(answer)}"
        else:
            cause = causes[0] if causes else "the connection broke, or no credentials were found"
        kind = StorageFullError if set(answer) & set(_NO_ROOM) else StorageError
        raise kind(f"S3: {cause}") from error
