"""The result of a job, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.frames import to_frame
from cardiorules.results.records import to_records
from cardiorules.rules.itemsets import ItemSets
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.values import Json
from cardiorules.stats.measures import BASIC_MEASURES

PARTS: dict[str, tuple[str, Any]] = {
    "rule_table": ("rules.parquet", RuleTable),
    "vocabulary": ("vocabulary.json", Vocabulary),
    "tree": ("tree.json", TreeView),
    "measure_tree": ("measure-tree.json", TreeView),
    "itemsets": ("itemsets.parquet", ItemSets),
    "classifier": ("classifier.parquet", Voter),
}
"""Each part's file, and the type whose `to_bytes` and `from_bytes` write and read it."""


@dataclass(frozen=True, repr=False)
class RuleSet:
    summary: dict[str, Any]
    """What `GET /v1/rulesets/{id}` shows: the filled-in spec, family size, funnel, risk model and warnings."""
    rule_table: RuleTable
    vocabulary: Vocabulary
    tree: TreeView | None = None
    measure_tree: TreeView | None = None
    itemsets: ItemSets | None = None
    classifier: Voter | None = None

    def __len__(self) -> int:
        return len(self.rule_table)

    def __repr__(self) -> str:
        return f"<RuleSet {self.summary['funnel']}>"

    def to_frame(self, measures: Sequence[str] = BASIC_MEASURES, details: bool = False) -> pl.DataFrame:
        """A row a rule, best first. `details` gives `id` and `text` for `antecedent`, and adds intervals."""
        return to_frame(self.rule_table, measures, details)

    def to_records(self, limit: int | None = None) -> list[Json]:
        """The best rules, in the API's shape."""
        return to_records(self.rule_table.take(slice(limit)))

    def to_files(self) -> dict[str, bytes]:
        parts = {file: getattr(self, name) for name, (file, _) in PARTS.items()}
        return {file: part.to_bytes() for file, part in parts.items() if part is not None}

    @classmethod
    def from_files(cls, summary: dict[str, Any], files: Mapping[str, bytes]) -> "RuleSet":
        return cls(
            summary, **{name: kind.from_bytes(files[file]) for name, (file, kind) in PARTS.items() if file in files}
        )
