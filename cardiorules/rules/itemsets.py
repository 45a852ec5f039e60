"""Frequent item sets, which a job without an outcome keeps beside its rules."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cardiorules.rules.table import RuleTable, conjoin
from cardiorules.runtime.arrays import Ints
from cardiorules.runtime.values import Json

KINDS = ("frequent", "closed", "maximal")


@dataclass(frozen=True)
class ItemSets:
    """The frequent item sets of a job.

    A set is closed if no larger set is as common, and maximal if no larger set is frequent. Both are judged among
    the sets that were mined, so a set of the greatest size that the job allows is always both.
    """

    rule_table: RuleTable
    """The sets as rules without a consequent, with the columns `count`, `support`, `closed` and `maximal`."""

    def to_bytes(self) -> bytes:
        """The sets in the form in which they are stored."""
        return self.rule_table.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ItemSets":
        """The sets that `to_bytes` stored as `data`."""
        return cls(RuleTable.from_bytes(data))

    def positions(self, kind: str) -> Ints:
        """The positions of the sets of one of the `KINDS`, the commonest first."""
        columns = self.rule_table.columns
        chosen = np.arange(len(self.rule_table)) if kind == "frequent" else np.flatnonzero(columns[kind])
        commonest_first = np.argsort(-columns["count"][chosen], kind="stable")
        return chosen[commonest_first]

    def to_records(self, positions: Ints) -> list[Json]:
        """The sets at these positions, as the API gives them."""
        chosen = self.rule_table.take(positions)
        records = []
        for position, figures in enumerate(pl.DataFrame(chosen.columns).to_dicts()):
            items = chosen.rules.antecedent(position)
            records.append({"text": conjoin(items), "items": [item.to_json() for item in items], **figures})
        return records

    def to_frame(self, kind: str = "frequent") -> pl.DataFrame:
        """A frame of the sets of one of the `KINDS`, the commonest first."""
        chosen = self.rule_table.take(self.positions(kind))
        texts = chosen.texts().str.strip_suffix(" => ")
        return pl.DataFrame({"text": texts, "size": chosen.rules.lengths, **chosen.columns})
