"""What a rule adds to the risk score: events against those the score expects, and the odds ratio given the score."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from cardiorules.rules.bitsets import find_cover
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import PRODUCTIVE, RuleTable
from cardiorules.runtime.arrays import Codes, Floats, Words
from cardiorules.runtime.compiled import kernel, lowest_bit
from cardiorules.runtime.runner import Runner
from cardiorules.stats import columns
from cardiorules.stats.intervals import Z95
from cardiorules.stats.recalibration import STRATA, Recalibration
from cardiorules.stats.significance import Correction, Ranked
from cardiorules.study.cohort import Cohort
from cardiorules.tables.risk import CohortRisk

_RULES_A_BATCH = 2048
_UNSCORED = 2 * STRATA
"""A patient's cell is twice their stratum, plus 1 if they had the event. This is the cell of the others."""
_ENDLESS = 12.0
"""A log odds ratio beyond this means that the fit ran off: all of one side had the event, or none did."""


def compare_with_score(
    rule_table: RuleTable, cohort: Cohort, risk: CohortRisk, correction: Correction, runner: Runner
) -> tuple[RuleTable, Recalibration | None]:
    """The rules with what each productive one adds to the score, and the score's recalibration to the tested rows.

    Nothing is added unless the job names an event, its rules could be tested, and the score does not read the outcome.
    """
    outcome = cohort.outcome
    if risk.risks is None or outcome.event is None or outcome.column in risk.columns or not correction.family_size:
        return rule_table, None
    recalibration = outcome.regress_on_score(risk.risks, cohort.tested.rows)
    if recalibration is None:
        return rule_table, None

    is_chosen = (rule_table[columns.STAGE] >= PRODUCTIVE) & (rule_table.rules.classes == outcome.event)
    rules = rule_table.rules.take(np.flatnonzero(is_chosen)).compact()
    observed, log_odds_ratio, likelihood_gain, variance = _fit_each_rule(rules, cohort, recalibration, runner)

    chances = np.zeros(cohort.table.rows)
    chances[recalibration.rows] = recalibration.chances(risk.risks[recalibration.rows])
    expected = rules.total(cohort.tested, runner, chances)

    # The signed root of the likelihood ratio, which holds up where Wald's test does not.
    log_p = log_ndtr(-np.sign(log_odds_ratio) * np.sqrt(2 * np.maximum(likelihood_gain, 0)))
    method = "holm" if correction.method == "permutation" else correction.method
    adjusted = Ranked.of(np.nan_to_num(log_p)).adjusted(method, correction.family_size)

    is_endless = np.abs(log_odds_ratio) > _ENDLESS
    margin = np.where(is_endless, np.nan, Z95 * np.sqrt(variance))
    with np.errstate(over="ignore"):
        odds_ratio = np.exp(np.where(is_endless, np.copysign(np.inf, log_odds_ratio), log_odds_ratio))
        low = np.exp(log_odds_ratio - margin)
        high = np.exp(log_odds_ratio + margin)

    def for_all_rules(values: Floats) -> Floats:
        spread = np.full(len(rule_table), np.nan)
        spread[is_chosen] = values
        return spread

    rule_table = rule_table.adding(
        {
            columns.OBSERVED_EVENTS: for_all_rules(observed),
            columns.EXPECTED_EVENTS: for_all_rules(expected),
            columns.ODDS_RATIO_GIVEN_SCORE: for_all_rules(odds_ratio),
            columns.ODDS_RATIO_GIVEN_SCORE_INTERVAL: (for_all_rules(low), for_all_rules(high)),
            columns.P_GIVEN_SCORE: for_all_rules(np.exp(log_p)),
            columns.P_GIVEN_SCORE_ADJUSTED: for_all_rules(np.where(np.isnan(log_p), np.nan, adjusted)),
        }
    )
    return rule_table, recalibration


def _fit_each_rule(rules: Conjunctions, cohort: Cohort, recalibration: Recalibration, runner: Runner) -> Floats:
    """Four rows with an entry a rule: its events, log odds ratio, gain in log-likelihood, and that ratio's variance."""
    had_event = cohort.outcome.labels[recalibration.rows] == cohort.outcome.event
    cell = np.full(cohort.table.rows, _UNSCORED, np.int32)
    cell[recalibration.rows] = 2 * recalibration.stratum + had_event

    results = np.empty((4, len(rules)))
    for start in range(0, len(rules), _RULES_A_BATCH):
        batch = slice(start, start + _RULES_A_BATCH)
        by_cell = _count_by_cell(rules.take(batch), cohort.tested, cell, runner)
        events = by_cell[:, 1:_UNSCORED:2]
        sizes = by_cell[:, 0:_UNSCORED:2] + events
        fits = recalibration.with_groups(sizes, events)
        # A rule that covers nobody or everybody has no odds ratio.
        covered = sizes.sum(axis=1)
        splits_patients = (covered > 0) & (covered < len(recalibration.rows))
        results[:, batch] = (
            events.sum(axis=1),
            np.where(splits_patients, fits.coefficients[:, -1], np.nan),
            fits.log_likelihood - recalibration.log_likelihood,
            fits.last_variance,
        )
    return results


def _count_by_cell(rules: Conjunctions, patients: PatientSet, cell: Codes, runner: Runner) -> Codes:
    counts = np.zeros((len(rules), _UNSCORED + 1), np.int32)

    def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
        by_slot = part.by_slot(cell)
        return lambda chosen: _add_to_cells(rules.antecedents[chosen], bits, part.everyone, by_slot, counts[chosen])

    rules.scan(patients, runner, prepare)
    return counts


@kernel
def _add_to_cells(antecedents: Codes, bits: Words, everyone: Words, cell: Codes, counts: Codes) -> None:
    cover = np.empty(len(everyone), np.uint64)
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        for word in range(len(cover)):
            remaining = cover[word]
            while remaining:
                slot = np.uint64(64 * word + lowest_bit(remaining))
                counts[rule, np.uint64(cell[slot])] += 1
                remaining &= remaining - np.uint64(1)
