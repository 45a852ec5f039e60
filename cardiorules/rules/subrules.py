"""Rules with fewer conditions, against which a rule must show its worth."""

from dataclasses import replace

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words, group_keys, positions_in, scramble
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.runtime.runner import Runner

LONGEST_COMPARED = 6
"""A rule of k conditions has 2^k sub-rules, so longer ones get no `improvement` or `boost`."""


def one_fewer(rules: Conjunctions) -> tuple[Conjunctions, Codes]:
    """The distinct rules with one condition fewer, and which each rule becomes without each of its conditions."""
    if any(condition.op == "exists" for condition in rules.conditions):
        return _one_fewer_with_links(rules)
    keys, places = keys_without_each(rules.antecedents, rules.classes)
    groups, firsts = group_keys(keys)
    index = np.full(rules.antecedents.size, -1, np.int32)
    index[places] = groups
    width = rules.antecedents.shape[1]
    source, dropped = np.divmod(places[firsts], width)
    kept = np.arange(max(width - 1, 1))
    padded = np.pad(rules.antecedents[source], [(0, 0), (0, 1)], constant_values=-1)
    antecedents = np.take_along_axis(padded, kept + (kept >= dropped[:, np.newaxis]), axis=1)
    return Conjunctions(rules.conditions, antecedents, rules.classes[source], rules.sides), index.reshape(-1, width)


def _one_fewer_with_links(rules: Conjunctions) -> tuple[Conjunctions, Codes]:
    """A condition on a linked row has conditions of its own to drop. Such rules are few."""
    position = {condition: at for at, condition in enumerate(rules.conditions)}
    shorter: dict[tuple[frozenset[int], int], int] = {}
    index = []
    for rule, label in enumerate(rules.classes.tolist()):
        own = rules.antecedent(rule)
        options = [{*own, *weaker} - {condition} for condition in own for weaker in condition.weakened()]
        keys = [(frozenset(position.setdefault(c, len(position)) for c in option), label) for option in options]
        index.append([shorter.setdefault(key, len(shorter)) for key in keys])
    found = Conjunctions.numbered(list(position), [list(one) for one, _ in shorter], [label for _, label in shorter])
    return replace(found, sides=rules.sides), Conjunctions.numbered([], index, rules.classes.tolist()).antecedents


@inlined
def _fingerprint_of_class(label: int) -> np.uint64:
    return np.uint64(scramble(~np.uint64(label)) - scramble(~np.uint64(0)))


@kernel
def fingerprints(antecedents: Codes, classes: Codes) -> Words:
    """Sums over conditions, so that taking one out is a subtraction. Class 0 adds nothing."""
    keys = np.empty(len(antecedents), np.uint64)
    for rule in range(len(antecedents)):
        keys[rule] = _fingerprint_of_class(classes[rule])
        for condition in antecedents[rule]:
            keys[rule] += scramble(np.uint64(condition)) if condition >= 0 else np.uint64(0)
    return keys


@kernel
def keys_without_each(antecedents: Codes, classes: Codes) -> tuple[Words, Ints]:
    """Fingerprints, and their places. Among a million, two collide about once in 40 million jobs."""
    keys, places, count = np.empty(antecedents.size, np.uint64), np.empty(antecedents.size, np.int64), 0
    for rule in range(len(antecedents)):
        whole, first = _fingerprint_of_class(classes[rule]), count
        for position in range(antecedents.shape[1]):
            if antecedents[rule, position] >= 0:
                keys[count] = scramble(np.uint64(antecedents[rule, position]))
                places[count] = rule * antecedents.shape[1] + position
                whole, count = whole + keys[count], count + 1
        for own in range(first, count):
            keys[own] = whole - keys[own]
    return keys[:count], places[:count]


class SubruleCounter:
    """Counts sub-rules on a sample. Those that are among rules already counted there are only looked up."""

    def __init__(self, rules: Conjunctions, counts: Counts, sample: PatientSet, runner: Runner) -> None:
        self._conditions, self._counts, self._sample, self._runner = rules.conditions, counts, sample, runner
        self._keys = fingerprints(rules.antecedents, rules.classes)

    def count(self, rules: Conjunctions) -> tuple[Ints, Ints]:
        # Looking up costs about as much as counting fifty words.
        worth_it = len(rules) * len(self._sample.everyone) > 50 * (len(rules) + len(self._keys))
        if not worth_it or rules.conditions is not self._conditions:
            return rules.count(self._sample, self._runner)
        known = positions_in(self._keys, fingerprints(rules.antecedents, rules.classes))
        new = np.flatnonzero(known < 0)
        events, covered = (cell.take(known, mode="clip") for cell in (self._counts.n11, self._counts.covered))
        events[new], covered[new] = rules.take(new).count(self._sample, self._runner)
        return events, covered


def best_subrule_confidence(rules: Conjunctions, counts: Counts, sample: PatientSet, runner: Runner) -> Floats:
    """The highest confidence among all of each rule's sub-rules, the one with no condition included."""
    short, counter = np.flatnonzero(rules.lengths <= LONGEST_COMPARED), SubruleCounter(rules, counts, sample, runner)
    best = np.full(len(rules), np.nan)
    best[short] = _best_below(rules.take(short).compact() if len(short) < len(rules) else rules, counter)
    return best


def _best_below(rules: Conjunctions, counter: SubruleCounter) -> Floats:
    shorter, index = one_fewer(rules)
    best = np.full(len(rules), np.nan)
    if len(shorter):
        events, covered = counter.count(shorter)
        own = np.divide(events, covered, out=np.full(len(shorter), np.nan), where=covered > 0)
        reached = np.append(np.fmax(own, _best_below(shorter, counter)), np.nan)
        for column in index.T:
            best = np.fmax(best, reached[column])
    return best
