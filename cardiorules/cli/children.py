"""How the service's processes are started, and when one of them has crashed too often."""

import signal
import sys
import time
from collections.abc import Mapping

from cardiorules.backend.supervision import Crash, Role

API = ("cardiorules_service",)
WORKER = ("cardiorules_workers", "worker")
SWEEPER = ("cardiorules_workers", "sweeper")

# With these, Celery would use another program's broker, pool or signals, or import its Django project.
_VARIABLES_OF_OTHER_PROGRAMS = ("CELERY_", "KOMBU_", "DJANGO_", "REMAP_SIGTERM", "FORKED_BY_MULTIPROCESSING", "C_BENCH")
_CRASHES_ALLOWED_A_PROCESS = 2
_FORGET_AFTER_SECONDS = 120
_SUBJECTS: dict[Role, str] = {
    "API": "The API",
    "worker": "The worker",
    "API process": "The API's server process",
    "pool process": "The worker's pool process",
}


def command_line(program: tuple[str, ...], *options: str) -> list[str]:
    """Return the command that runs `program` (`API`, `WORKER` or `SWEEPER`) with these options."""
    # -P keeps the current folder off `sys.path`, so that no file of the user's is imported.
    return [sys.executable, "-P", "-m", *program, *options]


def stop_signals() -> list[signal.Signals]:
    """Return the signals that stop a command. SIGHUP is not among them under `nohup`."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers


def environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables for one of the service's processes, given those of the command in `environ`."""
    kept = {name: text for name, text in environ.items() if not name.startswith(_VARIABLES_OF_OTHER_PROGRAMS)}
    # Celery and gunicorn can restart themselves on a signal, and then lose the -P of their command line.
    return kept | {"PYTHONSAFEPATH": "1"}


class ChildDiedError(Exception):
    """One of the service's processes cannot be kept running."""


class CrashCounter:
    """The recent crashes of each kind of process, which tell an accident from a process that keeps dying."""

    def __init__(self, process_counts: Mapping[Role, int]) -> None:
        """Take the number of processes in each role. One accident can kill them all, so more may crash more often."""
        self._process_counts = process_counts
        self._times: dict[Role, list[float]] = {role: [] for role in process_counts}

    def add(self, crash: Crash) -> None:
        """Count a crash. Earlier ones are forgotten if their role has been quiet for two minutes.

        Raises:
            ChildDiedError: This crash is one too many.
        """
        now = time.monotonic()
        times = self._times[crash.role]
        if times and now - times[-1] > _FORGET_AFTER_SECONDS:
            times.clear()
        times.append(now)
        if len(times) > _CRASHES_ALLOWED_A_PROCESS * self._process_counts[crash.role]:
            raise ChildDiedError(
                f"{_SUBJECTS[crash.role]} keeps dying ({len(times)} times{_last_end(crash)}). See its log above."
            )


def _last_end(crash: Crash) -> str:
    if crash.exit_code is None:
        return ""
    if crash.exit_code >= 0:
        return f", last with exit code {crash.exit_code}"
    number = -crash.exit_code
    if number == signal.SIGKILL:
        return ", last by SIGKILL, which often means that memory ran out"
    return f", last by signal {number}: {signal.strsignal(number)}"
