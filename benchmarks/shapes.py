"""Default jobs on generated tables of awkward shapes, at a usual size and at ten times that, through each interface."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import cardiorules
from benchmarks.service import KEY, served
from benchmarks.timing import best_of, peak_megabytes, row


def table(rows, columns=20, classes=2, levels=4, missing=0.0):
    """Half the columns are measurements and half categories. The first of each bears on the outcome."""
    random, made = np.random.default_rng(7), {}
    names = pl.Series([f"level {level}" for level in range(levels)]).cast(pl.Categorical)
    for at in range(columns // 2):
        made[f"n{at}"] = pl.Series(random.normal(100, 15, rows).round(1))
        made[f"c{at}"] = names.gather(random.integers(0, levels, rows))
    marked = ((made["n0"] > 110) & (made["c0"] != "level 0")).to_numpy()
    outcome = np.where(random.random(rows) < 0.2 + 0.3 * marked, random.integers(1, classes, rows), 0)
    if missing:
        made = {
            name: values.scatter(np.flatnonzero(random.random(rows) < missing), None) for name, values in made.items()
        }
    return pl.DataFrame(made | {"y": outcome})


def correlated(rows, columns=50):
    """Measurements that all follow one hidden cause of the outcome, so that nearly every rule is significant."""
    random = np.random.default_rng(7)
    cause = random.standard_normal(rows)
    measured = 0.8 * cause[:, np.newaxis] + 0.6 * random.standard_normal((rows, columns))
    outcome = random.random(rows) < 1 / (1 + np.exp(1.5 - cause))
    return pl.DataFrame(measured.round(2)).with_columns(y=outcome.astype(int))


def baskets(rows):
    random = np.random.default_rng(7)
    codes = pl.DataFrame({"row": random.integers(0, rows, 8 * rows), "codes": random.zipf(1.2, 8 * rows) % 10_000})
    return codes.group_by("row", maintain_order=True).agg(pl.col("codes").cast(pl.String)).drop("row")


SHAPES = {
    "usual: 5,000 x 20": lambda times: table(5000 * times),
    "tall: 100,000 x 20": lambda times: table(100_000 * times),
    "wide: 500 x 200, growing in columns": lambda times: table(500, 200 * times),
    "correlated: 5,000 x 50": lambda times: correlated(5000 * times),
    "30 classes": lambda times: table(5000 * times, classes=30),
    "200 levels a column": lambda times: table(5000 * times, levels=200),
    "80% missing": lambda times: table(5000 * times, missing=0.8),
    "sparse: 20,000 baskets of 10,000 codes": lambda times: baskets(20_000 * times),
}
JOB = {"algorithm": "apriori", "outcome": {"column": "y"}}
FEATURES = [
    *({"algorithm": name} for name in ("c45", "subgroups", "emerging", "cn2", "aq")),
    {"outcome": None},
    {"correction": "permutation"},
    {"missing": "multiple"},
    *({"classifier": name} for name in ("cba", "cmar", "cpar", "caep")),
]


def _seconds(function):
    function()
    return best_of(1, function)[0]


def interfaces():
    row("table", "library s", "ten times", "upload, job and page s", "ten times", "command s")
    with served() as client, tempfile.TemporaryDirectory() as folder:
        for name, make in SHAPES.items():
            small, large = make(1), make(10)
            job = JOB if "y" in small else {"algorithm": "apriori"}

            def over_http(frame, job=job):
                client.get(f"/v1/rulesets/{client.mine(client.upload(frame)['id'], job)['id']}/rules")

            small.write_parquet(file := Path(folder, "table.parquet"))
            command = [
                Path(sys.executable).with_name("cardiorules"),
                "mine",
                file,
                f"--url=http://127.0.0.1:{client.port}",
            ]
            command += ["--outcome=y"] * ("y" in small)
            environment = os.environ | {"CARDIORULES_API_KEY": KEY}
            row(
                name,
                _seconds(lambda f=small, j=job: cardiorules.mine(f, j)),
                best_of(1, lambda f=large, j=job: cardiorules.mine(f, j))[0],
                _seconds(lambda f=small: over_http(f)),
                best_of(1, lambda f=large: over_http(f))[0],
                best_of(1, lambda c=command, e=environment: subprocess.run(c, env=e, check=True, capture_output=True))[
                    0
                ],
            )


def features():
    row("option", "5,000 rows s", "50,000 rows s")
    small, large = table(5000, missing=0.05), table(50_000, missing=0.05)
    for options in FEATURES:
        first = _seconds(lambda o=options: cardiorules.mine(small, JOB | o))
        row(options, first, best_of(1, lambda o=options: cardiorules.mine(large, JOB | o))[0])


def memory():
    for rows in (1_000_000, 10_000_000):
        code = f"import cardiorules, benchmarks.shapes as s; cardiorules.mine(s.table({rows}), s.JOB)"
        seconds, peak = best_of(1, lambda code=code: peak_megabytes(code))
        row(f"{rows:,} x 20 made and mined in a new process: s, peak MB", seconds, round(peak))


if __name__ == "__main__":
    for part in (interfaces, features, memory):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
