"""Patients laid out for counting, with one bit for each.

A bitset is an array of 64-bit words that holds a subset of the patients, such as those who meet a condition. The
patients who meet two conditions are the AND of their bitsets, and counting them is counting set bits.

Each patient has a slot: slot `s` is bit `s % 64` of word `s // 64`. The slots go by class, and within a class by
table row. Each class starts on a new word, and the slots left over in its last word are padding, which is 0 in every
bitset. With 100 patients in class 0 and 70 in class 1, `offsets` is [0, 2, 4]:

    word    0           1                     2           3
    slots   0 to 63     64 to 99, padding     128 to 191  192 to 197, padding
            `--------- class 0 ---------'     `---------- class 1 ----------'

So the set bits in the words from `offsets[c]` up to `offsets[c + 1]` are the subset's patients of class `c`. One
pass over a bitset counts every class, and the outcome needs no bitset of its own.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition, share_positions
from cardiorules.runtime.arrays import Array, Codes, Flags, Ints, Words, tally
from cardiorules.runtime.compiled import lean
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table

_RECENT = 20
"""How many earlier answers `PatientSet.bitset` keeps beside the newest."""


class _PackedRows(NamedTuple):
    """An answer of `PatientSet.bitset`. It holds on to the flags, so that no other array can get their `id`."""

    flags: Flags
    bitset: Words


class _PackedConditions(NamedTuple):
    """An answer of `PatientSet.bitsets`."""

    conditions: Sequence[Condition]
    bits: Words


class PatientSet:
    """Some rows of a table, each with a class and a slot in the bitsets.

    Args:
        table: The table that the rows belong to.
        labels: The class of each table row, or -1 where the row is not in the set.
        classes: The number of classes.

    Attributes:
        sizes: The number of patients in each class.
        size: The number of patients.
        offsets: The word at which each class starts, and then the number of words.
        slots: The table row in each slot, or -1 for padding.
        everyone: The bitset of all the patients.
    """

    def __init__(self, table: Table, labels: Codes, classes: int) -> None:
        self.table = table
        self.labels = labels
        self.sizes = tally(labels, classes)
        self.size = int(self.sizes.sum())

        words_a_class = (self.sizes + 63) // 64
        self.offsets = np.cumsum([0, *words_a_class])
        self.slots = np.full(64 * self.offsets[-1], -1)
        _assign_slots(labels, 64 * self.offsets, self.slots)
        self.everyone = pack_bits(self.slots >= 0)

        self._recent: dict[int, _PackedRows] = {}
        self._latest: dict[bool, _PackedConditions] = {}

    @cached_property
    def rows(self) -> Ints:
        """The table rows that are in the set, ascending."""
        return np.flatnonzero(self.labels >= 0)

    def sizes_within(self, rows: Flags | None) -> Ints:
        """The number of patients in each class among the flagged table rows. None stands for all rows."""
        if rows is None:
            return self.sizes
        in_word = np.bitwise_count(self.bitset(rows))
        before_word = np.append(0, np.cumsum(in_word, dtype=np.int64))
        return np.asarray(np.diff(before_word[self.offsets]))

    def by_slot(self, by_row: Array) -> Array:
        """An array with a value for each table row, rearranged to have one for each slot.

        Padding gets an arbitrary value, which no bitset selects.
        """
        return by_row.take(self.slots, mode="clip")

    def bitset(self, by_row: Flags) -> Words:
        """The bitset of the patients whose table rows are flagged.

        The review asks about the same few arrays again and again, so recent answers are kept by the array's
        identity. The array is made read-only, so that its answer stays true.
        """
        packed = self._recent.get(id(by_row))
        if packed is None:
            by_row.flags.writeable = False
            packed = _PackedRows(by_row, self._pack(self.by_slot(by_row)))
            still_recent = dict(list(self._recent.items())[-_RECENT:])
            self._recent = still_recent | {id(by_row): packed}
        return packed.bitset

    def bitsets(self, conditions: Sequence[Condition], runner: Runner) -> Words:
        """A matrix whose rows are the bitsets of the conditions.

        Every step of a job asks about the same list of conditions, perhaps with some added at its end, so the latest
        answer is kept. Lists of only `known` conditions come in between, and have a latest answer of their own.
        """
        only_known = all(condition.op == "known" for condition in conditions)
        latest = self._latest.get(only_known)
        reused = np.empty((0, len(self.everyone)), np.uint64)
        if latest is not None and share_positions(latest.conditions, conditions):
            reused = latest.bits[: len(conditions)]
        if len(reused) == len(conditions):
            return reused

        # Conditions that read the same column in the same way, as numbers or as categories, are done together.
        groups: dict[tuple[str, bool], list[int]] = {}
        for position in range(len(reused), len(conditions)):
            condition = conditions[position]
            groups.setdefault((condition.column, condition.compares_numbers), []).append(position)

        bits = np.empty((len(conditions), len(self.everyone)), np.uint64)
        bits[: len(reused)] = reused
        runner.quiet().map(lambda positions: self._fill(bits, conditions, positions), list(groups.values()))
        self._latest[only_known] = _PackedConditions(conditions, bits)
        return bits

    def parts(self, count: int) -> Iterator["PatientSet"]:
        """The same patients, divided into `count` smaller sets."""
        if count == 1:
            yield self
            return
        for rows in np.array_split(self.rows, count):
            labels = np.full_like(self.labels, -1)
            labels[rows] = self.labels[rows]
            yield PatientSet(self.table, labels, len(self.sizes))

    def _fill(self, bits: Words, conditions: Sequence[Condition], positions: list[int]) -> None:
        """Write the bitsets of the conditions at `positions`, which are all on one column, to `bits`."""
        if all(conditions[position].tests_a_cell for position in positions):
            # The column is put in slot order once, which spares doing so for the result of each condition.
            column = conditions[positions[0]].column_in(self.table)
            in_slot_order = column.with_values(self.by_slot(column.values))
            for position in positions:
                bits[position] = self._pack(conditions[position].holds(in_slot_order))
        else:
            for position in positions:
                by_row = conditions[position].rows_in(self.table)
                bits[position] = self._pack(self.by_slot(by_row))

    def _pack(self, by_slot: Flags) -> Words:
        """The bitset of the flagged slots, with the padding cleared."""
        return pack_bits(by_slot) & self.everyone


def pack_bits(by_slot: Flags) -> Words:
    """The words that hold these flags as bits. There must be a multiple of 64 flags."""
    return np.packbits(by_slot, bitorder="little").view(np.uint64)


@lean
def _assign_slots(labels: Codes, next_slot: Ints, slots: Ints) -> None:
    """Put each row that has a class in that class's next free slot. `next_slot` starts at each class's first."""
    for row, label in enumerate(labels):
        if label >= 0:
            slots[np.uint64(next_slot[np.uint32(label)])] = row
            next_slot[np.uint32(label)] += 1
