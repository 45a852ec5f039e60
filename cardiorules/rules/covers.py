"""Rules as conjunctions of conditions, and the counts and sums over the patients whom they cover."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from cardiorules.rules.bitsets import add_counts, add_totals
from cardiorules.rules.conditions import Condition, reading_order
from cardiorules.rules.counts import Counts
from cardiorules.rules.padding import padded_matrix, row_lengths, sort_padding_last
from cardiorules.rules.patient_set import PatientSet, pack_bits
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table

_BINARY_PLACES = 32
_BITSET_BYTES = 256 * 2**20
"""The most memory that the bitsets of one scan may take at a time."""

PrepareScan = Callable[[PatientSet, Words], Callable[[slice], object]]
"""Given some patients and the bitset of each condition among them, returns the work to do on a slice of the rules."""


class Covers(Protocol):
    """Anything that can count and sum over the patients of each of a miner's rules."""

    def count(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> tuple[Ints, Ints]:
        """For each rule, the covered patients who have what it predicts; and all of its covered patients."""

    def counts(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        """The four counts of each rule among its known patients, or those of them whose table rows `within` flags."""

    def total(self, patients: PatientSet, runner: Runner, weights: Floats) -> Floats:
        """For each rule, the sum over its covered patients of `weights`, which has a value for each table row."""


class Sides(NamedTuple):
    """The consequents of rules that predict conditions instead of a class of the outcome.

    Such a rule's class is the number of its consequent. Both matrices have a padded row of positions of conditions
    for each consequent.
    """

    holds: Codes
    """The conditions that make up the consequent."""
    is_known: Codes
    """The conditions that its columns are not missing. Patients who fail them count neither for nor against a rule."""


@dataclass(frozen=True)
class Conjunctions:
    """Rules without their counts. Their covers are found on bitsets, which works for the rules of any miner."""

    conditions: Sequence[Condition]
    """The conditions that the rules refer to by position."""
    antecedents: Codes
    """A row for each rule: ascending positions in `conditions`, padded with -1."""
    classes: Codes
    """The class that each rule predicts or, with `sides`, the number of its consequent."""
    sides: Sides | None = None

    @classmethod
    def of(cls, antecedents: Sequence[Sequence[Condition]], classes: Sequence[int], table: Table) -> "Conjunctions":
        """Rules from each one's conditions and class. The conditions are numbered in the table's reading order."""
        distinct = {condition for antecedent in antecedents for condition in antecedent}
        conditions = sorted(distinct, key=reading_order(table))
        position_of = {condition: position for position, condition in enumerate(conditions)}
        rows = [[position_of[condition] for condition in antecedent] for antecedent in antecedents]
        return cls.numbered(conditions, rows, classes)

    @classmethod
    def numbered(
        cls, conditions: Sequence[Condition], rows: Sequence[Sequence[int]], classes: Sequence[int]
    ) -> "Conjunctions":
        """Rules from each one's class and row of positions in `conditions`, which may be in any order."""
        return cls(conditions, padded_matrix(rows), np.array(classes, np.int32))

    def predicting(self, consequents: Sequence[Sequence[Condition]], table: Table) -> "Conjunctions":
        """The same rules, with each class standing for a consequent.

        Args:
            consequents: The conditions that each class stands for.
            table: The table that tells which of their columns have gaps.
        """
        columns = {condition.column for consequent in consequents for condition in consequent}
        with_gaps = {name for name in columns if table.has_gaps(name)}
        known = [
            {Condition.known(condition.column) for condition in consequent if condition.column in with_gaps}
            for consequent in consequents
        ]
        position_of = {condition: position for position, condition in enumerate(self.conditions)}

        def as_matrix(groups: Sequence[Collection[Condition]]) -> Codes:
            rows = [[position_of.setdefault(condition, len(position_of)) for condition in group] for group in groups]
            return padded_matrix(rows, least_width=0)

        sides = Sides(holds=as_matrix(consequents), is_known=as_matrix(known))
        return replace(self, conditions=list(position_of), sides=sides)

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def lengths(self) -> Ints:
        """The number of conditions in each antecedent."""
        return row_lengths(self.antecedents)

    def antecedent(self, rule: int) -> list[Condition]:
        """The conditions of the rule at this position."""
        return [self.conditions[position] for position in self.antecedents[rule].tolist() if position >= 0]

    def take(self, rules: Array | slice) -> "Conjunctions":
        """The rules at these positions. An array must hold positions, not flags."""
        antecedents = self.antecedents[rules] if isinstance(rules, slice) else self.antecedents.take(rules, axis=0)
        return Conjunctions(self.conditions, antecedents, self.classes[rules], self.sides)

    def compact(self) -> "Conjunctions":
        """The same rules without the conditions and the padding that none of them uses."""
        if self.sides is not None:
            return self
        # `is_used` and `new_position` have a spare last element, which the padding's -1 indexes.
        is_used = np.zeros(len(self.conditions) + 1, np.bool_)
        is_used[self.antecedents] = True
        kept = np.flatnonzero(is_used[:-1])
        new_position = np.full(len(is_used), -1, np.int32)
        new_position[kept] = np.arange(len(kept))

        width = self.lengths.max(initial=1)
        antecedents = np.ascontiguousarray(new_position[self.antecedents[:, :width]])
        conditions = self.conditions
        if len(kept) < len(conditions):
            conditions = [conditions[position] for position in kept.tolist()]
        return Conjunctions(conditions, antecedents, self.classes)

    def scan(self, patients: PatientSet, runner: Runner, prepare: PrepareScan) -> None:
        """Do some work on every rule, given the bitsets of the conditions.

        The thresholds of a large tree can have more bitsets than fit in memory. The patients are then taken in
        parts and each rule is visited once for each part, so the work must add to its results, not set them.

        Args:
            patients: The patients to look at.
            runner: Shares out the slices of rules.
            prepare: Called once for each part of the patients.
        """
        bitset_bytes = len(self.conditions) * patients.everyone.nbytes
        for part in patients.parts(1 + bitset_bytes // _BITSET_BYTES):
            bits = part.bitsets(self.conditions, runner)
            runner.in_slices(prepare(part, bits), len(self))

    def count(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> tuple[Ints, Ints]:
        """Count each rule's patients, or only those whose table rows `within` flags.

        Returns:
            For each rule, the covered patients who have what it predicts; and all of its covered patients.
        """
        if self.sides is not None:
            events = self._joined(self.sides.holds).covered(patients, runner, within)
            covered = self._joined(self.sides.is_known).covered(patients, runner, within)
            return events, covered

        events = np.zeros(len(self), np.int64)
        covered = np.zeros(len(self), np.int64)

        def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
            counted = part.everyone if within is None else part.bitset(within)
            return lambda rules: add_counts(
                self.antecedents[rules], bits, counted, self.classes[rules], part.offsets, events[rules], covered[rules]
            )

        self.scan(patients, runner, prepare)
        return events, covered

    def covered(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> Ints:
        """How many patients meet each antecedent, whatever the rule predicts. `within` is as for `count`."""
        antecedents_alone = Conjunctions(self.conditions, self.antecedents, np.zeros_like(self.classes))
        _, covered = antecedents_alone.count(patients, runner, within)
        return covered

    def counts(self, patients: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        """The four counts of each rule among its known patients, or those of them whose table rows `within` flags."""
        events, covered = self.count(patients, runner, within)
        return Counts.of_margins(events, covered, *self.margins(patients, runner, within))

    def margins(
        self, patients: PatientSet, runner: Runner, within: Flags | None = None, unknowns: Unknowns | None = None
    ) -> tuple[Ints, Ints]:
        """Count each rule's known patients: those in whom all of its columns are known, whether covered or not.

        Args:
            patients: The patients to count.
            runner: Shares out the counting.
            within: By table row: whether it counts. By default, all do.
            unknowns: Those of `conditions`, if the caller has them already.

        Returns:
            For each rule, the known patients who have what it predicts; and all of its known patients.
        """
        if unknowns is None:
            unknowns = Unknowns.of(self.conditions, patients.table)
        if self.sides is None and not unknowns:
            class_sizes = patients.sizes_within(within)
            return class_sizes[self.classes], np.broadcast_to(class_sizes.sum(), len(self))

        # The margins are the counts of a rule that predicts the same from nothing but the columns being known.
        sets = unknowns.sets_of(self.antecedents, self.classes)
        if self.sides is None:
            baselines = Conjunctions(unknowns.conditions, sets.columns, sets.classes)
        else:
            positions = np.where(sets.columns >= 0, sets.columns + len(self.conditions), sets.columns)
            baselines = Conjunctions([*self.conditions, *unknowns.conditions], positions, sets.classes, self.sides)
        events, known = baselines.count(patients, runner.quiet(), within)
        return events[sets.of_rule], known[sets.of_rule]

    def total(self, patients: PatientSet, runner: Runner, weights: Floats) -> Floats:
        """For each rule, the sum over its covered patients of `weights`, which has a value for each table row.

        Each weight must be from 0 to 1, and is rounded to ten decimals or so.
        """
        if self.sides is not None:
            return self._joined(self.sides.is_known).total(patients, runner, weights)

        totals = np.zeros(len(self))

        def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
            digits = _binary_digits(part.by_slot(weights))
            return lambda rules: add_totals(self.antecedents[rules], bits, part.everyone, *digits, totals[rules])

        self.scan(patients, runner, prepare)
        return totals

    def _joined(self, side: Codes) -> "Conjunctions":
        """Each antecedent together with its consequent's row of `side`, as rules that all have class 0."""
        antecedents = sort_padding_last(np.hstack([self.antecedents, side[self.classes]]))
        return Conjunctions(self.conditions, antecedents, np.zeros_like(self.classes))


def _binary_digits(by_slot: Floats) -> tuple[Words, Floats]:
    """Weights from 0 to 1 in binary: for each digit that any has, the bitset of those that do, and its worth."""
    numbers = np.rint(by_slot * 2.0**_BINARY_PLACES).astype(np.int64)
    in_use = int(np.bitwise_or.reduce(numbers))
    digits = [digit for digit in range(_BINARY_PLACES + 1) if in_use >> digit & 1]
    planes = np.empty((len(digits), len(by_slot) // 64), np.uint64)
    for plane, digit in zip(planes, digits, strict=True):
        plane[:] = pack_bits(numbers & (1 << digit) != 0)
    return planes, 2.0 ** (np.array(digits) - _BINARY_PLACES)
