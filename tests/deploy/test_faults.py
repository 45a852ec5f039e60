"""CARDIORULES_TEST_FAULT_JOBS=200 runs the long form."""

import os
import re
import signal
import time
from collections import Counter
from contextlib import suppress

import httpx
import psutil
import pytest

from cardiorules import mine
from cardiorules.client import ServiceError
from tests.deploy.cluster import Cluster
from tests.servers import Redis, eventually
from tests.support import needs_servers

pytestmark = needs_servers
JOBS = int(os.environ.get("CARDIORULES_TEST_FAULT_JOBS", 38))
CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "holdout": 0.3}
ENDLESS = CHD | {"correction": "permutation", "permutations": 100_000, "holdout": 0, "max_conditions": 5}


@pytest.fixture(scope="module")
def cluster(servers, tmp_path_factory):
    with Cluster(servers, tmp_path_factory.mktemp("cluster"), redis_may_move=True) as running:
        yield running


def kill_a_pool_child(cluster, _submit, job_id=None):
    for child in cluster.pool_children(cluster.worker_running(job_id)):
        with suppress(psutil.Error):
            child.kill()


def kill_a_worker(cluster, _submit):
    cluster.kill_and_restart(cluster.worker_running())


def pause_a_worker(cluster, _submit):
    name = cluster.worker_running()
    cluster.signal(name, signal.SIGSTOP)
    time.sleep(6)
    cluster.signal(name, signal.SIGCONT)


def kill_the_api_in_mid_upload(cluster, _submit):
    with cluster.start_an_upload(1):
        cluster.kill_and_restart("api1")
    cluster.start_an_upload(0).close()
    cluster.wait_for("api1")


def wipe_redis(cluster, _submit):
    cluster.servers.redis.wipe()


def stop_redis_while_submitting(cluster, submit):
    cluster.servers.redis.stop()
    submit(2)
    assert cluster.probe("/readyz") == 200
    cluster.servers.redis.start()


def fail_redis_over(cluster, submit):
    """The master becomes a replica, and its name then leads to the new master."""
    old_master = cluster.servers.redis
    with Redis() as new_master:
        old_master.run("REPLICAOF", "127.0.0.1", new_master.port)
        submit(1)
        eventually(lambda: all(cluster.has_logged(name, "read only replica") for name in cluster.workers))
        cluster.redis_name.leads_to = new_master.port
        cluster.wait_for_jobs()
        old_master.run("REPLICAOF NO ONE")
        cluster.redis_name.leads_to = old_master.port
    assert [cluster.processes[name].poll() for name in cluster.workers] == [None, None]


def lose_the_redis_master_in_silence(cluster, submit):
    """The master neither answers nor closes its connections, as when its machine has gone."""
    old_master = cluster.servers.redis
    cluster.wait_for_jobs()
    with Redis() as new_master:
        old_master.process.send_signal(signal.SIGSTOP)
        try:
            cluster.redis_name.leads_to = new_master.port
            submit(1)
            cluster.wait_for_jobs()
        finally:
            old_master.process.send_signal(signal.SIGCONT)
            cluster.redis_name.leads_to = old_master.port


def turn_postgresql_read_only(cluster, _submit):
    """For longer than a lease, which must not count as the loss of a worker."""
    url = cluster.environment["CARDIORULES_DATABASE_URL"]
    cluster.worker_running()
    losses = sum(job.losses for job in cluster.jobs().values())
    cluster.servers.postgres.set_read_only(url, True)
    assert (cluster.probe("/readyz"), cluster.probe("/healthz")) == (503, 200)
    time.sleep(4)
    cluster.servers.postgres.set_read_only(url, False)
    assert [cluster.probe("/readyz", replica) for replica in (0, 1) * 4] == [200] * 8
    cluster.wait_for_jobs()
    assert sum(job.losses for job in cluster.jobs().values()) == losses


def restart_postgresql(cluster, _submit):
    cluster.worker_running()
    cluster.servers.postgres.stop()
    assert (cluster.probe("/readyz"), cluster.probe("/healthz")) == (503, 200)
    time.sleep(1)
    cluster.servers.postgres.start()


def fail_storage_writes(cluster, _submit):
    cluster.proxy.failing = True
    eventually(
        lambda: any(
            "waiting for the" in line["message"] and line["error"] == "StorageError"
            for name in cluster.names
            for line in cluster.log(name)
        )
    )
    cluster.proxy.failing = False


FAULTS = [kill_a_pool_child, kill_a_worker, pause_a_worker, kill_the_api_in_mid_upload]
FAULTS += [wipe_redis, stop_redis_while_submitting, fail_redis_over, lose_the_redis_master_in_silence]
FAULTS += [restart_postgresql, turn_postgresql_read_only, fail_storage_writes]


def test_every_accepted_job_ends_once_with_the_rules_of_a_quiet_run(cluster, cohort):
    client, seeds = cluster.clients[0], {}
    dataset = client.upload(cohort)["id"]

    def submit(count):
        for _ in range(count):
            # The negative control only makes a job last long enough to be hit.
            spec = CHD | {"seed": len(seeds) % 5, "negative_control": 25}
            seeds[cluster.clients[len(seeds) % 2].submit(dataset, spec)["id"]] = spec["seed"]

    poison = client.submit(dataset, ENDLESS)["id"]
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: cluster.jobs()[poison].attempt == attempt)
        kill_a_pool_child(cluster, submit, poison)
    for fault in FAULTS:
        cluster.wait_for_jobs()
        submit((JOBS - 5) // len(FAULTS))
        fault(cluster, submit)
    submit(JOBS - 1 - len(seeds))
    cluster.wait_for_jobs()

    jobs = cluster.jobs()
    assert Counter(job.state for job in jobs.values()) == {"succeeded": JOBS - 1, "failed": 1}
    assert (jobs[poison].error["code"], jobs[poison].attempt) == ("worker-lost", 3)
    assert sum(job.attempt > 1 for job in jobs.values()) >= 3
    rulesets = client.get("/v1/rulesets", limit=1000)["items"]
    assert sorted(ruleset["job_id"] for ruleset in rulesets) == sorted(seeds)
    quiet = [mine(cohort, CHD | {"seed": seed}).to_frame(details=True) for seed in range(5)]
    for ruleset in rulesets:
        expected = quiet[seeds[ruleset["job_id"]]]
        assert cluster.clients[1].frame(ruleset["id"]).select(expected.columns).equals(expected)
    assert f'cardiorules_jobs_total{{state="succeeded"}} {JOBS - 1}.0' in client.download("/metrics").decode()
    assert client.get("/v1/datasets")["total"] == 1

    def stored_folders():
        bucket = cluster.environment["CARDIORULES_STORAGE_URL"].split("/")[2]
        return set(
            re.findall(r"<Key>(.*?)/[^/]*</Key>", httpx.get(f"{cluster.servers.s3.url}/{bucket}", trust_env=False).text)
        )

    eventually(lambda: len(stored_folders()) == 1 + len(rulesets))


def test_cancelling_frees_the_worker_and_stopping_hands_the_job_back(cluster, cohort):
    client = cluster.clients[0]
    dataset = client.upload(cohort)["id"]
    first, second = (client.submit(dataset, ENDLESS)["id"] for _ in range(2))
    stopping = cluster.worker_running(second)
    cluster.worker_running(first)
    following = client.submit(dataset, CHD)["id"]
    client.cancel(first)
    client.wait(following, timeout=60)
    with pytest.raises(ServiceError, match="cancelled"):
        client.wait(first)

    cluster.processes[stopping].terminate()
    assert cluster.processes[stopping].wait(30) == 0
    eventually(lambda: cluster.jobs()[second].attempt == 2)
    assert cluster.jobs()[second].losses == 0
    client.cancel(second)
    cluster.start(stopping)
    cluster.wait_for(stopping)


@pytest.mark.parametrize("victim", ["lead", "helper"])
def test_a_long_job_uses_both_workers_and_outlives_either(cluster, cohort, victim):
    client = cluster.clients[0]
    cluster.wait_for_jobs()
    spec = CHD | {"negative_control": 600, "resamples": 0}
    job_id = client.submit(client.upload(cohort)["id"], spec)["id"]
    lead = cluster.worker_running(job_id)
    (helper,) = set(cluster.workers) - {lead}
    eventually(lambda: any(part.worker and part.result for part in cluster.parts_of(job_id)))
    cluster.kill_and_restart(lead if victim == "lead" else helper)

    job = client.wait(job_id, timeout=120)
    assert job["attempts"] == (2 if victim == "lead" else 1)
    expected = mine(cohort, spec).summary["negative_control"]
    assert client.get(f"/v1/rulesets/{job['ruleset_id']}")["negative_control"] == expected
    assert cluster.parts_of(job_id) == []
    for name in cluster.workers:
        cluster.wait_for(name)


def test_latency_is_counted_over_all_processes_and_logs_are_json(cluster):
    for _ in range(40):
        cluster.probe("/openapi.json")
    for _ in range(4):
        assert (
            'cardiorules_request_seconds_count{method="GET",route="/openapi.json",status="200"} 40.0'
            in cluster.clients[0].download("/metrics").decode()
        )
    for name in ("api0", *cluster.workers):
        assert all(line.startswith("{") for line in (cluster.folder / name / "log").read_text().splitlines())
    assert all("request_id" in line for line in cluster.log("api0") if line["message"] == "request")
