"""The desks at which heavy processes take requests. All the processes of a server share them."""

import fcntl
import signal
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from cardiorules.runtime.values import Json

if TYPE_CHECKING:
    from cardiorules_service.context import Caller

END_SIGNAL = signal.SIGUSR2
"""It ends a heavy process at once. gunicorn would log SIGKILL as a lack of memory."""


class HeavyRequest(NamedTuple):
    """What a heavy process is told of a request. Its body follows."""

    environ: Mapping[str, str]
    caller: "Caller"
    log_context: Json | None


class HeavyAnswer(NamedTuple):
    """What a heavy process says in reply. The answer's body follows."""

    status: int
    headers: list[tuple[str, str]]
    audit: Json
    log_context: Json | None


@dataclass(frozen=True)
class Lock:
    """A lock between processes. The system frees it when its holder dies."""

    path: Path

    def try_to_take(self) -> IO[bytes] | None:
        """Take the lock if it is free. Closing the file that is returned frees it again."""
        file = self.path.open("rb")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file


class Desk:
    """The place of one heavy process, which outlives it. Whoever holds its `lock` may call at it."""

    def __init__(self, lock: Lock) -> None:
        self.lock = lock
        self._outside, self._inside = socket.socketpair(type=socket.SOCK_DGRAM)
        self._outside.setblocking(False)

    def call(self) -> Connection:
        """Open a connection to the desk's process. One that is still starting takes it up when it is ready."""
        own_end, other_end = socket.socketpair()
        with own_end, other_end:
            socket.send_fds(self._outside, [b"call"], [other_end.fileno()])
            return Connection(own_end.detach())

    def next_call(self, seconds: float) -> Connection | None:
        """In the desk's process, wait so many `seconds` for a call."""
        self._inside.settimeout(seconds)
        try:
            _, descriptors, _, _ = socket.recv_fds(self._inside, 16, 1)
        except TimeoutError:
            return None
        return Connection(descriptors[0])


class Desks:
    """A server's `count` desks, whose lock files go in `folder`. They are made before the server forks."""

    def __init__(self, count: int, folder: Path) -> None:
        def new_lock(name: str) -> Lock:
            path = folder / f"{name}.lock"
            path.touch()
            return Lock(path)

        self.all = [Desk(new_lock(f"desk-{number}")) for number in range(count)]
        self.head_of_queue = new_lock("queue")
        """Only its holder may take a desk, so that small requests cannot keep passing one that needs all desks."""
