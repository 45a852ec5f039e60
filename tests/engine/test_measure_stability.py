import numpy as np
import polars as pl
import pytest

from cardiorules import mine
from cardiorules.synthetic import synthetic_cohort

CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "max_conditions": 2}


def stabilities(table, job, threads=None):
    important = mine(table, job, threads=threads).summary["important_measures"]
    return {measure["name"]: measure["stability"] for measure in important}


def test_stability_is_a_share_of_the_reruns(cohort):
    shares = stabilities(cohort, CHD | {"resamples": 7}).values()
    assert set(shares) <= {reruns / 7 for reruns in range(8)}
    assert min(shares) < max(shares)


def test_without_reruns_the_same_measures_have_no_stability(cohort):
    assert stabilities(cohort, CHD | {"resamples": 0}) == dict.fromkeys(stabilities(cohort, CHD))


def test_the_seed_decides_the_reruns_and_the_threads_do_not(cohort):
    job = CHD | {"max_conditions": 3}
    first = stabilities(cohort, job, threads=1)
    assert stabilities(cohort, job, threads=2) == first
    assert stabilities(cohort, job | {"seed": 1}) != first


@pytest.mark.parametrize("options", [{}, {"holdout": 0.5}, {"correction": "bh"}])
def test_a_measure_that_decides_significance_is_stable(options):
    job = CHD | options | {"measure_tree": {"measures": ["phi", "coverage"], "levels": 10}}
    assert stabilities(synthetic_cohort(10_000), job)["phi"] == 1


def test_a_measure_that_a_borderline_effect_makes_important_is_unstable():
    # The one real factor is barely significant, so in many reruns no rule is, and there is nothing to learn.
    generator = np.random.default_rng(0)
    factor = np.repeat([1, 1, 0, 0], [45, 55, 25, 75])
    outcome = np.repeat([1, 0, 1, 0], [45, 55, 25, 75])
    copies = {f"copy{number}": factor for number in range(3)}
    noise = {f"noise{number}": generator.integers(0, 2, 200) for number in range(3)}
    job = CHD | {"max_conditions": 1, "resamples": 50, "measure_tree": {"measures": ["lift"], "levels": 4}}
    assert 0.2 < stabilities(pl.DataFrame(copies | noise | {"chd": outcome}), job)["lift"] < 0.8


@pytest.mark.parametrize(
    "job",
    [
        CHD | {"measure_tree": {"label": "risk_band"}},
        CHD | {"measure_tree": {"measures": ["improvement", "lift"], "levels": 10}},
        {"algorithm": "apriori", "max_conditions": 1},
        {"algorithm": "c45", "outcome": {"column": "chd"}, "holdout": 0},
    ],
)
def test_other_labels_measures_and_jobs_have_stability(cohort, job):
    assert max(stabilities(cohort, job).values()) > 0.5
