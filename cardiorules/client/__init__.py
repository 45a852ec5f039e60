"""A client for the service."""

import io
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote

from cardiorules.client.connection import DEFAULT_URL, Connection, ServiceError
from cardiorules.runtime.values import Json

if TYPE_CHECKING:
    import polars as pl

__all__ = ["DEFAULT_URL", "Client", "ServiceError"]


class Client(Connection):
    """A connection to the service. Close it, or use it in a `with` block.

    A call is tried again while the service is busy or away. That is safe: uploads and jobs carry an Idempotency-Key,
    so they are made once. Every method raises `ServiceError` when its call is refused or stays unanswered.

    Args:
        url: The service's address. By default CARDIORULES_URL, or else http://127.0.0.1:8000.
        key: An API key. By default CARDIORULES_API_KEY.
        patience: For how many seconds a call is tried again.
    """

    def upload(self, table: "str | os.PathLike[str] | bytes | pl.DataFrame | Any", **options: Any) -> Json:
        """Upload a table, and return the dataset that it becomes.

        Args:
            table: A file's path or its bytes, a polars or pandas frame, a dict of columns or a list of records.
            **options: The query parameters of `POST /v1/datasets`, such as `name` or `decimal`.
        """
        if isinstance(table, str | os.PathLike):
            path = Path(table)
            with path.open("rb") as file:
                return self._upload(file, {"name": path.name} | options)
        if isinstance(table, bytes):
            return self._upload(io.BytesIO(table), options)
        from cardiorules.tables.frames import as_parquet

        return self._upload(as_parquet(table), options)

    def _upload(self, file: BinaryIO, options: Mapping[str, Any]) -> Json:
        return dict(self.request("POST", "/v1/datasets", file, params=options).json())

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
        return dict(self.request("POST", f"/v1/jobs/{job_id}/cancel").json())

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

    def publish(self, name: str, ruleset_id: str, population: Mapping[str, Any], **options: Any) -> Json:
        """Publish a rule set as the next version of a publication, and return the publication.

        Args:
            name: The publication, which is also the id of its CDS Hooks service.
            ruleset_id: The rule set.
            population: Whom its rules are for: a `description` and `conditions`.
            **options: The other members of the request's body, such as `outcome` or `mode`.
        """
        return self.put(_publication(name), {"ruleset_id": ruleset_id, "population": population, **options})

    def set_mode(self, name: str, mode: str, **options: Any) -> Json:
        """Turn a publication live or silent, and return it.

        Args:
            name: The publication.
            mode: `live` or `silent`.
            **options: The `version` that must be the one affected.
        """
        return self.put(f"{_publication(name)}/mode", {"mode": mode, **options})

    def roll_back(self, name: str, **options: Any) -> Json:
        """Publish an earlier version again, and return the publication.

        Args:
            name: The publication.
            **options: The `version` to restore. By default, the last good one.
        """
        return self.post(f"{_publication(name)}/rollback", options)

    def usage(self, name: str, **query: Any) -> list[Json]:
        """Return the counts of a CDS Hooks service's calls and feedback, for each version and mode.

        Args:
            name: A publication, or `framingham-risk`.
            **query: The days `since` and `until`, and the period to count `by`.
        """
        return list(self.get(f"{_publication(name)}/usage", **query)["versions"])

    def unread_codes(self, limit: int = 100) -> list[Json]:
        """Return the codes in charts that could not be read, the commonest first.

        Args:
            limit: The most codes to return, up to 1,000.
        """
        return list(self.get("/v1/unread-codes", limit=limit)["items"])


def _publication(name: str) -> str:
    return f"/v1/publications/{quote(name, safe='')}"
