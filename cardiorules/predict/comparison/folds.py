"""One fold: every classifier learns its cuts, its filling, its columns and its rules from the other rows alone."""

import time
import warnings
from itertools import islice
from typing import TypedDict

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

from cardiorules.predict.comparison.contenders import Predicted
from cardiorules.predict.comparison.design import Design, Fold
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.runner import Runner
from cardiorules.study.cohort import Cohort
from cardiorules.tables.table import Table


class Figures(TypedDict):
    """How one classifier did in one fold. A figure that the fold cannot show is None."""

    accuracy: float
    sensitivity: float | None
    specificity: float | None
    auc: float | None
    brier: float
    rules: int | None
    seconds: float


FoldResult = dict[str, Figures | None]
"""By label; None for a classifier that does not apply to the table."""


def run_fold(design: Design, fold: Fold, table: Table, runner: Runner) -> FoldResult:
    """Train every classifier of the design on one fold of its table, and measure it on that fold's held-out rows."""
    held = held_rows(design, fold, design.plan(fold.dataset, design.classifiers[0], table).cohort)
    results: FoldResult = {}
    for position, entry in enumerate(design.classifiers):
        runner.step(entry.label, until=(position + 1) / len(design.classifiers))
        started = time.perf_counter()
        plan = design.plan(fold.dataset, entry, table, held)
        if entry.contender.applies_to(plan):
            predicted = entry.contender.predict(plan, runner.quiet())
            results[entry.label] = _figures(plan.cohort, predicted, seconds=time.perf_counter() - started)
        else:
            results[entry.label] = None
    return results


def held_rows(design: Design, fold: Fold, cohort: Cohort) -> Flags:
    """Which rows of the cohort's table a fold of the design keeps back."""
    splitter = RepeatedStratifiedKFold(n_splits=design.folds, n_repeats=design.repeats, random_state=design.seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class with fewer rows than folds.
        splits = splitter.split(cohort.rows, cohort.outcome.labels[cohort.rows])
        _, positions = next(islice(splits, fold.repeat * design.folds + fold.fold, None))
    held = np.zeros(cohort.table.rows, np.bool_)
    held[cohort.rows[positions]] = True
    return held


def _figures(cohort: Cohort, predicted: Predicted, seconds: float) -> Figures:
    """With more than two classes: the mean over each class against the rest, and Brier's score summed over them."""
    truth = cohort.outcome.labels[cohort.tested.rows]
    scores, labels, rules = predicted
    positives = _positive_classes(cohort)
    # A class can be judged only in a fold that holds both it and another.
    judged = [label for label in positives if 0 < np.count_nonzero(truth == label) < len(truth)]
    return Figures(
        accuracy=float(np.mean(labels == truth)),
        sensitivity=_mean([np.mean(labels[truth == label] == label) for label in judged]),
        specificity=_mean([np.mean(labels[truth != label] != label) for label in judged]),
        auc=_mean([roc_auc_score(truth == label, scores[:, label].round(12)) for label in judged]),
        brier=float(sum(np.mean((scores[:, label] - (truth == label)) ** 2) for label in positives)),
        rules=rules,
        seconds=seconds,
    )


def _positive_classes(cohort: Cohort) -> list[int]:
    """Of two classes the named one, or else the rarer, or else the later. Of more than two, each in turn."""
    present: list[int] = np.flatnonzero(cohort.class_sizes).tolist()
    if len(present) > 2:
        return present
    if cohort.outcome.event is not None:
        return [cohort.outcome.event]
    return [min(reversed(present), key=lambda label: cohort.class_sizes[label])]


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
