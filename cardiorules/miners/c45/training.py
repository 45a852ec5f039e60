"""The training rows in the form that growing and pruning read. Numeric columns are sorted here, once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words, group_keys, renumber
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner
from cardiorules.tables.column import Column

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
    complete: Flags
    """By feature: whether it has no missing value."""
    list_of: Ints
    """By feature: its sorted list, or 0 for categories. List 0 is in row order."""
    values: Floats
    value_starts: Ints
    """A numeric feature's distinct values are values[value_starts[feature] : value_starts[feature + 1]]."""


def prepare(
    columns: Sequence[Column],
    rows: Array,
    labels: Codes,
    weights: Floats,
    classes: int,
    unlabelled: Array,
    runner: Runner,
) -> tuple[Training, Words]:
    """The training set and its lists. As in J48, a threshold may be a value of an `unlabelled` row."""
    numeric = np.array([column.levels is None for column in columns], np.bool_)
    list_of = np.where(numeric, np.cumsum(numeric), 0)
    codes = np.empty((len(rows), len(columns)), np.int32)
    lists = np.empty((1 + numeric.sum(), len(rows)), np.uint64)
    lists[0] = np.arange(len(rows), dtype=np.uint64) << _ROW_SHIFT | labels.astype(np.uint64)

    def encode(feature: int) -> Floats:
        values = columns[feature].values
        if not numeric[feature]:
            codes[:, feature] = values[rows]
            return np.empty(0)
        # Adding zero makes minus zero the same bits as zero.
        values = values[np.append(rows, unlabelled)] + 0.0
        ranks, firsts = group_keys(values.view(np.uint64))
        known = np.flatnonzero(~np.isnan(values[firsts]))
        order = known[np.argsort(values[firsts[known]])]
        by_group = np.full(len(firsts), -1, np.int32)
        by_group[order] = np.arange(len(order))
        renumber(ranks, by_group)
        codes[:, feature] = ranks = ranks[: len(rows)]
        _sort_by_rank(lists[0], ranks, len(order), lists[list_of[feature]])
        return np.asarray(values[firsts[order]])

    distinct = runner.quiet().map(encode, range(len(columns)))
    branches = np.array([2 if column.levels is None else len(column.levels) for column in columns], np.int64)
    complete = np.array([column.known.all() for column in columns], np.bool_)
    starts = np.cumsum([0, *map(len, distinct)])
    return Training(
        codes,
        labels,
        weights,
        classes,
        weights.sum() + len(unlabelled),
        branches,
        complete,
        list_of,
        np.concatenate([[], *distinct]),
        starts,
    ), lists


@kernel
def _sort_by_rank(entries: Words, ranks: Codes, distinct: int, ordered: Words) -> None:
    """A counting sort, with unknown values last."""
    cursors = np.zeros(distinct + 2, np.int64)
    for rank in ranks:
        cursors[(rank if rank >= 0 else distinct) + 1] += 1
    for rank in range(distinct):
        cursors[rank + 1] += cursors[rank]
    for row, rank in enumerate(ranks):
        slot = rank if rank >= 0 else distinct
        ordered[cursors[slot]] = entries[row] | np.uint64(rank) << _RANK_SHIFT
        cursors[slot] += 1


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
