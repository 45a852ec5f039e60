"""Figures that decide no rule's stage, and that take another pass over the rules."""

from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE
from cardiorules.stats.pooling import filled_columns
from cardiorules.study.cohort import Cohort
from cardiorules.study.plan import Plan


def with_best_subrules(rule_table: RuleTable, cohort: Cohort, runner: Runner) -> RuleTable:
    """The rules with the confidence of their best sub-rule on the mined rows, which `improvement` and `boost` need."""
    if BEST_SUBRULE_CONFIDENCE in rule_table:
        return rule_table
    best = best_subrule_confidence(rule_table.rules, rule_table.counts, cohort.mined, runner)
    return rule_table.adding({BEST_SUBRULE_CONFIDENCE: best})


def with_mean_filled_counts(rule_table: RuleTable, plan: Plan, runner: Runner) -> RuleTable:
    """For `"missing": "multiple"`: the rules with their mean counts over the plan's completed tables."""
    if plan.spec.missing != "multiple":
        return rule_table
    completed = map(plan.completed, range(plan.spec.imputations))
    return rule_table.adding(filled_columns([rule_table.rules.counts(cohort.mined, runner) for cohort in completed]))
