"""Dividing the entries of a node among its children while the tree grows.

A row whose value is unknown goes to every child, with a portion of its weight. The children's stretches may therefore
be longer, taken together, than their parent's.
"""

import numpy as np

from cardiorules.miners.c45.training import branch_of, row_of
from cardiorules.rules.tree import SLACK, total_weight
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel


@kernel
def unknown_portions(splits: Floats, first: int, branches: int) -> Floats:
    """Each child's portion of a row whose value is unknown, which is the child's share of the known weight.

    Args:
        splits: The class weights of every feature's split.
        first: The row of `splits` at which the chosen split starts.
        branches: Its number of branches.
    """
    portions = np.empty(branches)
    known_weight = 0.0
    for branch in range(branches):
        portions[branch] = total_weight(splits, first + branch)
        known_weight += portions[branch]
    for branch in range(branches):
        portion = portions[branch] / known_weight
        portions[branch] = portion if portion > SLACK else 0.0
    return portions


@kernel
def lay_out_children(
    codes: Codes, feature: int, cut: int, entries: Words, portions: Floats, start: int, branch_by_row: Codes
) -> Ints:
    """Find the branch of each of a node's rows, and the stretch that each child needs.

    Args:
        codes: `Training.codes`.
        feature: The feature that the node tests.
        cut: The highest rank that goes left, or -1 for a categorical test.
        entries: The node's stretch of list 0.
        portions: The result of `unknown_portions`.
        start: Where the node's stretch starts.
        branch_by_row: Gets the branch of each of the node's rows, or -1 if its value is unknown.

    Returns:
        The bounds of the stretches: child i has `bounds[i]` up to `bounds[i + 1]`.
    """
    # Count each branch one place to the right, which puts the unknown rows in place 0.
    bounds = np.zeros(len(portions) + 1, np.int64)
    for entry in entries:
        row = row_of(entry)
        branch = branch_of(codes[row, np.uint32(feature)], cut)
        branch_by_row[row] = branch
        bounds[np.uint32(branch + 1)] += 1
    unknown_count = bounds[0]

    bounds[0] = start
    for branch in range(len(portions)):
        bounds[branch + 1] += bounds[branch]
        if portions[branch]:
            bounds[branch + 1] += unknown_count
    return bounds


@kernel
def distribute(
    source: Words, target: Words, start: int, stop: int, branch_by_row: Codes, bounds: Ints, portions: Floats
) -> None:
    """Copy a node's stretch of every list into its children's stretches, keeping the order of the entries.

    Args:
        source: The lists that hold the node.
        target: The lists that get the children.
        start: Where the node's stretch starts.
        stop: Where it stops.
        branch_by_row: As `lay_out_children` filled it in.
        bounds: The result of `lay_out_children`.
        portions: The result of `unknown_portions`.
    """
    cursors = np.empty(len(portions), np.uint64)
    for list_number in range(len(source)):
        if len(portions) == 2 and bounds[2] == stop:
            _distribute_in_two(source, target, list_number, start, stop, branch_by_row, bounds)
            continue
        for branch in range(len(portions)):
            cursors[branch] = bounds[branch]
        for position in range(np.uint64(start), np.uint64(stop)):
            entry = source[list_number, position]
            row_branch = branch_by_row[row_of(entry)]
            if row_branch >= 0:
                target[list_number, cursors[np.uint64(row_branch)]] = entry
                cursors[np.uint64(row_branch)] += np.uint64(1)
                continue
            for branch in range(len(portions)):
                if portions[branch]:
                    target[list_number, cursors[branch]] = entry
                    cursors[branch] += np.uint64(1)


@inlined
def _distribute_in_two(
    source: Words, target: Words, list_number: int, start: int, stop: int, branch_by_row: Codes, bounds: Ints
) -> None:
    """Distribute one list in the usual case, of two children and no unknown value.

    Both cursors stay in registers, and arithmetic picks between them, so there is no jump to mispredict.
    """
    left = np.uint64(bounds[0])
    right = np.uint64(bounds[1])
    for position in range(np.uint64(start), np.uint64(stop)):
        entry = source[list_number, position]
        goes_right = np.uint64(branch_by_row[row_of(entry)])
        target[list_number, left + (right - left) * goes_right] = entry
        left += np.uint64(1) - goes_right
        right += goes_right
