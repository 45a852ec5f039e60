"""A C4.5 tree as indented lines."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from cardiorules.results.report.prediction import accuracy
from cardiorules.results.wording.numbers import as_opening, count, counted
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words
from cardiorules.rules.tree import SLACK, Tree
from cardiorules.rules.tree_view import TreeView

_MOST_LINES = 80
_MOST_LEVELS = 8
"""Any deeper, and a phone has no room beside the indent."""
_MOST_FIRST_LEVEL_LINES = 4 * _MOST_LINES
"""A tree's first level is shown even where it does not fit, up to this many lines."""


class Line(NamedTuple):
    """A node of the tree."""

    depth: int
    condition: str
    outcome: str
    """Empty unless it is a leaf with patients."""
    remark: str


class ShownTree(NamedTuple):
    """A tree as the page shows it."""

    sentences: str
    lines: list[Line]


def shown_tree(view: TreeView, study: Study, words: Words) -> ShownTree:
    """The nodes below the root in reading order, for as many whole levels as fit."""
    depths = dict(view.walk())
    nodes_down_to_depth = np.cumsum(np.bincount(list(depths.values())))
    levels_that_fit = int(np.searchsorted(nodes_down_to_depth, _MOST_LINES, side="right"))
    deepest = min(max(levels_that_fit - 1, 1), _MOST_LEVELS)
    nodes = islice((node for node, depth in depths.items() if 0 < depth <= deepest), _MOST_FIRST_LEVEL_LINES)
    lines = [_line(view.tree, node, depths[node], depths[node] == deepest, study, words) for node in nodes]

    sentences = [f"The tree has {counted(view.sizes['leaves'], 'leaf', 'leaves')}."]
    sentences.append(accuracy(view.facts["correctly_classified"], study))
    if lines:
        sentences.append("The counts below are of the patients that it was made from, so they flatter it.")
    if (np.abs(view.tree.weights - view.tree.weights.round()) > SLACK).any():
        sentences.append("A patient with a missing value is shared between branches, which gives fractions.")
    return ShownTree(" ".join(sentences), lines)


def _line(tree: Tree, node: int, depth: int, is_deepest: bool, study: Study, words: Words) -> Line:
    condition = as_opening(words.conditions([tree.condition_into(node).to_json()]))
    weight = float(tree.weights[node].sum())
    if tree.feature[node] >= 0:
        return Line(depth, condition, "", f"{_patients(weight)}; splits further" if is_deepest else "")
    if weight < SLACK:
        return Line(depth, condition, "", "no patient")
    label = int(tree.labels[node])
    remark = f"{_weight(float(tree.weights[node, label]))} of {_patients(weight)}"
    return Line(depth, condition, study.words["classes"][label], remark)


def _weight(weight: float) -> str:
    return count(weight) if abs(weight - round(weight)) < SLACK else f"{weight:,.1f}"


def _patients(weight: float) -> str:
    return f"{_weight(weight)} {'patient' if _weight(weight) == '1' else 'patients'}"
