"""What the commands need of whatever runs their jobs: this process, or a service."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from cardiorules.cli.hints import Options
from cardiorules.runtime.values import Json


class RefusedError(Exception):
    """The table or the job cannot be used as it is. The message names the options that would mend that."""


class Host(Protocol):
    """Datasets, rule sets and rules have the shapes that the API gives them. Any method may raise `RefusedError`."""

    def upload(self, table: Path | bytes, options: Mapping[str, Any]) -> Json:
        """Read a `table` with an upload's `options`, and return its dataset."""

    def mine(self, dataset_id: str, spec: Json, progress: Callable[[str, float], None]) -> Json:
        """Run a job on a dataset, and return its rule set with words. Ctrl-C stops the job."""

    def first_rules(self, ruleset_id: str, stage: str, limit: int) -> tuple[list[Json], int]:
        """The best `limit` of the rules that reached a `stage`, with words; and how many reached it."""

    def all_rules(self, ruleset_id: str, stage: str) -> Iterator[Json]:
        """All the rules that reached a `stage`."""

    def export(self, ruleset_id: str, stage: str, file_format: str, path: Path) -> None:
        """Write the rules that reached a `stage` to `path`, as `csv`, `parquet` or `xlsx`."""

    def report(self, ruleset_id: str) -> bytes:
        """A rule set's HTML report."""

    def options(self) -> Options:
        """The names of the options of uploads and jobs."""
