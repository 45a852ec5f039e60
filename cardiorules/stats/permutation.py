"""Westfall and Young's single-step correction: how often a shuffled outcome gives any rule as good."""

from collections.abc import Sequence

import numpy as np

from cardiorules.rules.covers import Conjunctions, count_bits, find_cover
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words, shuffled_order
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import log_p_value

_SHUFFLED_WORDS = 2**20


def smallest_log_p(
    family: Conjunctions, sample: PatientSet, targets: Sequence[int], shuffles: int, seed: int, runner: Runner
) -> Floats:
    """For each shuffle of the classes, the smallest ln p of any rule in the family."""
    bits, used = sample.bitsets(family.conditions, runner), np.flatnonzero(sample.slots >= 0)
    labels, words = sample.labels[sample.slots[used]], len(sample.everyone)
    batch = int(np.clip(_SHUFFLED_WORDS // (words * len(targets)), 1, 256))
    slot_of = np.zeros(len(sample.sizes), np.int32)
    slot_of[list(targets)] = np.arange(len(targets))

    def run(first: int) -> Floats:
        count = min(batch, shuffles - first)
        outcomes, dealt = np.empty((len(targets), words, count), np.uint64), np.full(len(sample.slots), -1, np.int32)
        for shuffle in range(count):
            dealt[used] = labels[shuffled_order(len(used), seed, stream=-1 - first - shuffle)]
            for slot, label in enumerate(targets):
                outcomes[slot, :, shuffle] = np.packbits(dealt == label, bitorder="little").view(np.uint64)
        sizes = sample.sizes[list(targets)]
        return _smallest(family.antecedents, slot_of[family.classes], bits, sample.everyone, outcomes, sizes)

    return np.concatenate(runner.map(run, range(0, shuffles, batch)))


@kernel
def _smallest(antecedents: Codes, slots: Codes, bits: Words, everyone: Words, outcomes: Words, sizes: Ints) -> Floats:
    shuffles, rows = outcomes.shape[2], count_bits(everyone, 0, len(everyone))
    smallest, events, cover = np.zeros(shuffles), np.empty(shuffles, np.int64), np.empty(len(everyone), np.uint64)
    # By class and cover size: the most events known to be too few to lower any shuffle's minimum.
    harmless = np.zeros((len(sizes), rows + 1), np.int32)
    weakest, covered = 0.0, 0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, everyone, cover):
            covered = count_bits(cover, 0, len(cover))
        slot = np.uint64(slots[rule])
        for shuffle in range(shuffles):
            events[shuffle] = 0
        for word in range(len(cover)):
            mask = cover[word]
            if mask:
                for shuffle in range(shuffles):
                    events[shuffle] += popcount(mask & outcomes[slot, word, shuffle])
        for shuffle in range(shuffles):
            if events[shuffle] > harmless[slot, covered]:
                hits, misses = float(events[shuffle]), float(covered - events[shuffle])
                log_p = log_p_value(hits, misses, sizes[slot] - hits, rows - sizes[slot] - misses)
                if log_p >= weakest:
                    harmless[slot, covered] = events[shuffle]
                elif log_p < smallest[shuffle]:
                    smallest[shuffle], weakest = log_p, log_p
                    for other in smallest:
                        weakest = max(weakest, other)
    return smallest
