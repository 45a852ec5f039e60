"""Figures that decide no rule's stage, and that take another pass over the rules."""

from cardiorules.review.beyond_score import can_compare_with_score, compare_with_score
from cardiorules.review.curves import with_curves
from cardiorules.review.estimates import Chosen, with_estimates
from cardiorules.review.strata import with_strata
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE
from cardiorules.stats.pooling import filled_columns
from cardiorules.stats.significance import Correction
from cardiorules.study.cohort import Cohort
from cardiorules.study.plan import Plan
from cardiorules.tables.risk import CohortRisk


def with_rule_estimates(
    rule_table: RuleTable, plan: Plan, risk: CohortRisk, correction: Correction, runner: Runner
) -> RuleTable:
    """The rules of a job with an outcome, with all that comes from regressing the productive or given ones singly."""
    spec = plan.spec
    cohort = plan.cohort
    if spec.outcome is None:
        return rule_table
    chosen = Chosen.of(rule_table, are_given=not spec.algorithm.chooses_columns)
    rule_table = with_estimates(rule_table, chosen, cohort, runner)
    rule_table = with_curves(rule_table, chosen.leading, cohort, runner)
    if spec.by is not None:
        rule_table = with_strata(rule_table, chosen.leading, spec.by, cohort, runner)
    if spec.review and can_compare_with_score(cohort, risk):
        rule_table = compare_with_score(rule_table, chosen, cohort, risk, correction, runner)
    return rule_table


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
