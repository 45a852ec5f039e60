"""Cohorts with a known truth, and short ways to test findings on them again."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit

import cardiorules
from cardiorules import RuleSet

Y = {"column": "y", "value": 1}
TRUTH = {"male": 0.9, "chol": 0.5, "marker": 0.5, "pain": 0.9}


def patients(seed, rows=3000, timed=False, **effects):
    """A cohort in which each of `TRUTH`'s columns has its log odds ratio, unless `effects` gives another."""
    random = np.random.default_rng(seed)
    effects = TRUTH | effects
    columns = {
        "age": random.integers(35, 75, rows),
        "male": random.integers(0, 2, rows),
        "totChol": random.normal(220, 40, rows).clip(110, 380).round().astype(int),
        "BPMeds": (random.random(rows) < 0.3).astype(int),
        "marker": random.normal(10, 2, rows).round(1),
        "pain": random.choice(["vague", "atypical", "typical"], rows),
    }
    linear = effects["male"] * columns["male"] + effects["chol"] * (columns["totChol"] - 220) / 40
    linear += effects["marker"] * (columns["marker"] - 10) / 2 + effects["pain"] * (columns["pain"] == "typical")
    if not timed:
        return pl.DataFrame(columns | {"y": (random.random(rows) < expit(linear - 2)).astype(int)})
    event = random.exponential(12_000 / np.exp(linear))
    end = random.uniform(500, 3650, rows)
    return pl.DataFrame(columns | {"y": (event <= end).astype(int), "days": np.ceil(np.minimum(event, end))})


def mine(frame, **spec):
    return cardiorules.mine(frame, {"algorithm": "apriori", "outcome": Y, "max_conditions": 1, "resamples": 0} | spec)


def again(frame, first, **spec):
    return cardiorules.mine(frame, {"algorithm": "given", "resamples": 0} | spec, from_ruleset=first)


def findings(ruleset):
    """By the first finding's first column."""
    return {one["first"]["antecedent"][0]["column"]: one for one in ruleset.summary["replication"]["findings"]}


def verdicts(ruleset):
    return {name: one["verdict"] for name, one in findings(ruleset).items()}


def warned(ruleset):
    return {warning["code"] for warning in ruleset.summary["warnings"]}


def claiming(frame, *antecedents):
    """A rule set whose shortlist is just these rules."""
    ruleset = mine(frame, algorithm="given", max_conditions=None, rules=[{"antecedent": one} for one in antecedents])
    columns = {name: values for name, values in ruleset.rule_table.columns.items() if not name.startswith("finding")}
    listed = replace(ruleset.rule_table, columns=columns | {"stage": np.full(len(ruleset), 3, np.int8)}, sparse={})
    listed.columns.pop("estimated")
    return replace(ruleset, rule_table=listed)


@cache
def stored_first():
    """The findings of the cohort of seed 0, as they come back from storage."""
    ruleset = mine(patients(0))
    return RuleSet.from_files(json.loads(json.dumps(ruleset.summary)), ruleset.to_files())
