"""Quick, seeded runs of the simulations in `benchmarks/soundness.py`, on tables whose truth is known."""

import numpy as np
import pytest

from cardiorules import mine
from tests import simulations
from tests.simulations import NULL_JOBS, PLANTED_JOB, SHAPES, additive_figures, false_alarms, recovery


def test_the_shortlist_is_what_was_planted():
    found, others = recovery("categories", range(12))
    assert found >= 0.95
    assert others <= 0.05


def test_planted_thresholds_are_found_wherever_they_lie():
    found, others = recovery("numeric", range(10))
    assert found >= 0.9
    assert others <= 0.1


@pytest.mark.parametrize("with_gaps", [False, True], ids=["complete", "gaps by outcome"])
@pytest.mark.parametrize("job", NULL_JOBS.values(), ids=NULL_JOBS)
def test_shuffled_outcomes_give_no_findings(cohort, job, with_gaps):
    # Six or more of forty would happen by chance one time in seventy.
    assert false_alarms(cohort.head(600), "chd", job, 40, with_gaps) <= 5


@pytest.mark.parametrize(("rows", "tables", "factors"), [(5000, 10, 7.5), (1000, 20, 4.5)])
def test_additive_factors_are_named_as_factors(rows, tables, factors):
    figures = additive_figures(range(tables), rows, resamples=0)
    assert figures["factors named"] >= factors
    assert figures["a noise column"] <= 0.1
    assert figures["a false combination"] <= 0.1


@pytest.mark.parametrize(("options", "tables"), [({}, 15), ({"holdout": 0.5, "resamples": 0}, 40)])
def test_the_rate_in_new_patients_is_honest(options, tables):
    figures = additive_figures(range(tables), 1000, **options)
    assert abs(figures["bias"]) <= 0.02
    assert figures["bias"] < figures["bias of the mined rate"]
    assert figures["coverage"] >= 0.88


def test_a_miners_own_luck_is_taken_off_the_rate():
    figures = additive_figures(range(12), 1000, algorithm="emerging", resamples=10)
    assert figures["bias of the mined rate"] > 0.05
    assert abs(figures["bias"]) <= 0.03


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_each_shape_is_found(shape):
    assert simulations.shapes_found(shape, range(10)) >= 9


def test_a_lab_of_noise_that_is_measured_in_the_sick_is_no_finding():
    assert simulations.noise_labs_listed(range(20)) <= 1


def test_a_relative_risk_survives_gaps():
    risk, coverage = simulations.gappy_factor_figures(range(10))
    assert risk == pytest.approx(3, abs=0.2)
    assert coverage >= 0.9


def test_one_real_factor_makes_no_longer_rule_productive():
    jobs_with_any = 0
    for seed in range(10):
        frame = simulations.gappy_factor_table(seed, rows=5000)
        rules = mine(frame, PLANTED_JOB | {"resamples": 0}).to_frame(details=True)
        assert np.count_nonzero(rules["significant"]) > 50
        jobs_with_any += rules.filter(stage="productive")["text"].str.contains(" and ").any()
    assert jobs_with_any <= 1
