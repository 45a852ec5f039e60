"""Sums over each rule's patients, beyond plain counts: of a weight, of many weights at once, and by cell."""

from collections.abc import Callable

import numpy as np

from cardiorules.rules.bitsets import count_bits, find_cover, list_slots
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, Words
from cardiorules.runtime.compiled import kernel, lowest_bit
from cardiorules.runtime.runner import Runner

MANY = 64
"""How many weights `totals_of_many` sums at once."""
_WORDS_A_BLOCK = 32
"""The weights of so many words of patients stay in the cache."""
_FEWEST_TO_BAND = 20_000
_BANDS_A_MEAN = 100
_MOST_BANDS = 2000
_FEWEST_IN_A_BAND = 128


class WeightedPatients:
    """Patients with a weight each, laid out so that summing it over a rule costs little more than counting.

    In a large cohort, patients whose weights differ by less than a hundredth of the mean form a band, and count at
    the band's mean. That moves a rule's sum by a few parts in 10,000 at most. All others are summed one by one.

    Args:
        patients: The patients.
        weights: By table row. None is negative.
        may_band: Off for weights that few rules will be summed with, since bands need bitsets of their own.
    """

    def __init__(self, patients: PatientSet, weights: Floats, may_band: bool = True) -> None:
        self.weights = weights
        self._patients = patients
        self._band_means = np.empty(0)
        own = weights[patients.rows]
        if not may_band or patients.size < _FEWEST_TO_BAND or not own.any():
            return

        bands = np.minimum(own * (_BANDS_A_MEAN / own.mean()), _MOST_BANDS).astype(np.int32)
        sizes = np.bincount(bands, minlength=_MOST_BANDS + 1)
        is_full = sizes >= _FEWEST_IN_A_BAND
        is_full[_MOST_BANDS] = False
        self._band_means = np.bincount(bands, own, len(sizes))[is_full] / sizes[is_full]

        # Each full band is a class, and all the rest are the last class.
        class_of_band = np.where(is_full, np.cumsum(is_full) - 1, len(self._band_means))
        labels = np.full(patients.table.rows, -1, np.int32)
        labels[patients.rows] = class_of_band[bands]
        self._patients = PatientSet(patients.table, labels, len(self._band_means) + 1)

    def total(self, rules: Conjunctions, runner: Runner, within: Flags | None = None) -> Floats:
        """For each rule, the sum of its patients' weights, or of those whose table rows `within` flags."""
        totals = np.zeros(len(rules))

        def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
            counted = part.everyone if within is None else part.bitset(within)
            first_single = 64 * part.offsets[len(self._band_means)]
            singles = self.weights.take(part.slots[first_single:], mode="clip")
            return lambda chosen: _add_weights(
                rules.antecedents[chosen], bits, counted, part.offsets, self._band_means, singles, totals[chosen]
            )

        rules.scan(self._patients, runner, prepare)
        return totals


def known_rules(rules: Conjunctions, patients: PatientSet) -> tuple[Conjunctions, Codes]:
    """Rules that cover these rules' known patients, and for each of these rules the position of its own."""
    unknowns = Unknowns.of(rules.conditions, patients.table)
    if not unknowns:
        return Conjunctions([], np.full((1, 1), -1, np.int32), np.zeros(1, np.int32)), np.zeros(len(rules), np.int32)
    sets = unknowns.sets_of(rules.antecedents, np.zeros_like(rules.classes))
    return Conjunctions(unknowns.conditions, sets.columns, sets.classes), sets.of_rule


def counts_by_cell(
    rules: Conjunctions, patients: PatientSet, cells_of: Callable[[PatientSet], Codes], cell_count: int
) -> Codes:
    """By rule and cell: the number of covered patients, on the calling thread.

    Args:
        rules: The rules.
        patients: The patients to count.
        cells_of: For the patients or a part of them, gives each slot's cell, or -1 if it does not count.
        cell_count: The number of cells.
    """
    # The spare last column takes the cell -1.
    counts = np.zeros((len(rules), cell_count + 1), np.int32)

    def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
        by_slot = cells_of(part)
        return lambda chosen: _add_to_cells(rules.antecedents[chosen], bits, part.everyone, by_slot, counts[chosen])

    rules.scan(patients, Runner(), prepare)
    return counts[:, :-1]


@kernel
def _add_weights(
    antecedents: Codes, bits: Words, within: Words, offsets: Ints, band_means: Floats, singles: Floats, totals: Floats
) -> None:
    """The kernel of `WeightedPatients.total`. `singles` has the weight of each slot after the bands."""
    cover = np.empty(len(within), np.uint64)
    first_single = offsets[len(band_means)]
    total = 0.0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, within, cover):
            total = 0.0
            for band in range(len(band_means)):
                total += band_means[band] * count_bits(cover, offsets[band], offsets[band + 1])
            for word in range(len(cover) - first_single):
                remaining = cover[np.uint64(first_single + word)]
                subtotal = 0.0
                while remaining:
                    subtotal += singles[np.uint64(64 * word + lowest_bit(remaining))]
                    remaining &= remaining - np.uint64(1)
                total += subtotal
        totals[rule] += total


@kernel
def _add_to_cells(antecedents: Codes, bits: Words, everyone: Words, cells: Codes, counts: Codes) -> None:
    cover = np.empty(len(everyone), np.uint64)
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        for word in range(len(cover)):
            remaining = cover[word]
            while remaining:
                counts[rule, cells[np.uint64(64 * word + lowest_bit(remaining))]] += 1
                remaining &= remaining - np.uint64(1)


def totals_of_many(antecedents: Codes, bits: Words, everyone: Words, weights: Array) -> Floats:
    """By rule and column of `weights`, which has a row for each slot: the sum over the covered patients.

    `weights` are single floats in `MANY` columns. Those are twice as quick to add, and exact enough within a block.
    """
    totals = np.zeros((len(antecedents), MANY))
    for start in range(0, len(everyone), _WORDS_A_BLOCK):
        block = slice(start, start + _WORDS_A_BLOCK)
        own_weights = weights[64 * block.start : 64 * block.stop].ravel()
        _add_many(antecedents, np.ascontiguousarray(bits[:, block]), everyone[block], own_weights, totals)
    return totals


@kernel
def _add_many(antecedents: Codes, bits: Words, everyone: Words, weights: Array, totals: Floats) -> None:
    """The kernel of `totals_of_many`, for one block. `weights` is flat."""
    sums = np.empty(MANY, np.float32)
    cover = np.empty(len(everyone), np.uint64)
    slots = np.empty(64 * len(everyone) + 4, np.uint32)
    width = np.uint64(MANY)
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        count = list_slots(cover, slots)
        for column in range(width):
            sums[column] = 0
        # Four patients at a time spare most of the writing.
        for position in range(0, count - 3, 4):
            a = width * slots[position]
            b = width * slots[position + 1]
            c = width * slots[position + 2]
            d = width * slots[position + 3]
            for column in range(width):
                sums[column] += weights[a + column] + weights[b + column] + weights[c + column] + weights[d + column]
        for position in range(count - count % 4, count):
            for column in range(width):
                sums[column] += weights[width * slots[position] + column]
        for column in range(width):
            totals[rule, column] += sums[column]
