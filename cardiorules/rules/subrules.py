"""Sub-rules: rules with some of a rule's conditions, against which that rule must show its worth.

A rule and its sub-rules are compared among the same patients: those in whom all of the rule's columns are known. So
dropping a condition on a column with gaps leaves the condition `known` in its place, and that is never dropped.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cardiorules.rules.conditions import Condition, share_positions
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import padded_matrix, sort_padding_last
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words, group_keys, positions_in, scramble
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner
from cardiorules.tables.table import Table

LONGEST_COMPARED = 6
"""A rule of k conditions has 2^k sub-rules, so rules longer than this get no `improvement` or `boost`."""

_WORDS_A_LOOKUP = 50
"""Looking a rule up by its fingerprint costs about as much as counting this many words."""


def one_fewer(rules: Conjunctions, table: Table) -> tuple[Conjunctions, Codes]:
    """The sub-rules that the rules become when they lose one condition. The table tells which columns have gaps.

    Returns:
        The distinct sub-rules; and for each rule a row with the positions of its own among them, and otherwise -1.
    """
    if any(condition.op == "exists" for condition in rules.conditions):
        return _one_fewer_with_links(rules, table)

    conditions, stand_ins = _stand_ins(rules.conditions, table)
    keys, places = keys_without_each(rules.antecedents, rules.classes)
    if (stand_ins >= 0).any():
        lost = rules.antecedents.ravel()[places]
        stand_in_terms = fingerprints(stand_ins.reshape(-1, 1), np.zeros_like(stand_ins))
        can_be_lost = stand_ins[lost] != lost
        keys = (keys + stand_in_terms[lost])[can_be_lost]
        places = places[can_be_lost]
    subrule_of_key, first_keys = group_keys(keys)
    subrules_of_rule = np.full(rules.antecedents.size, -1, np.int32)
    subrules_of_rule[places] = subrule_of_key

    # Each distinct sub-rule is built from the first rule that gave it.
    width = rules.antecedents.shape[1]
    parents, dropped = np.divmod(places[first_keys], width)
    antecedents = _without_one(rules.antecedents[parents], dropped, stand_ins)
    subrules = Conjunctions(conditions, antecedents, rules.classes[parents], rules.sides)
    return subrules, subrules_of_rule.reshape(-1, width)


def _stand_ins(conditions: Sequence[Condition], table: Table) -> tuple[Sequence[Condition], Codes]:
    """What each condition leaves behind when it is dropped.

    Returns:
        The conditions, followed by the `known` conditions that they lack; and for each of the given conditions, the
        position there of its column's `known` condition, or -1 if the column has no unknown patients.
    """
    unknowns = Unknowns.of(conditions, table)
    if not unknowns:
        return conditions, unknowns.column_of[:-1]
    present = set(conditions)
    extended = [*conditions, *(known for known in unknowns.conditions if known not in present)]
    position_of = {condition: position for position, condition in enumerate(extended)}
    # The last entry is for the columns without gaps, -1.
    stand_in_of_column = np.array([*(position_of[known] for known in unknowns.conditions), -1], np.int32)
    return extended, stand_in_of_column[unknowns.column_of[:-1]]


def _without_one(antecedents: Codes, dropped: Ints, stand_ins: Codes) -> Codes:
    """The antecedents, each with the condition in its column `dropped` replaced by that condition's stand-in."""
    cells = (np.arange(len(antecedents)), dropped)
    shortened = antecedents.copy()
    shortened[cells] = stand_ins[antecedents[cells]]
    shortened = sort_padding_last(shortened)
    if shortened.shape[1] == 1 or (shortened[:, -1] >= 0).any():
        return shortened
    return np.ascontiguousarray(shortened[:, :-1])


def _one_fewer_with_links(rules: Conjunctions, table: Table) -> tuple[Conjunctions, Codes]:
    """`one_fewer` where a condition on a linked row has inner conditions to lose.

    Losing one makes a new condition. Such rules are few, so this is plain Python.
    """
    position_of = {condition: position for position, condition in enumerate(rules.conditions)}
    number_of: dict[tuple[frozenset[int], int], int] = {}  # By a sub-rule's conditions and class.
    subrules_of_rule = []
    for rule, label in enumerate(rules.classes.tolist()):
        antecedent = rules.antecedent(rule)
        numbers = []
        for condition in antecedent:
            for remainder in _remainders(condition, table):
                kept = {*antecedent, *remainder} - {condition}
                positions = frozenset(position_of.setdefault(member, len(position_of)) for member in kept)
                numbers.append(number_of.setdefault((positions, label), len(number_of)))
        subrules_of_rule.append(numbers)

    rows = [list(positions) for positions, _ in number_of]
    classes = [label for _, label in number_of]
    subrules = Conjunctions.numbered(list(position_of), rows, classes)
    return replace(subrules, sides=rules.sides), padded_matrix(subrules_of_rule)


def _remainders(condition: Condition, table: Table) -> list[tuple[Condition, ...]]:
    """Each thing that can be left of a condition when its rule loses one."""
    if condition.op == "known":
        return []
    if condition.op != "exists" and table.has_unknowns(condition.column):
        return [(Condition.known(condition.column),)]
    return condition.weakened()


@inlined
def _fingerprint_of_class(label: int) -> np.uint64:
    """A class's term in a fingerprint. Inverting its bits sets it apart from the condition of the same number."""
    return np.uint64(scramble(~np.uint64(label)) - scramble(~np.uint64(0)))


@kernel
def fingerprints(antecedents: Codes, classes: Codes) -> Words:
    """A 64-bit key for each rule, given the padded positions of its conditions and its class.

    The key is a sum with a term for each condition, so taking a condition out is a subtraction. The class has a term
    too, which is 0 for class 0. Among a million rules, two keys collide about once in 40 million jobs.
    """
    keys = np.empty(len(antecedents), np.uint64)
    for rule in range(len(antecedents)):
        keys[rule] = _fingerprint_of_class(classes[rule])
        for condition in antecedents[rule]:
            keys[rule] += scramble(np.uint64(condition)) if condition >= 0 else np.uint64(0)
    return keys


@kernel
def keys_without_each(antecedents: Codes, classes: Codes) -> tuple[Words, Ints]:
    """The fingerprint of each rule without each of its conditions. The parameters are those of `fingerprints`.

    Returns:
        The fingerprints; and for each, the place of the condition left out in the flattened `antecedents`.
    """
    width = antecedents.shape[1]
    keys = np.empty(antecedents.size, np.uint64)
    places = np.empty(antecedents.size, np.int64)
    count = 0
    for rule in range(len(antecedents)):
        whole = _fingerprint_of_class(classes[rule])
        first = count
        # `keys` holds each condition's term until their sum is known.
        for position in range(width):
            if antecedents[rule, position] >= 0:
                keys[count] = scramble(np.uint64(antecedents[rule, position]))
                places[count] = rule * width + position
                whole += keys[count]
                count += 1
        for left_out in range(first, count):
            keys[left_out] = whole - keys[left_out]
    return keys[:count], places[:count]


class SubruleCounter:
    """Counts the patients of sub-rules. A sub-rule that is itself among the rules already counted is looked up.

    Args:
        rules: The rules already counted.
        counts: Their counts among `patients`.
        patients: The patients to count.
        runner: Shares out the counting.

    Attributes:
        patients: The patients whom it counts.
        table: Their table.
    """

    def __init__(self, rules: Conjunctions, counts: Counts, patients: PatientSet, runner: Runner) -> None:
        self.table = patients.table
        self._conditions = rules.conditions
        self._keys = fingerprints(rules.antecedents, rules.classes)
        self._counts = counts
        self.patients = patients
        self._runner = runner

    def count(self, rules: Conjunctions) -> tuple[Ints, Ints]:
        """For each of these rules, the covered patients who have what it predicts; and all of its covered patients."""
        cost_of_counting = len(rules) * len(self.patients.everyone)
        cost_of_looking_up = _WORDS_A_LOOKUP * (len(rules) + len(self._keys))
        # Fingerprints are made of positions, so they can be compared only where those mean the same.
        if cost_of_counting <= cost_of_looking_up or not share_positions(rules.conditions, self._conditions):
            return rules.count(self.patients, self._runner)

        positions = positions_in(self._keys, fingerprints(rules.antecedents, rules.classes))
        events = self._counts.n11.take(positions, mode="clip")
        covered = self._counts.covered.take(positions, mode="clip")
        uncounted = np.flatnonzero(positions < 0)
        events[uncounted], covered[uncounted] = rules.take(uncounted).count(self.patients, self._runner)
        return events, covered


def best_subrule_confidence(rules: Conjunctions, counts: Counts, patients: PatientSet, runner: Runner) -> Floats:
    """The highest confidence among all of each rule's sub-rules, including the one with no condition.

    Each is taken among the known patients of the rule itself.

    Args:
        rules: The rules. One that is longer than `LONGEST_COMPARED` gets NaN.
        counts: Their counts among `patients`.
        patients: The patients to count.
        runner: Shares out the counting.
    """
    counter = SubruleCounter(rules, counts, patients, runner)
    short = np.flatnonzero(rules.lengths <= LONGEST_COMPARED)
    compared = rules if len(short) == len(rules) else rules.take(short).compact()
    best = np.full(len(rules), np.nan)
    best[short] = _best_below(compared, counter)
    return best


def _best_below(rules: Conjunctions, counter: SubruleCounter) -> Floats:
    """The highest confidence among each rule's sub-rules, found by dropping one condition at a time."""
    subrules, subrules_of_rule = one_fewer(rules, counter.table)
    best = np.full(len(rules), np.nan)
    if len(subrules) == 0:
        return best

    events, covered = counter.count(subrules)
    confidence = np.divide(events, covered, out=np.full(len(subrules), np.nan), where=covered > 0)
    best_from_subrule = np.fmax(confidence, _best_below(subrules, counter))
    # The padding's -1 indexes this last NaN, which `fmax` ignores.
    best_from_subrule = np.append(best_from_subrule, np.nan)
    for subrule in subrules_of_rule.T:
        best = np.fmax(best, best_from_subrule[subrule])
    return best
