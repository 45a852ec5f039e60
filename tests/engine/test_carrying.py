"""`from_ruleset`: carrying findings over to other names, units and codings."""

from dataclasses import replace

import polars as pl
import pytest

import cardiorules
from tests.retests import Y, again, claiming, findings, mine, patients, stored_first, verdicts, warned
from tests.support import condition, recount


@pytest.fixture(scope="module")
def first():
    return stored_first()


RECODINGS = {
    "exact": ({"chol": pl.col("totChol") / 38.67, "sex": pl.col("male").replace_strict({1: "M", 0: "F"})}, {}),
    "rounded": ({"TC": (pl.col("totChol") / 38.67).round(2), "is_female": 1 - pl.col("male")}, {}),
    "same names": (
        {"totChol": pl.col("totChol") * 0.02586, "male": pl.col("male") == 1},
        {},
    ),
    "stated concepts": (
        {"lipid": (pl.col("totChol") / 38.67).round(3), "SEX": 2 - pl.col("male")},
        {"concepts": {"sex": {"column": "SEX", "male": 1, "female": 2}, "total_cholesterol": "lipid"}},
    ),
    "column map": (
        {"a": pl.col("totChol") / 100, "b": pl.col("male") + 7},
        {"column_map": {"totchol": {"column": "a", "factor": 0.01}, "male": {"column": "b", "values": {1: 8, 0: 7}}}},
    ),
}


@pytest.mark.parametrize("name", RECODINGS)
def test_other_units_and_codings_give_identical_counts(name):
    cuts = [[condition("totChol", op, cut)] for op in ("<", "<=", ">", ">=") for cut in (200, 240)]
    others = [
        [condition("totChol", "in_range", [200, 240]), condition("male", "!=", 1)],
        [condition("male", "=", 1), condition("BPMeds", "<=", 0)],
        [condition("male", "in", [0]), condition("pain", "in", ["typical", "atypical"])],
    ]
    first = claiming(patients(0, 500), *cuts, *others)
    frame = patients(1)
    columns, spec = RECODINGS[name]
    treated = pl.col("BPMeds").replace_strict({1: "Yes", 0: "No"})
    recoded = frame.select("y", PAIN=pl.col("pain").str.to_uppercase(), bp_treatment=treated, **columns)
    listed = again(recoded, first, **spec).summary["replication"]["findings"]
    assert len(listed) == 11
    for one in listed:
        assert one["new"], one["reason"]
        assert one["new"]["counts"] == recount(frame, one["first"]) == recount(recoded, one["new"])


def test_a_trend_keeps_its_step_in_another_unit(first):
    frame = patients(1)
    plain = findings(again(frame, first))["totChol"]["new"]["trend"]
    converted = findings(again(frame.with_columns(pl.col("totChol") / 38.67), first))["totChol"]["new"]["trend"]
    assert converted["step"] == pytest.approx(plain["step"] / 38.67, rel=1e-3)
    assert converted["interval"] == pytest.approx(plain["interval"], rel=1e-3)


@pytest.mark.parametrize("has_sketches", [True, False])
@pytest.mark.parametrize(
    "changed",
    [
        pl.col("marker") * 2.2,
        pl.col("marker") / 10,
        pl.col("marker") - 10,
        pl.col("marker").round().cast(pl.String) + " units",
        pl.col("pain").replace({"typical": "classic"}),
        pl.col("pain").replace_strict({"vague": 1, "atypical": 2, "typical": 3}),
        pl.col("male") + 1,
    ],
)
def test_the_same_name_on_another_scale_gets_no_verdict(first, changed, has_sketches):
    if not has_sketches:
        first = replace(first, vocabulary=replace(first.vocabulary, sketches={}))
    name = changed.meta.output_name()
    listed = findings(again(patients(1).with_columns(changed), first))
    assert "column_map" in listed[name]["reason"]
    assert [column for column, one in listed.items() if one["verdict"] != "replicated"] == [name]
    assert listed[name]["verdict"] == "not-testable"


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["M", "F", "other"])])
def test_a_level_without_a_meaning_is_not_read_as_no(first, dtype):
    frame = patients(1).with_columns(pl.when(pl.col("age") > 40).then(pl.col("male", "pain")).name.keep())
    sex = pl.col("male").replace_strict({1: "M", 0: "F"}).fill_null("other").cast(dtype)
    pain = pl.col("pain").replace_strict({"typical": 1, "atypical": 2, "vague": 3}).fill_null(7)
    column_map = {"pain": {"column": "pain", "values": {"typical": 1, "atypical": 2, "vague": 3}}}
    new = again(frame.with_columns(sex=sex, pain=pain).drop("male"), first, column_map=column_map)
    assert "unknown-levels" in warned(new)
    assert all(one["new"]["counts"] == recount(frame, one["first"]) for one in findings(new).values())


def test_ordered_grades_keep_their_cut_or_become_a_set():
    def graded(seed, names):
        grade = ((pl.col("marker") - 7) // 1.5).clip(0, 3).cast(pl.Int8).replace_strict(dict(enumerate(names)))
        return patients(seed).with_columns(nyha=grade).drop("marker")

    roman = ["I", "II", "III", "IV"]
    first = mine(graded(0, roman))
    same = findings(again(graded(1, roman), first))["nyha"]
    assert (same["verdict"], same["new"]["id"]) == ("replicated", same["first"]["id"])
    for names in (["w", "z", "a", "m"], ["mild", "moderate", "severe", "very severe"]):
        column_map = {"nyha": {"column": "nyha", "values": dict(zip(roman, names, strict=True))}}
        mapped = findings(again(graded(1, names), first, column_map=column_map))["nyha"]
        assert (mapped["verdict"], mapped["new"]["counts"]) == ("replicated", same["new"]["counts"])


def test_of_two_columns_for_one_concept_the_namesake_is_used_unless_the_job_says_otherwise(first):
    frame = patients(1).with_columns(total_cholesterol=pl.col("totChol").shuffle(0))
    assert verdicts(again(frame, first))["totChol"] == "replicated"
    assert verdicts(again(frame, first, concepts={"total_cholesterol": "total_cholesterol"}))["totChol"] != "replicated"


def test_items_with_their_hierarchy_and_linked_rows_are_carried_over():
    def cohort(seed):
        frame = patients(seed).with_row_index("id")
        drug = pl.when(pl.col("age") > 55).then(pl.lit("digoxin")).otherwise(pl.lit("digitoxin"))
        drugs = pl.concat_list(pl.when(male=1).then(drug).otherwise(pl.lit("none")))
        return frame.select("id", "y", drugs=drugs), {"visits": frame.select("id", "pain")}

    links = [{"name": "visits", "key": "id"}]
    job = {"algorithm": "subgroups", "outcome": Y, "links": links, "resamples": 0}
    frame, linked = cohort(0)
    hierarchy = {"digoxin": "glycoside", "digitoxin": "glycoside"}
    first = cardiorules.mine(frame, job | {"hierarchy": hierarchy}, linked=linked)
    frame, linked = cohort(1)
    new = cardiorules.mine(frame, {"algorithm": "given", "links": links}, linked=linked, from_ruleset=first)
    assert verdicts(new) == {"drugs": "replicated", "visits": "replicated"}
    assert verdicts(again(frame, first)) == {"drugs": "replicated", "visits": "not-testable"}


def test_one_prior_disease_is_not_taken_for_another():
    frame = patients(0)
    first = mine(frame.rename({"male": "prevalentStroke"}))
    assert verdicts(again(patients(1).rename({"male": "PREVMI"}), first))["prevalentStroke"] == "not-testable"
