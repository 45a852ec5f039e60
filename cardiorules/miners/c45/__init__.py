"""Rules from a C4.5 tree."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiorules.miners.c45.learn import learn
from cardiorules.miners.filters import passing
from cardiorules.rules.conditions import reading_order
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.tree import Predictions, Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, group_rows
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice


@dataclass(frozen=True)
class _NodeCovers:
    """A node's rule covers the rows that reach it, and one walk down the tree finds them all."""

    tree: Tree
    predictions: Mapping[PatientSet, Predictions]
    nodes: Ints
    classes: Codes

    def counts(self, sample: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        classes = len(self.tree.classes)
        cells = self.predictions[sample].node.astype(np.int64) * classes + sample.labels[sample.rows]
        stopped = np.bincount(
            cells if within is None else cells[within[sample.rows]], minlength=len(self.tree) * classes
        )
        reached = self.tree.subtree_sums(stopped.reshape(-1, classes)).astype(np.int64)
        return Counts.of_classes(
            reached[self.nodes, self.classes], reached.sum(axis=1)[self.nodes], self.classes, reached[0]
        )

    def total(self, sample: PatientSet, runner: Runner, weights: Floats) -> Floats:
        stopped = np.bincount(self.predictions[sample].node, weights[sample.rows], len(self.tree))
        return self.tree.subtree_sums(stopped)[self.nodes]


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    cohort, outcome, mined = plan.searched, plan.cohort.outcome, plan.searched.mined
    columns = runner.quiet().map(plan.column, plan.predictors)
    view = learn(
        columns,
        mined.rows,
        mined.labels[mined.rows],
        outcome.names,
        runner,
        unlabelled=cohort.unlabelled,
        **plan.spec.options,
    )
    tree = view.tree
    predictions = {sample: tree.predict(columns, sample.rows) for sample in {mined, cohort.tested}}
    classes = tree.labels if outcome.event is None else np.full(len(tree), outcome.event, np.int32)
    every_node = _NodeCovers(tree, predictions, np.arange(len(tree)), classes)
    counts = every_node.counts(mined, runner)
    paths = _paths(tree, classes, plan)
    nodes = passing(plan, counts, paths.lengths)
    wanted = tree.feature < 0 if outcome.event is None else counts.determinant > 0
    nodes = nodes[wanted[nodes] & (nodes > 0)]
    samples = {"train": mined, "holdout": cohort.tested if cohort.holdout else None}
    return MinedRules(
        paths.take(nodes).compact(),
        counts.take(nodes),
        family_size=None,
        shortcut=replace(every_node, nodes=nodes, classes=classes[nodes]),
        columns={"tree_node": nodes},
        tree=TreeView(tree, _accuracy(samples, predictions) | view.facts),
        warnings=[_only_a_root(plan)] if len(tree) == 1 else [],
    )


def _accuracy(
    samples: Mapping[str, PatientSet | None], predictions: Mapping[PatientSet, Predictions]
) -> dict[str, Any]:
    shares, matrices = dict.fromkeys(samples), dict.fromkeys(samples)
    for name, sample in samples.items():
        if sample is not None:
            classes = len(sample.sizes)
            cells = sample.labels[sample.rows] * classes + predictions[sample].label
            matrix = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
            shares[name], matrices[name] = int(matrix.trace()) / sample.size, matrix.tolist()
    return {"correctly_classified": shares, "confusion_matrix": matrices}


def _only_a_root(plan: Plan) -> Notice:
    remedy = 'Set "prune": false, raise `confidence_factor`' if plan.spec.options["prune"] else "Lower `min_leaf`"
    return Notice(
        "only-a-root",
        "The tree is a single leaf, so there are no rules: no split predicts better than the commonest class, as is "
        f"usual with a rare outcome. {remedy}, or use `apriori`, which looks for raised risk instead.",
    )


def _paths(tree: Tree, classes: Codes, plan: Plan) -> Conjunctions:
    """The conditions on the way to each node. Of repeated tests on one side of a column, the last implies the rest."""
    parents = tree.parent[1:]
    branches = np.arange(1, len(tree)) - tree.children[parents]
    thresholds = np.unique(tree.threshold[parents], return_inverse=True)[1]
    edges, firsts = group_rows(tree.feature[parents], branches, thresholds)
    distinct = [tree.condition_into(node + 1) for node in firsts.tolist()]
    key = reading_order(plan.table)
    keys = [key(condition) for condition in distinct]
    order = sorted(range(len(distinct)), key=keys.__getitem__)
    sides = np.array([2 * keys[at][0] + keys[at][1] for at in order], np.int64)
    depth, node = 0, len(tree) - 1
    while node:
        depth, node = depth + 1, tree.parent[node]
    antecedents = np.full((len(tree), max(min(depth, len(np.unique(sides))), 1)), -1, np.int32)
    _extend_paths(tree.parent, np.argsort(order)[edges], sides, antecedents)
    return Conjunctions([distinct[at] for at in order], antecedents, classes)


@kernel
def _extend_paths(parent: Codes, edges: Ints, sides: Ints, antecedents: Codes) -> None:
    for node in range(1, len(parent)):
        edge, length, placed = edges[node - 1], 0, False
        for inherited in antecedents[parent[node]]:
            if inherited >= 0 and sides[inherited] != sides[edge]:
                if inherited > edge and not placed:
                    antecedents[node, length], length, placed = edge, length + 1, True
                antecedents[node, length], length = inherited, length + 1
        if not placed:
            antecedents[node, length] = edge
