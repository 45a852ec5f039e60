"""A column that is not known before the outcome holds no concept."""

import polars as pl
import pytest

from cardiorules import InputError, mine
from tests.engine.test_concepts import CHD, risk_of
from tests.support import condition


@pytest.fixture(scope="module")
def people(cohort):
    return cohort.select("sex", "age", "sbp", "smoker", "diabetes", "treated_bp", "total_cholesterol", "hdl", "chd")


def test_the_outcome_holds_no_concept(people):
    frame = people.rename({"chd": "chf"})
    outcome = {"column": "CHF", "value": 1}
    summary = mine(frame, CHD | {"outcome": outcome}).summary
    assert ("prior_cvd" in summary["concepts"], summary["framingham"]) == (False, risk_of(people))
    insisting = mine(frame, CHD | {"outcome": outcome, "concepts": {"prior_cvd": "chf"}}).summary
    assert insisting["framingham"] == summary["framingham"]
    assert "concept-withheld" in [warning["code"] for warning in insisting["warnings"]]

    reason = risk_of(people, outcome={"column": "diabetes", "value": 1})["reason"]
    assert "'diabetes' is not known before the outcome" in reason


def test_an_impossible_value_of_the_outcome_is_still_no_event(people):
    frame = people.with_columns(sbp=pl.when(pl.int_range(pl.len()) < 3).then(20).otherwise("sbp"))
    summary = mine(frame, CHD | {"outcome": condition("sbp", "<", 120)}).summary
    assert ("sbp" in summary["concepts"], summary["cohort"]["left_out"]["no_outcome"]) == (False, 3)


def test_a_time_a_competing_event_and_a_leak_hold_no_concept(people):
    row = pl.int_range(pl.len())
    frame = people.with_columns(
        days=100 + row * 7 % 900,
        chf=(row % 7 == 0) & (pl.col("chd") == 0),
        cva=row % 11 == 0,
        time_to_cva=pl.when(row % 11 == 0).then(1 + row % 700).otherwise(1000),
        prior_mi=(row % 5 == 0) & (pl.col("chd") == 1),
    ).cast({pl.Boolean: pl.Int8})
    outcome = CHD["outcome"] | {"time": "days", "competing": {"column": "chf", "value": 1}}
    summary = mine(frame, CHD | {"outcome": outcome}).summary
    assert "cva" in [leak["column"] for leak in summary["set_aside"]]
    assert summary["concepts"]["prior_cvd"] == {"column": "prior_mi", "yes": 1, "no": 0}


def test_a_score_that_would_read_a_leak_is_no_adjuster(people):
    frame = people.with_columns(diabetes="chd")
    assert risk_of(frame)["model"] is None
    with pytest.raises(InputError, match="would read 'diabetes', which restates the outcome"):
        risk_of(frame, adjust_for=["framingham_risk"])
