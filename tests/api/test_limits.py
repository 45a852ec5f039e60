"""Limits that need no real server: what is loaded, what is queued, prefixes, and the client's patience."""

import errno
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from sqlalchemy import event

from cardiorules.backend import rulesets
from cardiorules.client import Client, connection
from cardiorules.runtime.files import written_whole
from cardiorules.synthetic import synthetic_cohort
from cardiorules_service import ruleset_cache
from cardiorules_service.load import spools
from cardiorules_service.routes import rulesets as ruleset_routes
from cardiorules_service.routes import scores
from tests.servers import eventually

OUTCOME = {"column": "chd", "value": 1}
TABLE = b"smoker,chd\n" + b"1,1\n0,0\n" * 30


def test_only_the_rules_that_are_served_are_read_and_only_once(make_api, stack, monkeypatch):
    api = make_api(stack)
    cohort = synthetic_cohort(2000)
    ruleset = api.mine(cohort, outcome=OUTCOME, resamples=0)
    match = {"records": cohort.head(1).to_dicts()}
    address = f"/v1/rulesets/{ruleset['id']}"
    queries = [{"limit": 20}, {"limit": 5, "offset": 12}, {"stage": "productive", "sort": "-lift"}]
    pages = [api.get(f"{address}/rules", **query) for query in queries]
    matched = api.post(f"{address}/matches", match)
    assert pages[0]["items"] == api.rules(ruleset, limit=20, min_support=0)

    counts = []

    def read_rules(store, row, count):
        counts.append(count)
        return rulesets.read_rules(store, row, count)

    ruleset_cache._cache.clear()
    monkeypatch.setattr(ruleset_cache, "read_rules", read_rules)
    monkeypatch.setattr(ruleset_cache, "FEW_RULES", 1)
    monkeypatch.setattr(ruleset_routes, "FEW_RULES", 20)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: api.post(f"{address}/matches", match), range(4))) == [matched] * 4
    assert counts == [ruleset["funnel"]["shortlist"]]
    assert [api.get(f"{address}/rules", **query) for query in queries] == pages
    assert max(counts) < ruleset["funnel"]["tested"] / 10


def test_waiters_share_one_query(make_api):
    api = make_api()
    job = api.submit(api.upload(TABLE), outcome=OUTCOME)
    watch = api.app.extensions["job_watch"]
    askers = set()
    event.listen(api.store.database, "before_cursor_execute", lambda *_: askers.add(threading.get_ident()))
    with ThreadPoolExecutor(20) as pool:
        waits = [pool.submit(watch.wait, job["id"], 600) for _ in range(20)]
        eventually(lambda: len(watch._waiters) == 20 and askers)
        asker_count = len(askers)
        api.call("DELETE", f"/v1/jobs/{job['id']}")
        assert [wait.result(60) for wait in waits] == [None] * 20
    assert asker_count == 1


def test_a_comparison_counts_against_the_queue_by_its_folds(make_api):
    api = make_api(max_queued_jobs=12)
    dataset = api.upload(TABLE)
    body = {"datasets": [{"dataset_id": dataset["id"], "outcome": OUTCOME}], "classifiers": ["c45"]}
    assert "20 folds" in api.post("/v1/comparisons", body | {"repeats": 2}, 413)["detail"]
    first = api.post("/v1/comparisons", body, 202)
    refusal = api.send("POST", "/v1/comparisons", body | {"folds": 3})
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "5")
    api.post("/v1/comparisons", body | {"folds": 2}, 202)
    api.submit(dataset, 429, outcome=OUTCOME)
    api.post(f"/v1/jobs/{first['id']}/cancel", None)
    api.submit(dataset, outcome=OUTCOME)


def test_too_many_rule_scores_are_told_the_job_to_use(make_api, monkeypatch):
    api = make_api()
    monkeypatch.setattr(scores, "_MOST_RULES_TIMES_ROWS", 60)
    rule = {"antecedent": [{"column": "smoker", "op": "=", "value": 1}], "consequent": [OUTCOME | {"op": "="}]}
    body = {"dataset_id": api.upload(TABLE)["id"], "rules": [rule]}
    assert api.post("/v1/rule-scores", body)["total"] == 1
    assert '"algorithm": "given"' in api.post("/v1/rule-scores", body | {"rules": [rule] * 2}, 413)["detail"]


@pytest.mark.parametrize(
    ("settings", "sent_prefix", "options"),
    [
        ({}, "", {"base_url": "http://localhost/heart"}),
        ({}, "", {"headers": {"X-Forwarded-Prefix": "/heart/"}}),
        ({}, "/heart", {"headers": {"X-Forwarded-Prefix": "/heart"}}),
        ({"public_url": "https://hospital.example/heart"}, "/heart", {}),
        ({"public_url": "https://hospital.example/heart"}, "", {"headers": {"X-Forwarded-Prefix": "//elsewhere"}}),
    ],
)
def test_links_keep_a_path_prefix(make_api, settings, sent_prefix, options):
    api = make_api(**settings)
    client = api.app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {api.key}"
    for _ in range(2):
        dataset = client.post(f"{sent_prefix}/v1/datasets", data=TABLE, **options)
    assert dataset.headers["Location"] == f"/heart/v1/datasets/{dataset.json['id']}"
    body = {"dataset_id": dataset.json["id"], "algorithm": "apriori", "outcome": OUTCOME}
    assert client.post(f"{sent_prefix}/v1/jobs", json=body, **options).headers["Location"].startswith("/heart/v1/jobs/")
    assert client.get(f"{sent_prefix}/v1/datasets?limit=1", **options).json["next"].startswith("/heart/v1/datasets?")
    page = client.get(f"{sent_prefix}/docs", **options).text
    assert '"/heart/docs/assets/swagger-ui-bundle.js"' in page
    assert '"/heart/openapi.json"' in page
    assert client.get(f"{sent_prefix}/openapi.json", **options).json["servers"] == [{"url": "/heart"}]


def test_a_full_temporary_folder_refuses_large_bodies_and_still_gives_answers(make_api, monkeypatch):
    api = make_api()
    answer = io.BytesIO(TABLE * 10_000)
    with spools.out_of_memory_if_room(answer) as waiting:
        assert (isinstance(waiting, io.BytesIO), waiting.read()) == (False, answer.getvalue())

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spools.tempfile, "TemporaryFile", no_room)
    assert spools.out_of_memory_if_room(answer).read() == answer.getvalue()
    refusal = api.send("POST", "/v1/datasets", data=answer.getvalue())
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
    assert api.upload(TABLE)["rows"] == 60


@pytest.mark.parametrize("as_date", [False, True])
def test_the_client_waits_as_long_as_it_is_asked_to(monkeypatch, as_date):
    asked = format_datetime(datetime.now(UTC) + timedelta(seconds=41), usegmt=True) if as_date else "40"
    answers = [httpx.Response(503, headers={"Retry-After": asked}), httpx.Response(200, json={"status": "ok"})]
    pauses = []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    with Client(key="key") as client:
        client._http = httpx.Client(base_url="http://mock", transport=httpx.MockTransport(lambda _: answers.pop(0)))
        assert client.get("/healthz") == {"status": "ok"}
    assert 30 < max(pauses) < 50


def test_a_saved_download_is_whole_or_absent(monkeypatch, tmp_path):
    def broken_off():
        yield b"id\n1"
        raise httpx.ReadError("The connection was reset.")

    answers = [broken_off(), iter([b"id\n", b"12\n"]), broken_off()]
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=answers.pop(0)))
    monkeypatch.setattr(connection.time, "sleep", lambda _: None)
    with Client(key="key") as client:
        client._http = httpx.Client(base_url="http://mock", transport=transport)
        client.save("/rules", tmp_path / "rules.csv")
        client._patience = 0
        with pytest.raises(connection.ServiceError, match="reset"):
            client.save("/rules", tmp_path / "rules.csv")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"rules.csv": b"id\n12\n"}


def test_a_file_is_replaced_only_when_whole_and_keeps_its_mode_and_links(tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.write_bytes(b"earlier")
    private.chmod(0o600)
    link.symlink_to(private)
    with suppress(KeyboardInterrupt), written_whole(link) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert private.read_bytes() == b"earlier"
    with written_whole(link) as file:
        file.write(b"whole")
    assert (private.read_bytes(), private.stat().st_mode & 0o777, link.is_symlink()) == (b"whole", 0o600, True)
    assert set(tmp_path.iterdir()) == {private, link}
