"""The audit trail: who asked about patients, when, and which version answered.

No record holds a clinical value or a patient's id.
"""

import atexit
import logging
import threading
import time
from typing import Any

from flask import g
from sqlalchemy.exc import SQLAlchemyError

from cardiorules.backend import schema
from cardiorules.backend.database import new_id, upsert
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules_service.context import Caller

_WRITE_SECONDS = 0.1

log = logging.getLogger(__name__)


def note(**details: Any) -> None:
    """Add these details to the current request's audit record."""
    g.setdefault("audit", {}).update(details)


class AuditTrail:
    """The writer of audit records. It writes in batches, since a commit for each call would cost more than the call."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._write_lock = threading.Lock()
        self._pending: list[Json] = []
        self._arrived = threading.Event()
        threading.Thread(target=self._keep_writing, daemon=True).start()
        atexit.register(self.write)

    def record(self, caller: Caller, action: str, status: int, details: Json) -> None:
        """Add a call to the next batch.

        Args:
            caller: Who called.
            action: The method and the route's pattern.
            status: The HTTP status of the answer.
            details: The request's id, and whatever the view added with `note`.
        """
        self._pending.append(
            {
                "id": new_id(),
                "created_at": time.time(),
                "tenant": caller.tenant,
                "caller": caller.identity,
                "action": action,
                "status": status,
                "details": details,
            }
        )
        if not self._arrived.is_set():
            self._arrived.set()

    def write(self) -> None:
        """Write the pending records now. If the database fails, they stay for the next batch."""
        with self._write_lock:
            batch = self._pending.copy()
            if not batch:
                return
            try:
                with self._store.database.begin() as connection:
                    # A batch is sent again if the answer to its commit was lost.
                    connection.execute(upsert(connection, schema.audit).on_conflict_do_nothing(), batch)
            except SQLAlchemyError:
                log.warning("audit records wait for the database", exc_info=True)
                self._arrived.set()
            else:
                del self._pending[: len(batch)]

    def _keep_writing(self) -> None:
        while self._arrived.wait():
            time.sleep(_WRITE_SECONDS)
            self._arrived.clear()
            self.write()
