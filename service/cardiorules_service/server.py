"""The gunicorn server that runs the application."""

import gc
import os
import shutil
import tempfile
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from cardiorules.backend import logs
from cardiorules.backend.settings import Settings
from cardiorules.backend.supervision import Crash, Supervisor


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
        super().__init__()

    def load_config(self) -> None:
        """Set gunicorn's options."""
        options = {
            "bind": self._bind,
            "workers": self._settings.api_processes,
            # Threads, so that a slow upload holds up no one else. Up to 12 may wait for FHIR servers and for keys.
            "worker_class": "gthread",
            "threads": 16,
            "timeout": 120,
            "graceful_timeout": 20,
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
        app = create_app(Store.open(self._settings))
        warm_up()
        gc.freeze()
        return app

    def _report_crash(self, master: Any, _process: Any) -> None:
        # A process that was retired on purpose, as in a reload, leaves no gap.
        if len(master.WORKERS) < master.num_workers:
            self._supervisor.report(Crash("API process"))


def serve(settings: Settings, bind: str, supervisor: Supervisor) -> None:
    """Serve the API until a signal stops it.

    Args:
        settings: The service's settings.
        bind: Where to listen, as HOST:PORT or as fd://N for a socket that is open already.
        supervisor: Who is told when one of the server's processes crashes.
    """
    # The processes add up their metrics through files in this folder.
    metrics_folder = tempfile.mkdtemp(prefix="cardiorules-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
    _Server(settings, bind, supervisor, metrics_folder).run()
