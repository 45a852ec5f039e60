"""The step of a greedy search: counting the patients whom a rule would keep with each further condition."""

from collections.abc import Sequence

import numpy as np

from cardiorules.miners.search.space import Space
from cardiorules.runtime.arrays import Flags, Ints, Words
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner


class Extensions:
    """Counts the ways to extend a rule by one condition.

    In all methods a condition is its position in `space.conditions`, and `rows` is a bitset of the space's patients.

    Args:
        space: The conditions and the patients.
        runner: Shares out the making of the bitsets.

    Attributes:
        everyone: The bitset of all the patients.
        bits: The bitset of each condition.
    """

    def __init__(self, space: Space, runner: Runner) -> None:
        self.space = space
        self.everyone = space.patients.everyone
        self.bits = space.patients.bitsets(space.conditions, runner)
        self._offsets = space.patients.offsets

    def rows_of(self, label: int) -> Words:
        """The bitset of the patients of one class."""
        words = slice(self._offsets[label], self._offsets[label + 1])
        rows = np.zeros_like(self.everyone)
        rows[words] = self.everyone[words]
        return rows

    def cover(self, conditions: Sequence[int]) -> Words:
        """The bitset of the patients who meet all of the conditions."""
        meeting_all = np.bitwise_and.reduce(self.bits[list(conditions)], axis=0)
        # With no conditions the reduction sets every bit, even those of the padding.
        return np.asarray(meeting_all & self.everyone)

    def by_class(self, rows: Words) -> Ints:
        """The number of the rows in each class."""
        # The rows stand in as the bitset of a single condition, number 0.
        counts = _count_within(rows[np.newaxis], np.zeros(1, np.int64), rows, self._offsets)
        return np.asarray(counts[0])

    def within(self, conditions: Ints, rows: Words) -> Ints:
        """A matrix of how many of the rows meet each of the conditions, by condition and class."""
        return _count_within(self.bits, conditions, rows, self._offsets)

    def free_beside(self, conditions: Sequence[int]) -> Flags:
        """For each condition of the space, whether it may stand in one rule with all of these."""
        starts, stops = self.space.spans.T
        free = np.ones(len(starts), np.bool_)
        for condition in conditions:
            free &= (starts >= stops[condition]) | (stops <= starts[condition])
        return free

    def narrowings(self, conditions: Sequence[int], rows: Words, usable: Flags | None = None) -> tuple[Ints, Ints]:
        """The conditions that may join a rule and would make it cover fewer of the rows.

        Args:
            conditions: The rule's conditions so far.
            rows: The patients to count.
            usable: Flags the only conditions that may be added. By default all may.

        Returns:
            Those conditions; and a matrix of how many rows the rule would still cover, by condition and class.
        """
        free = self.free_beside(conditions)
        if usable is not None:
            free &= usable
        candidates = np.flatnonzero(free)
        cover = self.cover(conditions) & rows
        by_class = self.within(candidates, cover)
        narrows = by_class.sum(axis=1) < np.bitwise_count(cover).sum()
        return candidates[narrows], by_class[narrows]


@kernel
def _count_within(bits: Words, conditions: Ints, rows: Words, offsets: Ints) -> Ints:
    """The kernel of `Extensions.within`."""
    classes = len(offsets) - 1
    counts = np.empty((len(conditions), classes), np.int64)
    for position in range(len(conditions)):
        condition = np.uint64(conditions[position])
        for label in range(classes):
            count = 0
            for word in range(np.uint64(offsets[label]), np.uint64(offsets[label + 1])):
                count += popcount(bits[condition, word] & rows[word])
            counts[position, label] = count
    return counts
