"""Jobs with follow-up, against lifelines and scipy."""

import numpy as np
import polars as pl
import pytest
from lifelines import AalenJohansenFitter, KaplanMeierFitter
from lifelines.statistics import logrank_test
from scipy.optimize import minimize
from scipy.stats import binom, chi2
from statsmodels.duration.hazard_regression import PHReg

from cardiorules.stats.cox import CoxRegression
from cardiorules.stats.survival import FollowUp
from tests.regressions import (
    HORIZON,
    KINDS,
    RULES,
    assert_effect,
    covering,
    cox,
    given,
    messy_cohort,
    rule_of,
    straight_line_effect,
)
from tests.support import condition, natural_spline, needs_material
from tests.timed_simulations import TIMED, flag_at_sites, followed, mine
from tests.workloads import public_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:cardiorules")
AT_HORIZON = TIMED | {"horizon": HORIZON}
COMPETING = AT_HORIZON | {"competing": {"column": "died", "value": 1}}


@needs_material
def test_the_framingham_values():
    frame = public_table("frmgham2.csv").filter(PERIOD=1)
    outcome = {"column": "CVD", "value": 1, "time": "TIMECVD", "horizon": 7305}
    older = [[condition("AGE", ">=", 55)]]
    diabetic = [[condition("DIABETES", "=", 1)]]

    (rule,) = given(frame, outcome, older)
    assert_effect(rule["effect"], (2.675, 2.382, 3.003), within=3e-4)
    assert (rule["survival"]["risk"], rule["survival"]["others"]) == pytest.approx((0.3772, 0.1720), abs=5e-5)
    (rule,) = given(frame, outcome | {"competing": {"column": "DEATH", "value": 1}}, older)
    assert rule["survival"]["risk"] == pytest.approx(0.3373, abs=5e-5)
    assert given(frame, outcome, diabetic)[0]["effect"]["value"] == pytest.approx(3.821, abs=5e-4)

    # The published value takes age as a straight line, and a job takes it as a curve.
    straight = (2.592, 2.042, 3.290)
    (rule,) = given(frame, outcome, diabetic, adjust_for=["AGE", "SEX"])
    assert_effect(rule["effect"], straight, within=0.02)
    plain = frame.select(age="AGE", sex="SEX", x="DIABETES", y="CVD", t="TIMECVD")
    assert_effect(rule["effect"], cox(plain, ["x", "sex"], knots=5).effect)
    regression = _regression(plain, plain.select("age", "sex").to_numpy().T)
    assert straight_line_effect(regression, plain["x"].to_numpy()) == pytest.approx(straight, abs=6e-4)


def _regression(frame, adjusters, weights=None):
    follow_up = FollowUp.of(frame["t"].to_numpy().astype(float), frame["y"].to_numpy(), HORIZON)
    weights = np.ones(len(frame)) if weights is None else weights
    return CoxRegression(
        had_event=frame["y"].to_numpy() == 1, weights=weights, adjusters=adjusters, follow_up=follow_up
    )


@pytest.mark.parametrize("kind", KINDS)
def test_hazard_ratios_are_coxs(kind):
    frame = messy_cohort(1, kind)
    crude = given(frame, TIMED, RULES)
    adjusted = given(frame, TIMED, RULES, adjust_for=["age", "sex"])
    for antecedent, one, other in zip(RULES, crude, adjusted, strict=True):
        known = covering(frame, antecedent)
        assert_effect(one["effect"], cox(known, ["x"]).effect)
        assert_effect(other["effect"], cox(known, ["x", "sex"], knots=5, knots_from=frame).effect)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_skewed_adjuster_does_not_throw_the_fit_off(seed):
    random = np.random.default_rng(seed)
    marker = random.lognormal(0, 1.2, 600)
    frame = pl.DataFrame(followed(random, 0.04 * marker, random.uniform(0, 10, 600)))
    frame = frame.with_columns(marker=marker, smoker=random.integers(0, 2, 600))
    (rule,) = given(frame, TIMED, RULES[:1], adjust_for=["marker"])
    # lifelines' own steps overshoot on some of these tables, so a general optimiser climbs statsmodels' likelihood.
    design = np.column_stack([frame["smoker"], natural_spline(marker, 4)[:, 1:]])
    model = PHReg(frame["t"].to_numpy(), design, frame["y"].to_numpy(), ties="efron")
    best = minimize(lambda at: -model.loglike(at), np.zeros(4), jac=lambda at: -model.score(at))
    assert rule["effect"]["value"] == pytest.approx(np.exp(best.x[0]), rel=1e-4)


def test_a_weight_is_so_many_copies_of_a_patient():
    frame = covering(messy_cohort(2, "ties"), RULES[0])
    weights = np.random.default_rng(0).integers(0, 4, len(frame))
    fit = _regression(frame, frame.select("x", "sex").to_numpy().T, weights.astype(float)).bare_fit()
    copies = cox(frame[np.repeat(np.arange(len(frame)), weights)], ["x", "sex"])
    assert np.exp(fit.coefficients[1]) == pytest.approx(copies.effect[0], rel=1e-4)
    assert fit.log_likelihood == pytest.approx(copies.log_likelihood, rel=1e-6)


def test_a_group_without_events_has_a_ratio_of_0_and_the_likelihoods_bound():
    frame = messy_cohort(3, "no ties").with_columns(x=(pl.int_range(pl.len()) % 40 == 0).cast(int) * (1 - pl.col("y")))
    (rule,) = given(frame, TIMED, [[condition("x", "=", 1)]])
    low, high = rule["effect"]["interval"]
    assert rule["effect"]["value"] == low == rule["survival"]["risk"] == 0

    def log_likelihood(ratio):
        hazards = np.where(frame["x"] == 1, ratio, 1.0)
        return -sum(np.log(hazards[frame["t"] >= time].sum()) for time in frame.filter(y=1)["t"])

    assert 2 * (log_likelihood(0) - log_likelihood(high)) == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_risks_and_curves_are_kaplan_and_meiers(kind):
    frame = messy_cohort(4, kind)
    for antecedent, rule in zip(RULES, given(frame, AT_HORIZON, RULES), strict=True):
        survival = rule["survival"]
        times = rule["curves"]["times"]
        sides = [(1, "covered", "risk", "interval"), (0, "others", "others", "others_interval")]
        for flag, side, risk, interval in sides:
            patients = covering(frame, antecedent).filter(x=flag)
            fitted = KaplanMeierFitter().fit(patients["t"].to_numpy(), patients["y"].to_numpy())
            assert survival[risk] == pytest.approx(1 - fitted.predict(HORIZON))
            assert survival[interval] == pytest.approx(sorted(1 - fitted.confidence_interval_.loc[:HORIZON].iloc[-1]))

            curve = rule["curves"][side]
            assert curve["at_risk"] == [(patients["t"] >= time).sum() for time in times]
            for time, drawn, expected in zip(times, curve["risk"], 1 - fitted.predict(times), strict=True):
                is_known = time <= patients["t"].max() or expected == 1
                assert drawn == (pytest.approx(expected) if is_known else None)
        assert survival["at_risk"] == rule["curves"]["covered"]["at_risk"][times.index(HORIZON)]


@pytest.mark.parametrize("seed", range(2))
def test_risks_with_a_competing_event_are_aalen_and_johansens(seed):
    frame = messy_cohort(seed, "no ties")
    for antecedent, rule in zip(RULES, given(frame, COMPETING, RULES), strict=True):
        patients = covering(frame, antecedent).filter(x=1)
        endings = np.where(patients["y"] == 1, 1, 2 * patients["died"])
        # lifelines takes seconds over the variance of a whole curve.
        endings[patients["t"] > HORIZON] = 0
        fitted = AalenJohansenFitter().fit(patients["t"].clip(0, HORIZON).to_numpy(), endings, event_of_interest=1)
        risk = fitted.cumulative_density_.iloc[-1, 0]
        power = np.exp(1.959964 * np.sqrt(fitted.variance_.iloc[-1]) / ((1 - risk) * np.log(1 - risk)))
        assert rule["survival"]["risk"] == pytest.approx(risk)
        assert rule["survival"]["interval"] == pytest.approx([1 - (1 - risk) ** power, 1 - (1 - risk) ** (1 / power)])


def test_without_censoring_the_risk_is_the_plain_share_even_with_ties_and_a_competing_event():
    frame = messy_cohort(5, "heavy ties").with_columns(died=1)
    (rule,) = given(frame, COMPETING, RULES[:1])
    patients = covering(frame, RULES[0]).filter(x=1)
    assert rule["survival"]["risk"] == pytest.approx(len(patients.filter(pl.col("t") <= HORIZON, y=1)) / len(patients))


def _log_rank_expected(frame):
    """The events that the log-rank test expects of the patients with `x`."""
    times = frame["t"].to_numpy()
    return sum(frame["x"].to_numpy()[times >= time].mean() for time in frame.filter(y=1)["t"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_rule_is_tested_on_its_share_of_the_log_rank_tests_events(kind):
    frame = covering(messy_cohort(6, kind), RULES[0])
    (rule,) = given(frame, TIMED, RULES[:1])
    expected = _log_rank_expected(frame)
    events = frame["y"].sum()
    tested = rule["significance"]
    assert tested["expected_events"] == pytest.approx(expected)
    assert tested["p_value"] == pytest.approx(
        binom.sf(rule["counts"]["n11"] - 1, events, expected / events), abs=0, rel=1e-6
    )
    sides = [frame.filter(x=flag) for flag in (0, 1)]
    log_rank = logrank_test(*(side["t"].to_numpy() for side in sides), *(side["y"].to_numpy() for side in sides))
    assert tested["chi_square"] <= log_rank.test_statistic


def test_a_rule_is_tested_against_each_subrule_on_expected_events():
    frame = messy_cohort(7, "ties").drop_nulls()
    pair = [condition("smoker", "=", 1), condition("sex", "=", 1)]
    (rule,) = given(frame, TIMED, [pair])
    inside = _log_rank_expected(covering(frame, pair))
    p_values = []
    for kept in pair:
        shorter = covering(frame, [kept])
        events = shorter.filter(x=1)["y"].sum()
        p_values.append(binom.sf(rule["counts"]["n11"] - 1, events, inside / _log_rank_expected(shorter)))
    assert rule["significance"]["p_productive"] == pytest.approx(max(p_values))


def test_early_and_late_ratios_and_their_test():
    frame = flag_at_sites(0, 1500, timed=True, late_ratio=0.5)
    hazards = given(frame, TIMED, [[condition("x", "=", 1)]])[0]["curves"]["hazards"]
    split = frame.filter(y=1)["t"].quantile(0.5, "lower")
    early = frame.with_columns(y=pl.col("y") * (pl.col("t") <= split), period=0)
    late = frame.filter(pl.col("t") > split).with_columns(period=1)
    fits = [cox(period, ["x"]) for period in (early, late)]
    together = cox(pl.concat([early, late]), ["x"], strata="period")

    assert hazards["split"] == pytest.approx(split, rel=0.005)
    assert_effect(hazards["early"], fits[0].effect)
    assert_effect(hazards["late"], fits[1].effect)
    statistic = 2 * (sum(fit.log_likelihood for fit in fits) - together.log_likelihood)
    assert hazards["p_value"] == pytest.approx(chi2.sf(statistic, 1), rel=1e-3, abs=0)
    assert hazards["far_from_proportional"]


def test_strata_and_their_test():
    frame = flag_at_sites(1, 900, timed=True)
    strata = given(frame, AT_HORIZON, [[condition("x", "=", 1)]], by="site")[0]["strata"]
    apart = 0
    for item in strata["items"]:
        site = frame.filter(site=item["value"])
        fit = cox(site, ["x"])
        apart += fit.log_likelihood
        assert_effect(item["effect"], fit.effect)
        covered = site.filter(x=1)
        assert item["counts"]["n11"] == covered["y"].sum()
        fitted = KaplanMeierFitter().fit(covered["t"].to_numpy(), covered["y"].to_numpy())
        assert item["survival"]["risk"] == pytest.approx(1 - fitted.predict(HORIZON))
    statistic = 2 * (apart - cox(frame, ["x"], strata="site").log_likelihood)
    assert strata["p_heterogeneity"] == pytest.approx(chi2.sf(statistic, 3), rel=1e-3)


def test_a_findings_independent_effect_is_given_the_others_and_the_adjusters():
    frame = messy_cohort(8, "ties").drop("lab")
    rules = mine(frame, TIMED, adjust_for=["age"]).to_records()
    for name, other in (("smoker", "sex"), ("sex", "smoker")):
        finding = rule_of(rules, name)["finding"]
        assert_effect(finding["independent_effect"], cox(frame, [name, other], knots=5).effect, within=1e-3)


def test_a_composite_ends_at_its_first_event():
    rows = [
        # Infarct, its time, stroke, its time; and the composite's event and time.
        (1, 2.0, 1, 1.0, 1, 1.0),
        (1, 3.0, 0, 1.0, 1, 3.0),
        (0, 6.0, 0, 5.0, 0, 5.0),
        (None, None, 1, 2.5, 1, 2.5),
        (None, None, 0, 7.0, None, None),
        (0, None, 0, 7.0, None, None),
        (0, 9.0, 1, 8.0, 1, 8.0),
    ]
    frame = pl.DataFrame(rows * 40, ["mi", "mi_t", "stroke", "stroke_t", "y", "t"], orient="row")
    frame = frame.with_columns(x=pl.Series(np.random.default_rng(0).integers(0, 2, len(frame))))
    parts = [{"column": name, "value": 1} for name in ("mi", "stroke")]
    outcome = {"any": parts, "time": ["mi_t", "stroke_t"], "horizon": HORIZON}
    (composite,) = given(frame.drop("y", "t"), outcome, [[condition("x", "=", 1)]])
    (spelt_out,) = given(frame.select("x", "y", "t"), AT_HORIZON, [[condition("x", "=", 1)]])
    for part in ("counts", "effect", "survival", "significance"):
        assert composite[part] == spelt_out[part]
