"""The link from the API or a worker to the command that started it (`serve` or `demo`).

The command sees its own children die, but gunicorn and Celery replace theirs quietly and for ever. So the API and the
worker report each such crash on a pipe, one JSON object a line, and the command decides when to give up.
The signals that stop a process are handled here too.
"""

import json
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

Role = Literal["API", "worker", "API process", "pool process"]


class Crash(NamedTuple):
    """The unplanned end of a process."""

    role: Role
    exit_code: int | None = None
    """A negative code is the signal that killed the process. None stands for unknown."""
    during_job: bool = False

    @classmethod
    def from_line(cls, line: bytes) -> "Crash":
        """Read a line that `Supervisor.report` wrote."""
        return cls(**json.loads(line))


class Supervisor:
    """The command that started this process, as this process sees it."""

    def __init__(self, pipe: int | None) -> None:
        """Take the file descriptor of the command's `pipe`, or None in a process that runs by itself."""
        self._pipe = pipe

    @property
    def exists(self) -> bool:
        """Whether a command started this process."""
        return self._pipe is not None

    def stop_when_gone(self) -> None:
        """Arrange for this process to get SIGTERM when the command ends, however it ends."""
        if self._pipe is not None:
            threading.Thread(target=_terminate_at_end_of_input, daemon=True).start()

    def report(self, crash: Crash) -> None:
        """Tell the command about the crash of one of this process's children."""
        if self._pipe is None:
            return
        line = json.dumps(crash._asdict()) + "\n"
        with suppress(BrokenPipeError):
            os.write(self._pipe, line.encode())


class StopSignals:
    """The signals that ask this process to stop. They may come at any time, and any number of times.

    A handler runs between any two steps of the main thread, so it could wait for ever for a lock that its own thread
    holds. And it does not run while that thread waits inside a library. So the handler does nothing, and a thread reads
    the signals from the pipe to which Python writes them.

    Attributes:
        received: Set when one of the signals has come.
        action: What that thread then does. At first, it ends the process at once with the exit code 0.
    """

    def __init__(self, *numbers: signal.Signals) -> None:
        """Begin to listen for the signals with these `numbers`."""
        self.received = threading.Event()
        self.action: Callable[[], object] = lambda: os._exit(0)
        self._numbers = numbers
        read_end, write_end = os.pipe()
        os.set_blocking(write_end, False)
        signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
        self.listen()
        threading.Thread(target=self._act_when_received, args=(read_end,), daemon=True).start()

    def listen(self) -> None:
        """Install the handlers, over any that a library has installed."""
        for number in self._numbers:
            signal.signal(number, lambda *_: None)

    def _act_when_received(self, pipe: int) -> None:
        while not self.received.is_set():
            (number,) = os.read(pipe, 1)
            if number in self._numbers:
                self.received.set()
        self.action()


def _terminate_at_end_of_input() -> None:
    # The command holds the other end of standard input and writes nothing, so this returns when it is gone.
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
