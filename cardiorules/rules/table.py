"""The rule table: where every algorithm ends, and what is stored, paged and exported."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
import orjson
import polars as pl

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import CELLS, Counts, Expected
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
    sparse: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    """Results that few rules have, which as columns would be nearly empty. They go by the column that numbers those
    rules from 1, then by flat name, and then in the order of those numbers."""
    effect_measure: str = "odds_ratio"
    """What the rules' effects are ratios of."""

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
        for numbering, arrays in self.sparse.items():
            if column.flat_names[0] in arrays:
                return tuple(_spread(arrays[name], self.columns[numbering]) for name in column.flat_names)
        derived = column.derive(self) if column.derive else None
        return None if derived is None else _as_arrays(derived)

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

    def numbering(self, column: RuleColumn, positions: Array) -> "RuleTable":
        """The same rules, with those at `positions` numbered from 1 in `column`, and NaN for the rest."""
        numbers = np.full(len(self), np.nan, np.float32)
        numbers[positions] = np.arange(1, len(positions) + 1)
        others = {name: arrays for name, arrays in self.sparse.items() if name != column.name}
        return replace(self.adding({column: numbers}), sparse=others)

    def adding_for(self, numbering: RuleColumn, results: Mapping[RuleColumn, Values]) -> "RuleTable":
        """The same rules with results for just those that have a number in `numbering`, in that order."""
        arrays = {**self.sparse.get(numbering.name, {}), **by_flat_name(results)}
        return replace(self, sparse={**self.sparse, numbering.name: arrays})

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
        expected = None
        if f"{prefix}expected_covered" in self.columns:
            expected = Expected(self.columns[f"{prefix}expected_covered"], self.columns[f"{prefix}expected_others"])
        return Counts(n11, n10, n01, n00, best_subrule_confidence, expected)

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
        sums: Array = of_condition[rules.antecedents].sum(axis=1) + of_class[rules.classes]
        return sums.astype(">u8").tobytes().hex(" ", bytes_per_sep=8).split()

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
        # A condition that no rule uses may name one patient's value.
        rules = replace(self.rules, sides=None).compact()
        frame = pl.DataFrame({"antecedent": rules.antecedents, "class": rules.classes, **self.columns})
        # A sparse result fills the top of a column of its own.
        frame = frame.with_columns(
            _stored(values).extend_constant(None, len(self) - len(values)).alias(f"{numbering}/{name}")
            for numbering, arrays in self.sparse.items()
            for name, values in arrays.items()
        )
        legend = {
            "format_version": FORMAT_VERSION,
            "conditions": as_json(rules.conditions),
            "consequents": as_json(self.consequents),
            "risk_bands": self.risk_bands,
            "notes": self.notes,
            "totals": None if self.totals is None else self.totals.tolist(),
            "effect_measure": self.effect_measure,
        }
        buffer = io.BytesIO()
        frame.write_parquet(buffer, compression="lz4", metadata={"cardiorules": orjson.dumps(legend).decode()})
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "RuleTable":
        """Read what `to_bytes` wrote."""
        return cls.from_file(io.BytesIO(data))

    @classmethod
    def from_file(cls, file: IO[bytes], count: int | None = None) -> "RuleTable":
        """Read the first `count` rules, or all, from a `file` with what `to_bytes` wrote."""
        legend = orjson.loads(pl.read_parquet_metadata(file)["cardiorules"])
        file.seek(0)
        stored = pl.scan_parquet(file)
        names = stored.collect_schema().names()
        dense = stored.select(name for name in names if "/" not in name).slice(0, count).collect()
        # Each column is let go once it is copied, so that the table is never in memory twice.
        columns = {name: dense.drop_in_place(name).to_numpy(writable=True) for name in dense.columns}

        sparse: dict[str, dict[str, Array]] = {}
        for numbering in dict.fromkeys(name.rpartition("/")[0] for name in names if "/" in name):
            highest_number = int(np.nanmax(columns[numbering], initial=0))
            own_names = [name for name in names if name.startswith(f"{numbering}/")]
            results = stored.select(own_names).head(highest_number).collect()
            sparse[numbering] = {series.name.rpartition("/")[2]: _loaded(series.drop_nulls()) for series in results}
        conditions = [Condition.from_json(condition) for condition in legend["conditions"]]
        consequents = [[Condition.from_json(condition) for condition in side] for side in legend["consequents"]]
        antecedents = np.ascontiguousarray(columns.pop("antecedent"))
        rules = Conjunctions(conditions, antecedents, columns.pop("class"))
        totals = None if legend.get("totals") is None else np.array(legend["totals"], np.int64).reshape(-1, 2)
        measure = legend.get("effect_measure", "odds_ratio")
        return cls(rules, consequents, columns, legend["risk_bands"], legend["notes"], totals, sparse, measure)


def _spread(values: Array, numbers: Array) -> Array:
    """Each value at the position that has its number. The other positions get the null of the values' type."""
    has_value = numbers > 0
    null = {"O": None, "i": -1}.get(values.dtype.kind, np.nan)
    spread = np.full(len(numbers), null, values.dtype)
    spread[has_value] = values[numbers[has_value].astype(np.int64) - 1]
    return spread


def _stored(values: Array) -> pl.Series:
    if values.dtype == object:
        return pl.Series([orjson.dumps(value).decode() for value in values], dtype=pl.String)
    return pl.Series(values)


def _loaded(series: pl.Series) -> Array:
    return as_objects(map(orjson.loads, series)) if series.dtype == pl.String else series.to_numpy()


def as_objects(values: Iterable[Any]) -> Array:
    """JSON values as the array of a column of the kind `json`."""
    return np.fromiter(values, object)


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
