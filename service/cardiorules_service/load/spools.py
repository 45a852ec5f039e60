"""Bodies of requests and answers. A large one waits in a nameless temporary file, so a slow client holds no memory."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO

from flask import request
from werkzeug.exceptions import ClientDisconnected
from werkzeug.wsgi import get_input_stream

from cardiorules_service.load.allowance import Allowance, busy
from cardiorules_service.load.connections import StalledError
from cardiorules_service.problems import ProblemError

_MOST_IN_MEMORY = 2**20
_MOST_PASSED_AS_BYTES = 16 * 2**20
"""An answer up to this size needs no disk, so pages and reports can still be read when that is full."""
CHUNK_BYTES = 2**18
_CUT_SHORT = "The request's body was cut short. Send it again."


def new_answer_spool() -> IO[bytes]:
    """Make an empty file for a heavy process's answer. It moves from memory to disk when it grows large."""
    return tempfile.SpooledTemporaryFile(_MOST_PASSED_AS_BYTES)


def out_of_memory_if_room(spool: IO[bytes]) -> IO[bytes]:
    """Return a `spool` as it should wait for its reader: on disk, unless it is small or the disk is full."""
    if not isinstance(spool, io.BytesIO) or size_of(spool) <= _MOST_IN_MEMORY:
        return spool
    with suppress(OSError), ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        file.write(spool.getvalue())
        file.seek(0)
        on_failure.pop_all()
        return file
    return spool


def size_of(spool: IO[bytes]) -> int:
    """Measure a `spool`, and leave it at its start."""
    size = spool.seek(0, os.SEEK_END)
    spool.seek(0)
    return size


@contextmanager
def needing_disk() -> Iterator[None]:
    """A block that writes to a spool. If the disk is full, the request is refused."""
    try:
        yield
    except OSError as error:
        raise busy(f"The server's temporary folder cannot hold this request ({error.strerror}).") from None


def too_large(limit: int) -> ProblemError:
    """Make the refusal of a body of more than `limit` bytes."""
    return ProblemError(413, "too-large", f"This call takes a body of up to {limit:,} bytes.")


def receive_body(limit: int, envelope: int, disk: Allowance, cleanup: ExitStack) -> IO[bytes]:
    """Receive the whole body of the current request.

    Args:
        limit: The most bytes that its content may have.
        envelope: How many more it may have for the wrapping of a form.
        disk: The bytes that bodies may take on disk.
        cleanup: Closes the spool when the request is done.
    """
    promised = request.content_length or 0
    if promised > limit + envelope:
        raise too_large(limit)
    stream = get_input_stream(request.environ)
    spool = cleanup.enter_context(tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY))  # noqa: SIM115 (`cleanup` closes it)
    size = 0
    on_disk = 0
    cleanup.callback(lambda: disk.give_back(on_disk))
    while chunk := _next_chunk(stream):
        size += len(chunk)
        if size > limit + envelope:
            raise too_large(limit)
        if size > _MOST_IN_MEMORY:
            disk.take(size - on_disk)
            on_disk = size
        with needing_disk():
            spool.write(chunk)
            spool.flush()
    # The server takes a closed connection for the end of the body, and half a table would pass for a whole one.
    if size < promised:
        raise ClientDisconnected(_CUT_SHORT)
    spool.seek(0)
    return spool


def _next_chunk(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(CHUNK_BYTES)
    except StalledError:
        raise ProblemError(408, "stalled", "The request's body arrived too slowly. Send it again.") from None
    except OSError:
        raise ClientDisconnected(_CUT_SHORT) from None


def send_spool(connection: Connection, spool: IO[bytes]) -> None:
    """Pass a `spool` to the process at the other end of a `connection`: by its bytes if small, or as an open file."""
    if size_of(spool) <= _MOST_PASSED_AS_BYTES:
        connection.send(spool.read())
        return
    connection.send(None)
    send_handle(connection, spool.fileno(), None)


def receive_spool(connection: Connection) -> IO[bytes]:
    """Take what `send_spool` sent over a `connection`."""
    data = connection.recv()
    if data is not None:
        return io.BytesIO(data)
    spool = os.fdopen(recv_handle(connection), "rb")
    spool.seek(0)
    return spool
