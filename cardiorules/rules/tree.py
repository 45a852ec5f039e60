"""A decision tree held in arrays, and prediction with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array, Codes, Floats
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.values import Json, Value, plain_number
from cardiorules.tables.bounds import as_shown, bound_of
from cardiorules.tables.column import Column

SLACK = 1e-6
"""Weights closer than this are equal, as in J48."""
_ROWS_PER_CHUNK = 8192


class Feature(NamedTuple):
    """A column that the tree may test. A numeric one has no levels."""

    name: str
    levels: Sequence[Value] | None
    grades: Sequence[Value] | None = None
    """The levels of an ordered column, which is tested as a number: their rank."""


class Predictions(NamedTuple):
    """What a tree predicts for each of some rows."""

    label: Codes
    """The predicted class."""
    score: Floats
    """The largest of the class shares."""
    node: Codes
    """The last node that the row reaches without needing a missing value."""


@dataclass(frozen=True)
class Tree:
    """A decision tree. Nodes are numbered breadth first, so a node's children are neighbours, and come after it."""

    features: Sequence[Feature]
    classes: Sequence[Value]
    feature: Codes
    """By node: the feature that it tests, or -1 at a leaf."""
    threshold: Floats
    """By node: the largest value that takes the first branch, or NaN if it has no numeric test."""
    children: Codes
    """The children of node i are children[i] up to children[i + 1]."""
    weights: Floats
    """By node and class: the training weight."""

    def __len__(self) -> int:
        return len(self.feature)

    @cached_property
    def parent(self) -> Codes:
        """The parent of each node. The root is given as its own parent."""
        child_counts = np.diff(self.children)
        parents = np.repeat(np.arange(len(self)), child_counts)
        return np.concatenate([[0], parents]).astype(np.int32)

    @cached_property
    def shares(self) -> Floats:
        """The share of each class in each node. An empty leaf has its parent's shares."""
        weights = self._deciding_weights
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def labels(self) -> Codes:
        """The class that each node predicts. An empty leaf has its parent's class."""
        return _majorities(self._deciding_weights)

    @property
    def _deciding_weights(self) -> Floats:
        """The class weights of each node, or of its parent if it is empty."""
        has_rows = self.weights.sum(axis=1) > SLACK
        return self.weights[np.where(has_rows, np.arange(len(self)), self.parent)]

    @property
    def tested_features(self) -> list[Feature]:
        """The features that some node tests."""
        return [self.features[feature] for feature in np.unique(self.feature[self.feature >= 0])]

    def condition_into(self, node: int) -> Condition:
        """The condition on the branch that leads to `node`, which must not be the root."""
        parent = self.parent[node]
        name, levels, grades = self.features[self.feature[parent]]
        branch = node - self.children[parent]
        if levels is None:
            threshold = float(self.threshold[parent])
            bound = bound_of(threshold)
            if bound and bound.op == "<":
                return Condition(name, ">=" if branch else "<", plain_number(bound.limit))
            value = as_shown(threshold) if grades is None else grades[int(threshold)]
            return Condition(name, ">" if branch else "<=", value)
        return Condition(name, "=", levels[branch])

    def subtree_sums(self, by_node: Array) -> Floats:
        """For each node, the sum of `by_node` over the node and all below it. A node may have a number or a row."""
        sums = np.array(by_node, np.float64).reshape(len(self), -1)
        _add_to_ancestors(self.parent, sums)
        return sums.reshape(by_node.shape)

    def predict(self, columns: Sequence[Column], rows: Array) -> Predictions:
        """Predict the class of some rows. Where a value is missing, all branches vote by their training weight.

        Args:
            columns: The column of each of `features`.
            rows: The rows of those columns to predict.
        """
        labels = []
        scores = []
        nodes = []
        for votes, reached in self._votes_in_chunks(columns, rows):
            labels.append(_majorities(votes))
            scores.append(reduce(np.maximum, votes.T))
            nodes.append(reached)
        return Predictions(np.concatenate(labels), np.concatenate(scores), np.concatenate(nodes))

    def class_shares(self, columns: Sequence[Column], rows: Array) -> Floats:
        """The share of the votes that each class gets, by row. The parameters are those of `predict`."""
        return np.concatenate([votes for votes, _ in self._votes_in_chunks(columns, rows)])

    def _votes_in_chunks(self, columns: Sequence[Column], rows: Array) -> Iterator[tuple[Floats, Codes]]:
        """Yield the results of `_vote` for a few rows at a time, which keeps the copy of their values small."""
        node_weights = self.weights.sum(axis=1)
        tested_features = np.unique(self.feature[self.feature >= 0])
        for start in range(0, len(rows), _ROWS_PER_CHUNK):
            chunk = rows[start : start + _ROWS_PER_CHUNK]
            values = np.empty((max(len(columns), 1), len(chunk)))
            for feature in tested_features:
                values[feature] = columns[feature].values[chunk]
            yield _vote(self.feature, self.threshold, self.children, node_weights, self.shares, values)

    def to_json(self) -> Json:
        """The tree in the form in which it is stored. A feature that it never tests loses its levels."""
        tested = {feature.name for feature in self.tested_features}
        features = [
            feature._replace(levels=()) if feature.levels and feature.name not in tested else feature
            for feature in self.features
        ]
        return {
            "features": [tuple(feature) for feature in features],
            "classes": self.classes,
            "feature": self.feature.tolist(),
            "threshold": self.threshold.tolist(),
            "children": self.children.tolist(),
            "weights": self.weights.tolist(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tree":
        """Rebuild a tree from the `data` that `to_json` gave."""
        return cls(
            features=[Feature(*feature) for feature in data["features"]],
            classes=data["classes"],
            feature=np.array(data["feature"], np.int32),
            threshold=np.array(data["threshold"], np.float64),
            children=np.array(data["children"], np.int32),
            weights=np.array(data["weights"], np.float64),
        )


@inlined
def total_weight(weights: Floats, node: int) -> float:
    """The sum of the class weights in row `node` of `weights`."""
    total = 0.0
    for label in range(weights.shape[1]):
        total += weights[node, label]
    return total


@inlined
def majority(weights: Floats, node: int) -> int:
    """The heaviest class in row `node` of `weights`. The first of equals wins."""
    best = 0
    for label in range(1, weights.shape[1]):
        if weights[node, label] > weights[node, best] + SLACK:
            best = label
    return best


@inlined
def leaf_errors(weights: Floats, node: int) -> float:
    """The weight outside the heaviest class in row `node` of `weights`, which a leaf there would get wrong."""
    return total_weight(weights, node) - float(weights[node, majority(weights, node)])


@kernel
def _majorities(weights: Floats) -> Codes:
    labels = np.empty(len(weights), np.int32)
    for node in range(len(weights)):
        labels[node] = majority(weights, node)
    return labels


@kernel
def _add_to_ancestors(parent: Codes, sums: Floats) -> None:
    for node in range(len(parent) - 1, 0, -1):
        for column in range(sums.shape[1]):
            sums[parent[node], column] += sums[node, column]


@kernel
def _vote(
    feature: Codes,
    threshold: Floats,
    children: Codes,
    node_weights: Floats,
    shares: Floats,
    values: Floats,
) -> tuple[Floats, Codes]:
    """Send rows down the tree. `values` has a row for each feature and a column for each row of the table.

    Returns:
        Each row's votes by class, and the last node that it reaches without needing a missing value.
    """
    row_count = values.shape[1]
    votes = np.zeros((row_count, shares.shape[1]))
    reached = _reached(feature, threshold, children, values)
    # A stack of the nodes that the row has yet to visit, with the part of its vote that each one decides.
    pending_nodes = np.empty(len(feature), np.int32)
    pending_weights = np.empty(len(feature))
    for row in range(row_count):
        pending_nodes[0] = reached[row]
        pending_weights[0] = 1.0
        waiting = 1
        while waiting:
            waiting -= 1
            node = pending_nodes[waiting]
            weight = pending_weights[waiting]

            # Go down as far as a leaf or a missing value.
            above = -1
            while node != above:
                above = node
                node = _step(feature, threshold, children, values, node, row)

            # A leaf votes. Any other node divides the vote among its children.
            if feature[node] < 0:
                for label in range(shares.shape[1]):
                    votes[row, label] += weight * shares[node, label]
            for child in range(children[node], children[node + 1]):
                if node_weights[child] > 0:
                    pending_nodes[waiting] = child
                    pending_weights[waiting] = weight * node_weights[child] / node_weights[node]
                    waiting += 1
    return votes, reached


@kernel
def _reached(feature: Codes, threshold: Floats, children: Codes, values: Floats) -> Codes:
    """The last node that each row reaches. All rows take a step in turn, so that none waits for its last look-up."""
    reached = np.empty(values.shape[1], np.int32)
    moving = np.empty(len(reached), np.uint32)
    for row in range(len(reached)):
        reached[row] = 0
        moving[row] = row
    count = len(moving)
    while count:
        still_moving = 0
        for position in range(count):
            row = moving[position]
            node = reached[row]
            reached[row] = _step(feature, threshold, children, values, node, row)
            moving[np.uint64(still_moving)] = row
            still_moving += reached[row] != node
        count = still_moving
    return reached


@inlined
def _step(feature: Codes, threshold: Floats, children: Codes, values: Floats, node: int, row: int) -> Any:
    """The child of `node` that a row goes to, or the node itself if it is a leaf or the row's value is missing."""
    at = np.uint32(node)
    value = values[np.uint32(max(feature[at], 0)), np.uint32(row)]
    is_numeric = not np.isnan(threshold[at])
    is_known = (value >= 0) | (is_numeric & (value < 0))
    branch = np.float64(value > threshold[at]) if is_numeric else value
    return np.int32(children[at] + branch if is_known & (feature[at] >= 0) else node)
