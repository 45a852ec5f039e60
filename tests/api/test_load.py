"""A real server with slow clients and heavy requests. Its limits are set low, so that small inputs pass them."""

import io
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import polars as pl
import psutil
import pytest

from cardiorules.backend import keys
from cardiorules.synthetic import synthetic_cohort
from tests.api_command import ApiCommand, begun, stalled_upload
from tests.harness import Api
from tests.servers import eventually

KEY = "load-test"
OUTCOME = {"column": "chd", "value": 1}
TABLE = b"smoker,chd\n" + b"1,1\n0,0\n" * 30
UPLOAD_LIMIT = 2 * 2**20


@pytest.fixture(scope="module")
def inside(tmp_path_factory):
    """The application in this process, on the server's home."""
    api = Api({"CARDIORULES_HOME": str(tmp_path_factory.mktemp("load"))})
    keys.adopt(api.store, KEY)
    api.cohort = synthetic_cohort(2000)
    api.dataset = api.upload(api.cohort)
    api.ruleset = api.mine(api.dataset, outcome=OUTCOME, resamples=0)
    yield api
    api.close()


@pytest.fixture(scope="module")
def server(inside):
    limits = {"stall_seconds": 2, "queue_seconds": 1, "max_upload_mb": 2, "heavy_memory_mb": 600}
    with ApiCommand(inside.store.settings.home, KEY, api_processes=1, heavy_processes=1, **limits) as server:
        assert server.http.post("/v1/datasets", content=TABLE).status_code == 201
        yield server


def heavy_process(server):
    """The one process that holds no listening socket."""

    def find():
        for process in server.processes():
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE and not process.net_connections("tcp"):
                    return process
        return None

    eventually(find)
    return find()


def first_line(connection):
    return connection.makefile("rb").readline()


def test_waiting_and_stalled_clients_hold_up_nobody(server, inside):
    job = inside.submit(inside.dataset, outcome=OUTCOME)
    with ExitStack() as connections:
        waiting = f"GET /v1/jobs/{job['id']}?wait=5"
        waiters = [connections.enter_context(begun(server.port, KEY, waiting)) for _ in range(60)]
        stalled = [connections.enter_context(stalled_upload(server.port, KEY)) for _ in range(30)]
        stalled.append(connections.enter_context(begun(server.port, KEY, "POST /v1/risk-scores", 100, b"{")))
        half_a_header = connections.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
        half_a_header.sendall(b"GET /healthz HTTP/1.1\r\nHo")

        assert server.http.get("/readyz").status_code == 200
        # This reaches the waiters only if it is served while they wait.
        assert server.http.post(f"/v1/jobs/{job['id']}/cancel").status_code == 200
        assert all(b'"state":"cancelled"' in waiter.makefile("rb").read(400) for waiter in waiters)
        assert {first_line(connection).split()[1] for connection in stalled} == {b"408"}
        assert half_a_header.recv(1) == b""
    assert '"level":"error"' not in server.log.read_text()


def test_a_dripping_upload_is_cut_off(server):
    with stalled_upload(server.port, KEY) as connection, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(first_line, connection)
        with suppress(ConnectionError):
            while not answer.done():
                connection.sendall(b"5")
                time.sleep(0.1)
        assert b" 408 " in answer.result()


def test_a_slow_reader_of_an_export_holds_no_heavy_process(server, inside):
    address = f"/v1/rulesets/{inside.ruleset['id']}/rules?format=csv"
    with begun(server.port, KEY, f"GET {address}") as reader:
        assert b" 200 " in reader.recv(20)
        assert server.http.post("/v1/datasets", content=TABLE).status_code == 201


@pytest.mark.parametrize("path", ["rules?format=csv", "rules?format=parquet", "rules?limit=1000", "itemsets"])
def test_a_heavy_process_gives_the_same_answer(server, inside, path):
    address = f"/v1/rulesets/{inside.ruleset['id']}/{path}"
    expected = inside.send("GET", address)
    answer = server.http.get(address)
    assert (answer.status_code, answer.content) == (expected.status_code, expected.data)
    for name in ("Content-Type", "Content-Disposition"):
        assert answer.headers.get(name) == expected.headers.get(name)
    assert "no-store" in answer.headers["Cache-Control"]


def test_a_large_match_is_audited_once(server, inside):
    address = f"/v1/rulesets/{inside.ruleset['id']}/matches"
    body = {"records": inside.cohort.head(300).to_dicts()}
    answer = server.http.post(address, json=body, headers={"X-Request-Id": "large-match"})

    def audited():
        return [item for item in inside.get("/v1/audit")["items"] if "large-match" in str(item)]

    eventually(audited)
    (record,) = audited()
    assert "'patients': 300" in str(record)
    in_tens = [inside.post(address, {"records": body["records"][start : start + 10]}) for start in range(0, 300, 10)]
    items = [item for part in in_tens for item in part["items"]]
    assert answer.json() == {"items": items, "total": 300, "next": None}


@pytest.mark.parametrize("way", ["whole", "chunked", "form"])
def test_a_file_of_exactly_the_limit_is_taken(server, way):
    exact = b"ab,cdef\n" + b"100,200\n" * (UPLOAD_LIMIT // 8 - 1)
    for data, status in ((exact, 201), (exact + b"\n", 413)):
        options = {"whole": {"content": data}, "chunked": {"content": iter([data])}, "form": {"files": {"file": data}}}
        # A refusal that comes before the body is read may reach the sender as a closed connection.
        if way == "whole" and status == 413:
            with begun(server.port, KEY, "POST /v1/datasets", len(data), content_type="text/csv") as connection:
                assert b" 413 " in first_line(connection)
        else:
            assert server.http.post("/v1/datasets", **options[way]).status_code == status


def test_past_the_queue_comes_503_and_work_ends_with_its_caller(server, inside):
    stuck = heavy_process(server)
    condition = {"column": "chd", "op": "=", "value": 1}
    rules = [
        {"antecedent": [{"column": "sbp", "op": ">=", "value": number / 50}], "consequent": [condition]}
        for number in range(10_000)
    ]
    body = pl.DataFrame([{"dataset_id": inside.dataset["id"], "rules": rules}]).write_ndjson().encode()
    before = stuck.cpu_times().user
    with begun(server.port, KEY, "POST /v1/rule-scores", body=body):
        eventually(lambda: stuck.cpu_times().user > before + 0.05)
        # Stopped, it stands for work that goes on and on.
        stuck.suspend()
        refusal = server.http.post("/v1/datasets", content=TABLE)
        assert (refusal.status_code, refusal.json()["code"]) == (503, "busy")
        assert int(refusal.headers["Retry-After"]) > 0
        assert server.http.post("/v1/risk-scores", json={"patients": [{"age": 50}]}).status_code == 200
    eventually(lambda: "caller-left" in server.log.read_text())
    stuck.resume()
    eventually(lambda: not stuck.is_running())


def test_a_request_past_the_memory_budget_gets_413_and_the_next_is_served(server, inside):
    column = pl.zeros(2_000_000, pl.Float64, eager=True)
    packed = io.BytesIO()
    pl.DataFrame({f"c{number}": column for number in range(40)}).write_parquet(packed, statistics=False)
    datasets = inside.get("/v1/datasets")["total"]
    refusal = server.http.post("/v1/datasets", content=packed.getvalue())
    assert refusal.status_code == 413, refusal.text
    assert "CARDIORULES_HEAVY_MEMORY_MB" in refusal.json()["detail"]
    assert inside.get("/v1/datasets")["total"] == datasets
    assert server.http.post("/v1/datasets", content=TABLE).status_code == 201
