"""A service as the host of a command's jobs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cardiorules.cli.display import messages
from cardiorules.cli.failures import plainly
from cardiorules.cli.hints import Options
from cardiorules.cli.host import Host, RefusedError
from cardiorules.client import Client, ServiceError
from cardiorules.runtime.values import Json

_STARTING = "Starting a temporary service (the first start on a machine compiles for a while)."
_PATIENCE_SECONDS = 10
_OWN_PATIENCE_SECONDS = 60
"""Long enough for a slow machine to restart a process, or to see that it keeps dying and say why."""
_MENDABLE = ("invalid-input", "over-budget", "too-large")


class RemoteHost(Host):
    """The `Host` behind a `client`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def upload(self, table: Path | bytes, options: Mapping[str, Any]) -> Json:
        with _refusals():
            return self._client.upload(table, **options)

    def mine(self, dataset_id: str, spec: Json, progress: Callable[[str, float], None]) -> Json:
        with _refusals():
            job = self._client.submit(dataset_id, spec)
            try:
                job = self._client.wait(job["id"], lambda seen: progress(_step_of(seen), seen["progress"]))
            except KeyboardInterrupt:
                with suppress(ServiceError):
                    self._client.cancel(job["id"])
                raise
        return self._client.get(f"/v1/rulesets/{job['ruleset_id']}", words=True)

    def first_rules(self, ruleset_id: str, stage: str, limit: int) -> tuple[list[Json], int]:
        with _refusals(["not-found"]):
            page = self._client.get(f"/v1/rulesets/{ruleset_id}/rules", stage=stage, limit=limit, words=True)
        return page["items"], page["total"]

    def all_rules(self, ruleset_id: str, stage: str) -> Iterator[Json]:
        return self._client.rules(ruleset_id, stage=stage, limit=1000)

    def export(self, ruleset_id: str, stage: str, file_format: str, path: Path) -> None:
        self._client.save(f"/v1/rulesets/{ruleset_id}/rules", path, format=file_format, stage=stage)

    def report(self, ruleset_id: str) -> bytes:
        return self._client.download(f"/v1/rulesets/{ruleset_id}/report")

    def options(self) -> Options:
        return Options.from_contract(self._client.get("/openapi.json"))


@contextmanager
def _refusals(codes: Collection[str] = _MENDABLE) -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        if error.problem.get("code") in codes:
            raise RefusedError(str(error)) from None
        raise


def _step_of(job: Json) -> str:
    if job["state"] == "queued":
        return "waiting for a worker"
    return str(job["step"] or "starting")


@contextmanager
def service_at(url: str) -> Iterator[Host]:
    """The service at `url`. An error that the user can mend ends the command with one plain line."""
    with plainly(ServiceError, RefusedError), Client(url, patience=_PATIENCE_SECONDS) as client:
        yield RemoteHost(client)


@contextmanager
def service_of_its_own() -> Iterator[Host]:
    """A temporary service, with errors as for `service_at`."""
    messages.print(_STARTING, style="dim")
    # These are slow to import, and a running service does not need them.
    from cardiorules.cli.children import ChildDiedError
    from cardiorules.cli.temporary import temporary_service

    with plainly(ServiceError, RefusedError, ChildDiedError), temporary_service(_OWN_PATIENCE_SECONDS) as client:
        yield RemoteHost(client)
