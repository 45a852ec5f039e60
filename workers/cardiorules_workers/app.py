"""The Celery application, and the life of a worker."""

import gc
import logging
import os
import socket
import threading
import time
from functools import cache
from pathlib import Path
from typing import Any

from celery import signals
from sqlalchemy.exc import DBAPIError

from cardiorules.backend import broker, jobs, logs, schema
from cardiorules.backend.database import new_id
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules_workers import sweeper

NAME_VARIABLE = "CELERY_WORKER_NAME"

log = logging.getLogger(__name__)
settings = Settings.from_env()
app = broker.celery_app(settings)
# Pool children inherit the name, so that the main process can hand their jobs back.
name = os.environ.setdefault(NAME_VARIABLE, f"{socket.gethostname()}-{new_id()}")


@cache
def store() -> Store:
    return Store.open(settings)


@app.task(name=broker.TASK)
def run_next_job() -> None:
    from cardiorules_workers.attempt import run_attempt

    try:
        attempt = jobs.claim(store(), name)
    except DBAPIError:
        log.warning("database unreachable", exc_info=True)
        return
    if attempt:
        run_attempt(attempt)
        if attempt.job.parent_id:
            # For the next part, or for the parent if this was its last.
            broker.announce(app)


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    logs.configure(settings.log_level)


@signals.worker_process_init.connect
def _warm_up(**_: Any) -> None:
    from cardiorules_workers.warm_up import warm_up

    logs.configure(settings.log_level)
    warm_up()
    # Mining yields to the API where they share a machine.
    os.nice(5)
    gc.freeze()
    log.info("ready for jobs")
    if settings.heartbeat_file:
        threading.Thread(target=_beat, args=(settings.heartbeat_file,), daemon=True).start()


def _beat(file: Path) -> None:
    while True:
        file.touch()
        time.sleep(5)


@signals.worker_shutting_down.connect
def _hand_jobs_back(**_: Any) -> None:
    def until_exit() -> None:
        # Again and again, since a child may claim a job while the worker is stopping.
        while True:
            try:
                broker.announce(app, jobs.hand_back(store(), schema.jobs.c.worker == name))
            except DBAPIError:
                log.warning("database unreachable", exc_info=True)
            time.sleep(0.5)

    threading.Thread(target=until_exit, daemon=True).start()


def run() -> None:
    logs.configure(settings.log_level)
    threading.Thread(target=sweeper.sweep_for_ever, args=(store(), app), daemon=True).start()
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", f"--concurrency={settings.concurrency}"]
    app.start(["--quiet", "--app=cardiorules_workers.app:app", "worker", "--include=cardiorules_workers.app", *options])
