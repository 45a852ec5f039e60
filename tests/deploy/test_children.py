"""The processes that the commands start: what they import, and what happens when they die."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from cardiorules import Client
from cardiorules.backend.supervision import Crash
from cardiorules.cli import children
from cardiorules.client import ServiceError
from tests.deploy.test_commands import BIN, Served, command, environment
from tests.servers import eventually, free_port
from tests.support import needs_servers

OURS = ["cardiorules", "cardiorules_service", "cardiorules_workers", "service", "workers"]
DEPENDENCIES = ["alembic", "billiard", "celery", "click", "flask", "gunicorn", "httpx", "kombu", "numba", "numpy"]
DEPENDENCIES += ["orjson", "polars", "psutil", "redis", "rich", "scipy", "sqlalchemy"]
# Modules that are imported only if they exist, and files that Celery and gunicorn look for.
OPTIONAL = ["brotli", "cffi", "django", "eventlet", "gevent", "setproctitle", "sitecustomize", "zstandard"]
OPTIONAL += ["celeryconfig", "gunicorn.conf", "theirs"]
TRAPS = {*OURS, *DEPENDENCIES, *OPTIONAL, *sys.stdlib_module_names}
ANOTHER_PROJECT = {
    "CELERY_CONFIG_MODULE": "theirs",
    "CELERY_LOADER": "theirs:Loader",
    "DJANGO_SETTINGS_MODULE": "theirs.settings",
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


def test_the_demo_imports_no_file_of_the_users(tmp_path):
    marks = set_traps(tmp_path)
    assert "c45:" in command(tmp_path, "demo", "--report", "report.html", **ANOTHER_PROJECT)
    assert marks() == []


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
        "CARDIORULES_HOME": "data",
        "CARDIORULES_DATABASE_URL": "sqlite:///here.sqlite",
        "CARDIORULES_HEARTBEAT_FILE": "beat",
        "CARDIORULES_FHIR_CODES": "codes.json",
    }
    with serving(tmp_path, **relative, **ANOTHER_PROJECT) as served, Client(served.url, "key") as client:
        client.wait(submit(client), timeout=180)
    assert marks() == []
    assert all((tmp_path / name).exists() for name in ("data/objects", "here.sqlite", "beat"))


def test_the_single_processes_import_no_file_of_the_users_and_stop_on_a_signal(tmp_path, stack):
    marks = set_traps(tmp_path)
    port = free_port()
    variables = stack | ANOTHER_PROJECT | {"CARDIORULES_API_KEY": "key", "CARDIORULES_CONCURRENCY": "1"}
    command(tmp_path, "migrate", **variables)

    def times_ready():
        return (tmp_path / "worker.log").read_text().count("ready for jobs")

    with running(tmp_path, "worker", **variables) as worker:
        eventually(times_ready, 180)
        # Celery restarts itself on this signal, with a command line of its own making.
        worker.send_signal(signal.SIGHUP)
        eventually(lambda: times_ready() == 2, 180)
        with (
            running(tmp_path, "sweeper", **variables) as sweeper,
            running(tmp_path, "api", "--port", str(port), **variables) as api,
            Client(f"http://127.0.0.1:{port}", "key") as client,
        ):
            client.wait(submit(client), timeout=180)
            for process in (api, worker, sweeper):
                process.terminate()
            assert [process.wait(60) for process in (api, worker, sweeper)] == [0, 0, 0]
    assert marks() == []


@pytest.mark.parametrize("name", ["api", "worker", "sweeper"])
def test_a_wrong_setting_is_one_plain_line(tmp_path, name):
    output = command(tmp_path, name, code=1, CARDIORULES_THREADS="0")
    assert output == "Error: CARDIORULES_THREADS must be a whole number of at least 1.\n"


SABOTAGE = """
import os, signal, sys, time, types

def crash(*_):
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)

def crash_once():
    mark = os.path.join(os.path.dirname(__file__), "crashed")
    if not os.path.exists(mark):
        open(mark, "w").close()
        crash()

def fail():
    raise RuntimeError("the cache is read-only")

def on_warm_up(package, action):
    module = sys.modules[package + ".warm_up"] = types.ModuleType("warm_up")
    module.warm_up = action

def on_job(action):
    def replace_task():
        from cardiorules_workers.tasks import TASKS
        mine = TASKS["mining"]
        TASKS["mining"] = lambda *arguments: action() or mine(*arguments)
    on_warm_up("cardiorules_workers", replace_task)

def on_upload(action):
    def replace_save():
        from cardiorules.backend import datasets
        datasets.save = action
    on_warm_up("cardiorules_service", replace_save)

in_pool = "--billiard-fork" in sys.orig_argv
in_worker = "cardiorules_workers" in sys.orig_argv
"""


def sabotaged(folder, code):
    """The variables that make every Python process run `code` as it starts."""
    site = folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(SABOTAGE + code)
    (folder / "in.csv").write_text(TABLE)
    paths = [str(site), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def serving(folder, **variables):
    small = {"CARDIORULES_API_KEY": "key", "CARDIORULES_CONCURRENCY": "1", "CARDIORULES_API_PROCESSES": "1"}
    return Served(folder, **small, **variables)


def submit(client):
    return client.submit(client.upload(TABLE.encode())["id"], JOB)["id"]


@pytest.mark.parametrize(
    ("arguments", "code", "expected"),
    [
        (["demo"], "on_warm_up('cardiorules_workers', fail)", ["pool process keeps dying", "cache is read-only"]),
        (MINE, "if in_pool: crash()", ["pool process keeps dying", "Segmentation fault"]),
        (MINE, "if in_pool: os._exit(0)", ["pool process keeps dying", "exit code 0"]),
        (MINE, "on_job(crash)", ["pool process keeps dying", "Segmentation fault"]),
        (MINE, "if in_worker: crash()", ["The worker keeps dying", "Segmentation fault"]),
        (MINE, "on_warm_up('cardiorules_service', fail)", ["The API stopped", "cache is read-only"]),
        (MINE, "on_warm_up('cardiorules_service', crash)", ["server process keeps dying", "SIGSEGV"]),
        (MINE, "on_upload(lambda *_: os.killpg(0, signal.SIGKILL))", ["The API keeps dying", "SIGKILL"]),
        (["serve", "--port", "0"], "on_warm_up('cardiorules_workers', fail)", ["keeps dying", "cache is read-only"]),
    ],
)
def test_a_child_that_keeps_dying_ends_the_command_with_its_cause(tmp_path, arguments, code, expected):
    output = command(tmp_path, *arguments, code=1, **sabotaged(tmp_path, code))
    assert all(words in output for words in expected), output
    assert output.splitlines()[-1].startswith("Error: ")
    assert not list(tmp_path.glob("cardiorules-*"))


@needs_servers
def test_a_dying_pool_process_ends_serve_on_redis_too(tmp_path, servers):
    variables = servers.new_environment() | sabotaged(tmp_path, "on_warm_up('cardiorules_workers', fail)")
    assert "pool process keeps dying" in command(tmp_path, "serve", "--port", "0", code=1, **variables)


def test_one_crash_does_not_end_the_command(tmp_path):
    assert "apriori:" in command(tmp_path, *MINE, **sabotaged(tmp_path, "on_job(crash_once)"))


def test_serve_restarts_a_child_until_it_keeps_dying(tmp_path):
    with serving(tmp_path) as served:
        for _ in range(3):
            assert httpx.get(f"{served.url}/healthz", timeout=120, trust_env=False).is_success
            started = psutil.Process(served.process.pid).children()
            (api,) = [child for child in started if "cardiorules_service" in child.cmdline()]
            os.killpg(api.pid, signal.SIGKILL)
            api.wait(30)
        assert served.process.wait(60) == 1
    assert "The API keeps dying (3 times" in served.output.read_text()


@pytest.mark.parametrize(
    ("code", "job_count", "settings", "message"),
    [
        ("on_job(lambda: time.sleep(600))", 3, {"CARDIORULES_JOB_SECONDS": "0.1"}, "ran longer"),
        ("on_job(crash)", 1, {"CARDIORULES_LEASE_SECONDS": "1"}, "lost its worker"),
    ],
)
def test_jobs_that_take_their_process_with_them_do_not_end_serve(tmp_path, stack, code, job_count, settings, message):
    variables = stack | settings | sabotaged(tmp_path, code)
    with serving(tmp_path, **variables) as served, Client(served.url, "key") as client:
        # One job more than the crashes that would be too many, so that the last of those has been judged.
        for _ in range(job_count + 1):
            with pytest.raises(ServiceError, match=message):
                client.wait(submit(client), timeout=180)
        assert served.process.poll() is None


def test_crashes_are_forgotten_after_a_quiet_time(monkeypatch):
    times = iter([0, 1, 200, 201, 202])
    counter = children.CrashCounter({"worker": 1})
    with monkeypatch.context() as patch:
        patch.setattr(children.time, "monotonic", lambda: next(times))
        for _ in range(4):
            counter.add(Crash("worker", 1))
        with pytest.raises(children.ChildDiedError, match="3 times, last with exit code 1"):
            counter.add(Crash("worker", 1))
