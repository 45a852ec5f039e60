"""From the folds' figures to a verdict."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from cardiorules.predict.comparison.design import Design
from cardiorules.predict.comparison.folds import Figures, FoldResult
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Json
from cardiorules.stats.significance import Ranked

_HIGHER_IS_BETTER = {"accuracy": True, "auc": True, "brier": False}
"""The figures that are tested."""

_ByLabel = dict[str, Floats]
"""One figure of each classifier, by fold; NaN where a fold could not show it."""


def conclude(design: Design, results: Sequence[FoldResult]) -> Json:
    """A comparison's result as the API gives it, from the results of `design.all_folds` in their order."""
    folds_a_dataset = design.repeats * design.folds
    by_dataset = [
        _by_figure(results[start : start + folds_a_dataset]) for start in range(0, len(results), folds_a_dataset)
    ]
    datasets = [
        {
            "dataset_id": dataset.dataset_id,
            "classifiers": _summaries(figures),
            "pairs": [test for name in _HIGHER_IS_BETTER for test in _pairs(name, figures[name], design.folds)],
        }
        for dataset, figures in zip(design.datasets, by_dataset, strict=True)
    ]
    across = [_across(name, [figures[name] for figures in by_dataset]) for name in _HIGHER_IS_BETTER]
    return {"datasets": datasets, "across": [test for test in across if test]}


def _by_figure(folds: Sequence[Mapping[str, Any]]) -> dict[str, _ByLabel]:
    labels = [label for label, figures in folds[0].items() if figures is not None]
    return {
        name: {label: np.array([fold[label][name] for fold in folds], np.float64) for label in labels}
        for name in Figures.__annotations__
    }


def _summaries(figures: Mapping[str, _ByLabel]) -> list[Json]:
    return [
        {"label": label, **{name: _spread(by_label[label]) for name, by_label in figures.items()}}
        for label in figures["accuracy"]
    ]


def _spread(values: Floats) -> dict[str, float] | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    return {"mean": float(known.mean()), "sd": float(known.std(ddof=1)) if len(known) > 1 else 0.0}


def _pairs(figure: str, by_label: _ByLabel, folds: int) -> list[Json]:
    """Test each pair of classifiers on one dataset."""
    tests: list[Json] = []
    for first, second in combinations(by_label, 2):
        differences = by_label[first] - by_label[second]
        differences = differences[~np.isnan(differences)]
        if len(differences) < 2:
            continue
        t, p = corrected_t(differences, folds)
        tests.append(
            {
                "figure": figure,
                "first": first,
                "second": second,
                "difference": float(differences.mean()),
                "t": t,
                "t_p": p,
                "wilcoxon_p": _wilcoxon(differences),
            }
        )
    log_p = np.log([max(test["t_p"], 1e-300) for test in tests])
    adjusted = Ranked.of(log_p).adjusted("holm", len(tests))
    return [test | {"t_p_adjusted": p} for test, p in zip(tests, adjusted.tolist(), strict=True)]


def corrected_t(differences: Floats, folds: int) -> tuple[float | None, float]:
    """Nadeau and Bengio's t and its two-sided p, for the differences of a cross-validation in that many folds.

    Folds share training rows, so their variance is raised by the ratio of tested to training rows.
    """
    mean = differences.mean()
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + 1 / (folds - 1)))
    if error < 1e-15:
        return None, 1.0 if abs(mean) < 1e-15 else 0.0
    return float(mean / error), float(2 * stats.t.sf(abs(mean) / error, len(differences) - 1))


def _wilcoxon(differences: Floats) -> float:
    differences = differences.round(12)
    if not differences.any():
        return 1.0
    # With ties in a small sample, SciPy's default lists every change of signs, which takes seconds.
    has_no_ties = len(set(np.abs(differences)) - {0}) == len(differences)
    method: Any = "exact" if has_no_ties and len(differences) <= 50 else "asymptotic"
    return float(stats.wilcoxon(differences, method=method, correction=True).pvalue)


def _across(figure: str, datasets: Sequence[_ByLabel]) -> Json | None:
    """Friedman's test on the classifiers that every dataset has; then each against the first, by Bonferroni-Dunn."""
    labels = [
        label
        for label in datasets[0]
        if all(label in dataset and not np.isnan(dataset[label]).all() for dataset in datasets)
    ]
    if len(datasets) < 2 or len(labels) < 2:
        return None
    means = np.array([[np.nanmean(dataset[label]) for label in labels] for dataset in datasets]).round(12)
    merits = means if _HIGHER_IS_BETTER[figure] else -means
    ranks = stats.rankdata(-merits, axis=1).mean(axis=0)

    count = len(labels)
    error = np.sqrt(count * (count + 1) / (6 * len(datasets)))
    tails = 2 * (count - 1)
    any_differ = np.ptp(merits, axis=1).any()
    friedman = stats.friedmanchisquare(*merits.T) if count > 2 and any_differ else None
    return {
        "figure": figure,
        "friedman_chi_square": float(friedman.statistic) if friedman else None,
        "friedman_p": float(friedman.pvalue) if friedman else None,
        "control": labels[0],
        "critical_difference": float(stats.norm.isf(0.05 / tails) * error),
        "classifiers": [
            {
                "label": label,
                "mean_rank": float(rank),
                "dunn_p_adjusted": float(min(tails * stats.norm.sf(abs(rank - ranks[0]) / error), 1)),
                "wilcoxon_p": _wilcoxon(by_dataset - merits[:, 0]),
            }
            for label, rank, by_dataset in zip(labels, ranks, merits.T, strict=True)
        ],
    }
