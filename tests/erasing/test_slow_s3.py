"""A real S3 server that is slow, hangs up, or is left by a killed client."""

import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import polars as pl
import pytest

from tests.erasing.s3_servers import SeaweedFs, Throttle, keys_for
from tests.erasing.test_markers import EVENT, JOBS, MARKER, delete, marked_table, sweep, upload
from tests.erasing.traces import traces
from tests.servers import eventually
from tests.support import needs_servers

pytestmark = [needs_servers, pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS; run .ci/run")]
SLOW_SECONDS = 32
"""Longer than obstore's own limit on a request."""


@pytest.fixture(scope="module")
def seaweed():
    with SeaweedFs() as server:
        yield server


@pytest.fixture
def throttle(seaweed, monkeypatch):
    with Throttle(seaweed.port) as proxy:
        for name, value in keys_for(proxy.url).items():
            monkeypatch.setenv(name, value)
        yield proxy


@pytest.fixture
def slow_api(make_api, servers, seaweed, throttle):
    return make_api(database_url=servers.postgres.new_database(), storage_url=seaweed.new_bucket(), lease_seconds=5)


def test_no_job_or_upload_is_lost_or_doubled(slow_api, throttle):
    api = slow_api
    random = np.random.default_rng(0)
    table = pl.DataFrame({f"x{number}": random.random(4000) for number in range(40)})
    parquet = io.BytesIO()
    table.with_columns(event=(pl.col("x0") > 0.5).cast(int)).write_parquet(parquet)
    dataset = api.upload(parquet.getvalue())
    options = {"outcome": EVENT, "include": ["x0", "x1"], "resamples": 0}
    expected = api.rules(api.mine(dataset, **options))
    slow_job = api.submit(dataset, **options)

    size = len(api.store.objects.get(f"datasets/{dataset['id']}/table.parquet"))
    throttle.bytes_a_second = size / SLOW_SECONDS
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(api.work), threads.submit(api.upload, parquet.getvalue())]
        eventually(lambda: sweep(api) or all(task.done() for task in running), 150)
    _, second = (task.result() for task in running)

    throttle.bytes_a_second = float("inf")
    cut_job = api.submit(second, **options)
    throttle.bytes_a_second = size / 4
    throttle.bytes_passed = 0
    with ThreadPoolExecutor() as threads:
        threads.submit(api.work)
        eventually(lambda: throttle.bytes_passed > size / 4)
        throttle.cut_connections()
        throttle.bytes_a_second = float("inf")

    for job in map(api.finish, (slow_job, cut_job)):
        assert (job["state"], job["attempts"]) == ("succeeded", 1)
        assert api.rules({"id": job["ruleset_id"]}) == expected
    assert [api.get(f"/v1/{kind}")["total"] for kind in ("datasets", "rulesets")] == [2, 3]
    assert len({path.rpartition("/")[0] for path in api.stored_objects()}) == 5


def test_a_killed_upload_leaves_no_part(seaweed, throttle):
    url = seaweed.new_bucket()
    throttle.bytes_a_second = 8 * 2**20
    program = f"from cardiorules.backend.objects import Objects; Objects({url!r}).put('a/b', bytes(60 * 2**20))"
    with subprocess.Popen([sys.executable, "-c", program]) as writer:
        eventually(lambda: throttle.bytes_passed > 6 * 2**20)
        writer.kill()
    throttle.cut_connections()
    bucket = f"{seaweed.url}/{url.split('/')[2]}"
    for listing in (f"{bucket}?uploads", bucket):
        assert "<Key>" not in httpx.get(listing, trust_env=False).raise_for_status().text


def test_a_marker_leaves_a_real_bucket(slow_api):
    dataset = upload(slow_api, marked_table())
    slow_api.mine(dataset, **JOBS["whole tree"])
    delete(slow_api, dataset)
    assert traces(slow_api, MARKER) == {}
