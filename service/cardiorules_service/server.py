"""The gunicorn server that runs the application."""

import gc
import os
import resource
import shutil
import tempfile
from pathlib import Path
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from cardiorules.backend import logs
from cardiorules.backend.settings import Settings
from cardiorules.backend.supervision import Crash, Supervisor
from cardiorules_service.load.desks import Desks
from cardiorules_service.load.worker import Worker

GRACE_SECONDS = 20
"""How long a server that is stopped waits for the requests in flight."""
_MOST_THREADS = 1000
_MOST_CONNECTIONS = 2000
_OPEN_FILES = 8192


class _Logger(Logger):  # type: ignore[misc]
    """A gunicorn logger that writes through ours."""

    def setup(self, _config: Any) -> None:
        """Add no handlers of gunicorn's own."""
        self.error_log.propagate = True

    def warning(self, message: str, *args: Any, **kwargs: Any) -> None:
        """Log a warning. gunicorn's quote of a malformed request is left out, since it may be part of an upload."""
        if message.startswith("Invalid request"):
            super().warning("Invalid request")
        else:
            super().warning(message, *args)


class _Server(BaseApplication):  # type: ignore[misc]
    """The server. Unlike gunicorn's command, its base class imports nothing from the current folder."""

    def __init__(self, settings: Settings, bind: str, supervisor: Supervisor, metrics_folder: str) -> None:
        self._settings = settings
        self._bind = bind
        self._supervisor = supervisor
        self._metrics_folder = metrics_folder
        self._desks = Desks(settings.heavy_processes, Path(metrics_folder))
        self.takes_connections = False
        super().__init__()

    def load_config(self) -> None:
        """Set gunicorn's options."""
        options = {
            "bind": self._bind,
            "workers": self._settings.api_processes + self._settings.heavy_processes,
            "worker_class": Worker,
            # Threads are made as needed, and one that waits costs little. `load/` limits those that work.
            "threads": _MOST_THREADS,
            "worker_connections": _MOST_CONNECTIONS,
            # It would go round the socket's own limits on slow readers.
            "sendfile": False,
            "pre_fork": self._assign_role,
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS,
            "keepalive": 75,
            "control_socket_disable": True,
            "logger_class": _Logger,
            "child_exit": self._report_crash,
            "on_exit": lambda _master: shutil.rmtree(self._metrics_folder),
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        """Make the application, in each of the server's processes."""
        # Imported after the fork: a process forked once polars has run deadlocks.
        from cardiorules.backend.store import Store
        from cardiorules_service.app import create_app
        from cardiorules_service.warm_up import warm_up

        logs.configure(self._settings.log_level)
        app = create_app(Store.open(self._settings), self._desks if self.takes_connections else None)
        warm_up()
        gc.freeze()
        return app

    def _assign_role(self, master: Any, worker: Worker) -> None:
        """Seat a new process at a vacant desk, unless one is needed to take connections."""
        worker.stall_seconds = self._settings.stall_seconds
        # After a reload, the processes with the earlier configuration are about to be retired.
        desks_of_others = [other.desk for other in master.WORKERS.values() if other.cfg is worker.cfg]
        if desks_of_others.count(None) >= self._settings.api_processes:
            worker.desk = next((desk for desk in self._desks.all if desk not in desks_of_others), None)
            # An EHR pod seldom gets a heavy request, and has little memory to spare.
            worker.starts_cold = self._settings.routes == "ehr"

    def _report_crash(self, master: Any, process: Worker) -> None:
        # A process that was retired on purpose, as in a reload, leaves no gap. Heavy ones are ended as a routine.
        if process.desk is None and len(master.WORKERS) < master.num_workers:
            self._supervisor.report(Crash("API process"))


def _allow_open_files() -> None:
    """Raise the limit on open files, which is often lower than the number of connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def serve(settings: Settings, bind: str, supervisor: Supervisor) -> None:
    """Serve the API until a signal stops it.

    Args:
        settings: The service's settings.
        bind: Where to listen, as HOST:PORT or as fd://N for a socket that is open already.
        supervisor: Who is told when one of the server's processes crashes.
    """
    _allow_open_files()
    # The processes add up their metrics through files in this folder, which also has their locks.
    metrics_folder = tempfile.mkdtemp(prefix="cardiorules-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
    _Server(settings, bind, supervisor, metrics_folder).run()
