"""Counting and summing over the rows that each rule covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from cardiorules.rules.conditions import Condition, reading_order
from cardiorules.rules.counts import Counts
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel, lean, lowest_bit, popcount
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table

_BITSET_BYTES = 256 * 2**20


class Covers(Protocol):
    """What annotation needs to know of a miner's rules."""

    def counts(self, sample: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        """Among the table rows `within`."""

    def total(self, sample: PatientSet, runner: Runner, weights: Floats) -> Floats:
        """For each rule, the sum of the covered rows' weights."""


class Sides(NamedTuple):
    """Where classes stand for any consequents, not for the sample's classes: by class, positions of conditions."""

    holds: Codes
    is_known: Codes
    """Rows where the consequent is unknown count on neither side."""


@dataclass(frozen=True)
class Conjunctions:
    """Rules without their counts. It finds their covers on bitsets, which serves for any rules."""

    conditions: Sequence[Condition]
    antecedents: Codes
    """A row a rule: ascending positions in `conditions`, padded with -1."""
    classes: Codes
    sides: Sides | None = None

    @classmethod
    def of(cls, antecedents: Sequence[Sequence[Condition]], classes: Sequence[int], table: Table) -> "Conjunctions":
        conditions = sorted(
            {condition for antecedent in antecedents for condition in antecedent}, key=reading_order(table)
        )
        position = {condition: at for at, condition in enumerate(conditions)}
        return cls.numbered(conditions, [[position[condition] for condition in one] for one in antecedents], classes)

    @classmethod
    def numbered(
        cls, conditions: Sequence[Condition], rows: Sequence[Sequence[int]], classes: Sequence[int]
    ) -> "Conjunctions":
        return cls(conditions, _matrix(rows), np.array(classes, np.int32))

    def predicting(self, consequents: Sequence[Sequence[Condition]], table: Table) -> "Conjunctions":
        """The same rules, their classes standing for these consequents."""
        position = {condition: at for at, condition in enumerate(self.conditions)}
        gappy = {name for name in {c.column for side in consequents for c in side} if table.has_gaps(name)}
        known = [{Condition(c.column, "known", True) for c in side if c.column in gappy} for side in consequents]
        holds, is_known = (
            _matrix([[position.setdefault(condition, len(position)) for condition in side] for side in sides], 0)
            for sides in (consequents, known)
        )
        conditions = self.conditions if len(position) == len(self.conditions) else list(position)
        return replace(self, conditions=conditions, sides=Sides(holds, is_known))

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def lengths(self) -> Ints:
        return _lengths(self.antecedents)

    def antecedent(self, rule: int) -> list[Condition]:
        return [self.conditions[at] for at in self.antecedents[rule].tolist() if at >= 0]

    def take(self, rules: Array | slice) -> "Conjunctions":
        antecedents = self.antecedents[rules] if isinstance(rules, slice) else self.antecedents.take(rules, axis=0)
        return Conjunctions(self.conditions, antecedents, self.classes[rules], self.sides)

    def compact(self) -> "Conjunctions":
        """Without the conditions and the padding that no rule uses."""
        if self.sides:
            return self
        used = np.zeros(len(self.conditions) + 1, np.bool_)
        used[self.antecedents] = True
        kept = np.flatnonzero(used[:-1])
        renumbered = np.full(len(used), -1, np.int32)
        renumbered[kept] = np.arange(len(kept))
        antecedents = renumbered[self.antecedents[:, : self.lengths.max(initial=1)]]
        conditions = (
            self.conditions if len(kept) == len(self.conditions) else [self.conditions[at] for at in kept.tolist()]
        )
        return Conjunctions(conditions, np.ascontiguousarray(antecedents), self.classes)

    def scan(
        self, sample: PatientSet, runner: Runner, prepare: Callable[[PatientSet, Words], Callable[[slice], object]]
    ) -> None:
        """Run `prepare(sample, bitsets)(slice of rules)` over all rules, adding up over parts of the sample where a
        large tree's thresholds would not fit in memory at once."""
        size = len(self.conditions) * sample.everyone.nbytes
        for part in sample.parts(1 + size // _BITSET_BYTES):
            runner.in_slices(prepare(part, part.bitsets(self.conditions, runner)), len(self))

    def count(self, sample: PatientSet, runner: Runner, within: Flags | None = None) -> tuple[Ints, Ints]:
        """For each rule, its events and all the rows that it covers."""
        if self.sides:
            return self._joined(self.sides.holds).covered(sample, runner, within), self._joined(
                self.sides.is_known
            ).covered(sample, runner, within)
        events, covered = np.zeros(len(self), np.int64), np.zeros(len(self), np.int64)

        def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
            start = part.everyone if within is None else part.bitset(within)
            return lambda at: _count(
                self.antecedents[at], bits, start, self.classes[at], part.offsets, events[at], covered[at]
            )

        self.scan(sample, runner, prepare)
        return events, covered

    def covered(self, sample: PatientSet, runner: Runner, within: Flags | None = None) -> Ints:
        """The rows that meet each antecedent, whatever it predicts."""
        return Conjunctions(self.conditions, self.antecedents, np.zeros_like(self.classes)).count(
            sample, runner, within
        )[1]

    def counts(self, sample: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        events, covered = self.count(sample, runner, within)
        if not self.sides:
            return Counts.of_classes(events, covered, self.classes, sample.sizes_within(within))
        present, index = np.unique(self.classes, return_inverse=True)
        everyone = replace(self, antecedents=np.full((len(present), 1), -1, np.int32), classes=present)
        all_events, rows = everyone.count(sample, runner, within)
        return Counts.of_margins(events, covered, all_events[index], rows[index])

    def _joined(self, by_class: Codes) -> "Conjunctions":
        # As unsigned numbers, the padding sorts last.
        both = np.sort(np.hstack([self.antecedents, by_class[self.classes]]).view(np.uint32), axis=1)
        return Conjunctions(self.conditions, both.view(np.int32), np.zeros_like(self.classes))

    def total(self, sample: PatientSet, runner: Runner, weights: Floats) -> Floats:
        if self.sides:
            return self._joined(self.sides.is_known).total(sample, runner, weights)
        totals = np.zeros(len(self))

        def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
            by_slot = part.by_slot(weights)
            return lambda at: _total(self.antecedents[at], bits, part.everyone, by_slot, totals[at])

        self.scan(sample, runner, prepare)
        return totals


def _matrix(rows: Sequence[Sequence[int]], least_width: int = 1) -> Codes:
    matrix = np.full((len(rows), max(least_width, *map(len, rows), 0)), -1, np.int32)
    for padded, row in zip(matrix, rows, strict=True):
        padded[: len(row)] = sorted(row)
    return matrix


@kernel
def _lengths(antecedents: Codes) -> Ints:
    lengths = np.zeros(len(antecedents), np.int64)
    for rule in range(len(antecedents)):
        for position in range(antecedents.shape[1]):
            lengths[rule] += antecedents[rule, position] >= 0
    return lengths


@lean
def find_cover(antecedents: Codes, rule: int, bits: Words, start: Words, cover: Words) -> bool:
    """Put the rule's rows in `cover`. False if it holds them already, from the rule before."""
    repeated = rule > 0
    for position in range(antecedents.shape[1]):
        repeated = repeated and antecedents[rule, position] == antecedents[rule - 1, position]
    if repeated:
        return False
    # Two conditions a pass. A lone one is paired with itself.
    position = 0
    while position < antecedents.shape[1] and antecedents[rule, position] >= 0:
        first = antecedents[rule, position]
        second = max(first, antecedents[rule, min(position + 1, antecedents.shape[1] - 1)])
        if position:
            for word in range(len(cover)):
                cover[word] &= bits[np.uint32(first), word] & bits[np.uint32(second), word]
        else:
            for word in range(len(cover)):
                cover[word] = start[word] & bits[np.uint32(first), word] & bits[np.uint32(second), word]
        position += 2
    for word in range(0 if position else len(cover)):
        cover[word] = start[word]
    return True


@inlined
def count_bits(words: Words, start: int, stop: int) -> int:
    count = 0
    for word in range(np.uint64(start), np.uint64(stop)):
        count += popcount(words[word])
    return count


@kernel
def _count(
    antecedents: Codes, bits: Words, start: Words, classes: Codes, offsets: Ints, events: Ints, covered: Ints
) -> None:
    cover, by_class, size = np.empty(len(start), np.uint64), np.zeros(len(offsets) - 1, np.int64), 0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, start, cover):
            size = 0
            for label in range(len(by_class)):
                by_class[label] = count_bits(cover, offsets[label], offsets[label + 1])
                size += by_class[label]
        events[rule] += by_class[classes[rule]]
        covered[rule] += size


@kernel
def _total(antecedents: Codes, bits: Words, start: Words, weights: Floats, totals: Floats) -> None:
    cover, total = np.empty(len(start), np.uint64), 0.0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, start, cover):
            total = 0.0
            for word in range(len(cover)):
                remaining, subtotal = cover[word], 0.0
                while remaining:
                    subtotal += weights[np.uint64(64 * word + lowest_bit(remaining))]
                    remaining &= remaining - np.uint64(1)
                total += subtotal
        totals[rule] += total
