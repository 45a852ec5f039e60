"""One long job on several workers.

The job's own worker is its *lead*. When it comes to a loop that will take long, it offers the loop's rounds as parts,
and begins on them itself. A worker that claims a part is a *helper*: it runs the same job as far as that loop, and
then does only the part. Rounds are seeded, so the result does not depend on who did which.
"""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from cardiorules import __version__
from cardiorules.backend import loop_parts
from cardiorules.backend.jobs import Attempt
from cardiorules.backend.loop_parts import Part
from cardiorules.backend.store import Store
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.runner import Loop, Runner

Wake = Callable[[int], Any]
"""Tells so many workers that there is work."""

_MOST_PARTS = 200
"""A whole job waits for a helper only until its part ends, so parts are many and short."""
_MOST_WAKINGS = 16
"""The sweeper calls any further workers."""
_FEWEST_SECONDS_TO_SHARE = 2.0
_FEWEST_SECONDS_A_PART = 0.2


class _LoopKeys:
    """Names a job's loops as they come, so that the same loop has the same key in every process."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def of(self, loop: Loop) -> str:
        self._seen[loop.name] += 1
        # A helper with another version, or whose processor rounded its way to other findings, must not join in.
        digest = hashlib.sha256(repr([__version__, loop.length, loop.about]).encode()).hexdigest()
        return f"{loop.name} {self._seen[loop.name]} {digest[:8]}"


class Lead:
    """The `Sharing` of a job's own worker.

    Args:
        attempt: The run of the job.
        wake: How to call other workers.
    """

    def __init__(self, attempt: Attempt, wake: Wake) -> None:
        self._attempt = attempt
        self._store = attempt.store
        self._wake = wake
        self._keys = _LoopKeys()

    def __call__(self, loop: Loop, runner: Runner) -> Floats:
        """The rows of all of a loop's rounds."""
        key = self._keys.of(loop)
        # An earlier attempt of the job may have left parts.
        if not self._parts(key):
            first = range(min(max(math.ceil(loop.length / _MOST_PARTS), runner.threads), loop.length))
            started = time.monotonic()
            rows = loop.rounds(first, runner.quiet())
            seconds = time.monotonic() - started

            rest = range(first.stop, loop.length)
            if seconds * len(rest) / len(first) < _FEWEST_SECONDS_TO_SHARE:
                return np.vstack([rows, loop.rounds(rest, runner)]) if rest else rows
            size = len(first) * math.ceil(_FEWEST_SECONDS_A_PART / seconds)
            pieces = [rest[start : start + size] for start in range(0, len(rest), size)]
            loop_parts.offer(self._attempt, key, rows, pieces)
            self._wake(min(len(pieces) - 1, _MOST_WAKINGS))
        return self._work_through(key, loop, runner)

    def _work_through(self, key: str, loop: Loop, runner: Runner) -> Floats:
        while True:
            parts = self._parts(key)
            if not parts:
                # They went with the job, which has ended. This stops as soon as the lease is found lost.
                return loop.rounds(range(loop.length), runner)
            unfinished = [part for part in parts if part.rows is None]
            runner.advance(1 - len(unfinished) / len(parts))
            if not unfinished:
                return _joined(parts)

            # Neighbouring rounds may share some work, so the lead starts from the far end. To wait for a helper would
            # be to depend on it, so when no part is free, one is done twice.
            part = min(reversed(unfinished), key=lambda part: part.state == "running")
            if part.state != "queued" or loop_parts.withdraw(self._store, part):
                loop_parts.record(self._store, part, loop.rounds(part.rounds, runner.quiet()))

    def _parts(self, key: str) -> list[Part]:
        return loop_parts.parts_of(self._store, self._attempt.job.id, key)


class _LoopReached(Exception):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop


def loop_of(store: Store, job_id: str, key: str, run_job: Callable[[Runner], Any], runner: Runner) -> Loop | None:
    """Run a job as far as one of its loops, and return that loop. None if the job never comes to it here.

    Args:
        store: Has the results of the earlier loops, if they were shared.
        job_id: The job.
        key: The key of the loop.
        run_job: Runs the job on a runner.
        runner: The helper's threads.
    """
    keys = _LoopKeys()

    def stop_at_the_loop(loop: Loop, alone: Runner) -> Floats:
        this_key = keys.of(loop)
        if this_key == key:
            raise _LoopReached(loop)
        parts = loop_parts.parts_of(store, job_id, this_key)
        if parts and all(part.rows is not None for part in parts):
            return _joined(parts)
        return alone.run_loop(loop)

    replaying = runner.quiet()
    replaying.sharing = stop_at_the_loop
    try:
        run_job(replaying)
    except _LoopReached as reached:
        return reached.loop
    return None


def _joined(parts: list[Part]) -> Floats:
    return np.vstack([part.rows for part in parts if part.rows is not None])
