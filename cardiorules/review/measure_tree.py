"""The thesis's last steps: a tree whose rows are rules and whose columns are their coded measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardiorules.miners.c45.learn import learn
from cardiorules.rules.table import TESTED, RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Codes, Floats, group_rows, tally
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.stats.measures import BY_ANY_NAME
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

_LEVEL_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high")}


@dataclass(frozen=True)
class MeasureTree:
    table: RuleTable
    view: TreeView | None = None
    important: Sequence[dict[str, Any]] = ()
    warnings: Sequence[Notice] = ()


def apply_measure_tree(
    table: RuleTable, options: Mapping[str, Any], classes: Sequence[Value], runner: Runner
) -> MeasureTree:
    labels, names = _labels(table, options["label"], classes)
    if np.count_nonzero(tally(labels, len(names))) < 2:
        message = f"The measure tree has nothing to learn: no two rules differ in their label, `{options['label']}`."
        return MeasureTree(table, warnings=[Notice("nothing-to-learn", message)])
    counts = table.counts
    measures = list({BY_ANY_NAME[name].name: BY_ANY_NAME[name] for name in options["measures"]}.values())
    coded = runner.map(lambda measure: code_measure(measure.name, measure.of(counts), options["levels"]), measures)

    # Rules with the same codes and label become one row with a weight.
    groups, firsts = group_rows(labels, *(column.values for column, _ in coded))
    columns = [column.with_values(column.values[firsts]) for column, _ in coded]
    labels, sizes = labels[firsts], np.bincount(groups).astype(np.float64)
    rows = np.flatnonzero(labels >= 0)
    view = learn(columns, rows, labels[rows], names, runner, weights=sizes[rows])
    predicted = view.tree.predict(columns, np.arange(len(firsts))).label
    kept = predicted == (labels if options["keep"] is None else names.index(options["keep"]))
    important = _important(view.tree, [bins for _, bins in coded])
    facts = {
        "label": options["label"],
        "keep": options["keep"],
        "correctly_classified": {"train": float(sizes[predicted == labels].sum() / sizes[rows].sum()), "holdout": None},
        "important_measures": important,
    }
    message = "The measure tree is a single leaf: no measure predicts the label better than its commonest value."
    warnings = [] if important else [Notice("nothing-to-learn", message)]
    return MeasureTree(
        table.adding(kept_by_measure_tree=kept[groups]), TreeView(view.tree, facts | view.facts), important, warnings
    )


def _labels(table: RuleTable, label: str, classes: Sequence[Value]) -> tuple[Codes, Sequence[Value]]:
    if label == "significant":
        return (table.columns["stage"] > TESTED).astype(np.int32), (False, True)
    if label == "risk_band":
        return table.columns["risk_band"].astype(np.int32), table.risk_bands
    return table.rules.classes, classes


def code_measure(name: str, values: Floats, levels: int) -> tuple[Column, list[dict[str, Any]]]:
    """Levels of equal frequency, as far as keeping ties together allows. An undefined value is missing."""
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    starts = {0} if len(ordered) else set()
    for target in np.arange(1, levels if len(ordered) else 0) * len(ordered) // levels:
        ends = (int(np.searchsorted(ordered, ordered[target], side)) for side in ("left", "right"))
        inner = [end for end in ends if 0 < end < len(ordered)]
        starts.add(min(inner, key=lambda end: abs(end - target), default=0))
    edges = [*sorted(starts), len(ordered)]
    names = _LEVEL_NAMES.get(len(starts)) or tuple(f"level {level + 1}" for level in range(len(starts)))
    codes = np.full(len(values), -1, np.int8)
    for start in starts:
        codes += values >= ordered[start]
    bins = [
        {"level": level, "min": _finite(ordered[start]), "max": _finite(ordered[stop - 1]), "rules": stop - start}
        for level, start, stop in zip(names, edges, edges[1:], strict=False)
    ]
    return Column(name, codes, names), bins


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _important(tree: Tree, bins: Sequence[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The measures that the tree tests, by the share of rules that meet a test of them. The root's is first."""
    tests, sizes = np.flatnonzero(tree.feature >= 0), tree.weights.sum(axis=1)
    shares = np.bincount(tree.feature[tests], sizes[tests], len(bins)) / sizes[0]
    tested = sorted(dict.fromkeys(tree.feature[tests].tolist()), key=lambda feature: -round(shares[feature], 9))
    return [{"name": tree.features[at].name, "share_of_rules": float(shares[at]), "bins": bins[at]} for at in tested]
