"""Gathers what the template shows."""

import base64
import hashlib
from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.records import json_values, to_records
from cardiorules.results.report import charts, wording
from cardiorules.rules.counts import Counts
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, TESTED, RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES

_MOST_FINDINGS, _MOST_ROWS, _MOST_POINTS, _MOST_TREE_LINES = 30, 100, 1500, 80
_SCRIPT = files(__package__).joinpath("sort.js").read_text()
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()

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
    "count": "{:,.0f}".format,
}


def render_report(summary: Mapping[str, Any], table: RuleTable, vocabulary: Vocabulary, tree: TreeView | None) -> str:
    findings = table.take(slice(min(int(np.count_nonzero(table.columns["stage"] == SHORTLIST)), _MOST_FINDINGS)))
    # Where rows were held out, theirs are the honest figures.
    counts = findings.tested_counts
    risks, (lows, highs) = MEASURES["relative_risk"].of(counts), intervals(counts)["relative_risk"]
    return _templates.get_template("page.html").render(
        ruleset=summary,
        findings=zip(to_records(findings), *map(json_values, (risks, lows, highs)), strict=True),
        forest=charts.forest(risks, lows, highs) if len(findings) else None,
        against_risk=_against_risk(summary, table, findings),
        against_support=_against_support(table, findings) if len(table) else None,
        rules=to_records(table.take(slice(_MOST_ROWS))),
        tree=tree and _tree(tree),
        meanings={name: measure.meaning for name, measure in MEASURES.items()},
        in_words=partial(wording.in_words, concepts=summary["concepts"], levels=vocabulary.levels),
        script=Markup(_SCRIPT),
        script_hash=_SCRIPT_HASH,
    )


def _thinned(chosen: np.ndarray) -> Ints:
    rules = np.flatnonzero(chosen)
    return rules[:: 1 + len(rules) // _MOST_POINTS]


def _measure(name: str, counts: Counts) -> Floats:
    return MEASURES[name].of(counts)


def _against_support(table: RuleTable, findings: RuleTable) -> Markup:
    def points(rules: RuleTable) -> charts.Points:
        return _measure("support", rules.tested_counts), _measure("confidence", rules.tested_counts)

    stage = table.columns["stage"]
    layers = [
        (name, points(table.take(_thinned(rules))))
        for name, rules in (("Tested", stage == TESTED), ("Significant", stage >= SIGNIFICANT))
    ]
    return charts.scatter(
        ("Support: share of all patients", "Confidence: rate under the rule"), layers, points(findings)
    )


def _against_risk(summary: Mapping[str, Any], table: RuleTable, findings: RuleTable) -> Markup | None:
    """For rules that predict the event: the named value, or else the rarest class."""
    outcome, classes = summary["spec"]["outcome"], summary["cohort"]["classes"]
    if "mean_risk" not in table.columns or outcome is None:
        return None
    rarest = min(range(len(classes)), key=lambda label: classes[label]["rows"] or np.inf)
    event = next(
        (
            label
            for label, own in enumerate(classes)
            if str(own["value"]).casefold() == str(outcome["value"]).casefold()
        ),
        rarest,
    )

    def points(rules: RuleTable) -> charts.Points:
        return np.where(rules.rules.classes == event, rules.columns["mean_risk"], np.nan), _measure(
            "confidence", rules.tested_counts
        )

    productive = _thinned((table.columns["stage"] >= PRODUCTIVE) & (table.rules.classes == event))
    layers = [("Productive rules", points(table.take(productive)))]
    labels = "Mean Framingham risk of the rule's patients", "Observed rate"
    return charts.scatter(labels, layers, points(findings), diagonal=True) if len(productive) else None


def _tree(view: TreeView) -> dict[str, Any]:
    """As many whole levels as fit."""
    tree, depths = view.tree, dict(view.walk())
    deepest = max(
        int(np.searchsorted(np.cumsum(np.bincount(list(depths.values()))), _MOST_TREE_LINES, side="right")) - 1, 1
    )
    lines = (
        {
            "depth": depth,
            "condition": [tree.condition_into(node).to_json()],
            "label": tree.classes[tree.labels[node]],
            "weight": tree.weights[node].sum(),
            "share": tree.shares[node, tree.labels[node]],
            "is_leaf": tree.feature[node] < 0,
            "is_cut": tree.feature[node] >= 0 and depth == deepest,
        }
        for node, depth in depths.items()
        if 0 < depth <= deepest
    )
    return {"lines": list(islice(lines, 4 * _MOST_TREE_LINES)), **view.sizes, **view.facts}
