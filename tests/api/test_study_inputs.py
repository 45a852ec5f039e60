"""Awkward follow-up, adjusters and strata each get a clear answer: a refusal that names the cause, or a result."""

import datetime as dt

import polars as pl
import pytest

import cardiorules
from tests.harness import Api
from tests.regressions import RULES, given, messy_cohort
from tests.support import condition
from tests.timed_simulations import EVENT, TIMED, mine

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROW = pl.int_range(pl.len())
Y = pl.col("y")
PATIENTS = messy_cohort(0, rows=300).with_columns(site=pl.Series(list("abc") * 100))
BY_AGE = {"adjust_for": ["age"]}
BY_K = {"adjust_for": ["k"]}
UNTIMED = {"outcome": EVENT}
DATES = pl.lit(dt.date(2020, 1, 1)) + pl.duration(days=ROW)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """One service for all the cases, which is several times quicker."""
    api = Api({"CARDIORULES_HOME": str(tmp_path_factory.mktemp("home"))})
    yield api
    api.close()


def first(rows, value, name):
    """The column with this value in its first rows."""
    return {name: pl.when(rows > ROW).then(value).otherwise(name)}


REFUSED = {
    "negative times": (first(3, -1, "t"), {}, "negative in 3"),
    "times of events only": ({"t": pl.when(Y == 1).then("t")}, {}, "Everybody needs a time"),
    "words for times": ({"t": "site"}, {}, "does not hold numbers"),
    "dates for times": ({"t": DATES}, {}, "not a date"),
    "one time": ({"t": 5}, {}, "same for everybody"),
    "no events": ({"y": 0}, {}, "has no value 1"),
    "a late horizon": ({}, {"outcome": TIMED | {"horizon": 99}}, "Nobody was followed for 99"),
    "competing with itself": ({}, {"outcome": TIMED | {"competing": EVENT}}, "Leave `competing` out"),
    "an identifier": ({"k": "P" + ROW.cast(str)}, BY_K, "too many to adjust for"),
    "too many levels": ({"k": "L" + (ROW % 90).cast(str)}, BY_K, "89 terms"),
    "adjusting for time": ({}, {"adjust_for": ["t"]}, "part of the outcome"),
    "adjusting for a copy of it": ({"k": (pl.col("t") * 12 + 1).log()}, BY_K, "restates the follow-up time"),
    "strata by bands of it": ({"k": pl.col("t").rank("min") // 100}, {"by": "k"}, "restates the follow-up time"),
    "known with the event": ({"k": pl.when(Y == 1).then("age")}, BY_K, "No patient without the event"),
    "known without it": ({"k": pl.when(Y == 0).then("age")}, BY_K | UNTIMED, "No patient with the event"),
    "strata by a number": ({}, {"by": "age"}, "a few levels"),
    "one stratum": ({"site": pl.lit("a")}, {"by": "site"}, "does not vary"),
    **{f"{name} with time": ({}, {"algorithm": name}, f"`{name}` cannot") for name in ("c45", "emerging", "cn2", "aq")},
    "a tree with adjusters": ({}, UNTIMED | BY_AGE | {"algorithm": "c45"}, "`c45` cannot"),
    "a classifier with time": ({}, {"classifier": "additive"}, "`additive` cannot"),
    "a classifier with adjusters": ({}, UNTIMED | BY_AGE | {"classifier": "cba"}, "`cba` cannot"),
}


@pytest.mark.parametrize(("columns", "options", "words"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_work_is_refused_at_once(local, columns, options, words):
    problem = local.submit(local.upload(PATIENTS.with_columns(**columns)), 422, **{"outcome": TIMED} | options)
    assert words in str(problem)


def test_a_comparison_refuses_follow_up(local):
    datasets = [{"dataset_id": local.upload(PATIENTS)["id"], "outcome": TIMED}]
    problem = str(local.post("/v1/comparisons", {"datasets": datasets, "classifiers": ["c45", "cba"]}, 422))
    assert "datasets.0.outcome.time" in problem
    assert "A comparison cannot use follow-up time" in problem


ANSWERED = {
    "missing times": (first(3, None, "t"), {}, "no-time"),
    "mostly time 0": (first(250, 0, "t"), {}, "events-at-entry"),
    "an early horizon": ({"t": pl.col("t") + 1}, {"outcome": TIMED | {"horizon": 0.5}}, "no-events-by-horizon"),
    "the last horizon": ({}, {"outcome": TIMED | {"horizon": PATIENTS["t"].max()}}, "few-at-horizon"),
    "only events": ({"y": 1}, BY_AGE, None),
    "no held-out event": ({"y": (ROW == 7).cast(int)}, {"holdout": 0.5}, "none-significant"),
    "a stratum without events": ({"y": Y * (pl.col("site") != "a")}, BY_AGE, None),
    "a stratum of one": (first(1, pl.lit("z"), "site"), BY_AGE | UNTIMED, None),
    "a constant adjuster": ({"k": 1}, BY_K, "redundant-adjuster"),
    "a wild adjuster": ({"k": pl.when(ROW == 0).then(1e200).otherwise("lab")}, BY_K, "no-adjuster"),
    "separation": ({"k": Y}, BY_K, "leak-in-adjusters"),
    "separation, shuffled": (
        {"k": 100 * Y + pl.col("age")},
        BY_K | UNTIMED | {"correction": "permutation", "permutations": 199},
        "none-significant",
    ),
    "a lab of the sick": ({"lab": pl.when(Y == 1).then("lab")}, BY_AGE | {"include": "all"}, None),
    **{mode: ({}, BY_AGE | {"missing": mode}, None) for mode in ("absent", "drop", "mean_mode", "em", "multiple")},
}
EDGES = [[condition("age", ">=", age)] for age in (0, 80, 999)]


@pytest.mark.parametrize(("columns", "options", "warning"), ANSWERED.values(), ids=ANSWERED)
def test_what_is_only_awkward_gets_a_result(local, columns, options, warning):
    dataset = local.upload(PATIENTS.with_columns(**columns))
    options = {"outcome": TIMED, "by": "site", "resamples": 2, "max_conditions": 2} | options
    ruleset = local.mine(dataset, **options)
    assert warning in [None, *(one["code"] for one in ruleset["warnings"])]

    rules = [{"antecedent": antecedent} for antecedent in (*RULES, *EDGES)]
    records = local.rules(local.mine(dataset, algorithm="given", rules=rules, **options))
    for record in records:
        if record["antecedent"] in (EDGES[0], EDGES[2]):
            assert record["effect"]["interval"] == [None, None]
    assert len(records) == len(rules)


@pytest.mark.parametrize("rows", [2, 3, 8])
def test_a_tiny_table_has_no_findings(rows):
    frame = PATIENTS.head(rows).with_columns(y=ROW % 2)
    assert mine(frame, TIMED, by="site").summary["funnel"]["shortlist"] == 0


def test_exports_have_the_effects_and_risks(local):
    ruleset = local.mine(PATIENTS, outcome=TIMED, by="site", resamples=0, **BY_AGE)
    (rule,) = local.rules(ruleset, limit=1)
    for kind, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        row = read(local.get(f"/v1/rulesets/{ruleset['id']}/rules", format=kind)).row(0, named=True)
        assert (row["effect"], row["risk_at_horizon"]) == pytest.approx(
            (rule["effect"]["value"], rule["survival"]["risk"])
        )


def test_an_infinite_time_is_a_missing_one():
    summary = mine(PATIENTS.with_columns(**first(3, float("inf"), "t")), TIMED).summary
    assert summary["cohort"]["left_out"]["no_time"] == 3


def test_a_duration_counts_in_days():
    as_duration = PATIENTS.with_columns(t=pl.duration(hours=(240 * pl.col("t")).round().cast(int)))
    (rule,) = given(as_duration, TIMED | {"horizon": 45}, RULES[:1])
    assert rule["survival"]["risk"] == given(PATIENTS, TIMED | {"horizon": 4.5}, RULES[:1])[0]["survival"]["risk"]


def test_a_wild_value_does_not_switch_an_adjuster_off():
    frame = messy_cohort(1).with_columns(k="age")
    wild = frame.with_columns(**first(1, 999_999_999, "k"))
    clean, spoilt = (given(table, TIMED, RULES[1:2], **BY_K)[0]["effect"]["value"] for table in (frame, wild))
    crude = given(frame, TIMED, RULES[1:2])[0]["effect"]["value"]
    assert abs(spoilt - clean) < (crude - clean) / 5


def test_numbered_sites_are_levels_and_not_a_curve():
    summary = mine(PATIENTS.with_columns(Site_ID=ROW % 8), TIMED, adjust_for=["Site_ID", "age"]).summary
    assert [one["form"] for one in summary["outcome"]["adjusted_for"]] == ["levels", "curve"]


def test_an_item_and_a_linked_row_get_the_ratio_of_the_same_flag():
    frame = messy_cohort(2).with_columns(nr=ROW)
    (flag,) = given(frame, TIMED, RULES[:1], **BY_AGE)
    codes = pl.concat_list(pl.col("smoker").replace_strict({0: "Z00", 1: "F17"}), pl.lit("Z13"))
    in_a_basket = mine(frame.select("age", "y", "t", codes=codes), TIMED, **BY_AGE)

    job = {"algorithm": "subgroups", "outcome": TIMED, "links": [{"name": "dx", "key": "nr"}], "resamples": 0} | BY_AGE
    diagnoses = frame.select("nr", code=codes.list.first())
    linked = cardiorules.mine(frame.select("nr", "age", "y", "t"), job, linked={"dx": diagnoses})
    for ruleset in (in_a_basket, linked):
        (rule,) = ruleset.to_records(1)
        assert rule["effect"]["value"] == pytest.approx(flag["effect"]["value"])
