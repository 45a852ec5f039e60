"""From the flags of `cardiorules mine` to the body of a job."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from cardiorules.cli.conditions import read_columns, read_condition, read_outcome
from cardiorules.runtime.values import Json


@dataclass(frozen=True)
class JobFlags:
    """The flags that become options of the job, as they were typed."""

    outcome: Sequence[str]
    time: Sequence[str]
    horizon: float | None
    time_unit: str | None
    competing: str | None
    adjust_for: Sequence[str]
    by: str | None
    where: Sequence[str]
    from_ruleset: str | None
    algorithm: str
    exclude: Sequence[str]
    holdout: float | None
    options: Sequence[tuple[str, str]]

    def check(self, has_service: bool) -> None:
        """Refuse flags that cannot go together, before any time is spent on starting a service."""
        if not self.time and (self.horizon is not None or self.time_unit or self.competing):
            raise click.UsageError("--horizon, --time-unit and --competing need --time COLUMN.")
        if self.time and not self.outcome:
            raise click.UsageError("--time needs --outcome COLUMN=VALUE.")
        if self.from_ruleset and not has_service:
            raise click.UsageError("--from-ruleset needs the --url of the service that has it. Or use --retest FILE.")

    def to_json(self, dataset: Json) -> Json:
        """The job on a dataset, which tells where a column's name ends and an operator begins."""
        job: Json = {"algorithm": self.algorithm, "exclude": list(self.exclude)}
        if self.from_ruleset:
            job |= {"algorithm": "given", "from_ruleset": self.from_ruleset}
        has_baskets = any(column["type"] == "items" for column in dataset["columns"])
        if self.outcome:
            job["outcome"] = read_outcome(self.outcome, dataset) | self._follow_up(dataset)
        elif not (self.options or has_baskets or self.from_ruleset):
            raise click.UsageError("Name what to predict with --outcome COLUMN[=VALUE].")

        if self.where:
            job["where"] = [read_condition(text, dataset) for text in self.where]
        if self.adjust_for:
            job["adjust_for"] = read_columns(self.adjust_for, dataset)
        if self.by:
            job["by"] = self.by
        if self.holdout is not None:
            job["holdout"] = self.holdout
        return job | {name: _json_or_text(text) for name, text in self.options}

    def _follow_up(self, dataset: Json) -> Json:
        if not self.time:
            return {}
        competing = read_condition(self.competing, dataset) if self.competing else None
        times = read_columns(self.time, dataset)
        return {"time": times, "horizon": self.horizon, "unit": self.time_unit, "competing": competing}


def retest_of(ruleset: Json, where: Sequence[str], dataset: Json) -> Json:
    """The job that tests a rule set's findings again on a dataset, or on its rows that meet the typed `where`."""
    job: Json = {"algorithm": "given", "from_ruleset": ruleset["id"]}
    if where:
        job["where"] = [read_condition(text, dataset) for text in where]
    return job


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
