"""The result of a job, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.jobs import read_job
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.findings import findings_frame, leading_rules
from cardiorules.results.frames import to_frame
from cardiorules.results.overview.overview import Overview
from cardiorules.results.records import to_records
from cardiorules.results.summary import Summary
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words
from cardiorules.rules.itemsets import ItemSets
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.values import Json
from cardiorules.stats.measures import BASIC_MEASURES
from cardiorules.study.leaks.screen import Leak
from cardiorules.study.plan import EarlierJob

FORMAT_VERSION = 2
"""Of a stored rule set as a whole: its summary, its files, and what their numbers mean.

In version 1, a patient with a gap in a rule's column was counted among the others, and findings had no figures.
"""


class Part(NamedTuple):
    """How one attribute of a rule set is stored."""

    file: str
    kind: Any
    """The class whose `to_bytes` and `from_bytes` write and read the file."""


PARTS = {
    "rule_table": Part("rules.parquet", RuleTable),
    "vocabulary": Part("vocabulary.json", Vocabulary),
    "tree": Part("tree.json", TreeView),
    "measure_tree": Part("measure-tree.json", TreeView),
    "itemsets": Part("itemsets.parquet", ItemSets),
    "classifier": Part("classifier.parquet", Voter),
    "scorer": Part("scorer.json", Scorer),
    "overview": Part("overview.json", Overview),
}


@dataclass(frozen=True, repr=False)
class RuleSet:
    """What a job found. `len` gives the number of rules."""

    summary: Summary
    """What `GET /v1/rulesets/{id}` shows: the filled-in spec, family size, funnel, risk model and warnings."""
    rule_table: RuleTable
    """Best first."""
    vocabulary: Vocabulary
    tree: TreeView | None = None
    measure_tree: TreeView | None = None
    itemsets: ItemSets | None = None
    classifier: Voter | None = None
    scorer: Scorer | None = None
    """The `additive` classifier. Any other is in `classifier`."""
    overview: Overview | None = None
    """The baseline characteristics and the calibration."""

    def __len__(self) -> int:
        return len(self.rule_table)

    def __repr__(self) -> str:
        return f"<RuleSet {self.summary['funnel']}>"

    def to_frame(self, measures: Sequence[str] = BASIC_MEASURES, details: bool = False) -> pl.DataFrame:
        """A row a rule, best first.

        Args:
            measures: The names of the measures to give. By default, the thirteen basic ones.
            details: Gives `id` and `text` in place of the list `antecedent`, and adds the intervals.
        """
        return to_frame(self.rule_table, measures, details)

    def findings(self) -> pl.DataFrame:
        """A row a finding, in words and with the figures that a paper quotes. For `given`, a row a rule."""
        words = Words(self.summary, self.vocabulary)
        study = Study(words.on_summary())
        return findings_frame(leading_rules(self.rule_table, study, words), study)

    def to_records(self, limit: int | None = None) -> list[Json]:
        """The best `limit` rules, or all, in the shape that the API gives them."""
        return to_records(self.rule_table.take(slice(limit)))

    def to_html(self) -> str:
        """The report, as one HTML page that loads nothing else."""
        # Jinja is imported only by those who ask for a report.
        from cardiorules.results.report.page import render_report

        return render_report(self.summary, self.rule_table, self.vocabulary, self.tree, self.overview)

    def _repr_html_(self) -> str:
        from cardiorules.results.notebook import render_for_notebook

        return render_for_notebook(self.rule_table, Words(self.summary, self.vocabulary), self.to_html())

    def named(self, dataset_name: str | None) -> "RuleSet":
        """The same rule set, with the name by which its report calls the data."""
        return replace(self, summary={**self.summary, "dataset_name": dataset_name})

    def to_files(self) -> dict[str, bytes]:
        """The stored form of everything but the summary, by file name."""
        parts = {part.file: getattr(self, name) for name, part in PARTS.items()}
        return {file: part.to_bytes() for file, part in parts.items() if part is not None}

    @classmethod
    def from_files(cls, summary: Summary, files: Mapping[str, bytes]) -> "RuleSet":
        """Put a rule set together again from its summary and from what `to_files` gave."""
        parts = {name: part.kind.from_bytes(files[part.file]) for name, part in PARTS.items() if part.file in files}
        return cls(summary, **parts)

    def as_earlier_job(self) -> EarlierJob:
        """What a job that extends this rule set, or tests its findings again, reads of it."""
        return EarlierJob(
            spec=read_job(job_behind(self.summary)),
            rule_table=self.rule_table,
            levels=self.vocabulary.levels,
            numeric_columns=self.vocabulary.numeric,
            sketches=self.vocabulary.sketches,
            bindings=self.vocabulary.bindings,
            mined_columns=self.summary["columns"],
            patients=self.summary["cohort"]["mined"] + self.summary["cohort"]["held_out"],
            set_aside=[Leak(**leak) for leak in self.summary["set_aside"]],
            streaming=self.summary.get("streaming"),
            is_first_format=is_first_format(self.summary),
        )


def is_first_format(summary: Summary) -> bool:
    """Whether a rule set was made in format version 1, whose jobs did not have the option `resamples`."""
    return "resamples" not in summary["spec"]


def job_behind(summary: Summary) -> Json:
    """The body of a job that reads the table as the job of this rule set did."""
    job = summary["spec"]
    if is_first_format(summary) and job["missing"] == "keep":
        return job | {"missing": "absent"}
    return job
