"""Counting calls, feedback and unread codes. A request only adds to memory, and a thread writes once a second."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import cast

from flask import current_app

from cardiorules.backend import counters, unread_codes, usage
from cardiorules.backend.database import new_id
from cardiorules.backend.store import Store
from cardiorules.backend.unread_codes import UnreadCode
from cardiorules.backend.usage import Counted, Feedback, ShownCard
from cardiorules_service.batching import BatchWriter

_WRITE_SECONDS = 1.0
_FEEDBACK_WAITS_SECONDS = 10
"""How long feedback on an unknown card is tried again, since another process may not have written the card yet."""
_BATCH_REMEMBERED_SECONDS = 3600
_MOST_WAITING = 10_000
"""How many such reports are tried again. It leaves room in a batch for new ones."""
_MOST_PENDING = 50_000
"""How many cards, reports or codes a batch holds. Further ones are dropped, so that an outage cannot fill memory."""


@dataclass
class _Batch:
    """What is written in one transaction."""

    id: str = field(default_factory=new_id)
    counts: Counter[Counted] = field(default_factory=Counter)
    cards: list[ShownCard] = field(default_factory=list)
    feedback: dict[Feedback, float] = field(default_factory=dict)
    """Each report, and when it arrived by the monotonic clock."""
    unread: Counter[UnreadCode] = field(default_factory=Counter)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to write."""
        return not (self.counts or self.cards or self.feedback or self.unread)


class Counting(BatchWriter):
    """One process's additions to the counts that all processes share."""

    def __init__(self, store: Store) -> None:
        super().__init__(_WRITE_SECONDS)
        self._store = store
        self._gathering_lock = threading.Lock()
        self._gathering = _Batch()
        self._unwritten: _Batch | None = None

    def add_call(self, counts: Iterable[Counted], card: ShownCard | None) -> None:
        """Add one to each of these `counts`, and remember the `card` if the call showed one."""
        with self._gathering_lock:
            self._gathering.counts.update(counts)
            if card and len(self._gathering.cards) < _MOST_PENDING:
                self._gathering.cards.append(card)
        self._wake()

    def add_feedback(self, reports: Iterable[Feedback]) -> None:
        """Count these `reports`, if their cards turn out to be known."""
        self._queue_feedback(dict.fromkeys(reports, time.monotonic()))

    def add_unread(self, amounts: Mapping[UnreadCode, int]) -> None:
        """Add these `amounts` to the counts of unread codes."""
        with self._gathering_lock:
            if len(self._gathering.unread) < _MOST_PENDING:
                self._gathering.unread.update(amounts)
        self._wake()

    def _queue_feedback(self, arrivals: Mapping[Feedback, float]) -> None:
        with self._gathering_lock:
            if len(self._gathering.feedback) < _MOST_PENDING:
                self._gathering.feedback.update(arrivals)
        self._wake()

    def _write_pending(self) -> None:
        # A batch that failed is sent again unchanged, so that its id can tell whether it was written after all.
        if self._unwritten:
            self._write_batch(self._unwritten)
        with self._gathering_lock:
            batch = self._gathering
            self._gathering = _Batch()
        if not batch.is_empty:
            self._write_batch(batch)

    def _write_batch(self, batch: _Batch) -> None:
        self._unwritten = batch
        with self._store.database.begin() as connection:
            # Processes take turns, so that two never count feedback on one card, or wait for each other's rows.
            counters.lock(connection, counters.COUNTING_LOCK)
            attempts = counters.add(connection, f"batch:{batch.id}", expires_at=time.time() + _BATCH_REMEMBERED_SECONDS)
            if attempts == 1:
                usage.add_calls(connection, batch.counts, batch.cards)
                unread_codes.add(connection, batch.unread)
            unknown = usage.add_feedback(connection, list(batch.feedback))
        self._unwritten = None

        oldest_kept = time.monotonic() - _FEEDBACK_WAITS_SECONDS
        recent = [report for report in unknown if batch.feedback[report] > oldest_kept]
        if recent:
            self._queue_feedback({report: batch.feedback[report] for report in recent[-_MOST_WAITING:]})


def counting() -> Counting:
    """Return the counting of the application that is answering."""
    return cast(Counting, current_app.extensions["counting"])
