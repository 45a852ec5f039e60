"""Rules as a flat frame, and as a Parquet file."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import polars as pl

from cardiorules.rules.column import RuleColumn
from cardiorules.rules.counts import CELLS
from cardiorules.rules.table import RuleTable, conjoin
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES, Measure, find_measure
from cardiorules.stats.sections import all_columns

_RULES_A_SLICE = 8192
_RULES_A_CHUNK = 20_000


def to_frame(rule_table: RuleTable, measures: Sequence[str], details: bool = False) -> pl.DataFrame:
    """A row a rule. Infinite measures stay infinite, and undefined ones are null.

    Args:
        rule_table: The rules.
        measures: The names of the measures to give.
        details: Gives `id` and `text` in place of the list `antecedent`, and adds the intervals.
    """
    rules = rule_table.rules
    if details:
        flat = {"id": pl.Series(rule_table.ids(), dtype=pl.String), "text": rule_table.texts()}
    else:
        conditions = _labelled(rules.antecedents.ravel(), [condition.text for condition in rules.conditions])
        flat = {"antecedent": conditions.reshape(rules.antecedents.shape)}
    flat["consequent"] = _labelled(rules.classes, [conjoin(side) for side in rule_table.consequents])
    flat["conditions"] = pl.Series(rules.lengths)
    flat |= {cell: pl.Series(rule_table.columns[cell]) for cell in CELLS}

    exported = [column for column in all_columns().values() if column.exported and column.kind != "json"]
    derived_numbers = [column for column in exported if column.derive and column.kind == "number"]
    computed = _computed(rule_table, [find_measure(name, "measures") for name in measures], details, derived_numbers)
    flat |= {name: _numbers(values) for name, values in computed.items()}
    for column in exported:
        if column not in derived_numbers:
            flat |= _series_of(rule_table, column)
    return pl.DataFrame(flat)


def _computed(
    rule_table: RuleTable, measures: Sequence[Measure], with_intervals: bool, columns: Sequence[RuleColumn]
) -> dict[str, Floats]:
    """The numbers that are not stored, computed in slices that stay in the cache."""
    block = np.empty((0, 0))
    for start in range(0, max(len(rule_table), 1), _RULES_A_SLICE):
        part = rule_table.take(slice(start, start + _RULES_A_SLICE))
        counts = part.counts
        values = {measure.name: measure.of(counts) for measure in measures}
        if with_intervals:
            for name, (low, high) in intervals(counts).items():
                values |= {f"{name}_low": low, f"{name}_high": high}
        for column in columns:
            if arrays := part.get(column):
                values[column.name] = arrays[0]
                # A later column may derive from this one.
                part = part.adding({column: arrays})

        if start == 0:
            # One block for all, which the system maps at once.
            block = np.empty((len(values), len(rule_table)))
        np.stack(list(values.values()), out=block[:, start : start + len(part)])
    return dict(zip(values, block, strict=True))


def _series_of(rule_table: RuleTable, column: RuleColumn) -> dict[str, pl.Series]:
    arrays = rule_table.get(column)
    if arrays is None:
        return {}
    if column.labels:
        return {column.name: _labelled(arrays[0], column.labels(rule_table))}
    if column.kind == "flag":
        return {column.name: pl.Series(arrays[0] > 0).set(pl.Series(arrays[0] < 0), None)}
    series = map(_numbers, arrays)
    if column.kind in ("count", "counts"):
        # A count that some rules lack is stored as a float, for the sake of its NaN.
        series = map(_whole_numbers, series)
    return dict(zip(column.flat_names, series, strict=True))


def _whole_numbers(series: pl.Series) -> pl.Series:
    return series.cast(pl.Int64) if series.dtype.is_float() else series


def _numbers(values: Array) -> pl.Series:
    # Looking for a NaN is quicker than building a mask that turns out empty.
    has_nan = values.dtype.kind == "f" and bool(np.isnan(values.max(initial=0)))
    return pl.Series(values, nan_to_null=has_nan)


def _labelled(codes: Array, names: Sequence[str]) -> pl.Series:
    """The name of each code; null where it is -1."""
    position = {name: number for number, name in enumerate(dict.fromkeys(names))}
    if len(position) < len(names):
        codes = np.array([*map(position.get, names), -1])[codes]
    # polars keeps an Enum in the narrowest unsigned type that has a value to spare. As that type, -1 is out of range.
    physical = np.min_scalar_type(len(position))
    return pl.Series(codes.astype(physical)).cat.to(pl.Enum(list(position)), strict=False)


def export_chunks(rule_table: RuleTable, positions: Array) -> Iterator[pl.DataFrame]:
    """The rules at these positions with all their figures, a frame at a time."""
    for start in range(0, max(len(positions), 1), _RULES_A_CHUNK):
        chunk = rule_table.take(positions[start : start + _RULES_A_CHUNK])
        yield to_frame(chunk, list(MEASURES), details=True)


def write_parquet(rule_table: RuleTable, positions: Array, file: IO[bytes]) -> None:
    """Write the rules at these positions to an open file, without holding them all as a frame."""
    schema = next(export_chunks(rule_table, positions[:0])).schema
    source = pl.io.plugins.register_io_source(lambda *_: export_chunks(rule_table, positions), schema=schema)
    source.sink_parquet(file)
