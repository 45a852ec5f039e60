"""Moving significant rules on to `productive` and `shortlist`, and counting how many reach each stage."""

import math
from typing import TypedDict

import numpy as np

from cardiorules.review.covering import covering_shortlist
from cardiorules.review.productive import representatives
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import P_PRODUCTIVE, STAGE
from cardiorules.stats.significance import Correction
from cardiorules.study.cohort import Cohort


class Funnel(TypedDict):
    """The rules that reached each stage; None for a stage that the job did not run."""

    tested: int
    significant: int | None
    productive: int | None
    shortlist: int | None


def funnel_of(rule_table: RuleTable, tested: bool, reviewed: bool) -> Funnel:
    """Count the rules by stage. `tested` and `reviewed` say whether the job could test them, and had review on."""

    def reached(stage: int, ran: bool) -> int | None:
        return int(np.count_nonzero(rule_table[STAGE] >= stage)) if ran else None

    return Funnel(
        tested=len(rule_table),
        significant=reached(SIGNIFICANT, tested),
        productive=reached(PRODUCTIVE, tested and reviewed),
        shortlist=reached(SHORTLIST, tested and reviewed),
    )


def log_productive_p(correction: Correction, significant: int) -> float:
    """The ln p at which a rule beats a shorter one, where that many `significant` rules are each tested so."""
    return math.log(correction.alpha / (1 if correction.method == "none" else max(significant, 1)))


def with_productive(rule_table: RuleTable, cohort: Cohort, correction: Correction, runner: Runner) -> RuleTable:
    """Move on those significant rules of a tested table in which every condition earns its place."""
    stage = rule_table[STAGE].copy()
    significant = np.flatnonzero(stage == SIGNIFICANT)
    rules = rule_table.rules.take(significant)
    if len(rules.conditions) > len(rules):
        rules = rules.compact()
    counts = rule_table.tested_counts.take(significant)

    counter = SubruleCounter(rule_table.rules, rule_table.tested_counts, cohort.tested, runner)
    log_p = cohort.outcome.test_against_subrules(rules, counts, counter, runner).log_p
    p_productive = np.full(len(rule_table), np.nan)
    p_productive[significant] = np.exp(log_p)

    # A lone condition has been tested against all patients already, by the stricter test of significance.
    productive = np.flatnonzero((log_p <= log_productive_p(correction, len(significant))) | (rules.lengths == 1))
    productive = productive[representatives(rules.take(productive), counts.take(productive), cohort, runner)]
    stage[significant[productive]] = PRODUCTIVE
    return rule_table.adding({STAGE: stage, P_PRODUCTIVE: p_productive})


def with_covering_shortlist(rule_table: RuleTable, cohort: Cohort, correction: Correction, runner: Runner) -> RuleTable:
    """For a job without an outcome: move on the productive rules that cover distinct patients."""
    stage = rule_table[STAGE].copy()
    productive = np.flatnonzero(stage == PRODUCTIVE)
    rules = rule_table.rules.take(productive)
    stage[productive[covering_shortlist(rules, cohort, correction.log_critical_p, runner)]] = SHORTLIST
    return rule_table.adding({STAGE: stage})
