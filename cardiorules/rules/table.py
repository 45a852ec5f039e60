"""The rule table: where every algorithm ends, and what is stored, paged and exported."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson
import polars as pl

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import CELLS, Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array, Floats, Ints
from cardiorules.runtime.values import as_json

FORMAT_VERSION = 1
STAGES = ("tested", "significant", "productive", "shortlist")
TESTED, SIGNIFICANT, PRODUCTIVE, SHORTLIST = range(len(STAGES))


@dataclass(frozen=True)
class RuleTable:
    """Rules with their results, an array a result. `rule_table[column]` reads one, stored or derived."""

    rules: Conjunctions
    consequents: Sequence[Sequence[Condition]]
    """What each class in `rules.classes` stands for."""
    columns: dict[str, Array] = field(default_factory=dict)
    """The stored arrays, by their flat names."""
    risk_bands: Sequence[str] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    """JSON that the table's owner stores with it."""
    totals: Ints | None = None
    """By class: the mined patients who have it, and all who could. A rule's counts leave out the unknown ones."""
    by_finding: Mapping[str, Floats] = field(default_factory=dict)
    """Results that only findings have, by flat name and in the order of their ranks. As columns they would be empty."""

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def nbytes(self) -> int:
        """The memory that its arrays take."""
        return self.rules.antecedents.nbytes + sum(column.nbytes for column in self.columns.values())

    def get(self, column: RuleColumn) -> tuple[Array, ...] | None:
        """A column's arrays, one for each of its flat names; None where these rules do not have it."""
        if column.flat_names[0] in self.columns:
            return tuple(self.columns[name] for name in column.flat_names)
        if column.flat_names[0] in self.by_finding:
            return tuple(self._spread(self.by_finding[name]) for name in column.flat_names)
        derived = column.derive(self) if column.derive else None
        return None if derived is None else _as_arrays(derived)

    def _spread(self, of_findings: Floats) -> Floats:
        """Each finding's value at its rule's position, and NaN at the others."""
        ranks = self.columns["finding_rank"]
        is_finding = ranks > 0
        values = np.full(len(self), np.nan)
        values[is_finding] = of_findings[ranks[is_finding].astype(np.int64) - 1]
        return values

    def __getitem__(self, column: RuleColumn) -> Array:
        arrays = self.get(column)
        if arrays is None:
            raise KeyError(column.name)
        return arrays[0]

    def __contains__(self, column: RuleColumn) -> bool:
        return self.get(column) is not None

    def adding(self, results: Mapping[RuleColumn, Values]) -> "RuleTable":
        """The same rules with these results too, in place of any that they had under the same names."""
        return replace(self, columns=self.columns | by_flat_name(results))

    @property
    def counts(self) -> Counts:
        """The four counts on the mined rows."""
        return self._counts("", self.columns.get("best_subrule_confidence"))

    @property
    def holdout_counts(self) -> Counts | None:
        """The four counts on the held-out rows, if the job had any."""
        return self._counts("holdout_") if "holdout_n11" in self.columns else None

    @property
    def tested_counts(self) -> Counts:
        """The four counts behind the rules' significance."""
        return self.holdout_counts or self.counts

    def _counts(self, prefix: str, best_subrule_confidence: Floats | None = None) -> Counts:
        n11, n10, n01, n00 = (self.columns[prefix + cell] for cell in CELLS)
        return Counts(n11, n10, n01, n00, best_subrule_confidence)

    def take(self, positions: Array | slice) -> "RuleTable":
        """The rules at these positions, in that order."""
        if isinstance(positions, slice):
            columns = {name: column[positions] for name, column in self.columns.items()}
        else:
            # One block for all columns: the system maps it in large pages, which is much quicker than many small ones.
            block = np.empty((len(self.columns), len(positions)), np.int64)
            columns = {}
            for room, (name, column) in zip(block, self.columns.items(), strict=True):
                target = room.view(column.dtype)[: len(positions)]
                columns[name] = column.take(positions, out=target, mode="wrap")
        return replace(self, rules=self.rules.take(positions), columns=columns)

    def only(self, position: int) -> "RuleTable":
        """The one rule at this position."""
        return self.take(slice(position, position + 1))

    def ids(self) -> list[str]:
        """Each rule's id. It is a sum of fingerprints, so it depends on the conditions of both sides alone."""
        rules = self.rules.compact()
        # The last entry is for the padding, -1.
        of_condition = np.array([*(condition.fingerprint("if") for condition in rules.conditions), 0], np.uint64)
        of_class = np.array(
            [sum(condition.fingerprint("then") for condition in side) % 2**64 for side in self.consequents], np.uint64
        )
        sums = of_condition[rules.antecedents].sum(axis=1) + of_class[rules.classes]
        return [f"{value:016x}" for value in sums.tolist()]

    def texts(self) -> pl.Series:
        """Each rule written out, as in `age >= 55 and smoker = 1 => chd = 1`."""
        rules = self.rules if len(self.rules.conditions) < len(self) else self.rules.compact()
        words = [condition.text for condition in rules.conditions]
        # The first entry is for the padding, -1.
        as_first = pl.Series(["", *words])
        as_later = pl.Series(["", *(f" and {word}" for word in words)])
        endings = pl.Series([f" => {conjoin(consequent)}" for consequent in self.consequents], dtype=pl.String)

        parts = []
        for position, conditions in enumerate(rules.antecedents.T):
            wording = as_later if position else as_first
            parts.append(wording.gather((conditions + 1).view(np.uint32)))
        parts.append(endings.gather(rules.classes.view(np.uint32)))
        return pl.select(text=pl.concat_str(parts)).to_series()

    def to_bytes(self) -> bytes:
        """The stored form: Parquet, with the conditions in its metadata."""
        frame = pl.DataFrame({"antecedent": self.rules.antecedents, "class": self.rules.classes, **self.columns})
        legend = {
            "format_version": FORMAT_VERSION,
            "conditions": as_json(self.rules.conditions),
            "consequents": as_json(self.consequents),
            "risk_bands": self.risk_bands,
            "notes": self.notes,
            "totals": None if self.totals is None else self.totals.tolist(),
            "by_finding": {name: values.tolist() for name, values in self.by_finding.items()},
        }
        buffer = io.BytesIO()
        frame.write_parquet(buffer, compression="lz4", metadata={"cardiorules": orjson.dumps(legend).decode()})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "RuleTable":
        """Read what `to_bytes` wrote."""
        legend = orjson.loads(pl.read_parquet_metadata(io.BytesIO(data))["cardiorules"])
        columns = {series.name: series.to_numpy(writable=True) for series in pl.read_parquet(data)}
        conditions = [Condition.from_json(condition) for condition in legend["conditions"]]
        consequents = [[Condition.from_json(condition) for condition in side] for side in legend["consequents"]]
        antecedents = np.ascontiguousarray(columns.pop("antecedent"))
        rules = Conjunctions(conditions, antecedents, columns.pop("class"))
        totals = None if legend.get("totals") is None else np.array(legend["totals"], np.int64).reshape(-1, 2)
        by_finding = {name: np.array(values, np.float64) for name, values in legend.get("by_finding", {}).items()}
        return cls(rules, consequents, columns, legend["risk_bands"], legend["notes"], totals, by_finding)


def by_flat_name(results: Mapping[RuleColumn, Values]) -> dict[str, Array]:
    """Each array of some results, under its flat name."""
    arrays: dict[str, Array] = {}
    for column, values in results.items():
        arrays.update(zip(column.flat_names, _as_arrays(values), strict=True))
    return arrays


def _as_arrays(values: Values) -> tuple[Array, ...]:
    return values if isinstance(values, tuple) else (values,)


def conjoin(conditions: Iterable[Condition]) -> str:
    """Conditions written out with `and` between them."""
    return " and ".join(condition.text for condition in conditions)
