"""C4.5 beside scikit-learn's entropy tree, C5.0 and J48, on one thread.

Ours is the whole job, from the frame to rules with measures. The peers' encoding is not timed. C5.0 runs if `Rscript`
is on the path, and needs the R package C50 (conda-forge's `r-c50`). See `benchmarks.j48` for Weka.
"""

from benchmarks.timing import peak_megabytes, ratio, row, side_by_side, timer  # isort: skip

import os
import re
import shutil
import subprocess
import sys
import tempfile
from statistics import median

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import cardiorules
from benchmarks.j48 import run_j48
from tests.workloads import TREES

C50_SCRIPT = """
table <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE, na.strings = "")
cat(C50::C5.0(table[, -ncol(table)], table[, ncol(table)])$output)
"""


def ours(frame, spec):
    return cardiorules.mine(frame, spec, threads=1).to_frame()


def scikit_learn_timer(frame, categorical):
    predictors = frame[:, :-1]
    coded = [series.name for series in predictors if series.dtype == pl.String or series.name in categorical]
    x = predictors.to_dummies(coded).to_numpy().astype(np.float32)
    y = frame[:, -1].rank("dense").to_numpy()
    return timer(DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2).fit, x, y)


def c50_seconds(frame, categorical):
    """By C5.0's own clock, which counts in tenths and leaves out all that R does."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.with_columns(pl.format("v{}", name).alias(name) for name in categorical).write_csv(file.name)
        output = subprocess.check_output(["Rscript", "-e", C50_SCRIPT, file.name], text=True)
    return float(re.search(r"Time: ([\d.]+)", output)[1])


def compare(name):
    frame, spec = TREES[name]()
    categorical = spec["categorical"]
    leaves = len(ours(frame, spec))
    peers = {"scikit-learn": scikit_learn_timer(frame, categorical)}
    if shutil.which("Rscript"):
        peers["C5.0"] = lambda: c50_seconds(frame, categorical)
    # J48 takes a quarter of an hour on a million rows.
    if "WEKA_JARS" in os.environ and name != "1M":
        peers["J48"] = lambda: run_j48(frame, categorical)[1]
    own, *theirs = side_by_side(timer(ours, frame, spec), *peers.values(), runs=3 if name == "1M" else 5)
    for peer, times in zip(peers, theirs, strict=True):
        row(name, leaves, median(own), peer, median(times), ratio(times, own))


if __name__ == "__main__":
    row("table", "leaves", "cardiorules s", "peer", "peer s", "ratio")
    for workload in sys.argv[1:] or TREES:
        compare(workload)
    row("1M, peak MB", peak_megabytes("import cardiorules, tests.workloads as w; cardiorules.mine(*w.TREES['1M']())"))
