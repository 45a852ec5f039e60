"""The Celery application, its task, and the start of a pool process.

A worker is a main process (`worker.py`) and a pool of processes that run the jobs. Each of them imports this module.
"""

import gc
import logging
import os
import signal
import socket
from functools import cache, partial
from importlib import import_module
from typing import Any

from celery import signals
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import broker, jobs, logs
from cardiorules.backend.database import new_id
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store

MAIN_PID_VARIABLE = "CELERY_WORKER_PID"
WARM_SIGNAL = signal.SIGUSR2
"""What a pool process sends to the main process when it can run jobs."""
_NAME_VARIABLE = "CELERY_WORKER_NAME"

log = logging.getLogger(__name__)
settings = Settings.from_env()
app = broker.celery_app(settings)
# Pool processes inherit the name, so that the main process can hand their jobs back.
worker_name = os.environ.setdefault(_NAME_VARIABLE, f"{socket.gethostname()}-{new_id()}")


@cache
def store() -> Store:
    """Return this process's store, opening it on the first call."""
    return Store.open(settings)


@app.task(name=broker.TASK)
def run_next_job() -> None:
    """Claim the job whose turn it is, if there is one, and run it."""
    # These import the engine, which the main process does not need.
    from cardiorules_workers.attempt import run_attempt
    from cardiorules_workers.tasks import let_go_of_loop

    while attempt := _claim():
        if attempt.job.kind != jobs.LOOP_PART:
            let_go_of_loop()
        try:
            run_attempt(attempt, wake=partial(broker.announce, app))
        except Exception:
            # Celery would log the error's message, which may quote a patient. The job's lease will run out.
            log.exception("job interrupted")
        if attempt.job.kind == "part":
            # Wake a worker for the next fold, or for the parent if this one was its last.
            broker.announce(app)
        # After a loop's part this process goes on at once, since it has already done the job as far as that loop.
        if attempt.job.kind != jobs.LOOP_PART:
            break
    let_go_of_loop()


def _claim() -> jobs.Attempt | None:
    try:
        return jobs.claim(store(), worker_name)
    except DBAPIError:
        log.warning("database unreachable", exc_info=True)
        return None


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    logs.configure(settings.log_level)


@signals.worker_process_init.connect
def _prepare_pool_process(**_: Any) -> None:
    logs.configure(settings.log_level)
    main_pid = int(os.environ[MAIN_PID_VARIABLE])
    _exit_if_orphaned(main_pid)
    _warm_up_or_exit()
    # Mining yields to the API where they share a machine.
    os.nice(5)
    gc.freeze()
    log.info("warmed up")
    _exit_if_orphaned(main_pid)
    os.kill(main_pid, WARM_SIGNAL)


def _exit_if_orphaned(main_pid: int) -> None:
    # Celery has this process killed with the main one, but only on Linux, and not if that had gone already.
    if os.getppid() != main_pid:
        os._exit(0)


def _warm_up_or_exit() -> None:
    """Load all that a job needs. Celery would only log a failure here, and keep a process that can run no job."""
    try:
        from cardiorules_workers.warm_up import warm_up

        warm_up()
        import_module("cardiorules_workers.attempt")
    except BaseException as error:  # A panic in polars is no Exception.
        # The warm-up mines synthetic patients, so this message is safe to log.
        log.exception("warm-up failed", extra={"fields": {"cause": str(error)}})
        os._exit(1)
