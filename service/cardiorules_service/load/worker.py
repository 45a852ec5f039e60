"""The two kinds of process of a server: those that take connections, and heavy ones that sit at a desk."""

import os
import sys
import threading
import time
from typing import Any

from cardiorules_service.load.connections import PacedWorker
from cardiorules_service.load.desks import Desk

_SWITCH_SECONDS = 0.001
_BEAT_SECONDS = 0.25
_NICENESS = 2


class Worker(PacedWorker):
    """A gunicorn worker of either kind, so that gunicorn starts, replaces and stops them all."""

    desk: Desk | None = None
    """Where a heavy process takes its requests. The server sets it before it forks."""
    starts_cold = False
    """Whether a heavy process loads the application only for its first request."""

    def load_wsgi(self) -> None:
        """Load the application, unless that is put off."""
        if self.desk is None:
            self.app.takes_connections = True
            super().load_wsgi()
            return
        for listener in self.sockets:
            listener.sock.close()
        os.nice(_NICENESS)
        if not self.starts_cold:
            super().load_wsgi()

    def run(self) -> None:
        """Serve until a signal stops the process."""
        if self.desk is None:
            # A short call gives the GIL up many times, and each time waits this long for a thread that computes.
            sys.setswitchinterval(_SWITCH_SECONDS)
            super().run()
            return
        threading.Thread(target=self._keep_beating, daemon=True).start()
        while self.alive:
            if connection := self.desk.next_call(_BEAT_SECONDS):
                self._serve_call(connection)

    def _serve_call(self, connection: Any) -> None:
        # Not at the top: the server's first process, which imports this module, must not load the application.
        from cardiorules_service.load.heavy_process import serve_call

        serve_call(self.app.wsgi(), connection)

    def _keep_beating(self) -> None:
        while self.ppid == os.getppid():
            self.notify()
            time.sleep(_BEAT_SECONDS)
        os._exit(1)
