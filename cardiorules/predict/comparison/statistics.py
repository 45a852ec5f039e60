"""From the folds' figures to a verdict."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from cardiorules.predict.comparison.design import Design
from cardiorules.runtime.arrays import Floats
from cardiorules.stats.significance import Ranked

FIGURES = ("accuracy", "sensitivity", "specificity", "auc", "brier", "rules", "seconds")
TESTED = {"accuracy": 1, "auc": 1, "brier": -1}
"""The figures that are tested, and which way is better."""


def conclude(design: Design, results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`results` are those of `design.folds`, in order."""
    spec, size = design.spec, len(results) // len(design.spec["datasets"])
    datasets = []
    for position, own in enumerate(spec["datasets"]):
        folds = results[position * size : (position + 1) * size]
        table = {
            label: {name: np.array([fold[label][name] for fold in folds], np.float64) for name in FIGURES}
            for label in (contender["label"] for contender in spec["classifiers"])
            if folds[0][label] is not None
        }
        summaries = [
            {"label": label, **{name: _spread(values) for name, values in figures.items()}}
            for label, figures in table.items()
        ]
        tests = [
            test
            for name in TESTED
            for test in _pairs(name, {label: f[name] for label, f in table.items()}, spec["folds"])
        ]
        datasets.append({"dataset_id": own["dataset_id"], "classifiers": summaries, "pairs": tests})
    return {"datasets": datasets, "across": [test for name in TESTED if (test := _across(name, datasets))]}


def _spread(values: Floats) -> dict[str, float] | None:
    known = values[~np.isnan(values)]
    return {"mean": float(known.mean()), "sd": float(known.std(ddof=len(known) > 1))} if len(known) else None


def _pairs(figure: str, by_label: Mapping[str, Floats], folds: int) -> list[dict[str, Any]]:
    tests: list[dict[str, Any]] = []
    for first, second in combinations(by_label, 2):
        gaps = by_label[first] - by_label[second]
        if len(gaps := gaps[~np.isnan(gaps)]) > 1:
            t, p = corrected_t(gaps, folds)
            facts = {"difference": float(gaps.mean()), "t": t, "t_p": p, "wilcoxon_p": _wilcoxon(gaps)}
            tests.append({"figure": figure, "first": first, "second": second, **facts})
    adjusted = Ranked.of(np.log([max(test["t_p"], 1e-300) for test in tests])).adjusted("holm", len(tests))
    return [test | {"t_p_adjusted": p} for test, p in zip(tests, adjusted.tolist(), strict=True)]


def corrected_t(gaps: Floats, folds: int) -> tuple[float | None, float]:
    """Nadeau and Bengio's: folds share training rows, so their variance is raised by the test-to-training ratio."""
    error = np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + 1 / (folds - 1)))
    if error < 1e-15:
        return None, float(abs(gaps.mean()) < 1e-15)
    return float(gaps.mean() / error), float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1))


def _wilcoxon(gaps: Floats) -> float:
    gaps = gaps.round(12)
    # With ties in a small sample, SciPy's default lists every change of signs, which takes seconds.
    is_exact = len(set(np.abs(gaps)) - {0}) == len(gaps) and len(gaps) <= 50
    method: Any = "exact" if is_exact else "asymptotic"
    return float(stats.wilcoxon(gaps, method=method, correction=True).pvalue) if gaps.any() else 1.0


def _across(figure: str, datasets: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Friedman's test on the classifiers that every dataset has; then each against the first, by Bonferroni-Dunn."""
    means = [
        {one["label"]: one[figure]["mean"] for one in dataset["classifiers"] if one[figure]} for dataset in datasets
    ]
    labels = [label for label in means[0] if all(label in own for own in means)]
    if len(datasets) < 2 or len(labels) < 2:
        return None
    merits = TESTED[figure] * np.array([[own[label] for label in labels] for own in means]).round(12)
    ranks, count = stats.rankdata(-merits, axis=1).mean(axis=0), len(labels)
    error = np.sqrt(count * (count + 1) / (6 * len(datasets)))
    friedman = stats.friedmanchisquare(*merits.T) if count > 2 and np.ptp(merits, axis=1).any() else None
    return {
        "figure": figure,
        "friedman_chi_square": friedman and float(friedman.statistic),
        "friedman_p": friedman and float(friedman.pvalue),
        "control": labels[0],
        "critical_difference": float(stats.norm.isf(0.05 / (2 * (count - 1))) * error),
        "classifiers": [
            {
                "label": label,
                "mean_rank": float(rank),
                "dunn_p_adjusted": float(min(2 * (count - 1) * stats.norm.sf(abs(rank - ranks[0]) / error), 1)),
                "wilcoxon_p": _wilcoxon(own - merits[:, 0]),
            }
            for label, rank, own in zip(labels, ranks, merits.T, strict=True)
        ],
    }
