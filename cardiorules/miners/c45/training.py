"""The training rows in the form that growing and pruning read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, group_keys, renumber
from cardiorules.runtime.compiled import inlined
from cardiorules.runtime.runner import Runner
from cardiorules.tables.column import Column


class Training(NamedTuple):
    """The training rows, encoded as numbers. A feature is a column that the tree may test."""

    codes: Codes
    """By feature and row: the level, or the rank among the column's distinct values, or -1 if unknown."""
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
    is_numeric: Flags
    """By feature: whether it is tested by a cut."""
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
) -> Training:
    """Encode the training rows.

    Args:
        columns: The features.
        rows: The rows of the table to learn from.
        labels: The class of each of `rows`.
        weights: The weight of each of `rows`.
        classes: The number of classes.
        unlabelled: The rows of the table that have no class. As in J48, a threshold may be one of their values.
        runner: The threads that share the columns.
    """
    numeric = np.array([column.levels is None for column in columns], np.bool_)
    codes = np.empty((len(columns), len(rows)), np.int32)
    rows_with_values = np.append(rows, unlabelled)

    def encode(feature: int) -> Floats:
        """Fill in a feature's codes, and return its distinct numbers."""
        values = columns[feature].values
        if not numeric[feature]:
            codes[feature] = values.take(rows)
            return np.empty(0)
        ranks, distinct = _rank(values.take(rows_with_values))
        codes[feature] = ranks[: len(rows)]
        return distinct

    distinct_by_feature = runner.quiet().map(encode, range(len(columns)))
    return Training(
        codes=codes,
        labels=labels,
        weights=weights,
        classes=classes,
        size=weights.sum() + len(unlabelled),
        branches=np.array([2 if column.levels is None else len(column.levels) for column in columns], np.int64),
        complete=codes.min(axis=1, initial=0) >= 0,
        is_numeric=numeric,
        values=np.concatenate([np.empty(0), *distinct_by_feature]),
        value_starts=np.cumsum([0, *map(len, distinct_by_feature)]),
    )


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


@inlined
def branch_of(code: int, cut: int) -> int:
    """The branch that a value takes at a test, or -1 if the value is unknown.

    Args:
        code: The value, from `Training.codes`.
        cut: The highest rank that goes left, or -1 for a categorical test, where each level is a branch.
    """
    return code if (cut < 0) | (code < 0) else int(code > cut)
