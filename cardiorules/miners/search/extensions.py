"""For greedy searches: what adding each condition to a rule would leave."""

from collections.abc import Sequence

import numpy as np

from cardiorules.miners.search.space import Space
from cardiorules.runtime.arrays import Flags, Ints, Words
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner


class Extensions:
    def __init__(self, space: Space, runner: Runner) -> None:
        self.space, self.everyone, self._offsets = space, space.sample.everyone, space.sample.offsets
        self.bits = space.sample.bitsets(space.conditions, runner)

    def rows_of(self, label: int) -> Words:
        rows, own = np.zeros_like(self.everyone), slice(self._offsets[label], self._offsets[label + 1])
        rows[own] = self.everyone[own]
        return rows

    def cover(self, conditions: Sequence[int]) -> Words:
        return np.asarray(np.bitwise_and.reduce(self.bits[list(conditions)], axis=0) & self.everyone)

    def by_class(self, rows: Words) -> Ints:
        return np.asarray(_count_within(rows[np.newaxis], np.zeros(1, np.int64), rows, self._offsets)[0])

    def within(self, conditions: Ints, rows: Words) -> Ints:
        """For each condition, how many of the rows meet it, by class."""
        return _count_within(self.bits, conditions, rows, self._offsets)

    def free_beside(self, conditions: Sequence[int]) -> Flags:
        starts, stops = self.space.spans.T
        free = np.ones(len(starts), np.bool_)
        for condition in conditions:
            free &= (starts >= stops[condition]) | (stops <= starts[condition])
        return free

    def narrowings(self, conditions: Sequence[int], rows: Words, usable: Flags | None = None) -> tuple[Ints, Ints]:
        """The conditions that would narrow the rule among the rows, and what each would leave of them."""
        free, cover = self.free_beside(conditions), self.cover(conditions) & rows
        added = np.flatnonzero(free if usable is None else free & usable)
        by_class = self.within(added, cover)
        narrower = by_class.sum(axis=1) < np.bitwise_count(cover).sum()
        return added[narrower], by_class[narrower]


@kernel
def _count_within(bits: Words, conditions: Ints, rows: Words, offsets: Ints) -> Ints:
    counts = np.empty((len(conditions), len(offsets) - 1), np.int64)
    for position in range(len(conditions)):
        condition = np.uint64(conditions[position])
        for label in range(len(offsets) - 1):
            count = 0
            for word in range(np.uint64(offsets[label]), np.uint64(offsets[label + 1])):
                count += popcount(bits[condition, word] & rows[word])
            counts[position, label] = count
    return counts
