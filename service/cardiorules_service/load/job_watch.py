"""Waiting for jobs to end. One thread asks the database for all who wait in a process."""

import logging
import random
import threading
import time
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from cardiorules.backend import jobs, schema
from cardiorules.backend.store import Store
from cardiorules_service.load.allowance import Allowance
from cardiorules_service.load.connections import stopping

MOST_WAITERS = 500
_LEAST_PAUSE_SECONDS = 0.01
_PAUSE_A_WAITER = 0.0005
_SPREAD_A_WAITER = 0.05
_RELEASED_AT_ONCE = 2

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Waiter:
    job_id: str
    since: float = field(default_factory=time.monotonic)
    woken: threading.Event = field(default_factory=threading.Event)


class JobWatch:
    """The requests that wait for the jobs of a `store`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._places = Allowance(MOST_WAITERS, "Too many clients are waiting for jobs.", 429)
        self._waiters: set[_Waiter] = set()
        self._is_watching = False
        self._lock = threading.Lock()
        self._arrived = threading.Event()

    def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job with this id has ended or is deleted, or after about so many `seconds`."""
        waiter = _Waiter(job_id)
        with self._places.holding():
            with self._lock:
                # Clients that began together would otherwise come back together for ever, and hold up EHR calls.
                lateness = random.uniform(0, min(_SPREAD_A_WAITER * len(self._waiters), seconds / 5))
                self._waiters.add(waiter)
                if not self._is_watching:
                    self._is_watching = True
                    threading.Thread(target=self._watch, daemon=True).start()
            self._arrived.set()
            waiter.woken.wait(seconds + lateness)
            with self._lock:
                self._waiters.discard(waiter)

    def _watch(self) -> None:
        while waiters := self._current_waiters():
            active_ids = set() if stopping.is_set() else self._still_active({waiter.job_id for waiter in waiters})
            self._release([waiter for waiter in waiters if waiter.job_id not in active_ids])
            # A job that has run long is seldom about to end, and a long list costs more to ask about.
            shortest_wait = time.monotonic() - max(waiter.since for waiter in waiters)
            time.sleep(_LEAST_PAUSE_SECONDS + _PAUSE_A_WAITER * len(waiters))
            self._arrived.wait(shortest_wait / 20)
            self._arrived.clear()

    def _current_waiters(self) -> list[_Waiter]:
        with self._lock:
            self._is_watching = bool(self._waiters)
            return list(self._waiters)

    def _release(self, waiters: list[_Waiter]) -> None:
        """Wake these waiters a few at a time, so that their answers leave room for other calls."""
        for number, waiter in enumerate(waiters, 1):
            waiter.woken.set()
            if number % _RELEASED_AT_ONCE == 0:
                time.sleep(0.002)

    def _still_active(self, job_ids: set[str]) -> set[str]:
        columns = schema.jobs.c
        asking = select(columns.id).where(columns.id.in_(job_ids), columns.state.in_(jobs.ACTIVE))
        try:
            with self._store.database.connect() as connection:
                return set(connection.scalars(asking))
        except SQLAlchemyError:
            # The waiters are woken, and each then meets the fault itself or finds it gone.
            log.warning("jobs could not be watched", exc_info=True)
            return set()
