"""Reading JSON from a configured address, within one deadline and one size limit.

Requests go through httpx's transport and not its client. The transport follows no redirect, keeps no cookie, takes no
proxy or password from the environment, and logs no address, which would hold a patient's id.
"""

import asyncio
import codecs
import logging
import ssl
import time
import zlib
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import aclosing, suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx
import orjson

from cardiorules import __version__
from cardiorules.runtime.values import Json
from cardiorules_service.cds.addresses import parsed, path_under

TOO_SLOW = "no answer in time"

_MOST_CONNECTIONS = 16
_MOST_REDIRECTS = 3
_GZIP_FORMAT = zlib.MAX_WBITS | 16
_HEADERS = {"Accept-Encoding": "gzip", "User-Agent": f"cardiorules/{__version__}"}

# At the level below, the transport logs each answer's headers, which may repeat an address.
logging.getLogger("httpcore").setLevel(logging.INFO)


class FetchError(Exception):
    """A request that brought nothing usable.

    Args:
        reason: A few words of ours, which quote nothing of the request or its answer and so may be logged.
        status: The answer's HTTP status, where that was the fault.
    """

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.status = status


@cache
def _certificates() -> ssl.SSLContext:
    """The usual public authorities, or those in the file that SSL_CERT_FILE names."""
    return httpx.create_ssl_context()


def new_transport() -> httpx.AsyncHTTPTransport:
    """A pool of connections that verifies TLS. The first one loads the certificates, which is slow."""
    return httpx.AsyncHTTPTransport(verify=_certificates(), limits=httpx.Limits(max_connections=_MOST_CONNECTIONS))


class Visit:
    """The requests that one call makes to one server. They share its connections, its deadline and its size limit.

    Args:
        base: The configured address. No request leaves it.
        headers: The headers of every request.
        seconds: The time from now to the deadline.
        most_bytes: The limit on all answers together, unpacked. One answer may take half, so that it starves no other.
    """

    def __init__(self, base: httpx.URL, headers: Mapping[str, str], seconds: float, most_bytes: int) -> None:
        self.base = base
        self.requests = 0
        self._headers = {**_HEADERS, **headers}
        self._deadline = time.monotonic() + seconds
        self._bytes_left = most_bytes
        self._most_bytes_an_answer = most_bytes // 2
        self._transport = new_transport()

    def run(self, errands: Iterable[Coroutine[Any, Any, None]]) -> None:
        """Run coroutines that use `get` side by side, and cancel those that have not ended at the deadline."""
        # Unlike `asyncio.run`, closing a loop does not wait for a name lookup that hangs.
        loop = asyncio.new_event_loop()
        try:
            loop.run_until_complete(self._run(errands))
            loop.run_until_complete(loop.shutdown_asyncgens())
        finally:
            loop.close()

    async def _run(self, errands: Iterable[Coroutine[Any, Any, None]]) -> None:
        async with self._transport:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds_left()), asyncio.TaskGroup() as group:
                    for errand in errands:
                        group.create_task(errand)

    async def get(self, address: httpx.URL | None) -> Json:
        """Fetch the JSON object at an address, following redirects that stay under the base.

        Raises:
            FetchError: The address is not under the base, or the answer is a failure, too large or not JSON.
        """
        try:
            return await self._get(address)
        except (httpx.HTTPError, OSError):
            raise FetchError("the connection failed") from None
        except (zlib.error, orjson.JSONDecodeError):
            raise FetchError("the answer is not JSON") from None

    async def _get(self, address: httpx.URL | None) -> Json:
        has_paused = False
        for _ in range(1 + _MOST_REDIRECTS):
            async with aclosing(await self._send(address)) as response:
                if response.status_code == HTTPStatus.OK:
                    return await self._read(response)
            pause = _pause_asked_by(response)
            if response.has_redirect_location:
                address = parsed(response.headers["Location"], address)
            elif pause < self._seconds_left() and not has_paused:
                has_paused = True
                await asyncio.sleep(pause)
            else:
                raise FetchError(f"HTTP {response.status_code}", response.status_code)
        raise FetchError("too many redirects")

    async def _send(self, address: httpx.URL | None) -> httpx.Response:
        if address is None or path_under(self.base, address) is None:
            raise FetchError("a link leaves the configured address")
        if self._seconds_left() <= 0:
            raise FetchError(TOO_SLOW)
        self.requests += 1
        return await self._transport.handle_async_request(httpx.Request("GET", address, headers=self._headers))

    async def _read(self, response: httpx.Response) -> Json:
        # httpx would unpack a chunk whole, however large it grows.
        is_packed = response.headers.get("Content-Encoding", "").lower() == "gzip"
        unpacker = zlib.decompressobj(_GZIP_FORMAT)
        body = bytearray()
        async for chunk in response.aiter_raw():
            room = max(0, min(self._bytes_left, self._most_bytes_an_answer - len(body)))
            unpacked = unpacker.decompress(chunk, room + 1) if is_packed else chunk
            self._bytes_left -= len(unpacked)
            if len(unpacked) > room or unpacker.unused_data:
                raise FetchError("the answer is too large")
            body += unpacked
        content = orjson.loads(body.removeprefix(codecs.BOM_UTF8))
        if not isinstance(content, dict):
            raise FetchError("the answer is not a JSON object")
        return content

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()


def _pause_asked_by(response: httpx.Response) -> float:
    """The seconds after which a busy server invites another try, or infinity if it does not."""
    is_busy = response.status_code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if is_busy and seconds.isdecimal() else float("inf")
