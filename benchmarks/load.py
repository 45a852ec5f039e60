"""The API under slow clients and heavy requests, each figure beside its target. Name parts to run only those."""

import http.client
import io
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import orjson
import polars as pl
import psutil

from benchmarks.service import CHD, ENDLESS, KEY, served
from benchmarks.timing import row
from cardiorules.backend import keys
from cardiorules.synthetic import synthetic_cohort
from tests.api_command import ApiCommand, crowd, http_client
from tests.ehr.patients import fill_prefetch, man, observed
from tests.harness import Api

EHR_POD_MB = 2048
API_POD_MB = 6144
EVERYONE = {"description": "all", "conditions": []}
CLEAN_STATUSES = {200, 201, 202, 413, 429, 503}
CHART = man(*[observed("2093-3", 200, "mg/dL", day=f"2020-01-{day:02}") for day in range(1, 29)] * 6)

_folder = tempfile.TemporaryDirectory()


def against(name, figure, target):
    row(
        name,
        round(figure, 1) if figure < 100 else round(figure),
        f"under {target}",
        "met" if figure < target else "MISSED",
    )


@cache
def home():
    """The application in this process, which fills the home that the measured servers then open."""
    api = Api({"CARDIORULES_HOME": _folder.name})
    keys.adopt(api.store, KEY)
    ruleset = api.mine(synthetic_cohort(10_000), outcome=CHD["outcome"], holdout=0.5)
    api.call("PUT", "/v1/publications/chd", {"ruleset_id": ruleset["id"], "population": EVERYONE, "mode": "live"})
    return api


@contextmanager
def api_command(**settings):
    """`cardiorules api` with its defaults, once all its processes have started."""
    home()
    all_cores = {name: str(os.cpu_count()) for name in os.environ if name.endswith("_THREADS")}
    with ApiCommand(_folder.name, KEY, all_cores, **settings) as server:
        until_idle(server)
        yield server


def cpu_seconds(server):
    total = 0
    for process in server.processes():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def until_idle(server):
    before = -1
    while (now := cpu_seconds(server)) - before > 0.05:
        before = now
        time.sleep(1)


@contextmanager
def peak_memory(name, server, target):
    """Report the peak of the resident memory of all of a server's processes. Shared pages count once for each."""
    peaks, done = [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                peaks.append(sum(process.memory_info().rss for process in server.processes()))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield
        finally:
            done.set()
    against(f"{name}: peak MB", max(peaks) / 2**20, target)


def _call_until(port, call, done, results):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    calls, probes = [], []
    while not done.is_set():
        started = time.perf_counter()
        connection.request("POST", "/cds-services/chd", call, headers)
        response = connection.getresponse()
        response.read()
        assert response.status == 200
        calls.append(time.perf_counter() - started)
        if len(calls) % 10 == 1:
            # A probe comes on a new connection, and so does the next call, to reach every process.
            for path in ("/healthz", "/readyz"):
                started = time.perf_counter()
                connection.close()
                connection.request("GET", path)
                assert b"status" in connection.getresponse().read()
                probes.append(time.perf_counter() - started)
        time.sleep(0.005)
    results.put((calls, probes))


@contextmanager
def ehr_calls(name, port, target=50):
    """Make CDS calls and probes from another process for the length of a block, and report their times."""
    with http_client(f"http://127.0.0.1:{port}", KEY) as client:
        services = {service["id"]: service for service in client.get("/cds-services").json()["services"]}
        call = fill_prefetch(services["chd"]["prefetch"], CHART)
        for _ in range(30):
            client.post("/cds-services/chd", json=call, headers={"Connection": "close"}).raise_for_status()
    context = multiprocessing.get_context("fork")
    done, results = context.Event(), context.Queue()
    caller = context.Process(target=_call_until, args=(port, orjson.dumps(call), done, results), daemon=True)
    caller.start()
    yield
    done.set()
    calls, probes = results.get(timeout=60)
    caller.join()
    against(f"{name}: CDS p99, ms", 1000 * float(np.percentile(calls, 99)), target)
    against(f"{name}: slowest probe, ms", 1000 * max(probes), 1000)


def at_once(name, count, send):
    """Send a request `count` times at once, and report how they were answered."""
    with ThreadPoolExecutor(count) as pool:
        statuses = Counter(pool.map(lambda _: send(), range(count)))
    row(
        f"{name}: statuses",
        dict(statuses),
        "answered or refused",
        "met" if statuses.keys() <= CLEAN_STATUSES else "MISSED",
    )


def status_of(server, method, path, **options):
    with server.http.stream(method, path, **options) as response:
        for _ in response.iter_raw():
            pass
    return response.status_code


def waiting():
    job = home().submit(home().upload(synthetic_cohort(1000)), outcome=CHD["outcome"])
    with api_command() as server:
        with ehr_calls("api, idle", server.port, target=10):
            time.sleep(5)
        # Long enough for the stalled clients to be cut off.
        with crowd(server.port, KEY, job["id"]), ehr_calls("api, 200 waiting and 50 stalled", server.port):
            time.sleep(35)
    home().call("DELETE", f"/v1/jobs/{job['id']}")


def serve():
    with served() as client:
        dataset = client.upload(synthetic_cohort(10_000))["id"]
        client.publish("chd", client.mine(dataset, CHD | {"holdout": 0.5})["id"], EVERYONE, mode="live")
        job = client.submit(dataset, ENDLESS)
        with crowd(client.port, KEY, job["id"]), ehr_calls("serve, mining, 200 waiting and 50 stalled", client.port):
            time.sleep(12)


@cache
def large_ruleset():
    """A published rule set of about 4.5M tested rules with one finding, and records for it."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame({f"c{number}": random.integers(0, 2, 1000) for number in range(52)})
    frame = frame.with_columns(chd=(random.random(1000) < 0.2 + 0.25 * frame["c0"].to_numpy()).astype(int))
    ruleset = home().mine(frame, outcome=CHD["outcome"], max_conditions=4, min_support=0.005, resamples=0)
    home().call("PUT", "/v1/publications/large", {"ruleset_id": ruleset["id"], "population": EVERYONE, "mode": "live"})
    row("rules of the large publication", ruleset["funnel"], "", "")
    return ruleset, frame.drop("chd").to_dicts()


def publication():
    ruleset, records = large_ruleset()
    with api_command(routes="ehr") as server:
        name = "EHR pod, four first calls"
        with peak_memory(name, server, 1000):
            at_once(
                name,
                4,
                lambda: status_of(server, "POST", "/v1/publications/large/matches", json={"records": records[:1]}),
            )
        name = "EHR pod, four sorted pages of all rules"
        with peak_memory(name, server, EHR_POD_MB):
            at_once(name, 4, lambda: status_of(server, "GET", f"/v1/rulesets/{ruleset['id']}/rules?sort=-lift"))
    with api_command() as server:
        first_page = server.http.get(f"/v1/rulesets/{ruleset['id']}/rules").raise_for_status()
        against("first page from storage, ms", 1000 * first_page.elapsed.total_seconds(), 350)
        name = "four Parquet exports of all rules"
        with peak_memory(name, server, API_POD_MB), ehr_calls(name, server.port):
            at_once(name, 4, lambda: status_of(server, "GET", f"/v1/rulesets/{ruleset['id']}/rules?format=parquet"))


def matches():
    cohort = synthetic_cohort(10_000)
    ruleset = home().mine(cohort, outcome=CHD["outcome"], max_conditions=4, resamples=0)
    body = orjson.dumps({"records": cohort.head(1000).to_dicts(), "stage": "tested", "limit": 1000})
    options = {"content": body, "headers": {"Content-Type": "application/json"}}
    for routes, target in (("ehr", EHR_POD_MB), ("all", API_POD_MB)):
        name = f"16 matches of 1,000 records, routes={routes}"
        with api_command(routes=routes) as server, peak_memory(name, server, target), ehr_calls(name, server.port):
            at_once(name, 16, lambda: status_of(server, "POST", f"/v1/rulesets/{ruleset['id']}/matches", **options))


def uploads():
    header, _, rows = synthetic_cohort(100_000).write_csv().encode().partition(b"\n")
    path = Path(_folder.name, "large.csv")
    path.write_bytes(header + b"\n" + rows * (200 * 2**20 // len(rows) + 1))
    notes = io.BytesIO()
    numbered = pl.int_range(400_000).cast(pl.String) + " chest pain" * 180
    pl.select(note=numbered, chd=pl.int_range(400_000) % 2).write_parquet(notes)

    def upload_large():
        with path.open("rb") as file:
            return status_of(server, "POST", "/v1/datasets", content=file)

    with api_command() as server:
        name = "eight 200 MB uploads"
        with peak_memory(name, server, API_POD_MB), ehr_calls(name, server.port):
            at_once(name, 8, upload_large)
        name = f"four {notes.tell() / 1e6:.1f} MB Parquet files of 400,000 notes"
        with peak_memory(name, server, API_POD_MB), ehr_calls(name, server.port):
            at_once(name, 4, lambda: status_of(server, "POST", "/v1/datasets", content=notes.getvalue()))


def scores():
    dataset = home().upload(pl.concat([synthetic_cohort(100_000)] * 10))
    chd = [{"column": "chd", "op": "=", "value": 1}]
    rules = [
        {"antecedent": [{"column": "sbp", "op": ">=", "value": 100 + number / 100}], "consequent": chd}
        for number in range(10_000)
    ]
    with api_command() as server:
        name = "10,000 rule scores on 1M rows"
        body = {"dataset_id": dataset["id"], "rules": rules}
        at_once(name, 1, lambda: status_of(server, "POST", "/v1/rule-scores", json=body))
        with suppress(httpx.ReadTimeout):
            server.http.post("/v1/rule-scores", json=body | {"rules": rules[:2000]}, timeout=2)
        before = cpu_seconds(server)
        until_idle(server)
        against(
            "2,000 rule scores: CPU s after the caller left, a new process included", cpu_seconds(server) - before, 10
        )


PARTS = {part.__name__: part for part in (waiting, serve, publication, matches, uploads, scores)}

if __name__ == "__main__":
    if set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"The parts are: {', '.join(PARTS)}.")
    # So that the servers are stopped when this is.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in sys.argv[1:] or PARTS:
        started = time.monotonic()
        PARTS[name]()
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
