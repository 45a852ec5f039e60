"""Growing the full tree, depth first on an explicit stack.

A node owns a stretch of the rows, and its children own parts of that stretch. A row whose value is unknown goes to
every child, with a portion of its weight. The children then get copies, in the free room after all stretches in use.

The kernel works in turns. Between turns, `grow` enlarges the arrays and reports progress.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.c45.cells import Cells, count_rows
from cardiorules.miners.c45.choice import Setup, choose_test, set_up
from cardiorules.miners.c45.criteria import CRITERIA
from cardiorules.miners.c45.cuts import Cutter
from cardiorules.miners.c45.routing import Spare, WeightedRows, copy_stretch, group_by_branch
from cardiorules.miners.c45.training import Training
from cardiorules.rules.tree import SLACK, leaf_errors, total_weight
from cardiorules.runtime.arrays import Array, Codes, Floats, Ints
from cardiorules.runtime.compiled import inlined, lean
from cardiorules.runtime.runner import Runner

FEATURE, CUT, FIRST_CHILD = range(3)
"""The columns of `Nodes.tests`."""

# The stack has a row for each waiting node: its number, its stretch, where the free room starts, its depth, and
# whether all its weights are 1.
_NODE, _START, _STOP, _FREE, _DEPTH, _IS_WHOLE = range(6)
_MAX_BYTES = 2**31
_ROWS_PER_TURN = 2_000_000
# The right side of a cut is found by subtraction, which can leave this much of a class that is absent.
_ROUNDING_ERROR = 1e-9


class Nodes(NamedTuple):
    """A tree while it is grown and pruned. A node's children are neighbours, and come after it."""

    tests: Codes
    """By node: its FEATURE (-1 at a leaf), CUT (the highest rank that goes left, or -1) and FIRST_CHILD."""
    weights: Floats
    """By node and class: the training weight."""


def grow(data: Training, criterion: str, min_leaf: int, max_depth: int | None, runner: Runner) -> tuple[Nodes, Floats]:
    """Grow a tree until no node can be split.

    Args:
        data: The training rows.
        criterion: One of `CRITERIA`.
        min_leaf: The weight that at least two branches of a split must have.
        max_depth: The depth at which nodes are no longer split, if any.
        runner: Is told the progress.

    Returns:
        The tree, and the scores at its root by feature and criterion.

    Raises:
        BudgetError: If the tree needs too much memory.
    """
    setup, cells = set_up(data, criterion, min_leaf, max_depth)
    cutter = Cutter.of(data) if data.is_numeric.any() else None
    row_count = len(data.labels)
    most_branches = int(data.branches.max(initial=0))
    rows = WeightedRows.of(data)
    spare = Spare.of(data)
    byte_limit = _MAX_BYTES + 32 * rows.weights.nbytes

    root_weights: Array = np.bincount(data.labels, data.weights, data.classes)
    tree = Nodes(np.full((1, 3), -1, np.int32), root_weights[np.newaxis])
    root_scores = np.full((len(data.branches), len(CRITERIA)), np.nan)
    stack = np.array([[0, 0, row_count, row_count, 0, (data.weights == 1).all()]])
    stops = np.empty(most_branches, np.int64)
    waiting = 1
    node_count = 1
    lacks_room = False
    while waiting:
        node_room = len(tree.tests)
        if node_count + most_branches >= node_room:
            node_room = max(1024, 2 * (node_count + most_branches))
        if 24 * len(rows.ids) + node_room * (data.classes + 8) * 8 > byte_limit:
            remedy = "Raise `min_leaf`, set `max_depth`, or exclude columns with many levels and many missing values."
            raise BudgetError("min_leaf", f"The tree is too large. {remedy}")
        tree = Nodes(_enlarged(tree.tests, node_room), _enlarged(tree.weights, node_room))
        stack = _enlarged(stack, node_room)
        if lacks_room:
            rows = rows.doubled()

        waiting, node_count, lacks_room = _grow(
            data, setup, cells, cutter, rows, spare, stops, tree, stack, waiting, node_count, root_scores
        )
        waiting_rows = (stack[:waiting, _STOP] - stack[:waiting, _START]).sum()
        runner.advance(1 - waiting_rows / row_count)
    return Nodes(tree.tests[:node_count], tree.weights[:node_count]), root_scores


def _enlarged(matrix: Array, height: int) -> Array:
    """The matrix, padded with zeros if it has fewer rows than `height`."""
    if len(matrix) >= height:
        return matrix
    return np.concatenate([matrix, np.zeros((height - len(matrix), matrix.shape[1]), matrix.dtype)])


@lean
def _grow(
    data: Training,
    setup: Setup,
    cells: Cells,
    cutter: Cutter | None,
    rows: WeightedRows,
    spare: Spare,
    stops: Ints,
    tree: Nodes,
    stack: Ints,
    waiting: int,
    node_count: int,
    root_scores: Floats,
) -> tuple[int, int, bool]:
    """Split waiting nodes for one turn, or until the tree or the rows need more room.

    Returns:
        The number of nodes still waiting, the number in the tree, and whether the rows lack room.
    """
    splits = setup.splits
    rows_visited = 0
    while waiting and rows_visited < _ROWS_PER_TURN and node_count + len(stops) <= len(tree.tests):
        # 1. Look at the top node. It stays on the stack until it is settled, in case the turn must end first.
        node = stack[waiting - 1, _NODE]
        start = stack[waiting - 1, _START]
        stop = stack[waiting - 1, _STOP]
        free = stack[waiting - 1, _FREE]
        depth = stack[waiting - 1, _DEPTH]
        is_whole = stack[waiting - 1, _IS_WHOLE] > 0
        too_light = total_weight(tree.weights, node) < 2 * setup.min_leaf - SLACK
        pure = leaf_errors(tree.weights, node) < SLACK
        if too_light or pure or depth >= setup.max_depth:
            waiting -= 1
            continue
        rows_visited += stop - start

        # 2. Choose its test. If none is of any use, it stays a leaf.
        for cell in range(np.uint64(splits.size)):
            cells.weights[cell] = 0
        count_rows(cells, rows, start, stop)
        feature, cut = choose_test(setup, cells, cutter, tree.weights, node, is_whole)
        if node == 0:
            _copy_scores(setup.scores, root_scores)
        if feature < 0:
            waiting -= 1
            continue

        # 3. Group its rows by branch. If their copies lack room, the next turn starts again at this node.
        branches = data.branches[feature]
        group_by_branch(data.codes[feature], data.complete[feature], cut, rows, start, stop, stops[:branches], spare)
        known_stop = stops[branches - 1]
        has_unknown = known_stop < stop
        first = setup.split_starts[feature]
        known_weight = 0.0
        filled_branches = 0
        for branch in range(first, first + branches):
            known_weight += total_weight(splits, branch)
            filled_branches += total_weight(splits, branch) > 0
        if has_unknown and free + (known_stop - start) + filled_branches * (stop - known_stop) > len(rows.ids):
            return waiting, node_count, True

        # 4. Record the test, and put the children on the stack in the node's place.
        tree.tests[node, FEATURE] = feature
        tree.tests[node, CUT] = cut
        tree.tests[node, FIRST_CHILD] = node_count
        waiting -= 1
        for branch in range(branches):
            portion = total_weight(splits, first + branch) / known_weight
            portion = portion if portion > SLACK else 0.0
            tree.tests[node_count, FEATURE] = -1
            for label in range(data.classes):
                known = splits[first + branch, label]
                known = known if known > _ROUNDING_ERROR else 0.0
                tree.weights[node_count, label] = known + splits[first + branches, label] * portion

            child_start = stops[branch - 1] if branch else start
            child_stop = stops[branch]
            if has_unknown and portion:
                copied = copy_stretch(rows, child_start, child_stop, 1.0, free)
                child_start = free
                child_stop = copy_stretch(rows, known_stop, stop, portion, copied)
                free = child_stop
            stack[waiting, _NODE] = node_count
            stack[waiting, _START] = child_start
            stack[waiting, _STOP] = child_stop
            # The last child is split first, so the room of the later ones is free again when this one's turn comes.
            stack[waiting, _FREE] = free
            stack[waiting, _DEPTH] = depth + 1
            stack[waiting, _IS_WHOLE] = is_whole and not has_unknown
            waiting += 1
            node_count += 1
    return waiting, node_count, False


@inlined
def _copy_scores(scores: Floats, copy: Floats) -> None:
    """Copy by a loop, which compiles much faster than an assignment to a slice."""
    for feature in range(len(scores)):
        for criterion in range(scores.shape[1]):
            copy[feature, criterion] = scores[feature, criterion]
