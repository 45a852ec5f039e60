"""Moves significant rules on to `productive` and `shortlist`."""

import math

import numpy as np

from cardiorules.review.productive import against_subrules, representatives
from cardiorules.review.shortlist import shortlist
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.study.cohort import Cohort


def promote(table: RuleTable, cohort: Cohort, alpha: float, log_critical_p: float, runner: Runner) -> RuleTable:
    stage, p_productive = table.columns["stage"].copy(), np.full(len(table), np.nan)
    significant = np.flatnonzero(stage == SIGNIFICANT)
    rules = table.rules.take(significant)
    rules = rules.compact() if len(rules.conditions) > len(rules) else rules
    counts = table.tested_counts.take(significant)
    log_p = against_subrules(
        rules, counts, SubruleCounter(table.rules, table.tested_counts, cohort.tested, runner), runner
    )[0]
    p_productive[significant] = np.exp(log_p)
    passed = np.flatnonzero(log_p <= math.log(alpha))
    passed = passed[representatives(rules.take(passed), counts.take(passed), cohort, runner) == np.arange(len(passed))]
    stage[significant[passed]] = PRODUCTIVE
    stage[significant[passed[shortlist(rules.take(passed), cohort, log_critical_p, runner)]]] = SHORTLIST
    return table.adding(stage=stage, p_productive=p_productive)
