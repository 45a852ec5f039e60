"""Collapsing, and error-based pruning with subtree raising. Both change the tree in place."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.grow import CUT, FEATURE, FIRST_CHILD, Nodes
from cardiorules.miners.c45.training import Training, branch_of
from cardiorules.rules.tree import SLACK, majority
from cardiorules.runtime.arrays import Codes, Floats, Ints
from cardiorules.runtime.compiled import inlined, kernel, lean

_TOLERANCE = 0.1 + SLACK
# A frame is a node, its stretch of the rows, the next branch to visit, the end of the rows in use,
# and whether this is a trial that must leave the tree as it is.
_NODE, _START, _STOP, _NEXT, _TOP, _TRIAL = range(6)
_ARRIVING, _TRIED = -1, -2
# Its sums are the errors handed up so far, the weight with a known value, and its subtree's errors during a trial.
_BELOW, _KNOWN, _AS_TREE = range(3)


class _Rows(NamedTuple):
    ids: Codes
    weights: Floats


@kernel
def collapse(tree: Nodes, branches: Ints) -> None:
    """Turn into a leaf each subtree that makes no fewer training errors than its root alone."""
    errors = np.empty(len(tree.tests))
    for node in range(len(tree.tests) - 1, -1, -1):
        own, feature = (
            _weight(tree.weights, node) - tree.weights[node, majority(tree.weights, node)],
            tree.tests[node, FEATURE],
        )
        errors[node] = own if feature < 0 else 0.0
        if feature >= 0:
            for child in range(tree.tests[node, FIRST_CHILD], tree.tests[node, FIRST_CHILD] + branches[feature]):
                errors[node] += errors[child]
            if errors[node] >= own - 1e-3:
                tree.tests[node, FEATURE] = -1


def prune(data: Training, tree: Nodes, confidence_factor: float) -> None:
    rows = _Rows(np.arange(len(data.labels), dtype=np.int32), data.weights.copy())
    frames, sums = np.zeros((len(tree.tests) + 1, 6), np.int64), np.zeros((len(tree.tests) + 1, 3))
    frames[0] = 0, 0, len(data.labels), _ARRIVING, len(data.labels), 0
    ends, spare = np.zeros(len(tree.tests), np.int64), _Rows(rows.ids.copy(), rows.weights.copy())
    room = frames, sums, ends, spare, rows.ids.copy(), np.empty((1, data.classes))
    depth, z = 0, NormalDist().inv_cdf(1 - max(confidence_factor, 1e-15))
    while (depth := _prune(data, tree, rows, *room, depth, confidence_factor, z)) >= 0:
        rows = _Rows(np.pad(rows.ids, (0, len(rows.ids))), np.pad(rows.weights, (0, len(rows.ids))))


@lean
def _prune(
    data: Training,
    tree: Nodes,
    rows: _Rows,
    frames: Ints,
    sums: Floats,
    ends: Ints,
    spare: _Rows,
    keys: Codes,
    arrived: Floats,
    depth: int,
    factor: float,
    z: float,
) -> int:
    """Send the rows down the tree and settle each node on the way back up. Returns -1, or the depth at which to go on
    once `rows` has more room.

    Each frame hands its parent the estimated errors of its subtree. `ends` has, for each child of a node being
    visited, where its rows with a known value stop. `spare`, `keys` and `arrived` are room to work in.
    """
    tests, ids, weights = tree.tests, rows.ids, rows.weights
    while depth >= 0:
        node, start, stop, trial = (
            frames[depth, _NODE],
            frames[depth, _START],
            frames[depth, _STOP],
            frames[depth, _TRIAL],
        )
        feature, first, step = tests[node, FEATURE], tests[node, FIRST_CHILD], frames[depth, _NEXT]
        branches = data.branches[feature] if feature >= 0 else 0
        child, estimate = -1, 0.0

        if step == _ARRIVING:
            if feature < 0 or not trial:
                for label in range(data.classes):
                    arrived[0, label] = 0
                for position in range(np.uint64(start), np.uint64(stop)):
                    arrived[0, np.uint32(data.labels[np.uint32(ids[position])])] += weights[position]
                if not trial:
                    for label in range(data.classes):
                        tree.weights[node, label] = arrived[0, label]
            if feature >= 0:
                _group_by_branch(
                    data, feature, tests[node, CUT], rows, start, stop, ends[first : first + branches], spare, keys
                )
                if ends[first + branches - 1] < stop:
                    sums[depth, _KNOWN] = _stretch_weight(rows, start, ends[first + branches - 1])
                frames[depth, _NEXT], sums[depth, _BELOW] = 0, 0.0
                continue
            estimate = _estimated_errors(arrived, 0, factor, z)

        elif 0 <= step < branches:
            child, top = first + step, frames[depth, _TOP]
            unknown, end, portion = ends[first + branches - 1], stop, 0.0
            start, stop = ends[child - 1] if step else start, ends[child]
            if unknown < end:
                known = sums[depth, _KNOWN]
                portion = _stretch_weight(rows, start, stop) / known if known > SLACK else 1 / branches
            if portion > SLACK:
                if top + stop - start + end - unknown > len(ids):
                    return depth
                for low, high, share in ((start, stop, 1.0), (unknown, end, portion)):
                    for position in range(low, high):
                        ids[top], weights[top] = ids[position], weights[position] * share
                        top += 1
                start, stop = frames[depth, _TOP], top
            frames[depth, _NEXT] += 1
            if trial and start == stop:
                continue

        elif trial:
            estimate = sums[depth, _BELOW]

        else:
            heaviest = first
            for other in range(first, first + branches):
                if _weight(tree.weights, other) > _weight(tree.weights, heaviest) - SLACK:
                    heaviest = other
            as_leaf = _estimated_errors(tree.weights, node, factor, z)
            if step != _TRIED:
                sums[depth, _AS_TREE], sums[depth, _BELOW], frames[depth, _NEXT] = sums[depth, _BELOW], 0.0, _TRIED
                if tests[heaviest, FEATURE] < 0:
                    sums[depth, _BELOW] = as_leaf
                    continue
                child, top, trial = heaviest, frames[depth, _TOP], 1
            else:
                estimate, raised = sums[depth, _AS_TREE], sums[depth, _BELOW]
                if as_leaf < min(estimate, raised) + _TOLERANCE:
                    tests[node, FEATURE], estimate = -1, as_leaf
                elif raised < estimate + _TOLERANCE:
                    for field in range(tests.shape[1]):
                        tests[node, field] = tests[heaviest, field]
                    frames[depth, _NEXT] = _ARRIVING
                    continue

        if child >= 0:
            depth += 1
            frames[depth, _NODE], frames[depth, _START], frames[depth, _STOP] = child, start, stop
            frames[depth, _NEXT], frames[depth, _TOP], frames[depth, _TRIAL] = _ARRIVING, top, trial
        else:
            depth -= 1
            sums[depth, _BELOW] += estimate
    return -1


@inlined
def _group_by_branch(
    data: Training, feature: int, cut: int, rows: _Rows, start: int, stop: int, ends: Ints, spare: _Rows, keys: Codes
) -> None:
    """Reorder a stretch by branch, unknown values last. `ends` gets where each branch stops."""
    if cut >= 0 and data.complete[feature]:
        # The usual case: left rows close up in place, with no branch to mispredict.
        left, right = np.uint64(start), np.uint64(0)
        for position in range(np.uint64(start), np.uint64(stop)):
            row, weight = rows.ids[position], rows.weights[position]
            rows.ids[left], rows.weights[left], spare.ids[right], spare.weights[right] = row, weight, row, weight
            goes_right = np.uint64(data.codes[np.uint32(row), np.uint32(feature)] > cut)
            left, right = left + np.uint64(1) - goes_right, right + goes_right
        for offset in range(right):
            rows.ids[left + offset], rows.weights[left + offset] = spare.ids[offset], spare.weights[offset]
        ends[0], ends[1] = left, stop
        return
    for branch in range(len(ends)):
        ends[branch] = 0
    for offset in range(np.uint64(stop - start)):
        row, weight = rows.ids[np.uint64(start) + offset], rows.weights[np.uint64(start) + offset]
        branch = branch_of(data.codes[np.uint32(row), np.uint32(feature)], cut)
        spare.ids[offset], spare.weights[offset], keys[offset] = row, weight, branch
        if branch >= 0:
            ends[np.uint32(branch)] += 1
    unknown = start
    for branch in range(len(ends)):
        ends[branch], unknown = unknown, unknown + ends[branch]
    for offset in range(np.uint64(stop - start)):
        if keys[offset] >= 0:
            position = ends[np.uint32(keys[offset])]
            ends[np.uint32(keys[offset])] += 1
        else:
            position, unknown = unknown, unknown + 1
        rows.ids[np.uint64(position)], rows.weights[np.uint64(position)] = spare.ids[offset], spare.weights[offset]


@inlined
def _stretch_weight(rows: _Rows, start: int, stop: int) -> float:
    total = 0.0
    for position in range(np.uint64(start), np.uint64(stop)):
        total += rows.weights[position]
    return total


@inlined
def _weight(weights: Floats, node: int) -> float:
    total = 0.0
    for label in range(weights.shape[1]):
        total += weights[node, label]
    return total


@lean
def _estimated_errors(weights: Floats, node: int, factor: float, z: float) -> float:
    """The errors of a leaf at the upper end of their confidence interval."""
    size = _weight(weights, node)
    if size < SLACK:
        return 0.0
    errors = size - weights[node, majority(weights, node)]
    counted = max(errors, 1.0)
    added = max(size - counted, 0.0)
    if counted + 0.5 < size:
        rate = (counted + 0.5) / size
        spread = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
        added = size * (rate + z * z / (2 * size) + spread) / (1 + z * z / size) - counted
    if errors < 1:
        without_errors = size * (1 - factor ** (1 / size))
        added = without_errors + errors * (added - without_errors)
    return float(errors + added)
