"""The rule table: where every miner ends, and what is stored, paged and exported."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson
import polars as pl

from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import CELLS, Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.significance import chi_square_p

FORMAT_VERSION = 1
STAGES = ("tested", "significant", "productive", "shortlist")
TESTED, SIGNIFICANT, PRODUCTIVE, SHORTLIST = range(len(STAGES))


@dataclass(frozen=True)
class RuleTable:
    rules: Conjunctions
    consequents: Sequence[Sequence[Condition]]
    """What each class in `rules.classes` stands for."""
    columns: dict[str, Array]
    """The four counts, and whatever later steps have added."""
    risk_bands: Sequence[str] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else its owner stores with it."""

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def nbytes(self) -> int:
        return self.rules.antecedents.nbytes + sum(column.nbytes for column in self.columns.values())

    @property
    def counts(self) -> Counts:
        return self._counts("", self.columns.get("best_subrule_confidence"))

    @property
    def holdout_counts(self) -> Counts | None:
        return self._counts("holdout_") if "holdout_n11" in self.columns else None

    @property
    def tested_counts(self) -> Counts:
        return self.holdout_counts or self.counts

    def _counts(self, prefix: str, best_subrule_confidence: Floats | None = None) -> Counts:
        n11, n10, n01, n00 = (self.columns[prefix + cell] for cell in CELLS)
        return Counts(n11, n10, n01, n00, best_subrule_confidence)

    def adding(self, **columns: Array) -> "RuleTable":
        return replace(self, columns=self.columns | columns)

    def take(self, rules: Array | slice) -> "RuleTable":
        if isinstance(rules, slice):
            return replace(self, rules=self.rules.take(rules), columns={n: c[rules] for n, c in self.columns.items()})
        # One block for all columns: the system maps it in large pages, which is much quicker than many small ones.
        block, columns = np.empty((len(self.columns), len(rules)), np.int64), {}
        for room, (name, column) in zip(block, self.columns.items(), strict=True):
            columns[name] = column.take(rules, out=room.view(column.dtype)[: len(rules)], mode="wrap")
        return replace(self, rules=self.rules.take(rules), columns=columns)

    def significance(self) -> dict[str, Floats]:
        chi_square, log_p = MEASURES["chi_squared"].of(self.tested_counts), self.columns["log_p"]
        return {
            "chi_square": chi_square,
            "chi_square_p": chi_square_p(chi_square),
            "p_value": np.exp(log_p),
            "log10_p": log_p / np.log(10),
            "p_adjusted": self.columns["p_adjusted"],
        }

    def ids(self) -> list[str]:
        """A sum of fingerprints, so that an id depends on the conditions of both sides and on nothing else."""
        rules = self.rules.compact()
        sides = [sum(c.fingerprint("then") for c in consequent) % 2**64 for consequent in self.consequents]
        fingerprints = np.array([*(condition.fingerprint("if") for condition in rules.conditions), 0], np.uint64)
        sums = fingerprints[rules.antecedents].sum(axis=1) + np.array(sides, np.uint64)[rules.classes]
        return [f"{value:016x}" for value in sums.tolist()]

    def texts(self) -> pl.Series:
        rules = self.rules if len(self.rules.conditions) < len(self) else self.rules.compact()
        words = [condition.text for condition in rules.conditions]
        first, later = pl.Series(["", *words]), pl.Series(["", *(f" and {word}" for word in words)])
        ends = pl.Series([f" => {conjoin(consequent)}" for consequent in self.consequents], dtype=pl.String)
        parts = [
            (later if position else first).gather((column + 1).view(np.uint32))
            for position, column in enumerate(rules.antecedents.T)
        ]
        return pl.select(text=pl.concat_str([*parts, ends.gather(rules.classes.view(np.uint32))])).to_series()

    def to_bytes(self) -> bytes:
        frame = pl.DataFrame({"antecedent": self.rules.antecedents, "class": self.rules.classes, **self.columns})
        legend = {
            "format_version": FORMAT_VERSION,
            "conditions": [condition.to_json() for condition in self.rules.conditions],
            "consequents": [[condition.to_json() for condition in consequent] for consequent in self.consequents],
            "risk_bands": self.risk_bands,
            "notes": self.notes,
        }
        buffer = io.BytesIO()
        frame.write_parquet(buffer, compression="lz4", metadata={"cardiorules": orjson.dumps(legend).decode()})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "RuleTable":
        legend = orjson.loads(pl.read_parquet_metadata(io.BytesIO(data))["cardiorules"])
        columns = {series.name: series.to_numpy(writable=True) for series in pl.read_parquet(data)}
        conditions = [Condition.from_json(condition) for condition in legend["conditions"]]
        consequents = [[Condition.from_json(condition) for condition in side] for side in legend["consequents"]]
        rules = Conjunctions(conditions, np.ascontiguousarray(columns.pop("antecedent")), columns.pop("class"))
        return cls(rules, consequents, columns, legend["risk_bands"], legend["notes"])


def count_columns(counts: Counts, prefix: str = "") -> dict[str, Array]:
    return {prefix + name: cell for name, cell in zip(CELLS, counts.cells, strict=True)}


def conjoin(conditions: Iterable[Condition]) -> str:
    return " and ".join(condition.text for condition in conditions)
