"""Quick, seeded runs of the simulations with follow-up and confounding in `benchmarks/soundness.py`."""

from functools import partial

import pytest

from tests import timed_simulations as timed
from tests.timed_simulations import EVENT, TIMED

BY_SHUFFLES = {"correction": "permutation", "permutations": 39}


@pytest.mark.parametrize("table_of", [timed.uneven_censoring, timed.telling_gaps], ids=lambda table: table.__name__)
def test_censoring_and_gaps_alone_give_no_findings(table_of):
    assert timed.false_alarms(partial(table_of, rows=800), range(15), TIMED) <= 2


@pytest.mark.parametrize("outcome", [EVENT, TIMED], ids=["untimed", "timed"])
@pytest.mark.parametrize(
    ("table", "options"),
    [({"effect": "U-shaped"}, {}), ({"effect": "from 65 on"}, BY_SHUFFLES), ({"gaps": True}, {})],
    ids=["a curve", "by shuffles", "gaps by outcome"],
)
def test_columns_that_follow_age_are_no_findings_given_age(table, options, outcome):
    table_of = partial(timed.age_alone, timed=outcome is TIMED, **table)
    assert timed.false_alarms(table_of, range(1), outcome, exclude=["age"], **options) == 1
    assert timed.false_alarms(table_of, range(8), outcome, adjust_for=["age"], **options) <= 1


def test_planted_hazard_ratios_are_found():
    found, others = timed.recovery("categories", range(4))
    assert found >= 0.9
    assert others <= 0.1


def test_a_factor_beyond_the_score_is_named():
    named, others = timed.named_beyond_the_score(range(7), share=0.3)
    assert named >= 0.85
    assert others <= 0.15


def test_one_ratio_seldom_seems_to_differ_by_site_or_over_time():
    differing, not_proportional = timed.alarms_about_a_flag(range(20), 600, timed=True)
    assert differing <= 3
    assert not_proportional <= 1


def test_the_risk_in_new_patients_is_honest():
    figures = timed.new_rate_figures(range(8), 1000, resamples=10)
    assert abs(figures["bias"]) <= 0.025
    assert figures["coverage"] >= 0.85
