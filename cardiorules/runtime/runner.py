"""The threads and the progress of one job."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, float], None]
"""A callback that is told the step's name and the fraction of the job done. It may raise to stop the job."""

Rounds = Callable[[range, "Runner"], NDArray[np.float64]]
"""Does some rounds of a loop, such as shuffles, and gives a row of numbers for each. No round depends on another."""

Sharing = Callable[["Loop", "Runner"], NDArray[np.float64]]
"""Gets all the rounds of a loop done, perhaps on other machines, and gives their rows in order."""

# Slices differ in cost, so each thread gets several, to even out the load.
_SLICES_PER_THREAD = 8


class Loop(NamedTuple):
    """A long loop of a job. Any process that runs the same job comes to the same loops."""

    name: str
    rounds: Rounds
    length: int
    about: object = None
    """What the rounds depend on that rounding could change on another machine. Its `repr` must show it."""


class _Step(NamedTuple):
    """A named part of a job, with the fractions of the job at which it starts and ends."""

    name: str
    start: float
    end: float


_NO_STEP = _Step("", 0.0, 0.0)


@dataclass
class Runner:
    """The object that spreads a job's work over threads and reports its progress.

    `running` makes one with a pool of threads. A plain `Runner()` works in the calling thread and reports nothing.
    """

    threads: int = 1
    progress: Progress | None = None
    _pool: ThreadPoolExecutor | None = None
    sharing: Sharing | None = None
    _step: _Step = _NO_STEP
    _done: float = 0.0

    def step(self, name: str, until: float) -> None:
        """Begin the step called `name`, which takes the job from the end of the last step to the fraction `until`."""
        self._step = _Step(name, start=self._step.end, end=until)
        self.advance(0.0)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call `function` on each of `items`, and advance the current step as the calls finish.

        Returns:
            The results in the order of the items, so that the number of threads changes nothing.
        """
        map_items = self._pool.map if self._pool and len(items) > 1 else map
        results = []
        for result in map_items(function, items):
            results.append(result)
            self.advance(len(results) / len(items))
        return results

    def in_slices(self, function: Callable[[slice], Result], count: int, smallest: int = 256) -> list[Result]:
        """Cut a range of items into slices, and `map` a function over them.

        Args:
            function: The work on one slice. With no items it is still called once, so there is always a result.
            count: The number of items.
            smallest: The fewest items that are worth a slice.
        """
        even_size = math.ceil(count / (_SLICES_PER_THREAD * self.threads))
        size = max(smallest, even_size)
        slices = [slice(start, start + size) for start in range(0, max(count, 1), size)]
        return self.map(function, slices)

    def run_loop(self, loop: Loop) -> NDArray[np.float64]:
        """The rows of all of a loop's rounds. Loops within a round are not shared again."""
        alone = replace(self, sharing=None)
        if self.sharing is None:
            return loop.rounds(range(loop.length), alone)
        return self.sharing(loop, alone)

    def quiet(self) -> "Runner":
        """A runner on the same threads, for work that should not move the progress but can still be stopped."""

        def repeat_progress(_name: str, _fraction: float) -> None:
            self.advance(0.0)

        return Runner(self.threads, repeat_progress, self._pool, self.sharing)

    def on_one_thread(self) -> "Runner":
        """The same runner without its pool, for work that is mostly Python, where threads only wait for each other."""
        return replace(self, threads=1, _pool=None)

    def advance(self, fraction: float) -> None:
        """Report the `fraction` of the current step that is done. The job's progress never goes back."""
        name, start, end = self._step
        self._done = max(self._done, start + fraction * (end - start))
        if self.progress:
            self.progress(name, self._done)


@contextmanager
def running(threads: int | None, progress: Progress | None, sharing: Sharing | None = None) -> Iterator[Runner]:
    """Provide a runner for one job, and shut its threads down afterwards.

    Args:
        threads: The number of threads, or None for one on each core that the process may use.
        progress: The callback to report to, if any.
        sharing: What spreads the job's long loops over other processes, if anything.
    """
    threads = threads or _usable_cores()
    # Each job has a new pool, because one that outlives its job deadlocks in a forked process.
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    try:
        yield Runner(threads, progress, pool, sharing)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """A block in which matrix products use one thread each. For many small ones, more threads only get in the way."""
    limit: AbstractContextManager[object] = _native_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()
