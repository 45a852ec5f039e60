"""Explanations give the true reason, with figures that an independent regression gives too."""

import re

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

import cardiorules
from cardiorules import mine
from cardiorules.predict.jobs import read_job
from cardiorules.results.finished import finished_job, job_to_plan_again
from cardiorules.results.records import explanation_record
from cardiorules.review.explain import explain
from cardiorules.study.parts import GivenRuleSchema
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table
from tests.support import condition

JOB = {"algorithm": "apriori", "outcome": {"column": "y", "value": 1}, "resamples": 0, "max_conditions": 2}


def flag(name):
    return condition(name, "=", 1)


def with_outcome(columns, log_odds, random):
    events = random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))
    return pl.DataFrame({**columns, "y": events.astype(int)})


def asker(frame, rules):
    """A function that explains an antecedent as the service does."""
    plan = make_plan(Table.from_frame(frame), read_job(job_to_plan_again(rules.summary)), only_checking=True)
    job = finished_job(rules.summary, rules.rule_table, plan)

    def ask(*antecedent, **more):
        asked = GivenRuleSchema().load({"antecedent": list(antecedent), **more})
        return explanation_record(explain(asked, job), rules.rule_table)

    return ask


def test_a_rule_on_an_item_that_was_set_aside_says_so():
    died = [int(row % 5 == 0) for row in range(400)]
    codes = [["I10"] * (row % 2) + ["death"] * died[row] for row in range(400)]
    frame = pl.DataFrame({"codes": codes, "died": died})
    rules = cardiorules.mine(frame, {"algorithm": "apriori", "outcome": {"column": "died", "value": 1}})
    answer = asker(frame, rules)({"column": "codes", "op": "contains", "value": "death"})
    assert "'codes=death' restates the outcome" in answer["reason"]
    assert answer["rule"]["counts"]["n11"] == 80


def notices(rules):
    return {notice["code"]: notice["message"] for notice in rules.summary["warnings"]}


@pytest.fixture(scope="module")
def two_causes():
    """`a` and `b` add up, and `echo` only follows `a`."""
    random = np.random.default_rng(0)
    a, b, noise = random.integers(0, 2, (3, 4000))
    echo = np.where(random.random(4000) < 0.7, a, noise)
    return with_outcome({"a": a, "b": b, "echo": echo}, -2 + 1.2 * a + 1.2 * b, random)


def test_a_proxy_gets_its_odds_ratio_given_the_findings(two_causes):
    answer = asker(two_causes, mine(two_causes, JOB))(flag("echo"))
    assert (answer["code"], answer["represented_by"]["text"]) == ("adds-little", "a = 1 => y = 1")

    design = sm.add_constant(two_causes.select("a", "b", "echo").to_numpy())
    larger, smaller = (sm.Logit(two_causes["y"].to_numpy(), part).fit(disp=False) for part in (design, design[:, :3]))
    shown = re.search(r"is (\S+) \(95% interval (\S+) to (\S+), p = (\S+)\)", answer["reason"]).groups()
    expected = [*np.exp([larger.params[3], *larger.conf_int()[3]]), stats.chi2.sf(2 * (larger.llf - smaller.llf), 1)]
    assert list(map(float, shown)) == pytest.approx(expected, abs=0.011)


def test_two_findings_together_are_no_more_than_their_parts(two_causes):
    answer = asker(two_causes, mine(two_causes, JOB))(flag("a"), flag("b"))
    assert (answer["code"], answer["fell_at"]) == ("no-more-than-parts", "shortlist")
    assert "(a = 1)" in answer["reason"]
    assert "(b = 1)" in answer["reason"]


def test_the_mirror_of_a_finding_restates_it(two_causes):
    ask = asker(two_causes, mine(two_causes, JOB | {"outcome": {"column": "y"}}))
    answer = ask(condition("a", "=", 0), consequent=[condition("y", "=", 0)])
    assert (answer["code"], answer["represented_by"]["text"]) == ("restates", "a = 1 => y = 1")


def test_a_job_without_an_outcome_keeps_the_covering_reasons(two_causes):
    rules = mine(two_causes, {"algorithm": "apriori", "min_confidence": 0.3})
    ask = asker(two_causes, rules)
    productive = [rule for rule in rules.to_records() if rule["stage"] == "productive"]
    codes = {ask(*rule["antecedent"], consequent=rule["consequent"])["code"] for rule in productive}
    assert codes
    assert codes <= {"widens", "restates", "shortlist-full"}
    assert rules.summary["log10_shortlist_p"] < 0
    assert mine(two_causes, JOB).summary["log10_shortlist_p"] is None


def test_another_cut_restates_a_trend_and_is_given_no_protective_odds_ratio():
    random = np.random.default_rng(1)
    marker = random.normal(size=3000).round(2)
    frame = with_outcome({"marker": marker}, marker - 1, random)
    rules = mine(frame, JOB)
    ask = asker(frame, rules)
    finding, other = rules.to_records(2)
    assert "the cut only shows it" in ask(*finding["antecedent"])["reason"]
    answer = ask(*other["antecedent"])
    assert (answer["code"], answer["represented_by"]) == ("restates", finding)
    assert "odds ratio" not in answer["reason"]
    unmined = ask(condition("marker", ">=", 0.123))
    assert (unmined["code"], unmined["represented_by"]) == ("other-cut", finding)


def test_a_finding_that_was_not_mined_is_shortlisted():
    random = np.random.default_rng(2)
    marker = random.integers(0, 100, 3000)
    frame = with_outcome({"marker": marker}, np.where(marker >= 90, 1.0, -2.0), random)
    rules = mine(frame, JOB)
    antecedent = rules.to_records(1)[0]["antecedent"]
    assert antecedent not in [rule["antecedent"] for rule in mine(frame, JOB | {"review": False}).to_records()]
    answer = asker(frame, rules)(*antecedent)
    assert (answer["code"], answer["fell_at"]) == ("shortlisted", None)


def test_a_small_effect_in_a_large_table_is_too_small_and_leaves_no_findings():
    cells = [(1, 1)] * 5350 + [(1, 0)] * 4650 + [(0, 1)] * 5000 + [(0, 0)] * 5000
    frame = pl.DataFrame(cells, schema=["a", "y"], orient="row")
    rules = mine(frame, JOB)
    answer = asker(frame, rules)(flag("a"))
    assert answer["code"] == "too-small"
    assert "odds ratio is 1.15" in answer["reason"]
    assert "no-findings" in notices(rules)


def test_the_eleventh_factor_finds_the_shortlist_full():
    random = np.random.default_rng(3)
    flags = random.integers(0, 2, (11, 6000))
    frame = with_outcome({f"f{at}": values for at, values in enumerate(flags)}, 0.7 * flags.sum(0) - 4, random)
    rules = mine(frame, JOB | {"max_conditions": 1})
    assert asker(frame, rules)(*rules.to_records(11)[-1]["antecedent"])["code"] == "shortlist-full"


def test_a_finding_that_failed_on_held_out_rows_says_so(two_causes):
    job = JOB | {"holdout": 0.3, "include": ["a"]}
    held = make_plan(Table.from_frame(two_causes), read_job(job)).cohort.tested.rows
    spoilt = two_causes.with_columns(two_causes["a"].clone().scatter(held, two_causes["a"].gather(held).shuffle(0)))
    assert "It held on the held-out rows" in asker(two_causes, mine(two_causes, job))(flag("a"))["reason"]

    rules = mine(spoilt, job)
    answer = asker(spoilt, rules)(flag("a"))
    assert answer["code"] == "shortlisted"
    assert "not confirmed on the held-out rows" in answer["reason"]
    assert "none-held" in notices(rules)


def test_a_shorter_rule_is_shown_without_the_stand_in_for_a_gap(two_causes):
    frame = two_causes.with_columns(gappy=pl.Series([0, 1, 1, None] * 1000))
    answer = asker(frame, mine(frame, JOB))(flag("a"), flag("gappy"))
    assert (answer["code"], answer["represented_by"]["text"]) == ("not-productive", "a = 1 => y = 1")
    assert "gappy = 1 adds nothing clear: the rule does not beat a = 1 (p" in answer["reason"]


def test_every_significant_rule_falls_by_the_jobs_own_threshold(cohort):
    rules = mine(cohort, JOB | {"outcome": {"column": "chd", "value": 1}})
    significant = [rule for rule in rules.to_records() if rule["stage"] == "significant"]
    near_misses = [rule for rule in significant if 0.001 < rule["significance"]["p_productive"] <= 0.05]
    assert near_misses
    ask = asker(cohort, rules)
    for rule in near_misses[:5]:
        answer = ask(*rule["antecedent"])
        assert answer["code"] == "not-productive"
        assert "with so many rules compared" in answer["reason"]


def test_a_first_format_job_that_dropped_rows_for_a_leak_is_counted_on_the_same_rows(two_causes):
    frame = two_causes.with_columns(followup_days=pl.Series([10, 250, 700, None] * 1000))
    rules = mine(frame, JOB | {"missing": "drop", "include": ["*", "followup_days"]})
    # As format 1 stored it: the leak was mined without being named.
    del rules.summary["spec"]["resamples"]
    rules.summary["spec"]["include"] = None
    answer = asker(frame, rules)(flag("a"), flag("b"), flag("echo"))
    assert (answer["code"], sum(answer["rule"]["counts"].values())) == ("too-long", 3000)


def test_a_finding_whose_plain_rate_points_the_other_way_gets_a_notice(two_causes):
    random = np.random.default_rng(4)
    old = random.integers(0, 2, 6000)
    smoker = (random.random(6000) < np.where(old, 0.2, 0.8)).astype(int)
    frame = with_outcome({"old": old, "smoker": smoker}, -3 + 2.5 * old + 0.7 * smoker, random)
    rules = mine(frame, JOB)
    rate = frame.filter(smoker=1)["y"].mean()
    assert f"(smoker = 1) the rate is {rate:.1%}" in notices(rules)["crude-reversed"]
    assert "only given the other findings" in asker(frame, rules)(flag("smoker"))["reason"]
    assert "crude-reversed" not in notices(mine(two_causes, JOB))


def test_what_was_set_aside_is_said_first_and_being_measured_once(two_causes):
    random = np.random.default_rng(5)
    is_measured = pl.Series(random.random(4000) < np.where(two_causes["y"], 0.8, 0.4))
    frame = two_causes.with_columns(
        first=pl.when(is_measured).then(pl.Series(random.normal(size=4000))),
        second=pl.when(is_measured).then(pl.Series(random.normal(size=4000))),
        followup_days=pl.Series(random.integers(1, 900, 4000)),
    )
    codes = [notice["code"] for notice in mine(frame, JOB).summary["warnings"]]
    assert codes[0] == "set-aside"
    assert codes.count("measured-with-outcome") == 1


def test_a_finding_does_not_stand_for_a_rule_that_only_shares_patients_by_chance():
    random = np.random.default_rng(0)
    flags = {"common": (random.random(3000) < 0.8).astype(int), "noise": (random.random(3000) < 0.3).astype(int)}
    frame = with_outcome(flags, -2.5 + 1.5 * flags["common"], random)
    rules = mine(frame, JOB)
    assert rules.to_records(1)[0]["text"] == "common = 1 => y = 1"
    assert asker(frame, rules)(flag("noise"))["represented_by"] is None
