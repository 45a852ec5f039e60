"""Of productive rules that cover the very same patients, one stands for the rest."""

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Flags, group_rows
from cardiorules.runtime.runner import Runner
from cardiorules.study.cohort import Cohort


def representatives(rules: Conjunctions, counts: Counts, cohort: Cohort, runner: Runner) -> Flags:
    """Whether each rule stands for all of its class with the same patients: it is the shortest, and then the first."""
    # Only rules with equal counts can have the same patients.
    same_counts, _ = group_rows(rules.classes, counts.n11, counts.n10)
    suspects = np.flatnonzero(np.bincount(same_counts)[same_counts] > 1)
    stands = np.ones(len(rules), np.bool_)
    if not len(suspects):
        return stands
    suspects = suspects[np.argsort(rules.lengths[suspects], kind="stable")]

    # Two sums of random weights tell covers apart. The same patients always give the very same sum.
    keys = [same_counts[suspects].astype(np.int64)]
    for marks in np.random.default_rng(0).random((2, cohort.table.rows)):
        sums = [rules.take(suspects).total(patients, runner, marks) for patients in {cohort.mined, cohort.tested}]
        keys.append(np.rint(np.sum(sums, axis=0) * 2**32).astype(np.int64))
    _, firsts = group_rows(*keys)

    stands[suspects] = False
    stands[suspects[firsts]] = True
    return stands
