"""A few figures about a column that outlive its table, to tell whether another table's column is on the same scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Value, plain_number
from cardiorules.tables.table import Table

_MOST_CODES = 10
_MOST_DECIMALS = 4
_MOST_ROWS = 50_000
_FEWEST_FOR_PERCENTILES = 20


@dataclass(frozen=True)
class Sketch:
    """What a rule set keeps of a column. It says nothing about a single patient."""

    levels: Sequence[Value] | None = None
    """The categories, or the numbers if they are few and whole, as codes are."""
    percentiles: Sequence[float] | None = None
    """The 5th, 50th and 95th, to three digits."""
    precision: float | None = None
    """The last place to which numbers are written, such as 0.01; 0 if they are not rounded."""
    unit: str | None = None
    """As the file stated it."""


def sketch_of(table: Table, name: str) -> Sketch:
    """The sketch of a table's column. That of identifiers, dates or free text is empty."""
    profile = table.profile(name)
    if profile.role not in ("predictor", "constant") or not table.is_numeric(name):
        return Sketch(levels=profile.levels)
    everything = known_numbers(table, name)
    values = everything[:: 1 + len(everything) // _MOST_ROWS]
    precision = precision_of(values)
    if precision == 1 and len(np.unique(values)) <= _MOST_CODES:
        return Sketch(levels=[plain_number(code) for code in np.unique(everything)], precision=precision)
    if len(values) < _FEWEST_FOR_PERCENTILES:
        return Sketch(precision=precision, unit=profile.unit)
    return Sketch(percentiles=percentiles_of(values), precision=precision, unit=profile.unit)


def known_numbers(table: Table, name: str) -> Floats:
    """A numeric column's values without its gaps."""
    column = table.numbers(name)
    return np.asarray(column.values[column.known])


def percentiles_of(values: Floats) -> list[float]:
    """The `percentiles` of a sketch of these numbers."""
    return [float(f"{value:.3g}") for value in np.quantile(values, [0.05, 0.5, 0.95])]


def precision_of(values: Floats) -> float:
    """The `precision` of a sketch of these numbers."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(values.round(decimals), values, rtol=1e-12, atol=0):
            return float(f"1e-{decimals}")
    return 0.0
