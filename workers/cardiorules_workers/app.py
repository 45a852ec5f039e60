"""The Celery application, and the life of a worker.

A worker is a main process, which takes messages and sweeps, and a pool of processes that run the jobs. Each of them
imports this module.
"""

import gc
import logging
import os
import socket
import threading
import time
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from celery import signals
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import broker, jobs, logs, schema
from cardiorules.backend.database import new_id
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules.backend.supervision import Supervisor
from cardiorules_workers import sweeper
from cardiorules_workers.pool import reporting_pool

_NAME_VARIABLE = "CELERY_WORKER_NAME"
_HEARTBEAT_SECONDS = 5
_HAND_BACK_SECONDS = 0.5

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
    # This imports the engine, which the main process does not need.
    from cardiorules_workers.attempt import run_attempt

    try:
        attempt = jobs.claim(store(), worker_name)
    except DBAPIError:
        log.warning("database unreachable", exc_info=True)
        return
    if attempt is None:
        return
    run_attempt(attempt)
    if attempt.job.parent_id:
        # Wake a worker for the next part, or for the parent if this part was its last.
        broker.announce(app)


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    logs.configure(settings.log_level)


@signals.worker_process_init.connect
def _prepare_pool_process(**_: Any) -> None:
    logs.configure(settings.log_level)
    _warm_up_or_exit()
    # Mining yields to the API where they share a machine.
    os.nice(5)
    gc.freeze()
    log.info("ready for jobs")
    if settings.heartbeat_file:
        threading.Thread(target=_keep_touching, args=(settings.heartbeat_file,), daemon=True).start()


def _warm_up_or_exit() -> None:
    """Load all that a job needs. Celery would only log a failure here, and keep a process that can run no job."""
    try:
        import_module("cardiorules_workers.attempt")
        from cardiorules_workers.warm_up import warm_up

        warm_up()
    except BaseException as error:  # A panic in polars is no Exception.
        # The warm-up mines synthetic patients, so this message is safe to log.
        log.exception("warm-up failed", extra={"fields": {"cause": str(error)}})
        os._exit(1)


def _keep_touching(file: Path) -> None:
    while True:
        file.touch()
        time.sleep(_HEARTBEAT_SECONDS)


@signals.worker_shutting_down.connect
def _start_handing_jobs_back(**_: Any) -> None:
    threading.Thread(target=_keep_handing_jobs_back, daemon=True).start()


def _keep_handing_jobs_back() -> None:
    """Hand back this worker's jobs until it exits, since a pool process may still claim one while it stops."""
    while True:
        try:
            count = jobs.hand_back(store(), schema.jobs.c.worker == worker_name)
            broker.announce(app, count)
        except DBAPIError:
            log.warning("database unreachable", exc_info=True)
        time.sleep(_HAND_BACK_SECONDS)


def run(supervisor: Supervisor) -> int:
    """Run the worker until it is stopped, reporting crashes to the supervisor, and return its exit code."""
    logs.configure(settings.log_level)
    threading.Thread(target=sweeper.sweep_for_ever, args=(store(), app), daemon=True).start()
    # Celery's command line is not used, since it imports with the current folder on `sys.path`.
    worker = app.Worker(
        include=[__name__],
        pool_cls=reporting_pool(supervisor),
        concurrency=settings.concurrency,
        loglevel=logging.WARNING,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
