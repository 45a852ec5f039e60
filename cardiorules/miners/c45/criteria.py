"""How good a split is, by each criterion. A split is rows of class weights: its branches, then its unknown rows."""

import math

import numpy as np

from cardiorules.rules.tree import SLACK
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.compiled import inlined, lean

CRITERIA = ("gain_ratio", "information_gain", "gini", "distance", "likelihood_ratio")
GAIN_RATIO, INFORMATION_GAIN, GINI, DISTANCE, LIKELIHOOD_RATIO = range(len(CRITERIA))


def entropy_terms(rows: int) -> Floats:
    """x log2 x for whole numbers, which are most weights."""
    whole = np.arange(rows + 1.0)
    return np.asarray(whole * np.log2(np.maximum(whole, 1)))


@inlined
def term(weight: float, terms: Floats) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(terms):
        return float(terms[whole])
    return 0.0 if weight < SLACK else weight * math.log2(weight)


@lean
def score_split(
    split: Floats, first: int, branches: int, penalty: float, terms: Floats, scores: Floats, feature: int
) -> None:
    """Fill the feature's row of `scores`. `penalty` is the bits that choosing a numeric cut has cost."""
    known = unknown = cells = sizes = by_class = unknown_cells = squares = class_squares = 0.0
    for branch in range(first, first + branches):
        size = branch_squares = 0.0
        for label in range(split.shape[1]):
            size += split[branch, label]
            branch_squares += split[branch, label] ** 2
        if size > 0:
            for label in range(split.shape[1]):
                cells += term(split[branch, label], terms)
            known, sizes, squares = known + size, sizes + term(size, terms), squares + branch_squares / size
    for label in range(split.shape[1]):
        size = 0.0
        for branch in range(first, first + branches):
            size += split[branch, label]
        by_class, class_squares = by_class + term(size, terms), class_squares + size * size
        unknown += split[first + branches, label]
        unknown_cells += term(split[first + branches, label], terms)
    total = known + unknown
    bits = (term(known, terms) - by_class) - (sizes - cells)
    bits = (0.0 if abs(bits * known / total) < SLACK else bits) - penalty
    split_bits = term(total, terms) - sizes - term(unknown, terms)
    joint_bits = term(total, terms) - cells - unknown_cells
    scores[feature, GAIN_RATIO] = bits / split_bits if abs(split_bits) >= SLACK else 0.0
    scores[feature, INFORMATION_GAIN] = bits / total
    scores[feature, GINI] = (squares - class_squares / known) / total
    scores[feature, DISTANCE] = 1 - bits / joint_bits
    scores[feature, LIKELIHOOD_RATIO] = 2 * math.log(2) * bits


@lean
def choose_feature(scores: Floats, averaged: Floats, criterion: int) -> int:
    """The best valid feature (NaN marks the others), the first of equals; -1 if none is of any use."""
    least_gain = -np.inf
    if criterion == GAIN_RATIO:
        # The ratio flatters lopsided splits, so only those with at least the average gain compete.
        gains = count = 0.0
        for feature in range(len(scores)):
            if not np.isnan(scores[feature, INFORMATION_GAIN]):
                gains, count = gains + averaged[feature] * scores[feature, INFORMATION_GAIN], count + averaged[feature]
        least_gain = gains / count - 1e-3 if count else np.inf
    chosen, best = -1, 0.0
    for feature in range(len(scores)):
        merit = 1 - scores[feature, DISTANCE] if criterion == DISTANCE else scores[feature, criterion]
        if scores[feature, INFORMATION_GAIN] >= least_gain and merit > best + SLACK:
            chosen, best = feature, merit
    return chosen
