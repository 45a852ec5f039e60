"""The training rows in the form that growing and pruning read. Numeric columns are sorted here, once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.arrays import Array, Codes, Floats, Ints, Words
from cardiorules.compiled import inlined
from cardiorules.tables.column import Column
from cardiorules.work import Work

# An entry of a sorted list is one word, so that a scan reads nothing else: 28 bits of rank, 28 of row, 8 of class.
_RANK_SHIFT, _ROW_SHIFT = np.uint64(36), np.uint64(8)
UNKNOWN_RANK = 2**28 - 1


class Training(NamedTuple):
    codes: Codes
    """By row and feature: the level, or the rank among the column's distinct values; -1 for missing."""
    labels: Codes
    weights: Floats
    classes: int
    size: float
    """The weight of all rows, unlabelled ones included."""
    branches: Ints
    """By feature."""
    list_of: Ints
    """By feature: its sorted list, or 0 for categories. List 0 is in row order."""
    values: Floats
    value_starts: Ints
    """A numeric feature's distinct values are values[value_starts[feature] : value_starts[feature + 1]]."""


def prepare(
    columns: Sequence[Column], rows: Array, labels: Codes, weights: Floats, classes: int, unlabelled: Array, work: Work
) -> tuple[Training, Words]:
    """The training set and its lists. As in J48, a threshold may be a value of an `unlabelled` row."""
    numeric = np.array([column.levels is None for column in columns], np.bool_)
    list_of = np.where(numeric, np.cumsum(numeric), 0)
    codes = np.empty((len(rows), len(columns)), np.int32)
    lists = np.empty((1 + numeric.sum(), len(rows)), np.uint64)
    lists[0] = np.arange(len(rows), dtype=np.uint64) << _ROW_SHIFT | labels.astype(np.uint64)

    def encode(feature: int) -> Floats:
        values = columns[feature].values[rows]
        if not numeric[feature]:
            codes[:, feature] = values
            return np.empty(0)
        known, ranks = ~np.isnan(values), np.full(len(rows), -1, np.int32)
        spare = columns[feature].values[unlabelled]
        distinct, inverse = np.unique(np.append(values[known], spare[~np.isnan(spare)]), return_inverse=True)
        ranks[known] = inverse[: np.count_nonzero(known)]
        codes[:, feature] = ranks
        lists[list_of[feature]] = np.sort(ranks.astype(np.uint64) << _RANK_SHIFT | lists[0])
        return np.asarray(distinct)

    distinct = work.quiet().map(encode, range(len(columns)))
    branches = np.array([2 if column.levels is None else len(column.levels) for column in columns], np.int64)
    starts = np.cumsum([0, *map(len, distinct)])
    return Training(
        codes,
        labels,
        weights,
        classes,
        weights.sum() + len(unlabelled),
        branches,
        list_of,
        np.concatenate([[], *distinct]),
        starts,
    ), lists


@inlined
def rank_of(entry: np.uint64) -> int:
    return np.int64(entry >> _RANK_SHIFT)  # type: ignore[return-value]


@inlined
def row_of(entry: np.uint64) -> np.uint64:
    return (entry >> _ROW_SHIFT) & np.uint64(UNKNOWN_RANK)


@inlined
def label_of(entry: np.uint64) -> np.uint64:
    return entry & np.uint64(255)


@inlined
def branch_of(code: int, cut: int) -> int:
    """`cut` is the highest rank on the left, or -1 for categories. -1 where the value is unknown."""
    return code if (cut < 0) | (code < 0) else int(code > cut)
