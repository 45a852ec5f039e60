"""The shortcuts for large jobs beside the exact figures, where the adjusters matter much and the rules follow them."""

import numpy as np
import polars as pl
from scipy.special import expit

from cardiorules.predict.jobs import read_job
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.totals import WeightedPatients
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats.cells import merge_into_cells
from cardiorules.stats.effects import RuleFits
from cardiorules.stats.intervals import Z95
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table
from tests.timed_simulations import EVENT, TIMED

FLAGS = ["follows_one", "follows_risk", "follows_none", "rare", "follows_a_difference"]


def confounded_table(rows, adjusters, is_timed, seed=0):
    """Normal adjusters `a0`, `a1`..., whose sum has a log ratio of 1 a standard deviation, and the `FLAGS`."""
    random = np.random.default_rng(seed)
    numbers = random.standard_normal((max(adjusters, 1), rows))
    risk = numbers.sum(axis=0) / np.sqrt(len(numbers))
    blur = random.normal(0, 0.5, (3, rows))
    flags = [numbers[0] + blur[0] > 0.5, risk + blur[1] > 1, random.random(rows) < 0.2]
    flags += [(numbers[-1] > 1) & (random.random(rows) < 0.1), numbers[0] - numbers[-1] + blur[2] > 0.3]
    linear = risk * bool(adjusters) + np.log(2) * flags[0] + np.log(3) * flags[2]
    columns = {f"a{at}": values for at, values in enumerate(numbers)} | dict(
        zip(FLAGS, np.array(flags, int), strict=True)
    )
    if not is_timed:
        return pl.DataFrame(columns | {"y": (random.random(rows) < expit(linear - 2.5)).astype(int)})
    onset = random.exponential(50 * np.exp(-linear))
    censoring = random.uniform(0, 10, rows)
    return pl.DataFrame(columns | {"y": (onset < censoring).astype(int), "t": np.minimum(onset, censoring)})


def _cohort(rows, adjusters, is_timed):
    frame = confounded_table(rows, adjusters, is_timed)
    names = [f"a{at}" for at in range(adjusters)]
    job = {"algorithm": "apriori", "outcome": TIMED if is_timed else EVENT, "adjust_for": names}
    cohort = make_plan(Table.from_frame(frame), read_job(job), only_checking=True).cohort
    return cohort, cohort.outcome.regression(1, cohort.rows), frame.select(FLAGS).to_numpy().T


def error_of_bands(rows, adjusters, is_timed):
    """The worst error of a flag's expected events: as a share of them, and in standard errors."""
    cohort, regression, covers = _cohort(rows, adjusters, is_timed)
    expected = regression.expected_events(regression.bare_fit().coefficients @ regression.bare_design())
    positions = np.arange(len(FLAGS), dtype=np.int32)
    rules = Conjunctions([Condition(name, "=", 1) for name in FLAGS], positions[:, np.newaxis], np.ones_like(positions))
    exact = covers @ expected
    errors = np.abs(WeightedPatients(cohort.mined, expected).total(rules, Runner()) - exact)
    return max(errors / exact), max(errors / np.sqrt(exact * (1 - exact / expected.sum())))


def error_of_cells(rows, adjusters, is_timed, wanted):
    """The worst error of a flag's ratio, as for `error_of_bands`. None if the patients are not merged."""
    _, regression, covers = _cohort(rows, adjusters, is_timed)

    def log_effects(cells, cell_of_patient):
        covered = np.array([np.bincount(cell_of_patient, cover) for cover in covers])
        return np.log(RuleFits(cells, cells.bare_fit(), covered, cells.weights - covered).effects)

    with one_blas_thread():
        merged = merge_into_cells(regression, wanted)
        if merged is None:
            return None
        exact, low, high = log_effects(regression, np.arange(rows))
        errors = np.abs(log_effects(*merged)[0] - exact)
    return np.expm1(max(errors)), max(errors / (high - low)) * 2 * Z95
