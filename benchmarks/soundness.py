"""Does the shortlist say what is true of a table, and nothing where there is nothing?"""

import itertools
import sys
from functools import partial

import polars as pl

from tests import simulations
from tests import timed_simulations as timed
from tests.simulations import NULL_JOBS, SHAPES, additive_figures, false_alarms, recovery
from tests.timed_simulations import EVENT, TIMED
from tests.workloads import public_table

# Other tables than those of the tests.
FIRST_SEED = 1000
BASELINE_COLUMNS = [
    "SEX",
    "AGE",
    "TOTCHOL",
    "SYSBP",
    "DIABP",
    "CURSMOKE",
    "CIGPDAY",
    "BMI",
    "DIABETES",
    "BPMEDS",
    "HEARTRTE",
    "GLUCOSE",
    "educ",
    "PREVCHD",
    "PREVHYP",
]
CORRECTIONS = {"holm": {}, "permutation": {"correction": "permutation", "permutations": 99}}


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def additive():
    runs = [(300, {}), (1000, {}), (5000, {}), (1000, {"holdout": 0.5})]
    runs += [(1000, {"algorithm": "subgroups"}), (1000, {"algorithm": "emerging"}), (1000, {"min_confidence": 0.25})]
    for rows, options in runs:
        figures = additive_figures(seeds(100), rows, **options)
        print(f"additive, {rows} rows {options}:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


def shapes():
    for shape in SHAPES:
        print(f"{shape.__name__}: {simulations.shapes_found(shape, seeds(100))} of 100")


def gaps():
    print(f"noise lab: in {simulations.noise_labs_listed(seeds(200))} of 200")
    print("RR 3 with 40% missing: {:.2f}, covered in {:.0%}".format(*simulations.gappy_factor_figures(seeds(100))))


def planted():
    for kind in ("categories", "numeric", "correlated"):
        found, others = recovery(kind, seeds(50))
        print(f"planted, {kind}: {found:.1%} found, {others:.1%} of the shortlist is something else")


def shuffled():
    others = {"bh": {"correction": "bh"}, "permutation": {"correction": "permutation", "permutations": 99}}
    jobs = NULL_JOBS | {name: {"algorithm": "apriori"} | options for name, options in others.items()}
    for file, outcome in (("framingham.csv", "TenYearCHD"), ("cleveland.csv", "num")):
        frame = public_table(file)
        for name, job in jobs.items():
            complete, gappy = (false_alarms(frame, outcome, job, 200, with_gaps) for with_gaps in (False, True))
            print(f"shuffled, {file}, {name}: {complete} of 200, and {gappy} with gaps that depend on the outcome")


def timed_nulls():
    outcome = {"column": "CVD", "value": 1, "time": "TIMECVD"}
    first_visit = public_table("frmgham2.csv").filter(PERIOD=1)
    frame = first_visit.select(*BASELINE_COLUMNS, "CVD", "TIMECVD")
    # Follow-up that ends after 2,200 days leaves about 88 events in 1,000 rows.
    short = frame.with_columns(CVD=pl.col("CVD") * (pl.col("TIMECVD") <= 2200), TIMECVD=pl.col("TIMECVD").clip(0, 2200))
    for table, rows in ((frame, len(frame)), (short, 1000), (frame.filter(pl.col("AGE") >= 46), 300)):
        alarms = timed.false_alarms(timed.shuffling(table, outcome, rows), seeds(200), outcome)
        print(f"shuffled, frmgham2.csv, {rows} rows, about {table['CVD'].mean() * rows:.0f} events: {alarms} of 200")
    for table_of in (timed.uneven_censoring, timed.telling_gaps):
        for name, options in CORRECTIONS.items():
            print(f"{table_of.__name__}, {name}: {timed.false_alarms(table_of, seeds(200), TIMED, **options)} of 200")


def age_alone():
    runs = [(effect, False, name) for effect in timed.AGE_EFFECTS for name in CORRECTIONS]
    runs += [("straight", True, name) for name in CORRECTIONS]
    for (effect, with_gaps, name), outcome in itertools.product(runs, (TIMED, EVENT)):
        table_of = partial(timed.age_alone, effect=effect, timed=outcome is TIMED, gaps=with_gaps)
        alarms = timed.false_alarms(table_of, seeds(200), outcome, adjust_for=["age"], **CORRECTIONS[name])
        print(f"age alone, {effect}, timed {outcome is TIMED}, gaps {with_gaps}, {name}: {alarms} of 200")


def timed_power():
    for kind in ("categories", "numeric", "correlated"):
        found, others = timed.recovery(kind, seeds(50))
        print(f"hazard ratios of 3, {kind}: {found:.1%} found, {others:.1%} of the shortlist is something else")
    for share in (0.1, 0.2, 0.3):
        named, others = timed.named_beyond_the_score(seeds(100), share)
        print(f"OR 1.5 beyond the score, in {share:.0%} of patients: named in {named:.0%}, another in {others:.0%}")


def strata():
    for rows, is_timed in itertools.product((300, 2000), (True, False)):
        differing, not_proportional = timed.alarms_about_a_flag(seeds(400), rows, is_timed)
        print(f"one ratio, {rows} rows, timed {is_timed}: {differing} of 400 differ by site,", end=" ")
        print(f"{not_proportional} are far from proportional")
    _, not_proportional = timed.alarms_about_a_flag(seeds(100), 2000, timed=True, late_ratio=0.7)
    print(f"a ratio of 2 and then 0.7, 2000 rows: {not_proportional} of 100 are far from proportional")


def timed_rates():
    for rows, options in ((1000, {"resamples": 20}), (1000, {"holdout": 0.5}), (4000, {"resamples": 20})):
        figures = timed.new_rate_figures(seeds(100), rows, **options)
        print(f"risks, {rows} rows {options}:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


_PLAIN_PARTS = (additive, shapes, gaps, planted, shuffled)
PARTS = {part.__name__: part for part in (*_PLAIN_PARTS, timed_nulls, age_alone, timed_power, strata, timed_rates)}

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
