"""The audit trail: who asked about patients, when, and which version answered.

No record holds a clinical value or a patient's id.
"""

import time
from typing import Any

from flask import g

from cardiorules.backend import schema
from cardiorules.backend.database import new_id, upsert
from cardiorules.backend.store import Store
from cardiorules.runtime.values import Json
from cardiorules_service.batching import BatchWriter
from cardiorules_service.context import Caller

_WRITE_SECONDS = 0.1


def note(**details: Any) -> None:
    """Add these details to the current request's audit record."""
    g.setdefault("audit", {}).update(details)


class AuditTrail(BatchWriter):
    """The writer of audit records."""

    def __init__(self, store: Store) -> None:
        super().__init__(_WRITE_SECONDS)
        self._store = store
        self._pending: list[Json] = []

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
        self._wake()

    def _write_pending(self) -> None:
        batch = self._pending.copy()
        if not batch:
            return
        with self._store.database.begin() as connection:
            # A batch is sent again if the answer to its commit was lost.
            connection.execute(upsert(connection, schema.audit).on_conflict_do_nothing(), batch)
        del self._pending[: len(batch)]
