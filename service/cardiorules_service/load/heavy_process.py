"""The life of a heavy process: it runs the views of heavy requests, one at a time."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import IO

from flask import Flask, Response, g, request

from cardiorules.backend import logs
from cardiorules_service.load.desks import HeavyAnswer, HeavyRequest
from cardiorules_service.load.spools import needing_disk, new_answer_spool, receive_spool, send_spool

_CHECK_SECONDS = 0.5


def serve_call(app: Flask, connection: Connection) -> None:
    """Answer the one request that comes over a `connection`, with the views of `app`."""
    # The other end may have given up at any point.
    with connection, suppress(EOFError, ConnectionError):
        connection.send(os.getpid())
        heavy_request = connection.recv()
        with receive_spool(connection) as body, _only_while_watched(connection):
            answer, answer_body = _run(app, heavy_request, body)
        with answer_body:
            connection.send(answer)
            send_spool(connection, answer_body)


@contextmanager
def _only_while_watched(connection: Connection) -> Iterator[None]:
    """End this process if the one that holds it to its budget dies, which closes their `connection`."""
    done = threading.Event()

    def check() -> None:
        while not done.wait(_CHECK_SECONDS):
            if connection.poll():
                os._exit(0)

    checker = threading.Thread(target=check, daemon=True)
    checker.start()
    try:
        yield
    finally:
        done.set()
        checker.join()


def _run(app: Flask, heavy_request: HeavyRequest, body: IO[bytes]) -> tuple[HeavyAnswer, IO[bytes]]:
    logs.context.set(heavy_request.log_context)
    with app.request_context({**heavy_request.environ, "wsgi.input": io.BytesIO()}):
        request.stream = body
        g.caller = heavy_request.caller
        try:
            # Flask's own method: the request has been admitted, and its hooks run where it arrived.
            response = app.make_response(Flask.dispatch_request(app))
            answer_body = _spooled(response)
        except Exception as error:
            response = app.make_response(app.handle_user_exception(error))
            answer_body = _spooled(response)
        # The process may be ended during its next request, with whatever it has not written.
        app.extensions["counting"].write()
        headers = response.headers.to_wsgi_list()
        return HeavyAnswer(response.status_code, headers, g.get("audit", {}), logs.context.get()), answer_body


def _spooled(response: Response) -> IO[bytes]:
    spool = new_answer_spool()
    with response, needing_disk():
        for chunk in response.iter_encoded():
            spool.write(chunk)
        spool.flush()
    return spool
