"""Westfall and Young's single-step correction: how often a shuffled outcome gives any rule as good."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.rules.bitsets import find_cover
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.lane_counts import LaneCounter, count_by_lane, count_in, empty_rows, lanes_above
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.totals import known_rules
from cardiorules.runtime.arrays import Codes, Floats, Words, shuffled_order
from cardiorules.runtime.compiled import LANE_WORDS, LANES, inlined, kernel, lean, lowest_bit
from cardiorules.runtime.runner import Loop, Runner
from cardiorules.stats.fisher import half_g_squared, log_p_value

_FEWEST_ROUNDS = 32
"""So that workers can share even one batch of shuffles, its rules are divided among rounds."""
_FEWEST_RULES_A_ROUND = 4096
_FEWEST_RULES_A_SLICE = 1024
_LOG_OF_TAIL_FACTOR = 5.0
"""About ln(2 pi z^2), by which -2 ln p exceeds z^2 for the p-values that shuffles reach."""


class _Rules(NamedTuple):
    """Rules of one class, ordered so that those with the same known patients are together."""

    antecedents: Codes
    known_columns: Codes
    """By rule: its columns with gaps, as a padded row of conditions that they are known."""


class _Bitsets(NamedTuple):
    conditions: Words
    known: Words
    everyone: Words


class _Round(NamedTuple):
    batch: int
    target: int
    rules: _Rules


def smallest_log_p(
    family: Conjunctions, patients: PatientSet, targets: Sequence[int], shuffles: int, seed: int, runner: Runner
) -> Floats:
    """For each shuffle of the patients' classes, the smallest ln p of any rule in the family.

    A shuffle changes no rule's cover, so each cover is found once for a batch of `LANES` shuffles. In every shuffle,
    each rule is tested among its own known patients.

    Args:
        family: Every rule that the search could have kept, whatever the outcome.
        patients: The patients whose classes are shuffled.
        targets: The classes that the rules predict.
        shuffles: The number of shuffles.
        seed: Decides the shuffles.
        runner: Shares out the work.
    """
    known, known_of_rule = known_rules(family, patients)
    bitsets = _Bitsets(
        patients.bitsets(family.conditions, runner), patients.bitsets(known.conditions, runner), patients.everyone
    )
    batches = range(0, shuffles, LANES)
    pieces = math.ceil(_FEWEST_ROUNDS / len(batches) / len(targets))
    by_target = {target: _divided(family, known, known_of_rule, target, pieces) for target in targets}
    rounds = [
        _Round(batch, target, rules)
        for batch in range(len(batches))
        for target in targets
        for rules in by_target[target]
    ]
    smallest = np.zeros((len(batches), LANES))
    latest: dict[tuple[int, int], Words] = {}

    def run_round(one: _Round, runner: Runner) -> Floats:
        first = batches[one.batch]
        count = min(LANES, shuffles - first)
        if (first, one.target) not in latest:
            latest.clear()
            latest[first, one.target] = _shuffled_events(patients, one.target, first, count, seed, runner)

        def run_slice(chosen: slice) -> Floats:
            rules = _Rules(one.rules.antecedents[chosen], one.rules.known_columns[chosen])
            # The minimums of earlier rounds spare this one most of its exact tests.
            lowered = smallest[one.batch].copy()
            _lower(lowered[:count], rules, bitsets, LaneCounter.of(latest[first, one.target]))
            return np.asarray(lowered)

        by_slice = runner.in_slices(run_slice, len(one.rules.antecedents), smallest=_FEWEST_RULES_A_SLICE)
        smallest[one.batch] = np.min(by_slice, axis=0)
        return np.array(smallest[one.batch])

    def run_rounds(numbers: range, runner: Runner) -> Floats:
        return np.array([run_round(rounds[number], runner.quiet()) for number in numbers]).reshape(-1, LANES)

    results = runner.run_loop(Loop("shuffles", run_rounds, len(rounds), about=len(family)))
    for one, result in zip(rounds, results, strict=True):
        smallest[one.batch] = np.minimum(smallest[one.batch], result)
    return smallest.ravel()[:shuffles]


def _divided(family: Conjunctions, known: Conjunctions, known_of_rule: Codes, target: int, pieces: int) -> list[_Rules]:
    """The family's rules for one class, in at most so many pieces."""
    own = np.flatnonzero(family.classes == target)
    if not len(own):
        return []
    own = own[np.argsort(known_of_rule[own], kind="stable")]
    pieces = min(pieces, math.ceil(len(own) / _FEWEST_RULES_A_ROUND))
    return [
        _Rules(family.antecedents[piece], known.antecedents[known_of_rule[piece]])
        for piece in np.array_split(own, pieces)
    ]


def _shuffled_events(patients: PatientSet, target: int, first: int, count: int, seed: int, runner: Runner) -> Words:
    """By slot, a bit for each of `count` shuffles: whether it deals the slot the target class. A clear row follows."""
    occupied = np.flatnonzero(patients.slots >= 0)
    is_event = (patients.labels[patients.slots[occupied]] == target).astype(np.uint64)
    outcomes = empty_rows(len(patients.slots) + 1)

    def fill_word(first_lane: int) -> None:
        word = np.zeros(len(occupied), np.uint64)
        for bit in range(min(64, count - first_lane)):
            order = shuffled_order(len(occupied), seed, stream=-1 - (first + first_lane + bit))
            word |= is_event.take(order) << np.uint64(bit)
        outcomes[occupied, first_lane // 64] = word

    runner.map(fill_word, range(0, count, 64))
    return outcomes


@kernel
def _lower(smallest: Floats, rules: _Rules, bitsets: _Bitsets, counter: LaneCounter) -> None:
    """Lower the `smallest` ln p of each shuffle, which is a lane of the `counter`, to that of any of the `rules`.

    Fisher's test is costly, and few results lower a minimum. So most are ruled out for all shuffles at once, and
    most of the rest by a bound that follows from Stirling's bounds on the tail's first term:
    ln p >= -G^2 / 2 - ln(4 m) / 2, where m is the smaller of the covered and the uncovered.
    """
    everyone = bitsets.everyone
    cover = np.empty(len(everyone), np.uint64)
    known = np.empty(len(everyone), np.uint64)
    known_events = np.empty(len(smallest))
    weakest = _largest(smallest)
    rows = 0
    fewest_events = 0.0

    for rule in range(len(rules.antecedents)):
        # 1. Count the known patients, unless they are those of the rule before.
        if find_cover(rules.known_columns, rule, bitsets.known, everyone, known):
            rows, depth = count_by_lane(counter, known)
            fewest_events = np.inf
            for shuffle in range(len(smallest)):
                known_events[shuffle] = count_in(counter.planes, depth, shuffle)
                fewest_events = min(fewest_events, known_events[shuffle])

        # 2. Count the covered patients.
        find_cover(rules.antecedents, rule, bitsets.conditions, everyone, cover)
        covered, depth = count_by_lane(counter, cover)
        if covered == 0 or covered == rows:
            continue

        # 3. Test the shuffles in which enough of them have the event. The fewer events in all, the fewer it takes.
        too_few = _too_few_for(weakest, float(covered), fewest_events, float(rows))
        slack = math.log(4 * min(covered, rows - covered)) / 2
        for word in range(LANE_WORDS):
            remaining = lanes_above(counter.planes, depth, word, too_few)
            while remaining:
                shuffle = 64 * word + lowest_bit(remaining)
                remaining &= remaining - np.uint64(1)
                n11 = float(count_in(counter.planes, depth, shuffle))
                n10 = covered - n11
                n01 = known_events[shuffle] - n11
                n00 = rows - covered - n01
                if -half_g_squared(n11, n10, n01, n00) - slack >= smallest[shuffle]:
                    continue
                was_weakest = smallest[shuffle] == weakest
                smallest[shuffle] = min(smallest[shuffle], log_p_value(n11, n10, n01, n00))
                if was_weakest and smallest[shuffle] < weakest:
                    weakest = _largest(smallest)


@lean
def _too_few_for(log_p: float, covered: float, events: float, rows: float) -> int:
    """A number of events up to which a rule with these margins is sure not to get below `log_p`."""
    # The normal tail gives a guess, and the exact test confirms it.
    z_squared = -2 * log_p - _LOG_OF_TAIL_FACTOR
    if z_squared <= 0:
        return 0
    variance = covered * (rows - covered) * events * (rows - events) / rows**3
    guess = float(int(covered * events / rows + math.sqrt(z_squared * variance)))
    n11 = min(guess, min(covered, events))
    while log_p_value(n11, covered - n11, events - n11, rows - covered - events + n11) < log_p:
        n11 -= 1
    return int(n11)


@inlined
def _largest(values: Floats) -> float:
    largest = -np.inf
    for value in values:
        largest = max(largest, value)
    return float(largest)
