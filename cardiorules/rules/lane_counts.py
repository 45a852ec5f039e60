"""Counting a rule's events under a thousand outcomes at once.

A patient has a row of `LANES` bits, one for each outcome. The counts are the sums of the covered patients' rows, and
are kept as *planes*: plane `p` is a row of bits that holds bit `p` of every count. So adding a patient takes a few
logical operations on whole rows (the method of Harley and Seal), and the patients who are not covered cost nothing.

Neighbouring rules often differ in one threshold. The counts are then mended by the few patients who come and go.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.rules.bitsets import count_bits, list_slots
from cardiorules.runtime.arrays import Codes, Words
from cardiorules.runtime.compiled import LANE_WORDS, Lanes, inlined, lean, load_lanes, popcount, store_lanes

_PLANES = 32
_SLOTS_A_STEP = 16
_CACHE_LINE_WORDS = 8
_ONE = np.uint64(1)


class LaneCounter(NamedTuple):
    """The counts of the cover that was counted last, and room to work in."""

    outcomes: Words
    """The row of each slot, and then one row of clear bits."""
    planes: Words
    counted: Words
    """The cover whose counts `planes` holds."""
    change: Words
    slots: Codes

    @classmethod
    def of(cls, outcomes: Words) -> "LaneCounter":
        """A counter of these `outcomes`, for one thread, that has counted nobody yet."""
        words = len(outcomes) // 64
        slots = np.empty(len(outcomes) + _SLOTS_A_STEP, np.int32)
        return cls(outcomes, empty_rows(_PLANES), np.zeros(words, np.uint64), np.empty(words, np.uint64), slots)


def empty_rows(count: int) -> Words:
    """So many rows of clear bits. Each starts on a cache line, which halves the time to read it."""
    room = np.zeros(count * LANE_WORDS + _CACHE_LINE_WORDS, np.uint64)
    start = -room.ctypes.data // room.itemsize % _CACHE_LINE_WORDS
    return room[start : start + count * LANE_WORDS].reshape(count, LANE_WORDS)


@lean
def count_by_lane(counter: LaneCounter, cover: Words) -> tuple[int, int]:
    """Count the events of the patients in a `cover` under every outcome, into the planes of a `counter`.

    Returns:
        The number of patients, and the number of planes that their counts can take.
    """
    counted = counter.counted
    change = counter.change
    patients = 0
    staying = 0
    for word in range(len(cover)):
        patients += popcount(cover[word])
        staying += popcount(cover[word] & counted[word])
    leaving = count_bits(counted, 0, len(counted)) - staying
    depth = 4
    while max(patients, staying + leaving) >> depth:
        depth += 1

    if leaving >= staying:
        # Starting afresh is less work.
        for plane in range(depth):
            store_lanes(counter.planes, plane, load_lanes(counter.outcomes, len(counter.outcomes) - 1))
        for word in range(len(cover)):
            counted[word] = 0
    elif leaving:
        for word in range(len(cover)):
            change[word] = counted[word] & ~cover[word]
        # To subtract from a number is to add to its complement.
        _invert(counter.planes, depth)
        _add_rows(change, counter.outcomes, counter.slots, counter.planes, depth)
        _invert(counter.planes, depth)

    for word in range(len(cover)):
        change[word] = cover[word] & ~counted[word]
        counted[word] = cover[word]
    if patients > staying or leaving >= staying:
        _add_rows(change, counter.outcomes, counter.slots, counter.planes, depth)
    return patients, depth


@inlined
def _invert(planes: Words, depth: int) -> None:
    for plane in range(depth):
        for word in range(LANE_WORDS):
            planes[plane, word] = ~planes[plane, word]


@lean
def _add_rows(chosen: Words, outcomes: Words, slots: Codes, planes: Words, depth: int) -> None:
    """Add the rows of the patients in the bitset `chosen` to the first `depth` of the `planes`."""
    patients = list_slots(chosen, slots)
    for position in range(patients, patients + _SLOTS_A_STEP):
        slots[position] = len(outcomes) - 1

    # The four lowest planes stay in registers. Sixteen patients carry at most one into the planes above.
    ones = load_lanes(planes, 0)
    twos = load_lanes(planes, 1)
    fours = load_lanes(planes, 2)
    eights = load_lanes(planes, 3)
    for start in range(0, patients, _SLOTS_A_STEP):
        ones, twos, fours, first_eights = _add_eight(ones, twos, fours, outcomes, slots, start)
        ones, twos, fours, second_eights = _add_eight(ones, twos, fours, outcomes, slots, start + 8)
        eights, carry = _add(eights, first_eights, second_eights)
        for plane in range(4, depth):
            bits = load_lanes(planes, plane)
            store_lanes(planes, plane, bits ^ carry)
            carry = carry & bits
    store_lanes(planes, 0, ones)
    store_lanes(planes, 1, twos)
    store_lanes(planes, 2, fours)
    store_lanes(planes, 3, eights)


@inlined
def _add(first: Lanes, second: Lanes, third: Lanes) -> tuple[Lanes, Lanes]:
    """In each lane, the sum of three bits: its low bit, and its carry."""
    one_of_two = first ^ second
    return one_of_two ^ third, (first & second) | (one_of_two & third)


@inlined
def _add_four(ones: Lanes, twos: Lanes, outcomes: Words, slots: Codes, start: int) -> tuple[Lanes, Lanes, Lanes]:
    """Add the rows of four slots to two planes. Returns those planes, and the carry."""
    four = slots[np.uint64(start) :]
    ones, first_twos = _add(ones, load_lanes(outcomes, four[0]), load_lanes(outcomes, four[1]))
    ones, second_twos = _add(ones, load_lanes(outcomes, four[2]), load_lanes(outcomes, four[3]))
    twos, carry = _add(twos, first_twos, second_twos)
    return ones, twos, carry


@inlined
def _add_eight(
    ones: Lanes, twos: Lanes, fours: Lanes, outcomes: Words, slots: Codes, start: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Add the rows of eight slots to three planes. Returns those planes, and the carry."""
    ones, twos, first_fours = _add_four(ones, twos, outcomes, slots, start)
    ones, twos, second_fours = _add_four(ones, twos, outcomes, slots, start + 4)
    fours, carry = _add(fours, first_fours, second_fours)
    return ones, twos, fours, carry


@inlined
def count_in(planes: Words, depth: int, lane: int) -> int:
    """One lane's count, from the first `depth` of the `planes`."""
    count = 0
    for plane in range(depth):
        bit = (planes[plane, np.uint64(lane >> 6)] >> np.uint64(lane & 63)) & _ONE
        count |= np.int64(bit) << plane  # type: ignore[assignment]
    return count


@inlined
def lanes_above(planes: Words, depth: int, word: int, limit: int) -> np.uint64:
    """Of the 64 lanes in one word of the `planes`, the bits of those whose count is above `limit`."""
    above = np.uint64(0)
    if limit >> depth:
        return above
    # A higher bit overrules all those below it, so the comparison ends with the highest.
    for plane in range(depth):
        bits = planes[plane, word]
        above = above & bits if (limit >> plane) & 1 else above | bits
    return above
