"""The threads and the progress of one job."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, float], None]
"""Told the step's name and the fraction of the job done. It may raise to stop the job."""


@dataclass
class Runner:
    threads: int = 1
    progress: Progress | None = None
    _pool: ThreadPoolExecutor | None = None
    _step: tuple[str, float, float] = ("", 0.0, 0.0)
    _done: float = 0.0

    def step(self, name: str, until: float) -> None:
        """Begin a step that takes the job up to the fraction `until`."""
        self._step = (name, self._step[2], until)
        self.advance(0.0)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Results in the order of the items, so that the thread count changes nothing."""
        pending = self._pool.map(function, items) if self._pool and len(items) > 1 else map(function, items)
        results = []
        for result in pending:
            results.append(result)
            self.advance(len(results) / len(items))
        return results

    def in_slices(self, function: Callable[[slice], Result], count: int, smallest: int = 256) -> list[Result]:
        size = max(smallest, -(-count // (8 * self.threads)))
        return self.map(function, [slice(start, start + size) for start in range(0, max(count, 1), size)])

    def quiet(self) -> "Runner":
        """The same threads for a part that should not move the progress, yet can still be stopped."""
        return Runner(self.threads, lambda _name, _fraction: self.advance(0.0), self._pool)

    def advance(self, fraction: float) -> None:
        """Report the fraction of the current step that is done."""
        name, start, end = self._step
        self._done = max(self._done, start + fraction * (end - start))
        if self.progress:
            self.progress(name, self._done)


@contextmanager
def running(threads: int | None, progress: Progress | None) -> Iterator[Runner]:
    count = threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    # A pool per job: one that outlives its job deadlocks in a forked process.
    pool = ThreadPoolExecutor(count) if count > 1 else None
    try:
        yield Runner(count, progress, pool)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
