"""This process as the host of a command's jobs. Nothing is stored, and no port is opened."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, cast

import psutil

from cardiorules.backend.settings import Settings, only_about_jobs
from cardiorules.cli.compiling import compiling_trees_meanwhile
from cardiorules.cli.display import messages
from cardiorules.cli.failures import plainly
from cardiorules.cli.hints import Options
from cardiorules.cli.host import Host, RefusedError
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.errors import BudgetError, InputError
from cardiorules.pipeline import run
from cardiorules.predict.jobs import JOB_READER, read_job
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.readers.dataset import describe_dataset, without_other_outcomes
from cardiorules.readers.options import load_options
from cardiorules.readers.registry import FORMAT_NAMES
from cardiorules.results.csv_export import csv_chunks
from cardiorules.results.frames import write_parquet
from cardiorules.results.records import to_records
from cardiorules.results.ruleset import RuleSet
from cardiorules.results.selection import Selection, select
from cardiorules.results.summary import Summary
from cardiorules.results.words import Words
from cardiorules.runtime.arrays import Ints
from cardiorules.runtime.compiled import noticing_compilation
from cardiorules.runtime.files import written_whole
from cardiorules.runtime.runner import Progress, running
from cardiorules.runtime.values import Json
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.plan import EarlierJob
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table

_COMPILING = "Compiling for this machine, which is needed only once."
_NEEDS_A_SERVICE = "This names something that a service has stored. Give its address with --url."
_RULES_A_CHUNK = 1000
_WATCH_SECONDS = 0.1


class LocalHost(Host):
    """The `Host` that calls the library, within the budgets of its `settings`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._datasets: dict[str, tuple[Table, Json]] = {}
        self._rulesets: dict[str, RuleSet] = {}

    def upload(self, table: Path | bytes, options: Mapping[str, Any]) -> Json:
        given = {name: _alone_if_single(values) for name, values in options.items()}
        name = given.pop("name")
        with _refusals():
            reading = Reading(load_options(given, FORMAT_NAMES, field=""))
            if self._settings.fhir_codes:
                reading.code_lists = load_terminology(self._settings.fhir_codes)
            patients = reading.as_table(read_table(table.read_bytes() if isinstance(table, Path) else table, reading))
            dataset = {"id": uuid.uuid4().hex, "name": name, **describe_dataset(patients, reading)}
        self._datasets[dataset["id"]] = patients, dataset
        return dataset

    def mine(self, dataset_id: str, spec: Json, progress: Callable[[str, float], None]) -> Json:
        table, dataset = self._datasets[dataset_id]
        with _refusals(), running(self._settings.threads, self._within_budget(progress)) as runner:
            runner.step("preparing", until=0.05)
            job = read_job(without_other_outcomes(dataset, spec))
            if job.algorithm.linked_tables:
                raise InputError("links", _NEEDS_A_SERVICE)
            with compiling_trees_meanwhile() if job.review and runner.threads > 1 else nullcontext():
                ruleset = run(make_plan(table, job, {}, self._earlier_job(job.algorithm)), runner)
        ruleset_id = uuid.uuid4().hex
        origin = {"id": ruleset_id, "dataset_id": dataset_id, "created_at": datetime.now(UTC).isoformat()}
        summary = cast(Summary, origin | dict(ruleset.summary))
        self._rulesets[ruleset_id] = replace(ruleset, summary=summary).named(dataset["name"])
        return self._words(ruleset_id).on_summary()

    def _within_budget(self, progress: Progress) -> Progress:
        started = time.monotonic()
        process = psutil.Process()
        last_look = started

        def watch(step: str, fraction: float) -> None:
            nonlocal last_look
            if time.monotonic() - last_look < _WATCH_SECONDS:
                return
            last_look = time.monotonic()
            if excess := self._settings.describe_excess(last_look - started, process.memory_info().rss):
                raise BudgetError("job", excess)
            progress(step, fraction)

        return watch

    def _earlier_job(self, algorithm: Algorithm) -> EarlierJob | None:
        if algorithm.earlier_ruleset is None:
            return None
        if algorithm.earlier_ruleset not in self._rulesets:
            raise InputError(algorithm.earlier_option, _NEEDS_A_SERVICE)
        return self._rulesets[algorithm.earlier_ruleset].as_earlier_job()

    def first_rules(self, ruleset_id: str, stage: str, limit: int) -> tuple[list[Json], int]:
        positions = self._reaching(ruleset_id, stage)
        records = to_records(self._rulesets[ruleset_id].rule_table.take(positions[:limit]))
        return self._words(ruleset_id).on_rules(records), len(positions)

    def all_rules(self, ruleset_id: str, stage: str) -> Iterator[Json]:
        positions = self._reaching(ruleset_id, stage)
        for start in range(0, len(positions), _RULES_A_CHUNK):
            yield from to_records(self._rulesets[ruleset_id].rule_table.take(positions[start : start + _RULES_A_CHUNK]))

    def export(self, ruleset_id: str, stage: str, file_format: str, path: Path) -> None:
        rule_table = self._rulesets[ruleset_id].rule_table
        positions = self._reaching(ruleset_id, stage)
        if file_format == "xlsx":
            # Its library is slow to import.
            from cardiorules.results.workbook import as_workbook

            with as_workbook(rule_table, positions, rule_table, self._words(ruleset_id)) as workbook:
                path.write_bytes(workbook.read())
            return
        with written_whole(path) as file:
            if file_format == "csv":
                file.writelines(csv_chunks(rule_table, positions))
            else:
                write_parquet(rule_table, positions, file)

    def report(self, ruleset_id: str) -> bytes:
        return self._rulesets[ruleset_id].to_html().encode()

    def options(self) -> Options:
        return Options([option.name for option in fields(ReadOptions)], list(JOB_READER.fields()))

    def _reaching(self, ruleset_id: str, stage: str) -> Ints:
        ruleset = self._rulesets[ruleset_id]
        positions, _ = select(ruleset.rule_table, Selection(stage=stage), ruleset.summary["columns"])
        return positions

    def _words(self, ruleset_id: str) -> Words:
        ruleset = self._rulesets[ruleset_id]
        return Words(ruleset.summary, ruleset.vocabulary)


def _alone_if_single(values: Any) -> Any:
    """The command line gives every option as a list, though most take one value."""
    return values[0] if isinstance(values, list) and len(values) == 1 else values


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RefusedError(str(error)) from None
    except MemoryError:
        raise RefusedError("This machine ran out of memory. Narrow the search.") from None


@contextmanager
def this_process() -> Iterator[Host]:
    """The host that needs no service. An error that the user can mend ends the command with one plain line."""
    tell_once = cache(lambda: messages.print(_COMPILING, style="dim"))
    with plainly(RefusedError), noticing_compilation(tell_once):
        # It stores nothing, so any home will do.
        yield LocalHost(Settings.from_env(only_about_jobs(os.environ) | {"CARDIORULES_HOME": "."}))
