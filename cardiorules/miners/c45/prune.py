"""Error-based pruning with subtree raising, which changes the tree in place.

Pruning works from the leaves up. At each node it compares the estimated errors of three choices: the subtree as it is,
a leaf, and the subtree of the heaviest child raised into the node's place. The last estimate takes a trial, in which
all the node's rows are sent down that child's subtree without changing it. A *short* trial sends only the other
children's rows, and sums what they add to the errors of the leaves. That is the same, unless they meet a test at which
some value is unknown, since all portions there would change. It then gives NaN, and the full trial follows.

C4.5 does this by recursion. Here each call is a frame on an explicit stack, so that any depth will do.
"""

from statistics import NormalDist
from typing import NamedTuple, cast

import numpy as np

from cardiorules.miners.c45.errors import estimated_errors
from cardiorules.miners.c45.grow import CUT, FEATURE, FIRST_CHILD, Nodes
from cardiorules.miners.c45.routing import (
    Spare,
    WeightedRows,
    copy_stretch,
    group_by_branch,
    stretch_weight,
    sum_by_class,
)
from cardiorules.miners.c45.training import Training
from cardiorules.rules.tree import SLACK, total_weight
from cardiorules.runtime.arrays import ZERO, Flags, Floats, Ints
from cardiorules.runtime.compiled import inlined, lean

# A smaller tree is preferred even if its estimated errors are higher by this much.
_TOLERANCE = 0.1 + SLACK

# A frame holds a node, its stretch of the rows, its next step, the first free position in the rows, and the kind of
# trial that it is part of.
_NODE, _START, _STOP, _STEP, _FREE, _TRIAL = range(6)
# As numpy integers these are of one type to numba, which compiles a function for each plain literal.
_NO_TRIAL, _FULL_TRIAL, _SHORT_TRIAL = cast(list[int], np.arange(3))
# The step is the next branch to visit, or the number of branches once all are visited, or one of these.
_ARRIVING = -1
_TRIED = -2
# A frame's sums are the errors that the frames below have handed up, the weight of its rows with a known value, and
# the errors of its subtree, which are kept here while its trial runs.
_ERRORS_BELOW, _KNOWN_WEIGHT, _ERRORS_AS_TREE = range(3)
_FINISHED = -1
_NO_ROOM = -2


class _Walk(NamedTuple):
    """The state of a walk over the tree, and its room to work in."""

    frames: Ints
    """By depth: the frame."""
    sums: Floats
    """By depth: the frame's sums."""
    stops: Ints
    """By node, while its parent is visited: where the parent's rows that take its branch stop."""
    arrived: Floats
    """One row, with the class weights that have reached the current node."""
    errors: Floats
    """By node, once it is pruned: the estimated errors of its subtree."""
    has_unknown: Flags
    """By node: whether some of its rows have no value for its test."""
    spare: Spare


def prune(data: Training, tree: Nodes, confidence_factor: float) -> None:
    """Replace subtrees by leaves, or by their heaviest branches, where that does not raise the estimated errors.

    Args:
        data: The rows that the tree was grown from.
        tree: The tree to change. The nodes that are cut off stay in its arrays.
        confidence_factor: The chance that a leaf's error rate exceeds its estimate. A lower one prunes more.
    """
    row_count = len(data.labels)
    node_count = len(tree.tests)
    rows = WeightedRows.of(data)
    walk = _Walk(
        frames=np.zeros((node_count + 1, 6), np.int64),
        sums=np.zeros((node_count + 1, 3)),
        stops=np.zeros(node_count, np.int64),
        arrived=np.empty((1, data.classes)),
        errors=np.zeros(node_count),
        has_unknown=np.zeros(node_count, np.bool_),
        spare=Spare.of(data),
    )
    walk.frames[0, _STOP] = row_count
    walk.frames[0, _STEP] = _ARRIVING
    walk.frames[0, _FREE] = row_count
    z = NormalDist().inv_cdf(1 - max(confidence_factor, 1e-15))

    depth = _prune(data, tree, rows, walk, 0, confidence_factor, z)
    while depth != _FINISHED:
        rows = rows.doubled()
        depth = _prune(data, tree, rows, walk, depth, confidence_factor, z)


@lean
def _prune(data: Training, tree: Nodes, rows: WeightedRows, walk: _Walk, depth: int, factor: float, z: float) -> int:
    """Send the rows down the tree, and settle each node on the way back up.

    Each pass of the loop takes one step in the frame at `depth`. A frame ends by handing its parent the estimated
    errors of its subtree.

    Returns:
        `_FINISHED`, or else the depth at which to go on once `rows` has more room.
    """
    frames = walk.frames
    sums = walk.sums
    while depth != _FINISHED:
        node = frames[depth, _NODE]
        start = frames[depth, _START]
        stop = frames[depth, _STOP]
        step = frames[depth, _STEP]
        trial = frames[depth, _TRIAL]
        feature = tree.tests[node, FEATURE]
        first_child = tree.tests[node, FIRST_CHILD]
        is_leaf = feature < 0
        branches = 0 if is_leaf else data.branches[feature]

        if step == _ARRIVING and is_leaf:
            depth = _leave(sums, depth, _errors_at_leaf(data, tree, rows, walk, depth, factor, z))

        elif step == _ARRIVING:
            # 1. Group the rows by branch. After a raising they are not those that the node was grown from.
            stops = walk.stops[first_child : first_child + branches]
            cut = ZERO + tree.tests[node, CUT]  # As an int64, for which growing has compiled the next call.
            group_by_branch(data.codes[feature], data.complete[feature], cut, rows, start, stop, stops, walk.spare)
            known_stop = stops[branches - 1]
            if trial == _NO_TRIAL:
                walk.has_unknown[node] = known_stop < stop
            if trial == _SHORT_TRIAL and (known_stop < stop or walk.has_unknown[node]):
                depth = _leave(sums, depth, np.nan)
                continue
            if known_stop < stop:
                sums[depth, _KNOWN_WEIGHT] = stretch_weight(rows, start, known_stop)
            sums[depth, _ERRORS_BELOW] = 0.0
            frames[depth, _STEP] = 0

        elif 0 <= step < branches and not np.isnan(sums[depth, _ERRORS_BELOW]):
            # 2. Visit each child in turn.
            next_depth = _visit_child(rows, walk, depth, first_child, branches)
            if next_depth == _NO_ROOM:
                return depth
            depth = next_depth

        elif trial != _NO_TRIAL:
            # A trial changes nothing, and so ends here.
            depth = _leave(sums, depth, sums[depth, _ERRORS_BELOW])

        elif step != _TRIED:
            # 3. The children are pruned. Weigh the node, and try its rows on the heaviest child.
            heaviest = _heaviest_child(tree.weights, first_child, branches)
            heaviest_start = walk.stops[heaviest - 1] if heaviest > first_child else start
            free = frames[depth, _FREE]
            if free + stop - start > len(rows.ids):
                return depth
            sum_by_class(data, rows, start, stop, tree.weights[node : node + 1])
            sums[depth, _ERRORS_AS_TREE] = sums[depth, _ERRORS_BELOW]
            frames[depth, _STEP] = _TRIED
            if tree.tests[heaviest, FEATURE] < 0:
                # Raising a leaf is the same as becoming one.
                sums[depth, _ERRORS_BELOW] = estimated_errors(tree.weights, node, factor, z)
            elif walk.has_unknown[node]:
                sums[depth, _ERRORS_BELOW] = np.nan
            else:
                sums[depth, _ERRORS_BELOW] = walk.errors[heaviest]
                copied = copy_stretch(rows, start, heaviest_start, 1.0, free)
                copied = copy_stretch(rows, walk.stops[heaviest], stop, 1.0, copied)
                depth = _enter(frames, depth, heaviest, free, copied, copied, _SHORT_TRIAL)

        elif np.isnan(sums[depth, _ERRORS_BELOW]):
            sums[depth, _ERRORS_BELOW] = 0.0
            heaviest = _heaviest_child(tree.weights, first_child, branches)
            depth = _enter(frames, depth, heaviest, start, stop, frames[depth, _FREE], _FULL_TRIAL)

        else:
            # 4. Take the best of the three choices.
            as_leaf = estimated_errors(tree.weights, node, factor, z)
            as_tree = sums[depth, _ERRORS_AS_TREE]
            as_raised = sums[depth, _ERRORS_BELOW]
            if as_leaf < min(as_tree, as_raised) + _TOLERANCE:
                tree.tests[node, FEATURE] = -1
                walk.errors[node] = as_leaf
                depth = _leave(sums, depth, as_leaf)
            elif as_raised < as_tree + _TOLERANCE:
                # The node takes over its child's test and children, and is pruned again.
                heaviest = _heaviest_child(tree.weights, first_child, branches)
                for field in range(tree.tests.shape[1]):
                    tree.tests[node, field] = tree.tests[heaviest, field]
                frames[depth, _STEP] = _ARRIVING
            else:
                walk.errors[node] = as_tree
                depth = _leave(sums, depth, as_tree)
    return _FINISHED


@inlined
def _errors_at_leaf(
    data: Training, tree: Nodes, rows: WeightedRows, walk: _Walk, depth: int, factor: float, z: float
) -> float:
    """The errors that the frame at `depth` hands up from a leaf. Outside a trial, the leaf takes its rows' weights."""
    node = walk.frames[depth, _NODE]
    trial = walk.frames[depth, _TRIAL]
    sum_by_class(data, rows, walk.frames[depth, _START], walk.frames[depth, _STOP], walk.arrived)
    for label in range(data.classes):
        if trial == _NO_TRIAL:
            tree.weights[node, label] = walk.arrived[0, label]
        elif trial == _SHORT_TRIAL:
            walk.arrived[0, label] += tree.weights[node, label]
    errors = estimated_errors(walk.arrived, ZERO, factor, z)
    if trial == _NO_TRIAL:
        walk.errors[node] = errors
    return errors - walk.errors[node] if trial == _SHORT_TRIAL else errors


@inlined
def _visit_child(rows: WeightedRows, walk: _Walk, depth: int, first_child: int, branches: int) -> int:
    """Enter the next child of the frame at `depth`. Return the new depth, or `_NO_ROOM` with nothing changed.

    A child uses its part of the parent's stretch, unless it also gets a portion of the rows with an unknown value.
    Then both are copied to the free end of `rows`.
    """
    frames = walk.frames
    branch = frames[depth, _STEP]
    child = first_child + branch
    start = walk.stops[child - 1] if branch else frames[depth, _START]
    stop = walk.stops[child]
    unknown_start = walk.stops[first_child + branches - 1]
    unknown_stop = frames[depth, _STOP]
    free = frames[depth, _FREE]

    portion = 0.0
    if unknown_start < unknown_stop:
        known_weight = walk.sums[depth, _KNOWN_WEIGHT]
        portion = stretch_weight(rows, start, stop) / known_weight if known_weight > SLACK else 1 / branches
    if portion > SLACK:
        needed = (stop - start) + (unknown_stop - unknown_start)
        if free + needed > len(rows.ids):
            return _NO_ROOM
        known_stop = copy_stretch(rows, start, stop, 1.0, free)
        start = free
        stop = copy_stretch(rows, unknown_start, unknown_stop, portion, known_stop)
        free = stop

    frames[depth, _STEP] += 1
    trial = frames[depth, _TRIAL]
    if trial and start == stop:
        # Without rows the child adds no errors.
        return depth
    return _enter(frames, depth, child, start, stop, free, trial)


@inlined
def _enter(frames: Ints, depth: int, node: int, start: int, stop: int, free: int, trial: int) -> int:
    """Start a frame below the one at `depth`, and return its depth."""
    depth += 1
    frames[depth, _NODE] = node
    frames[depth, _START] = start
    frames[depth, _STOP] = stop
    frames[depth, _STEP] = _ARRIVING
    frames[depth, _FREE] = free
    frames[depth, _TRIAL] = trial
    return depth


@inlined
def _leave(sums: Floats, depth: int, errors: float) -> int:
    """End the frame at `depth`, hand its errors to its parent, and return the parent's depth."""
    if depth == 0:
        return _FINISHED
    sums[depth - 1, _ERRORS_BELOW] += errors
    return depth - 1


@inlined
def _heaviest_child(weights: Floats, first_child: int, branches: int) -> int:
    """The child with the most weight. As in J48, the last of equals wins."""
    heaviest = first_child
    for child in range(first_child, first_child + branches):
        if total_weight(weights, child) > total_weight(weights, heaviest) - SLACK:
            heaviest = child
    return heaviest
