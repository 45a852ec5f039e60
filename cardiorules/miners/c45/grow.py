"""Growing the full tree, depth first on an explicit stack.

A node owns the same stretch of every list (see `training`). There are two sets of lists, one for the nodes at even
depths and one for those at odd depths. A node's children are written into the other set, from the place where the
node's stretch starts. So the lists stay sorted, and memory does not grow with depth.

The children may need more room than their parent had. They can spill over its end, because the last child is split
first, and so everything further right is finished.

The kernel works in turns. Between turns, `grow` enlarges the arrays and reports progress.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.c45.choice import Setup, choose_test, new_scratch, set_up
from cardiorules.miners.c45.criteria import CRITERIA
from cardiorules.miners.c45.partition import distribute, lay_out_children, unknown_portions
from cardiorules.miners.c45.training import Training, row_of
from cardiorules.rules.tree import SLACK, leaf_errors, total_weight
from cardiorules.runtime.arrays import Array, Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner

FEATURE, CUT, FIRST_CHILD = range(3)
"""The columns of `Nodes.tests`."""

# The stack has a row for each waiting node: its number, its stretch, its depth, and whether any weight is not 1.
_NODE, _START, _SIZE, _DEPTH, _WEIGHTED = range(5)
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


class _Lists(NamedTuple):
    """One of the two sets of lists."""

    entries: Words
    weights: Floats
    """The weight of each entry of list 0."""


def grow(
    data: Training, lists: Words, criterion: str, min_leaf: int, max_depth: int | None, runner: Runner
) -> tuple[Nodes, Floats]:
    """Grow a tree until no node can be split.

    Args:
        data: The training rows.
        lists: Their lists, from `prepare`. They are overwritten.
        criterion: One of `CRITERIA`.
        min_leaf: The weight that at least two branches of a split must have.
        max_depth: The depth at which nodes are no longer split, if any.
        runner: Is told the progress.

    Returns:
        The tree, and the scores at its root by feature and criterion.

    Raises:
        BudgetError: If the tree needs too much memory.
    """
    setup = set_up(data, criterion, min_leaf, max_depth)
    row_count = len(data.labels)
    most_branches = int(data.branches.max(initial=0))
    byte_limit = _MAX_BYTES + 4 * lists.nbytes

    root_weights: Array = np.bincount(data.labels, data.weights, data.classes)
    tree = Nodes(np.full((1, 3), -1, np.int32), root_weights[np.newaxis])
    root_scores = np.full((len(data.branches), len(CRITERIA)), np.nan)
    even = _Lists(lists, data.weights.astype(np.float64))
    odd = _Lists(np.empty_like(lists), np.empty(row_count))
    root_is_weighted = (data.weights != 1).any()
    stack = np.array([[0, 0, row_count, 0, root_is_weighted]])
    waiting = 1
    node_count = 1
    list_length = row_count
    while waiting:
        node_room = len(tree.tests)
        if node_count + most_branches >= node_room:
            node_room = max(1024, 2 * (node_count + most_branches))
        if list_length > len(even.weights):
            list_length += list_length // 4
        list_bytes = (len(lists) + 1) * list_length * 16
        node_bytes = node_room * (data.classes + 6) * 8
        if list_bytes + node_bytes > byte_limit:
            remedy = "Raise `min_leaf`, set `max_depth`, or exclude columns with many levels and many missing values."
            raise BudgetError("min_leaf", f"The tree is too large. {remedy}")
        tree = Nodes(_enlarged(tree.tests, node_room), _enlarged(tree.weights, node_room))
        stack = _enlarged(stack, node_room)
        even = _lengthened(even, list_length)
        odd = _lengthened(odd, list_length)

        waiting, node_count, list_length = _grow(data, setup, even, odd, tree, stack, waiting, node_count, root_scores)
        waiting_rows = stack[:waiting, _SIZE].sum()
        runner.advance(1 - waiting_rows / row_count)
    return Nodes(tree.tests[:node_count], tree.weights[:node_count]), root_scores


def _enlarged(array: Array, length: int, axis: int = 0) -> Array:
    """The array, padded with zeros if it is shorter than `length` along the axis."""
    missing = length - array.shape[axis]
    if missing <= 0:
        return array
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, missing)
    return np.pad(array, padding)


def _lengthened(lists: _Lists, length: int) -> _Lists:
    return _Lists(_enlarged(lists.entries, length, axis=1), _enlarged(lists.weights, length))


@kernel
def _grow(
    data: Training,
    setup: Setup,
    even: _Lists,
    odd: _Lists,
    tree: Nodes,
    stack: Ints,
    waiting: int,
    node_count: int,
    root_scores: Floats,
) -> tuple[int, int, int]:
    """Split waiting nodes for one turn, or until the tree or the lists need more room.

    Returns:
        The number of nodes still waiting, the number in the tree, and the length that the lists must have.
    """
    scratch = new_scratch(data, setup)
    row_weights = np.empty(len(data.labels))
    branch_by_row = np.empty(len(data.labels), np.int32)
    list_length = len(even.weights)
    rows_visited = 0
    while waiting and rows_visited < _ROWS_PER_TURN:
        # 1. Look at the top node. It stays on the stack until it is settled, in case the turn must end first.
        node = stack[waiting - 1, _NODE]
        start = stack[waiting - 1, _START]
        stop = start + stack[waiting - 1, _SIZE]
        depth = stack[waiting - 1, _DEPTH]
        weighted = stack[waiting - 1, _WEIGHTED]
        too_light = total_weight(tree.weights, node) < 2 * setup.min_leaf - SLACK
        pure = leaf_errors(tree.weights, node) < SLACK
        if too_light or pure or depth >= setup.max_depth:
            waiting -= 1
            continue
        rows_visited += stop - start

        # 2. Find its rows. Only list 0 has weights, so those are noted by row for the scans of the other lists.
        source = odd if depth % 2 else even
        target = even if depth % 2 else odd
        entries = source.entries[0, start:stop]
        entry_weights = source.weights[start:stop]
        if weighted:
            for position in range(len(entries)):
                row_weights[row_of(entries[position])] = entry_weights[position]

        # 3. Choose its test. If none is of any use, it stays a leaf.
        scan_weights = row_weights if weighted else row_weights[:0]
        feature, cut = choose_test(
            data, setup, source.entries, start, stop, entry_weights, scan_weights, tree.weights[node], scratch
        )
        if node == 0:
            _copy_scores(scratch.scores, root_scores)
        if feature < 0:
            waiting -= 1
            continue

        # 4. Divide its rows among the children, if there is room. If not, the next turn starts again at this node.
        branches = data.branches[feature]
        split_start = setup.split_starts[feature]
        portions = unknown_portions(scratch.splits, split_start, branches)
        bounds = lay_out_children(data.codes, feature, cut, entries, portions, start, branch_by_row)
        if bounds[-1] > list_length or node_count + branches > len(tree.tests):
            return waiting, node_count, max(bounds[-1], list_length)
        distribute(source.entries, target.entries, start, stop, branch_by_row, bounds, portions)
        has_unknown = bounds[-1] > stop

        # 5. Record the test, and put the children on the stack in the node's place.
        tree.tests[node, FEATURE] = feature
        tree.tests[node, CUT] = cut
        tree.tests[node, FIRST_CHILD] = node_count
        waiting -= 1
        for branch in range(branches):
            child = node_count
            tree.tests[child, FEATURE] = -1
            for label in range(data.classes):
                known = scratch.splits[split_start + branch, label]
                if known <= _ROUNDING_ERROR:
                    known = 0.0
                unknown = scratch.splits[split_start + branches, label]
                tree.weights[child, label] = known + unknown * portions[branch]
            for position in range(np.uint64(bounds[branch]), np.uint64(bounds[branch + 1])):
                row = row_of(target.entries[0, position])
                portion = portions[branch] if has_unknown and branch_by_row[row] < 0 else 1.0
                target.weights[position] = row_weights[row] * portion if weighted else portion
            stack[waiting, _NODE] = child
            stack[waiting, _START] = bounds[branch]
            stack[waiting, _SIZE] = bounds[branch + 1] - bounds[branch]
            stack[waiting, _DEPTH] = depth + 1
            stack[waiting, _WEIGHTED] = weighted or has_unknown
            waiting += 1
            node_count += 1
    return waiting, node_count, list_length


@inlined
def _copy_scores(scores: Floats, copy: Floats) -> None:
    """Copy by a loop, which compiles much faster than an assignment to a slice."""
    for feature in range(len(scores)):
        for criterion in range(scores.shape[1]):
            copy[feature, criterion] = scores[feature, criterion]
