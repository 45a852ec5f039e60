"""From the flags of `cardiorules mine` to the body of a job."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from cardiorules.cli.conditions import read_columns, read_condition, read_outcome
from cardiorules.cli.overlap import are_apart
from cardiorules.runtime.values import Json

STAGES = ("tested", "significant", "productive", "shortlist")
"""Those of `rules.table`, which is too slow to import for a command's help."""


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
    include: Sequence[str]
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

        if self.include:
            job["include"] = ["*", *read_columns(self.include, dataset)]
        if self.where:
            job["where"] = [read_condition(text, dataset) for text in self.where]
        if self.adjust_for:
            job["adjust_for"] = read_columns(self.adjust_for, dataset)
        if self.by:
            job["by"] = self.by
        if self.holdout is not None:
            job["holdout"] = self.holdout
        return job | _as_options(self.options)

    def _follow_up(self, dataset: Json) -> Json:
        if not self.time:
            return {}
        competing = read_condition(self.competing, dataset) if self.competing else None
        times = read_columns(self.time, dataset)
        return {"time": times, "horizon": self.horizon, "unit": self.time_unit, "competing": competing}


@dataclass(frozen=True)
class RetestFlags:
    """The flags of the second job, which tests the findings of the first again."""

    file: Path | None
    where: Sequence[str]
    options: Sequence[tuple[str, str]]
    reading: Sequence[tuple[str, str]]

    @property
    def is_wanted(self) -> bool:
        """Whether there is a second job."""
        return bool(self.file or self.where)

    def check(self) -> None:
        """Refuse flags that would have no effect."""
        if self.reading and not self.file:
            raise click.UsageError("--retest-read needs --retest FILE.")
        if self.options and not self.is_wanted:
            raise click.UsageError("--retest-set needs --retest FILE or --retest-where CONDITION.")

    def check_rows(self, first_job: Json, dataset: Json) -> None:
        """Refuse to test the findings on rows of a `dataset` that the `first_job` may mine, where they would hold."""
        if self.file or not self.where:
            return
        if not are_apart(first_job.get("where") or [], self._conditions(dataset), dataset):
            raise click.UsageError(
                "--retest-where may choose rows that are mined, and findings hold where they were found. "
                "Keep those rows out with --where on the same column, as in --where 'site!=a' --retest-where site=a."
            )

    def _conditions(self, dataset: Json) -> list[Json]:
        return [read_condition(text, dataset) for text in self.where]

    def to_json(self, ruleset: Json, dataset: Json) -> Json:
        """The job that tests the findings of a `ruleset` on a `dataset`."""
        job: Json = {"algorithm": "given", "from_ruleset": ruleset["id"]}
        conditions = self._conditions(dataset)
        selecting = {condition["column"].casefold() for condition in conditions}
        if conditions:
            # In the same file, a study of women stays one of women when only the site changes.
            earlier = [] if self.file else ruleset["spec"]["where"]
            job["where"] = [one for one in earlier if one["column"].casefold() not in selecting] + conditions
        by = ruleset["spec"]["by"]
        if any(column["name"] == by for column in dataset["columns"]) and by.casefold() not in selecting:
            job["by"] = by
        return job | _as_options(self.options)


def _as_options(pairs: Sequence[tuple[str, str]]) -> Json:
    return {name: _json_or_text(text) for name, text in pairs}


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
