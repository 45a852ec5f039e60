"""A command's dealings with a service, with progress on standard error and results on standard output."""

import json
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from cardiorules.cli import display
from cardiorules.cli.failures import printable
from cardiorules.client import Client, Json, ServiceError
from cardiorules.errors import SettingsError

_messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
_FIRST_START = "the first start on a machine compiles for about half a minute"


@dataclass(frozen=True)
class Session:
    client: Client

    def upload(self, table: Path | bytes, label: str, options: Mapping[str, Any] | None = None) -> Json:
        with _messages.status("Uploading"):
            dataset = self.client.upload(table, **(options or {}))
        display.dataset(dataset, label)
        return dataset

    def mine(self, dataset: Json, spec: Json) -> Json:
        job = self.client.submit(dataset["id"], spec)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=_messages, transient=True, disable=not _messages.is_terminal) as bar:
            task = bar.add_task("", total=1)

            def show(job: Json) -> None:
                step = "waiting for a worker" if job["state"] == "queued" else job["step"] or "starting"
                bar.update(task, completed=job["progress"], description=f"{job['spec']['algorithm']}: {step}")

            try:
                job = self.client.wait(job["id"], show)
            except KeyboardInterrupt:
                with suppress(ServiceError):
                    self.client.cancel(job["id"])
                raise
        return self.client.get(f"/v1/rulesets/{job['ruleset_id']}")

    def show(self, ruleset: Json) -> None:
        stage = next((name for name, count in reversed(ruleset["funnel"].items()) if count), "tested")
        rules = self.client.get(f"/v1/rulesets/{ruleset['id']}/rules", stage=stage, limit=20)["items"]
        display.ruleset(ruleset, rules if stage != "tested" or ruleset["funnel"]["significant"] is None else [], stage)

    def save_rules(self, ruleset: Json, path: Path) -> None:
        if path.suffix != ".json":
            return self._save(path, f"/v1/rulesets/{ruleset['id']}/rules", format=path.suffix[1:])
        with path.open("w", encoding="utf-8") as file:
            file.write("[")
            for position, rule in enumerate(self.client.rules(ruleset["id"], limit=1000)):
                file.write(",\n" * bool(position) + json.dumps(rule, ensure_ascii=False))
            file.write("]\n")
        return _messages.print(f"Wrote {printable(path)}")

    def save_report(self, ruleset: Json, path: Path) -> None:
        self._save(path, f"/v1/rulesets/{ruleset['id']}/report")

    def _save(self, path: Path, address: str, **query: str) -> None:
        with _messages.status("Downloading"):
            path.write_bytes(self.client.download(address, **query))
        _messages.print(f"Wrote {printable(path)}")


@contextmanager
def connected(url: str | None) -> Iterator[Session]:
    """To the service at `url`, or to a temporary one that leaves nothing behind."""
    with ExitStack() as cleanup:
        key = None
        if url is None:
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda number, _frame: sys.exit(128 + number))
            url, key = _start_temporary_service(cleanup)
        yield Session(cleanup.enter_context(Client(url, key, patience=10)))


def _start_temporary_service(cleanup: ExitStack) -> tuple[str, str]:
    _messages.print(f"Starting a temporary service ({_FIRST_START}).", style="dim")
    from cardiorules.cli.stack import Stack

    home, key = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cardiorules-"))), secrets.token_hex()
    # Only budgets carry over: a production database's address in the shell must not be used by a throwaway stack.
    budgets = ("CARDIORULES_JOB_", "CARDIORULES_THREADS")
    environ = {
        name: text
        for name, text in os.environ.items()
        if not name.startswith("CARDIORULES_") or name.startswith(budgets)
    }
    ours = {"HOME": str(home), "API_KEY": key, "API_PROCESSES": "1", "CONCURRENCY": "1"}
    environ |= {f"CARDIORULES_{name}": text for name, text in ours.items()} | {"TMPDIR": str(home)}
    stack = cleanup.enter_context(Stack(0, environ, cleanup.enter_context((home / "log").open("wb"))))
    cleanup.callback(stack.kill)
    try:
        with _messages.status("Starting"):
            stack.wait_until_ready()
    except SettingsError:
        _messages.print((home / "log").read_text()[-3000:])
        raise
    return stack.url, key
