"""For each patient, sums over the rules that the patient meets.

Rules that differ only in their last condition are taken together. Eight of those conditions make a byte for each
patient, and a table gives the sum for each of the 256 bytes. So a patient who meets the shared conditions costs one
look-up for eight rules, and any other patient costs nothing.
"""

import numpy as np

from cardiorules.rules.bitsets import find_cover, list_slots
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Array, Codes, Floats, Ints, Words, group_rows
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner

_MOST_WORDS_A_PART = 256
"""Patients are taken in parts, so that their sums stay in the cache."""
_MOST_FLAGS_A_PART = 2**25


def sums_by_patient(rules: Conjunctions, weights: Floats, patients: PatientSet, runner: Runner) -> Floats:
    """By patient, in the order of `patients.rows`, and by column of `weights`, which has a row for each rule."""
    bits = patients.bitsets(rules.conditions, runner)
    # A rule without conditions gets one that everyone meets, numbered after the others.
    last_places = np.arange(len(rules)), np.maximum(rules.lengths - 1, 0)
    lasts = np.where(rules.lengths > 0, rules.antecedents[last_places], len(bits))
    stems = rules.antecedents.copy()
    stems[last_places] = -1
    stem_of_rule, _ = group_rows(*stems.T)
    in_order = np.argsort(stem_of_rule.astype(np.int64) * (len(bits) + 1) + lasts)
    chosen_by_column = [in_order[column[in_order] != 0] for column in weights.T]
    by_column = [
        (stems[chosen], lasts[chosen], weights[chosen, column]) for column, chosen in enumerate(chosen_by_column)
    ]

    def sum_part(words: slice) -> Floats:
        everyone = patients.everyone[words]
        own_bits = np.vstack([bits[:, words], everyone])
        meets = np.unpackbits(own_bits.view(np.uint8), axis=1, bitorder="little")
        condition_bytes = np.packbits(meets, axis=0, bitorder="little")
        sums = np.zeros((weights.shape[1], 64 * len(everyone)))
        for column, (own_stems, own_lasts, own_weights) in enumerate(by_column):
            _add_weights(own_stems, own_lasts, own_weights, own_bits, everyone, condition_bytes, sums[column])
        return sums

    size = int(np.clip(_MOST_FLAGS_A_PART // (64 * len(bits) + 64), 1, _MOST_WORDS_A_PART))
    parts = [slice(start, start + size) for start in range(0, max(len(patients.everyone), 1), size)]
    by_slot = np.hstack(runner.map(sum_part, parts)).T
    is_patient = patients.slots >= 0
    return np.asarray(by_slot[is_patient][np.argsort(patients.slots[is_patient])])


@kernel
def _add_weights(
    stems: Codes, lasts: Ints, weights: Floats, bits: Words, everyone: Words, condition_bytes: Array, sums: Floats
) -> None:
    """Add each rule's weight to the `sums` of its patients. Rules come by stem, and then by their last condition."""
    cover = np.empty(len(everyone), np.uint64)
    slots = np.empty(len(sums) + 4, np.uint32)
    weight_of_bit = np.zeros(8)
    sum_of_byte = np.zeros(256)
    covered = 0
    for rule in range(len(stems)):
        if find_cover(stems, rule, bits, everyone, cover):
            covered = list_slots(cover, slots)
        weight_of_bit[lasts[rule] & 7] += weights[rule]
        if _shares_a_byte_with_the_next(stems, lasts, rule):
            continue

        for bit in range(8):
            for lower in range(np.uint64(1 << bit)):
                sum_of_byte[lower + np.uint64(1 << bit)] = sum_of_byte[lower] + weight_of_bit[bit]
            weight_of_bit[bit] = 0.0
        byte_of_slot = condition_bytes[lasts[rule] >> 3]
        for position in range(covered):
            slot = slots[position]
            sums[slot] += sum_of_byte[byte_of_slot[slot]]


@inlined
def _shares_a_byte_with_the_next(stems: Codes, lasts: Ints, rule: int) -> bool:
    if rule + 1 == len(stems):
        return False
    is_shared = lasts[rule] >> 3 == lasts[rule + 1] >> 3
    for position in range(stems.shape[1]):
        is_shared &= stems[rule, position] == stems[rule + 1, position]
    return bool(is_shared)
