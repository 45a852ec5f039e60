"""A small job of each kind that a report must fit, run once in this process."""

from functools import cache

import numpy as np
import polars as pl

import cardiorules
from cardiorules.synthetic import synthetic_cohort
from tests.shortlists import FAILING_JOB, one_finding_fails
from tests.support import condition

HOSTILE = '</script><img src=x onerror="alert(1)">$x^$'
GREEK = "Οικογενειακό_ιστορικό_πρώιμης_στεφανιαίας_νόσου_σε_συγγενή_πρώτου_βαθμού"
LONG = "EstimatedGlomerularFiltrationRateWithoutRaceCoefficientInMillilitresAMinute_CKDEPI2021"
GREEK_OUTCOME = "Στεφανιαίο επεισόδιο κατά την παρακολούθηση"
SITES = {"north": "Πανεπιστημιακό Γενικό Νοσοκομείο Θεσσαλονίκης", "south": "東京大学医学部附属病院", "west": "=1+1"}

CHD = {"column": "chd", "value": 1}
TIMED = CHD | {"time": "followup_years", "horizon": 5}
COMPETING = TIMED | {"competing": {"column": "died", "value": 1}}
QUICK = {"algorithm": "apriori", "max_conditions": 2, "resamples": 4}


@cache
def patients():
    return synthetic_cohort(2500)


def noise():
    random = np.random.default_rng(0)
    return pl.DataFrame({f"x{letter}": random.integers(0, 2, 400) for letter in "abcdefghijklm"}).rename({"xm": "chd"})


def unrelated():
    return pl.DataFrame({"x": [0, 1] * 100, "chd": [0, 0, 1, 1] * 50})


def baskets():
    random = np.random.default_rng(0)
    has_bread = random.random(500) < 0.4
    has_butter = random.random(500) < np.where(has_bread, 0.7, 0.1)
    chosen = np.column_stack([has_bread, has_butter, random.random(500) < 0.5, np.ones(500, bool)])
    items = np.array(["bread", "butter", "=cmd|tea", "bag"])
    return pl.DataFrame({"items": [items[row].tolist() for row in chosen]})


def with_odd_names():
    renamed = {"family_history": GREEK, "egfr": LONG, "chd": GREEK_OUTCOME, "site": HOSTILE}
    return patients().with_columns(pl.col("site").replace(SITES)).rename(renamed)


def in_words():
    """With answers in words, and numbers too long for a phone's column."""
    answers = pl.col("chd", "family_history").replace_strict({1: "Yes", 0: "No"})
    return patients().with_columns(answers, charge=pl.col("bmi") * 1e-7)


def with_classes():
    ending = pl.when(chd=1).then(pl.lit("infarct")).when(died=1).then(pl.lit("death")).otherwise(pl.lit("well"))
    return patients().with_columns(ending=ending).drop("chd", "died", "followup_years")


def with_past_disease():
    return patients().with_columns(prior_cvd=(pl.col("chd") == 1) & (pl.int_range(pl.len()) % 3 == 0))


def without_hdl():
    """These get the score that has BMI in place of lipids, and cholesterol matters much in them."""
    by_cholesterol = (pl.col("total_cholesterol") >= 240) & (pl.int_range(pl.len()) % 4 == 0)
    return patients().drop("hdl").with_columns(chd=pl.when(by_cholesterol).then(1).otherwise("chd"))


def given(*antecedents):
    return {"algorithm": "given", "max_conditions": None, "rules": [{"antecedent": [one]} for one in antecedents]}


JOBS = {
    "plain": (patients, {"outcome": CHD, "negative_control": 2}),
    "women": (patients, {"outcome": CHD, "where": [condition("sex", "=", "female")], "classifier": "additive"}),
    "called low": (patients, {"outcome": CHD, "where": [condition("framingham_risk", "<", 0.2)]}),
    "in words": (in_words, {"outcome": {"column": "chd", "value": "yes"}}),
    "good outcome": (patients, {"outcome": {"column": "chd", "value": 0}}),
    "classes": (with_classes, {"outcome": {"column": "ending"}, "classifier": "additive"}),
    "composite": (patients, {"outcome": {"any": [CHD, {"column": "died", "value": 1}]}, "missing": "absent"}),
    "follow-up": (patients, {"outcome": TIMED, "holdout": 0.4}),
    "odd names": (
        with_odd_names,
        {"outcome": COMPETING | {"column": GREEK_OUTCOME}, "by": HOSTILE, "adjust_for": ["framingham_risk"]},
    ),
    "protected": (patients, {"algorithm": "subgroups", "direction": "down", "outcome": COMPETING}),
    "one fails": (one_finding_fails, FAILING_JOB),
    "hardly any held out": (patients, {"outcome": CHD, "holdout": 0.002, "resamples": 0}),
    "given": (
        with_past_disease,
        {"outcome": CHD, "by": "sex"} | given(condition("prior_cvd", "=", True), condition("age", ">", 99)),
    ),
    "no HDL": (without_hdl, {"outcome": CHD} | given(condition("total_cholesterol", ">=", 240))),
    "tree": (patients, {"algorithm": "c45", "outcome": CHD, "holdout": 0, "max_conditions": None}),
    "stump": (unrelated, {"algorithm": "c45", "outcome": CHD, "holdout": 0, "max_conditions": None}),
    "unreviewed": (patients, {"outcome": {"column": "chd"}, "review": False, "binning": "intervals"}),
    "no outcome": (patients, {"max_conditions": 1}),
    "baskets": (baskets, {"max_conditions": 1}),
    "noise": (noise, {"outcome": CHD}),
    "uncorrected": (noise, {"outcome": CHD, "correction": "none"}),
    "no rule": (patients, {"outcome": CHD, "min_patients": 10**6}),
}
KINDS = [*JOBS, "again"]


def body_of(kind):
    """The job of one of `JOBS`."""
    return {name: value for name, value in (QUICK | JOBS[kind][1]).items() if value is not None}


@cache
def ruleset_of(kind):
    """The rule set of one of `KINDS`."""
    if kind == "again":
        elsewhere = synthetic_cohort(700, seed=1).drop("family_history")
        return cardiorules.mine(elsewhere, {"algorithm": "given"}, from_ruleset=ruleset_of("plain"))
    return cardiorules.mine(JOBS[kind][0](), body_of(kind))
