"""Fisher's test of a rule's patients against those whom dropping one of its conditions would add."""

from typing import NamedTuple

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import SubruleCounter, one_fewer
from cardiorules.runtime.arrays import Codes, Floats, Ints
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import log_p_value


class SubruleTests(NamedTuple):
    """For each rule, the test against the shorter rule that it beats least clearly."""

    log_p: Floats
    subrules: Conjunctions
    """One that has lost a condition on a column with gaps has the condition `known` in its place."""
    rival: Codes
    """That shorter rule's position in `subrules`."""


def fisher_against_subrules(
    rules: Conjunctions, counts: Counts, counter: SubruleCounter, runner: Runner
) -> SubruleTests:
    """Test each rule against every rule with one condition fewer, and keep the largest p-value.

    Only the patients in whom all of the rule's columns are known take part.

    Args:
        rules: The rules to test.
        counts: Their counts.
        counter: Counts shorter rules on the same rows.
        runner: The job's threads.
    """
    subrules, index = one_fewer(rules, counter.table)
    events, covered = counter.count(subrules)
    log_p = np.empty(len(rules))
    rival = np.empty(len(rules), np.int32)

    def test(part: slice) -> None:
        _weakest(counts.n11[part], counts.n10[part], index[part], events, covered, log_p[part], rival[part])

    runner.in_slices(test, len(rules))
    return SubruleTests(log_p, subrules, rival)


@kernel
def _weakest(n11: Ints, n10: Ints, index: Codes, events: Ints, covered: Ints, log_p: Floats, rival: Codes) -> None:
    """Fill `log_p` and `rival`. `index` has each rule's sub-rules, as positions in `events` and `covered`."""
    bounds = np.empty(index.shape[1])
    for rule in range(len(index)):
        a = float(n11[rule])
        b = float(n10[rule])

        # Hoeffding's bound on ln p is cheap, and spares the exact test for most conditions.
        for position in range(len(bounds)):
            shorter = index[rule, position]
            bounds[position] = -np.inf
            if shorter >= 0:
                c = events[shorter] - a
                d = covered[shorter] - events[shorter] - b
                excess = (a * d - b * c) / max(covered[shorter], 1)
                bounds[position] = -2 * excess * abs(excess) / max(min(a + b, c + d, a + c, b + d), 1)

        # Test exactly, from the highest bound down, until no bound is above the largest ln p so far.
        log_p[rule] = -np.inf
        while True:
            highest = 0
            for position in range(len(bounds)):
                highest = position if bounds[position] > bounds[highest] else highest
            if min(bounds[highest], 0) <= log_p[rule]:
                break
            shorter = index[rule, highest]
            bounds[highest] = -np.inf
            exact = log_p_value(a, b, events[shorter] - a, covered[shorter] - events[shorter] - b)
            if exact > log_p[rule]:
                log_p[rule] = exact
                rival[rule] = shorter
