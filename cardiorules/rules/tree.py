"""The tree as arrays, breadth first: a node's children are neighbours, and come after it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array, Codes, Floats
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.values import Value, plain_number
from cardiorules.tables.column import Column

SLACK = 1e-6
"""Weights closer than this are equal, as in J48."""
_ROWS_A_CHUNK = 8192


class Feature(NamedTuple):
    name: str
    levels: Sequence[Value] | None


class Predictions(NamedTuple):
    label: Codes
    score: Floats
    node: Codes
    """The last node that the row reaches without needing a missing value."""


@dataclass(frozen=True)
class Tree:
    features: Sequence[Feature]
    classes: Sequence[Value]
    feature: Codes
    """What each node tests; -1 at a leaf."""
    threshold: Floats
    """NaN for a test of categories."""
    children: Codes
    """The children of node i are children[i] up to children[i + 1]."""
    weights: Floats
    """Training weight by node and class."""

    def __len__(self) -> int:
        return len(self.feature)

    @cached_property
    def parent(self) -> Codes:
        """The root is its own parent."""
        return np.concatenate([[0], np.repeat(np.arange(len(self)), np.diff(self.children))]).astype(np.int32)

    @cached_property
    def shares(self) -> Floats:
        """Class shares by node. An empty leaf has its parent's."""
        weights = self._own_or_parents
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def labels(self) -> Codes:
        return _majorities(self._own_or_parents)

    @property
    def _own_or_parents(self) -> Floats:
        return self.weights[np.where(self.weights.sum(axis=1) > SLACK, np.arange(len(self)), self.parent)]

    def condition_into(self, node: int) -> Condition:
        parent = self.parent[node]
        (name, levels), branch = self.features[self.feature[parent]], node - self.children[parent]
        if levels is None:
            return Condition(name, ">" if branch else "<=", plain_number(self.threshold[parent]))
        return Condition(name, "=", levels[branch])

    def subtree_sums(self, by_node: Array) -> Floats:
        sums = np.array(by_node, np.float64).reshape(len(self), -1)
        _add_to_ancestors(self.parent, sums)
        return sums.reshape(by_node.shape)

    def predict(self, columns: Sequence[Column], rows: Array) -> Predictions:
        """`columns` match `features`. Where a value is missing, all branches vote by their training weight."""
        parts = [(_majorities(votes), votes.max(axis=1), nodes) for votes, nodes in self._votes(columns, rows)]
        return Predictions(*map(np.concatenate, zip(*parts, strict=True)))

    def class_shares(self, columns: Sequence[Column], rows: Array) -> Floats:
        return np.concatenate([votes for votes, _ in self._votes(columns, rows)])

    def _votes(self, columns: Sequence[Column], rows: Array) -> Iterator[tuple[Floats, Codes]]:
        sizes, used = self.weights.sum(axis=1), np.unique(self.feature[self.feature >= 0])
        arrays = self.feature, self.threshold, self.children, sizes, self.shares
        for start in range(0, len(rows), _ROWS_A_CHUNK):
            at = slice(start, start + _ROWS_A_CHUNK)
            values = np.empty((len(columns), len(rows[at])))
            for feature in used:
                values[feature] = columns[feature].values[rows[at]]
            yield _walk(*arrays, values)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("feature", "threshold", "children", "weights")}
        return {"features": [tuple(feature) for feature in self.features], "classes": self.classes, **arrays}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tree":
        return cls(
            [Feature(*feature) for feature in data["features"]],
            data["classes"],
            np.array(data["feature"], np.int32),
            np.array(data["threshold"], np.float64),
            np.array(data["children"], np.int32),
            np.array(data["weights"], np.float64),
        )


@inlined
def majority(weights: Floats, node: int) -> int:
    """The first class wins ties."""
    best = 0
    for label in range(1, weights.shape[1]):
        if weights[node, label] > weights[node, best] + SLACK:
            best = label
    return best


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
def _walk(
    feature: Codes,
    threshold: Floats,
    children: Codes,
    sizes: Floats,
    shares: Floats,
    values: Floats,
) -> tuple[Floats, Codes]:
    pending, pending_weight = np.empty(len(feature), np.int32), np.empty(len(feature))
    votes, reached = np.zeros((values.shape[1], shares.shape[1])), np.empty(values.shape[1], np.int32)
    for row in range(values.shape[1]):
        pending[0], pending_weight[0], waiting, reached[row] = 0, 1.0, 1, -1
        while waiting:
            waiting -= 1
            node, weight = pending[waiting], pending_weight[waiting]
            while feature[node] >= 0:
                value, numeric = values[feature[node], row], not np.isnan(threshold[node])
                if np.isnan(value) or (not numeric and value < 0):
                    break
                node = children[node] + (int(value > threshold[node]) if numeric else int(value))
            if reached[row] < 0:
                reached[row] = node
            if feature[node] < 0:
                for label in range(shares.shape[1]):
                    votes[row, label] += weight * shares[node, label]
            for child in range(children[node], children[node + 1]):
                if sizes[child] > 0:
                    pending[waiting], pending_weight[waiting] = child, weight * sizes[child] / sizes[node]
                    waiting += 1
    return votes, reached
