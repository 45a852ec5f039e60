"""A marker planted in a dataset is in no byte that the service keeps once the dataset is deleted."""

import numpy as np
import polars as pl
import pytest
from sqlalchemy import select, update

from cardiorules.backend import erasure, schema
from cardiorules.backend.storage_errors import StorageError
from cardiorules.errors import InputError, listed
from cardiorules.readers import table_of
from cardiorules_workers import sweeper
from tests.erasing.traces import traces
from tests.support import condition

MARKER = "Qzxwvut"
ROWS = 300
AS_WRITTEN = ("ward", "comment", "smoker", "fate", "drug")
"""Columns whose rare text the reader is told not to pool."""
EVENT = {"column": "event", "value": 1}


def marked_table(marker=MARKER):
    """Patients, a few of whom have a value of their own in each kind of column."""
    random = np.random.default_rng(1)
    ward = random.choice(["north", "south", "east"], ROWS).astype(object)
    event = (random.random(ROWS) < np.where(ward == "north", 0.8, 0.1)).astype(int)
    ward[:3] = [f"moved to {marker}'s care", f"{marker} wing", f"{marker} wing"]
    event[:3] = 1
    fate = np.where(event, "infarct", random.choice(["well", "angina"], ROWS)).astype(object)
    fate[5] = f"{marker} syndrome"
    return pl.DataFrame(
        {
            "patient_id": [f"{marker}-{row}" for row in range(ROWS)],
            "age": random.integers(40, 80, ROWS),
            "ward": ward.tolist(),
            "comment": [f'Mrs {marker} rang "twice" on day {row}' if row % 40 == 0 else None for row in range(ROWS)],
            "smoker": [f"ask {marker}" if row == 7 else ["yes", "no"][row % 2] for row in range(ROWS)],
            "dx": [["I10", f"{marker}9"] if row == 1 else ["I10", "E11"][: row % 3] for row in range(ROWS)],
            "fate": fate.tolist(),
            "event": event,
        }
    )


def upload(api, table):
    return api.upload(table.write_ndjson().encode(), categorical=[name for name in AS_WRITTEN if name in table.columns])


def delete(api, dataset):
    api.call("DELETE", f"/v1/datasets/{dataset['id']}", status=204)


def sweep(api):
    sweeper.sweep(api.store, api.app.extensions["celery"])


def answer_for(api, ruleset, **record):
    body = {"records": [record], "stage": "tested", "limit": 100}
    return api.post(f"/v1/rulesets/{ruleset['id']}/matches", body)["items"][0]


CELLS = ["age", "ward", "comment", "smoker"]
EVERY_RULE = {"min_patients": 1, "min_confidence": 0, "max_conditions": 2, "resamples": 0}
JOBS = {
    "defaults": {"outcome": EVENT, "exclude": ["fate"]},
    "every rule": {"outcome": EVENT, "include": [*CELLS, "dx", "patient_id"], **EVERY_RULE},
    "item sets": {"include": ["ward", "dx", "fate"], "min_patients": 1, "max_conditions": 2},
    "tree": {"algorithm": "c45", "outcome": EVENT, "include": CELLS},
    "whole tree": {"algorithm": "c45", "outcome": EVENT, "include": [*CELLS, "patient_id"], "min_leaf": 1},
    "votes": {"outcome": EVENT, "include": CELLS, "classifier": "cmar", **EVERY_RULE},
    "points": {"outcome": EVENT, "include": CELLS, "classifier": "additive"},
    "classes": {"outcome": {"column": "fate"}, "include": CELLS, "classifier": "cba"},
    "class tree": {"algorithm": "c45", "outcome": {"column": "fate"}, "include": CELLS},
    "pooled": {"outcome": {"column": "fate", "value": "infarct"}, "include": CELLS},
    "strata": {"outcome": EVENT, "include": ["ward"], "by": "smoker", "adjust_for": ["age"]},
    "adjusted": {"outcome": EVENT, "include": ["age"], "adjust_for": ["ward"]},
    "subgroups": {"algorithm": "subgroups", "outcome": EVENT, "include": [*CELLS, "dx"], "min_patients": 1},
    "emerging": {"algorithm": "emerging", "outcome": EVENT, "include": CELLS, "min_patients": 1},
    "covering": {"algorithm": "cn2", "outcome": EVENT, "include": CELLS, "min_patients": 1},
}


def test_no_job_leaves_a_marker(api, stack, request):
    # No other test plants this marker, since all share one PostgreSQL log.
    marker = "Vjkqyzh"
    servers = request.getfixturevalue("servers") if stack else None
    dataset = upload(api, marked_table(marker))
    rulesets = [api.mine(dataset, **job) for job in JOBS.values()]
    assert traces(api, marker, servers)
    delete(api, dataset)
    assert traces(api, marker, servers) == {}
    for ruleset in rulesets:
        assert marker not in str([api.rules(ruleset, limit=1000), api.get(f"/v1/rulesets/{ruleset['id']}/report")])
        assert answer_for(api, ruleset, ward="north", age=50)


def test_a_rule_set_never_stores_a_rare_value_that_it_does_not_use(local):
    local.mine(upload(local, marked_table()), **JOBS["defaults"])
    assert [name for name in traces(local, MARKER) if "datasets/" not in name] == []


def test_a_rule_on_a_rare_value_keeps_it_until_the_dataset_goes(local):
    dataset = upload(local, marked_table())
    ruleset = local.mine(dataset, outcome=EVENT, include=["ward"], **EVERY_RULE)
    before = local.rules(ruleset, limit=1000)
    assert f"ward = {MARKER} wing => event = 1" in [rule["text"] for rule in before]
    assert answer_for(local, ruleset, ward=f"{MARKER} wing")["matched"]

    delete(local, dataset)
    after = local.rules(ruleset, limit=1000)
    assert [rule["counts"] for rule in after] == [rule["counts"] for rule in before]
    changed = [new["text"] for old, new in zip(before, after, strict=True) if new["id"] != old["id"]]
    assert sorted(set(changed)) == ["ward = (erased 1) => event = 1", "ward = (erased 2) => event = 1"]
    assert answer_for(local, ruleset, ward=f"{MARKER} wing") == answer_for(local, ruleset, ward="never seen")


def test_a_common_value_that_no_rule_names_is_still_known(local):
    rules = [{"antecedent": [condition("ward", "=", "north")]}]
    dataset = upload(local, marked_table())
    ruleset = local.mine(dataset, algorithm="given", outcome=EVENT, rules=rules)
    delete(local, dataset)
    assert "unseen category" not in str(answer_for(local, ruleset, ward="south"))
    assert "unseen category" in str(answer_for(local, ruleset, ward=f"{MARKER} wing"))


def test_a_summary_is_whole_while_its_dataset_exists(local):
    ruleset = local.mine(upload(local, marked_table()), **JOBS["pooled"])
    assert f"{MARKER} syndrome" in ruleset["outcome"]["pooled"]
    with local.store.database.connect() as connection:
        assert MARKER not in str(connection.scalar(select(schema.rulesets.c.description)))


def test_values_that_callers_wrote_in_jobs_go_too(local):
    dataset = upload(local, marked_table())
    without_one = {"where": [condition("patient_id", "!=", f"{MARKER}-4"), condition("ward", "!=", "east")]}
    local.mine(dataset, outcome=EVENT, include=["age"], **without_one)
    local.mine(
        dataset, algorithm="given", outcome=EVENT, rules=[{"antecedent": [condition("dx", "contains", f"{MARKER}9")]}]
    )
    local.mine(dataset, include=["dx"], min_patients=1, constraints={"antecedent": {"never": [f"{MARKER}9"]}})
    waiting = local.submit(dataset, outcome=EVENT, **without_one)
    delete(local, dataset)
    assert traces(local, MARKER) == {}
    where = local.get(f"/v1/jobs/{waiting['id']}")["spec"]["where"]
    assert [part["value"][:7] for part in where] == ["(erased", "east"]


def test_one_patients_value_is_rare_in_however_many_rows(local):
    table = marked_table()
    patients = upload(local, table.select(patient_id=pl.int_range(ROWS), event="event"))
    drugs = [f"{MARKER}mab"] * 12 + ["aspirin", "statin"] * 100
    visits = upload(local, pl.DataFrame({"patient_id": [0] * 12 + list(range(200)), "drug": drugs}))
    links = [{"name": "visits", "dataset_id": visits["id"], "key": "patient_id"}]
    ruleset = local.mine(patients, algorithm="subgroups", outcome=EVENT, links=links, min_patients=1, top_k=50)
    assert MARKER in str(local.rules(ruleset, limit=1000))
    delete(local, visits)
    assert traces(local, MARKER) == {}


def test_a_rare_cell_that_is_also_a_word_of_ours_spoils_nothing(local):
    table = marked_table()
    table = table.with_columns(table["ward"].scatter([0, 1, 2], ["apriori", "age", "keep"]))
    dataset = upload(local, table)
    ruleset = local.mine(dataset, outcome=EVENT, include=["ward", "age"], **EVERY_RULE)
    delete(local, dataset)
    assert local.get(f"/v1/rulesets/{ruleset['id']}")["spec"] == ruleset["spec"]
    assert answer_for(local, ruleset, ward="north", age=50)["matched"]


def test_an_erasure_that_fails_is_finished_by_the_sweeper(local, monkeypatch):
    dataset = upload(local, marked_table())
    local.mine(dataset, **JOBS["every rule"])
    put = local.store.objects.put
    written = []

    def put_only_one(path, data):
        if written:
            raise StorageError("down")
        written.append(put(path, data))

    with monkeypatch.context() as patch:
        patch.setattr(local.store.objects, "put", put_only_one)
        local.call("DELETE", f"/v1/datasets/{dataset['id']}", status=503)
    assert traces(local, MARKER)
    sweep(local)
    assert traces(local, MARKER) == {}


def test_retention_erases_as_deleting_does(make_api):
    api = make_api(retention_days=30)
    api.mine(upload(api, marked_table()), **JOBS["whole tree"])
    with api.store.database.begin() as connection:
        connection.execute(update(schema.datasets).values(created_at=0))
    sweep(api)
    assert (traces(api, MARKER), api.get("/v1/rulesets")["total"]) == ({}, 1)


def test_a_deleted_name_is_not_left_in_the_log(local):
    delete(local, local.upload(b"a,b\n1,2\n3,4\n", name=f"{MARKER}.csv"))
    assert traces(local, MARKER) == {}


def test_a_jobs_error_quotes_no_rare_value():

    table = table_of(marked_table().select("ward"))
    with pytest.raises(InputError) as caught, erasure.errors_without_rare_values([table]):
        raise InputError("where", f"'ward' has {listed(['north', f'{MARKER} wing'])}.")
    assert caught.value.message == "'ward' has 'north', '(erased 1)'."


def test_a_comparison_leaves_no_marker(api, stack, request):
    marker = "Wfjqkzb"
    dataset = upload(api, marked_table(marker))
    options = {"dataset_id": dataset["id"], "outcome": {"column": "fate"}, "options": {"include": CELLS}}
    body = {
        "datasets": [options],
        "classifiers": ["c45", "cn2"],
        "folds": 2,
        "repeats": 1,
    }
    assert api.finish(api.post("/v1/comparisons", body))["state"] == "succeeded"
    delete(api, dataset)
    assert traces(api, marker, request.getfixturevalue("servers") if stack else None) == {}


def test_a_rare_number_is_not_kept_as_a_level(local):
    table = marked_table().select("event", grade=pl.col("event") * 2 + pl.int_range(ROWS) % 3)
    dataset = upload(local, table.with_columns(table["grade"].scatter(9, 918273645)))
    local.mine(dataset, outcome=EVENT)
    local.mine(dataset, outcome=EVENT, categorical=["grade"])
    delete(local, dataset)
    assert traces(local, "918273645") == {}


def test_a_damaged_rule_set_does_not_hold_up_a_deletion(local):
    dataset = upload(local, marked_table())
    local.mine(dataset, **JOBS["whole tree"])
    for path in local.stored_objects():
        if path.endswith(".parquet"):
            data = local.store.objects.get(path)
            local.store.objects.put(path, data[:-400] + data[-8:])
    delete(local, dataset)
    assert not [path for path in local.store.settings.home.rglob("*.*") if MARKER.encode() in path.read_bytes()]
