"""The states in which `serve` may be, and the ways in which its signals may arrive."""

import os
import signal
import socket
import time
from contextlib import suppress

import psutil

from cardiorules import Client
from tests.servers import eventually

ENDLESS = {
    "algorithm": "apriori",
    "outcome": {"column": "chd", "value": 1},
    "correction": "permutation",
    "permutations": 100_000,
    "max_conditions": 5,
}


def once(process):
    process.send_signal(signal.SIGTERM)


def twice(process):
    """As from `uv run`, which passes on a signal that its whole group got."""
    os.killpg(process.pid, signal.SIGTERM)
    process.send_signal(signal.SIGTERM)


def by_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def to_every_process(process):
    """As from systemd."""
    parent = psutil.Process(process.pid)
    for each in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.terminate()


def without_pause(process):
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            process.send_signal(number)
        time.sleep(0.001)


WAYS = [once, twice, by_ctrl_c, to_every_process, without_pause]


def start_a_job(served, cohort):
    """The id of a job that is running, and would for hours."""
    with Client(served.url, "key") as client:
        job_id = client.submit(client.upload(cohort)["id"], ENDLESS)["id"]
        eventually(lambda: client.get(f"/v1/jobs/{job_id}")["state"] == "running", 180)
    return job_id


def waiting_clients(served, job_id, count):
    """Connections that wait for the job, and one whose upload has stalled."""
    requests = [f"GET /v1/jobs/{job_id}?wait=5 HTTP/1.1\r\n"] * count
    requests.append("POST /v1/datasets HTTP/1.1\r\nContent-Length: 1000\r\n")
    connections = []
    for request in requests:
        connections.append(socket.create_connection(("127.0.0.1", served.port)))
        connections[-1].sendall(f"{request}Host: x\r\nAuthorization: Bearer key\r\n\r\n".encode())
    return connections


def processes_of(folder):
    """The living processes whose home is in `folder`, whoever their parent now is."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("CARDIORULES_HOME") == str(folder / "home") and process.status() != "zombie":
                found.append(process)
    return found
