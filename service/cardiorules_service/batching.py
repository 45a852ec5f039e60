"""Writing in the background, since a commit for each call would cost more than the call."""

import atexit
import logging
import threading
import time
from abc import ABC, abstractmethod

from sqlalchemy.exc import SQLAlchemyError

log = logging.getLogger(__name__)


class BatchWriter(ABC):
    """A thread that writes what a subclass has gathered, a pause after it is woken and when the process ends."""

    def __init__(self, pause_seconds: float) -> None:
        self._pause_seconds = pause_seconds
        self._write_lock = threading.Lock()
        self._woken = threading.Event()
        threading.Thread(target=self._keep_writing, daemon=True).start()
        atexit.register(self.write)

    def write(self) -> None:
        """Write what is pending now. If the database fails, it stays for the next time."""
        with self._write_lock:
            try:
                self._write_pending()
            except SQLAlchemyError:
                log.warning("records wait for the database", exc_info=True)
                self._wake()

    @abstractmethod
    def _write_pending(self) -> None:
        """Write what was gathered, and forget it only once that has succeeded."""

    def _wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def _keep_writing(self) -> None:
        while self._woken.wait():
            time.sleep(self._pause_seconds)
            self._woken.clear()
            self.write()
