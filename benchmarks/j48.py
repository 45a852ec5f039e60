"""Weka's J48 as a black box. Needs Java, and WEKA_JARS naming the folder with weka.jar and mtj.jar.

`python -m benchmarks.j48 [TABLES]` compares our trees with its on generated tables.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import cardiorules


def run_j48(frame, categorical, options=()):
    """The printed tree, and the seconds that J48 says it took to build."""
    lines = ["@relation r"]
    for series in frame:
        numeric = series.dtype.is_numeric() and series.name not in categorical
        levels = series.dtype.categories if series.dtype == pl.Enum else series.drop_nulls().unique().sort()
        lines.append(f"@attribute {series.name} " + ("numeric" if numeric else "{" + ",".join(map(str, levels)) + "}"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        path.write_text("\n".join([*lines, "@data", frame.write_csv(include_header=False, null_value="?")]))
        jars = os.pathsep.join(str(Path(os.environ["WEKA_JARS"], jar)) for jar in ("weka.jar", "mtj.jar"))
        command = [
            "java",
            "-XX:+UseSerialGC",
            "-Xss64m",
            "-cp",
            jars,
            "weka.classifiers.trees.J48",
            "-t",
            path,
            "-no-cv",
        ]
        environment = os.environ | {"WEKA_HOME": folder}
        output = subprocess.run(
            [*command, *options], capture_output=True, text=True, check=True, env=environment
        ).stdout
    tree = output.split("------------------\n")[1].split("\n\nNumber of Leaves")[0].strip()
    return tree, float(re.search(r"build model: ([\d.]+)", output)[1])


def awkward_table(seed):
    """Gaps, ties, near ties, unused levels, a column with nearly a level a row, and up to eight classes."""
    random = np.random.default_rng(seed)
    rows, columns = int(10 ** random.uniform(1.2, 3.7)), {}
    score = random.normal(size=rows) * random.choice([0.1, 1, 2])
    for at in range(random.integers(1, 10)):
        if random.random() < 0.55:
            values = random.normal(size=rows)
            series = pl.Series((values * random.choice([1e-4, 1, 1, 300])).round(random.choice([0, 1, 2, 6])) + 0.0)
        else:
            size = int(random.choice([2, 3, 5, 12, max(rows // 3, 2) if rows < 500 else 40]))
            codes = random.integers(0, size, rows)
            values = random.normal(size=size)[codes]
            series = pl.Series([f"v{code}" for code in codes], dtype=pl.Enum([f"v{at}" for at in range(size + at % 2)]))
        score += values * random.normal()
        columns[f"x{at}"] = series.scatter(np.flatnonzero(random.random(rows) < random.choice([0, 0, 0.05, 0.4])), None)
    ends = np.quantile(score, np.sort(random.uniform(0.1, 0.9, random.choice([1, 1, 2, 7]))))
    outcome = pl.Series([f"k{label}" for label in np.searchsorted(ends, score)])
    outcome = outcome.cast(pl.Enum(outcome.unique().sort()))
    return pl.DataFrame(columns | {"y": outcome.scatter(np.flatnonzero(random.random(rows) < 0.02), None)})


def nodes(text):
    lines = (re.sub(r" \([\d./]+\)$", "", line) for line in text.strip().splitlines())
    return [re.sub(r"(?<=[=>] )-?\d[\d.eE-]*", lambda number: f"{float(number[0]) + 0:.6f}", line) for line in lines]


def main(tables):
    variants = [
        ({}, []),
        ({"prune": False}, ["-U"]),
        ({"confidence_factor": 0.1, "min_leaf": 5}, ["-C", "0.1", "-M", "5"]),
    ]
    variants.append(({"confidence_factor": 0.5, "min_leaf": 1}, ["-C", "0.5", "-M", "1"]))
    differing = size = 0
    for seed in range(tables):
        frame, (ours, theirs) = awkward_table(seed), variants[seed % 4]
        spec = {"algorithm": "c45", "outcome": {"column": "y"}, "holdout": 0, "include": "all", "review": False}
        mine, weka = nodes(cardiorules.mine(frame, spec | ours).tree.as_text()), nodes(run_j48(frame, (), theirs)[0])
        size += len(weka)
        if mine != weka:
            differing += 1
            print(
                seed,
                frame.shape,
                ours,
                next((pair for pair in zip(mine, weka, strict=False) if pair[0] != pair[1]), None),
            )
    print(f"{tables - differing} of {tables} trees agree node for node ({size:,} nodes)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
