"""How much each column alone says about the outcome."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import entr

from cardiorules.runtime.arrays import Array, Codes, Ints
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

_BINS = 10
_SCREENED_ROWS = 5000


def crosstab(column: Column, rows: Ints, labels: Codes, classes: int, bins: int = 4) -> Ints:
    """Count patients by their value in a column and by their class.

    Args:
        column: The column. Patients with no value in it are not counted.
        rows: The table rows to count.
        labels: The class of every table row.
        classes: The number of classes.
        bins: The number of quantile bins for a column of numbers.

    Returns:
        The counts, with a row for each level or bin and a column for each class.
    """
    chosen = column.with_values(column.values[rows])
    known = chosen.known
    groups = chosen.values[known]
    if column.levels is None and len(groups):
        groups = _quantile_bins(groups, bins)
    cells = np.bincount(groups.astype(np.int64) * classes + labels[rows][known])
    short_of_whole_rows = -len(cells) % classes
    return np.pad(cells, (0, short_of_whole_rows)).reshape(-1, classes)


def _quantile_bins(values: Array, bins: int) -> Ints:
    """Each value's bin. The lowest value has a bin of its own, as has one that fills several quantiles or the top one.

    Such values are often special: zero, or the end of follow-up.
    """
    ordered = np.sort(values)
    edges = ordered[len(values) * np.arange(bins) // bins]
    inner_edges = edges[1:]
    tied = inner_edges[(inner_edges == edges[:-1]) | (inner_edges == ordered[-1])]
    just_above = np.nextafter([edges[0], *tied], np.inf)
    return np.searchsorted(np.unique([*edges, *just_above]), values, side="right")


def information_gain(cells: Ints, rows: int) -> float:
    """The information that a column gives about the class, in bits a row.

    Args:
        cells: The column's `crosstab`.
        rows: The number of all rows. As in C4.5, those with a missing value count but gain nothing.
    """
    gained = total_entropy(cells.sum(axis=0, keepdims=True)) - total_entropy(cells)
    return gained / math.log(2) / rows


def total_entropy(cells: Ints) -> float:
    """The entropy of the class within each row of a crosstab, in nats, summed over its patients."""
    return float(entr(cells).sum() - entr(cells.sum(axis=1)).sum())


def giveaway_notices(columns: Iterable[Column], rows: Ints, labels: Codes, classes: int) -> list[Notice]:
    """Warn of columns that nearly give the outcome away.

    Columns recorded after the outcome, or derived from it, give rules that are true and useless.

    Args:
        columns: The columns to screen.
        rows: The mined rows. Of many, an evenly spaced part is screened.
        labels: The class of every table row.
        classes: The number of classes.
    """
    step = 1 + len(rows) // _SCREENED_ROWS
    screened_rows = rows[::step]
    notices = []
    for column in columns:
        cells = crosstab(column, screened_rows, labels, classes, _BINS)
        if _explains_most(cells) or _implies_a_class(cells):
            message = f"{column.name!r} nearly gives the outcome away. If it is not known beforehand, `exclude` it."
            notices.append(Notice("gives-outcome-away", message, column.name))
    return notices


def _explains_most(cells: Ints) -> bool:
    before = total_entropy(cells.sum(axis=0, keepdims=True))
    # A generous allowance for what so many levels would explain by chance.
    by_chance = 2 * np.count_nonzero(cells)
    return bool(before - total_entropy(cells) - by_chance > 0.6 * before)


def _implies_a_class(cells: Ints) -> bool:
    """Whether some level holds a good part of a minority class, and next to nobody else."""
    level_sizes = cells.sum(axis=1, keepdims=True)
    class_sizes = cells.sum(axis=0)
    is_pure = cells >= 0.99 * level_sizes
    is_large = cells >= np.maximum(0.1 * class_sizes, 30)
    is_minority = 2 * class_sizes <= class_sizes.sum()
    return bool((is_pure & is_large & is_minority).any())
