"""Growing the full tree, depth first on an explicit stack.

A node owns one stretch of every list. Its children are written from the same place into a second set of lists, and
theirs back into the first, so the lists stay sorted and memory does not grow with depth.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.c45.criteria import CRITERIA, GINI, choose_feature, entropy_terms
from cardiorules.miners.c45.splitter import crowded, relocated_cut, score_categories, score_numbers
from cardiorules.miners.c45.training import Training, branch_of, rank_of, row_of
from cardiorules.rules.tree import SLACK, majority
from cardiorules.runtime.arrays import Array, Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner

FEATURE, CUT, FIRST_CHILD = range(3)
_NODE, _START, _SIZE, _DEPTH, _WEIGHTED = range(5)
_MAX_BYTES = 2**31
_ROWS_A_TURN = 2_000_000


class Nodes(NamedTuple):
    tests: Codes
    """By node: FEATURE (-1 at a leaf), CUT and FIRST_CHILD."""
    weights: Floats


class _Options(NamedTuple):
    criterion: int
    min_leaf: float
    max_depth: int
    averaged: Floats
    crowded: Ints
    categorical: Ints
    cells: Codes
    firsts: Ints
    """By feature: its first row in the table of splits."""
    terms: Floats


def grow(
    data: Training, lists: Words, criterion: str, min_leaf: int, max_depth: int | None, runner: Runner
) -> tuple[Nodes, Floats]:
    """The tree, and each feature's scores at the root."""
    categorical = data.list_of == 0
    # A column with nearly a level a row would lift the average gain above every honest split.
    averaged = ~categorical | (data.branches < 0.3 * data.size - SLACK)
    firsts = np.cumsum([0, *(data.branches + 1)])
    options = _Options(
        CRITERIA.index(criterion),
        float(min_leaf),
        max_depth or 2**62,
        (averaged | ~averaged.any()).astype(np.float64),
        crowded(data),
        np.flatnonzero(categorical),
        _cells(data, np.flatnonzero(categorical), firsts),
        firsts,
        entropy_terms(len(data.labels)),
    )
    size, widest = len(data.labels), int(data.branches.max(initial=0))
    tests: Array = np.full((1, 3), -1, np.int32)
    weights: Array = np.bincount(data.labels, data.weights, data.classes)[np.newaxis]
    even, odd, shares = lists, np.empty_like(lists), np.stack([data.weights, data.weights])
    stack, root_scores = (
        np.array([[0, 0, size, 0, (data.weights != 1).any()]]),
        np.full((len(data.branches), len(CRITERIA)), np.nan),
    )
    waiting = nodes = 1
    limit = _MAX_BYTES + 4 * lists.nbytes
    while waiting:
        room = max(1024, 2 * (nodes + widest)) if nodes + widest >= len(tests) else len(tests)
        if size > shares.shape[1]:
            size += size // 4
        if (len(lists) + 1) * size * 16 + room * (data.classes + 6) * 8 > limit:
            remedy = "Raise `min_leaf`, set `max_depth`, or exclude columns with many levels and many missing values."
            raise BudgetError("min_leaf", f"The tree is too large. {remedy}")
        tests, weights, stack = (_enlarged(array, room, 0) for array in (tests, weights, stack))
        shares, even, odd = (_enlarged(array, size, 1) for array in (shares, even, odd))
        waiting, nodes, size = _grow(
            data, options, even, odd, shares, Nodes(tests, weights), stack, waiting, nodes, root_scores
        )
        runner.advance(1 - stack[:waiting, _SIZE].sum() / len(data.labels))
    return Nodes(tests[:nodes], weights[:nodes]), root_scores


def _enlarged(array: Array, size: int, axis: int) -> Array:
    more = size - array.shape[axis]
    return np.pad(array, [(0, more * (axis == 0)), (0, more * (axis == 1))]) if more > 0 else array


@kernel
def _cells(data: Training, features: Ints, firsts: Ints) -> Codes:
    cells = np.empty((len(data.labels), len(features)), np.int32)
    for row, label in enumerate(data.labels):
        for position, feature in enumerate(features):
            level = data.codes[row, feature]
            cells[row, position] = (
                firsts[feature] + (level if level >= 0 else data.branches[feature])
            ) * data.classes + label
    return cells


@kernel
def _grow(
    data: Training,
    options: _Options,
    even: Words,
    odd: Words,
    shares: Floats,
    tree: Nodes,
    stack: Ints,
    waiting: int,
    nodes: int,
    root_scores: Floats,
) -> tuple[int, int, int]:
    """Split waiting nodes for a turn, or until something needs more room. Returns waiting, nodes and list length."""
    features, firsts = len(data.branches), options.firsts
    splits, scores = np.empty((firsts[-1] + 2, data.classes)), np.empty(root_scores.shape)
    positions, weights = np.empty(features, np.int64), np.empty(len(data.labels))
    branch_by_row, visited = np.empty(len(data.labels), np.int32), 0
    while waiting and visited < _ROWS_A_TURN:
        node, start, size, depth = (
            stack[waiting - 1, _NODE],
            stack[waiting - 1, _START],
            stack[waiting - 1, _SIZE],
            stack[waiting - 1, _DEPTH],
        )
        total = 0.0
        for label in range(data.classes):
            total += tree.weights[node, label]
        errors = total - tree.weights[node, majority(tree.weights, node)]
        if total < 2 * options.min_leaf - SLACK or errors < SLACK or depth >= options.max_depth:
            waiting -= 1
            continue
        source, target, side = (odd, even, 1) if depth % 2 else (even, odd, 0)
        entries, own_shares, visited = (
            source[0, start : start + size],
            shares[side, start : start + size],
            visited + size,
        )
        weighted = stack[waiting - 1, _WEIGHTED]
        for position in range(size if weighted else 0):
            weights[row_of(entries[position])] = own_shares[position]

        for feature in range(features):
            for criterion in range(root_scores.shape[1]):
                scores[feature, criterion] = np.nan
            if data.list_of[feature]:
                first_value = data.value_starts[feature]
                positions[feature] = score_numbers(
                    source[data.list_of[feature], start : start + size],
                    weights if weighted else weights[:0],
                    data.values[first_value : data.value_starts[feature + options.crowded[feature]]],
                    tree.weights[node],
                    options.min_leaf,
                    options.criterion == GINI,
                    options.terms,
                    splits,
                    firsts[feature],
                    scores,
                    feature,
                )
        score_categories(
            data,
            entries,
            own_shares,
            options.categorical,
            options.cells,
            firsts,
            options.min_leaf,
            options.terms,
            splits,
            scores,
        )
        if node == 0:
            for feature in range(features):
                for criterion in range(root_scores.shape[1]):
                    root_scores[feature, criterion] = scores[feature, criterion]
        feature = choose_feature(scores, options.averaged, options.criterion)
        if feature < 0:
            waiting -= 1
            continue

        cut, branches = -1, data.branches[feature]
        if data.list_of[feature]:
            ordered, after = source[data.list_of[feature]], start + positions[feature]
            cut = relocated_cut(
                data.values[data.value_starts[feature] :], rank_of(ordered[after - 1]), rank_of(ordered[after])
            )
        portions = _portions(splits, firsts[feature], branches)
        bounds = _lay_out_children(data.codes, feature, cut, entries, portions, start, branch_by_row)
        if bounds[-1] > shares.shape[1] or nodes + branches > len(tree.tests):
            return waiting, nodes, max(bounds[-1], shares.shape[1])
        _distribute(source, target, start, size, branch_by_row, bounds, portions)

        tree.tests[node, FEATURE], tree.tests[node, CUT], tree.tests[node, FIRST_CHILD] = feature, cut, nodes
        waiting -= 1
        has_unknown = bounds[-1] > start + size
        for branch in range(branches):
            tree.tests[nodes, FEATURE], stack[waiting, _WEIGHTED] = -1, weighted or has_unknown
            for label in range(data.classes):
                own, unknown = splits[firsts[feature] + branch, label], splits[firsts[feature] + branches, label]
                tree.weights[nodes, label] = (own if own > 1e-9 else 0.0) + unknown * portions[branch]
            for position in range(np.uint64(bounds[branch]), np.uint64(bounds[branch + 1])):
                row = row_of(target[0, position])
                share = portions[branch] if has_unknown and branch_by_row[row] < 0 else 1.0
                shares[1 - side, position] = weights[row] * share if weighted else share
            stack[waiting, _NODE], stack[waiting, _START] = nodes, bounds[branch]
            stack[waiting, _SIZE], stack[waiting, _DEPTH] = bounds[branch + 1] - bounds[branch], depth + 1
            waiting, nodes = waiting + 1, nodes + 1
    return waiting, nodes, shares.shape[1]


@kernel
def _portions(splits: Floats, first: int, branches: int) -> Floats:
    """Each child's portion of a row whose value is unknown."""
    portions, known = np.zeros(branches), 0.0
    for branch in range(branches):
        for label in range(splits.shape[1]):
            portions[branch] += splits[first + branch, label]
        known += portions[branch]
    for branch in range(branches):
        portions[branch] = portions[branch] / known if portions[branch] / known > SLACK else 0.0
    return portions


@kernel
def _lay_out_children(
    codes: Codes, feature: int, cut: int, entries: Words, portions: Floats, start: int, branch_by_row: Codes
) -> Ints:
    """Note each row's branch. Returns where each child's stretch begins."""
    bounds = np.zeros(len(portions) + 1, np.int64)
    for entry in entries:
        branch = branch_by_row[row_of(entry)] = branch_of(codes[row_of(entry), np.uint32(feature)], cut)
        bounds[np.uint32(branch + 1)] += 1
    unknown, bounds[0] = bounds[0], start
    for branch in range(len(portions)):
        bounds[branch + 1] += bounds[branch] + (unknown if portions[branch] else 0)
    return bounds


@kernel
def _distribute(
    source: Words, target: Words, start: int, size: int, branch_by_row: Codes, bounds: Ints, portions: Floats
) -> None:
    cursors = np.empty(len(portions), np.uint64)
    for ordering in range(len(source)):
        if len(portions) == 2 and bounds[2] == start + size:
            # The usual case, with both cursors in registers and no branch to mispredict.
            left, right = np.uint64(bounds[0]), np.uint64(bounds[1])
            for position in range(np.uint64(start), np.uint64(start + size)):
                entry = source[ordering, position]
                goes_right = np.uint64(branch_by_row[row_of(entry)])
                target[ordering, left + (right - left) * goes_right] = entry
                left, right = left + np.uint64(1) - goes_right, right + goes_right
            continue
        for branch in range(len(portions)):
            cursors[branch] = bounds[branch]
        for position in range(np.uint64(start), np.uint64(start + size)):
            entry = source[ordering, position]
            own = branch_by_row[row_of(entry)]
            if own >= 0:
                target[ordering, cursors[np.uint64(own)]] = entry
                cursors[np.uint64(own)] += np.uint64(1)
                continue
            for branch in range(len(portions)):
                if portions[branch]:
                    target[ordering, cursors[branch]] = entry
                    cursors[branch] += np.uint64(1)
