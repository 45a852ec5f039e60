import csv

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError, mine
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import read_patient, score_patients
from tests.support import expression, needs_material
from tests.workloads import MATERIAL, public_table


def mg(value):
    return {"value": value, "unit": "mg/dL"}


MAN = {"sex": "male", "age": 55, "sbp": 140, "dbp": 85, "treated_bp": False, "smoker": False, "diabetes": False}
MAN |= {"total_cholesterol": mg(213), "hdl": mg(50), "ldl": mg(135), "bmi": 28, "race": "white"}
CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "max_conditions": 2}


def score(model=None, years=10, **changes):
    return score_patients([read_patient(MAN | changes, "patient")], model, years)[0]


@needs_material
def test_every_verified_case():
    with (MATERIAL / "reference/framingham-cases.csv").open() as file:
        cases = [case for case in csv.DictReader(file) if "unverified" not in case["kind"]]
    assert {case["model"] for case in cases} == MODELS.keys()
    for case in cases:
        patient = {name: case[name] or None for name in ("sex", "race")}
        patient |= {name: float(case[name]) for name in ("age", "sbp", "dbp", "bmi") if case[name]}
        lipids = {"total_cholesterol": "tc", "hdl": "hdl", "ldl": "ldl"}
        patient |= {name: mg(float(case[own])) for name, own in lipids.items() if case[own]}
        flags = {"treated_bp": "treated", "smoker": "smoker", "diabetes": "diabetes", "lvh": "lvh"}
        patient |= {name: case[own] == "1" for name, own in flags.items() if case[own]}
        (answer,) = score_patients([read_patient(patient, "")], case["model"], float(case["years"]))
        assert answer["risk"] == pytest.approx(float(case["expected_risk"]), abs=float(case["tolerance"])), case


def test_published_examples():
    woman = {"sex": "female", "age": 61, "total_cholesterol": mg(180), "hdl": mg(47), "sbp": 124, "smoker": True}
    assert score("dagostino2008_lipid", **woman)["risk"] == pytest.approx(0.1048, abs=1e-4)
    smoker = {"total_cholesterol": mg(250), "hdl": mg(39), "sbp": 146, "dbp": 88, "smoker": True}
    assert score("wilson1998_tc", **smoker)["risk"] == pytest.approx(0.3336, abs=1e-4)
    assert score("pce2013", sbp=120)["risk"] == pytest.approx(0.0538, abs=1e-4)


def test_millimoles_are_converted():
    lipids = {"total_cholesterol": {"value": 6.0, "unit": "mmol/L"}, "hdl": {"value": 1.19, "unit": "mmol/l"}}
    answer = score(smoker=True, **lipids)
    assert (round(answer["risk"], 3), answer["band"], answer["model"]) == (0.283, "high", "dagostino2008_lipid")


@pytest.mark.parametrize(
    ("model", "changes", "field", "words"),
    [
        (None, {"age": 28}, "age", "30 to 74"),
        (None, {"age": 75}, "age", "30 to 74"),
        ("dagostino2008_lipid", {"total_cholesterol": mg(5.2)}, "total_cholesterol", "40 to 1000 mg/dL"),
        (None, {"sbp": 999}, "sbp", "50 to 300"),
        (None, {"smoker": None}, "smoker", "needs smoker"),
        (None, {"sex": "unknown"}, "sex", "needs sex"),
        (None, {"prior_cvd": True}, "prior_cvd", "first event"),
        ("atp3_hard_chd", {"diabetes": True}, "diabetes", "does not apply"),
    ],
)
def test_no_score_comes_with_its_reason(model, changes, field, words):
    answer = score(model, **changes)
    assert (answer["risk"], answer["band"], [reason["field"] for reason in answer["reasons"]]) == (None, None, [field])
    assert words in answer["reasons"][0]["message"]


def test_a_lipid_needs_its_unit():
    with pytest.raises(InputError, match="unit"):
        score(hdl=1.2)


def test_an_impossible_value_is_not_passed_over_in_silence():
    answer = score(total_cholesterol=mg(5.2))
    assert (answer["risk"], answer["reasons"][0]["field"]) == (None, "total_cholesterol")
    assert score(total_cholesterol=None, ldl=None)["model"] == "dagostino2008_bmi"


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sex", ["male", "female"])
def test_each_input_moves_the_risk_its_own_way(model, sex):
    worse = {"age": 60, "sbp": 165, "dbp": 102, "bmi": 34, "total_cholesterol": mg(290), "hdl": mg(33), "ldl": mg(195)}
    worse |= dict.fromkeys(["smoker", "diabetes", "treated_bp", "lvh"], True)
    base = score(model, sex=sex)["risk"]
    for concept in worse.keys() - {*MODELS[model].excludes, *MODELS[model].assumed_absent}:
        changed = score(model, sex=sex, **{concept: worse[concept]})["risk"]
        assert changed > base if concept in MODELS[model].inputs else changed == base, concept


def test_bands_exist_only_where_a_guideline_gives_them():
    assert score("anderson1991_cvd", years=5)["band"] is None
    assert score("anderson1991_cvd_death")["band"] is None
    assert MODELS["wilson1998_tc"].bands(10).of(np.array([0.0999, 0.1, 0.2])).tolist() == [0, 1, 2]
    assert score_patients([read_patient(MAN, "")], None, 10, [0.05, 0.1])[0]["band"] == "high"


@pytest.mark.parametrize("algorithm", [CHD, {"algorithm": "c45", "outcome": CHD["outcome"], "holdout": 0}])
def test_a_rules_risk_is_the_mean_of_its_patients_own(cohort, algorithm):
    frame = cohort.with_columns(prior_cvd=(pl.int_range(pl.len()) % 9 == 0), age=pl.col("age") + 3)
    records = frame.select(
        "sex", "age", "sbp", "treated_bp", "smoker", "diabetes", "total_cholesterol", "hdl"
    ).to_dicts()
    patients = [read_patient(r | {name: mg(r[name]) for name in ("total_cholesterol", "hdl")}, "") for r in records]
    risks = pl.Series([answer["risk"] for answer in score_patients(patients, "dagostino2008_lipid")])
    rules = mine(frame, algorithm).to_records(25)
    assert rules
    for rule in rules:
        covered = frame.with_columns(risk=risks).filter(expression(rule["antecedent"])).drop_nulls("risk")
        found = rule["framingham"]
        assert found["mean_risk"] == pytest.approx(covered["risk"].mean())
        assert (found["patients_scored"], found["patients_with_prior_event"]) == (
            len(covered),
            covered["prior_cvd"].sum(),
        )


def test_the_model_is_the_first_that_scores_nearly_as_many_as_the_best(cohort):
    def model_with(share):
        frame = cohort.with_columns(hdl=pl.when(pl.int_range(pl.len()) < share * len(cohort)).then(50))
        return mine(frame, CHD).summary["framingham"]["model"]

    assert (model_with(0.9), model_with(0.89)) == ("dagostino2008_lipid", "dagostino2008_bmi")


def test_a_numeric_sex_is_never_guessed(cohort):
    coded = cohort.with_columns(pl.col("sex").replace_strict({"male": 2, "female": 1}))
    risk = mine(coded, CHD).summary["framingham"]
    assert risk["model"] is None
    assert '{"sex": {"column": "sex", "male": "<male code>", "female": "<female code>"}}' in risk["reason"]
    mapped = mine(coded, CHD | {"concepts": {"sex": {"column": "sex", "male": 2, "female": 1}}})
    assert mapped.summary["framingham"] == mine(cohort, CHD).summary["framingham"]


def test_a_column_in_millimoles_gives_the_same_risks(cohort):
    converted = cohort.with_columns(pl.col("total_cholesterol", "hdl") / 38.67).rename({"hdl": "HDL-C (mmol/L)"})
    ours, theirs = (mine(frame, CHD).summary["framingham"] for frame in (converted, cohort))
    assert ours["mean_risk"] == pytest.approx(theirs["mean_risk"])
    with pytest.raises(InputError, match="not possible in mg/dL"):
        mine(converted, CHD | {"concepts": {"hdl": {"column": "HDL-C (mmol/L)", "unit": "mg/dL"}}})


@needs_material
def test_the_framingham_table_needs_no_mapping():
    rules = mine(public_table("framingham.csv"), {"algorithm": "apriori", "outcome": {"column": "TenYearCHD"}})
    assert rules.summary["framingham"]["model"] == "dagostino2008_bmi"
    events = rules.to_frame().filter(pl.col("consequent") == "TenYearCHD = 1")
    assert (events["stage"] == "shortlist").any()
    assert events["mean_risk"].is_between(0, 1).fill_null(False).all()
