"""One job's long loops on several workers, with the helpers run by hand."""

import pytest
from sqlalchemy import insert, select, true

from cardiorules import mine
from cardiorules.backend import jobs, loop_parts, schema
from cardiorules_workers import sharing, sweeper, tasks
from cardiorules_workers.attempt import run_attempt

CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "max_conditions": 2}
LONG = CHD | {"correction": "permutation", "permutations": 3000, "resamples": 6, "negative_control": 3}
TIMED = CHD | {"correction": "permutation", "permutations": 99, "resamples": 0, "adjust_for": ["age"]}


@pytest.fixture(autouse=True)
def every_loop_is_long(api, monkeypatch):
    monkeypatch.setitem(vars(api.store.settings), "threads", 1)
    monkeypatch.setattr(sharing, "_FEWEST_SECONDS_TO_SHARE", 1e-9)
    monkeypatch.setattr(sharing, "_FEWEST_SECONDS_A_PART", 1e-9)
    yield
    tasks.let_go_of_loop()


@pytest.fixture
def table(cohort):
    return cohort.select("age", "sex", "sbp", "smoker", "diabetes", "chd").head(1500)


def lead(api, table, spec, helper):
    """Run a job, with `helper` called whenever it offers parts."""
    job = api.submit(api.upload(table), **spec)
    run_attempt(jobs.claim(api.store, "lead"), wake=lambda _count: helper())
    return job


def parts(api):
    with api.store.database.connect() as connection:
        return connection.execute(select(schema.jobs).where(schema.jobs.c.parent_id.is_not(None))).all()


def assert_as_on_one_worker(api, job, table, spec):
    job = api.get(f"/v1/jobs/{job['id']}")
    assert job["state"] == "succeeded", job["error"]
    expected = mine(table, spec)
    ruleset = api.get(f"/v1/rulesets/{job['ruleset_id']}")
    assert api.rules(ruleset, limit=200) == expected.to_records(200)
    assert ruleset["negative_control"] == expected.summary["negative_control"]
    assert ruleset["important_measures"] == expected.summary["important_measures"]
    assert parts(api) == []


@pytest.mark.parametrize(
    ("spec", "loops"),
    [(LONG, {"shuffles", "reruns", "reruns of the measure tree", "negative control"}), (TIMED, {"shuffles"})],
)
def test_helpers_do_parts_of_every_loop_and_change_nothing(api, table, spec, loops):
    helped = set()

    def helper():
        attempt = jobs.claim(api.store, "helper")
        run_attempt(attempt)
        (part,) = [part for part in parts(api) if part.id == attempt.job.id]
        assert part.result
        helped.add(part.spec["loop"].rsplit(" ", 2)[0])

    job = lead(api, table, spec, helper)
    assert helped == loops
    assert_as_on_one_worker(api, job, table, spec)


@pytest.mark.parametrize("fate", ["hangs", "fails", "has another version"])
def test_a_job_does_not_depend_on_its_helpers(api, table, fate, monkeypatch):
    def helper():
        attempt = jobs.claim(api.store, "helper")
        if fate == "fails":
            attempt.fail("over-budget", "Its machine is smaller.")
            assert jobs.claim(api.store, "helper") is None
        if fate == "has another version":
            with monkeypatch.context() as patch:
                patch.setattr(sharing, "__version__", "0.0.0")
                run_attempt(attempt)
            assert [part.result for part in parts(api) if part.id == attempt.job.id] == [None]

    assert_as_on_one_worker(api, lead(api, table, LONG, helper), table, LONG)


def test_the_next_attempt_of_a_job_takes_up_the_finished_parts(api, table, monkeypatch):
    spec = CHD | {"resamples": 0, "negative_control": 8}

    def help_and_lose_the_lead():
        run_attempt(jobs.claim(api.store, "helper"))
        raise SystemExit

    job = api.submit(api.upload(table), **spec)
    with pytest.raises(SystemExit):
        run_attempt(jobs.claim(api.store, "lead"), wake=lambda _count: help_and_lose_the_lead())
    jobs.hand_back(api.store, true(), lost=True)

    done = []
    record = loop_parts.record
    monkeypatch.setattr(loop_parts, "record", lambda *arguments: done.append(arguments[1].rounds) or record(*arguments))
    again = jobs.claim(api.store, "next")
    assert again.job.id == job["id"]
    run_attempt(again)
    assert sorted(number for rounds in done for number in rounds) == [2, 3, 4, 5, 6, 7]
    assert_as_on_one_worker(api, job, table, spec)


def test_parts_fill_no_queue_are_not_listed_and_go_with_a_cancelled_job(api, table):
    def cancel():
        (job,) = api.get("/v1/jobs")["items"]
        assert parts(api)
        with api.store.database.connect() as connection:
            assert jobs._count_queued(connection, parts(api)[0].tenant) == 0
        assert b"cardiorules_queue_depth 0.0" in api.get("/metrics")
        api.post(f"/v1/jobs/{job['id']}/cancel", None, 200)
        assert parts(api) == []
        raise SystemExit

    with pytest.raises(SystemExit):
        lead(api, table, LONG, cancel)
    assert jobs.claim(api.store, "helper") is None


def test_a_waiting_tenant_takes_a_helpers_slot_and_no_jobs(api, table):
    def crowd_the_workers():
        jobs.claim(api.store, "helper")
        api.submit(api.upload(table), **CHD)
        jobs.claim(api.store, "later")
        with api.store.database.begin() as connection:
            connection.execute(insert(schema.jobs).values(id="b", tenant="other", kind="mining", spec={}, created_at=0))
        sweeper._share_workers(api.store)
        raise SystemExit

    with pytest.raises(SystemExit):
        lead(api, table, LONG, crowd_the_workers)
    with api.store.database.connect() as connection:
        running = connection.scalars(select(schema.jobs.c.worker).where(schema.jobs.c.state == "running"))
        assert sorted(running) == ["later", "lead"]
