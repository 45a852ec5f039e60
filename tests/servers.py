"""PostgreSQL, PgBouncer, Redis and an S3 mock on loopback, each of which a test can stop and start."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psycopg
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60, errors=()):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except errors:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class _Server:
    stop_signal, user = signal.SIGKILL, None

    def __init__(self):
        self.port, self.folder, self.process = free_port(), Path(tempfile.mkdtemp()), None

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, **quiet)
        eventually(self.answers, errors=Exception)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(_Server):
    stop_signal = signal.SIGQUIT  # As in a crash.
    user = "postgres" if os.geteuid() == 0 else None

    def __init__(self):
        super().__init__()
        self.programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [self.programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]

    def url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def answers(self):
        with psycopg.connect(self.url("postgres")):
            return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self.run(f"CREATE DATABASE {name}")
        return self.url(name)

    def run(self, *statements):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def set_read_only(self, url, read_only):
        """As a hosted database does. Sessions are cut at the start, and those begun since stay read-only."""
        name = url.rpartition("/")[2]
        self.run(f"ALTER DATABASE {name} SET default_transaction_read_only = {read_only}")
        if read_only:
            self.run(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")


class PgBouncer(_Server):
    """In transaction mode, with one session for all its clients."""

    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )

    def command(self):
        return [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "pgbouncer.ini"]

    def answers(self):
        with psycopg.connect(f"postgresql://postgres@127.0.0.1:{self.port}/postgres"):
            return True


class Redis(_Server):
    def __init__(self, *options):
        super().__init__()
        self.options = options

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *map(str, self.options)]

    def answers(self):
        with socket.create_connection(("127.0.0.1", self.port)):
            return True

    def run(self, *command, password=None):
        with redis.Redis("127.0.0.1", self.port, password=password, retry=None) as client:
            return client.execute_command(*command)

    def wipe(self):
        self.run("FLUSHALL")


class S3(_Server):
    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def answers(self):
        return httpx.get(self.url, trust_env=False).is_success

    def new_bucket(self):
        name = f"test-{secrets.token_hex(4)}"
        httpx.put(f"{self.url}/{name}", trust_env=False).raise_for_status()
        return f"s3://{name}/prefix"


class Servers:
    def __init__(self, postgres, broker, s3):
        self.postgres, self.redis, self.s3 = postgres, broker, s3

    def new_environment(self):
        """Dummy keys and an explicit endpoint, so that no client looks for cloud credentials."""
        self.redis.wipe()
        return {
            "CARDIORULES_DATABASE_URL": self.postgres.new_database(),
            "CARDIORULES_BROKER_URL": f"redis://127.0.0.1:{self.redis.port}/0",
            "CARDIORULES_STORAGE_URL": self.s3.new_bucket(),
            "AWS_ENDPOINT_URL": self.s3.url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
        }
