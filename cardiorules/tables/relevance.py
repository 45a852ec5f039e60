"""How much each column alone says about the outcome."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import entr

from cardiorules.runtime.arrays import Codes, Ints
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

_BINS = 10
_SCREENED_ROWS = 5000


def crosstab(column: Column, rows: Ints, labels: Codes, classes: int, bins: int = 4) -> Ints:
    """Rows with a known value, by level or quantile bin, and by class."""
    part = column.with_values(column.values[rows])
    values, labels = part.values[part.known], labels[rows][part.known]
    if column.levels is None and len(values):
        ordered = np.sort(values)
        edges = ordered[len(values) * np.arange(bins) // bins]
        # A value that fills several quantiles, such as zero or the end of follow-up, gets a bin of its own.
        tied = edges[1:][(edges[1:] == edges[:-1]) | (edges[1:] == ordered[-1])]
        values = np.searchsorted(np.unique([*edges, *np.nextafter([edges[0], *tied], np.inf)]), values, side="right")
    cells = np.bincount(values.astype(np.int64) * classes + labels)
    return np.pad(cells, (0, -len(cells) % classes)).reshape(-1, classes)


def information_gain(cells: Ints, rows: int) -> float:
    """In bits a row. As in C4.5, rows with a missing value count but gain nothing."""
    return (_nats(cells.sum(axis=0, keepdims=True)) - _nats(cells)) / math.log(2) / rows


def _nats(cells: Ints) -> float:
    return float(entr(cells).sum() - entr(cells.sum(axis=1)).sum())


def giveaway_notices(columns: Iterable[Column], rows: Ints, labels: Codes, classes: int) -> list[Notice]:
    """Columns recorded after the outcome, or derived from it, give rules that are true and useless."""
    rows, notices = rows[:: 1 + len(rows) // _SCREENED_ROWS], []
    for column in columns:
        if _gives_away(crosstab(column, rows, labels, classes, _BINS)):
            message = f"{column.name!r} nearly gives the outcome away. If it is not known beforehand, `exclude` it."
            notices.append(Notice("gives-outcome-away", message, column.name))
    return notices


def _gives_away(cells: Ints) -> bool:
    sizes, totals = cells.sum(axis=1, keepdims=True), cells.sum(axis=0)
    before = _nats(totals[np.newaxis])
    # Less a generous allowance for what so many levels would explain by chance.
    explains = before - _nats(cells) - 2 * np.count_nonzero(cells) > 0.6 * before
    implies = (cells >= 0.99 * sizes) & (cells >= np.maximum(0.1 * totals, 30)) & (2 * totals <= totals.sum())
    return bool(explains or implies.any())
