"""Keeps a running job's lease, reports its progress, and stops it when it is taken away or passes a budget."""

import contextvars
import logging
import os
import threading
import time
from typing import Self

import psutil
from sqlalchemy.exc import DBAPIError

from cardiorules.backend.jobs import Attempt

_WATCH_SECONDS = 0.1
_RENEW_SECONDS = 0.4
_GRACE_SECONDS = 1.0

log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """The job was cancelled, handed back, or stopped for its budget."""


class Lease:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._settings = attempt, attempt.store.settings
        self._progress: tuple[str | None, float] = (None, 0.0)
        self._done, self._lost = threading.Event(), False

    def __enter__(self) -> Self:
        threading.Thread(target=contextvars.copy_context().run, args=(self._watch,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def report(self, step: str, fraction: float) -> None:
        self._progress = step, fraction
        self.check()

    def check(self) -> None:
        if self._lost:
            raise LeaseLostError

    def _watch(self) -> None:
        started = renewed = time.monotonic()
        process = psutil.Process()
        while not self._lost:
            if self._done.wait(_WATCH_SECONDS):
                return
            try:
                if excess := self._over_budget(time.monotonic() - started, process.memory_info().rss):
                    self._attempt.fail("over-budget", f"{excess} Narrow the search, or ask for a larger budget.")
                    self._lost = True
                elif time.monotonic() - renewed >= _RENEW_SECONDS:
                    renewed, self._lost = time.monotonic(), not self._attempt.renew(*self._progress)
            except DBAPIError:
                log.warning("lease not renewed", exc_info=True)
        # Compiled code cannot be interrupted. If the job does not stop by itself, Celery replaces this process.
        if not self._done.wait(_GRACE_SECONDS):
            log.info("job stopped by force")
            os._exit(0)

    def _over_budget(self, seconds: float, memory: int) -> str | None:
        if seconds > self._settings.job_seconds:
            return f"The job ran longer than {self._settings.job_seconds:g} seconds (CARDIORULES_JOB_SECONDS)."
        if memory > self._settings.job_memory_mb * 2**20:
            return f"The job needed more than {self._settings.job_memory_mb} MB (CARDIORULES_JOB_MEMORY_MB)."
        return None
