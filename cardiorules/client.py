"""A client for the service."""

import io
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import httpx

if TYPE_CHECKING:
    import polars as pl

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8000"
_RETRIED = {429, 502, 503, 504}


class ServiceError(Exception):
    """The service refused a call, could not be reached, or a job did not succeed. `problem` has the details."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


class Client:
    """Calls are tried again for `patience` seconds when the service is busy or away. That is safe: uploads and jobs
    carry an Idempotency-Key, so they are made once."""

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
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(self, table: "str | os.PathLike[str] | bytes | pl.DataFrame | Any", **options: Any) -> Json:
        """A file's path or bytes, or a polars or pandas frame. `options` are the upload's query parameters."""
        if isinstance(table, str | os.PathLike):
            with Path(table).open("rb") as file:
                return self._upload(file, {"name": Path(table).name} | options)
        if isinstance(table, bytes):
            return self._upload(io.BytesIO(table), options)
        from cardiorules.tables.frames import as_polars

        buffer = io.BytesIO()
        as_polars(table).write_parquet(buffer, compression="lz4")
        return self._upload(buffer, options)

    def _upload(self, file: BinaryIO, options: Mapping[str, Any]) -> Json:
        return _json(self.request("POST", "/v1/datasets", file, params=options))

    def submit(self, dataset_id: str, spec: Mapping[str, Any]) -> Json:
        return self.post("/v1/jobs", {"dataset_id": dataset_id, **spec})

    def wait(self, job_id: str, progress: Callable[[Json], None] | None = None, timeout: float | None = None) -> Json:
        """The job, once it has succeeded. `progress` is given the job a few times a second."""
        started = time.monotonic()
        while True:
            job = self.get(f"/v1/jobs/{job_id}", wait=0.25 if progress or timeout else 2)
            if progress:
                progress(job)
            if job["state"] == "succeeded":
                return job
            if job["state"] in ("failed", "cancelled"):
                raise ServiceError(job["error"] or {"code": "cancelled", "detail": "The job was cancelled."})
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"Job {job_id} is still {job['state']}.")

    def mine(self, dataset_id: str, spec: Mapping[str, Any], progress: Callable[[Json], None] | None = None) -> Json:
        """Submit a job, wait for it, and get its rule set."""
        job = self.wait(self.submit(dataset_id, spec)["id"], progress)
        return self.get(f"/v1/rulesets/{job['ruleset_id']}")

    def compare(self, spec: Mapping[str, Any], progress: Callable[[Json], None] | None = None) -> Json:
        """Run a comparison of classifiers, and get its result."""
        job = self.wait(self.post("/v1/comparisons", spec)["id"], progress)
        return dict(self.get(f"/v1/comparisons/{job['id']}")["result"])

    def cancel(self, job_id: str) -> Json:
        return _json(self.request("POST", f"/v1/jobs/{job_id}/cancel"))

    def rules(self, ruleset_id: str, **filters: Any) -> Iterator[Json]:
        """Every rule that passes the filters (`stage`, `sort`, `min_lift`, ...), fetched a page at a time."""
        offset, filters = filters.pop("offset", 0), {"limit": 200} | filters
        while True:
            page = self.get(f"/v1/rulesets/{ruleset_id}/rules", offset=offset, **filters)
            yield from page["items"]
            if page["next"] is None:
                return
            offset += len(page["items"])

    def frame(self, ruleset_id: str, **filters: Any) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self.download(f"/v1/rulesets/{ruleset_id}/rules", format="parquet", **filters))

    def match(self, ruleset_id: str, records: Sequence[Mapping[str, Any]], **options: Any) -> list[Json]:
        return list(self.post(f"/v1/rulesets/{ruleset_id}/matches", {"records": records, **options})["items"])

    def risks(self, patients: Sequence[Mapping[str, Any]], **options: Any) -> list[Json]:
        return list(self.post("/v1/risk-scores", {"patients": patients, **options})["items"])

    def get(self, path: str, **query: Any) -> Json:
        return _json(self.request("GET", path, params=query))

    def post(self, path: str, body: Mapping[str, Any]) -> Json:
        return _json(self.request("POST", path, json=body))

    def delete(self, path: str) -> None:
        self.request("DELETE", path)

    def download(self, path: str, **query: Any) -> bytes:
        return self.request("GET", path, params=query).content

    def request(self, method: str, path: str, file: BinaryIO | None = None, **options: Any) -> httpx.Response:
        headers, deadline, pause = {"Idempotency-Key": str(uuid.uuid4())}, time.monotonic() + self._patience, 0.1
        # These two would take effect twice.
        repeatable = method != "POST" or not path.endswith(("/keys", "/rollback"))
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
                if response.status_code not in _RETRIED:
                    raise ServiceError(problem)
                asked = response.headers.get("Retry-After", "")
                pause = float(asked) if asked.isdigit() else pause
            if not repeatable or time.monotonic() + pause > deadline:
                raise ServiceError(problem)
            time.sleep(pause)
            pause = min(2 * pause, 5)


def _json(response: httpx.Response) -> Json:
    return dict(response.json())


def _problem(response: httpx.Response) -> Json:
    if response.headers.get("Content-Type") == "application/problem+json":
        return _json(response)
    return {
        "code": "http",
        "status": response.status_code,
        "detail": f"{response.status_code} {response.reason_phrase}",
    }
