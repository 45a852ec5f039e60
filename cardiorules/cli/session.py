"""A command's steps, with progress on standard error and results on standard output."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import orjson

from cardiorules.cli import display
from cardiorules.cli.display import messages
from cardiorules.cli.failures import printable
from cardiorules.cli.flags import STAGES
from cardiorules.cli.hints import Options, names_options, with_flags
from cardiorules.cli.host import Host, RefusedError
from cardiorules.results.wording.notices import Note, in_order
from cardiorules.results.wording.numbers import as_opening, counted
from cardiorules.results.wording.study import Study
from cardiorules.runtime.files import written_whole
from cardiorules.runtime.values import Json

_RULES_SHOWN = 20
_RETESTED_SHOWN = 1000
_LONGEST_NAME = 200


class Session:
    """The steps of `demo` and `mine`. Each calls the `host` and tells the user."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.is_retest = False
        """Whether the steps have come to the second job, whose options have flags of their own."""
        self._told: set[Note] = set()
        self._shown_datasets: set[str] = set()

    def upload(self, table: Path | bytes, label: str, options: Mapping[str, Any] | None = None) -> Json:
        """Upload a table, print what was read, and return the dataset.

        Args:
            table: A file's path or its bytes.
            label: What to call it on the terminal and in the report.
            options: The upload's query parameters.
        """
        name = printable(label)[:_LONGEST_NAME]
        with self._errors_with_flags(is_about_upload=True), messages.status("Reading"):
            dataset = self.host.upload(table, {"name": name, **(options or {})})
        if self.is_retest:
            display.print_gap()
        display.print_dataset(dataset, label)
        return dataset

    def mine(self, dataset: Json, spec: Json) -> Json:
        """Run a job with the options `spec` on the dataset, and return its rule set. Ctrl-C cancels the job."""
        try:
            with self._errors_with_flags(is_about_upload=False):
                return self._mine_with_progress_bar(dataset, spec)
        except click.ClickException:
            # How the file was read may be why the job failed.
            self._tell(in_order(dataset["warnings"]), "Note", dataset)
            raise

    def show(self, ruleset: Json, dataset: Json) -> None:
        """Print a `ruleset` of a `dataset`: the warnings that change its meaning, its findings, and other notes."""
        study = Study(ruleset)
        notes = in_order([*dataset["warnings"], *ruleset["warnings"]])
        if dataset["id"] in self._shown_datasets and study.replication:
            notes = _of_a_retest_in_one_table(notes)
        self._shown_datasets.add(dataset["id"])
        limit = _RETESTED_SHOWN if study.replication else _RULES_SHOWN
        rules, total = self.host.first_rules(ruleset["id"], _main_stage(study), limit)

        self._tell([note for note in notes if note.is_grave], "Warning", dataset)
        display.print_study(study, rules, total, self._untested(study))
        self._tell([*notes, *_advice(study, notes)], "Note", dataset)

    def _untested(self, study: Study) -> dict[str, list[str]]:
        """By its id, each earlier finding that could not be carried over: its heading, and then the reason."""
        findings = [one for one in study.replication["findings"] if not one["new"]] if study.replication else []
        if not study.replication or not findings:
            return {}
        # Only the first rule set has words for columns that this table lacks.
        headings = {}
        with suppress(RefusedError):
            first, _ = self.host.first_rules(study.replication["ruleset_id"], "shortlist", _RETESTED_SHOWN)
            headings = {rule["id"]: as_opening(rule["words"]["conditions"]) for rule in first}
        return {
            one["first"]["id"]: [
                headings.get(one["first"]["id"], one["first"]["text"]),
                *self._with_flags(one["reason"], is_about_upload=False),
            ]
            for one in findings
        }

    def save_rules(self, ruleset: Json, path: Path, stage: str | None) -> None:
        """Write the rules of a `ruleset` that reached a `stage` to `path`, in the format that its suffix names.

        Without a stage, a workbook has the findings, and any other file has all the rules.
        """
        file_format = path.suffix.lower().removeprefix(".")
        chosen = stage or (_main_stage(Study(ruleset)) if file_format == "xlsx" else "tested")
        with messages.status("Writing"):
            if file_format == "json":
                self._write_json(ruleset, path, chosen)
            else:
                self.host.export(ruleset["id"], chosen, file_format, path)
        _, written = self.host.first_rules(ruleset["id"], chosen, 1)
        sentence = f"Wrote {counted(written, 'rule')} to {printable(path)}."
        if stage is None and 0 < (ruleset["funnel"]["shortlist"] or 0) < written:
            sentence += " The findings come first, and --stage shortlist writes only them."
        messages.print(sentence, soft_wrap=True)

    def save_report(self, ruleset: Json, path: Path) -> None:
        """Write a rule set's HTML report to `path`."""
        path.write_bytes(self.host.report(ruleset["id"]))
        messages.print(f"Wrote {printable(path)}")

    def _tell(self, notes: Sequence[Note], label: str, dataset: Json) -> None:
        """Print those of the `notes` that have not been printed yet."""
        about_upload = in_order(dataset["warnings"])
        untold = [note for note in notes if note not in self._told]
        self._told.update(untold)
        display.print_notes([self._with_flags(note.message, note in about_upload) for note in untold], label)

    def _with_flags(self, message: str, is_about_upload: bool) -> list[str]:
        if not names_options(message):
            return [message]
        return with_flags(message, self._options, is_about_upload, self.is_retest)

    @cached_property
    def _options(self) -> Options:
        return self.host.options()

    @contextmanager
    def _errors_with_flags(self, is_about_upload: bool) -> Iterator[None]:
        """End the command if the host refuses its input, and say which flags would mend that."""
        try:
            yield
        except RefusedError as error:
            lines = self._with_flags(str(error), is_about_upload)
            raise click.ClickException("\n".join(map(printable, lines))) from None

    def _mine_with_progress_bar(self, dataset: Json, spec: Json) -> Json:
        if not messages.is_terminal:
            return self.host.mine(dataset["id"], spec, lambda _step, _fraction: None)
        # This import is slow, and a script has no use for it.
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = [SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()]
        with Progress(*columns, console=messages, transient=True) as bar:
            task = bar.add_task("", total=1)

            def update_bar(step: str, fraction: float) -> None:
                bar.update(task, completed=fraction, description=f"{spec['algorithm']}: {step}")

            return self.host.mine(dataset["id"], spec, update_bar)

    def _write_json(self, ruleset: Json, path: Path, stage: str) -> None:
        """Write the rules as they arrive, since there may be millions."""
        with written_whole(path) as file:
            file.write(b"[")
            for position, rule in enumerate(self.host.all_rules(ruleset["id"], stage)):
                if position > 0:
                    file.write(b",\n")
                file.write(orjson.dumps(rule))
            file.write(b"]\n")


def _of_a_retest_in_one_table(notes: Sequence[Note]) -> list[Note]:
    """The `notes` where both cohorts are rows of one table. Its columns need no matching, but patients may recur."""
    kept = [note for note in notes if note.code != "matched-by-name"]
    if not any(note.code == "repeated-patients" for note in notes):
        return kept
    message = "This table has several rows a patient. If these rows are of the mined patients, they confirm nothing."
    return [Note("same-patients", message), *kept]


def _advice(study: Study, notes: Sequence[Note]) -> list[Note]:
    """What another flag would add to a `study`, where its `notes` do not say so."""
    advice = []
    # After its first sentence, the reason for having no score says how to get one.
    remedy = (study.ruleset["framingham"].get("reason") or "").partition(". ")[2]
    if names_options(remedy) and not any(note.message in remedy or remedy in note.message for note in notes):
        advice.append(Note("no-risk", remedy))
    if study.follow_up and study.spec["outcome"]["unit"] is None:
        advice.append(Note("no-unit", "The unit of follow-up time is not known. State it, as in --time-unit days."))
    return advice


def _main_stage(study: Study) -> str:
    """The stage of the rules that answer a job: all that it was given, or else the last stage that it ran."""
    if study.is_given:
        return "tested"
    return [stage for stage in STAGES if study.funnel[stage] is not None][-1]
