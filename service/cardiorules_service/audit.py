"""Who asked about patients, when, and which version answered. No record holds a clinical value or a patient's id."""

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
from cardiorules_service.context import Caller

_WRITE_SECONDS = 0.1

log = logging.getLogger(__name__)


def note(**details: Any) -> None:
    """Add to the current request's audit record."""
    g.setdefault("audit", {}).update(details)


class AuditTrail:
    """Writes in batches, since a commit a call would cost more than the call."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._pending: list[dict[str, Any]] = []
        self._arrived = threading.Event()
        threading.Thread(target=self._keep_writing, daemon=True).start()
        atexit.register(self.write)

    def record(self, caller: Caller, action: str, status: int, details: dict[str, Any]) -> None:
        entry = {"tenant": caller.tenant, "caller": caller.identity, "action": action, "status": status}
        self._pending.append({"id": new_id(), "created_at": time.time(), "details": details, **entry})
        if not self._arrived.is_set():
            self._arrived.set()

    def write(self) -> None:
        with self._lock:
            batch = self._pending[:]
            try:
                if batch:
                    with self._store.database.begin() as connection:
                        connection.execute(upsert(connection, schema.audit).on_conflict_do_nothing(), batch)
                del self._pending[: len(batch)]
            except SQLAlchemyError:
                log.warning("audit records wait for the database", exc_info=True)
                self._arrived.set()

    def _keep_writing(self) -> None:
        while self._arrived.wait():
            time.sleep(_WRITE_SECONDS)
            self._arrived.clear()
            self.write()
