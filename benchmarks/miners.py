"""Association rules beside pyfim, subgroups beside pysubgroup, CBA beside pyarc, and wide emerging patterns."""

from benchmarks.timing import best_of, ratio, row, seconds_of, side_by_side, timer  # isort: skip

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import fim
import numpy as np
import polars as pl
from sklearn.model_selection import RepeatedStratifiedKFold

import cardiorules
from benchmarks.apriori import peer_measures
from cardiorules.readers import read_table
from tests.workloads import MATERIAL, binned_adult, groceries


def run_peer(task, frame, argument, repeats, *more_packages):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.write_csv(file.name)
        command = [
            "uv",
            "run",
            "--quiet",
            *(f"--with={package}" for package in more_packages),
            "--script",
            Path(__file__).with_name("peers.py"),
            task,
            file.name,
            str(argument),
            str(repeats),
        ]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def beside_peer(own_timer, task, frame, argument, repeats, runs=5):
    """Our times, the peer's times, and the peer's result."""
    results = []

    def time_peer():
        seconds, result = run_peer(task, frame, argument, repeats)
        results.append(result)
        return seconds

    return *side_by_side(own_timer, time_peer, runs=runs), results[0]


def show(label, ours, theirs):
    row(label, median(ours), median(theirs), ratio(theirs, ours))


def rules_of(frame, spec):
    return cardiorules.mine(frame, spec, threads=1).to_frame()


def coded(frame):
    """Integer codes, which are the peers' fastest input."""
    return frame.select(pl.all().rank("dense").cast(pl.Int64) - 1)


def associations():
    frame, spec = groceries()
    baskets = frame["items"].to_list()

    def peer(algorithm):
        found = algorithm(baskets, target="r", supp=-5, conf=20, zmin=2, mode="o", report="abh")
        return len(peer_measures(found, len(baskets))[0])

    def time_peer():
        return min(seconds_of(lambda a=algorithm: peer(a)) for algorithm in (fim.fpgrowth, fim.eclat, fim.apriori))

    assert len(rules_of(frame, spec)) == peer(fim.eclat)
    show("W4, pyfim", *side_by_side(timer(rules_of, frame, spec), time_peer))


def weak_signal():
    random = np.random.default_rng(2)
    cells = random.integers(0, 3, (200_000, 20))
    outcome = random.random(len(cells)) < 0.2 + 0.03 * ((cells[:, 0] == 0) & (cells[:, 1] == 1))
    return pl.DataFrame(cells).with_columns(y=outcome.astype(int))


def subgroups():
    adult = coded(binned_adult())
    for name, frame, depth in (("W6, depth 3", adult, 3), ("W6, depth 4", adult, 4), ("weak signal", weak_signal(), 4)):
        spec = {"algorithm": "subgroups", "outcome": {"column": frame.columns[-1], "value": 1}, "max_conditions": depth}
        spec |= {"categorical": frame.columns[:-1], "include": "all", "min_patients": 1, "review": False}
        spec |= {"missing": "absent"}  # As the peer reads a gap.
        repeats, runs = (5, 5) if frame is adult else (1, 3)
        own_timer = timer(rules_of, frame, spec)
        ours, theirs, qualities = beside_peer(own_timer, "subgroups", frame.fill_null(-1), depth, repeats, runs)
        np.testing.assert_allclose(rules_of(frame, spec)["quality"].sort(descending=True), qualities)
        show(f"{name}, pysubgroup", ours, theirs)


def cba():
    """The same ten folds and the same items: quartile bins, and a gap as a level."""
    for file in ("breast-w.csv", "vote.arff", "diabetes.arff"):
        frame = read_table((MATERIAL / "data" / file).read_bytes())
        bins = [
            pl.Series(s.name, np.digitize(s.to_numpy(), np.nanquantile(s.to_numpy(), [0.25, 0.5, 0.75]), True))
            for s in frame
            if s.dtype.is_numeric()
        ]
        frame, folds = coded(frame.with_columns(bins)).fill_null(-1), np.empty(len(frame), int)
        for fold, (_, rows) in enumerate(
            RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=0).split(folds, frame[:, -1])
        ):
            folds[rows] = fold
        table = {
            "dataset_id": "t",
            "outcome": {"column": frame.columns[-1]},
            "options": {"categorical": frame.columns[:-1]},
        }
        spec = {
            "datasets": [table],
            "classifiers": [{"name": "cba", "min_support": 0.01, "min_confidence": 0.5, "max_conditions": 3}],
        }
        result = cardiorules.compare({"t": frame}, spec, threads=1)
        own_timer = timer(cardiorules.compare, {"t": frame}, spec, threads=1)
        ours, theirs, accuracy = beside_peer(own_timer, "cba", frame.with_columns(fold=folds), "", 1)
        own = result["datasets"][0]["classifiers"][0]["accuracy"]["mean"]
        show(f"CBA on {file}, pyarc: accuracy {own:.1%} against {accuracy:.1%}", ours, theirs)


def emerging():
    random = np.random.default_rng(3)
    outcome = np.arange(100) % 2
    cells = random.random((100, 10_100)) < np.where(
        (np.arange(10_100) % 500 == 0) & (outcome[:, np.newaxis] == 1), 0.85, 0.5
    )
    frame = pl.DataFrame(cells.astype(np.int8)).insert_column(0, pl.Series("y", outcome))
    cardiorules.mine(frame[:, :50], {"algorithm": "emerging", "outcome": {"column": "y"}})
    for name, options in {
        "defaults": {},
        "strong, growth 20, 3 conditions": {"patterns": "strong", "min_growth": 20, "max_conditions": 3},
    }.items():
        spec = {"algorithm": "emerging", "outcome": {"column": "y"}, **options}
        first, earlier = best_of(1, lambda s=spec: cardiorules.mine(frame[:, :10_001], s, threads=1))
        extend = partial(cardiorules.mine, frame, spec, extends=earlier, threads=1)
        rerun = partial(cardiorules.mine, frame, earlier.summary["spec"], threads=1)
        assert len(extend()) == len(rerun())
        label = f"100 x 10,000, {name}: {len(earlier):,} patterns in {first:.3g} s. 1% more columns against a rerun"
        show(label, *side_by_side(timer(extend), timer(rerun), runs=3))


if __name__ == "__main__":
    row("task, peer", "cardiorules s", "peer s", "ratio")
    for part in (associations, subgroups, cba, emerging):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
