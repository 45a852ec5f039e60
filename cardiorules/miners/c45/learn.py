"""C4.5 release 8 as J48 runs it: sort, grow, collapse, prune."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cardiorules.miners.c45.grow import CUT, FEATURE, FIRST_CHILD, Nodes, grow
from cardiorules.miners.c45.prune import collapse, prune
from cardiorules.miners.c45.training import Training, prepare
from cardiorules.rules.tree import Feature, Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Array, Codes, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.study.spec import C45_DEFAULTS, CRITERIA
from cardiorules.tables.column import Column


def learn(
    columns: Sequence[Column],
    rows: Array,
    labels: Codes,
    classes: Sequence[Value],
    runner: Runner,
    weights: Floats | None = None,
    unlabelled: Array | None = None,
    **chosen: Any,
) -> TreeView:
    """`labels` and `weights` are those of `rows`; `chosen` overrides `C45_DEFAULTS`."""
    options = C45_DEFAULTS | chosen
    weights, unlabelled = (
        np.ones(len(rows)) if weights is None else weights,
        rows[:0] if unlabelled is None else unlabelled,
    )
    data, lists = prepare(columns, rows, labels, weights, len(classes), unlabelled, runner)
    nodes, scores = grow(data, lists, options["criterion"], options["min_leaf"], options["max_depth"], runner)
    del lists
    collapse(nodes, data.branches)
    if options["prune"]:
        prune(data, nodes, options["confidence_factor"])
    tree = _breadth_first(data, nodes, [Feature(column.name, column.levels) for column in columns], classes)
    root_scores = [
        {"column": column.name, **dict(zip(CRITERIA, row.tolist(), strict=True))}
        for column, row in zip(columns, scores, strict=True)
        if not np.isnan(row).any()
    ]
    return TreeView(tree, {"criterion": options["criterion"], "root_scores": root_scores})


def _breadth_first(data: Training, nodes: Nodes, features: Sequence[Feature], classes: Sequence[Value]) -> Tree:
    """The nodes that pruning left."""
    branches = np.append(data.branches, 0)[nodes.tests[:, FEATURE]]
    firsts, counts, order = nodes.tests[:, FIRST_CHILD].tolist(), branches.tolist(), [0]
    for node in order:
        order += range(firsts[node], firsts[node] + counts[node])
    feature, cut = nodes.tests[order, FEATURE], nodes.tests[order, CUT]
    numeric, threshold = (feature >= 0) & (cut >= 0), np.full(len(order), np.nan)
    threshold[numeric] = data.values[data.value_starts[feature[numeric]] + cut[numeric]]
    children = np.cumsum(np.append(1, branches[order]), dtype=np.int32)
    return Tree(features, classes, feature, threshold, children, nodes.weights[order])
