"""Westfall and Young's single-step correction: how often a shuffled outcome gives any rule as good."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.rules.bitsets import count_bits, find_cover
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet, pack_bits
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words, shuffled_order
from cardiorules.runtime.compiled import inlined, kernel, popcount
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import log_p_value

_SHUFFLED_WORDS = 2**20
"""The most words that the shuffled outcomes of one batch may take."""
_LARGEST_BATCH = 256


class _RulesWithUnknowns(NamedTuple):
    """The rules that leave some patients out, ordered so that those with the same known patients are together."""

    antecedents: Codes
    known_columns: Codes
    """By rule: a padded row of positions in `known_bits`."""
    targets: Codes
    known_bits: Words
    """By column with gaps: the bitset of the patients in whom it is known."""


def smallest_log_p(
    family: Conjunctions, patients: PatientSet, targets: Sequence[int], shuffles: int, seed: int, runner: Runner
) -> Floats:
    """For each shuffle of the patients' classes, the smallest ln p of any rule in the family.

    A shuffle changes no rule's cover, so each cover is found once for a whole batch of shuffles. In every shuffle,
    each rule is tested among its own known patients.

    Args:
        family: Every rule that the search could have kept, whatever the outcome.
        patients: The patients whose classes are shuffled.
        targets: The classes that the rules predict.
        shuffles: The number of shuffles.
        seed: Decides the shuffles.
        runner: Shares out the batches.
    """
    bits = patients.bitsets(family.conditions, runner)
    words = len(patients.everyone)
    occupied = np.flatnonzero(patients.slots >= 0)
    labels = patients.labels[patients.slots[occupied]]

    target_sizes = patients.sizes[list(targets)]
    target_of_class = np.zeros(len(patients.sizes), np.int32)
    target_of_class[list(targets)] = np.arange(len(targets))
    complete, with_unknowns = _split_by_unknowns(family, target_of_class, patients, runner)
    target_of_rule = target_of_class[complete.classes]
    batch_size = int(np.clip(_SHUFFLED_WORDS // (words * len(targets)), 1, _LARGEST_BATCH))

    def run_batch(first: int) -> Floats:
        count = min(batch_size, shuffles - first)
        outcomes = np.empty((len(targets), words, count), np.uint64)
        label_of_slot = np.full(len(patients.slots), -1, np.int32)
        for shuffle in range(count):
            order = shuffled_order(len(occupied), seed, stream=-1 - first - shuffle)
            label_of_slot[occupied] = labels[order]
            for target, label in enumerate(targets):
                outcomes[target, :, shuffle] = pack_bits(label_of_slot == label)
        everyone = patients.everyone
        smallest = _smallest_in_batch(complete.antecedents, target_of_rule, bits, everyone, outcomes, target_sizes)
        if with_unknowns is not None:
            _lower_among_known(with_unknowns, bits, everyone, outcomes, smallest)
        return smallest

    return np.concatenate(runner.map(run_batch, range(0, shuffles, batch_size)))


def _split_by_unknowns(
    family: Conjunctions, target_of_class: Codes, patients: PatientSet, runner: Runner
) -> tuple[Conjunctions, _RulesWithUnknowns | None]:
    """The rules whose columns are known in everyone, and the rest."""
    unknowns = Unknowns.of(family.conditions, patients.table)
    if not unknowns:
        return family, None
    sets = unknowns.sets_of(family.antecedents, family.classes)
    is_complete = sets.columns[sets.of_rule, 0] < 0
    rest = np.flatnonzero(~is_complete)
    rest = rest[np.argsort(sets.of_rule[rest], kind="stable")]
    with_unknowns = _RulesWithUnknowns(
        antecedents=family.antecedents[rest],
        known_columns=sets.columns[sets.of_rule[rest]],
        targets=target_of_class[family.classes[rest]],
        known_bits=patients.bitsets(unknowns.conditions, runner),
    )
    return family.take(np.flatnonzero(is_complete)), with_unknowns


@kernel
def _smallest_in_batch(
    antecedents: Codes, target_of_rule: Codes, bits: Words, everyone: Words, outcomes: Words, target_sizes: Ints
) -> Floats:
    """The smallest ln p of any rule in each shuffle. `outcomes` has the shuffled bitsets by target, word and shuffle.

    Fisher's test is costly, and most results lower no shuffle's minimum. For one target and size of cover, p falls
    as the events rise. So once some number of events has proved too few, no number up to it is tested again.
    """
    shuffles = outcomes.shape[2]
    rows = count_bits(everyone, 0, len(everyone))
    smallest = np.zeros(shuffles)
    weakest = 0.0  # The largest value in `smallest`.
    too_few = np.zeros((len(target_sizes), rows + 1), np.int32)  # By target and size of cover.

    events = np.empty(shuffles, np.int64)
    cover = np.empty(len(everyone), np.uint64)
    covered = 0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, everyone, cover):
            covered = count_bits(cover, 0, len(cover))
        target = np.uint64(target_of_rule[rule])
        _count_events(cover, outcomes, target, events)

        for shuffle in range(shuffles):
            if events[shuffle] <= too_few[target, covered]:
                continue
            n11 = float(events[shuffle])
            n10 = float(covered - events[shuffle])
            n01 = target_sizes[target] - n11
            n00 = rows - target_sizes[target] - n10
            log_p = log_p_value(n11, n10, n01, n00)
            if log_p >= weakest:
                too_few[target, covered] = events[shuffle]
            elif log_p < smallest[shuffle]:
                smallest[shuffle] = log_p
                weakest = log_p
                for minimum in smallest:
                    weakest = max(weakest, minimum)
    return smallest


@kernel
def _lower_among_known(
    rules: _RulesWithUnknowns, bits: Words, everyone: Words, outcomes: Words, smallest: Floats
) -> None:
    """Lower each shuffle's `smallest` ln p to that of any of these rules. The rest is as for `_smallest_in_batch`.

    The events among a rule's known patients differ from shuffle to shuffle, so no result carries over to another.
    Instead, a bound spares most of the exact tests: ln p >= -chi-square - ln(4 m) / 2, where m is the smaller of the
    covered and the uncovered. It follows from Stirling's bounds on the tail's first term, and G^2 / 2 <= chi-square.
    """
    shuffles = outcomes.shape[2]
    events = np.empty(shuffles, np.int64)
    known_events = np.empty(shuffles, np.int64)
    cover = np.empty(len(everyone), np.uint64)
    known = np.empty(len(everyone), np.uint64)
    for rule in range(len(rules.antecedents)):
        target = np.uint64(rules.targets[rule])
        has_other_known = find_cover(rules.known_columns, rule, rules.known_bits, everyone, known)
        if has_other_known or rules.targets[rule] != rules.targets[rule - 1]:
            _count_events(known, outcomes, target, known_events)
        find_cover(rules.antecedents, rule, bits, everyone, cover)
        rows = float(count_bits(known, 0, len(known)))
        covered = float(count_bits(cover, 0, len(cover)))
        if covered == 0 or covered == rows:
            continue
        _count_events(cover, outcomes, target, events)

        slack = math.log(4 * min(covered, rows - covered)) / 2
        spread = covered * (rows - covered) / rows
        for shuffle in range(shuffles):
            n11 = float(events[shuffle])
            all_events = float(known_events[shuffle])
            # Chi-square is excess^2 / (spread x events x non-events). Too few events count as no excess.
            excess = max(n11 * rows - covered * all_events, 0.0)
            needed_chi_square = -smallest[shuffle] - slack
            if excess * excess <= needed_chi_square * spread * all_events * (rows - all_events):
                continue
            n10 = covered - n11
            log_p = log_p_value(n11, n10, all_events - n11, rows - all_events - n10)
            smallest[shuffle] = min(smallest[shuffle], log_p)


@inlined
def _count_events(cover: Words, outcomes: Words, target: np.uint64, events: Ints) -> None:
    """Write to `events` how many of the covered patients have the target class in each shuffle."""
    for shuffle in range(len(events)):
        events[shuffle] = 0
    for word in range(len(cover)):
        mask = cover[word]
        if mask:
            for shuffle in range(len(events)):
                events[shuffle] += popcount(mask & outcomes[target, word, shuffle])
