"""The report's page: gathering what the template shows, and rendering it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.records import json_values, to_records
from cardiorules.results.report import charts, wording
from cardiorules.results.ruleset import is_first_format
from cardiorules.results.summary import Summary
from cardiorules.results.tallies import did_not_hold, tally_of, unknown_patients
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, TESTED, RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Json, Value
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES

_MOST_FINDINGS = 30
_MOST_RULES_LISTED = 100
_MOST_POINTS = 1500
_MOST_TREE_LINES = 80
_MOST_FIRST_LEVEL_LINES = 4 * _MOST_TREE_LINES
"""A tree's first level is shown even where it does not fit, up to this many lines."""

_SCRIPT = files(__package__).joinpath("sort.js").read_text()
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
"""The page's content security policy lets only the script with this hash run."""

_templates = Environment(
    loader=PackageLoader("cardiorules.results", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "percent": wording.percent,
    "figure": wording.figure,
    "p": wording.p_value,
    "ratio": wording.ratio,
    "tally": tally_of,
    "count": "{:,.0f}".format,
}


class _TreeLine(NamedTuple):
    """A node of the tree, as the page shows it."""

    depth: int
    condition: Json
    label: Value
    weight: float
    share: float
    """The share of the node's weight that has its label."""
    is_leaf: bool
    is_cut: bool
    """Whether the node has children that are not shown."""


def render_report(
    summary: Mapping[str, Any], rule_table: RuleTable, vocabulary: Vocabulary, tree: TreeView | None
) -> str:
    """A rule set as one HTML page that loads nothing else.

    Args:
        summary: The rule set as the API describes it.
        rule_table: Its rules, best first.
        vocabulary: The columns that it was mined on.
        tree: Its C4.5 tree, if it has one.
    """
    shortlisted = int(np.count_nonzero(rule_table.columns["stage"] == SHORTLIST))
    findings = rule_table.take(slice(min(shortlisted, _MOST_FINDINGS)))
    # Where rows were held out, theirs are the honest figures.
    counts = findings.tested_counts
    ratios = MEASURES["relative_risk"].of(counts)
    lows, highs = intervals(counts)["relative_risk"]
    records = to_records(findings)
    has_failed = partial(did_not_hold, alpha=summary["spec"]["alpha"])
    failed = [has_failed(rule) for rule in records]
    return _templates.get_template("page.html").render(
        ruleset=summary,
        is_first_format=is_first_format(cast("Summary", summary)),
        findings=zip(records, json_values(ratios), json_values(lows), json_values(highs), strict=True),
        failed_findings=sum(failed),
        did_not_hold=has_failed,
        unknown_patients=partial(unknown_patients, held_out=summary["cohort"]["held_out"]),
        forest=charts.forest(ratios, lows, highs, failed) if len(findings) else None,
        against_risk=_chart_against_risk(summary, rule_table, findings, failed),
        against_support=_chart_against_support(rule_table, findings, failed) if len(rule_table) else None,
        rules=to_records(rule_table.take(slice(_MOST_RULES_LISTED))),
        tree=None if tree is None else {"lines": _tree_lines(tree), **tree.sizes, **tree.facts},
        meanings={name: measure.meaning for name, measure in MEASURES.items()},
        in_words=partial(wording.in_words, concepts=summary["concepts"], levels=vocabulary.levels),
        step_in_words=partial(wording.step_in_words, concepts=summary["concepts"]),
        column_labels=vocabulary.labels,
        script=Markup(_SCRIPT),
        script_hash=_SCRIPT_HASH,
    )


def _thinned(rule_table: RuleTable, chosen: Flags) -> RuleTable:
    """The chosen rules, or evenly spaced ones among them where they are too many to draw."""
    positions = np.flatnonzero(chosen)
    step = 1 + len(positions) // _MOST_POINTS
    return rule_table.take(positions[::step])


def _chart_against_support(rule_table: RuleTable, findings: RuleTable, failed: Sequence[bool]) -> Markup:
    """The chart of all rules' confidence against their support."""

    def points(shown: RuleTable) -> charts.Points:
        counts = shown.tested_counts
        return charts.Points(MEASURES["support"].of(counts), MEASURES["confidence"].of(counts))

    stages = rule_table.columns["stage"]
    layers = [
        charts.Layer("Tested", points(_thinned(rule_table, stages == TESTED))),
        charts.Layer("Significant", points(_thinned(rule_table, stages >= SIGNIFICANT))),
    ]
    x_label = "Support: share of the patients counted"
    return charts.scatter(x_label, "Confidence: rate under the rule", layers, points(findings), failed)


def _chart_against_risk(
    summary: Mapping[str, Any], rule_table: RuleTable, findings: RuleTable, failed: Sequence[bool]
) -> Markup | None:
    """The chart of observed rate against Framingham risk, if there are scored productive rules for the event."""
    outcome = summary["spec"]["outcome"]
    if "mean_risk" not in rule_table.columns or outcome is None:
        return None
    event = _event_label(outcome["value"], summary["cohort"]["classes"])
    is_productive = rule_table.columns["stage"] >= PRODUCTIVE
    productive = _thinned(rule_table, is_productive & (rule_table.rules.classes == event))
    if not len(productive):
        return None

    def points(shown: RuleTable) -> charts.Points:
        risks = np.where(shown.rules.classes == event, shown.columns["mean_risk"], np.nan)
        return charts.Points(risks, MEASURES["confidence"].of(shown.tested_counts))

    layers = [charts.Layer("Productive rules", points(productive))]
    x_label = "Mean Framingham risk of the rule's patients"
    return charts.scatter(x_label, "Observed rate", layers, points(findings), failed, diagonal=True)


def _event_label(outcome_value: Value | None, classes: Sequence[Json]) -> int:
    """The class that counts as the event: the one that the job names, or else the rarest that has any patients."""
    for label, outcome_class in enumerate(classes):
        if str(outcome_class["value"]).casefold() == str(outcome_value).casefold():
            return label
    sizes = np.array([outcome_class["rows"] for outcome_class in classes])
    return int(np.where(sizes > 0, sizes, np.inf).argmin())


def _tree_lines(view: TreeView) -> list[_TreeLine]:
    """The nodes below the root in reading order, for as many whole levels as fit."""
    depths = dict(view.walk())
    nodes_down_to_depth = np.cumsum(np.bincount(list(depths.values())))
    levels_that_fit = int(np.searchsorted(nodes_down_to_depth, _MOST_TREE_LINES, side="right"))
    deepest = max(levels_that_fit - 1, 1)
    lines = (_tree_line(view.tree, node, depth, deepest) for node, depth in depths.items() if 0 < depth <= deepest)
    return list(islice(lines, _MOST_FIRST_LEVEL_LINES))


def _tree_line(tree: Tree, node: int, depth: int, deepest: int) -> _TreeLine:
    label = tree.labels[node]
    is_leaf = tree.feature[node] < 0
    return _TreeLine(
        depth=depth,
        condition=tree.condition_into(node).to_json(),
        label=tree.classes[label],
        weight=tree.weights[node].sum(),
        share=tree.shares[node, label],
        is_leaf=is_leaf,
        is_cut=not is_leaf and depth == deepest,
    )
