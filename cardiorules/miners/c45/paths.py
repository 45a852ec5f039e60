"""A tree's nodes as rules: the conditions on the way to each, and the patients who reach it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cardiorules.rules.conditions import reading_order
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.tree import Predictions, Tree
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, group_rows
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class NodeCovers:
    """The `Covers` of some nodes' rules. A node's rule covers the rows that reach it, so one walk finds them all."""

    tree: Tree
    predictions: Mapping[PatientSet, Predictions]
    nodes: Ints
    rules: Conjunctions
    """The rule of each of the `nodes`."""

    def count(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> tuple[Ints, Ints]:
        classes = len(self.tree.classes)
        cells = self.predictions[patients].node.astype(np.int64) * classes + patients.labels[patients.rows]
        if within is not None:
            cells = cells[within[patients.rows]]
        stopped = np.bincount(cells, minlength=len(self.tree) * classes).reshape(-1, classes)
        reached = self.tree.subtree_sums(stopped).astype(np.int64)
        events = reached[self.nodes, self.rules.classes]
        covered = reached.sum(axis=1)[self.nodes]
        return events, covered

    def counts(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        events, covered = self.count(patients, runner, within)
        return Counts.of_margins(events, covered, *self.rules.margins(patients, runner, within))

    def total(self, patients: PatientSet, runner: Runner, weights: Floats) -> Floats:
        stopped = np.bincount(self.predictions[patients].node, weights[patients.rows], len(self.tree))
        return self.tree.subtree_sums(stopped)[self.nodes]


def paths_of(tree: Tree, classes: Codes, table: Table) -> Conjunctions:
    """A rule for each node, predicting its entry of `classes`, with the conditions in the table's order.

    Of repeated tests on one side of a column only the last is kept, since it implies the rest.
    """
    # An edge leads into each node but the root. Many edges share a condition.
    parents = tree.parent[1:]
    branches = np.arange(1, len(tree)) - tree.children[parents]
    _, thresholds = np.unique(tree.threshold[parents], return_inverse=True)
    condition_of_edge, first_edges = group_rows(tree.feature[parents], branches, thresholds)
    conditions = [tree.condition_into(edge + 1) for edge in first_edges.tolist()]

    keys = list(map(reading_order(table), conditions))
    order = sorted(range(len(conditions)), key=keys.__getitem__)
    # One number for each column and side of it.
    sides = np.array([2 * keys[position][0] + keys[position][1] for position in order], np.int64)

    width = max(min(_depth(tree), len(np.unique(sides))), 1)
    antecedents = np.full((len(tree), width), -1, np.int32)
    _extend_paths(tree.parent, np.argsort(order)[condition_of_edge], sides, antecedents)
    return Conjunctions([conditions[position] for position in order], antecedents, classes)


def _depth(tree: Tree) -> int:
    # Nodes are stored breadth first, so the last is among the deepest.
    node = len(tree) - 1
    depth = 0
    while node:
        node = tree.parent[node]
        depth += 1
    return depth


@kernel
def _extend_paths(parent: Codes, condition_of_edge: Ints, sides: Ints, antecedents: Codes) -> None:
    """Give each node its parent's conditions and, in its ascending place, that of the edge between them."""
    for node in range(1, len(parent)):
        added = condition_of_edge[node - 1]
        length = 0
        placed = False
        for inherited in antecedents[parent[node]]:
            if inherited >= 0 and sides[inherited] != sides[added]:
                if inherited > added and not placed:
                    antecedents[node, length] = added
                    length += 1
                    placed = True
                antecedents[node, length] = inherited
                length += 1
        if not placed:
            antecedents[node, length] = added
