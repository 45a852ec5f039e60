"""The best split of one node on each feature. `criteria` describes the arrays `splits` and `scores`."""

import math
from itertools import pairwise

import numpy as np

from cardiorules.miners.c45.criteria import INFORMATION_GAIN, clear_scores, entropy_term, score_split
from cardiorules.miners.c45.training import UNKNOWN_RANK, Training, label_of, rank_of, row_of
from cardiorules.rules.tree import SLACK, total_weight
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel, lean

SPARE_ROWS = 2
"""The number of rows at the end of `splits` in which `score_numbers` keeps its running sums."""

# J48 makes no cut between values that are closer than this.
_LEAST_GAP = 1e-5


@kernel
def category_cells(data: Training, features: Ints, split_starts: Ints) -> Codes:
    """By training row and categorical feature: the cell of the flattened `splits` that the row counts towards.

    Args:
        data: The training rows.
        features: The categorical features.
        split_starts: By feature: its first row in `splits`.
    """
    cells = np.empty((len(data.labels), len(features)), np.int32)
    for row, label in enumerate(data.labels):
        for position, feature in enumerate(features):
            level = data.codes[row, feature]
            branch = level if level >= 0 else data.branches[feature]
            cells[row, position] = (split_starts[feature] + branch) * data.classes + label
    return cells


@lean
def score_categories(
    data: Training,
    entries: Words,
    entry_weights: Floats,
    features: Ints,
    cells: Codes,
    split_starts: Ints,
    min_leaf: float,
    terms: Floats,
    splits: Floats,
    scores: Floats,
) -> None:
    """Split a node on every categorical feature, in one pass over its rows.

    Args:
        data: The training rows.
        entries: The node's stretch of list 0.
        entry_weights: The weight of each of `entries`.
        features: The categorical features.
        cells: The result of `category_cells`.
        split_starts: By feature: its first row in `splits`.
        min_leaf: The weight that at least two branches of a valid split must have.
        terms: The result of `entropy_terms`.
        splits: Gets each feature's split.
        scores: Gets the scores of the valid splits.
    """
    flat_splits = splits.flat
    for feature in features:
        for cell in range(split_starts[feature] * data.classes, split_starts[feature + 1] * data.classes):
            flat_splits[np.uint64(cell)] = 0

    for position in range(len(entries)):
        row = row_of(entries[position])
        weight = entry_weights[position]
        for column in range(cells.shape[1]):
            flat_splits[np.uint32(cells[row, column])] += weight

    for feature in features:
        first = split_starts[feature]
        branches = data.branches[feature]
        large_branches = 0
        for branch in range(first, first + branches):
            if total_weight(splits, branch) > min_leaf - SLACK:
                large_branches += 1
        if large_branches >= 2:
            score_split(splits, first, branches, 0.0, terms, scores, feature)


@lean
def score_numbers(
    entries: Words,
    row_weights: Floats,
    values: Floats,
    class_weights: Floats,
    min_leaf: float,
    by_gini: bool,
    terms: Floats,
    splits: Floats,
    first: int,
    scores: Floats,
    feature: int,
) -> int:
    """Find a node's best cut on one numeric feature, in one scan of its sorted entries.

    Args:
        entries: The node's stretch of the feature's list.
        row_weights: By training row: its weight in this node. It is empty if all weights are 1.
        values: The feature's distinct values, by rank. It is empty if no two are too close to cut between.
        class_weights: The node's weight by class.
        min_leaf: The least weight of a leaf.
        by_gini: Whether cuts are compared by Gini impurity, and not by entropy.
        terms: The result of `entropy_terms`.
        splits: Gets the split: the left side, the right side and the unknown rows.
        first: The feature's first row in `splits`.
        scores: Gets the scores of the split, if it is valid.
        feature: The feature's row in `scores`.

    Returns:
        The position of the first entry to the right of the best cut, or 0 if there is no cut.
    """
    classes = len(class_weights)
    weighted = len(row_weights) > 0
    # Three rows of `splits` hold class weights: left of the cut being tried, of all known values, and of the rest.
    left = np.uint64(len(splits) - 1)
    known = np.uint64(len(splits) - 2)
    unknown = first + 2
    for label in range(classes):
        splits[left, label] = 0
        splits[unknown, label] = 0

    # 1. Set aside the unknown values, which end the list.
    known_count = len(entries)
    while known_count and rank_of(entries[known_count - 1]) == UNKNOWN_RANK:
        known_count -= 1
        entry = entries[known_count]
        splits[unknown, label_of(entry)] += row_weights[row_of(entry)] if weighted else 1.0
    known_weight = 0.0
    node_weight = 0.0
    for label in range(classes):
        splits[known, label] = class_weights[label] - splits[unknown, label]
        known_weight += splits[known, label]
        node_weight += class_weights[label]

    # 2. Give up if there are too few rows for two sides, or if all have the same value.
    least_side = _least_side_weight(known_weight, classes, min_leaf)
    if known_count < 2 * least_side - SLACK or rank_of(entries[0]) == rank_of(entries[known_count - 1]):
        return 0

    # 3. Move the entries to the left side one by one, and try a cut wherever the value changes.
    uncut_impurity = _impurity(splits, left, known, 0.0, known_weight, by_gini, terms)
    impurity_to_beat = uncut_impurity - SLACK * node_weight
    needs_logarithms = weighted and not by_gini
    best_position = 0
    candidates = 0
    left_weight = 0.0
    left_second_class = 0.0
    for position in range(np.uint64(1), np.uint64(known_count)):
        entry = entries[position - np.uint64(1)]
        weight = row_weights[row_of(entry)] if weighted else 1.0
        # Two classes need no sum in memory, which is several times slower than one in a register.
        if classes == 2:
            left_second_class += weight * np.int64(label_of(entry))
        else:
            splits[left, label_of(entry)] += weight
        left_weight += weight

        rank = rank_of(entry)
        next_rank = rank_of(entries[position])
        if rank == next_rank or min(left_weight, known_weight - left_weight) <= least_side - SLACK:
            continue
        if len(values) and values[rank] + _LEAST_GAP >= values[next_rank]:
            continue
        candidates += 1

        if classes == 2:
            splits[left, 0] = left_weight - left_second_class
            splits[left, 1] = left_second_class
        if needs_logarithms:
            # Fractional weights are not in `terms`. A cheap bound spares their logarithms at most cuts.
            least_impurity = uncut_impurity - _gain_bound(splits, left, known, left_weight, known_weight)
            if least_impurity > impurity_to_beat:
                continue
        impurity = _impurity(splits, left, known, left_weight, known_weight, by_gini, terms)
        if impurity < impurity_to_beat:
            best_position = np.int64(position)  # type: ignore[assignment]
            impurity_to_beat = impurity - SLACK * node_weight
            for label in range(classes):
                splits[first, label] = splits[left, label]

    # 4. Score the best cut. Release 8 charges it the bits needed to name it among the candidates.
    if best_position:
        for label in range(classes):
            splits[first + 1, label] = splits[known, label] - splits[first, label]
        score_split(splits, first, 2, math.log2(candidates), terms, scores, feature)
        if scores[feature, INFORMATION_GAIN] < SLACK:
            clear_scores(scores, feature)
    return best_position


@inlined
def _least_side_weight(known_weight: float, classes: int, min_leaf: float) -> float:
    """The weight that each side of a cut needs: a tenth of the average class, but from `min_leaf` to 25."""
    tenth = 0.1 * known_weight / classes
    if tenth < min_leaf + SLACK:
        return min_leaf
    return min(tenth, 25.0)


@inlined
def _impurity(
    splits: Floats,
    left: np.uint64,
    known: np.uint64,
    left_weight: float,
    known_weight: float,
    by_gini: bool,
    terms: Floats,
) -> float:
    """The Gini impurity or the entropy of each side of a cut, times the side's weight, summed over both sides."""
    right_weight = known_weight - left_weight
    if by_gini:
        left_squares = 0.0
        right_squares = 0.0
        for label in range(splits.shape[1]):
            left_squares += splits[left, label] ** 2
            right_squares += (splits[known, label] - splits[left, label]) ** 2
        return known_weight - left_squares / max(left_weight, SLACK) - right_squares / right_weight
    bits = entropy_term(left_weight, terms) + entropy_term(right_weight, terms)
    for label in range(splits.shape[1]):
        on_left = splits[left, label]
        on_right = splits[known, label] - on_left
        bits -= entropy_term(on_left, terms) + entropy_term(on_right, terms)
    return bits


@inlined
def _gain_bound(splits: Floats, left: np.uint64, known: np.uint64, left_weight: float, known_weight: float) -> float:
    """An upper bound on the entropy that a cut removes: Pearson's chi-square, in bits."""
    squares = 0.0
    for label in range(splits.shape[1]):
        excess = splits[left, label] * known_weight - splits[known, label] * left_weight
        squares += excess * excess / max(splits[known, label], SLACK)
    return squares / (left_weight * (known_weight - left_weight) * math.log(2))


def crowded_value_stops(data: Training) -> Ints:
    """By feature: where the part of `data.values` that `score_numbers` needs stops.

    The scan needs a feature's values only if two are too close to cut between. For other features the part is empty.
    """
    stops = []
    for start, stop in pairwise(data.value_starts):
        values = data.values[start:stop]
        crowded = (values[:-1] + _LEAST_GAP >= values[1:]).any()
        stops.append(stop if crowded else start)
    return np.array(stops, np.int64)


@lean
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
