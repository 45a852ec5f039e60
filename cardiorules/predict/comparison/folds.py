"""One fold: every classifier learns its cuts, its filling, its columns and its rules from the other rows alone."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from cardiorules.miners.registry import MINERS
from cardiorules.predict.classifiers.build import build_classifier
from cardiorules.predict.comparison.baselines import BASELINES
from cardiorules.predict.comparison.design import Design, applies_framingham
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array, Flags, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan
from cardiorules.tables.table import Table

Figures = dict[str, float | None]


def run_fold(design: Design, fold: Mapping[str, int], table: Table, runner: Runner) -> dict[str, Figures | None]:
    """Each classifier's figures on the held-out rows; None for the score where it does not apply."""
    contenders = design.spec["classifiers"]
    results: dict[str, Figures | None] = {}
    held = _held_rows(design, fold, design.plan(fold["dataset"], contenders[0], table))
    for position, contender in enumerate(contenders):
        runner.step(contender["label"], until=(position + 1) / len(contenders))
        started, plan = time.perf_counter(), design.plan(fold["dataset"], contender, table, held)
        if contender["name"] == "framingham" and not applies_framingham(plan):
            results[contender["label"]] = None
            continue
        scores, labels, rules = _predict(contender["name"], plan, runner.quiet())
        seconds = time.perf_counter() - started
        results[contender["label"]] = _figures(plan, scores, labels) | {"rules": rules, "seconds": seconds}
    return results


def _held_rows(design: Design, fold: Mapping[str, int], plan: Plan) -> Flags:
    spec, rows, held = design.spec, plan.cohort.rows, np.zeros(plan.table.rows, np.bool_)
    splitter = RepeatedStratifiedKFold(n_splits=spec["folds"], n_repeats=spec["repeats"], random_state=spec["seed"])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class with fewer rows than folds.
        splits = splitter.split(rows, plan.cohort.outcome.labels[rows])
        held[rows[next(islice(splits, fold["repeat"] * spec["folds"] + fold["fold"], None))[1]]] = True
    return held


def _predict(name: str, plan: Plan, runner: Runner) -> tuple[Floats, Array, int | None]:
    """Class scores and predicted classes for the tested rows, and the number of rules."""
    if name in BASELINES:
        scores = BASELINES[name](plan)
        return scores, scores.argmax(axis=1), None
    # To classify, a learner needs rules for every class, whichever is called positive.
    outcome = replace(plan.cohort.outcome, targets=np.flatnonzero(plan.cohort.mined.sizes).tolist())
    plan = replace(plan, cohort=replace(plan.cohort, outcome=outcome))
    found = _nothing(plan, runner) if name == "cpar" else MINERS[plan.spec.algorithm](plan, runner)
    tested = plan.searched.tested
    if found.tree:
        scores = found.tree.tree.class_shares([plan.column(column) for column in plan.predictors], tested.rows)
        return scores, scores.round(9).argmax(axis=1), found.tree.sizes["leaves"]
    voter = build_classifier(plan, found, runner)
    assert voter is not None
    scores = voter.score(tested, runner)
    return scores, voter.label_of(scores), len(voter.rule_table)


def _nothing(plan: Plan, runner: Runner) -> MinedRules:
    """CPAR grows its own rules."""
    rules = Conjunctions.numbered([], [], [])
    return MinedRules(rules, rules.counts(plan.searched.mined, runner), None)


def _figures(plan: Plan, scores: Floats, predicted: Array) -> dict[str, Any]:
    """With more than two classes: the mean over each class against the rest, and Brier's score summed over them."""
    cohort, sizes = plan.cohort, plan.cohort.class_sizes
    truth, present = cohort.outcome.labels[cohort.tested.rows], np.flatnonzero(sizes)
    rarer = present[::-1][sizes[present[::-1]].argmin()]
    positives = present if len(present) > 2 else [rarer if cohort.outcome.event is None else cohort.outcome.event]
    judged = [label for label in positives if 0 < np.count_nonzero(truth == label) < len(truth)]
    by_class = {
        "sensitivity": [np.mean(predicted[truth == label] == label) for label in judged],
        "specificity": [np.mean(predicted[truth != label] != label) for label in judged],
        "auc": [roc_auc_score(truth == label, scores[:, label].round(12)) for label in judged],
    }
    return {
        "accuracy": float(np.mean(predicted == truth)),
        **{name: float(np.mean(values)) if values else None for name, values in by_class.items()},
        "brier": float(sum(np.mean((scores[:, label] - (truth == label)) ** 2) for label in positives)),
    }
