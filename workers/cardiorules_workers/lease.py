"""A running job's lease, which tells the sweeper that its worker is alive."""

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
    """The hold that an attempt has on its job, for the length of a `with` block.

    A thread renews the lease, records the job's progress and watches its budgets. Once the job is taken away or passes
    a budget, the lease is lost: the job's next `report` or `check` raises `LeaseLostError`.
    """

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._settings = attempt.store.settings
        # One tuple, so that the thread never reads a step with another step's fraction.
        self._progress: tuple[str | None, float] = (None, 0.0)
        self._done = threading.Event()
        self._lost = False

    def __enter__(self) -> Self:
        # The copied context gives the thread's log lines the job's id.
        threading.Thread(target=contextvars.copy_context().run, args=(self._watch,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def report(self, step: str, fraction: float) -> None:
        """Note the job's current `step` and the `fraction` of the job that is done, and then `check`."""
        self._progress = (step, fraction)
        self.check()

    def check(self) -> None:
        """Raise `LeaseLostError` if the job must stop."""
        if self._lost:
            raise LeaseLostError

    def _watch(self) -> None:
        self._keep_until_done_or_lost()
        # Compiled code cannot be interrupted. If the job does not stop by itself, Celery replaces this process.
        if not self._done.wait(_GRACE_SECONDS):
            log.info("job stopped by force")
            os._exit(0)

    def _keep_until_done_or_lost(self) -> None:
        started = time.monotonic()
        last_renewal = started
        process = psutil.Process()
        while not self._lost and not self._done.wait(_WATCH_SECONDS):
            now = time.monotonic()
            excess = self._settings.describe_excess(now - started, process.memory_info().rss)
            try:
                if excess:
                    self._attempt.fail("over-budget", excess)
                    self._lost = True
                elif now - last_renewal >= _RENEW_SECONDS:
                    last_renewal = now
                    self._lost = not self._attempt.renew(*self._progress)
            except DBAPIError:
                log.warning("lease not renewed", exc_info=True)
