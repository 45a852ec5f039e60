"""Rules with fewer conditions, against which a rule must show its worth."""

import numpy as np

from cardiorules.arrays import Codes, Floats, Ints, Words, group_keys, scramble
from cardiorules.compiled import kernel
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.sample import Sample
from cardiorules.work import Work

LONGEST_COMPARED = 6
"""A rule of k conditions has 2^k sub-rules, so longer ones get no `improvement` or `boost`."""


def one_fewer(rules: Conjunctions) -> tuple[Conjunctions, Codes]:
    """The distinct rules with one condition fewer, and which of them each rule becomes without each of its conditions."""
    keys, places = _keys_without_each(rules.antecedents, rules.classes)
    groups, firsts = group_keys(keys)
    index = np.full(rules.antecedents.size, -1, np.int32)
    index[places] = groups
    width = rules.antecedents.shape[1]
    source, dropped = np.divmod(places[firsts], width)
    kept = np.arange(max(width - 1, 1))
    padded = np.pad(rules.antecedents[source], [(0, 0), (0, 1)], constant_values=-1)
    antecedents = np.take_along_axis(padded, kept + (kept >= dropped[:, np.newaxis]), axis=1)
    return Conjunctions(rules.conditions, antecedents, rules.classes[source]), index.reshape(-1, width)


@kernel
def _keys_without_each(antecedents: Codes, classes: Codes) -> tuple[Words, Ints]:
    """Sums of 64-bit fingerprints: among a million sub-rules, two collide about once in 40 million jobs."""
    keys, places, count = np.empty(antecedents.size, np.uint64), np.empty(antecedents.size, np.int64), 0
    for rule in range(len(antecedents)):
        whole, first = scramble(~np.uint64(classes[rule])), count
        for position in range(antecedents.shape[1]):
            if antecedents[rule, position] >= 0:
                keys[count] = scramble(np.uint64(antecedents[rule, position]))
                places[count] = rule * antecedents.shape[1] + position
                whole, count = whole + keys[count], count + 1
        for own in range(first, count):
            keys[own] = whole - keys[own]
    return keys[:count], places[:count]


def best_subrule_confidence(rules: Conjunctions, sample: Sample, work: Work) -> Floats:
    """The highest confidence among all of each rule's sub-rules, the one with no condition included."""
    short = np.flatnonzero(rules.lengths <= LONGEST_COMPARED)
    best = np.full(len(rules), np.nan)
    best[short] = _best_below(rules.take(short).compact() if len(short) < len(rules) else rules, sample, work)
    return best


def _best_below(rules: Conjunctions, sample: Sample, work: Work) -> Floats:
    shorter, index = one_fewer(rules)
    best = np.full(len(rules), np.nan)
    if len(shorter):
        events, covered = shorter.count(sample, work)
        own = np.divide(events, covered, out=np.full(len(shorter), np.nan), where=covered > 0)
        reached = np.append(np.fmax(own, _best_below(shorter, sample, work)), np.nan)
        for column in index.T:
            best = np.fmax(best, reached[column])
    return best
