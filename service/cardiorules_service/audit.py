"""The audit trail: who asked about patients, when, and which version answered.

No record holds a clinical value or a patient's id.
"""

import logging
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from flask import g

from cardiorules.backend import schema
from cardiorules.backend.database import new_id, turn_to_write
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules_service.context import Caller

log = logging.getLogger(__name__)


def note(**details: Any) -> None:
    """Add these details to the current request's audit record."""
    g.setdefault("audit", {}).update(details)


@dataclass
class _Batch:
    """The records that one commit writes."""

    records: list[Json] = field(default_factory=list)
    is_over: bool = False
    error: Exception | None = None


class AuditTrail:
    """The writer of audit records. Calls that end during one commit share the next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._next_batch = _Batch()
        self._batch_lock = threading.Lock()
        self._write_lock = threading.Lock()

    def record(self, caller: Caller, action: str, status: int, details: Json) -> None:
        """Record a call, and return once the record is on disk.

        Args:
            caller: Who called.
            action: The method and the route's pattern.
            status: The HTTP status of the answer.
            details: The request's id, and whatever the view added with `note`.

        Raises:
            SQLAlchemyError: The record could not be written. The log has it instead.
        """
        record = {"tenant": caller.tenant, "caller": caller.identity, "action": action, "status": status}
        with self._batch_lock:
            batch = self._next_batch
            batch.records.append({"id": new_id(), "created_at": time.time(), **record, "details": details})
        with self._write_lock:
            if not batch.is_over:
                self._write(batch)
        if batch.error:
            log.error("call not audited, and its answer withheld", extra={"fields": record | details})
            raise batch.error

    def _write(self, batch: _Batch) -> None:
        with self._batch_lock:
            self._next_batch = _Batch()
        try:
            self._store.room_for_calls.spend_on(lambda: self._insert(batch.records))
        except Exception as error:
            batch.error = error
        batch.is_over = True

    def _insert(self, records: list[Json]) -> None:
        database = self._store.database
        with turn_to_write(database), database.begin() as connection:
            connection.execute(schema.audit.insert(), records)
