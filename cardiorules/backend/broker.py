"""The broker, which wakes workers through Celery.

A message says only that some job is waiting. Which job runs is decided in the database.
"""

import logging
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader

from cardiorules.backend import private
from cardiorules.backend.settings import Settings

TASK = "cardiorules.run_next_job"
_EMBEDDED = "sqla+sqlite:///"

log = logging.getLogger(__name__)


class _InstalledOnlyLoader(BaseLoader):
    """A Celery loader that imports no file of the user's.

    Celery's own loaders put the current folder first on `sys.path` while they import. A `secrets.py` in that folder
    would then run in place of the standard library's.
    """

    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> ModuleType:
        """Import `module` in the ordinary way."""
        return import_module(module, package)

    def read_configuration(self, env: str = "") -> dict[str, Any]:
        """Ignore CELERY_CONFIG_MODULE, which can only be meant for another program."""
        return {}


def celery_app(settings: Settings) -> Celery:
    """Make the Celery application for the broker that the settings name."""
    # The only built-in fixup is Django's, which also puts the current folder on `sys.path`.
    app = Celery(
        "cardiorules", broker=settings.broker_url, loader=_InstalledOnlyLoader, fixups=[], set_as_current=False
    )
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
    """Wake workers for waiting jobs.

    Args:
        app: The application from `celery_app`.
        jobs: How many jobs are waiting. Each gets one message.

    Returns:
        Whether the broker took the messages. If not, nothing is lost: the sweeper announces waiting jobs again.
    """
    try:
        for _ in range(jobs):
            app.send_task(TASK, ignore_result=True, retry=False)
    except Exception:
        log.warning("broker unreachable", exc_info=True)
        return False
    return True


def reset_embedded(settings: Settings) -> None:
    """Start the broker afresh, if the settings name the embedded one.

    Its messages are only reminders, so its file is deleted. A first message then creates its
    tables, which the API and the worker would otherwise race to do.
    """
    if not settings.broker_url.startswith(_EMBEDDED):
        return
    file = Path(settings.broker_url.removeprefix(_EMBEDDED))
    file.unlink(missing_ok=True)
    private.make_sqlite_file(file)
    with celery_app(settings) as app:
        announce(app)
