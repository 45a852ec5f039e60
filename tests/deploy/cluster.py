"""Real API and worker processes that share nothing but PostgreSQL, Redis and S3, with ways to break each."""

import json
import os
import selectors
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from cardiorules import Client
from cardiorules.backend import database, schema
from tests.servers import eventually, free_port

KEY = "key-for-the-tests"


class StorageProxy(ThreadingHTTPServer):
    """Stands before the S3 mock, and refuses writes while `failing`."""

    failing = False

    def __init__(self, port):
        class Handler(BaseHTTPRequestHandler):
            def relay(handler):
                body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
                if self.failing and handler.command == "PUT":
                    return handler.send_error(507)
                connection = HTTPConnection("127.0.0.1", port)
                connection.request(handler.command, handler.path, body, dict(handler.headers))
                response = connection.getresponse()
                handler.send_response_only(response.status)
                for header in response.getheaders():
                    handler.send_header(*header)
                handler.end_headers()
                handler.wfile.write(response.read())
                return connection.close()

            do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = relay

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """Killed clients hang up."""


class MovableName(socketserver.ThreadingTCPServer):
    """Stands for a host name that a failover moves. As with DNS, open connections stay where they are."""

    daemon_threads = True

    def __init__(self, port):
        self.leads_to = port
        super().__init__(("127.0.0.1", 0), None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.leads_to)) as server:
            other_end = {client: server, server: client}
            with selectors.DefaultSelector() as selector:
                for end in other_end:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(end, selectors.EVENT_READ)
                while data := (source := selector.select()[0][0].fileobj).recv(65536):
                    other_end[source].sendall(data)


class Cluster:
    def __init__(self, servers, folder, workers=2, redis_may_move=False, **settings):
        self.servers, self.folder, self.proxy = servers, folder, StorageProxy(servers.s3.port)
        own = {"api_key": KEY, "api_processes": 2, "concurrency": 1, "threads": 1, "lease_seconds": 3} | settings
        self.environment = (
            os.environ | servers.new_environment() | {f"CARDIORULES_{k.upper()}": str(v) for k, v in own.items()}
        )
        self.environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{self.proxy.server_port}"
        self.redis_name = MovableName(servers.redis.port)
        if redis_may_move:
            self.environment["CARDIORULES_BROKER_URL"] = f"redis://127.0.0.1:{self.redis_name.server_address[1]}/0"
        self.database, self.ports = (
            database.connect(self.environment["CARDIORULES_DATABASE_URL"]),
            [free_port(), free_port()],
        )
        self.processes, self.names = {}, ["api0", "api1", *(f"worker{number}" for number in range(workers))]
        self.workers = self.names[2:]
        self.clients = [Client(f"http://127.0.0.1:{port}", KEY) for port in self.ports]

    def __enter__(self):
        database.migrate(self.database)
        for name in self.names:
            self.start(name)
        try:
            for name in self.names:
                self.wait_for(name)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in self.processes:
            self.signal(name, signal.SIGKILL)
            self.processes[name].wait()
        self.proxy.shutdown()
        self.redis_name.shutdown()
        self.database.dispose()

    def start(self, name):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        arguments = ["api", "--port", str(self.ports[int(name[-1])])] if name.startswith("api") else ["worker"]
        (home / "beat").unlink(missing_ok=True)
        own = {"CARDIORULES_HOME": str(home), "TMPDIR": str(home), "CARDIORULES_HEARTBEAT_FILE": str(home / "beat")}
        with (home / "log").open("ab") as log:
            command = [sys.executable, "-m", "cardiorules", *arguments]
            self.processes[name] = subprocess.Popen(
                command, env=self.environment | own, stdout=log, stderr=log, start_new_session=True
            )

    def wait_for(self, name):
        if name.startswith("api"):
            eventually(lambda: self.probe("/readyz", int(name[-1])) == 200, 180, httpx.TransportError)
        else:
            eventually((self.folder / name / "beat").exists, 180)

    def probe(self, path, replica=0):
        return httpx.get(
            f"http://127.0.0.1:{self.ports[replica]}{path}", trust_env=False, verify=False, timeout=30
        ).status_code

    def signal(self, name, number):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill_and_restart(self, name):
        self.signal(name, signal.SIGKILL)
        self.processes[name].wait()
        self.start(name)

    def log(self, name):
        return [
            json.loads(line) for line in (self.folder / name / "log").read_text().splitlines() if line.startswith("{")
        ]

    def has_logged(self, name, cause):
        return any(cause in line.get("cause", "") for line in self.log(name))

    def wait_for_jobs(self):
        eventually(lambda: all(job.finished_at for job in self.jobs().values()), 180, DBAPIError)

    def pool_children(self, name):
        children = psutil.Process(self.processes[name].pid).children()
        with suppress(psutil.Error):
            return [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        return []

    def jobs(self):
        with self.database.connect() as connection:
            return {job.id: job for job in connection.execute(select(schema.jobs).filter_by(parent_id=None))}

    def parts_of(self, job_id):
        with self.database.connect() as connection:
            return connection.execute(select(schema.jobs).filter_by(parent_id=job_id)).all()

    def worker_running(self, job_id=None):
        """The name of a worker that is in the middle of that job, or of any."""

        def look():
            running = {
                (job.id, job.attempt)
                for job in self.jobs().values()
                if job.state == "running" and job_id in (None, job.id)
            }
            for name in self.workers:
                lines = [line for line in self.log(name) if line["message"] == "job started"]
                if lines and (lines[-1]["job_id"], lines[-1]["attempt"]) in running:
                    return name
            return None

        return eventually(look, 120)

    def start_an_upload(self, replica):
        """A connection on which half a file has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.ports[replica]))
        head = f"POST /v1/datasets HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\nContent-Length: 400004\r\n\r\n"
        connection.sendall(head.encode() + b"a,b\n" + b"1,2\n" * 50_000)
        return connection
