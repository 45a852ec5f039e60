"""The temporary service that `demo` starts, which leaves nothing behind."""

import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from cardiorules.backend.settings import only_about_jobs
from cardiorules.cli.children import ChildDiedError, stop_signals
from cardiorules.cli.display import messages
from cardiorules.cli.failures import printable
from cardiorules.cli.stack import Stack
from cardiorules.client import Client

_SUPERVISE_SECONDS = 0.2
_LOG_LINES_SHOWN = 40


@contextmanager
def temporary_service(patience: float) -> Iterator[Client]:
    """Run a service for the length of a `with` block, and give a client for it with this `patience`.

    Raises:
        ChildDiedError: One of its processes keeps dying. The block is interrupted, and the end of the log is shown.
    """
    for number in stop_signals():
        signal.signal(number, _exit_with_cleanup)
    key = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="cardiorules-") as home:
        log_path = Path(home, "log")
        try:
            with log_path.open("wb") as log, Stack(0, _environment(home, key), log, temporary=True) as stack:
                with messages.status("Starting"):
                    stack.wait_until_ready()
                with _supervised(stack), Client(stack.url, key, patience) as client:
                    yield client
        except ChildDiedError:
            _show_end_of_log(log_path)
            raise


def _exit_with_cleanup(signal_number: int, _frame: object) -> NoReturn:
    # A second signal would cut the clean-up short, and leave the patients' table behind.
    for number in stop_signals():
        signal.signal(number, signal.SIG_IGN)
    if signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    sys.exit(128 + signal_number)


def _environment(home: str, key: str) -> dict[str, str]:
    return only_about_jobs(os.environ) | {
        "CARDIORULES_HOME": home,
        "CARDIORULES_API_KEY": key,
        "CARDIORULES_API_PROCESSES": "1",
        # Its one user has nobody to keep waiting.
        "CARDIORULES_HEAVY_PROCESSES": "0",
        "CARDIORULES_CONCURRENCY": "1",
        # The log is read only for the cause of a crash, which a line for each request would bury.
        "CARDIORULES_LOG_LEVEL": "warning",
        "TMPDIR": home,
    }


@contextmanager
def _supervised(stack: Stack) -> Iterator[None]:
    """Supervise the stack from a thread, and raise in the main thread whatever error that meets.

    The main thread may be waiting for an answer that will never come, so it is woken by a signal.
    """
    finished = threading.Event()
    errors: list[Exception] = []

    def supervise() -> None:
        try:
            while not finished.wait(_SUPERVISE_SECONDS):
                stack.supervise()
        except Exception as error:
            errors.append(error)
            signal.pthread_kill(main_thread_id, signal.SIGUSR1)

    def raise_error(*_: object) -> None:
        if errors and not finished.is_set():
            raise errors[0]

    main_thread_id = threading.get_ident()
    signal.signal(signal.SIGUSR1, raise_error)
    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _show_end_of_log(path: Path) -> None:
    lines = path.read_text(errors="replace").splitlines()
    for line in lines[-_LOG_LINES_SHOWN:]:
        messages.print(printable(line), soft_wrap=True)
