"""What a job says of follow-up: the option that would use it, copies of the time, and gaps that go with the hazard."""

import json
import re

import numpy as np
import polars as pl
import pytest

import cardiorules

DIED = pl.col("died")
TIMED = {"column": "died", "value": 1, "time": "time"}


def patients():
    """Those who entered later were followed for less long, at the same hazard."""
    random = np.random.default_rng(0)
    entry = random.integers(0, 10, 600)
    end = 10.5 - entry
    death = random.exponential(9, 600)
    time = np.minimum(death, end).round(3)
    return pl.DataFrame({"wave": entry, "lab": random.normal(size=600), "time": time, "died": (death < end) * 1})


def summary_of(frame, outcome, **options):
    job = {"algorithm": "apriori", "outcome": outcome, "max_conditions": 1, "resamples": 0}
    return cardiorules.mine(frame, job | options).summary


def said(summary, code):
    return " ".join(notice["message"] for notice in summary["warnings"] if notice["code"] == code)


CODINGS = {
    "1 and 2": ("status", DIED + 1, None, "status = 2"),
    "2 and 1": ("status", 2 - DIED, None, "status = 1"),
    "1 is censored": ("censored", 1 - DIED, None, "censored = 0"),
    "the censored are named": ("censored", 1 - DIED, 1, "censored = 0"),
    "1 is the event all the same": ("cens", DIED, 1, "cens = 1"),
    "the survivors are named": ("death", DIED, 0, "death = 1"),
    "words": ("status", DIED.replace_strict({0: "alive", 1: "dead"}), "alive", "status = dead"),
    "two causes": ("status", DIED * (1 + pl.col("wave") % 2), 0, "status != 0"),
}


@pytest.mark.parametrize(("name", "coding", "value", "event"), CODINGS.values(), ids=CODINGS)
def test_the_offered_outcome_works_and_has_the_real_event(name, coding, value, event):
    frame = patients().with_columns(coding.alias(name)).drop("died")
    message = said(summary_of(frame, {"column": name, "value": value}), "set-aside")
    offered = json.loads(re.search(r'`"outcome": (.*?)`', message)[1])
    assert summary_of(frame, offered)["outcome"]["event"] == event


def test_no_time_is_offered_that_would_be_refused():
    frame = patients().with_columns(time=pl.when(DIED == 1).then("time"))
    assert '"outcome"' not in said(summary_of(frame, {"column": "died", "value": 1}), "set-aside")


def test_an_algorithm_that_takes_no_time_names_those_that_do():
    assert "use `apriori`" in said(summary_of(patients(), {"column": "died", "value": 1}, algorithm="c45"), "set-aside")


def test_copies_of_the_time_are_set_aside_and_the_wave_of_entry_is_not():
    time = pl.col("time")
    frame = patients().with_columns(a=(time * 12).round(), b=time // 3, c=-time)
    assert summary_of(frame, TIMED)["columns"] == ["wave", "lab"]


def test_gaps_are_judged_by_the_hazard_and_not_by_the_crude_share():
    late = patients().with_columns(lab=pl.when(pl.col("wave") >= 5).then("lab"))
    assert said(summary_of(late, {"column": "died", "value": 1}), "measured-with-outcome")
    assert not said(summary_of(late, TIMED), "measured-with-outcome")

    ill = patients().with_columns(lab=pl.when((DIED == 1) | (pl.col("lab") > 0)).then("lab"))
    ill = ill.with_columns(lab=pl.when(pl.int_range(pl.len()) % 5 > 0).then("lab"))
    message = said(summary_of(ill, TIMED | {"horizon": 5}), "measured-with-outcome")
    assert re.search(r"the risk of died = 1 by time 5 is \d+%; where it was not, \d+%", message)


def test_a_competing_event_is_not_said_to_count_as_no_event():
    frame = patients().with_columns(died=DIED * (1 + pl.col("wave") % 2))
    summary = summary_of(frame, TIMED | {"competing": {"column": "died", "value": 2}})
    assert summary["outcome"]["pooled"] == [0]
    assert not said(summary, "pooled-values")


def test_enough_patients_reach_the_default_horizon():
    death = np.random.default_rng(0).exponential(1, 600)
    end = np.where(np.arange(600) % 5 == 0, death / 2, 9)
    frame = patients().with_columns(time=np.minimum(death, end), died=(death < end) * 1)
    assert not said(summary_of(frame, TIMED), "few-at-horizon")


def test_rules_that_are_sent_back_without_their_time_say_so(cohort):
    timed = {"column": "chd", "value": 1, "time": "followup_years"}
    rules = cardiorules.mine(cohort, {"algorithm": "apriori", "outcome": timed, "max_conditions": 1}).to_records(2)

    def warnings(**options):
        summary = cardiorules.mine(cohort, {"algorithm": "given", "rules": rules, **options}).summary
        return [notice["message"] for notice in summary["warnings"] if notice["code"] == "follow-up-unused"]

    (message,) = warnings()
    assert json.dumps(timed) in message
    assert not warnings(outcome=timed)
