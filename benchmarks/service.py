"""The running service on loopback. The parts that name Redis need PostgreSQL and Redis installed, as for the tests."""

import http.client
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import orjson
import psutil
from flask import Flask

import cardiorules
from benchmarks.timing import best_of, ratio, row, side_by_side, timer
from cardiorules.cli.stack import Stack
from cardiorules.stats.measures import MEASURES
from cardiorules.synthetic import synthetic_cohort
from tests.deploy.cluster import Cluster
from tests.ehr.patients import fill_prefetch
from tests.servers import S3, Postgres, Redis, Servers, eventually, free_port
from tests.workloads import MATERIAL, synthetic_mixed

KEY = "benchmark"
CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}}
ENDLESS = CHD | {"correction": "permutation", "permutations": 100_000, "max_conditions": 5}
LONG_JOBS = {
    "30,000 shuffles": {"correction": "permutation", "permutations": 30_000},
    "1,000 reruns": {"resamples": 1000},
    "a negative control of 800": {"negative_control": 800},
}
PATIENT = {"sex": "male", "age": 55, "sbp": 140, "treated_bp": False, "smoker": False, "diabetes": False}
PATIENT |= {"total_cholesterol": {"value": 213, "unit": "mg/dL"}, "hdl": {"value": 50, "unit": "mg/dL"}}

empty_app = Flask(__name__)
empty_app.post("/v1/risk-scores")(lambda: "")


@contextmanager
def served():
    """The embedded stack with its defaults, warm."""
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("wb") as log:
        own = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
        with Stack(0, own | {"CARDIORULES_HOME": home, "CARDIORULES_API_KEY": KEY}, log) as stack:
            eventually(lambda: Path(home, "log").read_text().count("warmed up") == 2, 180)
            with cardiorules.Client(stack.url, KEY) as client:
                client.port = int(stack.url.rpartition(":")[2])
                yield client


@contextmanager
def on_redis(**settings):
    # A shared folder for storage, since the S3 mock is much slower than S3.
    with Postgres() as postgres, Redis() as redis, S3() as s3, tempfile.TemporaryDirectory() as folder:
        settings |= {"storage_url": f"{folder}/objects", "lease_seconds": 30}
        with Cluster(Servers(postgres, redis, s3), Path(folder), **settings) as cluster:
            yield cluster


def timed_calls(port, path, body, count):
    connection, times = http.client.HTTPConnection("127.0.0.1", port), []
    for _ in range(count):
        start = time.perf_counter()
        connection.request("POST", path, body, {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        response.read()
        times.append(time.perf_counter() - start)
    return times


def two_clients(port, path, body, count):
    """Requests a second, and the 99th percentile in milliseconds."""
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.starmap(timed_calls, [(port, path, orjson.dumps(body), 30)] * 2)
        times = pool.starmap(timed_calls, [(port, path, orjson.dumps(body), count)] * 2)
    return 2 * count / max(map(sum, times)), 1000 * float(np.percentile(times, 99))


def jobs():
    with served() as client:
        for file, outcome in (("framingham.csv", "TenYearCHD"), ("z-alizadeh-sani.csv", "Cath")):
            dataset = client.upload(MATERIAL / "data" / file)["id"]

            def whole(dataset=dataset, outcome=outcome):
                ruleset = client.mine(dataset, {"algorithm": "apriori", "outcome": {"column": outcome}})
                return client.get(f"/v1/rulesets/{ruleset['id']}/rules")["total"]

            seconds, rules = best_of(3, whole)
            row(f"default job on {file} ({rules:,} rules), submit to first page, s", seconds)


def ehr():
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "gunicorn",
        "-w2",
        "--threads=8",
        f"-b127.0.0.1:{port}",
        "--no-control-socket",
        "benchmarks.service:empty_app",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        eventually(lambda: timed_calls(port, "/v1/risk-scores", b"", 1), errors=OSError)
        time.sleep(5)
        empty = max(two_clients(port, "/v1/risk-scores", {"patients": [PATIENT]}, 2000)[0] for _ in range(3))
        server.terminate()
    with served() as client:
        ours = max(two_clients(client.port, "/v1/risk-scores", {"patients": [PATIENT]}, 2000)[0] for _ in range(3))
        row("single risk scores a second; an empty Flask route; ratio", round(ours), round(empty), ours / empty)
        cohort = synthetic_cohort(10_000)
        dataset, records = client.upload(cohort)["id"], cohort.to_dicts()
        ruleset = client.mine(dataset, CHD | {"holdout": 0.5})["id"]
        row("10,000 risk scores, s", best_of(3, lambda: client.risks([PATIENT] * 10_000))[0])
        address = f"/v1/rulesets/{ruleset}/matches"
        answered = best_of(3, lambda: client.request("POST", address, json={"records": records}))[0]
        parsed = best_of(3, lambda: client.match(ruleset, records))[0]
        row("10,000 matches, s; with the client's parsing", answered, parsed)
        client.request(
            "PUT",
            "/v1/publications/chd",
            json={"ruleset_id": ruleset, "population": {"description": "all", "conditions": []}},
        )
        record = orjson.loads((MATERIAL / "data/fhir/synthea-diabetes-treated-hypertension-m.json").read_bytes())
        calls = {
            service["id"]: fill_prefetch(service["prefetch"], record)
            for service in client.get("/cds-services")["services"]
        }
        for state in ("idle", "while mining"):
            for name, call in calls.items():
                p99 = two_clients(client.port, f"/cds-services/{name}", call, 500)[1]
                row(f"CDS call to {name} ({len(orjson.dumps(call)) // 1000} kB), {state}, p99 ms", p99)
            client.submit(dataset, ENDLESS)


def upload():
    with tempfile.TemporaryDirectory() as folder, served() as client:
        frame = synthetic_mixed().drop("c9")
        for rows in (100_000, 1_000_000):
            frame.head(rows).write_csv(file := Path(folder, "table.csv"))
            convert = f"pl.read_csv('{file}').write_parquet('{folder}/x')"
            code = f"import polars as pl, timeit; print(min(timeit.repeat(lambda: {convert}, number=1)))"
            plain = float(subprocess.check_output([sys.executable, "-c", code], env={}))
            ours = best_of(5, lambda file=file: client.upload(file))[0]
            row(f"upload of {rows:,} x 20, s; polars reading and writing; ratio", ours, plain, ours / plain)
        peaks = [
            Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            for child in psutil.Process().children(recursive=True)
        ]
        row("largest process, peak MB", max(map(int, peaks)) // 1024)


def _receive(port, address):
    """Read an answer without keeping it, and return its size."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", address, headers={"Authorization": f"Bearer {KEY}"})
    response = connection.getresponse()
    assert response.status == 200, response.read()
    buffer = bytearray(2**20)
    return sum(iter(lambda: response.readinto(buffer), 0))


def pages():
    with served() as client:
        ruleset = client.mine(
            client.upload(MATERIAL / "data/z-alizadeh-sani.csv")["id"],
            {"algorithm": "apriori", "outcome": {"column": "Cath"}},
        )
        address = f"/v1/rulesets/{ruleset['id']}/rules"
        row(
            f"first page of {ruleset['funnel']['tested']:,} rules, read from storage, ms",
            1000 * best_of(1, lambda: client.download(address))[0],
        )
        queries = [{"sort": f"-{name}", "offset": offset} for name in MEASURES for offset in (0, 900_000)]
        queries += [{f"min_{name}": 0.1} for name in MEASURES]
        times = sorted(
            (1000 * best_of(1, lambda q=query: client.download(address, **q))[0], str(query)) for query in queries
        )
        row("sorted or filtered on each measure: median and slowest ms", times[len(times) // 2][0], *times[-1])
        for name, query in {"1,000 rules": {"limit": 1000}, "Pareto front": {"pareto": "confidence,recall"}}.items():
            row(f"{name}, ms", 1000 * best_of(2, lambda q=query: client.download(address, **q))[0])
        for name in ("parquet", "csv"):
            received, size = best_of(3, lambda name=name: _receive(client.port, f"{address}?format={name}"))
            with tempfile.TemporaryDirectory() as folder:
                saved = best_of(2, lambda name=name: client.save(address, Path(folder, "rules"), format=name))[0]
            row(f"all as {name}: MB; received, s; saved by the client, s", size // 10**6, received, saved)
        row("report, s", best_of(2, lambda: client.download(f"/v1/rulesets/{ruleset['id']}/report"))[0])


@contextmanager
def one_and_two_workers(cohort):
    """Two clusters, each with the id of the cohort as a dataset. Only one works at a time."""
    with on_redis(workers=1) as one, on_redis(workers=2) as two:
        yield [(cluster, cluster.clients[0].upload(cohort)["id"]) for cluster in (one, two)]


def workers():
    def batch(cluster, dataset):
        client = cluster.clients[0]
        for job in [client.submit(dataset, CHD) for _ in range(20)]:
            client.wait(job["id"])

    cohort = synthetic_cohort()
    with one_and_two_workers(cohort) as clusters:
        one, two = side_by_side(*(timer(batch, *cluster) for cluster in clusters), runs=3)
        row("20 one-thread jobs on Redis: one worker s; two; ratio", median(one), median(two), ratio(one, two))
        _one_worker(*clusters[0], cohort)


def long_job():
    """One job on one-thread workers. It must give the same rules on one, on two, and when one of two is killed."""
    with one_and_two_workers(synthetic_cohort(50_000)) as clusters:
        for name, options in LONG_JOBS.items():
            _on_one_and_two(name, CHD | options, clusters)


def _on_one_and_two(name, spec, clusters):
    answers = set()

    def mine(cluster, dataset, kill_after=None):
        client = cluster.clients[0]
        job_id = client.submit(dataset, spec)["id"]
        if kill_after:
            (helper,) = set(cluster.workers) - {cluster.worker_running(job_id)}
            time.sleep(kill_after)
            cluster.kill_and_restart(helper)
        address = f"/v1/rulesets/{client.wait(job_id)['ruleset_id']}"
        control = client.get(address)["negative_control"]
        answers.add(orjson.dumps([control, client.get(f"{address}/rules", limit=1000)["items"]]))

    one, two = side_by_side(*(timer(mine, *cluster) for cluster in clusters), runs=3)
    with_a_kill = best_of(1, lambda: mine(*clusters[1], kill_after=median(two) / 2))[0]
    assert len(answers) == 1
    row(f"{name}: one worker s; two; ratio; a helper killed, s", median(one), median(two), ratio(one, two), with_a_kill)


def _one_worker(cluster, dataset, cohort):
    client = cluster.clients[0]

    def milliseconds(function):
        return 1000 * median(best_of(1, function)[0] for _ in range(21))

    engine, whole = (
        milliseconds(lambda: cardiorules.mine(cohort, CHD, threads=1)),
        milliseconds(lambda: client.wait(client.submit(dataset, CHD)["id"])),
    )
    row("a job on Redis, ms; the engine alone; overhead", whole, engine, whole - engine)
    sizes = []
    for _ in range(4):
        for job in [client.submit(dataset, CHD | {"max_conditions": 2, "resamples": 0}) for _ in range(250)][-1:]:
            client.wait(job["id"])
        sizes.append(cluster.pool_children("worker0")[0].memory_info().rss // 2**20)
    row("worker MB after 250, 500, 750 and 1,000 jobs", *sizes)
    endless = client.submit(dataset, ENDLESS)["id"]
    time.sleep(3)
    following = client.submit(dataset, CHD)["id"]
    row(
        "from cancelling compiled code to the next job's end, s",
        best_of(1, lambda: (client.cancel(endless), client.wait(following)))[0],
    )


PARTS = (jobs, ehr, upload, pages, workers, long_job)

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
