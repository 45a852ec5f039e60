"""The application under gunicorn."""

import gc
import os
import shutil
import tempfile
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from cardiorules.backend import logs
from cardiorules.backend.settings import Settings


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, _config: Any) -> None:
        self.error_log.propagate = True

    def warning(self, message: str, *args: Any, **kwargs: Any) -> None:
        # gunicorn quotes a malformed request, which may be the rest of an upload.
        super().warning(
            "Invalid request" if message.startswith("Invalid request") else message % args if args else message
        )


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, bind: str) -> None:
        self._settings, self._bind = settings, bind
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": self._bind,
            "workers": self._settings.api_processes,
            # Threads, so that a slow upload holds up no one else.
            "worker_class": "gthread",
            "threads": 8,
            "timeout": 120,
            "graceful_timeout": 20,
            "keepalive": 75,
            "control_socket_disable": True,
            "logger_class": _Logger,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        # Imported after the fork: a process forked once polars has run deadlocks.
        from cardiorules.backend.store import Store
        from cardiorules_service.app import create_app
        from cardiorules_service.warm_up import warm_up

        logs.configure(self._settings.log_level)
        app = create_app(Store.open(self._settings))
        warm_up()
        gc.freeze()
        return app


def serve(settings: Settings, bind: str) -> None:
    folder = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="cardiorules-metrics-")
    server = Server(settings, bind)
    server.cfg.set("on_exit", lambda _master: shutil.rmtree(folder))
    server.run()
