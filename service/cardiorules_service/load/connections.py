"""Connections on which a client must keep up, and the gunicorn worker that serves them."""

import errno
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gunicorn import util
from gunicorn.workers.gthread import ThreadWorker

LEAST_BYTES_A_SECOND = 4096
_PAUSE_SECONDS = 1.0

stopping = threading.Event()
"""Set once this process is told to stop. Whatever waits for a client or for its turn then gives up."""


class StalledError(ConnectionResetError):
    """The client sends or reads too slowly. gunicorn takes it for one that has gone."""

    def __init__(self) -> None:
        super().__init__(errno.ECONNRESET, "The client stalled.")


class PacedSocket(socket.socket):
    """A socket with a store of patience, which waiting for the client uses up and each byte that moves refills.

    A plain timeout would let a client hold its thread for ever by moving one byte now and then.
    """

    def begin_request(self, stall_seconds: float) -> None:
        """Fill the store. It holds at most `stall_seconds`."""
        self._most_patience = stall_seconds
        self._patience = stall_seconds

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        """Receive up to `size` bytes, or raise `StalledError`."""
        receive = super().recv
        data: bytes = self._when_ready(select.POLLIN, lambda: receive(size, flags | socket.MSG_DONTWAIT))
        self._refill(len(data))
        return data

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        """Send all of `data`, or raise `StalledError`."""
        unsent = memoryview(data)

        def send_some() -> int:
            return self.send(unsent, flags | socket.MSG_DONTWAIT)

        while unsent:
            count = self._when_ready(select.POLLOUT, send_some)
            self._refill(count)
            unsent = unsent[count:]

    def has_hung_up(self) -> bool:
        """Whether the client has closed the connection."""
        try:
            return super().recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT) == b""
        except BlockingIOError:
            return False
        except OSError:
            return True

    def _refill(self, moved_bytes: int) -> None:
        self._patience = min(self._patience + moved_bytes / LEAST_BYTES_A_SECOND, self._most_patience)

    def _when_ready(self, event: int, move: Callable[[], Any]) -> Any:
        while True:
            with suppress(BlockingIOError):
                return move()
            if self._patience <= 0:
                raise StalledError
            poller = select.poll()
            poller.register(self, event)
            started = time.monotonic()
            poller.poll(1000 * min(self._patience, _PAUSE_SECONDS))
            if stopping.is_set():
                self._patience = min(self._patience, _PAUSE_SECONDS)
            self._patience -= time.monotonic() - started


class PacedWorker(ThreadWorker):  # type: ignore[misc]
    """gunicorn's threaded worker, which by itself waits for a silent client for ever."""

    stall_seconds: float

    def enqueue_req(self, connection: Any) -> None:
        """Hand a `connection` to a thread, for its next request."""
        if not isinstance(connection.sock, PacedSocket):
            connection.sock = PacedSocket(fileno=connection.sock.detach())
        connection.sock.begin_request(self.stall_seconds)
        super().enqueue_req(connection)

    def handle(self, connection: Any) -> Any:
        """Serve one request of a `connection`, and say whether it stays open."""
        stays_open = super().handle(connection)
        if not stays_open:
            # gunicorn lingers up to 2 s for the client to close, in the one thread that accepts everybody's calls.
            # Lingering here leaves it nothing to wait for.
            with suppress(OSError):
                util.close_graceful(socket.socket(fileno=socket.dup(connection.sock.fileno())))
                connection.sock.shutdown(socket.SHUT_RDWR)
        return stays_open

    def handle_exit(self, number: int, frame: Any) -> None:
        """Begin to stop, on the signal with this `number`, which interrupted `frame`."""
        super().handle_exit(number, frame)
        # The main loop sets the event, since a signal handler must take no lock.
        self.method_queue.defer(stopping.set)
