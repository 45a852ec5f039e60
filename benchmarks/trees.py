"""C4.5 beside scikit-learn's entropy tree and J48: one thread, growing and pruning. See `benchmarks.j48` for Weka."""

from benchmarks.timing import best_of, peak_megabytes, row  # isort: skip

import os
import sys

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import cardiorules
from benchmarks.j48 import run_j48
from tests.workloads import TREES


def compare(name):
    """Ours is the whole job, from the frame to rules with measures. The peers' encoding is not timed."""
    frame, spec = TREES[name]()
    cardiorules.mine(frame.head(2000), spec).to_frame()
    repeats, predictors = {"adult": 7, "200k": 3, "1M": 1}[name], frame[:, :-1]
    ours, rules = best_of(repeats, lambda: cardiorules.mine(frame, spec, threads=1).to_frame())
    coded = [series.name for series in predictors if series.dtype == pl.String or series.name in spec["categorical"]]
    x, y = predictors.to_dummies(coded).to_numpy().astype(np.float32), frame[:, -1].rank("dense").to_numpy()
    peer = best_of(repeats, lambda: DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2).fit(x, y))[0]
    # J48 takes a quarter of an hour on a million rows.
    j48 = run_j48(frame, spec["categorical"])[1] if "WEKA_JARS" in os.environ and name != "1M" else float("nan")
    row(name, len(rules), ours, peer, peer / ours, j48, j48 / ours)


if __name__ == "__main__":
    row("table", "leaves", "cardiorules s", "scikit-learn s", "ratio", "J48 s", "ratio")
    for workload in sys.argv[1:] or TREES:
        compare(workload)
    row(
        "1M, peak MB",
        peak_megabytes("import cardiorules, tests.workloads as w; cardiorules.mine(*w.TREES['1M']())"),
    )
