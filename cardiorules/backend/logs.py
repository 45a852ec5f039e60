"""Logging, as one JSON object a line.

An exception is logged by its type and place alone, since its message may quote patient data.
"""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

context: ContextVar[dict[str, Any] | None] = ContextVar("context", default=None)
"""Fields for every line of the current request or job."""


class JsonFormatter(logging.Formatter):
    """A formatter that writes a record as JSON, with the fields of `context` and of `extra={"fields": ...}`."""

    def format(self, record: logging.LogRecord) -> str:
        """Write `record` as one line."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(context.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            error_type, _, trace = record.exc_info
            line["error"] = error_type.__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(trace)]
        return orjson.dumps(line, default=str).decode()


def configure(level: str) -> None:
    """Log to standard error: our own packages from `level` up, and libraries from warnings up."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("cardiorules", "cardiorules_service", "cardiorules_workers"):
        logging.getLogger(package).setLevel(level.upper())
