"""The start of a search over baskets, where items are many and each patient has few of them.

A bitset of every item over all patients would be nearly all zeros. So bitsets are made for one root item at a time,
over only the patients who have it, from those patients' own lists of items. Counting pairs then costs what the
baskets hold, not the square of the number of items.
"""

import numpy as np

from cardiorules.miners.search.space import Space
from cardiorules.runtime.arrays import Codes, Ints, Words
from cardiorules.runtime.compiled import kernel


class Baskets:
    """The patients of each item and the items of each patient.

    Args:
        space: A space whose conditions are all `contains`. An item is known by its condition's position.

    Attributes:
        sizes: The number of patients who have each item.
    """

    def __init__(self, space: Space) -> None:
        patients = space.patients
        table = patients.table
        rows_of_item = [table.items(column).rows_with(str(item)) for column, _, item in space.conditions]
        if patients.size < table.rows:
            rows_of_item = [rows[patients.labels[rows] >= 0] for rows in rows_of_item]
        self._patients = patients
        self._rows_of_item = rows_of_item
        self.sizes = np.array([len(rows) for rows in rows_of_item], np.int64)

        # Each pair is one integer with the row above the item, so that one sort groups the items by row.
        pairs = np.concatenate(rows_of_item) << 32
        pairs |= np.repeat(np.arange(len(rows_of_item)), self.sizes)
        pairs.sort()
        # The items of table row r are `_items[_starts[r] : _starts[r + 1]]`.
        self._items = (pairs & (2**32 - 1)).astype(np.int32)
        self._starts = np.searchsorted(pairs >> 32, np.arange(table.rows + 1))

    def around(self, root: int, ranks: Ints, floor: int) -> tuple[Codes, Words, Ints]:
        """The bitsets for the walk under one item, over only the patients who have that item.

        Args:
            root: The item.
            ranks: The place of each item in the search's order. Items before the root are left out.
            floor: Items that fewer patients than this have together with the root are left out.

        Returns:
            The items that remain, ascending and including the root; their bitsets; and the word at which each class
            starts, followed by the number of words.
        """
        rows = self._rows_of_item[root]
        classes = len(self._patients.sizes)
        return _around(root, rows, self._starts, self._items, self._patients.labels, classes, ranks, floor)


@kernel
def _around(
    root: int, rows: Ints, starts: Ints, items: Codes, labels: Codes, classes: int, ranks: Ints, floor: int
) -> tuple[Codes, Words, Ints]:
    """The kernel of `Baskets.around`, where `rows` are the table rows that have the root."""
    # Count the root's patients by class and by item.
    class_sizes = np.zeros(classes, np.int64)
    item_sizes = np.zeros(len(ranks), np.int32)
    for row in rows:
        class_sizes[labels[row]] += 1
        for pair in range(starts[row], starts[row + 1]):
            item_sizes[items[pair]] += 1

    # Choose the items that get a bitset.
    members = np.empty(len(ranks), np.int32)
    bitset_of_item = np.empty(len(ranks), np.int32)
    count = 0
    for item in range(len(ranks)):
        wanted = item_sizes[item] >= floor and ranks[item] >= ranks[root]
        members[count] = item  # The next item overwrites one that is not wanted.
        bitset_of_item[item] = count if wanted else -1
        count += wanted

    # Lay the classes out as a `PatientSet` does, each from the start of a word.
    offsets = np.zeros(classes + 1, np.int64)
    next_slot = np.empty(classes, np.int64)
    for label in range(classes):
        next_slot[label] = 64 * offsets[label]
        offsets[label + 1] = offsets[label] + (class_sizes[label] + 63) // 64

    # Give each patient a slot, and set it in the bitsets of the patient's items.
    bits = np.zeros((count, offsets[classes]), np.uint64)
    for row in rows:
        slot = next_slot[labels[row]]
        next_slot[labels[row]] += 1
        for pair in range(starts[row], starts[row + 1]):
            bitset = bitset_of_item[items[pair]]
            if bitset >= 0:
                bits[bitset, slot >> 6] |= np.uint64(1) << np.uint64(slot & 63)
    return members[:count], bits, offsets
