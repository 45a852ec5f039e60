"""Westfall and Young's correction for the tests of `excess.py`, where a shuffle also moves the expected events."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.totals import MANY, known_rules, totals_of_many
from cardiorules.runtime.arrays import Flags, Floats, Words
from cardiorules.runtime.runner import Loop, Runner
from cardiorules.stats.excess import Side, chi_squares, facing_the_event, log_p_of_excess

_SHUFFLES_A_BATCH = MANY // 2
_RULES_A_SLICE = 1024


class Deal(NamedTuple):
    """One shuffle. Both arrays go by table row."""

    had_event: Flags
    expected: Floats


def smallest_log_p_of_excess(
    family: Conjunctions,
    is_for_event: Flags,
    patients: PatientSet,
    deal: Callable[[int], Deal],
    shuffles: int,
    is_timed: bool,
    runner: Runner,
) -> Floats:
    """For each shuffle, the smallest ln p of any rule in the family, each among its own known patients.

    Args:
        family: Every rule that the search could have kept, whatever the outcome.
        is_for_event: By rule: whether it says that events are commoner under it, and not rarer.
        patients: The patients whose outcomes are shuffled.
        deal: Gives the shuffle of each number.
        shuffles: The number of shuffles.
        is_timed: Whether the outcome has follow-up.
        runner: Shares out the batches.
    """
    known, known_of_rule = known_rules(family, patients)
    bits = patients.bitsets(family.conditions, runner)
    known_bits = patients.bitsets(known.conditions, runner)
    covered = family.covered(patients, runner.quiet())
    known_patients = known.covered(patients, runner.quiet())
    # Stirling's bounds on a tail's first term give ln p >= -chi-square - slack, which spares most exact tests.
    slack = math.log(4 * patients.size) / 2

    def run_batch(batch: int) -> Floats:
        first = batch * _SHUFFLES_A_BATCH
        deals = [deal(number) for number in range(first, first + _SHUFFLES_A_BATCH)]
        columns = [one.had_event for one in deals] + [one.expected for one in deals]
        weights = np.column_stack([patients.by_slot(column).astype(np.float32) for column in columns])

        def sums(rules: Conjunctions, their_bits: Words) -> list[Floats]:
            return np.hsplit(totals_of_many(rules.antecedents, their_bits, patients.everyone, weights), 2)

        known_events, known_expected = sums(known, known_bits)
        smallest = np.zeros(len(deals))
        for start in range(0, len(family), _RULES_A_SLICE):
            part = slice(start, start + _RULES_A_SLICE)
            events, expected = sums(family.take(part), bits)
            own = known_of_rule[part]
            inside = Side(events, np.broadcast_to(covered[part, np.newaxis], events.shape), expected)
            outside = Side(known_events[own], known_patients[own, np.newaxis], known_expected[own]).less(inside)
            inside, outside = facing_the_event(inside, outside, is_for_event[part, np.newaxis])

            contends = chi_squares(inside, outside, is_timed) > np.maximum(-smallest - slack, 0)
            log_ps = log_p_of_excess(inside.take(contends), outside.take(contends), is_timed)
            np.minimum.at(smallest, np.nonzero(contends)[1], log_ps)
        return smallest

    def run_batches(batches: range, runner: Runner) -> Floats:
        return np.array(runner.map(run_batch, batches))

    loop = Loop("shuffles", run_batches, math.ceil(shuffles / _SHUFFLES_A_BATCH), about=len(family))
    return runner.run_loop(loop).ravel()[:shuffles]
