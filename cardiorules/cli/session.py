"""A command's dealings with a service, with progress on standard error and results on standard output."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from cardiorules.cli import display
from cardiorules.cli.display import messages
from cardiorules.cli.failures import plainly, printable
from cardiorules.client import Client, ServiceError
from cardiorules.runtime.values import Json

_STARTING = "Starting a temporary service (the first start on a machine compiles for about half a minute)."
_PATIENCE_SECONDS = 10
_RULES_SHOWN = 20


@dataclass(frozen=True)
class Session:
    """The steps of `demo` and `mine`. Each calls the service through `client` and tells the user."""

    client: Client

    def upload(self, table: Path | bytes, label: str, options: Mapping[str, Any] | None = None) -> Json:
        """Upload a table, print what was read, and return the dataset.

        Args:
            table: A file's path or its bytes.
            label: What to call it on the terminal.
            options: The upload's query parameters.
        """
        with messages.status("Uploading"):
            dataset = self.client.upload(table, **(options or {}))
        display.print_dataset(dataset, label)
        return dataset

    def mine(self, dataset: Json, spec: Json) -> Json:
        """Run a job with the options `spec` on the dataset, and return its rule set. Ctrl-C cancels the job."""
        job = self.client.submit(dataset["id"], spec)
        try:
            job = self._wait_with_progress_bar(job["id"])
        except KeyboardInterrupt:
            with suppress(ServiceError):
                self.client.cancel(job["id"])
            raise
        return self.client.get(f"/v1/rulesets/{job['ruleset_id']}")

    def show(self, ruleset: Json) -> None:
        """Print a rule set, with the rules that got furthest through its funnel."""
        funnel = ruleset["funnel"]
        stages_with_rules = [stage for stage, count in funnel.items() if count]
        stage = stages_with_rules[-1] if stages_with_rules else "tested"
        none_is_significant = stage == "tested" and funnel["significant"] is not None
        if none_is_significant:
            rules = []
        else:
            rules = self.client.get(f"/v1/rulesets/{ruleset['id']}/rules", stage=stage, limit=_RULES_SHOWN)["items"]
        display.print_ruleset(ruleset, rules, stage)

    def save_rules(self, ruleset: Json, path: Path) -> None:
        """Write all of a rule set's rules to `path`, in the format that its suffix names."""
        if path.suffix == ".json":
            self._write_json(ruleset, path)
        else:
            self._download(f"/v1/rulesets/{ruleset['id']}/rules", path, format=path.suffix.removeprefix("."))
        messages.print(f"Wrote {printable(path)}")

    def save_report(self, ruleset: Json, path: Path) -> None:
        """Write a rule set's HTML report to `path`."""
        self._download(f"/v1/rulesets/{ruleset['id']}/report", path)
        messages.print(f"Wrote {printable(path)}")

    def _wait_with_progress_bar(self, job_id: str) -> Json:
        columns = [SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()]
        with Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal) as bar:
            task = bar.add_task("", total=1)

            def update_bar(job: Json) -> None:
                description = f"{job['spec']['algorithm']}: {_step_of(job)}"
                bar.update(task, completed=job["progress"], description=description)

            return self.client.wait(job_id, update_bar)

    def _write_json(self, ruleset: Json, path: Path) -> None:
        """Write the rules as they arrive, since there may be millions."""
        with path.open("w", encoding="utf-8") as file:
            file.write("[")
            for position, rule in enumerate(self.client.rules(ruleset["id"], limit=1000)):
                if position > 0:
                    file.write(",\n")
                file.write(json.dumps(rule, ensure_ascii=False))
            file.write("]\n")

    def _download(self, address: str, path: Path, **query: str) -> None:
        with messages.status("Downloading"):
            path.write_bytes(self.client.download(address, **query))


def _step_of(job: Json) -> str:
    if job["state"] == "queued":
        return "waiting for a worker"
    return str(job["step"] or "starting")


@contextmanager
def connected(url: str | None) -> Iterator[Session]:
    """Open a session with the service at `url`, or with a temporary one if it is None.

    An error that the user can mend ends the command with one plain line.
    """
    if url is not None:
        with plainly(ServiceError), Client(url, patience=_PATIENCE_SECONDS) as client:
            yield Session(client)
        return
    messages.print(_STARTING, style="dim")
    # These are slow to import, and a session with a running service does not need them.
    from cardiorules.cli.children import ChildDiedError
    from cardiorules.cli.temporary import temporary_service

    with plainly(ServiceError, ChildDiedError), temporary_service(_PATIENCE_SECONDS) as client:
        yield Session(client)
