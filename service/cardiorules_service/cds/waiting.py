"""A limit on the threads that wait for other servers, so that slow ones cannot hold all of a process's threads."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from cardiorules_service.cds.outbound import FetchError

PATIENCE_SECONDS = 0.5
"""How long a thread queues for a place, so that a burst of calls to a quick server is served whole."""


class WaitingRoom:
    """Places in which to wait. Nobody queues for a server that has shown itself slow, until it is quick again.

    Args:
        places: How many threads may wait at once.
        places_a_server: How many of them may wait for the same server.
    """

    def __init__(self, places: int, places_a_server: int) -> None:
        self._places = places
        self._places_a_server = places_a_server
        self._waiting: Counter[httpx.URL] = Counter()
        self._is_slow: dict[httpx.URL, bool] = {}
        self._changed = threading.Condition()

    @contextmanager
    def place(self, server: httpx.URL) -> Iterator[None]:
        """Hold a place while waiting for `server`, or raise a `FetchError` if none can be had."""
        self._enter(server)
        entered_at = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._waiting[server] -= 1
                self._is_slow[server] = time.monotonic() - entered_at > PATIENCE_SECONDS
                self._changed.notify_all()

    def _enter(self, server: httpx.URL) -> None:
        def has_room() -> bool:
            return self._waiting.total() < self._places and self._waiting[server] < self._places_a_server

        with self._changed:
            patience = 0 if self._is_slow.get(server) else PATIENCE_SECONDS
            if not self._changed.wait_for(has_room, patience):
                self._is_slow[server] = True
                raise FetchError("too many calls are waiting for the server")
            self._waiting[server] += 1
