"""Jobs with follow-up or adjusters beside the plain job, and their search beside pysubgroup and RuleKit."""

from benchmarks.timing import best_of, ratio, row, side_by_side, timer  # isort: skip

import sys
from functools import partial
from statistics import median

import numpy as np
import polars as pl
from lifelines import NelsonAalenFitter

import cardiorules
from benchmarks.miners import rules_of, run_peer
from cardiorules.predict.jobs import read_job
from cardiorules.runtime.runner import Runner
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table
from tests.workloads import public_table

EVENT = {"column": "y", "value": 1}
TIMED = EVENT | {"time": "time"}
JOBS = {
    "plain": {"outcome": EVENT, "exclude": ["time"]},
    "timed": {"outcome": TIMED},
    "given a number and a flag": {"outcome": EVENT, "exclude": ["time"], "adjust_for": ["x0", "f0"]},
    "both": {"outcome": TIMED, "adjust_for": ["x0", "f0"]},
    "timed, given three numbers and a flag": {"outcome": TIMED, "adjust_for": ["x0", "x1", "x5", "f0"]},
}
BASELINE = "SEX AGE TOTCHOL SYSBP DIABP CURSMOKE CIGPDAY BMI DIABETES BPMEDS HEARTRTE GLUCOSE".split()  # noqa: SIM905


def followed_cohort(rows):
    """Twelve numbers and eight flags, of which four each raise the hazard. About one in twelve has the event."""
    random = np.random.default_rng(0)
    numbers = random.standard_normal((12, rows))
    numbers[4] = 0.6 * numbers[0] + 0.8 * numbers[4]
    flags = random.random((8, rows)) < 0.2
    log_hazard = np.log(1.5) * numbers[:4].sum(axis=0) + np.log(2) * flags[:4].sum(axis=0) - 5.8
    to_event = random.exponential(np.exp(-log_hazard))
    followed = np.minimum(random.exponential(25, rows), 12)
    columns = {f"x{at}": values.round(3) for at, values in enumerate(numbers)}
    columns |= {f"f{at}": values.astype(np.int8) for at, values in enumerate(flags)}
    return pl.DataFrame(columns | {"time": np.minimum(to_event, followed), "y": (to_event < followed).astype(np.int8)})


def against_plain():
    row("rows", *(f"{name} s" if name == "plain" else f"{name}, times that" for name in JOBS))
    for rows in (5000, 50_000, 1_000_000):
        frame = followed_cohort(rows)
        jobs = [{"algorithm": "apriori"} | job for job in JOBS.values()]
        plain, *others = side_by_side(*(timer(cardiorules.mine, frame, job, threads=1) for job in jobs), runs=3)
        row(f"{rows:,}", median(plain), *(ratio(times, plain) for times in others))


def first_period():
    return public_table("frmgham2.csv").filter(PERIOD=1).select(*BASELINE, time="TIMECVD", y="CVD")


def search_alone(frame, job):
    """The best time of the search by itself, with its bitsets and expected events, and the conditions that it had."""
    times = []
    for _ in range(9):
        plan = make_plan(Table.from_frame(frame), read_job(job))
        times.append(best_of(1, lambda p=plan: p.spec.algorithm.find(p, Runner()))[0])
    return min(times), [condition for name in BASELINE for condition in plan.conditions_on(name)], plan.table


def against_pysubgroup():
    """The peer gets each patient's residual, and a ready column for each of our conditions."""
    frame = first_period()
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(frame["time"], frame["y"])
    residuals = frame["y"] - hazard.cumulative_hazard_at_times(frame["time"].to_list()).to_numpy()
    row("subgroups with follow-up", "our search s", "our job s", "pysubgroup s", "ratio to the search", "to the job")
    for depth in (3, 4):
        job = {"algorithm": "subgroups", "outcome": TIMED, "include": BASELINE, "missing": "absent"}
        job |= {"max_conditions": depth, "min_patients": 1, "review": False}
        _, conditions, table = search_alone(frame, job)
        flags = pl.DataFrame({condition.text: condition.rows_in(table) for condition in conditions})
        best_excess = rules_of(frame, job)["quality"].max() * len(frame)
        search, whole, theirs = side_by_side(
            lambda j=job: search_alone(frame, j)[0],
            timer(rules_of, frame, job),
            partial(faster_of_pysubgroup, flags.with_columns(residual=residuals), depth, best_excess),
            runs=3,
        )
        row(
            f"depth {depth}", median(search), median(whole), median(theirs), ratio(theirs, search), ratio(theirs, whole)
        )


def faster_of_pysubgroup(table, depth, best_excess):
    """The time of the faster of its two searches."""
    times = []
    for task in ("residuals_by_dfs", "residuals_by_apriori"):
        seconds, excesses = run_peer(task, table, depth, 3)
        # The peer also joins two conditions on one column, so only its best subgroup need be ours.
        np.testing.assert_allclose(best_excess, excesses[0], rtol=1e-6)
        times.append(seconds)
    return min(times)


def against_rulekit():
    """It needs Java, and takes minutes, so it runs only when named."""
    frame = first_period().head(1000)
    theirs, _ = run_peer("survival_rules", frame, "", 1, "rulekit")
    ours, _ = best_of(5, lambda: cardiorules.mine(frame, {"algorithm": "apriori", "outcome": TIMED}, threads=1))
    row("A whole default job on 1,000 rows, RuleKit's survival rules", ours, theirs, theirs / ours)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["against_plain", "against_pysubgroup"]:
        globals()[name]()
