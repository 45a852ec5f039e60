"""The choice of a node's test: split the node on every feature, and take the best."""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.criteria import CRITERIA, GINI, choose_feature, clear_scores, entropy_terms
from cardiorules.miners.c45.splitter import (
    SPARE_ROWS,
    category_cells,
    crowded_value_stops,
    relocated_cut,
    score_categories,
    score_numbers,
)
from cardiorules.miners.c45.training import Training, rank_of
from cardiorules.rules.tree import SLACK
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import kernel, lean

_NO_DEPTH_LIMIT = 2**62
_CRITERION_COUNT = len(CRITERIA)


class Setup(NamedTuple):
    """The options of one tree, and what is worked out once for all its nodes."""

    criterion: int
    min_leaf: float
    max_depth: int
    averaged: Floats
    """By feature: 1 if its gain counts towards the average gain, and otherwise 0."""
    categorical: Ints
    """The categorical features."""
    split_starts: Ints
    """By feature: its first row in `splits`. A last item ends the last split."""
    cells: Codes
    """The result of `category_cells`."""
    value_stops: Ints
    """The result of `crowded_value_stops`."""
    terms: Floats
    """The result of `entropy_terms`."""


class Scratch(NamedTuple):
    """The arrays that `choose_test` fills in anew for each node. `criteria` describes the first two."""

    splits: Floats
    scores: Floats
    cut_positions: Ints
    """By feature, if it is numeric: the result of `score_numbers`."""


def set_up(data: Training, criterion: str, min_leaf: int, max_depth: int | None) -> Setup:
    """Work out what all the nodes of a tree share. The parameters are those of `grow`."""
    numeric = data.list_of != 0
    categorical = np.flatnonzero(~numeric)
    # A column with nearly a level for each row would lift the average gain above every honest split.
    averaged = numeric | (data.branches < 0.3 * data.size - SLACK)
    if not averaged.any():
        averaged[:] = True
    split_starts = np.cumsum([0, *(data.branches + 1)])
    return Setup(
        criterion=CRITERIA.index(criterion),
        min_leaf=float(min_leaf),
        max_depth=max_depth or _NO_DEPTH_LIMIT,
        averaged=averaged.astype(np.float64),
        categorical=categorical,
        split_starts=split_starts,
        cells=category_cells(data, categorical, split_starts),
        value_stops=crowded_value_stops(data),
        terms=entropy_terms(len(data.labels)),
    )


@kernel
def new_scratch(data: Training, setup: Setup) -> Scratch:
    """Allocate the arrays that `choose_test` needs for the training rows `data` and their `setup`."""
    features = len(data.branches)
    splits = np.empty((setup.split_starts[-1] + SPARE_ROWS, data.classes))
    scores = np.empty((features, _CRITERION_COUNT))
    return Scratch(splits, scores, np.empty(features, np.int64))


@lean
def choose_test(
    data: Training,
    setup: Setup,
    lists: Words,
    start: int,
    stop: int,
    entry_weights: Floats,
    row_weights: Floats,
    class_weights: Floats,
    scratch: Scratch,
) -> tuple[int, int]:
    """Find the best test for a node.

    Args:
        data: The training rows.
        setup: The result of `set_up`.
        lists: The lists that hold the node.
        start: Where the node's stretch starts.
        stop: Where it stops.
        entry_weights: The weight of each entry in its stretch of list 0.
        row_weights: The same weights by training row, or an empty array if all are 1.
        class_weights: The node's weight by class.
        scratch: Gets every feature's split and scores.

    Returns:
        The feature, or -1 if no test is of any use; and the highest rank that goes left, or -1 if it is not numeric.
    """
    for feature in range(len(data.branches)):
        clear_scores(scratch.scores, feature)
        if data.list_of[feature]:
            scratch.cut_positions[feature] = score_numbers(
                lists[data.list_of[feature], start:stop],
                row_weights,
                data.values[data.value_starts[feature] : setup.value_stops[feature]],
                class_weights,
                setup.min_leaf,
                setup.criterion == GINI,
                setup.terms,
                scratch.splits,
                setup.split_starts[feature],
                scratch.scores,
                feature,
            )
    score_categories(
        data,
        lists[0, start:stop],
        entry_weights,
        setup.categorical,
        setup.cells,
        setup.split_starts,
        setup.min_leaf,
        setup.terms,
        scratch.splits,
        scratch.scores,
    )

    chosen = choose_feature(scratch.scores, setup.averaged, setup.criterion)
    if chosen < 0 or not data.list_of[chosen]:
        return chosen, -1
    entries = lists[data.list_of[chosen]]
    first_on_right = start + scratch.cut_positions[chosen]
    below = rank_of(entries[first_on_right - 1])
    above = rank_of(entries[first_on_right])
    return chosen, relocated_cut(data.values[data.value_starts[chosen] :], below, above)
