"""Association rules beside pyfim, subgroups beside pysubgroup, CBA beside pyarc, and wide emerging patterns."""

from benchmarks.timing import best_of, row  # isort: skip

import json
import subprocess
import sys
import tempfile
from pathlib import Path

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


def coded(frame):
    """Integer codes, which are the peers' fastest input."""
    return frame.select(pl.all().rank("dense").cast(pl.Int64) - 1)


def associations():
    frame, spec = groceries()
    baskets = frame["items"].to_list()

    def peer(algorithm):
        found = algorithm(baskets, target="r", supp=-5, conf=20, zmin=2, mode="o", report="abh")
        return len(peer_measures(found, len(baskets))[0])

    theirs, count = min(best_of(7, lambda a=algorithm: peer(a)) for algorithm in (fim.fpgrowth, fim.eclat, fim.apriori))
    ours, rules = best_of(9, lambda: cardiorules.mine(frame, spec, threads=1).to_frame())
    assert len(rules) == count
    row("W4, pyfim", ours, theirs, theirs / ours)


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
        theirs, qualities = run_peer("subgroups", frame.fill_null(-1), depth, 5 if frame is adult else 1)
        ours, rules = best_of(9, lambda f=frame, s=spec: cardiorules.mine(f, s, threads=1).to_frame())
        np.testing.assert_allclose(rules["quality"].sort(descending=True), qualities)
        row(f"{name}, pysubgroup", ours, theirs, theirs / ours)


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
        theirs, accuracy = run_peer("cba", frame.with_columns(fold=folds), "", 1)
        table = {
            "dataset_id": "t",
            "outcome": {"column": frame.columns[-1]},
            "options": {"categorical": frame.columns[:-1]},
        }
        spec = {
            "datasets": [table],
            "classifiers": [{"name": "cba", "min_support": 0.01, "min_confidence": 0.5, "max_conditions": 3}],
        }
        ours, result = best_of(3, lambda f=frame, s=spec: cardiorules.compare({"t": f}, s, threads=1))
        own = result["datasets"][0]["classifiers"][0]["accuracy"]["mean"]
        row(f"CBA on {file}, pyarc: accuracy {own:.1%} against {accuracy:.1%}", ours, theirs, theirs / ours)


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
        extending, extended = best_of(1, lambda s=spec, e=earlier: cardiorules.mine(frame, s, extends=e, threads=1))
        again, afresh = best_of(1, lambda e=earlier: cardiorules.mine(frame, e.summary["spec"], threads=1))
        assert len(extended) == len(afresh)
        row(
            f"100 x 10,000, {name}: {len(earlier):,} patterns in {first:.3g} s. 1% more columns against a rerun",
            extending,
            again,
            again / extending,
        )


if __name__ == "__main__":
    row("task, peer", "cardiorules s", "peer s", "ratio")
    for part in (associations, subgroups, cba, emerging):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
