"""Array types, and general operations on arrays: grouping by hash, counting and shuffling."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cardiorules.runtime.compiled import inlined, kernel, lean

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]

ZERO = cast(int, np.int64(0))
"""A 0 for variables that are passed on to kernels. Given a literal 0, numba compiles each of those a second time."""

# Freeing one large block teaches glibc to keep freed memory instead of mapping it anew, page by page, for every
# array of a few megabytes. That takes a fifth off a job of 200,000 rules.
np.empty(31 * 2**20, np.uint8)

# 2**64 divided by the golden ratio. Multiplying by it spreads similar keys far apart.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MOST_TO_PACK = 2**21


def group_keys(keys: Words) -> tuple[Codes, Ints]:
    """Number the distinct `keys` in order of appearance.

    This uses a hash table, which is faster than sorting. Whenever the table is a quarter full, a larger one is built.

    Returns:
        The group number of each key, and the position of each group's first key.
    """
    # numba would compile once for polars' arrays, which are read-only, and again for others.
    read_only = keys.view()
    read_only.flags.writeable = False
    return _group_keys(read_only)


@kernel
def _group_keys(keys: Words) -> tuple[Codes, Ints]:
    groups = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int64)
    group_count = 0
    position = 0
    bits = 10
    while position < len(keys):
        # Build a table of 2**bits slots that holds the groups seen so far.
        slot_groups = np.full(1 << bits, -1, np.int32)
        slot_keys = np.empty(1 << bits, np.uint64)
        for group in range(group_count):
            key = keys[firsts[group]]
            slot = _slot_of(key, slot_groups, slot_keys, bits)
            slot_groups[slot] = group
            slot_keys[slot] = key

        while position < len(keys) and group_count < len(slot_groups) // 4:
            key = keys[np.uint64(position)]
            slot = _slot_of(key, slot_groups, slot_keys, bits)
            if slot_groups[slot] < 0:
                slot_groups[slot] = group_count
                slot_keys[slot] = key
                firsts[group_count] = position
                group_count += 1
            groups[np.uint64(position)] = slot_groups[slot]
            position += 1

        # A small table grows eightfold, to be rebuilt seldom. A large one only doubles, to save memory.
        bits += 3 if bits < 19 else 1
    return groups, firsts[:group_count].copy()


@inlined
def _slot_of(key: np.uint64, slot_groups: Codes, slot_keys: Words, bits: int) -> np.uint64:
    """The slot that holds a key, or else the empty slot where it belongs, by linear probing."""
    slot = (key * _GOLDEN) >> np.uint64(64 - bits)
    while slot_groups[slot] >= 0 and slot_keys[slot] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(slot_groups) - 1)
    return slot


def group_rows(*columns: Array) -> tuple[Codes, Ints]:
    """Number the distinct rows of some integer `columns` in order of appearance.

    Each row is packed into one key, with a digit for each column. Where the next digit would not fit, the keys so far
    are replaced by their group numbers, and if that is not enough, so is the column.

    Returns:
        The group number of each row, and the position of each group's first row.
    """
    keys = np.zeros(len(columns[0]), np.int64)
    key_range = 1
    for column in columns:
        column_range = int(column.max(initial=0)) - int(column.min(initial=0)) + 1
        if key_range * column_range >= 2**63:
            groups, firsts = group_keys(keys.view(np.uint64))
            keys = groups.astype(np.int64)
            key_range = len(firsts)
        if key_range * column_range >= 2**63:
            column, firsts = group_keys(column.astype(np.uint64))
            column_range = len(firsts)
        keys *= column_range
        keys += column
        key_range *= column_range
    return group_keys(keys.view(np.uint64))


def positions_in(keys: Words, wanted: Words) -> Ints:
    """The first position in `keys` of each `wanted` key, or -1 for one that is absent."""
    groups, firsts = group_keys(np.concatenate([keys, wanted]))
    absent = firsts >= len(keys)
    firsts[absent] = -1
    wanted_groups = groups[len(keys) :]
    return firsts[wanted_groups]


@kernel
def renumber(groups: Codes, numbers: Codes) -> None:
    """Replace each group in `groups` by `numbers[group]`, in place."""
    for position in range(len(groups)):
        groups[position] = numbers[np.uint32(groups[position])]


@kernel
def tally(labels: Codes, classes: int) -> Ints:
    """Count how often each number below `classes` occurs in `labels`. A label of -1 is not counted."""
    # Neighbours are counted apart, so that adding to a count need not wait for the addition before it.
    counts = np.zeros((4, classes + 1), np.int64)
    for position, label in enumerate(labels):
        counts[position & 3, np.uint32(label + 1)] += 1
    sizes = np.empty(classes, np.int64)
    for label in range(classes):
        sizes[label] = counts[0, label + 1] + counts[1, label + 1] + counts[2, label + 1] + counts[3, label + 1]
    return sizes


def with_constant(values: Floats) -> Floats:
    """The matrix `values` with a last column of ones, for a regression's intercept."""
    return np.column_stack([values, np.ones(len(values))])


@inlined
def scramble(word: Any) -> Any:
    """Hash a 64-bit `word` with SplitMix64's output function, a one-to-one map whose results look unrelated."""
    word = word + _GOLDEN
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@lean
def _fill_keys(keys: Words, seed: int, stream: int) -> None:
    start = scramble(scramble(np.uint64(seed)) ^ np.uint64(stream))
    for item in range(len(keys)):
        keys[item] = scramble(start ^ np.uint64(item))


def shuffled_order(count: int, seed: int, stream: int = 0) -> Ints:
    """A seeded permutation. Unlike NumPy's generators it is the same in every release, so stored splits stay valid.

    Args:
        count: The number of items to put in order.
        seed: The seed that fixes the order.
        stream: A number that tells apart several independent orders from one seed.
    """
    keys = np.empty(count, np.uint64)
    _fill_keys(keys, seed, stream)
    if count < _MOST_TO_PACK:
        # Sorting keys that end in their item is three times as quick as `argsort`, and the same unless they tie.
        item_mask = np.uint64(2 ** int(count).bit_length() - 1)
        packed = np.sort((keys & ~item_mask) | np.arange(count, dtype=np.uint64))
        if ((packed[1:] ^ packed[:-1]) > item_mask).all():
            return np.asarray(packed & item_mask).view(np.int64)
    return np.argsort(keys)
