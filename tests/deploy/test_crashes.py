"""What happens when the processes that the commands start die."""

import os
import signal

import httpx
import psutil
import pytest

from cardiorules import Client
from cardiorules.backend import database
from cardiorules.backend.supervision import Crash
from cardiorules.cli import children
from cardiorules.client import ServiceError
from tests.deploy.test_children import SMALL, serving, submit
from tests.deploy.test_commands import command
from tests.support import needs_servers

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

def break_celery():
    from celery.worker.consumer import Consumer
    Consumer.start = lambda _: fail()

in_pool = "--billiard-fork" in sys.orig_argv
in_worker = "cardiorules_workers" in sys.orig_argv
in_api = "cardiorules_service" in sys.orig_argv
"""
# Starting a process takes seconds, which are spared where the test is about another process.
STALL_API = "\nif in_api: time.sleep(600)"
STALL_POOL = "\nif in_pool: time.sleep(600)"


def sabotaged(folder, code):
    """The variables that make every Python process run `code` as it starts."""
    site = folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(SABOTAGE + code)
    paths = [str(site), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


@pytest.mark.parametrize(
    ("arguments", "code", "expected"),
    [
        (["demo"], "on_warm_up('cardiorules_workers', fail)", ["pool process keeps dying", "cache is read-only"]),
        (["demo"], "if in_pool: crash()" + STALL_API, ["pool process keeps dying", "Segmentation fault"]),
        (["demo"], "if in_pool: os._exit(0)" + STALL_API, ["pool process keeps dying", "exit code 0"]),
        (["demo"], "on_job(crash)", ["pool process keeps dying", "Segmentation fault"]),
        (["demo"], "if in_worker: crash()" + STALL_API, ["The worker keeps dying", "Segmentation fault"]),
        (["demo"], "on_warm_up('cardiorules_service', fail)" + STALL_POOL, ["The API stopped", "cache is read-only"]),
        (["demo"], "on_warm_up('cardiorules_service', crash)" + STALL_POOL, ["server process keeps dying", "SIGSEGV"]),
        (
            ["demo"],
            "on_upload(lambda *_: os.killpg(0, signal.SIGKILL))" + STALL_POOL,
            ["The API keeps dying", "SIGKILL"],
        ),
        (
            ["serve", "--port", "0"],
            "on_warm_up('cardiorules_workers', fail)" + STALL_API,
            ["keeps dying", "cache is read-only"],
        ),
    ],
)
def test_a_child_that_keeps_dying_ends_the_command_with_its_cause(tmp_path, arguments, code, expected):
    output = command(tmp_path, *arguments, code=1, **SMALL, **sabotaged(tmp_path, code))
    assert all(words in output for words in expected), output
    assert output.splitlines()[-1].startswith("Error: ")
    assert not list(tmp_path.glob("cardiorules-*"))


@needs_servers
def test_a_dying_pool_process_ends_serve_on_redis_too(tmp_path, servers):
    variables = (
        SMALL | servers.new_environment() | sabotaged(tmp_path, "on_warm_up('cardiorules_workers', fail)" + STALL_API)
    )
    assert "pool process keeps dying" in command(tmp_path, "serve", "--port", "0", code=1, **variables)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("if in_pool: os._exit(3)", "pool process keeps dying"),
        ("if in_worker: break_celery()" + STALL_POOL, "Celery has stopped"),
    ],
)
def test_a_worker_by_itself_gives_up_with_a_cause_and_no_heartbeat(tmp_path, code, cause):
    database.migrate(database.connect(f"sqlite:///{tmp_path}/home/records.sqlite"))
    (tmp_path / "beat").touch()
    output = command(
        tmp_path, "worker", code=1, CARDIORULES_HEARTBEAT_FILE="beat", **SMALL, **sabotaged(tmp_path, code)
    )
    assert cause in output
    assert "ready for jobs" not in output
    assert not (tmp_path / "beat").exists()


def test_one_crash_does_not_end_the_command(tmp_path):
    assert "Factors associated with chd" in command(tmp_path, "demo", **sabotaged(tmp_path, "on_job(crash_once)"))


def test_serve_restarts_a_child_until_it_keeps_dying(tmp_path):
    with serving(tmp_path, **sabotaged(tmp_path, STALL_POOL)) as served:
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
