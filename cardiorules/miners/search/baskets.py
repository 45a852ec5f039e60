"""A start for searches over baskets: bitsets are made only over the rows of one item, from the rows' own lists.

Pairs then cost what the baskets hold, not the square of the number of items.
"""

import numpy as np

from cardiorules.miners.search.space import Space
from cardiorules.runtime.arrays import Codes, Ints, Words
from cardiorules.runtime.compiled import kernel


class Baskets:
    def __init__(self, space: Space) -> None:
        sample = self._sample = space.sample
        rows = [sample.table.items(column).rows_with(str(item)) for column, _, item in space.conditions]
        self._rows = [own[sample.labels[own] >= 0] for own in rows] if sample.size < sample.table.rows else rows
        self.sizes = np.array([len(own) for own in self._rows], np.int64)
        pairs = np.sort(np.concatenate(self._rows) << 32 | np.repeat(np.arange(len(rows)), self.sizes))
        self._items = (pairs & (2**32 - 1)).astype(np.int32)
        self._starts = np.searchsorted(pairs >> 32, np.arange(sample.table.rows + 1))

    def around(self, root: int, ranks: Ints, floor: int) -> tuple[Codes, Words, Ints]:
        """The root and its frequent companions of later rank, ascending; their bitsets; and the class boundaries."""
        labels, classes = self._sample.labels, len(self._sample.sizes)
        return _around(root, self._rows[root], self._starts, self._items, labels, classes, ranks, floor)


@kernel
def _around(
    root: int, rows: Ints, starts: Ints, items: Codes, labels: Codes, classes: int, ranks: Ints, floor: int
) -> tuple[Codes, Words, Ints]:
    places, offsets = np.zeros(len(ranks), np.int32), np.zeros(classes + 1, np.int64)
    for row in rows:
        offsets[labels[row] + 1] += 1
        for pair in range(starts[row], starts[row + 1]):
            places[items[pair]] += 1
    members, count = np.empty(len(ranks), np.int32), 0
    for item in range(len(ranks)):
        wanted = places[item] >= floor and ranks[item] >= ranks[root]
        members[count], places[item] = item, count if wanted else -1
        count += wanted
    cursors = np.empty(classes, np.int64)
    for label in range(classes):
        cursors[label], offsets[label + 1] = 64 * offsets[label], offsets[label] + (offsets[label + 1] + 63) // 64
    bits = np.zeros((count, offsets[classes]), np.uint64)
    for row in rows:
        slot = cursors[labels[row]]
        cursors[labels[row]] += 1
        for pair in range(starts[row], starts[row + 1]):
            if places[items[pair]] >= 0:
                bits[places[items[pair]], slot >> 6] |= np.uint64(1) << np.uint64(slot & 63)
    return members[:count], bits, offsets
