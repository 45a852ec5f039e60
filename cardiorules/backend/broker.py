"""The broker, which wakes workers through Celery.

A message says only that some job is waiting. Which job runs is decided in the database.
"""

import logging
import os
import ssl
from importlib import import_module
from types import ModuleType
from typing import Any

from celery import Celery
from celery.loaders.base import BaseLoader

from cardiorules.backend import logs, private
from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError

TASK = "cardiorules.run_next_job"
_EMBEDDED = "sqla+sqlite:///"
_UNKNOWN_OPTION = "the address has an option that Celery does not know."
_OVERRIDING_VARIABLES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
)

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
    # Celery prefers these to any configuration, and reads them at each use. They can only be meant for another program.
    for variable in _OVERRIDING_VARIABLES:
        os.environ.pop(variable, None)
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
        # A dead process's slot stays taken this long, in case its result arrives. No task has one.
        worker_lost_wait=0.1,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A master that is demoted answers with errors, and keeps the connection open.
        broker_channel_error_retry=True,
        # Celery would take fewer messages after a reconnection, until jobs that are running have ended.
        worker_enable_prefetch_count_reduction=False,
    )
    if settings.broker_url.startswith(_EMBEDDED):
        from kombu.transport.sqlalchemy import Transport

        Transport.polling_interval = 0.03
    else:
        app.conf.update(
            worker_disable_prefetch=True,
            broker_connection_timeout=1,
            broker_transport_options={
                "socket_timeout": 2,
                "socket_connect_timeout": 1,
                "max_retries": 0,
                # A worker gives up a master that has fallen silent after one or two of these.
                "health_check_interval": 3,
            },
        )
    if settings.broker_url.startswith("rediss://"):
        # Without options Celery verifies nothing. Any in the address replace these, and redis-py then verifies too.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app


def check(app: Celery) -> None:
    """Check that a new connection to the broker of `app` can write, as a worker's must.

    Raises:
        SettingsError: The broker refuses in a way that waiting will not mend. Any other error may pass.
    """
    if file := private.sqlite_file(app.conf.broker_url):
        if not os.access(file, os.W_OK):
            raise SettingsError(f"{file} cannot be written to. Set CARDIORULES_HOME or CARDIORULES_BROKER_URL.")
        return
    try:
        connection = app.connection_for_write()
    except (KeyError, TypeError, ValueError):
        raise SettingsError(f"CARDIORULES_BROKER_URL cannot be used: {_UNKNOWN_OPTION}") from None
    try:
        with connection:
            connection.ensure_connection(max_retries=len(connection.alt), interval_start=0, interval_step=0)
            app.amqp.queues[app.conf.task_default_queue](connection.default_channel).declare()
    except Exception as error:
        if refusal := _lasting_refusal(error):
            raise SettingsError(f"Redis at CARDIORULES_BROKER_URL cannot be used: {refusal}") from None
        raise


def _lasting_refusal(failure: BaseException) -> str | None:
    """Say why Redis will go on refusing, or return None if it may be only down, full or demoted."""
    from redis import exceptions

    for error in logs.chain_of(failure):
        if isinstance(error, exceptions.AuthenticationError):
            return "it refuses the user or the password."
        if isinstance(error, exceptions.NoPermissionError):
            return "its user lacks the right to a command or a key."
        if isinstance(error, ssl.SSLCertVerificationError):
            reason = error.verify_message.rstrip(".")
            return f"its certificate is not trusted ({reason}). Name your authority with ?ssl_ca_certs=FILE."
        if isinstance(error, TypeError) and "unexpected keyword" in str(error):
            return _UNKNOWN_OPTION
        if isinstance(error, FileNotFoundError):
            return "a certificate file that the address names cannot be read."
        is_of_cluster = isinstance(
            error, exceptions.ClusterError | exceptions.ClusterCrossSlotError | exceptions.AskError
        )
        if is_of_cluster or "not allowed in cluster mode" in str(error):
            return "it is in cluster mode, which Celery cannot use. Name a server with cluster mode off."
        if "DB index is out of range" in str(error):
            return "it has no database of that number."
    return None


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
    file = private.sqlite_file(settings.broker_url)
    if file is None:
        return
    file.unlink(missing_ok=True)
    private.make_sqlite_file(file)
    with celery_app(settings) as app:
        announce(app)
