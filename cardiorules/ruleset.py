"""The result of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cardiorules.matching.vocabulary import Vocabulary
from cardiorules.rules.frames import to_frame
from cardiorules.rules.measures import BASIC_MEASURES
from cardiorules.rules.records import Record, to_records
from cardiorules.rules.table import RuleTable
from cardiorules.trees.view import TreeView

RULES_FILE, VOCABULARY_FILE = "rules.parquet", "vocabulary.json"
TREE_FILE, MEASURE_TREE_FILE = "tree.json", "measure-tree.json"


@dataclass(frozen=True, repr=False)
class RuleSet:
    table: RuleTable
    summary: dict[str, Any]
    """What `GET /v1/rulesets/{id}` shows: the filled-in spec, family size, funnel, risk model and warnings."""
    vocabulary: Vocabulary
    tree: TreeView | None = None
    measure_tree: TreeView | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<RuleSet {self.summary['funnel']}>"

    def to_files(self) -> dict[str, bytes]:
        trees = {TREE_FILE: self.tree, MEASURE_TREE_FILE: self.measure_tree}
        files = {RULES_FILE: self.table.to_parquet(), VOCABULARY_FILE: self.vocabulary.to_bytes()}
        return files | {name: view.to_bytes() for name, view in trees.items() if view}

    def to_frame(self, measures: Sequence[str] = BASIC_MEASURES, details: bool = False) -> pl.DataFrame:
        """A row a rule, best first. `details` gives `id` and `text` for `antecedent`, and adds intervals."""
        return to_frame(self.table, measures, details)

    def to_records(self, limit: int | None = None) -> list[Record]:
        """The best rules, in the API's shape."""
        return to_records(self.table.take(slice(limit)))
