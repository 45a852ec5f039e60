"""The best split of one node on each feature."""

import math

import numpy as np

from cardiorules.miners.c45.criteria import INFORMATION_GAIN, score_split, term
from cardiorules.miners.c45.training import UNKNOWN_RANK, Training, label_of, rank_of, row_of
from cardiorules.rules.tree import SLACK
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, lean

_LEAST_GAP = 1e-5


@lean
def score_categories(
    data: Training,
    entries: Words,
    shares: Floats,
    features: Ints,
    cells: Codes,
    firsts: Ints,
    min_leaf: float,
    terms: Floats,
    splits: Floats,
    scores: Floats,
) -> None:
    """Fill in `splits` and `scores` for the categorical `features`, in one pass over the entries and their weights.

    `cells` has, by row and feature, the place in `splits` that the row counts towards.
    """
    branches, flat = data.branches, splits.flat
    for feature in features:
        for cell in range(firsts[feature] * data.classes, firsts[feature + 1] * data.classes):
            flat[np.uint64(cell)] = 0
    for position in range(len(entries)):
        row, weight = row_of(entries[position]), shares[position]
        for feature in range(cells.shape[1]):
            flat[np.uint32(cells[row, feature])] += weight
    for feature in features:
        large = 0
        for branch in range(firsts[feature], firsts[feature] + branches[feature]):
            size = 0.0
            for label in range(data.classes):
                size += splits[branch, label]
            large += size > min_leaf - SLACK
        if large >= 2:
            score_split(splits, firsts[feature], branches[feature], 0.0, terms, scores, feature)


@lean
def score_numbers(
    entries: Words,
    weights: Floats,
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
    """Scan a feature's sorted entries; `weights` is empty when all are 1. Returns the entry after the best cut, or 0.

    The feature's rows of `splits` get left, right and unknown. The last two rows are room for the running sums.
    """
    classes, known = len(class_weights), len(entries)
    left, whole, unknown = np.uint64(len(splits) - 1), np.uint64(len(splits) - 2), first + 2
    for label in range(classes):
        splits[left, label] = splits[unknown, label] = 0
    while known and rank_of(entries[known - 1]) == UNKNOWN_RANK:
        known -= 1
        splits[unknown, label_of(entries[known])] += weights[row_of(entries[known])] if len(weights) else 1.0
    known_weight = total = 0.0
    for label in range(classes):
        splits[whole, label] = class_weights[label] - splits[unknown, label]
        known_weight, total = known_weight + splits[whole, label], total + class_weights[label]
    least = 0.1 * known_weight / classes
    least = min_leaf if least < min_leaf + SLACK else min(least, 25.0)
    if known < 2 * least - SLACK or rank_of(entries[0]) == rank_of(entries[known - 1]):
        return 0

    uncut = _impurity(splits, left, whole, 0.0, known_weight, by_gini, terms)
    to_beat, needs_logarithms = uncut - SLACK * total, len(weights) > 0 and not by_gini
    best, candidates, left_weight, second_class = 0, 0, 0.0, 0.0
    for position in range(np.uint64(1), np.uint64(known)):
        entry = entries[position - np.uint64(1)]
        weight = weights[row_of(entry)] if len(weights) else 1.0
        # Two classes need no sum in memory, which is several times slower than one in a register.
        if classes == 2:
            second_class += weight * np.int64(label_of(entry))
        else:
            splits[left, label_of(entry)] += weight
        left_weight += weight
        rank, next_rank = rank_of(entry), rank_of(entries[position])
        if rank == next_rank or min(left_weight, known_weight - left_weight) <= least - SLACK:
            continue
        if len(values) and values[rank] + _LEAST_GAP >= values[next_rank]:
            continue
        candidates += 1
        if classes == 2:
            splits[left, 0], splits[left, 1] = left_weight - second_class, second_class
        if needs_logarithms and uncut - _most_gain(splits, left, whole, left_weight, known_weight) > to_beat:
            continue
        impurity = _impurity(splits, left, whole, left_weight, known_weight, by_gini, terms)
        if impurity < to_beat:
            best, to_beat = np.int64(position), impurity - SLACK * total  # type: ignore[assignment]
            for label in range(classes):
                splits[first, label] = splits[left, label]
    if best:
        for label in range(classes):
            splits[first + 1, label] = splits[whole, label] - splits[first, label]
        score_split(splits, first, 2, math.log2(candidates), terms, scores, feature)
        if scores[feature, INFORMATION_GAIN] < SLACK:
            for criterion in range(scores.shape[1]):
                scores[feature, criterion] = np.nan
    return best


@inlined
def _impurity(
    splits: Floats, left: np.uint64, whole: np.uint64, left_weight: float, weight: float, by_gini: bool, terms: Floats
) -> float:
    """Of both sides of a cut, times their weights."""
    right_weight = weight - left_weight
    if by_gini:
        left_squares = right_squares = 0.0
        for label in range(splits.shape[1]):
            left_squares += splits[left, label] ** 2
            right_squares += (splits[whole, label] - splits[left, label]) ** 2
        return weight - left_squares / max(left_weight, SLACK) - right_squares / right_weight
    bits = term(left_weight, terms) + term(right_weight, terms)
    for label in range(splits.shape[1]):
        bits -= term(splits[left, label], terms) + term(splits[whole, label] - splits[left, label], terms)
    return bits


@inlined
def _most_gain(splits: Floats, left: np.uint64, whole: np.uint64, left_weight: float, weight: float) -> float:
    """Pearson's chi-square, in bits. It is never less than the entropy that the cut removes."""
    squares = 0.0
    for label in range(splits.shape[1]):
        excess = splits[left, label] * weight - splits[whole, label] * left_weight
        squares += excess * excess / max(splits[whole, label], SLACK)
    return squares / (left_weight * (weight - left_weight) * math.log(2))


def crowded(data: Training) -> Ints:
    """By feature: whether any two values are too close to cut between, so that the scan must look at them."""
    parts = np.split(data.values, data.value_starts[1:-1])[: len(data.branches)]
    return np.array([(part[:-1] + _LEAST_GAP >= part[1:]).any() for part in parts], np.int64)


@lean
def relocated_cut(values: Floats, below: int, above: int) -> int:
    """The rank of the largest value not above the midpoint of two ranks: a threshold is always a real value."""
    middle = (values[below] + values[above]) / 2
    while above - below > 1:
        probe = (below + above) // 2
        below, above = (probe, above) if values[probe] <= middle else (below, probe)
    return below
