"""The choice of a node's test: split the node on every feature, and take the best."""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.cells import Cells, cells_of
from cardiorules.miners.c45.criteria import CRITERIA, GINI, choose_feature, clear_scores, entropy_terms, score_split
from cardiorules.miners.c45.cuts import Cutter, Search, relocated_cut, score_cuts
from cardiorules.miners.c45.training import Training
from cardiorules.rules.tree import SLACK, total_weight
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import inlined

_NO_DEPTH_LIMIT = 2**62


class Setup(NamedTuple):
    """The options of one tree, what is worked out once for all its nodes, and the arrays that each fills in anew."""

    criterion: int
    min_leaf: float
    max_depth: int
    averaged: Floats
    """By feature: 1 if its gain counts towards the average gain, and otherwise 0."""
    categorical: Ints
    """The categorical features."""
    split_starts: Ints
    """By feature: its first row in `splits`. A last item ends the last split."""
    terms: Floats
    """The result of `entropy_terms`."""
    splits: Floats
    scores: Floats
    """`criteria.py` describes these two."""


def set_up(data: Training, criterion: str, min_leaf: int, max_depth: int | None) -> tuple[Setup, Cells]:
    """Work out what all the nodes of a tree share. The parameters are those of `grow`."""
    # A column with nearly a level for each row would lift the average gain above every honest split.
    averaged = data.is_numeric | (data.branches < 0.3 * data.size - SLACK)
    if not averaged.any():
        averaged[:] = True
    split_starts = np.cumsum([0, *(data.branches + 1)])
    cells = cells_of(data, split_starts)
    setup = Setup(
        criterion=CRITERIA.index(criterion),
        min_leaf=float(min_leaf),
        max_depth=max_depth or _NO_DEPTH_LIMIT,
        averaged=averaged.astype(np.float64),
        categorical=np.flatnonzero(~data.is_numeric),
        split_starts=split_starts,
        terms=entropy_terms(len(data.labels)),
        splits=cells.weights[: cells.starts[0]].reshape(-1, data.classes),
        scores=np.empty((len(data.branches), len(CRITERIA))),
    )
    return setup, cells


@inlined
def choose_test(
    setup: Setup, cells: Cells, cutter: Cutter | None, weights: Floats, node: int, is_whole: bool
) -> tuple[int, int]:
    """Find the best test for a node whose rows have been counted.

    Args:
        setup: Gets every feature's split and scores.
        cells: The counts.
        cutter: None if no feature is numeric, which spares compiling the search for cuts.
        weights: The weight by node and class.
        node: The node.
        is_whole: Whether its rows have whole weights.

    Returns:
        The feature, or -1 if no test is of any use; and the highest rank that goes left, or -1 if it is not numeric.
    """
    for feature in range(len(setup.scores)):
        clear_scores(setup.scores, feature)
    for feature in setup.categorical:
        first = setup.split_starts[feature]
        branches = setup.split_starts[feature + 1] - first - 1
        large_branches = 0
        for branch in range(first, first + branches):
            large_branches += total_weight(setup.splits, branch) > setup.min_leaf - SLACK
        if large_branches >= 2:
            score_split(setup.splits, first, branches, 0.0, setup.terms, setup.scores, feature)

    if cutter is not None:
        search = Search(setup.min_leaf, setup.criterion == GINI, is_whole, total_weight(weights, node))
        start = 0
        for place, feature in enumerate(cells.numeric):
            stop = cells.found_stops[place]
            keys = cells.found_keys[start:stop]
            found_weights = cells.found_weights[start:stop]
            first = setup.split_starts[feature]
            score_cuts(
                cutter,
                search,
                feature,
                keys,
                found_weights,
                weights[node],
                setup.terms,
                setup.splits,
                first,
                setup.scores,
            )
            start = stop

    chosen = choose_feature(setup.scores, setup.averaged, setup.criterion)
    if cutter is not None:  # noqa: SIM102 (numba drops the branch only if this test stands alone)
        if chosen >= 0 and cutter.value_starts[chosen] < cutter.value_starts[chosen + 1]:
            values = cutter.values[cutter.value_starts[chosen] :]
            return chosen, relocated_cut(values, cutter.cuts[chosen, 0], cutter.cuts[chosen, 1])
    return chosen, -1
