"""Studies, file formats and charts through each interface, at a usual size and at ten times that.

The table is of another kind than those that the engine was tuned on: skewed laboratory values with gaps, grades in
words, yes and no as text, and twelve hospitals.
"""

import sys
import tempfile
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import polars as pl
import pyreadstat

import cardiorules
from benchmarks.command import COMMAND, run
from benchmarks.service import served, timed_calls
from benchmarks.timing import best_of, row, seconds_of
from tests.ehr.patients import diagnosis, fill_prefetch, man, observed, order

SIZES = (10_000, 100_000)
EVENT = {"column": "mace", "value": "yes"}
TIMED = EVENT | {"time": "years"}
COMPETING = TIMED | {"horizon": 5, "competing": {"column": "died", "value": "yes"}}
STUDIES = {
    "plain": ({"outcome": EVENT}, []),
    "timed": ({"outcome": TIMED}, ["--time=years"]),
    "competing": ({"outcome": COMPETING}, ["--time=years", "--horizon=5", "--competing=died=yes"]),
    "beyond the score": ({"outcome": EVENT, "adjust_for": ["framingham_risk"]}, ["--adjust-for=framingham_risk"]),
    "timed, adjusted, by hospital": (
        {"outcome": TIMED, "adjust_for": ["age", "sex"], "by": "hospital"},
        ["--time=years", "--adjust-for=age", "--adjust-for=sex", "--by=hospital"],
    ),
}


def registry(rows, seed=11):
    """A registry of 36 columns, in which age, smoking, two laboratory values and a grade raise the hazard."""
    random = np.random.default_rng(seed)

    def words(levels, codes):
        return pl.Series(levels).gather(np.asarray(codes, np.uint32))

    age = random.normal(58, 9, rows).clip(30, 79).round()
    smokes = random.random(rows) < 0.25
    grade = random.binomial(3, 0.25, rows)
    labs = np.exp(random.normal(size=(12, rows)) * 0.8 + (age - 58) / 30)
    log_hazard = (age - 58) / 18 + 0.6 * smokes + 0.3 * grade + 0.3 * np.log(labs[0]) + 0.7 * (labs[1] > 3) - 4.6
    to_event = random.exponential(np.exp(-log_hazard))
    to_death = random.exponential(80, rows)
    years = np.minimum.reduce([to_event, to_death, random.uniform(2, 12, rows)])

    columns = {
        "hospital": words([f"Hospital {letter}" for letter in "ABCDEFGHIJKL"], random.integers(0, 12, rows)),
        "age": age,
        "sex": words(["female", "male"], random.random(rows) < 0.55),
        "sbp": random.normal(135, 18, rows).clip(90, 200).round(),
        "total_cholesterol": random.normal(205, 35, rows).clip(110, 350).round(),
        "hdl": random.normal(50, 11, rows).clip(22, 100).round(),
        "smoker": words(["no", "yes"], smokes),
        "valve_leak": words(["none", "mild", "moderate", "severe"], grade),
    }
    for name in ("diabetes", "treated_bp", *(f"history_{letter}" for letter in "abcdefghijk")):
        columns[name] = words(["no", "yes"], random.random(rows) < random.uniform(0.02, 0.3))
    for letter, values in zip("abcdefghijkl", labs.round(2), strict=True):
        is_missing = random.random(rows) < random.uniform(0, 0.3)
        columns[f"lab_{letter}"] = pl.Series(values).scatter(np.flatnonzero(is_missing), None)
    outcomes = {"mace": words(["no", "yes"], years == to_event), "died": words(["no", "yes"], years == to_death)}
    return pl.DataFrame(columns | outcomes | {"years": years.round(3) + 0.001})


def _as_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def _write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame.write_csv())


def _write_typed(frame, path):
    """As a European laboratory system saves it: semicolons, decimal commas, units, limits and codes for unknown."""
    lab = pl.col("lab_c")
    limited = pl.when(lab < 0.3).then(pl.lit("<0.3")).otherwise(lab.cast(pl.String)).str.replace(".", ",", literal=True)
    typed = frame.with_columns(lab_c=limited.fill_null("not done"), lab_d=pl.col("lab_d").fill_null(999))
    typed = typed.with_columns(sbp=pl.format("{} mmHg", pl.col("sbp").cast(pl.Int32)))
    typed.write_csv(path, separator=";", decimal_comma=True)


WRITERS = {
    "clean.csv": pl.DataFrame.write_csv,
    "typed.csv": _write_typed,
    "table.zip": _write_zip,
    "table.xlsx": pl.DataFrame.write_excel,
    "table.sav": lambda frame, path: pyreadstat.write_sav(_as_pandas(frame), path),
    "table.dta": lambda frame, path: pyreadstat.write_dta(_as_pandas(frame), path),
    "table.xpt": lambda frame, path: pyreadstat.write_xport(_as_pandas(frame), path),
}


def in_library(file, job):
    cardiorules.mine(file, {"algorithm": "apriori"} | job).to_html()


def by_client(client, file, job):
    ruleset = client.mine(client.upload(file)["id"], {"algorithm": "apriori"} | job)
    client.download(f"/v1/rulesets/{ruleset['id']}/report")


def by_command(file, flags):
    run(COMMAND, "mine", file, "--outcome=mace=yes", f"--report={file}.html", *flags)


def _row_of(label, *calls_by_interface):
    """A row with a cell for each interface, which has a call for each size."""
    row(label, *("; ".join(f"{best_of(2, call)[0]:.2g}" for call in calls) for calls in calls_by_interface))


def _csv_files(folder, seed):
    files = [Path(folder, f"{seed}-{rows}.csv") for rows in SIZES]
    for rows, file in zip(SIZES, files, strict=True):
        registry(rows, seed).write_csv(file)
    return files


def studies(client, folder):
    row("from a CSV file to the report, s", "library", "client", "command")
    files = _csv_files(folder, seed=11)
    for name, (job, flags) in STUDIES.items():
        _row_of(
            name,
            [partial(in_library, file, job) for file in files],
            [partial(by_client, client, file, job) for file in files],
            [partial(by_command, file, flags) for file in files],
        )

    def retest_in_library(first, other):
        ruleset = cardiorules.mine(first, {"algorithm": "apriori", "outcome": TIMED})
        cardiorules.mine(other, {"algorithm": "given"}, from_ruleset=ruleset).to_html()

    def retest_by_client(first, other):
        ruleset = client.mine(client.upload(first)["id"], {"algorithm": "apriori", "outcome": TIMED})
        by_client(client, other, {"algorithm": "given", "from_ruleset": ruleset["id"]})

    pairs = list(zip(files, _csv_files(folder, seed=12), strict=True))
    _row_of(
        "timed, and tested again on a second file",
        [partial(retest_in_library, *pair) for pair in pairs],
        [partial(retest_by_client, *pair) for pair in pairs],
        [partial(by_command, first, ["--time=years", f"--retest={other}"]) for first, other in pairs],
    )


def formats(client, folder):
    row("from a file to the report of a small job, s", "library", "client", "command")
    job = {"outcome": EVENT, "max_conditions": 1, "resamples": 0}
    flags = ["--set=max_conditions=1", "--set=resamples=0"]
    for name, write in WRITERS.items():
        files = [Path(folder, f"{rows}-{name}") for rows in SIZES]
        for rows, file in zip(SIZES, files, strict=True):
            write(registry(rows), file)
        _row_of(
            name,
            [partial(in_library, file, job) for file in files],
            [partial(by_client, client, file, job) for file in files],
            [partial(by_command, file, flags) for file in files],
        )


def _chart(items):
    """A man with so many further items. Two thirds have only a local code or a name, and no two names are alike."""
    local = "https://hospital.example.org/codes"
    problems = [{"coding": [{"system": local, "code": f"X{n}"}], "text": f"Problem {n}"} for n in range(items // 3)]
    more = [diagnosis("", local) | {"code": problem} for problem in problems]
    more += [order(f"Medicine {number} 10 mg") for number in range(items // 3)]
    more += [observed("2093-3", 200, "mg/dL", f"{2000 + n % 20}-01-{1 + n // 20 % 28:02}") for n in range(items // 3)]
    return man(*more)


def charts(client, _folder):
    (service,) = client.get("/cds-services")["services"]
    for items in (100, 1000):
        body = orjson.dumps(fill_prefetch(service["prefetch"], _chart(items)))
        first, *later = timed_calls(client.port, f"/cds-services/{service['id']}", body, 100)
        row(
            f"CDS call with {items} items, ms: the first; the median of the rest", 1000 * first, 1000 * np.median(later)
        )

    lines = b"".join(orjson.dumps(entry["resource"]) + b"\n" for entry in _chart(15)["entry"])
    for patients in (1000, 10_000):
        export = b"".join(lines.replace(b"p1", b"p%d" % number) for number in range(patients))
        label = f"bulk export of {patients:,} patients, {len(export) // 10**6} MB: upload, s"
        row(label, seconds_of(partial(client.upload, export)))


def after_the_job(client, _folder):
    row("rows", "workbook of the findings, s", "deleting the dataset, s")
    for rows in SIZES:
        dataset = client.upload(registry(rows))["id"]
        address = f"/v1/rulesets/{client.mine(dataset, {'algorithm': 'apriori', 'outcome': TIMED})['id']}/rules"
        workbook = seconds_of(partial(client.download, address, format="xlsx", stage="shortlist"))
        row(f"{rows:,}", workbook, best_of(1, partial(client.delete, f"/v1/datasets/{dataset}"))[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with served() as service_client, tempfile.TemporaryDirectory() as scratch:
        for part in (studies, formats, charts, after_the_job):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(service_client, scratch)
