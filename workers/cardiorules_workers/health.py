"""Whether a worker or a sweeper can do its work, which it shows by touching its heartbeat file."""

import logging
import time
from collections.abc import Callable
from typing import NoReturn

from celery import Celery

from cardiorules.backend import broker, database
from cardiorules.backend.store import Store
from cardiorules.errors import SettingsError

_CHECK_SECONDS = 5
_REFUSED_SECONDS = 30
"""How long the broker may refuse a process that is running, as it may while a password is changed."""

log = logging.getLogger(__name__)


class Health:
    """The checks that a process makes between sweeps, so that a sweeper that hangs also stops the heartbeat.

    A neighbour's outage only stops the heartbeat. The process waits, since a restart would mend nothing.
    """

    def __init__(
        self,
        store: Store,
        app: Celery,
        give_up: Callable[[str], NoReturn],
        ready_message: str,
        is_at_work: Callable[[], bool] = lambda: True,
    ) -> None:
        """Prepare the checks.

        Args:
            store: The database and the storage, whose settings name the heartbeat file.
            app: The Celery application, for its broker.
            give_up: Ends the process, given the reason.
            ready_message: What is logged each time that the process becomes able to work.
            is_at_work: Whether the process's own parts are in order.
        """
        self._store = store
        self._app = app
        self._give_up = give_up
        self._ready_message = ready_message
        self._is_at_work = is_at_work
        self._is_ready = False
        self._next_check = 0.0
        self._failing: set[str] = set()
        self._refused_since: float | None = None

    def look(self) -> None:
        """Make the checks if they are due, and touch the heartbeat file if all pass."""
        if time.monotonic() < self._next_check:
            return
        passes = [
            self._passes("database", lambda: database.check_writable(self._store.database)),
            self._passes("broker", self._check_broker),
            self._passes("storage", self._store.objects.check),
            self._is_at_work(),
        ]
        is_ready = all(passes) and self._passes("heartbeat file", self._touch)
        if is_ready and not self._is_ready:
            log.info(self._ready_message)
        self._is_ready = is_ready
        if is_ready:
            self._next_check = time.monotonic() + _CHECK_SECONDS

    def _passes(self, subject: str, check: Callable[[], None]) -> bool:
        """Make one check, and log only the first of its failures in a row."""
        try:
            check()
        except Exception as error:
            if subject not in self._failing:
                fields = {"cause": str(error)} if isinstance(error, SettingsError) else {}
                log.error("%s cannot be used", subject, exc_info=True, extra={"fields": fields})
            self._failing.add(subject)
            return False
        self._failing.discard(subject)
        return True

    def _check_broker(self) -> None:
        refused_since = self._refused_since or time.monotonic()
        self._refused_since = None
        try:
            broker.check(self._app)
        except SettingsError as error:
            self._refused_since = refused_since
            if time.monotonic() - refused_since > _REFUSED_SECONDS:
                # Only a new process can have a new password or certificate.
                self._give_up(str(error))
            raise

    def _touch(self) -> None:
        if self._store.settings.heartbeat_file:
            self._store.settings.heartbeat_file.touch()
