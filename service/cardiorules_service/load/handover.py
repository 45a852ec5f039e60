"""Handing a request to a heavy process, and ending that process if it passes its budget or its caller leaves."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import IO, TypeVar

import psutil
from flask import request

from cardiorules.backend import logs
from cardiorules.backend.settings import Settings
from cardiorules_service.context import caller
from cardiorules_service.load.allowance import busy, check_caller
from cardiorules_service.load.connections import stopping
from cardiorules_service.load.desks import END_SIGNAL, Desk, Desks, HeavyAnswer, HeavyRequest
from cardiorules_service.load.spools import receive_spool, send_spool
from cardiorules_service.problems import ProblemError

Found = TypeVar("Found")

_WATCH_SECONDS = 0.02
_QUEUE_POLL_SECONDS = 0.005
_QUEUE_PAUSE_SECONDS = 0.5
_START_SECONDS = 120
"""The longest wait for a heavy process to start. The first on a machine compiles."""
_GRACE_SECONDS = 1
"""Work that is done this soon is not stopped, since a new process costs more."""
_FRESH_BYTES = 400 * 2**20
"""A process that is no larger than this holds little from earlier requests."""
_LARGE_INSTEAD = "Send or ask for less at a time, or use a job"

log = logging.getLogger(__name__)


class _OutgrownError(Exception):
    """The request needs more memory than it was given."""


class Handover:
    """One process's way to the server's `desks`, within the budget that the `settings` give."""

    def __init__(self, desks: Desks, settings: Settings) -> None:
        self._desks = desks
        self._settings = settings
        self._budget = settings.heavy_memory_mb * 2**20
        self._share = self._budget // len(desks.all)
        self._first_in_process = threading.Lock()

    def run(
        self, body: IO[bytes], expected_bytes: int, check_room: Callable[[], None]
    ) -> tuple[HeavyAnswer, IO[bytes]]:
        """Have the current request answered by a heavy process, and return the answer with its body.

        It gets one desk's share of the memory. If it is expected or seen to need more, it runs alone, with all of it.

        Args:
            body: The request's body.
            expected_bytes: About how much memory it takes.
            check_room: Refuses it if, when its turn comes, there is no room for an answer.
        """
        # A lone process is always tried as it is, since what it has cached may be all that the request needs.
        if expected_bytes <= self._share or len(self._desks.all) == 1:
            with suppress(_OutgrownError), ExitStack() as held:
                (desk,) = self._take_desks(1, held)
                check_room()
                return self._run_at(desk, body, self._share)
        with suppress(_OutgrownError), ExitStack() as held:
            desks = self._take_desks(len(self._desks.all), held)
            check_room()
            for desk in desks:
                self._renew_if_grown(desk)
            return self._run_at(desks[0], body, self._budget)
        detail = f"This needs more than the {self._budget >> 20:,} MB that CARDIORULES_HEAVY_MEMORY_MB allows."
        raise ProblemError(413, "too-large", f"{detail} {_LARGE_INSTEAD}.")

    def _take_desks(self, count: int, held: ExitStack) -> list[Desk]:
        """Queue for `count` desks, which stay taken until `held` is closed."""
        deadline = time.monotonic() + self._settings.queue_seconds
        taken: list[Desk] = []

        def take_free_desks() -> bool:
            for desk in self._desks.all:
                if len(taken) < count and desk not in taken and (lock_file := desk.lock.try_to_take()):
                    held.enter_context(lock_file)
                    taken.append(desk)
            return len(taken) == count

        # Only the first of this process's requests polls the shared locks. The others sleep.
        _wait_for(partial(self._first_in_process.acquire, timeout=_QUEUE_PAUSE_SECONDS), deadline)
        try:
            with _wait_for(self._desks.head_of_queue.try_to_take, deadline):
                _wait_for(take_free_desks, deadline)
        finally:
            self._first_in_process.release()
        return taken

    def _renew_if_grown(self, desk: Desk) -> None:
        """Replace a desk's process if what it keeps from earlier requests would count against the budget."""
        with ExitStack() as call, suppress(psutil.NoSuchProcess):
            connection, process = _call_at(desk, call)
            if process.memory_info().rss > _FRESH_BYTES:
                _end(process, connection)

    def _run_at(self, desk: Desk, body: IO[bytes], most_bytes: int) -> tuple[HeavyAnswer, IO[bytes]]:
        environ = {name: value for name, value in request.environ.items() if isinstance(value, str)}
        with ExitStack() as call:
            connection, process = _call_at(desk, call)
            try:
                connection.send(HeavyRequest(environ, caller(), logs.context.get()))
                send_spool(connection, body)
                self._watch(connection, process, most_bytes)
                return connection.recv(), receive_spool(connection)
            except (EOFError, OSError, psutil.NoSuchProcess):
                log.error("a heavy process died during a request")
                cause = "If that happens again with an upload, the file is damaged: save it anew, or as CSV."
                raise busy(f"The process that was working on this request died. {cause}") from None

    def _watch(self, connection: Connection, process: psutil.Process, most_bytes: int) -> None:
        """Wait until the answer is ready. This is done from outside, since compiled code may hold the process's GIL."""
        started = time.monotonic()
        try:
            while not connection.poll(_WATCH_SECONDS):
                seconds = time.monotonic() - started
                if process.memory_info().rss > most_bytes:
                    raise _OutgrownError
                if seconds > self._settings.heavy_seconds:
                    detail = f"This takes more than the {self._settings.heavy_seconds:g} s that a request may."
                    raise ProblemError(413, "too-slow", f"{detail} {_LARGE_INSTEAD}.")
                if seconds > _GRACE_SECONDS:
                    check_caller()
        except (_OutgrownError, ProblemError) as error:
            log.info("heavy process ended", extra={"fields": {"reason": getattr(error, "code", "memory")}})
            _end(process, connection)
            raise


def _call_at(desk: Desk, call: ExitStack) -> tuple[Connection, psutil.Process]:
    """Connect to a desk's process, until `call` is closed."""
    try:
        connection = call.enter_context(desk.call())
        _wait_for(partial(connection.poll, _QUEUE_PAUSE_SECONDS), time.monotonic() + _START_SECONDS)
        return connection, psutil.Process(connection.recv())
    except (EOFError, OSError, psutil.NoSuchProcess):
        raise busy("No process is ready for a request of this size.") from None


def _end(process: psutil.Process, connection: Connection) -> None:
    """End a heavy process, and wait until its `connection` shows that it is gone. The server starts another."""
    with suppress(psutil.NoSuchProcess):
        process.send_signal(END_SIGNAL)
    connection.poll(_GRACE_SECONDS)


def _wait_for(attempt: Callable[[], Found | None], deadline: float) -> Found:
    """Repeat an `attempt` until it gives something, or refuse the current request."""
    while not (found := attempt()):
        check_caller()
        if stopping.is_set() or time.monotonic() > deadline:
            raise busy("The server is busy with other large requests.")
        time.sleep(_QUEUE_POLL_SECONDS)
    return found
