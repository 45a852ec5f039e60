"""Rules from a C4.5 tree."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cardiorules.miners.c45.learn import TreeOptions, learn
from cardiorules.miners.c45.paths import NodeCovers, paths_of
from cardiorules.miners.filters import passing
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.tree import Predictions
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Json
from cardiorules.stats.columns import TREE_NODE
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.cohort import Cohort
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice


@dataclass(frozen=True, kw_only=True)
class C45(TreeOptions, Algorithm):
    """Grows a tree. It gives a rule for each node where the named event is commoner, or else a rule a leaf."""

    name = "c45"
    greedy = True
    takes_baskets = False
    combines_fixed_conditions = False

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        cohort = plan.searched
        outcome = cohort.outcome
        mined = cohort.mined
        columns = runner.quiet().map(
            lambda name: plan.column(name).as_ranks() if plan.takes_grades(name) else plan.column(name), plan.predictors
        )
        labels = mined.labels[mined.rows]
        view = learn(columns, mined.rows, labels, outcome.names, self, runner, unlabelled=cohort.unlabelled)
        tree = view.tree
        predictions = {patients: tree.predict(columns, patients.rows) for patients in {mined, cohort.tested}}

        classes = tree.labels if outcome.event is None else np.full(len(tree), outcome.event, np.int32)
        paths = paths_of(tree, classes, plan.table)
        counts = NodeCovers(tree, predictions, np.arange(len(tree)), paths).counts(mined, runner)

        is_wanted = tree.feature < 0 if outcome.event is None else counts.determinant > 0
        is_wanted[0] = False  # The root has no condition.
        nodes = passing(plan, counts, paths.lengths)
        nodes = nodes[is_wanted[nodes]]
        rules = paths.take(nodes).compact()
        return MinedRules(
            rules,
            counts.take(nodes),
            family_size=None,
            fast_covers=NodeCovers(tree, predictions, nodes, rules),
            columns={TREE_NODE: nodes},
            tree=TreeView(tree, _accuracy(cohort, predictions) | view.facts),
            warnings=[self._only_a_root()] if len(tree) == 1 else [],
        )

    def _only_a_root(self) -> Notice:
        remedy = 'Set "prune": false, raise `confidence_factor`' if self.prune else "Lower `min_leaf`"
        return Notice(
            "only-a-root",
            "The tree is a single leaf, so there are no rules: no split predicts better than the commonest class, as "
            f"is usual with a rare outcome. {remedy}, or use `apriori`, which looks for raised risk instead.",
        )


def _accuracy(cohort: Cohort, predictions: Mapping[PatientSet, Predictions]) -> Json:
    """The share classified correctly and the confusion matrix, on the training and the held-out rows."""
    parts = {"train": cohort.mined, "holdout": cohort.tested} if cohort.holdout else {"train": cohort.mined}
    shares = dict.fromkeys(["train", "holdout"])
    matrices = dict.fromkeys(["train", "holdout"])
    for name, patients in parts.items():
        classes = len(patients.sizes)
        cells = patients.labels[patients.rows] * classes + predictions[patients].label
        matrix = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
        shares[name] = int(matrix.trace()) / patients.size
        matrices[name] = matrix.tolist()
    return {"correctly_classified": shares, "confusion_matrix": matrices}
