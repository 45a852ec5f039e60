"""Learning a tree: grow, collapse, prune."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from marshmallow import validate

from cardiorules.miners.c45.criteria import CRITERIA
from cardiorules.miners.c45.errors import collapse
from cardiorules.miners.c45.grow import CUT, FEATURE, FIRST_CHILD, Nodes, grow
from cardiorules.miners.c45.prune import prune
from cardiorules.miners.c45.training import Training, prepare
from cardiorules.rules.tree import Feature, Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Array, Codes, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.study.fields import Count, Switch, about, choice, option, share
from cardiorules.tables.column import Column


@dataclass(frozen=True, kw_only=True)
class TreeOptions:
    """How a tree is grown and pruned. The defaults are J48's."""

    criterion: str = option(choice(*CRITERIA, **about("`c45`: how to choose a split.")), default="gain_ratio")
    prune: bool = option(
        Switch(**about("`c45`: error-based pruning with subtree raising. On by default.")), default=True
    )
    confidence_factor: float = option(
        share(0.5, above_zero=True, **about("`c45`: smaller prunes more. 0.25 by default.")), default=0.25
    )
    min_leaf: int = option(
        Count(validate=validate.Range(1, 10**9), **about("`c45`: the least weight in two branches. 2 by default.")),
        default=2,
    )
    max_depth: int | None = option(
        Count(allow_none=True, validate=validate.Range(1, 10**9), **about("`c45`: the most tests on a path.")),
        default=None,
    )


def learn(
    columns: Sequence[Column],
    rows: Array,
    labels: Codes,
    classes: Sequence[Value],
    options: TreeOptions,
    runner: Runner,
    weights: Floats | None = None,
    unlabelled: Array | None = None,
) -> TreeView:
    """Learn a tree.

    Args:
        columns: What the tree may test.
        rows: The positions in those columns to learn from.
        labels: The class of each of `rows`.
        classes: The name of each class.
        options: How to grow and prune.
        runner: The job's threads.
        weights: The weight of each of `rows`; 1 by default.
        unlabelled: Further rows, without a class. As in J48, a threshold may be one of their values.
    """
    if weights is None:
        weights = np.ones(len(rows))
    if unlabelled is None:
        unlabelled = rows[:0]
    training = prepare(columns, rows, labels, weights, len(classes), unlabelled, runner)
    nodes, scores = grow(training, options.criterion, options.min_leaf, options.max_depth, runner)
    collapse(nodes, training.branches)
    if options.prune:
        prune(training, nodes, options.confidence_factor)

    features = [Feature(column.name, column.levels, column.grades) for column in columns]
    root_scores = [
        {"column": column.name, **dict(zip(CRITERIA, by_criterion.tolist(), strict=True))}
        for column, by_criterion in zip(columns, scores, strict=True)
        if not np.isnan(by_criterion).any()
    ]
    tree = _breadth_first(training, nodes, features, classes)
    return TreeView(tree, {"criterion": options.criterion, "root_scores": root_scores})


def _breadth_first(training: Training, nodes: Nodes, features: Sequence[Feature], classes: Sequence[Value]) -> Tree:
    """The nodes that pruning left, in the order that `Tree` keeps."""
    # The last entry is for leaves, whose feature is -1.
    branches = np.append(training.branches, 0)[nodes.tests[:, FEATURE]]
    levels = [np.zeros(1, np.int64)]
    while len(parents := levels[-1]):
        child_counts = branches[parents]
        places_before = np.cumsum(child_counts) - child_counts
        shifts = np.repeat(nodes.tests[parents, FIRST_CHILD] - places_before, child_counts)
        levels.append(np.arange(len(shifts)) + shifts)
    order = np.concatenate(levels)

    feature = nodes.tests[order, FEATURE]
    cut = nodes.tests[order, CUT]
    is_numeric = (feature >= 0) & (cut >= 0)
    threshold = np.full(len(order), np.nan)
    threshold[is_numeric] = training.values[training.value_starts[feature[is_numeric]] + cut[is_numeric]]
    children = np.cumsum(np.append(1, branches[order]), dtype=np.int32)
    return Tree(features, classes, feature, threshold, children, nodes.weights[order])
