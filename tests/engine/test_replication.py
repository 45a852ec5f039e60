"""`from_ruleset`: the verdicts on findings, and the study that they are tested in."""

import json

import numpy as np
import polars as pl
import pytest

import cardiorules
from cardiorules import InputError
from cardiorules.readers import read_table
from tests.retests import TRUTH, Y, again, findings, mine, patients, stored_first, verdicts, warned
from tests.support import condition, needs_material, recount
from tests.workloads import MATERIAL


@pytest.fixture(scope="module")
def first():
    return stored_first()


@pytest.fixture(scope="module")
def timed_first():
    return mine(patients(0, timed=True), outcome=Y | {"time": "days", "horizon": 1826}, adjust_for=["age"])


def test_true_findings_replicate_and_stand_beside_the_first_figures(first):
    frame = patients(1)
    new = again(frame, first)
    listed = new.summary["replication"]["findings"]
    shortlist = first.to_records(first.summary["funnel"]["shortlist"])
    assert verdicts(new) == dict.fromkeys(["male", "totChol", "marker", "pain"], "replicated")
    assert [one["first"]["id"] for one in listed] == [rule["id"] for rule in shortlist]
    for one, before, after in zip(listed, shortlist, new.to_records(), strict=True):
        assert one["first"]["independent_effect"] == before["finding"]["independent_effect"]
        assert one["new"]["counts"] == after["counts"] == recount(frame, after)
        assert one["new"]["trend"] == after["finding"]["trend"]
        assert after["replication"]["reason"] == one["reason"]
        assert after["finding"]["rate_in_new_patients"]["value"] == pytest.approx(one["new"]["rate"])
    assert new.summary["replication"]["in_new_patients"]
    assert new.to_frame()["verdict"].to_list() == ["replicated"] * 4
    assert again(frame, first, **new.summary["spec"]).summary == new.summary
    assert set(verdicts(again(patients(2), new)).values()) == {"replicated"}


def test_effects_agree_with_statsmodels(first):
    import statsmodels.api as sm

    frame = patients(1)
    new = findings(again(frame, first))
    lines = [frame[name].clip(*frame[name].quantile([0.01, 0.99], "nearest")) for name in ("totChol", "marker")]
    design = sm.add_constant(np.column_stack([frame["male"], frame["pain"] == "typical", *lines]).astype(float))
    fit = sm.Logit(frame["y"].to_numpy(), design).fit(disp=0)
    assert new["male"]["new"]["independent_effect"]["interval"] == pytest.approx(np.exp(fit.conf_int()[1]), rel=2e-3)
    trend = new["totChol"]["new"]["trend"]
    assert trend["value"] == pytest.approx(np.exp(fit.params[3] * trend["step"]), rel=2e-3)


def test_each_way_of_failing_has_its_verdict_and_no_stage(first):
    new = again(patients(3, 12_000, male=0, marker=-0.4, chol=0.15).drop("pain"), first)
    expected = {"male": "not-replicated", "marker": "reversed", "totChol": "weaker", "pain": "not-testable"}
    assert verdicts(new) == expected
    assert findings(new)["pain"]["new"] is None
    assert findings(new)["marker"]["new"]["trend"]["value"] < 1
    stages = {
        rule["replication"]["verdict"]: (rule["stage"], rule["significance"]["significant"])
        for rule in new.to_records()
    }
    assert stages == {"weaker": ("shortlist", True), "not-replicated": ("tested", False), "reversed": ("tested", False)}
    assert set(verdicts(again(patients(4, 40), first)).values()) == {"inconclusive"}


def test_a_finding_that_only_follows_another_does_not_replicate(first):
    frame = patients(5, 8000, pain=0)
    follows = np.where(
        np.random.default_rng(0).random(len(frame)) < 0.1 + 0.7 * frame["male"].to_numpy(), "typical", "vague"
    )
    new = again(frame.with_columns(pain=follows), first)
    assert findings(new)["pain"]["new"]["effect"]["interval"][0] > 1.3
    assert verdicts(new)["pain"] == "not-replicated"
    assert new.to_records()[-1]["significance"]["significant"] is False


@pytest.mark.parametrize("rows", [60, 600])
def test_findings_replicate_by_chance_at_most_alpha_and_true_ones_are_not_called_failures(first, rows):
    no_effects = dict.fromkeys(TRUTH, 0)
    held = [again(patients(seed, rows, **no_effects), first).summary["funnel"]["shortlist"] for seed in range(100, 160)]
    assert np.count_nonzero(held) <= 6
    true = [verdict for seed in range(200, 215) for verdict in verdicts(again(patients(seed, rows), first)).values()]
    assert true.count("replicated") + true.count("inconclusive") >= 0.95 * len(true)


def test_findings_that_cover_nobody_or_everybody_stay_listed(first):
    frame = patients(1)
    women = again(frame.filter(pl.col("pain") != "typical", male=0), first)
    assert [verdicts(women)[name] for name in ("male", "pain")] == ["covers-nobody"] * 2
    assert women.summary["funnel"] == {"tested": 4, "significant": 2, "productive": 2, "shortlist": 2}
    assert (
        verdicts(again(frame.filter(male=0).drop("male").with_columns(sex=pl.lit("F")), first))["male"]
        == "covers-nobody"
    )
    men = findings(again(frame.filter(male=1), first))["male"]
    assert (men["verdict"], men["new"]["independent_effect"]) == ("not-testable", None)


def test_the_mined_patients_are_recognised_in_any_order_and_among_others(first):
    shuffled = patients(0).sample(fraction=1, shuffle=True, seed=1).with_columns(pl.col("totChol") / 38.67)
    assert "same-patients" in warned(again(shuffled, first))
    assert "same-patients" in warned(again(patients(0).head(2995), first))
    assert "same-patients" not in warned(again(patients(1).head(2995), first))
    frame = patients(6, 6000)
    younger = mine(frame, where=[condition("age", "<", 55)], holdout=0.3)
    assert not again(frame, younger, where=[]).summary["replication"]["in_new_patients"]
    assert again(frame, younger, where=[condition("age", ">=", 55)]).summary["replication"]["in_new_patients"]


def test_the_study_is_carried_over_unless_the_job_states_its_own():
    study = {"where": [condition("totChol", "<", 300)], "adjust_for": ["male"], "missing": "absent"}
    first = mine(patients(0), **study)
    frame = patients(1).rename({"totChol": "chol"}).with_columns(pl.col("chol") / 38.67, y=pl.col("y") == 1)
    frame = frame.with_columns(sex=pl.col("male").replace_strict({1: "M", 0: "F"})).drop("male")
    summary = again(frame, first).summary
    assert summary["cohort"]["mined"] == (patients(1)["totChol"] < 300).sum()
    spec = summary["spec"]
    assert (spec["outcome"]["value"], spec["adjust_for"], spec["missing"]) == (True, ["sex"], "absent")
    own = again(frame, first, where=[], adjust_for=[], missing="keep")
    assert (own.summary["cohort"]["mined"], own.summary["spec"]["missing"]) == (len(frame), "keep")
    assert "effects-not-comparable" in warned(own)
    for column, option in {"y": "outcome", "chol": "where", "sex": "adjust_for"}.items():
        with pytest.raises(InputError, match="cannot be carried over") as raised:
            again(frame.drop(column), first)
        assert raised.value.field == option


def test_an_outcome_stated_from_its_other_side_does_not_turn_the_findings_round(first):
    frame = patients(1)
    spared = mine(patients(0), outcome={"column": "y", "value": 0})
    every_class = mine(patients(0), outcome={"column": "y"})
    for earlier in (first, spared, every_class):
        for outcome in (Y, {"column": "y", "value": 0}, {"column": "y"}, condition("y", ">", 0)):
            assert set(verdicts(again(frame, earlier, outcome=outcome)).values()) == {"replicated"}
    other = again(frame.rename({"y": "mi"}), first, outcome={"column": "mi"})
    assert set(verdicts(other).values()) == {"replicated"}
    assert "other-outcome" in warned(other)


def test_follow_up_is_carried_over_and_its_unit_is_never_guessed(timed_first):
    frame = patients(1, timed=True)
    new = again(frame, timed_first)
    assert set(verdicts(new).values()) == {"replicated"}
    male = findings(new)["male"]["new"]
    assert (male["survival"]["horizon"], male["rate"]) == (1826, male["survival"]["risk"])

    in_years = frame.with_columns(pl.col("days") / 365.2)
    unconverted = again(in_years, timed_first)
    assert "other-horizon" in warned(unconverted)
    assert findings(unconverted)["male"]["new"]["effect"]["value"] == pytest.approx(male["effect"]["value"])
    converted = again(in_years, timed_first, column_map={"days": {"column": "days", "factor": 1 / 365.2}})
    assert findings(converted)["male"]["new"]["survival"] == male["survival"] | {"horizon": 5}
    assert "other-horizon" not in warned(converted)


def test_an_odds_ratio_is_not_set_against_a_hazard_ratio(timed_first):
    frame = patients(3, 12_000, male=0.35)
    with pytest.raises(InputError, match="no column for 'days'"):
        again(frame, timed_first)
    new = again(frame, timed_first, outcome=Y)
    male = findings(new)["male"]
    assert [male[side]["effect"]["measure"] for side in ("first", "new")] == ["hazard_ratio", "odds_ratio"]
    assert (male["verdict"], new.summary["replication"]["comparable_effects"]) == ("replicated", False)
    assert verdicts(again(patients(3, 12_000, timed=True, male=0.35), timed_first))["male"] == "weaker"


@pytest.mark.parametrize(
    "spec",
    [
        {"algorithm": "c45", "max_conditions": None},
        {"algorithm": "subgroups", "direction": "both"},
        {"algorithm": "subgroups", "direction": "down", "outcome": Y | {"time": "days"}},
        {"binning": "intervals", "missing": "drop"},
        {"outcome": {"column": "pain"}, "include": ["y"]},
        {"outcome": {"any": [condition("y", "=", 1), condition("age", ">", 72)]}, "by": "male"},
        {"outcome": None, "include": ["male", "y", "pain"]},
    ],
)
def test_findings_of_every_kind_are_retested_and_their_rules_can_be_given(spec):
    is_timed = "time" in (spec.get("outcome") or {})
    first = mine(patients(0, 5000, is_timed), **spec)
    frame = patients(1, 5000, is_timed)
    assert set(verdicts(again(frame, first)).values()) == {"replicated"}

    rules = json.loads(json.dumps(first.to_records(40)))
    for outcome in ({}, {"outcome": first.summary["spec"]["outcome"]}):
        given = cardiorules.mine(frame, {"algorithm": "given", "rules": rules, "resamples": 0} | outcome)
        assert {rule["id"] for rule in given.to_records()} == {rule["id"] for rule in rules}


def test_a_consequent_that_is_a_condition_becomes_the_outcome():
    rule = {"antecedent": [condition("male", "=", 1)], "consequent": [condition("y", ">", 0)]}
    (given,) = cardiorules.mine(patients(1), {"algorithm": "given", "rules": [rule]}).to_records()
    assert given["effect"]["value"] == given["measures"]["odds_ratio"]


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"holdout": 0.5}, "holdout"),
        ({"min_patients": 10}, "min_patients"),
        ({"correction": "permutation"}, "correction"),
        ({"rules": [{"antecedent": [condition("male", "=", 1)]}]}, "rules"),
        ({"column_map": {"mle": "male"}}, "column_map"),
        ({"column_map": {"male": "sex"}}, "column_map.male"),
        ({"column_map": {"male": {"column": "pain", "factor": 2}}}, "column_map.male.factor"),
        ({"column_map": {"male": {"column": "pain", "values": {"1": "typicl"}}}}, "column_map.male.values"),
        ({"column_map": dict.fromkeys(["male", "totChol", "marker", "pain"])}, "from_ruleset"),
    ],
)
def test_what_cannot_work_is_refused_by_name(first, spec, field):
    with pytest.raises(InputError) as raised:
        again(patients(1, 200), first, **spec)
    assert raised.value.field == field


@needs_material
def test_framingham_findings_hold_under_the_teaching_tables_names():
    def table(name):
        return read_table((MATERIAL / "data" / name).read_bytes())

    first = mine(table("framingham.csv"), outcome={"column": "TenYearCHD", "value": 1})
    new = again(
        table("frmgham2.csv"),
        first,
        outcome={"column": "ANYCHD", "time": "TIMECHD"},
        where=[condition("PERIOD", "=", 1), condition("PREVCHD", "=", 0)],
        concepts={"sex": {"column": "SEX", "male": 1, "female": 2}},
        column_map={"cigsPerDay": "CIGPDAY"},
    )
    assert verdicts(new) == dict.fromkeys(["age", "sysBP", "cigsPerDay", "glucose", "male"], "replicated")
    assert "same-patients" in warned(new)
