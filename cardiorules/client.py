"""A client for the service."""

import io
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import httpx

from cardiorules.runtime.values import Json

if TYPE_CHECKING:
    import polars as pl

DEFAULT_URL = "http://127.0.0.1:8000"
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_RETRIED_STATUSES = {429, 502, 503, 504}
_UNREPEATABLE_POSTS = ("/keys", "/rollback")
"""The ends of the addresses whose POST would take effect twice if it were sent twice."""
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5


class ServiceError(Exception):
    """The service refused a call, could not be reached, or a job did not succeed. `problem` has the details."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


class Client:
    """A connection to the service. Close it, or use it in a `with` block.

    A call is tried again while the service is busy or away. That is safe: uploads and jobs carry an Idempotency-Key,
    so they are made once. Every method raises `ServiceError` when its call is refused or stays unanswered.

    Args:
        url: The service's address. By default CARDIORULES_URL, or else http://127.0.0.1:8000.
        key: An API key. By default CARDIORULES_API_KEY.
        patience: For how many seconds a call is tried again.
    """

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

    def upload(self, table: "str | os.PathLike[str] | bytes | pl.DataFrame | Any", **options: Any) -> Json:
        """Upload a table, and return the dataset that it becomes.

        Args:
            table: A file's path or its bytes, or a polars or pandas frame.
            **options: The query parameters of `POST /v1/datasets`, such as `name` or `decimal`.
        """
        if isinstance(table, str | os.PathLike):
            path = Path(table)
            with path.open("rb") as file:
                return self._upload(file, {"name": path.name} | options)
        if isinstance(table, bytes):
            return self._upload(io.BytesIO(table), options)
        from cardiorules.tables.frames import as_polars

        parquet = io.BytesIO()
        as_polars(table).write_parquet(parquet, compression="lz4")
        return self._upload(parquet, options)

    def _upload(self, file: BinaryIO, options: Mapping[str, Any]) -> Json:
        return _json(self.request("POST", "/v1/datasets", file, params=options))

    def submit(self, dataset_id: str, spec: Mapping[str, Any]) -> Json:
        """Submit a mining job, and return it without waiting.

        Args:
            dataset_id: The dataset to mine.
            spec: The job's options, such as `algorithm` and `outcome`.
        """
        return self.post("/v1/jobs", {"dataset_id": dataset_id, **spec})

    def wait(self, job_id: str, progress: Callable[[Json], None] | None = None, timeout: float | None = None) -> Json:
        """Wait for a job to succeed, and return it.

        Args:
            job_id: The job or comparison.
            progress: A function that is given the job a few times a second.
            timeout: The most seconds to wait. By default there is no limit.

        Raises:
            ServiceError: The job failed or was cancelled.
            TimeoutError: The time ran out. The job goes on.
        """
        started = time.monotonic()
        seconds_a_call = 0.25 if progress or timeout else 2
        while True:
            job = self.get(f"/v1/jobs/{job_id}", wait=seconds_a_call)
            if progress:
                progress(job)
            if job["state"] == "succeeded":
                return job
            if job["state"] in ("failed", "cancelled"):
                raise ServiceError(job["error"] or {"code": "cancelled", "detail": "The job was cancelled."})
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"Job {job_id} is still {job['state']}.")

    def mine(self, dataset_id: str, spec: Mapping[str, Any], progress: Callable[[Json], None] | None = None) -> Json:
        """Submit a mining job, wait for it, and return its rule set.

        Args:
            dataset_id: The dataset to mine.
            spec: The job's options, such as `algorithm` and `outcome`.
            progress: A function that is given the job a few times a second.
        """
        job = self.submit(dataset_id, spec)
        job = self.wait(job["id"], progress)
        return self.get(f"/v1/rulesets/{job['ruleset_id']}")

    def compare(self, spec: Mapping[str, Any], progress: Callable[[Json], None] | None = None) -> Json:
        """Run a comparison of classifiers, and return its result.

        Args:
            spec: The body of `POST /v1/comparisons`.
            progress: A function that is given the comparison's job a few times a second.
        """
        job = self.post("/v1/comparisons", spec)
        self.wait(job["id"], progress)
        comparison = self.get(f"/v1/comparisons/{job['id']}")
        return dict(comparison["result"])

    def cancel(self, job_id: str) -> Json:
        """Cancel a job, and return it.

        Args:
            job_id: The job or comparison.
        """
        return _json(self.request("POST", f"/v1/jobs/{job_id}/cancel"))

    def rules(self, ruleset_id: str, **filters: Any) -> Iterator[Json]:
        """Yield every rule that passes the filters, fetching a page at a time.

        Args:
            ruleset_id: The rule set.
            **filters: The query parameters of `GET /v1/rulesets/{id}/rules`, such as `stage`, `sort` or `min_lift`.
                `limit` is the size of a page, not of the whole.
        """
        offset = filters.pop("offset", 0)
        query = {"limit": 200} | filters
        while True:
            page = self.get(f"/v1/rulesets/{ruleset_id}/rules", offset=offset, **query)
            yield from page["items"]
            if page["next"] is None:
                return
            offset += len(page["items"])

    def frame(self, ruleset_id: str, **filters: Any) -> "pl.DataFrame":
        """Download the rules that pass the filters as a polars frame, with a row for each.

        Args:
            ruleset_id: The rule set.
            **filters: As for `rules`.
        """
        import polars as pl

        return pl.read_parquet(self.download(f"/v1/rulesets/{ruleset_id}/rules", format="parquet", **filters))

    def match(self, ruleset_id: str, records: Sequence[Mapping[str, Any]], **options: Any) -> list[Json]:
        """Find the rules that fit each of some patients, and return an answer for each in order.

        Args:
            ruleset_id: The rule set.
            records: For each patient, the values by column.
            **options: The other members of the request's body, such as `stage` or `limit`.
        """
        answer = self.post(f"/v1/rulesets/{ruleset_id}/matches", {"records": records, **options})
        return list(answer["items"])

    def risks(self, patients: Sequence[Mapping[str, Any]], **options: Any) -> list[Json]:
        """Compute the Framingham risks of some patients, and return an answer for each in order.

        Args:
            patients: For each patient, the values by concept, such as `age`, `sex` and `sbp`.
            **options: The other members of the body of `POST /v1/risk-scores`.
        """
        answer = self.post("/v1/risk-scores", {"patients": patients, **options})
        return list(answer["items"])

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

    def request(self, method: str, path: str, file: BinaryIO | None = None, **options: Any) -> httpx.Response:
        """Send any request, trying again while the service is busy or away, and return the successful response.

        Args:
            method: The HTTP method, in capitals.
            path: The address within the service.
            file: A seekable file to send as the body.
            **options: Further arguments of `httpx.Client.request`, such as `params` or `json`.
        """
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        is_repeatable = not (method == "POST" and path.endswith(_UNREPEATABLE_POSTS))
        deadline = time.monotonic() + self._patience
        pause = _FIRST_PAUSE_SECONDS
        while True:
            if file:
                file.seek(0)
            try:
                response = self._http.request(method, path, headers=headers, content=file, **options)
            except httpx.TransportError as error:
                problem = {"code": "unreachable", "detail": f"No answer from {self._http.base_url}: {error}"}
            else:
                if response.is_success:
                    return response
                problem = _problem(response)
                if response.status_code not in _RETRIED_STATUSES:
                    raise ServiceError(problem)
                retry_after = response.headers.get("Retry-After", "")
                if retry_after.isdigit():
                    pause = float(retry_after)
            if not is_repeatable or time.monotonic() + pause > deadline:
                raise ServiceError(problem)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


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
