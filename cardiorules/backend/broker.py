"""Celery's part: a message says only that a job is waiting. Which job runs is decided in the database."""

import logging
from pathlib import Path

from celery import Celery

from cardiorules.backend.settings import Settings

TASK = "cardiorules.run_next_job"
_EMBEDDED = "sqla+sqlite:///"

log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> Celery:
    app = Celery("cardiorules", broker=settings.broker_url, set_as_current=False)
    # No late acknowledgement and no result backend: the job table does the work of both.
    app.conf.update(
        task_default_queue="cardiorules",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        # A process forked after polars has run deadlocks.
        worker_pool_start_method="spawn",
        # The first start on a machine compiles the kernels.
        worker_proc_alive_timeout=600,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
    )
    if settings.broker_url.startswith(_EMBEDDED):
        from kombu.transport.sqlalchemy import Transport

        Transport.polling_interval = 0.03
    else:
        app.conf.update(
            worker_disable_prefetch=True,
            broker_connection_timeout=1,
            broker_transport_options={"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0},
        )
    return app


def announce(app: Celery, jobs: int = 1) -> bool:
    """A failure loses nothing: the sweeper announces waiting jobs again."""
    try:
        for _ in range(jobs):
            app.send_task(TASK, ignore_result=True, retry=False)
    except Exception:
        log.warning("broker unreachable", exc_info=True)
        return False
    return True


def reset_embedded(settings: Settings) -> None:
    """The SQLite transport never deletes a message, and processes race to create its tables."""
    if settings.broker_url.startswith(_EMBEDDED):
        Path(settings.broker_url.removeprefix(_EMBEDDED)).unlink(missing_ok=True)
        with celery_app(settings) as app:
            announce(app)
