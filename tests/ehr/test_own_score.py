"""A single patient under a rule set whose risks rest on assumptions, or whose rules test the score."""

import polars as pl
import pytest

from tests.ehr.patients import about, diagnosis, hook_call, man
from tests.ehr.test_matching import CHD, antecedent_texts, given, match
from tests.engine.test_concepts import FRIEDEWALD
from tests.engine.test_risk import MAN, mg
from tests.support import condition

OLD = [condition("age", ">=", 55)]
UNREAD = about("MedicationRequest", status="active", intent="order", medicationReference={"reference": "Medication/x"})


def score_is(op, value):
    return condition("framingham_risk", op, value)


def publish(api, ruleset, *conditions, status=None):
    body = {"ruleset_id": ruleset["id"], "population": {"description": "At risk", "conditions": list(conditions)}}
    return api.call("PUT", "/v1/publications/risky", body, status)


def test_a_constant_shows_everywhere_and_stands_in_for_no_record(local, cohort):
    dataset = local.upload(cohort.drop("treated_bp", "hdl"))
    concepts = {"treated_bp": {"value": False}}
    ruleset = given(local, dataset, OLD, concepts=concepts)
    (assumption,) = ruleset["framingham"]["assumptions"]
    in_words = assumption.replace("treated_bp", "Blood-pressure treatment")
    assert in_words in local.get(f"/v1/rulesets/{ruleset['id']}/report").decode()
    rule = {"antecedent": OLD, "consequent": [condition("chd", "=", 1)]}
    scores = local.post("/v1/rule-scores", {"dataset_id": dataset["id"], "rules": [rule], "concepts": concepts})
    assert scores["items"][0]["risk_assumptions"] == [assumption]

    man = {name: MAN[name] for name in ("sex", "age", "sbp", "smoker", "diabetes", "bmi")}
    answers = match(local, ruleset, man, man | {"treated_bp": False}, man | {"treated_bp": True})
    unknown, untreated, treated = (answer["framingham"] for answer in answers)
    assert (unknown["risk"], unknown["reasons"][0]["field"]) == (None, "treated_bp")
    assert untreated["risk"] < treated["risk"]
    assert f"In the rules' mean risks, {assumption}" in treated["assumptions"]


def test_a_record_keeps_its_own_value_where_a_constant_overruled_the_column(local, cohort):
    ruleset = given(local, cohort, OLD, concepts={"diabetes": {"value": True}})
    (answer,) = match(local, ruleset, MAN)
    assert answer["framingham"]["risk"] == pytest.approx(0.135, abs=5e-4)


def test_a_constant_does_not_follow_the_findings_to_another_table(local, cohort):
    without = cohort.drop("treated_bp", "hdl")
    first = local.mine(without, max_conditions=1, resamples=0, concepts={"treated_bp": {"value": False}}, **CHD)
    again = local.mine(without.tail(1500), algorithm="given", from_ruleset=first["id"])
    assert (first["framingham"]["model"], again["framingham"]["model"]) == ("dagostino2008_bmi", None)


def test_a_stored_dataset_keeps_its_stated_units(local, cohort):
    header, rows = cohort.select("chd", "age", tg=pl.col("sbp") / 100).write_csv().split("\n", 1)
    ruleset = given(local, local.upload(f"{header}\n,years,g/L\n{rows}".encode()), OLD)
    assert ruleset["concepts"]["triglycerides"] == {"column": "tg", "unit": "g/L"}


def test_a_records_inputs_are_worked_out_as_the_tables_were(local, cohort):
    frame = cohort.with_columns(ldl=pl.col("total_cholesterol") - 70, tg=pl.col("sbp"), cigsPerDay=pl.col("smoker") * 9)
    frame = frame.with_columns(pl.col("cigsPerDay") * (1 + pl.int_range(pl.len()) % 3))
    ruleset = given(local, frame.drop("total_cholesterol", "smoker"), OLD, concepts=FRIEDEWALD)
    parts = {name: MAN[name] for name in ("sex", "age", "sbp", "diabetes", "treated_bp", "hdl")}
    parts |= {"ldl": 133, "tg": 150, "cigsPerDay": 0}
    answers = match(local, ruleset, parts, parts | {"tg": 450}, parts | {"total_cholesterol": mg(213), "tg": 300})
    estimated, beyond, measured = (answer["framingham"] for answer in answers)
    assert (estimated["risk"], beyond["risk"]) == (pytest.approx(0.135, abs=5e-4), None)
    assert measured["risk"] == pytest.approx(estimated["risk"])
    for risk, is_estimated in ((estimated, True), (measured, False)):
        assert any(text.startswith("total_cholesterol is estimated") for text in risk["assumptions"]) == is_estimated


def test_a_bare_age_is_not_read_as_days(local, cohort):
    days = {"age": {"column": "age", "unit": "days"}}
    frame = cohort.with_columns(pl.col("age") * 365.25)
    ruleset = given(local, frame, [condition("age", "<", 20088)], concepts=days)
    ages = [60, 15000, {"value": 55, "unit": "years"}]
    bare, young, old = match(local, ruleset, *({"age": age} for age in ages), stage="tested")
    assert (bare["unusable"], bare["totals"]["undecided"]) == ({"age": "needs a unit"}, 1)
    assert (young["totals"]["matched"], old["totals"]) == (1, {"matched": 0, "undecided": 0})


def test_a_records_concept_is_read_even_where_its_column_was_the_outcome(local, cohort):
    ruleset = local.mine(cohort, outcome={"column": "diabetes", "value": 1}, max_conditions=1, review=False)
    (answer,) = match(local, ruleset, MAN)
    assert answer["framingham"]["risk"] == pytest.approx(0.135, abs=5e-4)


def test_a_rule_on_the_score_is_judged_by_the_records_own(local, cohort):
    rules = [score_is(">=", 0.1)], [score_is("<", 0.1)]
    ruleset = given(local, cohort, *rules, include=["framingham_risk"])
    records = [MAN, MAN | {"age": 35}, MAN | {"hdl": None}, MAN | {"prior_cvd": True}]
    higher, lower, *unscored = match(local, ruleset, *records, stage="tested")
    assert antecedent_texts(higher["matched"]) == {"framingham_risk >= 0.1"}
    assert antecedent_texts(lower["matched"]) == {"framingham_risk < 0.1"}
    for answer in unscored:
        assert [rule["missing"] for rule in answer["undecided"]] == [["framingham_risk"]] * 2
    assert "Send its inputs" in match(local, ruleset, {"framingham_risk": 0.3}, status=422)["detail"]


def test_a_population_on_the_score(local, cohort):
    ruleset = given(local, cohort, OLD, risk_model="dagostino2008_bmi")
    for refused in (score_is(">=", 15), score_is("=", 0.15), score_is(">=", "high")):
        publish(local, ruleset, refused, status=422)
    publication = publish(local, ruleset, score_is(">=", 0.15))
    assert ("bmi" in publication["concepts"], publication["warnings"]) == (True, [])
    # He has 15.9% by this model, and 13.5% by the preferred one.
    records = [MAN, MAN | {"age": 40}, MAN | {"bmi": None}]
    answers = local.post("/v1/publications/risky/matches", {"records": records})["items"]
    assert [answer["eligible"] for answer in answers] == [True, False, None]

    publish(local, given(local, cohort.drop("sbp"), OLD), score_is(">=", 0.15), status=422)


def test_a_charts_bounds_decide_what_they_can(local, cohort):
    thresholds = [0.1, 0.15, 0.5]
    ruleset = given(local, cohort, *([score_is(">=", risk)] for risk in thresholds), include=["framingham_risk"])
    publish(local, ruleset)

    def judged(record):
        (card,) = local.post("/cds-services/risky", hook_call(local, "risky", record))["cards"]
        fitting, _, undecided = card["detail"].partition("undecided without")
        assert "not read from charts" not in undecided
        return [[risk for risk in thresholds if f"of {risk:.0%} or more" in part] for part in (fitting, undecided)]

    assert judged(man()) == [[0.1], []]
    # An unread medicine leaves him between 13.5% and what treatment or diabetes would give.
    assert judged(man(UNREAD)) == [[0.1], [0.15]]
    # An unread diagnosis may be established disease, for which there is no upper bound.
    assert judged(man(diagnosis("X1", system="urn:local"))) == [[0.1], [0.15, 0.5]]
    assert judged(man(without=["hdl"])) == [[], thresholds]
