"""Array types, and grouping that is faster than sorting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardiorules.runtime.compiled import inlined, kernel

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]

# Freeing one large block teaches glibc to keep freed memory instead of mapping it anew, page by page, for every
# array of a few megabytes. That takes a fifth off a job of 200,000 rules.
np.empty(31 * 2**20, np.uint8)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def group_keys(keys: Words) -> tuple[Codes, Ints]:
    """Number the distinct keys in order of appearance: each key's number, and where each number first appears."""
    groups = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int64)
    found, position, bits = 0, 0, 10
    while position < len(keys):
        slots = np.full(1 << bits, -1, np.int32)
        held = np.empty(1 << bits, np.uint64)
        for group in range(found):
            key = keys[firsts[group]]
            slot = _slot_of(key, slots, held, bits)
            slots[slot], held[slot] = group, key
        while position < len(keys) and found < len(slots) // 4:
            key = keys[np.uint64(position)]
            slot = _slot_of(key, slots, held, bits)
            if slots[slot] < 0:
                slots[slot], held[slot], firsts[found] = found, key, position
                found += 1
            groups[np.uint64(position)] = slots[slot]
            position += 1
        bits += 3 if bits < 19 else 1
    return groups, firsts[:found].copy()


@inlined
def _slot_of(key: np.uint64, slots: Codes, held: Words, bits: int) -> np.uint64:
    slot = (key * _GOLDEN) >> np.uint64(64 - bits)
    while slots[slot] >= 0 and held[slot] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def renumber(groups: Codes, numbers: Codes) -> None:
    for position in range(len(groups)):
        groups[position] = numbers[np.uint32(groups[position])]


@kernel
def tally(labels: Codes, classes: int) -> Ints:
    """How many of each label there are; -1 is not counted."""
    sizes = np.zeros(classes + 1, np.int64)
    for label in labels:
        sizes[np.uint32(label + 1)] += 1
    return sizes[1:]


@inlined
def scramble(word: Any) -> Any:
    """SplitMix64's output function: a one-to-one map whose results look unrelated."""
    word = word + _GOLDEN
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _chain(keys: Words, column: Ints) -> None:
    for row in range(len(keys)):
        keys[row] = scramble(keys[row] ^ np.uint64(column[row]))


def positions_in(keys: Words, wanted: Words) -> Ints:
    """Where each wanted key first stands in `keys`, or -1."""
    groups, firsts = group_keys(np.concatenate([keys, wanted]))
    firsts[firsts >= len(keys)] = -1
    return firsts[groups[len(keys) :]]


def with_constant(values: Floats) -> Floats:
    """With a last column of ones, for an intercept."""
    return np.column_stack([values, np.ones(len(values))])


def group_rows(*columns: Array) -> tuple[Codes, Ints]:
    """`group_keys` for the rows of integer columns."""
    keys, capacity = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) - int(column.min(initial=0)) + 1
        if capacity * size >= 2**63:
            groups, firsts = group_keys(keys.view(np.uint64))
            keys, capacity = groups.astype(np.int64), len(firsts)
        if capacity * size >= 2**63:
            column, firsts = group_keys(column.astype(np.uint64))
            size = len(firsts)
        keys *= size
        keys += column
        capacity *= size
    return group_keys(keys.view(np.uint64))


def shuffled_order(count: int, seed: int, stream: int = 0) -> Ints:
    """A seeded permutation. Unlike NumPy's generators it is the same in every release, so stored splits stay valid."""
    keys = np.zeros(count, np.uint64)
    for part in (np.full(count, seed), np.full(count, stream), np.arange(count)):
        _chain(keys, part)
    return np.argsort(keys)
