"""The processes that the commands start: what they import, and what they take from their surroundings."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from cardiorules import Client
from tests.deploy.test_commands import BIN, Served, command, environment
from tests.servers import eventually, free_port

OURS = ["cardiorules", "cardiorules_service", "cardiorules_workers", "service", "workers"]
DEPENDENCIES = ["alembic", "billiard", "celery", "click", "flask", "gunicorn", "httpx", "kombu", "numba", "numpy"]
DEPENDENCIES += ["orjson", "polars", "psutil", "redis", "rich", "scipy", "sqlalchemy"]
# Modules that are imported only if they exist, and files that Celery and gunicorn look for.
OPTIONAL = ["brotli", "cffi", "django", "eventlet", "gevent", "setproctitle", "sitecustomize", "zstandard"]
OPTIONAL += ["celeryconfig", "gunicorn.conf", "theirs"]
TRAPS = {*OURS, *DEPENDENCIES, *OPTIONAL, *sys.stdlib_module_names}
ANOTHER_PROJECT = {
    "CELERY_CONFIG_MODULE": "theirs",
    "CELERY_BROKER_URL": "theirs://",
    "CELERY_BROKER_READ_URL": "theirs://",
    "CELERY_BROKER_WRITE_URL": "theirs://",
    "CELERY_RESULT_BACKEND": "theirs://",
    "CELERY_CUSTOM_WORKER_POOL": "theirs:Pool",
    "CELERY_LOADER": "theirs:Loader",
    "DJANGO_SETTINGS_MODULE": "theirs.settings",
}
SMALL = {
    "CARDIORULES_API_KEY": "key",
    "CARDIORULES_CONCURRENCY": "1",
    "CARDIORULES_API_PROCESSES": "1",
    "CARDIORULES_HEAVY_PROCESSES": "0",
}
TABLE = "smoker,chd\n" + "1,1\n0,0\n" * 30
JOB = {"algorithm": "apriori", "outcome": {"column": "chd"}}
MINE = ["mine", "in.csv", "--outcome", "chd"]


def set_traps(folder, names=TRAPS):
    """Fill the folder with modules that leave a mark if they are run, and return a function that lists the marks."""
    for name in names:
        (folder / f"{name}.py").write_text(f"open({str(folder / name)!r} + '.ran', 'w').close()\nraise SystemExit(9)")
    (folder / "in.csv").write_text(TABLE)
    return lambda: sorted(mark.stem for mark in folder.glob("*.ran"))


@contextmanager
def running(folder, *arguments, **variables):
    with (folder / f"{arguments[0]}.log").open("w") as log:
        process = subprocess.Popen(
            [BIN / "cardiorules", *arguments],
            cwd=folder,
            env=environment(folder, **variables),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serving(folder, **variables):
    return Served(folder, **SMALL | variables)


def submit(client):
    return client.submit(client.upload(TABLE.encode())["id"], JOB)["id"]


def test_the_demo_shows_both_algorithms_imports_no_file_of_the_users_and_leaves_only_its_report(tmp_path):
    marks = set_traps(tmp_path)
    before = set(tmp_path.iterdir())
    variables = ANOTHER_PROJECT | {"CARDIORULES_DATABASE_URL": "postgresql://must-not-be-used"}
    output = command(tmp_path, "demo", "--report", "report.html", **variables)
    assert all(words in output for words in ("synthetic", "Current smoker, and family history", "held out"))
    assert output.count("Factors associated with chd") == 2
    assert marks() == []
    assert set(tmp_path.iterdir()) - before == {tmp_path / "report.html"}


def test_python_dash_m_imports_no_file_of_the_users(tmp_path):
    # Python has imported these from the current folder before `cardiorules.__main__` can run.
    listing = "import runpy, sys, typing; print(*sys.modules)"
    too_early = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    marks = set_traps(tmp_path, TRAPS - {"cardiorules", *too_early})
    arguments = [sys.executable, "-m", "cardiorules", *MINE]
    result = subprocess.run(arguments, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True)
    assert (result.returncode, marks()) == (0, []), result.stderr


def test_serve_imports_no_file_of_the_users_and_relative_paths_hold(tmp_path):
    marks = set_traps(tmp_path)
    (tmp_path / "codes.json").write_text("{}")
    relative = {
        "CARDIORULES_HOME": "da?ta",
        "CARDIORULES_HEAVY_PROCESSES": "1",
        "CARDIORULES_DATABASE_URL": "sqlite:///here.sqlite",
        "CARDIORULES_HEARTBEAT_FILE": "beat",
        "CARDIORULES_FHIR_CODES": "codes.json",
    }
    with serving(tmp_path, **relative, **ANOTHER_PROJECT) as served, Client(served.url, "key") as client:
        client.wait(submit(client), timeout=180)
        eventually((tmp_path / "beat").exists)
    assert marks() == []
    assert all((tmp_path / name).exists() for name in ("da?ta/objects", "here.sqlite", "beat"))


def test_the_single_processes_import_no_file_of_the_users_and_stop_on_a_signal(tmp_path, stack):
    marks = set_traps(tmp_path)
    port = free_port()
    variables = stack | ANOTHER_PROJECT | SMALL
    command(tmp_path, "migrate", **variables)

    def times_ready():
        return (tmp_path / "worker.log").read_text().count("ready for jobs")

    with running(tmp_path, "worker", **variables) as worker:
        eventually(times_ready, 180)
        # Celery restarts itself on this signal, with a command line of its own making.
        worker.send_signal(signal.SIGHUP)
        eventually(lambda: times_ready() == 2, 180)
        with (
            running(tmp_path, "sweeper", CARDIORULES_HEARTBEAT_FILE="beat", **variables) as sweeper,
            running(tmp_path, "api", "--port", str(port), **variables) as api,
            Client(f"http://127.0.0.1:{port}", "key") as client,
        ):
            client.wait(submit(client), timeout=180)
            eventually((tmp_path / "beat").exists)
            for process in (api, worker, sweeper) * 2:
                process.terminate()
            assert [process.wait(60) for process in (api, worker, sweeper)] == [0, 0, 0]
    assert marks() == []


@pytest.mark.parametrize("name", ["api", "worker", "sweeper"])
def test_a_wrong_setting_is_one_plain_line(tmp_path, name):
    output = command(tmp_path, name, code=1, CARDIORULES_THREADS="0")
    assert output == "Error: CARDIORULES_THREADS must be a whole number of at least 1.\n"
