"""What a rule adds to the risk score: its events and its effect when the outcome is adjusted for the score."""

import numpy as np

from cardiorules.review.estimates import Chosen
from cardiorules.review.rule_fits import RuleFitter
from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import RuleTable, as_objects
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats import columns
from cardiorules.stats.significance import Correction, Ranked
from cardiorules.study.adjusters import Adjusters, score_column
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import adjusting
from cardiorules.tables.risk import SCORE_COLUMN, CohortRisk


def can_compare_with_score(cohort: Cohort, risk: CohortRisk) -> bool:
    """Whether the job names an event that the score does not read, and the tested rows can show how the two relate."""
    outcome = cohort.outcome
    if risk.risks is None or outcome.event is None or not risk.columns.isdisjoint(outcome.columns):
        return False
    rows = risk.scored(cohort.tested.rows)
    had_event = outcome.labels[rows] == outcome.event
    return bool(had_event.any() and (outcome.is_timed or not had_event.all()) and np.ptp(risk.risks[rows]) > 0)


def compare_with_score(
    rule_table: RuleTable, chosen: Chosen, cohort: Cohort, risk: CohortRisk, correction: Correction, runner: Runner
) -> RuleTable:
    """The rules with what each chosen one for the event adds to the score, among the scored and tested patients.

    Args:
        rule_table: The tested rules.
        chosen: Those that get estimates.
        cohort: The patients, for whom `can_compare_with_score` holds.
        risk: Their scores.
        correction: How the job's p-values are corrected.
        runner: The job's threads.
    """
    event = cohort.outcome.event
    assert event is not None
    assert risk.risks is not None
    chosen = chosen.of_class(rule_table, event)
    if not len(chosen.positions) or not correction.family_size:
        return rule_table

    outcome = adjusting(cohort.outcome, Adjusters([score_column(SCORE_COLUMN, risk.risks)]))
    rows = risk.scored(cohort.tested.rows)
    regression = outcome.regression(event, rows)
    batches = []
    with one_blas_thread():
        for group, most_cells in chosen.with_most_cells(rule_table.rules):
            fitter = RuleFitter(regression, cohort.tested, rows, most_cells)
            batches.append(fitter.fit_all(group, lambda fits: [*fits.effects, *fits.against_the_adjusters()], runner))
    ratio, low, high, observed, expected, log_p = np.hstack(batches)

    log_p[np.isnan(ratio)] = np.nan
    method = "holm" if correction.method == "permutation" else correction.method
    adjusted = Ranked.of(np.nan_to_num(log_p)).adjusted(method, correction.family_size)
    results: dict[RuleColumn, Values] = {
        columns.OBSERVED_EVENTS: observed,
        columns.EXPECTED_EVENTS: expected,
        columns.HAZARD_RATIO_GIVEN_SCORE if outcome.is_timed else columns.ODDS_RATIO_GIVEN_SCORE: ratio,
        columns.RATIO_GIVEN_SCORE_INTERVAL: (low, high),
        columns.P_GIVEN_SCORE: np.exp(log_p),
        columns.P_GIVEN_SCORE_ADJUSTED: np.where(np.isnan(log_p), np.nan, adjusted),
        columns.SCORE_LACKS: _lacking(rule_table.rules.take(chosen.positions), risk),
    }
    numbered = rule_table.numbering(columns.COMPARED_WITH_SCORE, chosen.positions)
    return numbered.adding_for(columns.COMPARED_WITH_SCORE, results)


def _lacking(rules: Conjunctions, risk: CohortRisk) -> Array:
    """For each rule, its columns that hold a risk factor of other Framingham models but not of the one in use."""
    by_rule = []
    for position in range(len(rules)):
        names = dict.fromkeys(condition.column for condition in rules.antecedent(position))
        by_rule.append([name for name in names if name in risk.unread_factors])
    return as_objects(by_rule)
