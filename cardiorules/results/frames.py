"""Rules as a flat frame, and as the files made from it."""

import io
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import polars as pl

from cardiorules.rules.counts import CELLS
from cardiorules.rules.table import STAGES, TESTED, RuleTable, conjoin
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES, Measure, find_measure

_RULES_A_SLICE = 8192
_RULES_A_CHUNK = 20_000
_INTERNAL = {*CELLS, "log_p", "p_adjusted", "stage", "risk_band", "best_subrule_confidence"}


def to_frame(table: RuleTable, measures: Sequence[str], details: bool = False) -> pl.DataFrame:
    """Infinite measures stay infinite, and undefined ones are null. `details` gives id, text and intervals."""
    columns, derived = table.columns, _derived(table, [find_measure(name, "measures") for name in measures], details)
    if details:
        flat = {"id": pl.Series(table.ids(), dtype=pl.String), "text": table.texts()}
    else:
        conditions = _labelled(table.rules.antecedents.ravel(), [c.text for c in table.rules.conditions])
        flat = {"antecedent": conditions.reshape(table.rules.antecedents.shape)}
    flat["consequent"] = _labelled(table.rules.classes, [conjoin(side) for side in table.consequents])
    flat["conditions"] = pl.Series(table.rules.lengths)
    flat |= {cell: pl.Series(columns[cell]) for cell in CELLS}
    flat |= {name: _series(values) for name, values in derived.items()}
    flat["significant"] = pl.Series(columns["stage"] > TESTED).set(flat["p_adjusted"].is_null(), None)
    flat["stage"] = _labelled(columns["stage"], STAGES)
    flat |= {name: _series(values) for name, values in columns.items() if name not in _INTERNAL}
    if "risk_band" in columns:
        flat["risk_band"] = _labelled(columns["risk_band"], table.risk_bands)
    return pl.DataFrame(flat)


def _derived(table: RuleTable, measures: Sequence[Measure], details: bool) -> dict[str, Floats]:
    """Computed in slices that stay in the cache, into one block that the system maps at once."""
    block = np.empty((0, 0))
    for start in range(0, max(len(table), 1), _RULES_A_SLICE):
        part = table.take(slice(start, start + _RULES_A_SLICE))
        counts = part.counts
        values = {measure.name: measure.of(counts) for measure in measures}
        for name, (low, high) in intervals(counts).items() if details else ():
            values |= {f"{name}_low": low, f"{name}_high": high}
        values |= part.significance()
        block = np.empty((len(values), len(table))) if start == 0 else block
        np.stack(list(values.values()), out=block[:, start : start + len(part)])
    return dict(zip(values, block, strict=True))


def _series(values: Array) -> pl.Series:
    return pl.Series(values, nan_to_null=values.dtype.kind == "f" and bool(np.isnan(values.max(initial=0))))


def _labelled(codes: Array, names: Sequence[str]) -> pl.Series:
    """Null where the code is -1."""
    distinct = {name: at for at, name in enumerate(dict.fromkeys(names))}
    if len(distinct) < len(names):
        codes = np.array([*map(distinct.get, names), -1])[codes]
    physical = np.uint8 if len(distinct) < 2**8 else np.uint16 if len(distinct) < 2**16 else np.uint32
    return pl.Series(codes.astype(physical)).cat.to(pl.Enum(list(distinct)), strict=False)


def _chunks(table: RuleTable, rules: Array) -> Iterator[pl.DataFrame]:
    for start in range(0, max(len(rules), 1), _RULES_A_CHUNK):
        yield to_frame(table.take(rules[start : start + _RULES_A_CHUNK]), list(MEASURES), details=True)


def csv_chunks(table: RuleTable, rules: Array) -> Iterator[bytes]:
    # A spreadsheet runs a cell that starts like a formula; an apostrophe keeps it text.
    as_text = pl.col("text", "consequent").cast(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
    for position, frame in enumerate(_chunks(table, rules)):
        # For the same reason, minus infinity is spelt as a number that any reader takes for it.
        unsigned = pl.selectors.float().replace(-np.inf, np.finfo(np.float64).min)
        buffer = io.BytesIO()
        frame.with_columns(as_text, unsigned).write_csv(buffer, include_header=position == 0, quote_style="non_numeric")
        yield buffer.getvalue()


def write_parquet(table: RuleTable, rules: Array, file: IO[bytes]) -> None:
    schema = next(_chunks(table, rules[:0])).schema
    pl.io.plugins.register_io_source(lambda *_: _chunks(table, rules), schema=schema).sink_parquet(file)
