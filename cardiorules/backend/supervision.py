"""The link from the API or a worker to the command that started it (`serve`, `demo` or `mine`).

The command sees its own children die, but gunicorn and Celery replace theirs quietly and for ever. So the API and the
worker report each such crash on a pipe, one JSON object a line, and the command decides when to give up.
"""

import json
import os
import signal
import threading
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


def _terminate_at_end_of_input() -> None:
    # The command holds the other end of standard input and writes nothing, so this returns when it is gone.
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
