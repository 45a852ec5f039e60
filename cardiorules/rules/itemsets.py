"""Frequent item sets, which a job without an outcome keeps beside its rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cardiorules.rules.table import RuleTable, conjoin
from cardiorules.runtime.arrays import Ints

KINDS = ("frequent", "closed", "maximal")


@dataclass(frozen=True)
class ItemSets:
    """Closed and maximal are judged among the sets that were mined, so up to their greatest size."""

    rule_table: RuleTable
    """Rules without a consequent, with the columns `count`, `support`, `closed` and `maximal`."""

    def to_bytes(self) -> bytes:
        return self.rule_table.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ItemSets":
        return cls(RuleTable.from_bytes(data))

    def positions(self, kind: str) -> Ints:
        """The commonest first."""
        chosen = (
            np.arange(len(self.rule_table)) if kind == "frequent" else np.flatnonzero(self.rule_table.columns[kind])
        )
        return chosen[np.argsort(-self.rule_table.columns["count"][chosen], kind="stable")]

    def to_records(self, positions: Ints) -> list[dict[str, Any]]:
        part = self.rule_table.take(positions)
        sets = [part.rules.antecedent(at) for at in range(len(part))]
        facts = pl.DataFrame(part.columns).to_dicts()
        return [
            {"text": conjoin(one), "items": [c.to_json() for c in one], **own}
            for one, own in zip(sets, facts, strict=True)
        ]

    def to_frame(self, kind: str = "frequent") -> pl.DataFrame:
        part = self.rule_table.take(self.positions(kind))
        return pl.DataFrame({"text": part.texts().str.strip_suffix(" => "), "size": part.rules.lengths, **part.columns})
