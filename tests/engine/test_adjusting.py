"""Adjusted jobs against statsmodels and brute force, and what they share with jobs that have follow-up."""

import itertools

import numpy as np
import polars as pl
import pytest
from lifelines import NelsonAalenFitter
from scipy.optimize import brentq
from scipy.stats import chi2, nchypergeom_fisher

import cardiorules
from cardiorules.predict.jobs import read_job
from cardiorules.stats.regression import Regression
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table
from tests.engine.test_explain import asker
from tests.regressions import (
    RULES,
    assert_effect,
    covering,
    cox,
    given,
    logistic,
    messy_cohort,
    rule_of,
    straight_line_effect,
)
from tests.support import condition, expression, needs_material, recount
from tests.timed_simulations import EVENT, TIMED, age_alone, flag_at_sites, mine
from tests.workloads import public_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:cardiorules")
timed_or_not = pytest.mark.parametrize("outcome", [EVENT, TIMED], ids=["untimed", "timed"])


@needs_material
@pytest.mark.parametrize(
    ("name", "straight"),
    [
        ("diabetes", (2.448, 1.615, 3.711)),
        ("currentSmoker", (1.385, 1.153, 1.664)),
        ("education", (1.178, 0.984, 1.41)),
    ],
)
def test_the_framingham_values(name, straight):
    frame = public_table("framingham.csv").rename({"TenYearCHD": "y"})
    antecedent = [condition(name, "=", 1)]
    (rule,) = given(frame, EVENT, [antecedent], adjust_for=["age", "male"])
    known = covering(frame, antecedent)
    assert_effect(rule["effect"], logistic(known, ["x", "male"], knots=5, knots_from=frame).effect)

    # The published values take age as a straight line, and a job takes it as a curve.
    assert_effect(rule["effect"], straight, within=0.02)
    adjusters = known.select("age", "male").to_numpy().T
    regression = Regression(had_event=known["y"].to_numpy() == 1, weights=np.ones(len(known)), adjusters=adjusters)
    assert straight_line_effect(regression, known["x"].to_numpy()) == pytest.approx(straight, abs=6e-4)


@pytest.mark.parametrize(("rows", "knots"), [(120, 3), (300, 4), (900, 5), (6500, 7)])
def test_odds_ratios_are_the_logistic_regressions(rows, knots):
    frame = messy_cohort(rows, rows=rows)
    for antecedent, rule in zip(RULES, given(frame, EVENT, RULES, adjust_for=["age", "sex"]), strict=True):
        assert_effect(rule["effect"], logistic(covering(frame, antecedent), ["x", "sex"], knots, frame).effect)


def test_a_rule_is_tested_against_the_odds_that_the_adjusters_give_its_known_patients():
    frame = messy_cohort(0)
    expecting = frame.with_columns(expected=logistic(frame, ["sex"], knots=5).expected)
    for antecedent, rule in zip(RULES, given(frame, EVENT, RULES, adjust_for=["age", "sex"]), strict=True):
        known = covering(expecting, antecedent)
        inside, outside = (known.filter(x=flag)["expected"].mean() for flag in (1, 0))
        odds = inside / (1 - inside) / (outside / (1 - outside))
        chance = nchypergeom_fisher(len(known), known["x"].sum(), known["y"].sum(), odds).sf(rule["counts"]["n11"] - 1)
        assert rule["significance"]["p_value"] == pytest.approx(chance, rel=1e-3)


def test_gaps_that_depend_on_the_outcome_get_a_fit_of_the_known_patients():
    frame = age_alone(0, gaps=True)
    for antecedent in ([condition("n0", "<", 0)], [condition("n0", "<", 0), condition("f0", "=", 0)]):
        (among_all,) = given(frame, TIMED, [antecedent], adjust_for=["age"])
        (among_known,) = given(covering(frame, antecedent), TIMED, [antecedent], adjust_for=["age"])
        assert among_all["significance"] == pytest.approx(among_known["significance"])


@timed_or_not
def test_collinear_and_constant_adjusters_change_nothing_and_are_named(outcome):
    frame = messy_cohort(1).with_columns(months=12 * pl.col("age") + 6, female=1 - pl.col("sex"), country=pl.lit("CY"))
    plain = given(frame, outcome, RULES, adjust_for=["age", "sex"])
    padded = ["age", "months", "sex", "female", "country"]
    for one, other in zip(plain, given(frame, outcome, RULES, adjust_for=padded), strict=True):
        assert_effect(other["effect"], (one["effect"]["value"], *one["effect"]["interval"]))
    warnings = mine(frame, outcome, adjust_for=padded).summary["warnings"]
    assert [one["column"] for one in warnings if one["code"] == "redundant-adjuster"] == ["months", "female", "country"]


def test_a_group_in_which_all_have_the_event_has_no_finite_odds_ratio():
    frame = messy_cohort(2).with_columns(x=(pl.int_range(pl.len()) % 20 == 0).cast(int) * pl.col("y"))
    effect = given(frame, EVENT, [[condition("x", "=", 1)]], adjust_for=["age"])[0]["effect"]
    assert effect["value"] is effect["interval"][1] is None
    assert 2 < effect["interval"][0] < 100


def test_strata_and_their_test():
    frame = flag_at_sites(2, 1500, timed=False)
    strata = given(frame, EVENT, [[condition("x", "=", 1)]], by="site")[0]["strata"]
    fits = [logistic(frame.filter(site=item["value"]), ["x"]) for item in strata["items"]]
    for item, fit in zip(strata["items"], fits, strict=True):
        assert_effect(item["effect"], fit.effect)
    together = logistic(frame.to_dummies("site", drop_first=True), ["x", pl.selectors.starts_with("site")])
    statistic = 2 * (sum(fit.log_likelihood for fit in fits) - together.log_likelihood)
    assert strata["p_heterogeneity"] == pytest.approx(chi2.sf(statistic, 3), rel=1e-3)


def test_a_findings_independent_effect_is_given_the_others_and_the_adjusters():
    frame = messy_cohort(3, rows=1500).drop("lab", "t")
    rules = mine(frame, EVENT, adjust_for=["age"]).to_records()
    for name, other in (("smoker", "sex"), ("sex", "smoker")):
        effect = rule_of(rules, name)["finding"]["independent_effect"]
        assert_effect(effect, logistic(frame, [name, other], knots=5).effect, within=1e-3)


@pytest.mark.parametrize(("outcome", "fit"), [(EVENT, logistic), (TIMED, cox)], ids=["untimed", "timed"])
def test_with_a_holdout_the_figures_are_of_the_held_out_patients(outcome, fit):
    frame = messy_cohort(4, rows=1200)
    options = {"adjust_for": ["sex"], "holdout": 0.5}
    job = read_job({"algorithm": "apriori", "outcome": outcome} | options)
    held = frame[make_plan(Table.from_frame(frame), job).cohort.tested.rows]
    (rule,) = given(frame, outcome, RULES[:1], **options)
    (alone,) = given(held, outcome, RULES[:1], adjust_for=["sex"])
    assert rule["holdout"]["counts"] == recount(held, rule)
    assert_effect(rule["effect"], fit(held, ["smoker", "sex"]).effect)
    assert rule["significance"]["p_value"] == pytest.approx(alone["significance"]["p_value"], abs=0, rel=1e-6)


def test_a_composite_is_known_once_one_part_holds_or_all_fail():
    rows = list(itertools.product([None, 0, 2], [None, "no", "yes"], [0, 1])) * 10
    frame = pl.DataFrame(rows, ["vessels", "stroke", "x"], orient="row")
    parts = [condition("vessels", ">", 0), condition("stroke", "=", "yes")]
    (composite,) = given(frame, {"any": parts}, [[condition("x", "=", 1)]])
    assert composite["counts"] == {"n11": 50, "n10": 10, "n01": 50, "n00": 10}
    (single,) = given(frame, parts[0], [[condition("x", "=", 1)]])
    assert single["counts"] == {"n11": 30, "n10": 30, "n01": 30, "n00": 30}


def _excess(known, is_timed):
    """The events of the patients with `x`, less those to expect of them given the events of all."""
    events = known["y"].sum()
    sides = [known.filter(x=flag) for flag in (1, 0)]
    if is_timed:
        return sides[0]["y"].sum() - events * sides[0]["expected"].sum() / known["expected"].sum()
    odds = [side["expected"].mean() / (1 - side["expected"].mean()) for side in sides]

    def expected(factor):
        return [len(side) * factor * own / (1 + factor * own) for side, own in zip(sides, odds, strict=True)]

    return sides[0]["y"].sum() - expected(brentq(lambda factor: sum(expected(factor)) - events, 1e-3, 1e3))[0]


@timed_or_not
def test_subgroups_are_the_best_by_their_residuals(outcome):
    frame = messy_cohort(5).with_columns(lab=(pl.col("lab") > 0).cast(int), ward=pl.int_range(pl.len()) % 2)
    flags = ["sex", "smoker", "lab", "died"]
    if outcome is TIMED:
        times = frame["t"].to_numpy()
        hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(times, frame["y"].to_numpy())
        expecting = frame.with_columns(expected=hazard.predict(times).to_numpy())
        options = {"exclude": ["age", "ward"]}
    else:
        expecting = frame.with_columns(expected=logistic(frame, ["ward"], knots=5).expected)
        options = {"exclude": ["t"], "adjust_for": ["age", "ward"]}

    excesses = []
    for values in list(itertools.product([None, 0, 1], repeat=len(flags)))[1:]:
        antecedent = [
            condition(name, "=", value) for name, value in zip(flags, values, strict=True) if value is not None
        ]
        if len(antecedent) <= 3:
            share = len(frame.filter(expression(antecedent))) / len(frame)
            excesses.append((_excess(covering(expecting, antecedent), outcome is TIMED) / len(frame), share))
    options |= {"algorithm": "subgroups", "top_k": 8, "min_patients": 1, "max_conditions": 3, "review": False}
    for (direction, signs), (quality, power) in itertools.product(
        {"up": [1], "down": [-1], "both": [1, -1]}.items(), {"wracc": 0, "binomial": 0.5}.items()
    ):
        best = sorted(sign * excess / share**power for excess, share in excesses for sign in signs)[-8:]
        found = mine(frame, outcome, direction=direction, quality=quality, include="all", **options)
        assert sorted(found.to_frame(details=True)["quality"]) == pytest.approx(best, rel=1e-4)


@timed_or_not
def test_the_negative_control_keeps_what_the_adjusters_do_and_nothing_else(outcome):
    frame = age_alone(1, timed=outcome is TIMED, rows=1000).with_columns(n3=pl.col("n3") + pl.col("y"))
    summary = mine(frame, outcome, adjust_for=["age"], negative_control=10, include="all").summary
    assert summary["funnel"]["shortlist"]
    assert summary["negative_control"]["shuffles_with_findings"] <= 1


@timed_or_not
def test_permutation_finds_what_holm_does_and_more(outcome):
    frame = messy_cohort(6, rows=1000).drop([] if outcome is TIMED else "t")
    by_holm = mine(frame, outcome, adjust_for=["age"]).summary["funnel"]
    by_shuffles = mine(frame, outcome, adjust_for=["age"], correction="permutation", permutations=199).summary["funnel"]
    assert 0 < by_holm["significant"] <= by_shuffles["significant"] < by_shuffles["tested"] / 2


@pytest.mark.parametrize(("outcome", "fit"), [(EVENT, logistic), (TIMED, cox)], ids=["untimed", "timed"])
def test_an_explanation_has_the_jobs_own_figures(outcome, fit):
    frame = messy_cohort(7).drop([] if outcome is TIMED else "t")
    ask = asker(frame, mine(frame, outcome, adjust_for=["age"]))
    follows_age = [condition("lab", ">=", 0.123)]
    rule = ask(*follows_age)["rule"]
    (as_given,) = given(frame, outcome, [follows_age], adjust_for=["age"])
    assert_effect(rule["effect"], fit(covering(frame, follows_age), ["x"], 5, frame).effect)
    assert rule["significance"]["p_value"] == pytest.approx(as_given["significance"]["p_value"])
    assert ask(*RULES[0])["rule"]["stage"] == "shortlist"


@pytest.mark.parametrize("algorithm", ["apriori", "subgroups"])
def test_threads_and_storage_change_nothing(algorithm):
    frame = age_alone(2, gaps=True, rows=1000)
    job = {"algorithm": algorithm, "outcome": TIMED, "adjust_for": ["n2"], "by": "f3", "resamples": 3}
    job |= {"correction": "permutation", "permutations": 99}
    one, several = (cardiorules.mine(frame, job, threads=threads) for threads in (1, 3))
    records = one.to_records(60)
    assert records[0]["curves"]
    assert records[0]["strata"]
    assert several.to_records(60) == records
    assert cardiorules.RuleSet.from_files(one.summary, one.to_files()).to_records(60) == records
    assert one.to_frame(details=True)["effect"][0] == records[0]["effect"]["value"]
