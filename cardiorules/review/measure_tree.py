"""The thesis's last steps: a tree whose rows are rules and whose columns are their coded measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np

from cardiorules.miners.c45.learn import TreeOptions, learn
from cardiorules.review.measure_stability import redrawn_rules
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Array, Codes, Floats, group_rows, tally
from cardiorules.runtime.runner import Loop, Runner
from cardiorules.runtime.values import Value, finite_or_none
from cardiorules.stats.columns import IS_SIGNIFICANT, KEPT_BY_MEASURE_TREE, RISK_BAND
from cardiorules.stats.measures import BY_ANY_NAME
from cardiorules.stats.significance import Correction
from cardiorules.study.plan import Plan
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

_LEVEL_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high")}


class Bin(TypedDict):
    level: str
    min: float | None
    max: float | None
    rules: int


class ImportantMeasure(TypedDict):
    name: str
    share_of_rules: float
    stability: float | None
    """The share of reruns whose tree also tests it. None without reruns."""
    bins: list[Bin]


class CodedMeasure(NamedTuple):
    column: Column
    """Each rule's level."""
    bins: list[Bin]


@dataclass(frozen=True)
class MeasureTree:
    """The rules, marked with whether the tree keeps them, and the tree if there was anything to learn."""

    rule_table: RuleTable
    view: TreeView | None = None
    important: list[ImportantMeasure] = field(default_factory=list)
    warnings: Sequence[Notice] = ()


class _Grown(NamedTuple):
    """A tree, and the rows that it was grown on. Rules with the same levels and label are one row with a weight."""

    view: TreeView
    coded: list[CodedMeasure]
    columns: list[Column]
    labels: Codes
    weights: Floats
    row_of_rule: Array


def apply_measure_tree(rule_table: RuleTable, plan: Plan, correction: Correction, runner: Runner) -> MeasureTree:
    """Grow the tree over the rules' measures, and filter the rules by it.

    Args:
        rule_table: The rules, with their significance and their risk.
        plan: The job, whose `measure_tree` says how to grow the tree and whose `resamples` how often to rerun it.
        correction: How the job's p-values were corrected.
        runner: The job's threads.
    """
    options = plan.spec.measure_tree
    grown = _grow(rule_table, plan, runner)
    if grown is None:
        message = f"The measure tree has nothing to learn: no two rules differ in their label, `{options.label}`."
        return MeasureTree(rule_table, warnings=[Notice("nothing-to-learn", message)])

    view, coded, columns, labels, weights, row_of_rule = grown
    predicted = view.tree.predict(columns, np.arange(len(labels))).label
    wanted = labels if options.keep is None else list(view.tree.classes).index(options.keep)
    rule_table = rule_table.adding({KEPT_BY_MEASURE_TREE: (predicted == wanted)[row_of_rule]})

    important = _important(view.tree, coded)
    if important and plan.spec.resamples:
        names = [measure["name"] for measure in important]
        for measure, stability in zip(
            important, _stabilities(names, rule_table, plan, correction, runner), strict=True
        ):
            measure["stability"] = stability

    share_correct = float(weights[predicted == labels].sum() / weights[labels >= 0].sum())
    facts = {
        "label": options.label,
        "keep": options.keep,
        "correctly_classified": {"train": share_correct, "holdout": None},
        "important_measures": important,
    }
    message = "The measure tree is a single leaf: no measure predicts the label better than its commonest value."
    warnings = [] if important else [Notice("nothing-to-learn", message)]
    return MeasureTree(rule_table, TreeView(view.tree, facts | view.facts), important, warnings)


def _grow(rule_table: RuleTable, plan: Plan, runner: Runner, weight_a_rule: float = 1.0) -> _Grown | None:
    """The tree over these rules' coded measures. None where no two of them differ in their label."""
    options = plan.spec.measure_tree
    rule_labels, label_names = _labels(rule_table, options.label, plan.cohort.outcome.names)
    if np.count_nonzero(tally(rule_labels, len(label_names))) < 2:
        return None

    counts = rule_table.counts
    names = list(dict.fromkeys(BY_ANY_NAME[name].name for name in options.measures))
    coded = runner.map(lambda name: code_measure(name, BY_ANY_NAME[name].of(counts), options.levels), names)

    row_of_rule, firsts = group_rows(rule_labels, *(measure.column.values for measure in coded))
    columns = [measure.column.with_values(measure.column.values[firsts]) for measure in coded]
    labels = rule_labels[firsts]
    weights = np.bincount(row_of_rule).astype(np.float64) * weight_a_rule
    labelled = np.flatnonzero(labels >= 0)
    view = learn(columns, labelled, labels[labelled], label_names, TreeOptions(), runner, weights[labelled])
    return _Grown(view, coded, columns, labels, weights, row_of_rule)


def _stabilities(
    names: Sequence[str], rule_table: RuleTable, plan: Plan, correction: Correction, runner: Runner
) -> list[float]:
    """For each of the named measures, the share of the job's reruns in which it is important."""

    def run_reruns(numbers: range, runner: Runner) -> Floats:
        reruns = redrawn_rules(rule_table, plan, correction, numbers, runner)
        named = [_named_by(redrawn, len(rule_table), plan) for redrawn in reruns]
        return np.array([[name in by_rerun for name in names] for by_rerun in named], np.float64)

    loop = Loop("reruns of the measure tree", run_reruns, plan.spec.resamples or 0, about=names)
    return list(runner.run_loop(loop).mean(axis=0).tolist())


def _named_by(redrawn: RuleTable, all_rules: int, plan: Plan) -> set[str]:
    """The measures that are important in one rerun, whose rules are a sample of `all_rules`."""
    # Weighted to stand for all the rules, the sample is pruned as they were. It is too small to gain from threads.
    grown = _grow(redrawn, plan, Runner(), weight_a_rule=all_rules / len(redrawn))
    if grown is None:
        return set()
    return {measure["name"] for measure in _important(grown.view.tree, grown.coded)}


def _labels(rule_table: RuleTable, label: str | None, classes: Sequence[Value]) -> tuple[Codes, Sequence[Value]]:
    """What the tree is to predict of each rule, and the names of those codes."""
    if label == "significant":
        return (rule_table[IS_SIGNIFICANT] == 1).astype(np.int32), (False, True)
    if label == "risk_band":
        return rule_table[RISK_BAND].astype(np.int32), rule_table.risk_bands
    return rule_table.rules.classes, classes


def code_measure(name: str, values: Floats, levels: int) -> CodedMeasure:
    """Code a measure's values in `levels` of equal frequency, as far as keeping ties together allows.

    An undefined value is missing.
    """
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    starts = _level_starts(ordered, levels)
    names = _LEVEL_NAMES.get(len(starts)) or tuple(f"level {level + 1}" for level in range(len(starts)))
    codes = np.full(len(values), -1, np.int8)
    for start in starts:
        codes += values >= ordered[start]
    bins = [
        Bin(level=level, min=finite_or_none(ordered[start]), max=finite_or_none(ordered[stop - 1]), rules=stop - start)
        for level, (start, stop) in zip(names, pairwise([*starts, len(ordered)]), strict=True)
    ]
    return CodedMeasure(Column(name, codes, names), bins)


def _level_starts(ordered: Floats, levels: int) -> list[int]:
    """Where each level begins among the sorted values. A boundary inside a run of ties moves to its nearer end."""
    if not len(ordered):
        return []
    starts = {0}
    for level in range(1, levels):
        ideal = level * len(ordered) // levels
        ends = [int(np.searchsorted(ordered, ordered[ideal], side)) for side in ("left", "right")]
        usable = [end for end in ends if 0 < end < len(ordered)]
        starts.add(min(usable, key=lambda end: abs(end - ideal), default=0))
    return sorted(starts)


def _important(tree: Tree, coded: Sequence[CodedMeasure]) -> list[ImportantMeasure]:
    """The measures that the tree tests, by the share of rules that meet a test of them. The root's is first."""
    tests = np.flatnonzero(tree.feature >= 0)
    sizes = tree.weights.sum(axis=1)
    shares = np.bincount(tree.feature[tests], sizes[tests], len(coded)) / sizes[0]
    tested = dict.fromkeys(tree.feature[tests].tolist())
    ranked = sorted(tested, key=lambda feature: -round(shares[feature], 9))
    return [
        ImportantMeasure(
            name=tree.features[feature].name,
            share_of_rules=float(shares[feature]),
            stability=None,
            bins=coded[feature].bins,
        )
        for feature in ranked
    ]
