"""Class rules beside pyfim: one thread, from a table in memory to rules with measures."""

from benchmarks.timing import best_of, peak_megabytes, row  # isort: skip

import sys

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


def peer(algorithm, frame, spec, encoded=None):
    rows, classes = encoded or encode(frame)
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
    ours(frame.head(5000), spec | {"review": True})
    repeats = 1 if name == "W3" else 5
    runs = [(*best_of(repeats, lambda a=algorithm: peer(a, frame, spec)), algorithm) for algorithm in ALGORITHMS[name]]
    peer_time, peer_rules, fastest = min(runs, key=lambda run: run[0])
    time, rules = best_of(7, lambda: ours(frame, spec))
    assert rules == peer_rules
    row(name, rules, time, f"{peer_time:.3g} ({fastest.__name__})", peer_time / time)
    if name == "W3":
        text = frame.cast(pl.String)
        as_text = best_of(5, lambda: ours(text, spec))[0]
        row("W3 as text", rules, as_text, "", peer_time / as_text)
        two = best_of(7, lambda: ours(frame, spec, threads=2))[0]
        row("W3, two threads against one", rules, two, "", time / two)
        code = "import cardiorules, tests.workloads as w; cardiorules.mine(*w.CLASS_RULES['W3']()).to_frame()"
        row("W3, peak MB", peak_megabytes(code))
    else:
        encoded = encode(frame)
        unencoded = best_of(repeats, lambda: peer(fastest, frame, spec, encoded))[0]
        for label, options in (("with review", {}), ("with review but no reruns", {"resamples": 0})):
            reviewed = best_of(3, lambda o=options: ours(frame, spec | {"review": True} | o))[0]
            row(
                f"{name} {label}, against the peer without its encoding",
                rules,
                reviewed,
                unencoded,
                unencoded / reviewed,
            )


if __name__ == "__main__":
    row("workload", "rules", "cardiorules s", "pyfim s", "ratio")
    for workload in sys.argv[1:] or CLASS_RULES:
        compare(workload)
