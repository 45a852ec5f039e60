"""The whole service as child processes of one command."""

import fcntl
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import IO, Self

import httpx
from sqlalchemy import true

from cardiorules.backend import broker, jobs, keys, private
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules.backend.supervision import Crash, Role
from cardiorules.backend.upgrade import upgrade
from cardiorules.cli import children
from cardiorules.cli.children import ChildDiedError, CrashCounter
from cardiorules.cli.failures import check_broker
from cardiorules.errors import SettingsError

_STOP_SECONDS = 1.5
"""How long the requests in flight may take when the stack stops."""
_POLL_SECONDS = 0.05


class Stack:
    """An API and a worker on 127.0.0.1, which run for the length of a `with` block.

    Attributes:
        settings: The settings that both run with.
        url: The API's address, once the block is entered.
        new_key: The secret of the first admin key, if entering the block had to make one.
    """

    def __init__(
        self,
        port: int = 0,
        environ: Mapping[str, str] = os.environ,
        log: IO[bytes] | None = None,
        temporary: bool = False,
    ) -> None:
        """Read the settings. Nothing starts yet.

        Args:
            port: The API's port. With 0, any free one.
            environ: The variables for the children, with the settings among them.
            log: The file for the children's output. By default, this process's own output.
            temporary: Whether the stack runs one command's jobs, one at a time, and is then thrown away.
        """
        self.settings = Settings.from_env(environ)
        self.new_key: str | None = None
        self._port = port
        # The fault handler prints where a process was when a signal such as SIGSEGV killed it.
        self._environ = children.environment(environ) | {"PYTHONFAULTHANDLER": "1"}
        self._log = log
        self._temporary = temporary
        self._children: dict[Role, subprocess.Popen[bytes]] = {}
        self._crashes = CrashCounter(
            {
                "API": 1,
                "worker": 1,
                "API process": self.settings.api_processes,
                "pool process": self.settings.concurrency,
            }
        )
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._lock_home(cleanup)
            self._listen(cleanup)
            self._open_crash_pipe(cleanup)
            self._prepare_store(cleanup)
            self._make_scratch_folder(cleanup)
            cleanup.callback(self._stop)
            self._start("worker")
            self._start("API")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def wait_until_ready(self, stop: threading.Event | None = None) -> bool:
        """Wait until the API answers. Return False if the event `stop` is set first.

        Raises:
            ChildDiedError: A child refused to start, or keeps dying.
        """
        # A call waits in the socket's queue until the API has started, so a thread makes it.
        asking = threading.Thread(target=self._ask_until_answered, daemon=True)
        asking.start()
        while stop is None or not stop.is_set():
            self.supervise(starting=True)
            asking.join(_POLL_SECONDS)
            if not asking.is_alive():
                return True
        return False

    def _ask_until_answered(self) -> None:
        while self._socket.fileno() >= 0:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success:
                    return
            time.sleep(_POLL_SECONDS)

    def supervise(self, starting: bool = False) -> None:
        """Count the crashes since the last call, and restart any child that has died.

        Args:
            starting: Whether the stack is yet to answer. A child that exits by itself then gets no second try.

        Raises:
            ChildDiedError: A child, or one of its own processes, keeps dying.
        """
        for line in self._crash_reports.readlines():
            self._note(Crash.from_line(line))
        for role, child in self._children.items():
            exit_code = child.poll()
            if exit_code is None:
                continue
            if starting and exit_code >= 0:
                raise ChildDiedError(f"The {role} stopped as it started. Its log says why.")
            _kill_group(child)
            self._note(Crash(role, exit_code))
            self._start(role)

    def _note(self, crash: Crash) -> None:
        if crash.during_job and not self._temporary:
            # One tenant's job must not stop the service. It fails by itself after `max_attempts` crashes.
            return
        self._crashes.add(crash)
        if self._temporary and crash.role in ("worker", "pool process"):
            # The only job has lost the only worker, so there is no need to wait for its lease to run out.
            jobs.hand_back(self._store, true())

    def _lock_home(self, cleanup: ExitStack) -> None:
        home = self.settings.home
        try:
            private.make_file(home / "serve.lock")
            lock_file = cleanup.enter_context((home / "serve.lock").open("w"))
        except OSError as error:
            raise SettingsError(f"{home} cannot be written to ({error.strerror}). Set CARDIORULES_HOME.") from None
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(f"{home} is being served already. Set CARDIORULES_HOME to another folder.") from None

    def _listen(self, cleanup: ExitStack) -> None:
        """Open the API's socket here, so that callers wait in its queue while the API starts or restarts."""
        try:
            self._socket = cleanup.enter_context(socket.create_server(("127.0.0.1", self._port), backlog=2048))
        except OSError as error:
            message = f"Port {self._port} cannot be used ({error.strerror}). Choose another with --port."
            raise SettingsError(message) from None
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"

    def _open_crash_pipe(self, cleanup: ExitStack) -> None:
        read_end, self._crash_pipe = os.pipe()
        cleanup.callback(os.close, self._crash_pipe)
        os.set_blocking(read_end, False)
        self._crash_reports = cleanup.enter_context(os.fdopen(read_end, "rb"))

    def _prepare_store(self, cleanup: ExitStack) -> None:
        self._store = Store.open(self.settings)
        cleanup.callback(self._store.database.dispose)
        upgrade(self._store)
        check_broker(self.settings)
        broker.reset_embedded(self.settings)
        # The key comes last, so that nothing slow lies between making it and showing it.
        if not self.settings.api_key and not keys.list_all(self._store):
            _, self.new_key = keys.create(self._store, keys.DEFAULT_TENANT, "admin", "first key")
        self._store.database.dispose()

    def _make_scratch_folder(self, cleanup: ExitStack) -> None:
        """Give the children a folder for temporary files that goes with the stack, since a killed child leaves them."""
        folder = tempfile.TemporaryDirectory(prefix="cardiorules-", ignore_cleanup_errors=True)
        self._environ["TMPDIR"] = cleanup.enter_context(folder)

    def _start(self, role: Role) -> None:
        supervisor_option = f"--supervisor={self._crash_pipe}"
        if role == "API":
            command = children.command_line(children.API, supervisor_option, f"--bind=fd://{self._socket.fileno()}")
            descriptors = [self._crash_pipe, self._socket.fileno()]
        else:
            command = children.command_line(children.WORKER, supervisor_option)
            descriptors = [self._crash_pipe]
        self._children[role] = subprocess.Popen(
            command,
            env=self._environ,
            # The child stops when this pipe closes, which it does however this process ends.
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=descriptors,
            # Ctrl-C must reach only this process, which then stops the others in good order.
            start_new_session=True,
        )

    def _stop(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for role, child in self._children.items():
            # A temporary stack has no request to finish.
            if self._temporary and role == "API":
                _kill_group(child)
            child.terminate()
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
        for role, child in self._children.items():
            # A worker that ended well leaves only the process that removes its semaphores, and then ends too.
            if role == "worker" and child.returncode == 0 and child.stdin:
                child.stdin.close()
            else:
                _kill_group(child)


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    """Kill a child and every process that it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    if child.stdin:
        child.stdin.close()
    child.wait()
