import logging
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from cardiorules.backend import jobs, removals, schema
from cardiorules.backend.logs import JsonFormatter
from cardiorules.backend.objects import Objects
from cardiorules.backend.storage_errors import StorageError
from cardiorules_workers import sweeper, tasks
from cardiorules_workers.attempt import run_attempt
from tests.support import THESIS_APRIORI

MI = {"outcome": {"column": "MI"}, "min_support": 0.4}


@pytest.fixture
def dataset(api):
    return api.upload(THESIS_APRIORI)


def state(api, job, key=None):
    return api.get(f"/v1/jobs/{job['id']}", key=key)["state"]


def set_all(api, table, **values):
    with api.store.database.begin() as connection:
        connection.execute(update(table).values(values))


def sweep(api):
    sweeper.sweep(api.store, api.app.extensions["celery"])


def test_the_migrations_make_the_schema(api):
    with api.store.database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_job_shows_its_defaults_and_can_be_sent_again(api, dataset):
    response = api.send(
        "POST", "/v1/jobs", {"dataset_id": dataset["id"], "algorithm": "apriori", "outcome": {"column": "mi"}}
    )
    job = response.json
    assert (response.status_code, response.headers["Location"], job["state"]) == (
        202,
        f"/v1/jobs/{job['id']}",
        "queued",
    )
    defaults = {
        "outcome": {"column": "MI", "value": None},
        "min_patients": 20,
        "max_conditions": 3,
        "correction": "holm",
    }
    assert job["spec"].items() >= defaults.items()
    assert api.post("/v1/jobs", job["spec"])["spec"] == job["spec"]
    done = api.finish(job)
    assert (done["state"], done["progress"], done["attempts"], done["error"]) == ("succeeded", 1, 1, None)
    assert api.get("/v1/jobs", state="succeeded", limit=1)["total"] == 2


def test_what_can_be_refused_is_refused_at_once(api, dataset):
    assert api.submit(dataset, 422, outcome={"column": "nothing"})["errors"][0]["field"] == "outcome.column"
    assert api.submit(dataset, 422, **MI, alpha=2, colour="red")["errors"][1]["field"] == "colour"
    assert api.submit({"id": "0" * 24}, 404, **MI)["errors"][0]["field"] == "dataset_id"
    assert api.get("/v1/jobs")["total"] == 0


def test_an_idempotency_key_makes_one_job_and_one_dataset(api, dataset):
    body, key = {"dataset_id": dataset["id"], "algorithm": "apriori", **MI}, {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: api.post("/v1/jobs", body, headers=key)["id"], range(8)))) == 1
        assert (
            len(
                set(pool.map(lambda _: api.call("POST", "/v1/datasets", data=b"a,b\n1,2", headers=key)["id"], range(8)))
            )
            == 1
        )
    api.post("/v1/jobs", body | {"seed": 1}, 422, headers=key)
    assert len({path.split("/")[1] for path in api.stored_objects()}) == 2


def test_each_job_is_claimed_once(api, dataset):
    submitted = {api.submit(dataset, **MI)["id"] for _ in range(12)}
    with ThreadPoolExecutor(4) as pool:
        claimed = [attempt.job.id for attempt in pool.map(lambda _: jobs.claim(api.store, "w"), range(20)) if attempt]
    assert sorted(claimed) == sorted(submitted)


def test_a_search_past_its_budget_fails_and_the_next_job_runs(api, dataset):
    cells = np.zeros((100, 41), int)
    cells[:2] = 1
    wide = api.upload(pl.DataFrame(cells))
    doomed = api.submit(wide, outcome={"column": "column_40"}, min_patients=2, max_conditions=40)
    following = api.submit(dataset, **MI)
    error = api.finish(doomed)["error"]
    assert (error["code"], error["field"], state(api, following)) == ("over-budget", "min_patients", "succeeded")


def test_a_job_taken_over_is_finished_only_by_its_new_worker(api, dataset):
    job, first = api.submit(dataset, **MI), jobs.claim(api.store, "paused")
    first.write({"half": b"written"})
    sweep(api)
    assert state(api, job) == "running"
    set_all(api, schema.jobs, lease_until=0)
    sweep(api)
    done = api.finish(job)
    assert (done["state"], done["attempts"], first.renew(None, 0.5)) == ("succeeded", 2, False)
    run_attempt(first)
    sweep(api)
    assert api.get(f"/v1/jobs/{job['id']}") == done
    assert api.get("/v1/rulesets")["total"] == 1
    assert not [path for path in api.stored_objects() if path.startswith(first.folder)]


def test_a_job_that_keeps_losing_its_worker_fails_but_handing_back_is_free(api, dataset):
    job = api.submit(dataset, **MI)
    for _ in range(5):
        jobs.claim(api.store, "stopping")
        jobs.hand_back(api.store, schema.jobs.c.worker == "stopping")
    for expected in ("queued", "queued", "failed"):
        jobs.claim(api.store, "dying")
        set_all(api, schema.jobs, lease_until=0)
        sweep(api)
        assert state(api, job) == expected
    assert api.get(f"/v1/jobs/{job['id']}")["error"]["code"] == "worker-lost"


def test_cancelling(api, dataset):
    running, waiting, other = (api.submit(dataset, **MI) for _ in range(3))
    attempt = jobs.claim(api.store, "w")
    for job in (running, waiting, waiting):
        assert api.call("POST", f"/v1/jobs/{job['id']}/cancel")["state"] == "cancelled"
    run_attempt(attempt)
    api.work()
    assert [state(api, job) for job in (running, waiting, other)] == ["cancelled", "cancelled", "succeeded"]
    api.call("POST", f"/v1/jobs/{other['id']}/cancel", status=409)
    assert b'cardiorules_jobs_total{state="cancelled"} 2.0' in api.get("/metrics")


def test_tenants_take_turns_and_one_cannot_hold_every_slot(api, dataset):
    key = api.new_key("analyst", "other")
    own = [api.submit(dataset, **MI) for _ in range(4)]
    assert [jobs.claim(api.store, "w").job.id for _ in range(2)] == [job["id"] for job in own[:2]]
    late = api.submit(api.upload(THESIS_APRIORI, key=key), key=key, **MI)
    sweep(api)
    assert state(api, own[1]) == "running"
    set_all(api, schema.jobs, created_at=schema.jobs.c.created_at - 60)
    sweep(api)
    assert [state(api, job) for job in own[:2]] == ["running", "queued"]
    assert jobs.claim(api.store, "w").job.id == late["id"]


def test_a_full_queue_says_when_to_come_back(make_api, stack):
    api = make_api(stack, max_queued_jobs=2)
    body = {"dataset_id": api.upload(THESIS_APRIORI)["id"], "algorithm": "apriori", **MI}
    responses = [api.send("POST", "/v1/jobs", body) for _ in range(3)]
    assert [response.status_code for response in responses] == [202, 202, 429]
    assert int(responses[2].headers["Retry-After"]) > 0
    api.work()
    api.post("/v1/jobs", body, 202)


@pytest.mark.parametrize("budget", [{"job_seconds": 0.1}, {"job_memory_mb": 1}])
def test_a_job_is_stopped_at_its_budget(make_api, monkeypatch, budget):
    def endless(_attempt, progress, _wake):
        while True:
            progress("mining", 0.5)
            time.sleep(0.01)

    monkeypatch.setitem(tasks.TASKS, "mining", endless)
    api = make_api(**budget)
    error = api.finish(api.submit(api.upload(THESIS_APRIORI), **MI))["error"]
    assert error["code"] == "over-budget"
    assert f"CARDIORULES_{next(iter(budget)).upper()}" in error["detail"]


def test_a_crash_fails_the_job_and_logs_no_value(local, monkeypatch, caplog):
    monkeypatch.setitem(tasks.TASKS, "mining", lambda *_: int("Jane Doe"))
    caplog.handler.setFormatter(JsonFormatter())
    with caplog.at_level(logging.INFO):
        job = local.finish(local.submit(local.upload(THESIS_APRIORI), **MI))
    assert job["error"]["code"] == "internal"
    assert all(part in caplog.text for part in ('"error":"ValueError"', f'"job_id":"{job["id"]}"', '"request_id"'))
    assert "Jane" not in caplog.text + str(job)


def test_failing_storage_is_sat_out_by_a_job_and_reported_to_an_upload(api, dataset, monkeypatch):
    put, failures = Objects.put, iter(range(3))

    def flaky(self, path, data):
        if next(failures, None) is not None:
            raise StorageError
        put(self, path, data)

    monkeypatch.setattr(Objects, "put", flaky)
    assert api.upload(THESIS_APRIORI, 503)["code"] == "unavailable"
    done = api.finish(api.submit(dataset, **MI))
    assert (done["state"], done["attempts"], api.get("/v1/datasets")["total"]) == ("succeeded", 1, 1)


def test_deleting_removes_the_bytes(api, dataset):
    ruleset, waiting = api.mine(dataset, **MI), api.submit(dataset, **MI)
    api.call("DELETE", f"/v1/datasets/{dataset['id']}", status=204)
    assert state(api, waiting) == "cancelled"
    assert len(api.rules(ruleset)) == 16
    assert all(path.startswith("rulesets/") for path in api.stored_objects())
    for address in (f"/v1/rulesets/{ruleset['id']}", f"/v1/jobs/{waiting['id']}"):
        api.call("DELETE", address, status=204)
        api.get(address, status=404)
    api.get(f"/v1/rulesets/{ruleset['id']}/rules", status=404)
    assert api.stored_objects() == []


def test_only_noted_folders_are_swept(api):
    for folder in ("datasets/abandoned", "datasets/unknown-to-this-database"):
        api.store.objects.put(f"{folder}/table.parquet", b"rows")
    with api.store.database.begin() as connection:
        removals.schedule(connection, "datasets/abandoned")
    sweep(api)
    assert api.stored_objects() == ["datasets/unknown-to-this-database/table.parquet"]


def test_retention_spares_what_is_published_or_in_use(make_api, stack):
    api = make_api(stack, retention_days=30)
    old, busy = api.upload(THESIS_APRIORI), api.upload(THESIS_APRIORI)
    _, published = api.mine(old, **MI), api.mine(old, **MI)
    api.call(
        "PUT",
        "/v1/publications/mi",
        {"ruleset_id": published["id"], "population": {"description": "all", "conditions": []}},
    )
    waiting = api.submit(busy, **MI)
    for table in (schema.datasets, schema.rulesets):
        set_all(api, table, created_at=0)
    set_all(api, schema.jobs, finished_at=schema.jobs.c.finished_at - 31 * 86400)
    fresh = api.upload(THESIS_APRIORI)
    sweep(api)
    left = [{item["id"] for item in api.get(f"/v1/{kind}")["items"]} for kind in ("datasets", "rulesets", "jobs")]
    assert left == [{busy["id"], fresh["id"]}, {published["id"]}, {waiting["id"]}]
    assert len({path.split("/")[1] for path in api.stored_objects()}) == 3
