"""Rows laid out for counting: a bit a row, each class in its own run of 64-bit words."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array, Codes, Flags, Ints, Words, tally
from cardiorules.runtime.compiled import lean
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table

_RECENT = 20


class PatientSet:
    def __init__(self, table: Table, labels: Codes, classes: int) -> None:
        """`labels` has each table row's class, or -1 where the row is not in the sample."""
        self.table, self.labels = table, labels
        self.sizes = tally(labels, classes)
        self.offsets = np.cumsum([0, *(-(-self.sizes // 64))])
        """The word at which each class starts."""
        self.slots = np.full(64 * self.offsets[-1], -1)
        """The table row in each bit; -1 for padding."""
        _deal(labels, 64 * self.offsets, self.slots)
        self.size = int(self.sizes.sum())
        self.everyone: Words = np.packbits(self.slots >= 0, bitorder="little").view(np.uint64)
        self._recent: dict[int, tuple[Flags, Words]] = {}
        self._latest: tuple[Sequence[Condition], Words] | None = None

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.labels >= 0)

    def sizes_within(self, rows: Flags | None) -> Ints:
        if rows is None:
            return self.sizes
        running = np.append(0, np.cumsum(np.bitwise_count(self.bitset(rows)), dtype=np.int64))
        return np.asarray(np.diff(running[self.offsets]))

    def by_slot(self, by_row: Array) -> Array:
        """Padding slots get an arbitrary value, which no bitset selects."""
        return by_row.take(self.slots, mode="clip")

    def bitset(self, by_row: Flags) -> Words:
        """The review asks about the same few sets of rows again and again, so these are kept, and made read-only."""
        if id(by_row) not in self._recent:
            by_row.flags.writeable = False
            self._recent = dict(list(self._recent.items())[-_RECENT:]) | {
                id(by_row): (by_row, self._pack(self.by_slot(by_row)))
            }
        return self._recent[id(by_row)][1]

    def bitsets(self, conditions: Sequence[Condition], runner: Runner) -> Words:
        """A row of words a condition. The latest answer is kept, since every step of a job asks for the same."""
        if self._latest and self._latest[0] is conditions:
            return self._latest[1]
        bits = np.empty((len(conditions), len(self.everyone)), np.uint64)
        by_column: dict[tuple[str, bool], list[int]] = {}
        for position, condition in enumerate(conditions):
            by_column.setdefault((condition.column, condition.compares_numbers), []).append(position)

        def fill(positions: list[int]) -> None:
            if not all(conditions[position].tests_a_cell for position in positions):
                for position in positions:
                    bits[position] = self._pack(self.by_slot(conditions[position].rows_in(self.table)))
                return
            column = conditions[positions[0]].column_in(self.table)
            column = column.with_values(self.by_slot(column.values))
            for position in positions:
                bits[position] = self._pack(conditions[position].holds(column))

        runner.quiet().map(fill, list(by_column.values()))
        self._latest = conditions, bits
        return bits

    def parts(self, count: int) -> Iterator["PatientSet"]:
        """The same rows in `count` smaller samples."""
        if count == 1:
            yield self
            return
        for rows in np.array_split(self.rows, count):
            labels = np.full_like(self.labels, -1)
            labels[rows] = self.labels[rows]
            yield PatientSet(self.table, labels, len(self.sizes))

    def _pack(self, by_slot: Flags) -> Words:
        return np.packbits(by_slot, bitorder="little").view(np.uint64) & self.everyone


@lean
def _deal(labels: Codes, cursors: Ints, slots: Ints) -> None:
    for row, label in enumerate(labels):
        if label >= 0:
            slots[np.uint64(cursors[np.uint32(label)])] = row
            cursors[np.uint32(label)] += 1
