"""Rules in clinical words, alone and on cards."""

import polars as pl
import pytest

from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.results.phrases import conditions_in_words
from cardiorules.results.wording.numbers import as_opening
from cardiorules.rules.conditions import Condition
from cardiorules.tables.mapping import Binding
from tests.ehr.patients import man, observed, pressure, smoking
from tests.ehr.test_cds import cards
from tests.ehr.test_fhir import TODAY
from tests.ehr.test_matching import CHD, given, publish
from tests.support import condition

VOCABULARY = Vocabulary(
    levels={
        **dict.fromkeys(["BPMeds", "prevalentStroke", "dm", "family_history", "gender"], (0, 1)),
        "sex": (1, 2),
        "smoking": ("current", "former", "never", "unknown"),
        "cp": (1, 2, 3, 4),
        "thal": ("fixed", "normal", "reversible"),
    },
    numeric=[],
    baskets=["drugs"],
    hierarchy={},
    linked={"visits": ["visits.age", "visits.ward"]},
    bindings=[
        Binding("sbp", "sysBP", "mmHg"),
        Binding("age", "age", "years"),
        Binding("total_cholesterol", "chol", "mmol/L"),
        Binding("sex", "sex", true=(1,), false=(2,)),
        Binding("treated_bp", "BPMeds", true=(1,), false=(0,)),
        Binding("diabetes", "dm", true=(0,), false=(1,)),
        Binding("prior_cvd", "prevalentStroke", true=(1,), false=(0,)),
        Binding("smoker", "smoking", true=("current",), false=("former", "never")),
    ],
    risk_model=None,
    risk_years=10,
    risk_bands=None,
)
OLD_AT_A_VISIT = (Condition("visits.age", ">", 70), Condition("visits.ward", "=", "CCU"))


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        (
            [("smoking", "=", "current"), ("sysBP", ">=", 160)],
            "Current smoker, and systolic pressure of 160 mmHg or more",
        ),
        ([("sex", "=", 2), ("dm", "=", 0), ("age", "<", 55)], "Female, diabetes, and age under 55 years"),
        ([("sex", "<=", 1.5)], "Male"),
        ([("sex", "!=", 1)], "Female"),
        ([("dm", ">", 0)], "No diabetes"),
        ([("BPMeds", "<=", 0)], "Not on blood-pressure treatment"),
        ([("smoking", "in", ("former", "never"))], "Not a current smoker"),
        ([("smoking", "=", "former")], "Smoking: former"),
        ([("smoking", "!=", "current")], "Smoking other than current"),
        ([("prevalentStroke", "=", 0)], "Prevalent stroke: no"),
        ([("chol", ">=", 6.2)], "Total cholesterol of 6.2 mmol/L (239.8 mg/dL) or more"),
        ([("chol", "in_range", (5, 6))], "Total cholesterol of 5 to under 6 mmol/L (193.4 to 232 mg/dL)"),
        ([("age", ">=", 45), ("age", "<", 55)], "Age of 45 to under 55 years"),
        ([("age", ">", 45), ("age", "<=", 55)], "Age over 45 up to 55 years"),
        ([("age", "=", 60)], "Age of 60 years"),
        ([("family_history", ">", 0)], "Family history: yes"),
        ([("gender", "=", 1)], "Gender recorded as 1"),
        ([("cp", "in", (3, 4))], "cp recorded as 3 or 4"),
        ([("thal", "in", ("fixed", "reversible"))], "Thal: fixed or reversible"),
        ([("cigsPerDay", ">", 20), ("HbA1c", "<=", 6.5)], "Cigs per day over 20, and HbA1c of 6.5 or less"),
        ([("eGFR", "<", 60)], "eGFR under 60"),
        ([("drugs", "contains", "aspirin")], "Drugs including aspirin"),
        ([("visits", "exists", OLD_AT_A_VISIT)], "A record in visits with (age over 70, and ward: CCU)"),
        ([("dm", "any", (Condition("dm", "=", 0), Condition("age", ">", 70)))], "Diabetes, or age over 70 years"),
        ([], "Any patient"),
    ],
)
def test_conditions_in_words(conditions, words):
    assert as_opening(conditions_in_words([Condition(*parts) for parts in conditions], VOCABULARY)) == words


def test_a_card_says_its_rules_in_words(local, cohort):
    fitting = [condition("smoker", "=", 1), condition("sbp", ">=", 130)]
    ruleset = given(local, cohort, fitting, [condition("family_history", "=", 1)], correction="none")
    record = man(smoking("449868002", TODAY), pressure(170, day=TODAY))
    publish(local, ruleset, outcome="coronary disease")
    detail = cards(local, record, "chd")[0]["detail"]
    assert "**Systolic pressure of 130 mmHg or more, and current smoker**: Coronary disease in " in detail
    assert "undecided without family history \\(not read from charts\\):\n\n- Family history: yes" in detail
    publish(local, ruleset)
    assert "=" not in cards(local, record, "chd")[0]["detail"]


def test_a_trend_reads_as_one(local, cohort):
    ruleset = local.mine(cohort.select("chd", "sbp"), **CHD)
    (rule,) = local.rules(ruleset, stage="shortlist")
    trend = rule["finding"]["trend"]
    publish(local, ruleset)
    detail = cards(local, man(pressure(190, day=TODAY)), "chd")[0]["detail"]
    assert "the cut only shows it, and is no threshold" in detail
    assert f"Odds ratio {trend['value']:.2f} " in detail
    assert f"for each rise of {trend['step']:g} mmHg in systolic pressure" in detail


def test_a_falling_trend_reads_as_one(local, cohort):
    table = cohort.select("chd", hdl=(260 - pl.col("sbp")) / 2.5)
    publish(local, local.mine(table, **CHD))
    detail = cards(local, man(observed("2085-9", 25, "mg/dL", TODAY)), "chd")[0]["detail"]
    assert "is no threshold. Odds ratio 0." in detail
    assert "mg/dL in HDL" in detail


def test_a_publication_without_rules_is_warned_of(local, cohort):
    ruleset = given(local, cohort, [condition("sbp", "<", 120)])
    assert [notice["code"] for notice in publish(local, ruleset)["warnings"]] == ["no-rules"]


def test_the_words_for_the_event_are_not_put_on_another_class(local, cohort):
    rule = {"antecedent": [condition("sbp", "<", 150)], "consequent": [condition("chd", "=", 0)]}
    ruleset = local.mine(cohort, algorithm="given", rules=[rule], review=False, outcome={"column": "chd"})
    publish(local, ruleset, outcome="coronary disease")
    (line,) = [line for line in cards(local, man(), "chd")[0]["detail"].splitlines() if line.startswith("- **")]
    assert 'The outcome "no chd" in' in line
    assert "coronary" not in line


@pytest.mark.parametrize(
    "outcome",
    [condition("chd", ">", 0), {"any": [condition("chd", "=", 1), condition("diabetes", "=", 1)]}],
)
def test_an_outcome_that_is_a_condition_takes_the_publications_words(local, cohort, outcome):
    ruleset = local.mine(cohort.select("chd", "diabetes", "sbp"), outcome=outcome)
    record = man(pressure(190, day=TODAY))
    publish(local, ruleset, outcome="an event")
    assert "mmHg or more**: an event in " in cards(local, record, "chd")[0]["detail"]
    publish(local, ruleset)
    assert not set("={") & set(cards(local, record, "chd")[0]["detail"])
