"""Counted resources of one process, and the refusals that go with them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import request

from cardiorules_service.load.connections import PacedSocket
from cardiorules_service.problems import ProblemError

_RETRY_SECONDS = 5


def busy(detail: str, status: int = 503) -> ProblemError:
    """Make the refusal, with this `detail` and `status`, of a request that may be sent again."""
    return ProblemError(
        status, "busy", f"{detail} Send it again shortly.", headers={"Retry-After": str(_RETRY_SECONDS)}
    )


def caller_has_left() -> bool:
    """Whether the current request's connection is closed, so that nobody will read the answer."""
    connection = request.environ.get("gunicorn.socket")
    return isinstance(connection, PacedSocket) and connection.has_hung_up()


def check_caller() -> None:
    """Give the current request up if its caller has left."""
    if caller_has_left():
        raise ProblemError(408, "caller-left", "The connection was closed before the answer was ready.")


class Allowance:
    """An amount of something, such as places or bytes, that the threads of a process share.

    Args:
        total: How much there is.
        detail: What a request is told when there is not enough.
        status: The HTTP status of that refusal.
    """

    def __init__(self, total: int, detail: str, status: int = 503) -> None:
        self._left = total
        self._detail = detail
        self._status = status
        self._changed = threading.Condition()

    def take(self, amount: int, patience: float = 0) -> None:
        """Take an `amount`, waiting up to `patience` seconds for it, or raise the refusal."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._left >= amount, patience):
                raise busy(self._detail, self._status)
            self._left -= amount

    def overdraw(self, amount: int) -> None:
        """Take an `amount` that is already in use, even if there is not that much left."""
        with self._changed:
            self._left -= amount

    def give_back(self, amount: int) -> None:
        """Return an `amount` that was taken."""
        with self._changed:
            self._left += amount
            self._changed.notify_all()

    @contextmanager
    def holding(self, amount: int = 1, patience: float = 0) -> Iterator[None]:
        """Hold an `amount` for the length of a block, after waiting up to `patience` seconds for it."""
        self.take(amount, patience)
        try:
            yield
        finally:
            self.give_back(amount)
