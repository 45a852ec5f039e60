"""Class rules beside pyfim: one thread, from a table in memory to rules with measures."""

from benchmarks.timing import peak_megabytes, ratio, row, seconds_of, side_by_side, timer  # isort: skip

import sys
from statistics import median

import fim
import numpy as np
import polars as pl
from scipy.special import erfc

import cardiorules
from tests.workloads import CLASS_RULES

# On W3, pyfim's eclat and fpgrowth do not finish within a minute.
ALGORITHMS = {"W1": (fim.fpgrowth, fim.eclat), "W2": (fim.fpgrowth, fim.eclat), "W3": (fim.apriori,)}


def peer_measures(found, rows):
    """The 13 measures and chi-square in NumPy. The peer is spared Fisher's test."""
    a, covered, events = np.array([rule[2:] for rule in found], np.float64).T
    b, c = covered - a, events - a
    d, confidence, prevalence = rows - covered - c, a / covered, events / rows
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_square = rows * (a * d - b * c) ** 2 / (covered * (c + d) * events * (b + d))
        return [
            *(a / rows, confidence, covered / rows, prevalence, a / events, d / (c + d), (a + d) / rows),
            *(confidence / prevalence, confidence - covered / rows * prevalence, confidence - prevalence),
            *(confidence / (c / (c + d)), a * d / (b * c), (1 - prevalence) / (1 - confidence)),
            *(chi_square, erfc(np.sqrt(chi_square / 2))),
        ]


def encode(frame):
    """Small integers are pyfim's fastest items. Returns its transactions and the class items."""
    columns, offset = [], 0
    for series in frame:
        codes = series.cast(pl.String).cast(pl.Enum(series.drop_nulls().unique().cast(pl.String))).to_physical()
        columns.append((codes.cast(pl.Int32) + offset).fill_null(-1).to_numpy())
        first, offset = offset, offset + codes.max() + 1
    rows = np.column_stack(columns).tolist()
    if frame.null_count().sum_horizontal().item():
        rows = [[item for item in items if item >= 0] if -1 in items else items for items in rows]
    return rows, range(first, offset)


def peer(algorithm, frame, spec):
    rows, classes = encode(frame)
    found = algorithm(
        rows,
        target="r",
        supp=-int(np.ceil(spec["min_support"] * len(rows) - 1e-9)),
        conf=100 * spec["min_confidence"],
        zmin=2,
        zmax=spec["max_conditions"] + 1,
        mode="o",
        report="abh",
        appear={None: "in", **dict.fromkeys(classes, "out")},
    )
    return len(peer_measures(found, len(rows))[0])


def ours(frame, spec, threads=1):
    return cardiorules.mine(frame, spec, threads=threads).to_frame().height


def compare(name):
    frame, spec = CLASS_RULES[name]()
    rules = ours(frame, spec)
    counted = []

    def time_peer():
        return min(seconds_of(lambda a=one: counted.append(peer(a, frame, spec))) for one in ALGORITHMS[name])

    variants = {name: timer(ours, frame, spec)}
    if name == "W3":
        variants["W3 as text"] = timer(ours, frame.cast(pl.String), spec)
    else:
        variants[f"{name} with review"] = timer(ours, frame, spec | {"review": True})
        variants[f"{name} with review but no reruns"] = timer(ours, frame, spec | {"review": True, "resamples": 0})
    theirs, *times = side_by_side(time_peer, *variants.values())
    assert set(counted) == {rules}
    for label, own in zip(variants, times, strict=True):
        row(label, rules, median(own), median(theirs), ratio(theirs, own))

    if name == "W3":
        one, two = side_by_side(timer(ours, frame, spec), timer(ours, frame, spec, threads=2))
        row("W3, two threads against one", rules, median(two), median(one), ratio(one, two))
        code = "import cardiorules, tests.workloads as w; cardiorules.mine(*w.CLASS_RULES['W3']()).to_frame()"
        row("W3, peak MB", peak_megabytes(code))


if __name__ == "__main__":
    row("workload", "rules", "cardiorules s", "pyfim s", "ratio")
    for workload in sys.argv[1:] or CLASS_RULES:
        compare(workload)
