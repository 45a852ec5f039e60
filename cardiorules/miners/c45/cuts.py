"""The best cut of one node on each numeric feature. `criteria.py` describes the arrays `splits` and `scores`."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.cells import UNKNOWN_RANK, label_of, rank_of
from cardiorules.miners.c45.criteria import INFORMATION_GAIN, clear_scores, entropy_term, score_split
from cardiorules.miners.c45.training import Training
from cardiorules.rules.tree import SLACK
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import inlined, lean

# J48 makes no cut between values that are closer than this.
_LEAST_GAP = 1e-5
# The rows of `Cutter.sums`, which has a column for each class.
_KNOWN, _LEFT, _TERMS = range(3)


class Cutter(NamedTuple):
    """What the search for cuts needs beside a node's cells."""

    values: Floats
    value_starts: Ints
    """As in `Training`."""
    is_crowded: Ints
    """By feature: whether two of its values are too close to cut between."""
    sums: Floats
    counts: Ints
    """Room for `sums` as whole numbers."""
    cuts: Ints
    """By feature: the ranks on either side of its best cut."""

    @classmethod
    def of(cls, data: Training) -> "Cutter":
        """The cutter for some training rows."""
        by_feature = [data.values[start:stop] for start, stop in pairwise(data.value_starts)]
        is_crowded = np.array([(values[:-1] + _LEAST_GAP >= values[1:]).any() for values in by_feature], np.int64)
        sums = np.zeros((3, data.classes))
        cuts = np.zeros((len(by_feature), 2), np.int64)
        return cls(data.values, data.value_starts, is_crowded, sums, sums.astype(np.int64), cuts)


class Search(NamedTuple):
    """How one node's cuts are compared."""

    min_leaf: float
    by_gini: bool
    is_whole: bool
    """Whether all weights are whole numbers."""
    node_weight: float


@inlined
def score_cuts(
    cutter: Cutter,
    search: Search,
    feature: int,
    keys: Ints,
    weights: Floats,
    class_weights: Floats,
    terms: Floats,
    splits: Floats,
    first: int,
    scores: Floats,
) -> None:
    """Find a node's best cut on one numeric feature, and score it if it is worth its cost.

    Args:
        cutter: Gets the cut.
        search: How to compare cuts.
        feature: The feature.
        keys: The keys of the node's cells on it, ascending.
        weights: The weight in each of those cells.
        class_weights: The node's weight by class.
        terms: The result of `entropy_terms`.
        splits: Gets the split: the left side, the right side and the unknown rows.
        first: The feature's first row in `splits`.
        scores: Gets the scores of the split, if it is valid.
    """
    sums = cutter.sums
    classes = len(class_weights)

    # 1. Set aside the unknown values, which come last.
    for label in range(classes):
        splits[first + 2, label] = 0
    count = len(keys)
    while count and rank_of(keys[count - 1]) == UNKNOWN_RANK:
        count -= 1
        splits[first + 2, label_of(keys[count])] = weights[count]
    known_weight = 0.0
    for label in range(classes):
        sums[_KNOWN, label] = class_weights[label] - splits[first + 2, label]
        known_weight += sums[_KNOWN, label]

    # 2. A cut is known by the cell on its left. Find those that leave enough on each side, and count them.
    least_side = _least_side_weight(known_weight, classes, search.min_leaf) - SLACK
    lowest = 0
    side = 0.0
    while lowest < count and side + weights[lowest] <= least_side:
        side += weights[lowest]
        lowest += 1
    stop = count - 1
    side = 0.0
    while stop > lowest and side + weights[stop] <= least_side:
        side += weights[stop]
        stop -= 1
    values = cutter.values[cutter.value_starts[feature] :] if cutter.is_crowded[feature] else cutter.values[:0]
    candidates = 0
    for cell in range(np.uint64(lowest), np.uint64(max(stop, 0))):
        candidates += _may_cut_after(keys, np.uint64(cell), values)
    if not candidates:
        return

    # 3. Find the best. Release 8 charges it the bits needed to name it among the candidates, which few cuts earn.
    cost = entropy_term(float(candidates), terms) / candidates
    slack = SLACK * search.node_weight
    needed_gain = slack if search.by_gini else max(cost - 10 * slack, slack)
    if search.is_whole and not search.by_gini:
        best = _best_in_counts(keys, weights, lowest, stop, values, needed_gain, slack, cutter, terms)
    else:
        best = _best(keys, weights, lowest, stop, values, needed_gain, slack, sums, search.by_gini, terms)
    if best < 0:
        return

    # 4. Score it.
    for label in range(classes):
        splits[first, label] = 0
    for cell in range(np.uint64(best + 1)):
        splits[first, label_of(keys[cell])] += weights[cell]
    for label in range(classes):
        splits[first + 1, label] = sums[_KNOWN, label] - splits[first, label]
    score_split(splits, first, np.int64(2), math.log2(candidates), terms, scores, feature)  # type: ignore[arg-type]
    if scores[feature, INFORMATION_GAIN] < SLACK:
        clear_scores(scores, feature)
    cutter.cuts[feature, 0] = rank_of(keys[best])
    cutter.cuts[feature, 1] = rank_of(keys[best + 1])


@inlined
def _may_cut_after(keys: Ints, cell: np.uint64, values: Floats) -> bool:
    """Whether the next cell's value is far enough above this one's. `values` is empty if any two of them are."""
    rank = rank_of(keys[cell])
    next_rank = rank_of(keys[cell + np.uint64(1)])
    if len(values):
        return bool(values[rank] + _LEAST_GAP < values[next_rank])
    return rank != next_rank


@inlined
def _least_side_weight(known_weight: float, classes: int, min_leaf: float) -> float:
    """The weight that each side of a cut needs: a tenth of the average class, but from `min_leaf` to 25."""
    tenth = 0.1 * known_weight / classes
    if tenth < min_leaf + SLACK:
        return min_leaf
    return min(tenth, 25.0)


@inlined
def _best_in_counts(
    keys: Ints,
    weights: Floats,
    lowest: int,
    stop: int,
    values: Floats,
    needed_gain: float,
    slack: float,
    cutter: Cutter,
    terms: Floats,
) -> int:
    """`_best` for entropy and whole weights. Moving a cell then takes four look-ups, however many the classes."""
    counts = cutter.counts
    sums = cutter.sums
    on_right = 0
    class_terms = 0.0
    for label in range(counts.shape[1]):
        counts[_KNOWN, label] = sums[_KNOWN, label]
        counts[_LEFT, label] = 0
        on_right += counts[_KNOWN, label]
        sums[_TERMS, label] = terms[np.uint64(counts[_KNOWN, label])]
        class_terms += sums[_TERMS, label]

    to_beat = terms[np.uint64(on_right)] - class_terms - needed_gain
    best = -1
    on_left = 0
    for cell in range(np.uint64(stop)):
        label = label_of(keys[cell])  # type: ignore[assignment]
        weight = int(weights[cell])
        on_left += weight
        on_right -= weight
        of_class = counts[_LEFT, label] + weight
        counts[_LEFT, label] = of_class
        class_term = terms[np.uint64(of_class)] + terms[np.uint64(counts[_KNOWN, label] - of_class)]
        class_terms += class_term - sums[_TERMS, label]
        sums[_TERMS, label] = class_term

        entropy = terms[np.uint64(on_left)] + terms[np.uint64(on_right)] - class_terms
        if entropy < to_beat and cell >= lowest and _may_cut_after(keys, np.uint64(cell), values):
            best = np.int64(cell)  # type: ignore[assignment]
            to_beat = entropy - slack
    return best


@lean
def _best(
    keys: Ints,
    weights: Floats,
    lowest: int,
    stop: int,
    values: Floats,
    needed_gain: float,
    slack: float,
    sums: Floats,
    by_gini: bool,
    terms: Floats,
) -> int:
    """The best cut from `lowest` up to `stop`, or -1 if none has the `needed_gain`. A later one must win by `slack`."""
    known_weight = 0.0
    for label in range(sums.shape[1]):
        sums[_LEFT, label] = 0
        known_weight += sums[_KNOWN, label]
    uncut = _impurity(sums, 0.0, known_weight, by_gini, terms)
    to_beat = uncut - needed_gain
    best = -1
    left_weight = 0.0
    for cell in range(stop):
        sums[_LEFT, label_of(keys[cell])] += weights[cell]
        left_weight += weights[cell]
        if cell < lowest or not _may_cut_after(keys, np.uint64(cell), values):
            continue
        # Fractional weights are not in `terms`. A cheap bound spares their logarithms at most cuts.
        if not by_gini and uncut - _gain_bound(sums, left_weight, known_weight) > to_beat:
            continue
        impurity = _impurity(sums, left_weight, known_weight, by_gini, terms)
        if impurity < to_beat:
            best = cell
            to_beat = impurity - slack
    return best


@inlined
def _impurity(sums: Floats, left_weight: float, known_weight: float, by_gini: bool, terms: Floats) -> float:
    """The Gini impurity or the entropy of each side of a cut, times the side's weight, summed over both sides."""
    right_weight = known_weight - left_weight
    if by_gini:
        left_squares = 0.0
        right_squares = 0.0
        for label in range(sums.shape[1]):
            left_squares += sums[_LEFT, label] ** 2
            right_squares += (sums[_KNOWN, label] - sums[_LEFT, label]) ** 2
        return known_weight - left_squares / max(left_weight, SLACK) - right_squares / right_weight
    bits = entropy_term(left_weight, terms) + entropy_term(right_weight, terms)
    for label in range(sums.shape[1]):
        on_left = sums[_LEFT, label]
        on_right = sums[_KNOWN, label] - on_left
        bits -= entropy_term(on_left, terms) + entropy_term(on_right, terms)
    return bits


@inlined
def _gain_bound(sums: Floats, left_weight: float, known_weight: float) -> float:
    """An upper bound on the entropy that a cut removes: Pearson's chi-square, in bits."""
    squares = 0.0
    for label in range(sums.shape[1]):
        excess = sums[_LEFT, label] * known_weight - sums[_KNOWN, label] * left_weight
        squares += excess * excess / max(sums[_KNOWN, label], SLACK)
    return squares / (left_weight * (known_weight - left_weight) * math.log(2))


@inlined
def relocated_cut(values: Floats, below: int, above: int) -> int:
    """The rank of a cut's threshold. C4.5 takes the largest value in the data that is not above the cut's midpoint.

    Args:
        values: The feature's distinct values, by rank.
        below: The rank of the node's last value on the left of the cut.
        above: The rank of its first value on the right.
    """
    midpoint = (values[below] + values[above]) / 2
    while above - below > 1:
        probe = (below + above) // 2
        if values[probe] <= midpoint:
            below = probe
        else:
            above = probe
    return below
