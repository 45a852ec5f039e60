"""The effect of each rule that matters, given the adjusters; and with follow-up, its risk at the horizon."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.review.rule_fits import CellCounter, RuleFitter
from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, RuleTable
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats import columns, study_columns
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.survival import ENDINGS, risk_at_last_step
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome
from cardiorules.study.outcome import Outcome

_WORK_FOR_LEADING_RULES = 1_000_000
_WORK_FOR_OTHER_RULES = 100_000
"""Both in rules times cells of patients. Within these, fits are exact."""
_FEWEST_STEPS = 1000


class Chosen(NamedTuple):
    """The positions of the rules that get estimates."""

    leading: Ints
    """The findings, and the rules that the caller gave. A reader will quote these."""
    others: Ints

    @classmethod
    def of(cls, rule_table: RuleTable, are_given: bool) -> "Chosen":
        """The productive rules of a table, or all of them if they `are_given` by the caller."""
        stage = rule_table[columns.STAGE]
        is_leading = (stage == SHORTLIST) | are_given
        return cls(np.flatnonzero(is_leading), np.flatnonzero((stage == PRODUCTIVE) & ~is_leading))

    @property
    def positions(self) -> Ints:
        """All of them, the leading ones first."""
        return np.concatenate([self.leading, self.others])

    def of_class(self, rule_table: RuleTable, label: int) -> "Chosen":
        """Only those that predict one class."""
        return Chosen(*(positions[rule_table.rules.classes[positions] == label] for positions in self))

    def with_most_cells(self, rules: Conjunctions) -> Iterator[tuple[Conjunctions, int]]:
        """The leading rules and then the others, if there are any, each with the cells that it can afford."""
        for positions, work in ((self.leading, _WORK_FOR_LEADING_RULES), (self.others, _WORK_FOR_OTHER_RULES)):
            if len(positions):
                yield rules.take(positions), work // len(positions)


def with_estimates(rule_table: RuleTable, chosen: Chosen, cohort: Cohort, runner: Runner) -> RuleTable:
    """The rules with `effect` and `survival` for the chosen ones, on the tested rows."""
    outcome = cohort.outcome
    rule_table = replace(rule_table, effect_measure=outcome.effect_measure)
    positions = chosen.positions
    if not len(positions):
        return rule_table

    if outcome.is_crude:
        counts = rule_table.tested_counts.take(positions)
        value = MEASURES["odds_ratio"].of(counts)
        low, high = intervals(counts)["odds_ratio"]
    else:
        value, low, high = _effects(rule_table.rules, chosen, outcome, cohort.tested, runner)
    results: dict[RuleColumn, Values] = {study_columns.EFFECT: value, study_columns.EFFECT_INTERVAL: (low, high)}
    if isinstance(outcome, TimedOutcome):
        results |= _survival(rule_table.rules, chosen, outcome, cohort.tested, runner)
    return rule_table.numbering(study_columns.ESTIMATED, positions).adding_for(study_columns.ESTIMATED, results)


def _effects(rules: Conjunctions, chosen: Chosen, outcome: Outcome, patients: PatientSet, runner: Runner) -> Floats:
    """Three rows, with the ratio of each chosen rule and the ends of its interval."""
    assert outcome.event is not None
    regression = outcome.regression(outcome.event, patients.rows)
    batches = []
    with one_blas_thread():
        for group, most_cells in chosen.with_most_cells(rules):
            fitter = RuleFitter(regression, patients, patients.rows, most_cells)
            batches.append(fitter.fit_all(group, lambda fits: fits.effects, runner))
    effects = np.hstack(batches)

    # The odds of the other class are the event's turned over.
    is_turned = [outcome.regressed_class(label) != outcome.event for label in rules.classes[chosen.positions].tolist()]
    with np.errstate(divide="ignore"):
        return np.where(is_turned, 1 / effects[[0, 2, 1]], effects)


def _survival(
    rules: Conjunctions, chosen: Chosen, outcome: TimedOutcome, patients: PatientSet, runner: Runner
) -> dict[RuleColumn, Values]:
    whole = outcome.follow_up(patients.rows).up_to_horizon()
    inside = []
    outside = []
    for group, most_cells in chosen.with_most_cells(rules):
        follow_up = whole.coarsened(max(most_cells, _FEWEST_STEPS))
        counter = CellCounter(patients, patients.rows, follow_up.cells, ENDINGS * follow_up.step_count)
        for covered, others in map(counter.count, counter.batches(group)):
            inside.append(risk_at_last_step(covered))
            outside.append(risk_at_last_step(others))
            runner.advance(0.0)
    risk, low, high, _, at_risk = np.hstack(inside)
    others_risk, others_low, others_high, _, _ = np.hstack(outside)
    return {
        study_columns.HORIZON: np.full(len(risk), outcome.horizon),
        study_columns.RISK_AT_HORIZON: risk,
        study_columns.RISK_AT_HORIZON_INTERVAL: (low, high),
        study_columns.AT_RISK: at_risk,
        study_columns.OTHERS_RISK: others_risk,
        study_columns.OTHERS_RISK_INTERVAL: (others_low, others_high),
    }
