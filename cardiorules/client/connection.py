"""Requests to the service, tried again while it is busy or away."""

import os
import random
import time
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, BinaryIO, Self

import httpx

from cardiorules.runtime.files import written_whole
from cardiorules.runtime.values import Json

DEFAULT_URL = "http://127.0.0.1:8000"
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_RETRIED_STATUSES = {408, 429, 502, 503, 504}
_UNREPEATABLE_POSTS = ("/keys", "/rollback")
"""The ends of the addresses whose POST would take effect twice if it were sent twice."""
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5
_MOST_STRETCH = 1.2


class ServiceError(Exception):
    """The service refused a call, could not be reached, or a job did not succeed. `problem` has the details."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


class Connection:
    """What a `Client` sends its requests through. That class describes the arguments."""

    def __init__(self, url: str | None = None, key: str | None = None, patience: float = 60) -> None:
        address = httpx.URL(url or os.environ.get("CARDIORULES_URL", DEFAULT_URL))
        secret = key or os.environ.get("CARDIORULES_API_KEY")
        if not secret:
            raise ServiceError({"code": "unauthorized", "detail": "Give a key, or set CARDIORULES_API_KEY."})
        self._patience = patience
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {secret}"},
            timeout=httpx.Timeout(600, connect=5),
            # Patient data meant for this machine must not go to a proxy.
            trust_env=address.host not in _LOCAL_HOSTS,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self._http.close()

    def get(self, path: str, **query: Any) -> Json:
        """Send a GET, and return its JSON answer.

        Args:
            path: The address within the service, such as `/v1/datasets`.
            **query: The query parameters.
        """
        return _json(self.request("GET", path, params=query))

    def post(self, path: str, body: Mapping[str, Any]) -> Json:
        """Send a POST, and return its JSON answer.

        Args:
            path: The address within the service.
            body: What to send as JSON.
        """
        return _json(self.request("POST", path, json=body))

    def put(self, path: str, body: Mapping[str, Any]) -> Json:
        """Send a PUT, and return its JSON answer.

        Args:
            path: The address within the service.
            body: What to send as JSON.
        """
        return _json(self.request("PUT", path, json=body))

    def delete(self, path: str) -> None:
        """Send a DELETE.

        Args:
            path: The address of what to delete, such as `/v1/datasets/{id}`.
        """
        self.request("DELETE", path)

    def download(self, path: str, **query: Any) -> bytes:
        """Send a GET, and return its answer as bytes.

        Args:
            path: The address within the service, such as `/v1/rulesets/{id}/report`.
            **query: The query parameters.
        """
        return self.request("GET", path, params=query).content

    def save(self, path: str, file: str | os.PathLike[str], **query: Any) -> None:
        """Send a GET, and write its answer to a file as it arrives. The file appears only once it is whole.

        Args:
            path: The address within the service, such as `/v1/rulesets/{id}/rules`.
            file: Where to write.
            **query: The query parameters, such as `format="csv"`.
        """

        def write(response: httpx.Response) -> None:
            with written_whole(file) as opened:
                opened.writelines(response.iter_bytes())

        self._send("GET", path, write, params=query)

    def request(self, method: str, path: str, file: BinaryIO | None = None, **options: Any) -> httpx.Response:
        """Send any request, trying again while the service is busy or away, and return the successful response.

        Args:
            method: The HTTP method, in capitals.
            path: The address within the service.
            file: A seekable file to send as the body.
            **options: Further arguments of `httpx.Client.request`, such as `params` or `json`.
        """
        return self._send(method, path, httpx.Response.read, file, **options)

    def _send(
        self,
        method: str,
        path: str,
        receive: Callable[[httpx.Response], object],
        file: BinaryIO | None = None,
        **options: Any,
    ) -> httpx.Response:
        """As `request`, with a function to `receive` the body of the successful response."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        is_repeatable = not (method == "POST" and path.endswith(_UNREPEATABLE_POSTS))
        deadline = time.monotonic() + self._patience
        pause = _FIRST_PAUSE_SECONDS
        while True:
            if file:
                file.seek(0)
            asked_pause = 0.0
            try:
                with self._http.stream(method, path, headers=headers, content=file, **options) as response:
                    if response.is_success:
                        receive(response)
                        return response
                    response.read()
            except httpx.TransportError as error:
                problem = {"code": "unreachable", "detail": f"No answer from {self._http.base_url}: {error}"}
            else:
                problem = _problem(response)
                if response.status_code not in _RETRIED_STATUSES:
                    raise ServiceError(problem)
                asked_pause = _asked_pause(response)
            # Clients that were refused together should not all come back together.
            seconds = max(pause, asked_pause) * random.uniform(1, _MOST_STRETCH)
            if not is_repeatable or time.monotonic() + seconds > deadline:
                raise ServiceError(problem)
            time.sleep(seconds)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _asked_pause(response: httpx.Response) -> float:
    """Return the seconds that Retry-After asks for, or 0. Some proxies give it as a date."""
    retry_after = response.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except ValueError:
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


def _json(response: httpx.Response) -> Json:
    return dict(response.json())


def _problem(response: httpx.Response) -> Json:
    """Return the problem that a failed response holds, or make one if it came from a proxy."""
    if response.headers.get("Content-Type") == "application/problem+json":
        return _json(response)
    return {
        "code": "http",
        "status": response.status_code,
        "detail": f"{response.status_code} {response.reason_phrase}",
    }
