"""`from_ruleset` through the API: its inputs, its contract, and what a publication of it serves."""

import polars as pl
import pytest

from cardiorules.results.wording.cards import validation
from cardiorules.results.wording.study import Study
from tests.retests import Y, patients
from tests.support import condition

QUICK = {"max_conditions": 1, "resamples": 0}
EVERYBODY = {"description": "Everybody", "conditions": []}


@pytest.fixture
def first(local):
    ruleset = local.mine(patients(0), outcome=Y, **QUICK)
    local.call("DELETE", f"/v1/datasets/{ruleset['dataset_id']}")
    return ruleset


def elsewhere():
    """Here men are at no higher risk, and nobody has typical pain."""
    frame = patients(1, 8000, male=0).filter(pl.col("pain") != "typical")
    sex = pl.col("male").replace_strict({1: "M", 0: "F"})
    return frame.with_columns(sex=sex, chol=(pl.col("totChol") / 38.67).round(2)).drop("male", "totChol")


def test_a_retest_outlives_the_first_rule_set(local, first):
    column_map = {"marker": {"column": "marker", "factor": 1}}
    new = local.mine(elsewhere(), algorithm="given", from_ruleset=first["id"], column_map=column_map)
    assert new["replication"]["ruleset_id"] == first["id"]
    repeated = local.mine({"id": new["dataset_id"]}, **new["spec"])
    assert repeated["replication"] == new["replication"]
    local.call("DELETE", f"/v1/rulesets/{first['id']}")

    path = f"/v1/rulesets/{new['id']}"
    rules = {rule["antecedent"][0]["column"]: rule for rule in local.rules(new)}
    verdicts = {name: rule["replication"]["verdict"] for name, rule in rules.items()}
    assert verdicts == {"chol": "replicated", "marker": "replicated", "sex": "not-replicated", "pain": "covers-nobody"}
    exported = pl.read_csv(local.get(f"{path}/rules", format="csv"))
    assert exported["verdict"].to_list() == list(verdicts.values())
    assert b"chol" in local.get(f"{path}/report")

    explained = local.post(f"{path}/explanations", rules["sex"])
    assert (explained["code"], explained["reason"]) == ("not-replicated", rules["sex"]["replication"]["reason"])
    assert local.post(f"{path}/explanations", rules["pain"])["code"] == "covers-nobody"
    lacking = {"antecedent": [condition("pain", "=", "unheard of")]}
    assert "has no value" in str(local.post(f"{path}/explanations", lacking, 422))
    assert local.post(f"{path}/explanations", rules["chol"])["code"] == "shortlisted"
    assert local.post(f"{path}/explanations", {"antecedent": [condition("age", ">", 60)]})["code"] == "not-chosen"


def test_a_publication_serves_only_what_held_and_is_validated(local, first):
    new = local.mine(elsewhere(), algorithm="given", from_ruleset=first["id"])
    published = local.call("PUT", "/v1/publications/again", {"ruleset_id": new["id"], "population": EVERYBODY})
    assert published["validated"]
    assert "2 of the 4 findings did not hold" in published["warnings"][0]["message"]
    record = {"sex": "M", "chol": 9, "marker": 16}
    (answer,) = local.post("/v1/publications/again/matches", {"records": [record], "stage": "tested"})["items"]
    assert [rule["replication"]["verdict"] for rule in answer["matched"]] == ["replicated"] * 2

    judged = validation(answer["matched"][0], Study(local.get(f"/v1/rulesets/{new['id']}", words=True)))
    assert f"{judged.label} {judged.sentence}" == "Replicated in a second cohort."

    same = local.mine(patients(0), algorithm="given", from_ruleset=first["id"])
    body = {"ruleset_id": same["id"], "population": EVERYBODY}
    assert not local.call("PUT", "/v1/publications/same", body)["validated"]


def test_the_first_rule_set_is_the_tenants_own_and_its_deletion_cancels_the_job(local, first):
    key = local.new_key("admin", "another")
    foreign = local.upload(patients(1, 300), key=key)
    refused = local.submit(foreign, 404, key, algorithm="given", from_ruleset=first["id"])
    assert refused["errors"][0]["field"] == "from_ruleset"

    job = local.submit(local.upload(patients(1, 300)), algorithm="given", from_ruleset=first["id"])
    local.call("DELETE", f"/v1/rulesets/{first['id']}")
    assert local.finish(job)["state"] == "cancelled"


@pytest.mark.parametrize(
    "outcome",
    [
        condition("y", ">", 0),
        condition("pain", "in", ["typical", "vague"]),
        Y | {"time": "days"},
        {"any": [condition("y", "=", 1), condition("age", ">", 72)]},
    ],
)
def test_rules_are_taken_back_as_the_api_gave_them(local, outcome):
    frame = patients(0, 800, timed=True).with_columns(pl.when(pl.col("marker") > 8).then("age"))
    dataset = local.upload(frame)
    mined = local.mine(dataset, algorithm="subgroups", direction="both", outcome=outcome, by="BPMeds", **QUICK)
    rules = local.rules(mined)
    counts = {rule["id"]: rule["counts"] for rule in rules}
    assert len({rule["consequent"][0]["op"] + str(rule["consequent"]) for rule in rules}) == 2

    scored = local.post("/v1/rule-scores", {"dataset_id": dataset["id"], "rules": rules})["items"]
    given = local.rules(local.mine(dataset, algorithm="given", rules=rules, resamples=0))
    explained = [local.post(f"/v1/rulesets/{mined['id']}/explanations", rule)["rule"] for rule in rules]
    for answered in (scored, given, explained):
        assert {rule["id"]: rule["counts"] for rule in answered} == counts
