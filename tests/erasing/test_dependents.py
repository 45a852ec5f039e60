"""Erasing and pruning reach the rule sets that build on another, and spare what a publication needs."""

import polars as pl
from sqlalchemy import delete as delete_rows
from sqlalchemy import select, update

from cardiorules.backend import rare_values, schema
from cardiorules.backend.upgrade import upgrade
from tests.erasing.test_markers import EVENT, EVERY_RULE, MARKER, delete, marked_table, upload
from tests.erasing.traces import traces
from tests.support import condition

WING = f"{MARKER} wing"


def publish_for(api, ruleset, *wards):
    population = {"description": "some wards", "conditions": [condition("ward", "in", list(wards))]}
    api.call("PUT", "/v1/publications/wards", {"ruleset_id": ruleset["id"], "population": population, "mode": "live"})


def eligibility_in(api, *wards):
    records = [{"ward": ward, "age": 60} for ward in wards]
    return [item["eligible"] for item in api.post("/v1/publications/wards/matches", {"records": records})["items"]]


def as_if_released(api):
    with api.store.database.begin() as connection:
        connection.execute(update(schema.rulesets).values(rare_values=rare_values.UNSORTED))


def test_a_population_keeps_its_rare_value_when_the_dataset_goes(local):
    dataset = upload(local, marked_table())
    ruleset = local.mine(dataset, outcome=EVENT, include=["ward"], holdout=0.01, **EVERY_RULE)
    publish_for(local, ruleset, "north", WING.upper())
    delete(local, dataset)
    assert eligibility_in(local, "north", WING, "south") == [True, True, False]
    assert "moved to" not in str(local.rules(ruleset, limit=1000))


def test_a_population_keeps_a_level_that_no_rule_names_in_the_upgrade(local):
    rules = [{"antecedent": [condition("age", ">=", 60)]}, {"antecedent": [condition("ward", "=", "east")]}]
    many_wards = pl.Series("ward", [*(f"ward {row % 25}" for row in range(250)), *["east"] * 50])
    dataset = upload(local, marked_table().with_columns(many_wards))
    publish_for(local, local.mine(dataset, algorithm="given", outcome=EVENT, rules=rules, holdout=0.3), "ward 3")
    as_if_released(local)
    with local.store.database.begin() as connection:
        connection.execute(delete_rows(schema.datasets))
    upgrade(local.store)
    assert eligibility_in(local, "ward 3", "east") == [True, False]


def test_an_upgrade_without_the_storage_leaves_the_rule_sets_to_the_sweeper(local, make_api, tmp_path):
    local.mine(upload(local, marked_table()), outcome=EVENT, include=["ward"], **EVERY_RULE)
    as_if_released(local)
    with local.store.database.connect() as connection:
        before = connection.execute(select(schema.rulesets)).all()
    make_api(storage_url=(tmp_path / "elsewhere").as_uri())
    with local.store.database.connect() as connection:
        assert connection.execute(select(schema.rulesets)).all() == before


def wards_with_events(wing_patients):
    wards = [WING] * wing_patients + ["north"] * 30 + ["south"] * 600
    events = [1] * wing_patients + [1, 0] * 15 + [1] * 6 + [0] * 594
    return pl.DataFrame({"ward": wards, "event": events})


def test_a_retest_loses_the_rare_values_of_the_first_dataset(local):
    first = upload(local, wards_with_events(4))
    rules = [{"antecedent": [condition("ward", "=", ward)]} for ward in ("north", WING)]
    found = local.mine(first, algorithm="given", outcome=EVENT, rules=rules, min_patients=1)
    retest = local.mine(upload(local, wards_with_events(0)), algorithm="given", from_ruleset=found["id"])
    assert MARKER in str([local.rules(retest), local.get(f"/v1/rulesets/{retest['id']}")])
    delete(local, first)
    assert traces(local, MARKER) == {}
    assert "ward = north" in str(local.rules(retest))
