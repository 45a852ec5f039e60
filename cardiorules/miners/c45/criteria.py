"""The scores of a split by each criterion, and the choice of the best feature.

A split is a run of rows in the array `splits`, which has a column for each class. It has one row of class weights for
each branch, and then one for the training rows whose value is unknown.

Entropies are in bits and multiplied by their weight. In that form the entropy of some parts is the `entropy_term` of
their sum less the terms of the parts, with no division.
"""

import math

import numpy as np

from cardiorules.rules.tree import SLACK, total_weight
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.compiled import inlined, lean

CRITERIA = ("gain_ratio", "information_gain", "gini", "distance", "likelihood_ratio")
GAIN_RATIO, INFORMATION_GAIN, GINI, DISTANCE, LIKELIHOOD_RATIO = range(len(CRITERIA))
"""The columns of `scores`, which has a row for each feature. A row of NaN marks a feature with no valid split."""


def entropy_terms(largest: int) -> Floats:
    """The values of x log2 x for the whole numbers up to `largest`. Most weights are whole numbers."""
    numbers = np.arange(largest + 1.0)
    return np.asarray(numbers * np.log2(np.maximum(numbers, 1)))


@inlined
def entropy_term(weight: float, terms: Floats) -> float:
    """The value of x log2 x at `weight`. A whole number is looked up in `terms`, the result of `entropy_terms`."""
    whole = int(weight)
    if whole == weight and 0 <= whole < len(terms):
        return float(terms[whole])
    if weight < SLACK:
        return 0.0
    return weight * math.log2(weight)


@lean
def score_split(
    splits: Floats, first: int, branches: int, penalty: float, terms: Floats, scores: Floats, feature: int
) -> None:
    """Score one split by every criterion.

    Args:
        splits: The class weights of every feature's split.
        first: The row of `splits` at which this split starts.
        branches: Its number of branches.
        penalty: The bits that the choice of a numeric cut has cost, which come off the gain.
        terms: The result of `entropy_terms`.
        scores: The array to fill in.
        feature: The row of `scores` to fill in.
    """
    classes = splits.shape[1]

    # Sum over the branches. A cell is one class in one branch.
    known_weight = 0.0
    cell_terms = 0.0
    branch_terms = 0.0
    purity_after = 0.0
    for branch in range(first, first + branches):
        branch_weight = total_weight(splits, branch)
        if branch_weight > 0:
            cell_squares = 0.0
            for label in range(classes):
                cell_squares += splits[branch, label] ** 2
                cell_terms += entropy_term(splits[branch, label], terms)
            known_weight += branch_weight
            branch_terms += entropy_term(branch_weight, terms)
            purity_after += cell_squares / branch_weight

    # Sum over the classes, keeping the rows with an unknown value apart.
    class_terms = 0.0
    class_squares = 0.0
    unknown_weight = 0.0
    unknown_cell_terms = 0.0
    for label in range(classes):
        class_weight = 0.0
        for branch in range(first, first + branches):
            class_weight += splits[branch, label]
        class_terms += entropy_term(class_weight, terms)
        class_squares += class_weight * class_weight
        unknown_weight += splits[first + branches, label]
        unknown_cell_terms += entropy_term(splits[first + branches, label], terms)

    # The gain is that of the rows with a known value.
    total = known_weight + unknown_weight
    entropy_before = entropy_term(known_weight, terms) - class_terms
    entropy_after = branch_terms - cell_terms
    gain = entropy_before - entropy_after
    if abs(gain * known_weight / total) < SLACK:
        gain = 0.0
    gain -= penalty

    # In these two entropies, the unknown rows count as another branch.
    split_entropy = entropy_term(total, terms) - branch_terms - entropy_term(unknown_weight, terms)
    joint_entropy = entropy_term(total, terms) - cell_terms - unknown_cell_terms
    purity_before = class_squares / known_weight

    scores[feature, GAIN_RATIO] = gain / split_entropy if abs(split_entropy) >= SLACK else 0.0
    scores[feature, INFORMATION_GAIN] = gain / total
    scores[feature, GINI] = (purity_after - purity_before) / total
    scores[feature, DISTANCE] = 1 - gain / joint_entropy
    scores[feature, LIKELIHOOD_RATIO] = 2 * math.log(2) * gain


@inlined
def clear_scores(scores: Floats, feature: int) -> None:
    """Mark in `scores` that `feature` has no valid split."""
    for criterion in range(scores.shape[1]):
        scores[feature, criterion] = np.nan


@lean
def choose_feature(scores: Floats, averaged: Floats, criterion: int) -> int:
    """The feature with the best split, or -1 if no split is of any use. The first of equals wins.

    Args:
        scores: The scores of every feature.
        averaged: By feature: 1 if its gain counts towards the average gain, and otherwise 0.
        criterion: The column of `scores` that decides.
    """
    least_gain = -np.inf
    if criterion == GAIN_RATIO:
        # The ratio flatters lopsided splits, so only those with at least the average gain compete.
        least_gain = _average_gain(scores, averaged) - 1e-3
    chosen = -1
    best_merit = 0.0
    for feature in range(len(scores)):
        merit = scores[feature, criterion]
        if criterion == DISTANCE:
            merit = 1 - merit
        if scores[feature, INFORMATION_GAIN] >= least_gain and merit > best_merit + SLACK:
            chosen = feature
            best_merit = merit
    return chosen


@inlined
def _average_gain(scores: Floats, averaged: Floats) -> float:
    """The average gain of the valid splits that count. With none it is infinite, so that no split reaches it."""
    gains = 0.0
    count = 0.0
    for feature in range(len(scores)):
        if not np.isnan(scores[feature, INFORMATION_GAIN]):
            gains += averaged[feature] * scores[feature, INFORMATION_GAIN]
            count += averaged[feature]
    return gains / count if count else np.inf
