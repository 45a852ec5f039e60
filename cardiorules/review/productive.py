"""A rule is productive when each of its conditions earns its place."""

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import SubruleCounter, one_fewer
from cardiorules.runtime.arrays import Codes, Floats, Ints, group_rows
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import log_p_value
from cardiorules.study.cohort import Cohort


def against_subrules(
    rules: Conjunctions, counts: Counts, counter: SubruleCounter, runner: Runner
) -> tuple[Floats, Conjunctions, Codes]:
    """Test each rule's patients against those whom dropping one of its conditions would add.

    Returns each rule's largest ln p, the sub-rules, and which of them gave it.
    """
    shorter, index = one_fewer(rules)
    events, covered = counter.count(shorter)
    log_p, rival = np.empty(len(rules)), np.empty(len(rules), np.int32)
    runner.in_slices(
        lambda at: _weakest(counts.n11[at], counts.n10[at], index[at], events, covered, log_p[at], rival[at]),
        len(rules),
    )
    return log_p, shorter, rival


@kernel
def _weakest(n11: Ints, n10: Ints, index: Codes, events: Ints, covered: Ints, log_p: Floats, rival: Codes) -> None:
    bounds = np.empty(index.shape[1])
    for rule in range(len(index)):
        a, b = float(n11[rule]), float(n10[rule])
        # Hoeffding's bound on ln p is cheap, and spares the exact test for most conditions.
        for position in range(len(bounds)):
            shorter, bounds[position] = index[rule, position], -np.inf
            if shorter >= 0:
                c, d = events[shorter] - a, covered[shorter] - events[shorter] - b
                excess = (a * d - b * c) / max(covered[shorter], 1)
                bounds[position] = -2 * excess * abs(excess) / max(min(a + b, c + d, a + c, b + d), 1)
        log_p[rule] = -np.inf
        while True:
            highest = 0
            for position in range(len(bounds)):
                highest = position if bounds[position] > bounds[highest] else highest
            if min(bounds[highest], 0) <= log_p[rule]:
                break
            shorter, bounds[highest] = index[rule, highest], -np.inf
            exact = log_p_value(a, b, events[shorter] - a, covered[shorter] - events[shorter] - b)
            if exact > log_p[rule]:
                log_p[rule], rival[rule] = exact, shorter


def representatives(rules: Conjunctions, counts: Counts, cohort: Cohort, runner: Runner) -> Ints:
    """For each rule, the one that stands for all of its class with the same patients: the shortest, then the first."""
    standing = np.arange(len(rules))
    groups = group_rows(rules.classes, counts.n11, counts.n10)[0]
    alike = np.flatnonzero(np.bincount(groups)[groups] > 1)
    alike = alike[np.argsort(rules.lengths[alike], kind="stable")]
    # Two sums of random whole numbers, small enough to add up exactly, tell covers apart.
    rows, keys = cohort.table.rows, [groups[alike].astype(np.int64)]
    for marks in np.random.default_rng(0).integers(0, 2**53 // rows, (2 * bool(len(alike)), rows)).astype(np.float64):
        sums = (rules.take(alike).total(sample, runner, marks) for sample in {cohort.mined, cohort.tested})
        keys.append(np.sum(list(sums), axis=0).astype(np.int64))
    groups, firsts = group_rows(*keys)
    standing[alike] = alike[firsts[groups]]
    return standing
