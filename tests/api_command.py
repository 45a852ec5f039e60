"""`cardiorules api` as a real process on a free loopback port, and clients that are slow with it."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import orjson
import psutil

from tests.servers import eventually, free_port


class ApiCommand:
    """The API on a `home` that is migrated already. It has no worker, so its jobs wait."""

    def __init__(self, home, key, variables=(), **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.key = key
        self.log = Path(home, f"api-{self.port}.log")
        own = {f"CARDIORULES_{name.upper()}": str(value) for name, value in {"home": home, **settings}.items()}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CARDIORULES_")}
        self._environment = inherited | dict(variables) | own

    def __enter__(self):
        command = [sys.executable, "-m", "cardiorules", "api", "--port", str(self.port)]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, env=self._environment, stderr=log, start_new_session=True)
        self.http = http_client(self.url, self.key)
        eventually(lambda: self.http.get("/healthz").is_success, 120, errors=httpx.TransportError)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def processes(self):
        first = psutil.Process(self.process.pid)
        return [first, *first.children(recursive=True)]


def http_client(url, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False, limits=httpx.Limits())


def begun(port, key, line, length=None, body=b"", content_type="application/json"):
    """A connection on which a request's headers and some of its body were sent."""
    headers = [f"{line} HTTP/1.1", "Host: test", f"Authorization: Bearer {key}", f"Content-Type: {content_type}"]
    headers.append(f"Content-Length: {len(body) if length is None else length}")
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    connection.sendall("\r\n".join([*headers, "", ""]).encode() + body)
    return connection


def stalled_upload(port, key):
    return begun(port, key, "POST /v1/datasets", 10**6, b"age,chd\n" + b"55,1\n" * 1000, "text/csv")


@contextmanager
def crowd(port, key, job_id):
    """200 clients that wait for a job, 50 stalled uploads, and 20 each of stalled headers and JSON bodies."""
    done = threading.Event()

    def keep_waiting():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while not done.is_set():
            connection.request("GET", f"/v1/jobs/{job_id}?wait=5", headers={"Authorization": f"Bearer {key}"})
            assert orjson.loads(connection.getresponse().read())["state"] in ("queued", "running")

    with ExitStack() as connections, ThreadPoolExecutor(200) as pool:
        waiters = [pool.submit(keep_waiting) for _ in range(200)]
        for _ in range(50):
            connections.enter_context(stalled_upload(port, key))
        for _ in range(20):
            connections.enter_context(begun(port, key, "POST /v1/risk-scores", 1000, b"{"))
            connections.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /hea")
        try:
            yield
        finally:
            done.set()
        for waiter in waiters:
            waiter.result()
