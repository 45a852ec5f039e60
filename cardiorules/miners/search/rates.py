"""Bounds on the rate of a class among a rule's known patients, by which a search can prune before it has the rule."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.space import Space
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import padded_matrix
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Floats, Ints
from cardiorules.runtime.runner import Runner

_MOST_SETS = 30_000
"""The most sets of columns with gaps that are counted one by one."""


class PossibleRates(NamedTuple):
    """Cases, such that every rule's known patients have at least the rate, and at most the events, of one of them.

    Both matrices have a row for each case and a column for each target. The first case is that of all patients.
    """

    rates: Floats
    events: Ints


def possible_rates(space: Space, limits: Limits, runner: Runner) -> PossibleRates:
    """The rates of the targets among the known patients of any rule in the space that is within the limits."""
    patients = space.patients
    columns = space.unknowns.conditions
    sizes = range(1, min(limits.max_conditions, len(columns)) + 1)
    all_events = patients.sizes[limits.targets]

    if sum(comb(len(columns), size) for size in sizes) <= _MOST_SETS:
        sets = [chosen for size in sizes for chosen in combinations(range(len(columns)), size)]
        events, known = _count(columns, padded_matrix(sets), limits.targets, patients, runner)
        has_room_for_a_rule = (known >= limits.min_covered) & (events >= np.maximum(limits.min_events, 1))
        rates = np.where(has_room_for_a_rule, events / np.maximum(known, 1), 1.0)
    else:
        # At worst, a rule has the columns that lack the most events, no two lack the same, and they lack nobody else.
        singles = np.arange(len(columns), dtype=np.int32).reshape(-1, 1)
        events_by_column, _ = _count(columns, singles, limits.targets, patients, runner)
        most_lacking = np.sort(all_events - events_by_column, axis=0)[-len(sizes) :]
        fewest_events = np.maximum(all_events - most_lacking.sum(axis=0), 1)
        rates = fewest_events / (fewest_events + patients.size - all_events)
        events = all_events
    return PossibleRates(np.vstack([all_events / patients.size, rates]), np.vstack([all_events, events]))


def _count(
    columns: list[Condition], sets: Codes, targets: Ints, patients: PatientSet, runner: Runner
) -> tuple[Ints, Ints]:
    """By set of `known` conditions and by target: the events among the patients who meet them, and those patients."""
    classes = np.tile(targets.astype(np.int32), len(sets))
    rules = Conjunctions(columns, sets.repeat(len(targets), axis=0), classes)
    events, known = rules.count(patients, runner.quiet())
    return events.reshape(-1, len(targets)), known.reshape(-1, len(targets))
