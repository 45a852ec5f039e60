"""The whole service as child processes of one command."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import IO, Self

import httpx

from cardiorules.backend import broker, database, keys
from cardiorules.backend.settings import Settings
from cardiorules.backend.store import Store
from cardiorules.errors import SettingsError

_STOP_SECONDS = 8


class Stack:
    def __init__(self, port: int = 0, environ: Mapping[str, str] = os.environ, log: IO[bytes] | None = None) -> None:
        self.settings = Settings.from_env(environ)
        self.new_key: str | None = None
        self._port, self._environ, self._log = port, environ, log
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                fcntl.flock(
                    cleanup.enter_context((self.settings.home / "serve.lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
                )
            except BlockingIOError:
                raise SettingsError(
                    f"{self.settings.home} is being served already. Set CARDIORULES_HOME to another folder."
                ) from None
            try:
                self._socket = cleanup.enter_context(socket.create_server(("127.0.0.1", self._port), backlog=2048))
            except OSError as error:
                raise SettingsError(
                    f"Port {self._port} cannot be used ({error.strerror}). Choose another with --port."
                ) from None
            self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
            self._prepare()
            cleanup.callback(self._stop)
            for command in ("worker", "api"):
                self._start(command)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def wait_until_ready(self, stop: threading.Event | None = None) -> bool:
        """False if asked to stop first."""
        while not (stop and stop.is_set()):
            for command, child in self._children.items():
                if child.poll() is not None:
                    raise SettingsError(f"The {command} stopped as it started. Its log says why.")
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/healthz", timeout=1, trust_env=False, verify=False).is_success:
                    return True
            time.sleep(0.05)
        return False

    def kill(self) -> None:
        """For a stack whose data are thrown away, so that there is nothing to stop in good order."""
        for child in self._children.values():
            _kill_group(child)
        self._children.clear()

    def restart_the_dead(self) -> None:
        for command, child in self._children.items():
            if child.poll() is not None:
                _kill_group(child)
                self._start(command)

    def _prepare(self) -> None:
        store = Store.open(self.settings)
        database.migrate(store.database)
        if not self.settings.api_key and not keys.every(store):
            self.new_key = keys.create(store, keys.DEFAULT_TENANT, "admin", "first key")[1]
        store.database.dispose()
        broker.reset_embedded(self.settings)

    def _start(self, command: str) -> None:
        shared = [self._socket.fileno()] if command == "api" else []
        self._children[command] = subprocess.Popen(
            [sys.executable, "-P", "-m", "cardiorules", command, "--with-parent", *(f"--socket={fd}" for fd in shared)],
            env=self._environ,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=shared,
            # Ctrl-C must reach only this process, which then stops the others in good order.
            start_new_session=True,
        )

    def _stop(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self._children.values():
            child.terminate()
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
            _kill_group(child)


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()
