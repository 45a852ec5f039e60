"""The errors by which a tree is cut back: those on the training rows, and C4.5's pessimistic estimate."""

import math

import numpy as np

from cardiorules.miners.c45.grow import FEATURE, FIRST_CHILD, Nodes
from cardiorules.rules.tree import SLACK, leaf_errors, total_weight
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import kernel, lean


@kernel
def collapse(tree: Nodes, branches: Ints) -> None:
    """Turn into a leaf each subtree that makes no fewer training errors than its root alone.

    Args:
        tree: The tree to change.
        branches: By feature: the number of branches that a test on it has.
    """
    errors = np.empty(len(tree.tests))
    for node in range(len(tree.tests) - 1, -1, -1):
        as_leaf = leaf_errors(tree.weights, node)
        feature = tree.tests[node, FEATURE]
        if feature < 0:
            errors[node] = as_leaf
            continue
        first_child = tree.tests[node, FIRST_CHILD]
        errors[node] = 0.0
        for child in range(first_child, first_child + branches[feature]):
            errors[node] += errors[child]
        if errors[node] >= as_leaf - 1e-3:
            tree.tests[node, FEATURE] = -1


@lean
def estimated_errors(weights: Floats, node: int, factor: float, z: float) -> float:
    """The errors of a leaf at the upper end of their confidence interval. `z` is the normal deviate for `factor`."""
    size = total_weight(weights, node)
    if size < SLACK:
        return 0.0
    errors = leaf_errors(weights, node)

    # Wilson's upper limit with a continuity correction, which holds from one error up. Near `size` it is `size`.
    counted = max(errors, 1.0)
    added = max(size - counted, 0.0)
    if counted + 0.5 < size:
        rate = (counted + 0.5) / size
        spread = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
        added = size * (rate + z * z / (2 * size) + spread) / (1 + z * z / size) - counted
    if errors < 1:
        # Interpolate between the exact binomial limit for no error and the limit for one.
        added_without_errors = size * (1 - factor ** (1 / size))
        added = added_without_errors + errors * (added - added_without_errors)
    return float(errors + added)
