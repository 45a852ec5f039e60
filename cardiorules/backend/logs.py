"""Logging, as one JSON object a line.

An exception's message may quote patient data, so it is logged by its type and place. A `cause` is added only where the
words are known to be safe: a neighbour's that never sees a patient, or the name of an error.
"""

import logging
import os
import re
import sqlite3
import ssl
import sys
import threading
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

context: ContextVar[dict[str, Any] | None] = ContextVar("context", default=None)
"""Fields for every line of the current request or job."""

# Redis quotes the arguments of a command that it does not know, and those of a login have the password.
_QUOTED_ARGUMENTS = re.compile(r",? with args beginning with:.*", re.DOTALL)


class JsonFormatter(logging.Formatter):
    """A formatter that writes a record as JSON, with the fields of `context` and of `extra={"fields": ...}`."""

    def format(self, record: logging.LogRecord) -> str:
        """Write `record` as one line."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _QUOTED_ARGUMENTS.sub("", record.getMessage()),
            **(context.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            error_type, error, trace = record.exc_info
            line["error"] = error_type.__name__
            if cause := cause_of(error):
                line.setdefault("cause", cause)
            line["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(trace)]
        return orjson.dumps(line, default=str).decode()


def chain_of(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error`, the error during which it was raised, and so on."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def cause_of(failure: BaseException | None) -> str | None:
    """Say what lies behind `failure`, if that can be said without a secret or a patient's value."""
    for error in chain_of(failure):
        library = type(error).__module__.partition(".")[0]
        if isinstance(error, sqlite3.Error):
            return getattr(error, "sqlite_errorname", None)
        if library == "psycopg":
            return _postgresql_cause(error)
        if library == "redis":
            return _QUOTED_ARGUMENTS.sub("", str(error))
        if isinstance(error, OSError) and error.errno and error.errno > 0 and not isinstance(error, ssl.SSLError):
            return os.strerror(error.errno)
    return None


def _postgresql_cause(error: BaseException) -> str:
    name = type(error).__name__
    if code := getattr(error, "sqlstate", None):
        # The server's own words may quote a row.
        return f"{name} ({code})"
    is_about_connection = name in ("OperationalError", "ConnectionTimeout")
    return " ".join(str(error).split()) if is_about_connection else name


def _log_end_of_thread(ending: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("thread failed", exc_info=ending.exc_value)


def configure(level: str) -> None:
    """Log to standard error: our own packages from `level` up, and libraries from warnings up."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # The logger of Celery's pool passes nothing on, and without a handler it writes plain text.
    pool_log = logging.getLogger("multiprocessing")
    pool_log.propagate = False
    pool_log.handlers = [handler]
    logging.captureWarnings(True)
    threading.excepthook = _log_end_of_thread
    for package in ("cardiorules", "cardiorules_service", "cardiorules_workers"):
        logging.getLogger(package).setLevel(level.upper())
