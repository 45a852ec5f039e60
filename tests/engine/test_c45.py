import csv
import math
import re
from itertools import pairwise

import numpy as np
import orjson
import polars as pl
import pytest

from cardiorules import mine
from cardiorules.miners.c45.criteria import CRITERIA
from cardiorules.synthetic import synthetic_cohort
from tests.support import THESIS_C45, needs_material, random_table, recount
from tests.workloads import MATERIAL, TREES

WHOLE = {"algorithm": "c45", "outcome": {"column": "y"}, "holdout": 0, "include": "all", "review": False}
J48_FILES = ["weather.nominal.arff", "vote.arff", "diabetes.arff", "hypothyroid.arff", "labor.arff", "soybean.arff"]
J48_FILES += ["breast-w.csv", "mushroom.csv", "adult.csv.gz"]


def nodes_and_weights(text):
    """Weights are printed to two decimals, and one that ends in exactly 5 may round either way."""
    leaf = r" \(([\d.]+)/?([\d.]*)\)$"
    weights = [float(weight or 0) for pair in re.findall(leaf, text, re.MULTILINE) for weight in pair]
    return re.sub(leaf, "", text, flags=re.MULTILINE).splitlines(), pytest.approx(weights, abs=0.0101)


@needs_material
@pytest.mark.parametrize("file", J48_FILES)
def test_trees_match_j48_node_for_node(local, file):
    name, dataset = re.sub(r"\.(arff|csv.*)", "", file), local.upload((MATERIAL / "data" / file).read_bytes())
    with (MATERIAL / "reference/j48/summary.csv").open() as summary:
        expected = {row["mode"]: row for row in csv.DictReader(summary) if row["dataset"] == name}
    for mode, suffix in (("default", ".txt"), ("unpruned", ".unpruned.txt")):
        spec = WHOLE | {"outcome": {"column": dataset["columns"][-1]["name"]}, "prune": mode == "default"}
        ruleset = local.mine(dataset, **spec)
        printed = (MATERIAL / "reference/j48" / (name + suffix)).read_text().split("\n\n")[1]
        nodes, weights = nodes_and_weights(local.get(f"/v1/rulesets/{ruleset['id']}/tree", format="text").decode())
        assert (nodes, weights.expected) == nodes_and_weights(printed)
        tree, theirs = local.get(f"/v1/rulesets/{ruleset['id']}/tree"), expected[mode]
        assert (tree["leaves"], tree["nodes"]) == (int(theirs["leaves"]), int(theirs["size"]))
        assert np.trace(tree["confusion_matrix"]["train"]) == int(theirs["train_correct"])
        assert ruleset["funnel"]["tested"] == tree["leaves"]


def test_the_size_of_a_large_tree_matches_j48():
    assert mine(*TREES["200k"]()).tree.sizes == {"leaves": 13_352, "nodes": 20_417}


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ("information_gain", [0.1518, 0.0481, 0.0292, 0.2467]),
        ("gain_ratio", [0.1518, 0.0488, 0.0188, 0.1564]),
        ("gini", [0.0918, 0.0306, 0.0187, 0.1163]),
        ("distance", [0.9151, 0.9744, 0.9882, 0.8913]),
        ("likelihood_ratio", [2.9468, 0.9341, 0.5672, 4.7890]),
    ],
)
def test_the_thesis_criterion_table(criterion, expected):
    job = WHOLE | {"outcome": {"column": "MI"}, "criterion": criterion, "categorical": ["AGE"]}
    tree = orjson.loads(mine(THESIS_C45, job).tree.as_json())
    assert [column[criterion] for column in tree["root_scores"]] == pytest.approx(expected, abs=1e-4)
    assert tree["root"]["children"][0]["condition"]["column"] == "AGE"


class Naive:
    """C4.5's growing as it is written down: every cut of every column worked out from nothing, at every node."""

    def __init__(self, frame, criterion, min_leaf):
        self.frame, self.criterion, self.least = frame, criterion, min_leaf
        self.labels = np.unique(frame["y"].to_numpy(), return_inverse=True)[1]

    def classes(self, weights):
        return np.bincount(self.labels, weights)

    def scores(self, weights, branches, penalty=0.0):
        def bits(sizes):
            return sum(-size * math.log2(size / sum(sizes)) for size in sizes if size > 1e-9)

        def gini(sizes):
            return sizes.sum() - (sizes**2).sum() / sizes.sum() if sizes.sum() else 0

        parts, total = [self.classes(weights * branch) for branch in branches], weights.sum()
        known, unknown = sum(parts), self.classes(weights) - sum(parts)
        gain = bits(known) - sum(map(bits, parts)) - penalty
        return {
            "gain_ratio": gain / bits([*map(sum, parts), unknown.sum()]),
            "information_gain": gain / total,
            "gini": (gini(known) - sum(map(gini, parts))) / total,
            "distance": gain / bits(np.concatenate([*parts, unknown])),
            "likelihood_ratio": 2 * math.log(2) * gain,
        }

    def split(self, weights, column):
        if column.dtype == pl.String:
            levels = column.drop_nulls().unique().sort()
            branches = {f"{column.name} = {level}": (column == level).fill_null(False).to_numpy() for level in levels}
            valid = sum((weights * rows).sum() > self.least - 1e-6 for rows in branches.values()) >= 2
            return (self.scores(weights, branches.values()), branches) if valid else None
        values = column.to_numpy()
        known = (weights > 0) & ~np.isnan(values)
        least = 0.1 * weights[known].sum() / (self.labels.max() + 1)
        least = self.least if least < self.least + 1e-6 else min(least, 25)
        cuts = [(low + high) / 2 for low, high in pairwise(np.unique(values[known]))]
        cuts = [cut for cut in cuts if min(weights[values <= cut].sum(), weights[values > cut].sum()) > least - 1e-6]
        best, merit = None, 0
        for cut in cuts if known.sum() >= 2 * least else ():
            own = self.scores(weights, [values <= cut, values > cut])[
                "gini" if self.criterion == "gini" else "information_gain"
            ]
            best, merit = (cut, own) if own > merit + 1e-6 else (best, merit)
        if best is None:
            return None
        cut = values[values <= best].max()
        branches = {f"{column.name} <= {cut + 0:g}": values <= cut, f"{column.name} > {cut + 0:g}": values > cut}
        scores = self.scores(weights, branches.values(), math.log2(len(cuts)))
        return (scores, branches) if scores["information_gain"] > 1e-6 else None

    def grow(self, weights):
        """The tests below this node, depth first, and the training errors."""
        errors = weights.sum() - self.classes(weights).max()
        if weights.sum() < 2 * self.least - 1e-6 or errors < 1e-6:
            return [], errors
        splits = [split for column in self.frame.drop("y") if (split := self.split(weights, column))]
        floor = (
            np.mean([s["information_gain"] for s, _ in splits] or [0]) - 1e-3 if self.criterion == "gain_ratio" else -1
        )
        best, merit = {}, 0
        for scores, branches in splits:
            if scores["information_gain"] >= floor and scores[self.criterion] > merit + 1e-6:
                best, merit = branches, scores[self.criterion]
        tests, below, known = [], 0, sum(best.values())
        for text, rows in best.items():
            inner, own = self.grow(weights * (rows + (1 - known) * (weights * rows).sum() / (weights * known).sum()))
            tests, below = [*tests, text, *inner], below + own
        return (tests, below) if best and below < errors - 1e-3 else ([], errors)


@pytest.mark.parametrize("seed", range(30))
def test_the_fast_splitter_grows_what_a_naive_one_does(seed):
    frame, criterion, min_leaf = random_table(seed, rows=60 + 5 * seed), CRITERIA[seed % 5], 1 + seed % 3
    view = mine(frame, WHOLE | {"criterion": criterion, "min_leaf": min_leaf, "prune": False}).tree
    ours = [view.tree.condition_into(node).text for node, _ in view.walk() if node]
    assert ours == Naive(frame, criterion, min_leaf).grow(np.ones(len(frame)))[0]


def test_a_deep_tree_meets_no_recursion_limit():
    rows = 30 * 1500
    view = mine(pl.DataFrame({"x": range(rows), "y": np.arange(rows) // 30 % 2}), WHOLE).tree
    assert max(depth for _, depth in view.walk()) > 1200
    assert view.as_json().count(b'"children"') == view.as_graphviz().count("->") + 1 == len(view.tree)
    assert view.facts["correctly_classified"]["train"] == 1


def test_repeated_tests_on_a_column_are_merged_and_thresholds_are_exact():
    troponin = [0.010, 0.012, 0.014, 0.016, 0.031, 0.032, 0.04, 0.05]
    frame = pl.DataFrame({"troponin": troponin * 10, "y": list("aabbccdd") * 10})
    rules = mine(frame, WHOLE).to_records()
    assert sorted(rule["text"] for rule in rules) == [
        "troponin <= 0.012 => y = a",
        "troponin > 0.012 and troponin <= 0.016 => y = b",
        "troponin > 0.016 and troponin <= 0.032 => y = c",
        "troponin > 0.032 => y = d",
    ]
    assert all(rule["counts"] == recount(frame, rule) for rule in rules)
    assert {rule["significance"]["significant"] for rule in rules} == {None}


def test_with_a_value_each_node_of_raised_risk_is_a_rule():
    rules = mine(synthetic_cohort(), {"algorithm": "c45", "outcome": {"column": "chd", "value": 1}})
    records, tree = rules.to_records(), rules.tree
    assert min(rule["measures"]["lift"] for rule in records) > 1
    assert any(tree.tree.feature[rule["tree_node"]] >= 0 for rule in records)
    assert rules.summary["family_size"] == len(records)
    assert np.sum(tree.facts["confusion_matrix"]["holdout"]) == rules.summary["cohort"]["held_out"]


def test_a_lone_root_says_what_to_change():
    rules = mine(pl.DataFrame({"a": [0, 1] * 100, "y": [1] * 20 + [0] * 180}), WHOLE)
    assert len(rules) == 0
    assert '"prune": false' in rules.summary["warnings"][0]["message"]


def test_options_shape_the_tree():
    frame = random_table(1, rows=800)

    def nodes(**options):
        return len(mine(frame, WHOLE | options).tree.tree)

    assert nodes(prune=False) > nodes() > nodes(confidence_factor=0.001)
    assert nodes(min_leaf=50) < nodes()
    assert max(depth for _, depth in mine(frame, WHOLE | {"max_depth": 2}).tree.walk()) == 2


def test_graphviz_keeps_text_as_text():
    frame = pl.DataFrame({'a"]; x\\': ["p", "q"] * 10, "y": ["n", "m"] * 10})
    assert 'n0 [label="a\\"]; x\\\\"];' in mine(frame, WHOLE).tree.as_graphviz()
