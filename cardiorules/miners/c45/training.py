"""The training rows in the form that growing and pruning read.

Numeric columns are sorted here, once. Each gets a list that has an entry for every row, in order of value, with the
unknown values last. List 0 has the rows in their given order, and serves all the categorical features.

An entry is one word, so that a scan reads nothing else. From the top it has 28 bits for the rank of the value, 28 for
the row and 8 for the class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words, group_keys, renumber
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner
from cardiorules.tables.column import Column

_RANK_SHIFT = np.uint64(36)
_ROW_SHIFT = np.uint64(8)
_ROW_MASK = np.uint64(2**28 - 1)
_LABEL_MASK = np.uint64(2**8 - 1)

UNKNOWN_RANK = 2**28 - 1
"""The rank in the entry of an unknown value. It is what remains of -1 in 28 bits."""


class Training(NamedTuple):
    """The training rows, encoded as numbers. A feature is a column that the tree may test."""

    codes: Codes
    """By row and feature: the level, or the rank among the column's distinct values, or -1 if unknown."""
    labels: Codes
    """By row: its class."""
    weights: Floats
    """By row: its weight."""
    classes: int
    """The number of classes."""
    size: float
    """The weight of all rows, unlabelled ones included."""
    branches: Ints
    """By feature: the number of branches that a test on it has."""
    complete: Flags
    """By feature: whether it has no unknown value."""
    list_of: Ints
    """By feature: the number of its sorted list, or 0 if it is categorical."""
    values: Floats
    """The distinct values of each numeric feature in turn, in ascending order."""
    value_starts: Ints
    """By feature: where its part of `values` starts. A last item ends the last part."""


def prepare(
    columns: Sequence[Column],
    rows: Array,
    labels: Codes,
    weights: Floats,
    classes: int,
    unlabelled: Array,
    runner: Runner,
) -> tuple[Training, Words]:
    """Encode the training rows, and sort them by each numeric column.

    Args:
        columns: The features.
        rows: The rows of the table to learn from.
        labels: The class of each of `rows`.
        weights: The weight of each of `rows`.
        classes: The number of classes.
        unlabelled: The rows of the table that have no class. As in J48, a threshold may be one of their values.
        runner: The threads that share the columns.

    Returns:
        The encoded rows, and the lists, one in each row of an array.
    """
    numeric = np.array([column.levels is None for column in columns], np.bool_)
    list_of = np.where(numeric, np.cumsum(numeric), 0)
    codes = np.empty((len(rows), len(columns)), np.int32)
    lists = np.empty((1 + numeric.sum(), len(rows)), np.uint64)
    lists[0] = np.arange(len(rows), dtype=np.uint64) << _ROW_SHIFT | labels.astype(np.uint64)

    def encode(feature: int) -> Floats:
        """Fill in a feature's codes and its list, and return its distinct numbers."""
        values = columns[feature].values
        if not numeric[feature]:
            codes[:, feature] = values[rows]
            return np.empty(0)
        all_ranks, distinct = _rank(values[np.append(rows, unlabelled)])
        ranks = all_ranks[: len(rows)]
        codes[:, feature] = ranks
        _sort_by_rank(lists[0], ranks, len(distinct), lists[list_of[feature]])
        return distinct

    distinct_by_feature = runner.quiet().map(encode, range(len(columns)))
    data = Training(
        codes=codes,
        labels=labels,
        weights=weights,
        classes=classes,
        size=weights.sum() + len(unlabelled),
        branches=np.array([2 if column.levels is None else len(column.levels) for column in columns], np.int64),
        complete=np.array([column.known.all() for column in columns], np.bool_),
        list_of=list_of,
        values=np.concatenate([np.empty(0), *distinct_by_feature]),
        value_starts=np.cumsum([0, *map(len, distinct_by_feature)]),
    )
    return data, lists


def _rank(values: Floats) -> tuple[Codes, Floats]:
    """Each value's rank among the distinct values (-1 for NaN), and those values in ascending order.

    Equal values are grouped first, so that only the distinct ones are sorted.
    """
    values = values + 0.0  # This gives minus zero the same bits as zero.
    groups, firsts = group_keys(values.view(np.uint64))
    group_values = values[firsts]
    known_groups = np.flatnonzero(~np.isnan(group_values))
    ascending = known_groups[np.argsort(group_values[known_groups])]
    rank_by_group = np.full(len(firsts), -1, np.int32)
    rank_by_group[ascending] = np.arange(len(ascending))
    renumber(groups, rank_by_group)
    return groups, group_values[ascending]


@kernel
def _sort_by_rank(entries: Words, ranks: Codes, rank_count: int, ordered: Words) -> None:
    """Write the entries, with their ranks added, into `ordered` by a counting sort. Unknown values go last."""
    cursors = np.zeros(rank_count + 2, np.int64)
    for rank in ranks:
        bucket = rank if rank >= 0 else rank_count
        cursors[bucket + 1] += 1
    for rank in range(rank_count):
        cursors[rank + 1] += cursors[rank]
    for row, rank in enumerate(ranks):
        bucket = rank if rank >= 0 else rank_count
        ordered[cursors[bucket]] = entries[row] | np.uint64(rank) << _RANK_SHIFT
        cursors[bucket] += 1


@inlined
def rank_of(entry: np.uint64) -> int:
    """The rank of an entry's value, or `UNKNOWN_RANK`."""
    return np.int64(entry >> _RANK_SHIFT)  # type: ignore[return-value]


@inlined
def row_of(entry: np.uint64) -> np.uint64:
    """The training row of an entry."""
    return (entry >> _ROW_SHIFT) & _ROW_MASK


@inlined
def label_of(entry: np.uint64) -> np.uint64:
    """The class of an entry."""
    return entry & _LABEL_MASK


@inlined
def branch_of(code: int, cut: int) -> int:
    """The branch that a value takes at a test, or -1 if the value is unknown.

    Args:
        code: The value, from `Training.codes`.
        cut: The highest rank that goes left, or -1 for a categorical test, where each level is a branch.
    """
    return code if (cut < 0) | (code < 0) else int(code > cut)
