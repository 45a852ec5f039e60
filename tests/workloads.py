"""The tables and jobs that the peers were measured on. The tests check their results, the benchmarks their speed."""

import os
from pathlib import Path

import numpy as np
import polars as pl

MATERIAL = Path(os.environ.get("CARDIORULES_REFERENCE_DIR", Path(__file__).parents[2] / "shared"))
"""Public tables (`data/`) and peers' outputs (`reference/`). Their terms keep them out of this repository."""


def public_table(name):
    return pl.read_csv(MATERIAL / "data" / name, null_values=["?", "NA", ""], infer_schema_length=None)


def binned_adult():
    cuts = {
        "age": [28, 37, 48],
        "education-num": [9, 10, 12],
        "hours-per-week": [40, 45],
        "capital-gain": [0],
        "capital-loss": [0],
    }
    frame = public_table("adult.csv.gz").drop("fnlwgt")
    return frame.with_columns(
        pl.Series(name, [f"q{level + 1}" for level in np.searchsorted(ends, frame[name].to_numpy())])
        for name, ends in cuts.items()
    )


def synthetic_categories(rows=1_000_000):
    random = np.random.default_rng(0)
    x = random.integers(0, 3, (rows, 20)).T
    chance = (
        0.3
        + 0.2 * (x[0] == 0)
        + 0.3 * ((x[1] == 1) & (x[2] == 2))
        + 0.15 * ((x[3] == 0) & (x[4] == 0) & (x[5] == 0))
        - 0.15 * (x[6] == 2)
    )
    columns = {f"x{at}": np.ascontiguousarray(values) for at, values in enumerate(x)}
    return pl.DataFrame(columns | {"class": _yes_or_no(random.random(rows) < chance)})


def synthetic_mixed(rows=1_000_000):
    """The first `rows` of a million."""
    random, size = np.random.default_rng(1), max(rows, 1_000_000)
    n, c = random.standard_normal((size, 10)).round(3).T, random.integers(0, 4, (size, 10)).T
    score = 1.5 * n[0] - n[1] + n[2] * n[3] + 1.5 * (c[0] == 0) - 2 * ((c[1] == 1) & (n[4] > 0))
    outcome = _yes_or_no(random.random(size) < 1 / (1 + np.exp(-score)))
    columns = {f"{kind}{at}": values[at, :rows].copy() for kind, values in (("n", n), ("c", c)) for at in range(10)}
    return pl.DataFrame(columns | {"class": outcome.head(rows)})


def synthetic_classes(rows=100_000, classes=3, decimals=0):
    """Fourteen rounded measurements and six categories. Five of the measurements decide among the classes."""
    random = np.random.default_rng(5)
    x = random.normal(size=(rows, 20)).T
    score = 1.5 * x[0] - x[1] + x[2] * x[3] + 0.5 * x[4] + 0.7 * random.logistic(size=rows)
    labels = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    columns = {f"n{at}": (100 + 15 * x[at]).round(decimals) for at in range(14)}
    columns |= {f"c{at}": pl.Series(list("abcd")).gather(random.integers(0, 4, rows)) for at in range(6)}
    return pl.DataFrame(columns | {"class": pl.Series(list("ABCDEFGH")).gather(labels)})


def _yes_or_no(flags):
    return pl.Series(["no", "yes"]).gather(flags.astype(np.uint32))


def _class_rules(frame, min_support, max_conditions):
    return frame, {
        "algorithm": "apriori",
        "outcome": {"column": frame.columns[-1]},
        "include": "all",
        "categorical": frame.columns[:-1],
        "min_support": min_support,
        "min_confidence": 0.5,
        "missing": "absent",
        "max_conditions": max_conditions,
        "review": False,
    }


def groceries():
    lines = (MATERIAL / "data/groceries.basket").read_text().splitlines()
    spec = {
        "algorithm": "apriori",
        "min_support": 0.0005,
        "min_confidence": 0.2,
        "max_conditions": 100,
        "review": False,
    }
    return pl.DataFrame({"items": [line.split(",") for line in lines]}), spec


def _tree(frame, categorical=()):
    return frame, {
        "algorithm": "c45",
        "outcome": {"column": frame.columns[-1]},
        "include": "all",
        "categorical": list(categorical),
        "holdout": 0,
        "review": False,
    }


CLASS_RULES = {
    "W1": lambda: _class_rules(public_table("mushroom.csv"), 0.01, 4),
    "W2": lambda: _class_rules(binned_adult(), 0.005, 5),
    "W3": lambda: _class_rules(synthetic_categories(), 0.01, 3),
}
TREES = {
    "adult": lambda: _tree(public_table("adult.csv.gz")),
    "200k": lambda: _tree(synthetic_mixed(200_000), [f"c{at}" for at in range(10)]),
    "3 classes": lambda: _tree(synthetic_classes()),
    "5 classes": lambda: _tree(synthetic_classes(50_000, classes=5, decimals=1)),
    "1M": lambda: _tree(synthetic_mixed(), [f"c{at}" for at in range(10)]),
}
