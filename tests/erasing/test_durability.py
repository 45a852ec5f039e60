"""What is acknowledged is on disk and private, and tables that only grow are trimmed."""

import os
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event, func, select, update
from sqlalchemy.exc import OperationalError

from cardiorules.backend import backlog, broker, removals, schema
from cardiorules_service.context import Caller
from tests.erasing.test_markers import delete, sweep
from tests.support import THESIS_APRIORI

MI = {"outcome": {"column": "MI", "value": "Y"}}
PATIENT = {"patients": [{"age": 55, "sex": "male"}]}


def count(api, sql_table):
    with api.store.database.connect() as connection:
        return connection.scalar(select(func.count()).select_from(sql_table))


def set_all(api, sql_table, **values):
    with api.store.database.begin() as connection:
        connection.execute(update(sql_table).values(**values))


def test_files_and_their_folders_are_synced_before_the_record(local, monkeypatch, tmp_path):
    synced, synced_at_insert = set(), set()
    fsync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (fsync(descriptor), synced.add(os.fstat(descriptor).st_ino)))

    @event.listens_for(local.store.database, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        if statement.startswith(("INSERT INTO datasets", "INSERT INTO rulesets")):
            synced_at_insert.update(synced)

    local.mine(THESIS_APRIORI, **MI)
    stored = [tmp_path / "objects", *(tmp_path / "objects").rglob("*")]
    assert len(stored) > 8
    assert [path for path in stored if path.stat().st_ino not in synced_at_insert] == []
    with local.store.database.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def open_to_others(home):
    return [path.name for path in home.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_files_are_private_whatever_the_umask_and_the_home(make_api, tmp_path):
    tmp_path.chmod(0o755)
    usual = os.umask(0)
    try:
        api = make_api()
        broker.reset_embedded(api.store.settings)
        api.mine(THESIS_APRIORI, **MI)
    finally:
        os.umask(usual)
    assert open_to_others(tmp_path) == []

    for path in (tmp_path / "objects").glob("*/**/*"):
        path.chmod(0o755)
    for path in [*tmp_path.glob("*.sqlite*"), *(tmp_path / "objects").iterdir()]:
        path.chmod(0o755)
    make_api()
    assert open_to_others(tmp_path) == []
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_a_calls_record_is_committed_before_its_answer(api):
    api.post("/v1/risk-scores", PATIENT)
    assert count(api, schema.audit) == 1


def test_calls_that_end_together_share_a_commit(local):
    trail = local.app.extensions["audit"]
    commits = []
    event.listen(local.store.database, "commit", commits.append)
    call = (Caller("default", "ehr", "key:1", "ward"), "POST /x", 200, {})
    threads = [threading.Thread(target=trail.record, args=call) for _ in range(8)]
    with trail._write_lock:
        for thread in threads:
            thread.start()
        while len(trail._next_batch.records) < len(threads):
            os.sched_yield()
    for thread in threads:
        thread.join()
    assert (len(commits), count(local, schema.audit)) == (1, 8)


def test_an_answer_that_cannot_be_audited_is_withheld(local, caplog):
    @event.listens_for(local.store.database, "before_cursor_execute")
    def refuse_writes(_connection, _cursor, statement, *_):
        if statement.startswith("INSERT"):
            raise OperationalError(statement, None, sqlite3.OperationalError("attempt to write a readonly database"))

    assert local.post("/v1/risk-scores", PATIENT, 503)["code"] == "unavailable"
    (line,) = [record for record in caplog.records if "not audited" in record.message]
    assert line.fields["action"] == "POST /v1/risk-scores"
    assert local.get("/v1/datasets")["total"] == 0


def test_the_rate_limit_holds_while_it_cannot_be_counted(make_api, monkeypatch):
    api = make_api(requests_per_minute=3)
    monkeypatch.setattr("cardiorules_service.auth.time.time", lambda: 1_900_000_000.0)

    def refuse(*_, **__):
        raise OperationalError("", None, sqlite3.OperationalError("database or disk is full"))

    monkeypatch.setattr("cardiorules.backend.counters.add", refuse)
    assert [api.send("GET", "/v1/datasets").status_code for _ in range(4)] == [200, 200, 200, 429]


@pytest.mark.parametrize(("days_old", "chosen", "left"), [(2100, {}, 2), (2200, {}, 1), (40, {"audit_days": 30}, 1)])
def test_audit_records_go_at_their_own_age(make_api, days_old, chosen, left):
    api = make_api(retention_days=1, **chosen)
    api.post("/v1/risk-scores", PATIENT)
    set_all(api, schema.audit, created_at=schema.audit.c.created_at - days_old * 86400)
    api.post("/v1/risk-scores", PATIENT)
    sweep(api)
    assert count(api, schema.audit) == left


def test_waiting_jobs_have_a_message_each_however_long_they_wait(api):
    app = api.app.extensions["celery"]
    assert backlog.waiting_messages(app) == 0
    dataset = api.upload(THESIS_APRIORI)
    for _ in range(3):
        api.submit(dataset, **MI)
    for is_wiped in (False, False, True, False):
        if is_wiped:
            app.control.purge()
        set_all(api, schema.jobs, announced_at=0)
        sweep(api)
        assert backlog.waiting_messages(app) == 3


def test_the_embedded_broker_forgets_delivered_messages(local, tmp_path):
    app = local.app.extensions["celery"]
    broker.announce(app, 5)
    with app.connection_for_read() as connection:
        for _ in range(3):
            assert connection.default_channel.basic_get("cardiorules", no_ack=True)
    sweep(local)
    with closing(sqlite3.connect(tmp_path / "broker.sqlite")) as file:
        assert file.execute("SELECT count(*) FROM kombu_message").fetchone() == (2,)


def test_an_upload_that_a_sweeper_gave_up_makes_no_dataset(api, monkeypatch):
    put = api.store.objects.put

    def put_after_a_pause(path, data):
        set_all(api, schema.scheduled_removals, due_at=0)
        sweep(api)
        put(path, data)

    monkeypatch.setattr(api.store.objects, "put", put_after_a_pause)
    api.upload(THESIS_APRIORI, status=503)
    assert api.stored_objects()
    set_all(api, schema.scheduled_removals, due_at=0, watch_until=0)
    sweep(api)
    assert (api.stored_objects(), count(api, schema.datasets), count(api, schema.scheduled_removals)) == ([], 0, 0)


def test_a_killed_writers_unfinished_file_is_removed(local, tmp_path):
    with removals.writing(local.store, "datasets/killed"):
        unfinished = Path(tmp_path, "objects/datasets/killed/.unfinished-1")
        unfinished.parent.mkdir(parents=True)
        unfinished.write_text("rows")
    sweep(local)
    assert unfinished.exists()
    set_all(local, schema.scheduled_removals, due_at=schema.scheduled_removals.c.due_at - 46)
    sweep(local)
    assert not unfinished.parent.exists()


@pytest.mark.parametrize("fault", ["missing", "empty", "damaged"])
def test_a_lost_file_is_named_and_its_record_can_be_deleted(api, fault):
    dataset = api.upload(THESIS_APRIORI)
    ruleset = api.mine(dataset, **MI)
    waiting = api.submit(dataset, **MI)
    for path in api.stored_objects():
        if fault == "missing":
            api.store.objects.remove(path.rpartition("/")[0])
        else:
            api.store.objects.put(path, api.store.objects.get(path)[: 0 if fault == "empty" else 7])

    failed = api.finish(waiting)
    problems = [failed["error"], api.submit(dataset, 410, **MI), api.get(f"/v1/rulesets/{ruleset['id']}/rules", 410)]
    assert [(problem["code"], f"is {fault}" in problem["detail"]) for problem in problems] == [("file-lost", True)] * 3
    assert failed["attempts"] == 1
    assert api.get("/v1/datasets")["items"][0]["warnings"][0]["code"] == "file-lost"
    delete(api, dataset)
    api.call("DELETE", f"/v1/rulesets/{ruleset['id']}", status=204)
    assert api.stored_objects() == []


def test_rules_are_read_through_the_temporary_folder_as_from_memory(api, monkeypatch):
    dataset = api.upload(THESIS_APRIORI)
    from_memory = api.rules(api.mine(dataset, **MI, min_patients=1), stage="tested")
    monkeypatch.setattr("cardiorules.backend.bucket._MOST_IN_MEMORY", 0)
    assert from_memory
    assert api.rules(api.mine(dataset, **MI, min_patients=1), stage="tested") == from_memory
