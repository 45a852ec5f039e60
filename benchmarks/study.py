"""Jobs with follow-up or adjusters beside the plain job, and their search beside pysubgroup and RuleKit."""

from benchmarks.timing import best_of, row  # isort: skip

import sys

import numpy as np
import polars as pl
from lifelines import NelsonAalenFitter

import cardiorules
from benchmarks.miners import run_peer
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
PYSUBGROUP_TASKS = ("residuals", "residuals_by_apriori")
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
        plain, *others = (best_of(3, lambda f=frame, j=job: cardiorules.mine(f, j, threads=1))[0] for job in jobs)
        row(f"{rows:,}", plain, *(time / plain for time in others))


def first_period():
    """Twelve baseline columns, the numbers in quarters and a gap as a level, so that all search the same conditions."""
    frame = public_table("frmgham2.csv").filter(PERIOD=1)
    codes = [
        pl.Series(name, np.digitize(values, np.unique(np.nanquantile(values, [0.25, 0.5, 0.75])), True))
        if len(np.unique(values[~np.isnan(values)])) > 2
        else frame[name].fill_null(2)
        for name, values in ((name, frame[name].cast(pl.Float64).to_numpy()) for name in BASELINE)
    ]
    return pl.DataFrame(codes).with_columns(time=frame["TIMECVD"], y=frame["CVD"])


def against_pysubgroup():
    frame = first_period()
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(frame["time"], frame["y"])
    residuals = frame["y"] - hazard.cumulative_hazard_at_times(frame["time"].to_list()).to_numpy()
    row("task, peer", "cardiorules s", "peer s", "ratio")
    for depth in (3, 4):
        job = {"algorithm": "subgroups", "outcome": TIMED, "categorical": BASELINE, "include": BASELINE}
        job |= {"max_conditions": depth, "min_patients": 1, "review": False}
        table = frame.select(*BASELINE, residual=residuals)
        (theirs, excesses), (by_apriori, _) = (run_peer(task, table, depth, 3) for task in PYSUBGROUP_TASKS)
        ours, rules = best_of(9, lambda j=job: cardiorules.mine(frame, j, threads=1).to_frame())
        np.testing.assert_allclose(rules["quality"].sort(descending=True) * len(frame), excesses, rtol=1e-6)
        for search, time in (("depth-first search", theirs), ("Apriori", by_apriori)):
            row(f"Subgroups with follow-up, depth {depth}, pysubgroup's {search}", ours, time, time / ours)


def against_rulekit():
    """It needs Java, and takes minutes, so it runs only when named."""
    frame = public_table("frmgham2.csv").filter(PERIOD=1).select(*BASELINE, time="TIMECVD", y="CVD").head(1000)
    theirs, _ = run_peer("survival_rules", frame, "", 1, "rulekit")
    ours, _ = best_of(5, lambda: cardiorules.mine(frame, {"algorithm": "apriori", "outcome": TIMED}, threads=1))
    row("A whole default job on 1,000 rows, RuleKit's survival rules", ours, theirs, theirs / ours)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["against_plain", "against_pysubgroup"]:
        globals()[name]()
