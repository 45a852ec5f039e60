"""Numbers that stand for "unknown", such as 999, -99, or 9 in a flag.

A number is a code only if it is a customary one and also stands apart from the column's other values. So a heart
rate of 99 among those of 97 and 98 stays.
"""

from typing import cast

import numpy as np
import polars as pl

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.errors import listed
from cardiorules.readers.numbers import tidy_numbers
from cardiorules.readers.reading import Reading
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.values import loose_key, plain_number
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.naming import names_an_identifier
from cardiorules.tables.notices import Notice

_NINES = {10**digits - 1 for digits in range(1, 9)} | {9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99}
_COMPANIONS = {
    7,
    8,
    77,
    88,
    97,
    98,
    777,
    888,
    997,
    998,
    7777,
    8888,
    9997,
    9998,
    77777,
    88888,
    99997,
    99998,
    88.8,
    888.8,
}
"""Surveys use these beside the nines, for "refused" and "does not apply"."""
HIGH_CODES = frozenset(_NINES | _COMPANIONS)
LOW_CODES = frozenset({-1, *(-code for code in HIGH_CODES)})
_CODES_AMONG_VALUES = (999, 9999)
"""These are sought even where true values go higher."""

_FEWEST_ROWS = 8
_FEWEST_IN_A_HEAP = 3
_SAMPLE_ROWS = 5000
_LEAST_HIGH_CODE = min(*HIGH_CODES, *_CODES_AMONG_VALUES)


def without_unknown_codes(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Make the codes for unknown in a table's columns of numbers missing.

    Args:
        frame: The table, with its columns typed.
        reading: Its `not_missing` option names numbers that are real. It is given a notice for each column changed.
    """
    real = {loose_key(value) for value in reading.options.not_missing}
    codes_by_column = {}
    for series in frame:
        if not series.dtype.is_numeric() or not _may_hold_codes(series):
            continue
        if not names_an_identifier(series.name) and series.name != reading.options.basket:
            values, counts = np.unique(series.drop_nulls().to_numpy().astype(np.float64), return_counts=True)
            if codes := [code for code in _find_codes(values, counts) if code not in real]:
                codes_by_column[series.name] = codes
    if not codes_by_column:
        return frame

    # Every job blanks a concept's impossible values itself, unless it is asked to mine the table as it is.
    for binding in map_concepts(reading.as_table(frame)).bindings.values():
        if binding.unit and binding.column in codes_by_column:
            quantity = QUANTITIES[binding.concept]
            low, high = quantity.possible
            factor = quantity.units[binding.unit].factor
            if not any(low <= code * factor <= high for code in codes_by_column[binding.column]):
                del codes_by_column[binding.column]
    return frame.with_columns(_blanked(frame[name], codes, reading) for name, codes in codes_by_column.items())


def _blanked(series: pl.Series, codes: list[float], reading: Reading) -> pl.Series:
    is_code = series.cast(pl.Float64).is_in(codes).fill_null(False)
    reading.notices.append(codes_notice(series.name, codes, int(is_code.sum())))
    # Without a code such as 99.9, the rest may be whole.
    return tidy_numbers(series.set(is_code, None), reading.options)


def codes_notice(name: str, codes: list[float], cells: int) -> Notice:
    """The warning that so many `cells` of the column `name` held `codes`, and were read as missing."""
    shown = [plain_number(code) for code in codes]
    message = (
        f"In {name!r}, {listed(shown)} stands apart from the other values like a code for unknown, so {cells} cells "
        f"were read as missing. `not_missing={shown[0]}` keeps a value that is real."
    )
    return Notice("unknown-codes", message, name)


def _may_hold_codes(series: pl.Series) -> bool:
    """A quick test that most columns fail, which spares counting their values."""
    greatest = cast(float | None, series.max())
    if greatest is None:
        return False
    if series.min() in LOW_CODES:
        return True
    if greatest < _LEAST_HIGH_CODE:
        return False
    sample = series.gather_every(1 + len(series) // _SAMPLE_ROWS).to_numpy()
    if greatest in HIGH_CODES:
        # Where the next number down is there too, and the one below that, this is only the top of a scale.
        neighbours = [greatest - step for step in (1, 2, 3)]
        if not np.isin(neighbours, sample).all():
            return True
    return any(code < greatest and (sample == code).sum() > 0.005 * len(sample) for code in _CODES_AMONG_VALUES)


def _find_codes(values: Floats, counts: Ints) -> list[float]:
    """The codes among a column's distinct `values`, which ascend, given the `counts` of their rows."""
    start = _count_low_codes(values, counts)
    end = len(values) - _count_high_codes(values[start:], counts[start:])
    among = [code for code in _CODES_AMONG_VALUES if _is_a_heap_among(code, values[start:end], counts[start:end])]
    return [*values[:start].tolist(), *map(float, among), *values[end:].tolist()]


def _count_high_codes(values: Floats, counts: Ints) -> int:
    first = len(values)
    while first and values[first - 1] in HIGH_CODES:
        first -= 1
    # The lowest that stands apart from all below it takes those above with it.
    for position in range(max(first, 2), len(values)):
        if _stands_above(values[position:], counts[position:], values[:position], counts[:position]):
            return len(values) - position
    return 0


def _stands_above(codes: Floats, code_counts: Ints, rest: Floats, counts: Ints) -> bool:
    """Whether the least of some possible `codes` lies too far above the `rest` of a column to be one of them."""
    code = codes[0]
    top = rest[-1]
    if counts.sum() < _FEWEST_ROWS:
        return False
    if code < 10 and code % 1 == 0:
        return _stands_above_a_scale(codes, code_counts, rest)
    if code - top <= 3 * np.median(np.diff(rest[-10:])) and code <= 5 * top:
        return False
    lower_quartile, median, upper_quartile = _positive_quartiles(rest, counts)
    # In a long tail, as of costs or enzymes, the greatest value may be several times the next.
    fence = upper_quartile * (upper_quartile / lower_quartile) ** 3
    if code > 5 * top:
        return True
    if code < 100 and _NINES.isdisjoint(codes):
        return False
    if code > fence and code > 1.3 * top:
        return True

    # Nearer than that, it takes a heap of rows where the column's tail has thinned out.
    distance = code - median
    rows_just_below = counts[rest > code - distance / 4].sum()
    is_a_heap = code_counts[0] >= max(_FEWEST_IN_A_HEAP, 0.01 * counts.sum()) and code_counts[0] > rows_just_below
    return bool(is_a_heap and code - top > distance / 10)


def _stands_above_a_scale(codes: Floats, code_counts: Ints, rest: Floats) -> bool:
    """Whether 7, 8 or 9 is a code beside a flag or a short scale. Among many classes or counts, it is one of them."""
    is_a_scale = rest[0] in (0, 1) and bool((np.diff(rest) == 1).all())
    if not is_a_scale:
        return False
    if len(rest) == 2:
        return True
    is_customary = not _NINES.isdisjoint(codes)
    return bool(is_customary and rest[-1] <= 5 and codes[0] - rest[-1] >= 3 and code_counts.sum() >= _FEWEST_IN_A_HEAP)


def _positive_quartiles(values: Floats, counts: Ints) -> Floats:
    is_positive = values > 0
    if not is_positive.any():
        return np.ones(3)
    return np.quantile(values[is_positive], [0.25, 0.5, 0.75], weights=counts[is_positive], method="inverted_cdf")


def _count_low_codes(values: Floats, counts: Ints) -> int:
    end = 0
    while end < len(values) and values[end] in LOW_CODES:
        end += 1
    for count in range(min(end, len(values) - 2), 0, -1):
        if _stands_below(values[:count], counts[count - 1], values[count:], counts[count:]):
            return count
    return 0


def _stands_below(codes: Floats, rows: int, rest: Floats, counts: Ints) -> bool:
    """Whether the greatest of some negative `codes`, which has these `rows`, is no value like the `rest`."""
    code = codes[-1]
    if counts.sum() < _FEWEST_ROWS:
        return False
    if rest[0] < 0:
        return bool(code <= -77 and code < 3 * rest[0])
    if code != -1:
        return bool(code <= -9 or codes[0] <= -9 or rows >= _FEWEST_IN_A_HEAP)
    if len(codes) > 1:
        return True
    # -1 is also a step on scales such as -1, 0, 1, and in a change from baseline.
    if rest[0] - code > 3 * np.median(np.diff(rest[:10])) and rest[0] > 0:
        return True
    rows_up_to_one = counts[(rest > 0) & (rest <= 1)].sum()
    return bool(len(rest) >= 10 and rows >= _FEWEST_IN_A_HEAP and rows > 2 * rows_up_to_one)


def _is_a_heap_among(code: int, values: Floats, counts: Ints) -> bool:
    """Whether far more rows hold `code` than any of the many values around it."""
    rows = counts[values == code].sum()
    around = counts[(values > code / 2) & (values < code * 2) & (values != code)]
    is_common = rows >= max(5, 0.01 * counts.sum())
    return bool(is_common and values[-1] > code and rows > 5 * around.max(initial=1) and len(values) >= 30)
