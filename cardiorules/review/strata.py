"""Each finding in each level of the job's `by` column, and the test of whether its effect differs between them."""

from collections.abc import Sequence

import numpy as np

from cardiorules.review.rule_fits import CellCounter, RuleFitter
from cardiorules.rules.counts import CELLS
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import RuleTable, as_objects
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.runtime.values import Json, Value, finite_or_none
from cardiorules.stats import study_columns
from cardiorules.stats.effects import Effects, RuleFits, p_of_heterogeneity
from cardiorules.stats.survival import ENDINGS, risk_at_last_step
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome

MOST_RULES = 200
"""Of a caller's own rules, only so many get strata and curves."""
_WORK = 200_000
"""In rules times cells of patients, for all levels together. Within this, fits are exact."""


class _Stratum:
    """The tested patients of one level.

    Args:
        value: The level.
        is_in: By table row: whether it has that level.
        cohort: The job's patients.
        most_cells: How finely its fits tell the patients apart.
    """

    def __init__(self, value: Value, is_in: Flags, cohort: Cohort, most_cells: int) -> None:
        self._value = value
        self._is_in = is_in
        self._patients = cohort.tested
        self._outcome = cohort.outcome
        self._rows = self._patients.rows[is_in[self._patients.rows]]
        self._most_cells = most_cells
        self._fitters: dict[int, RuleFitter] = {}

    def fit(self, rule: Conjunctions) -> RuleFits:
        """One rule's regression in this level, with the adjusters fitted again."""
        label = self._outcome.regressed_class(int(rule.classes[0]))
        if label not in self._fitters:
            regression = self._outcome.regression(label, self._rows)
            self._fitters[label] = RuleFitter(regression, self._patients, self._rows, self._most_cells)
        return self._fitters[label].fit(rule)

    def describe(self, rule: Conjunctions, fit: RuleFits) -> Json:
        """One rule's figures in this level."""
        counts = rule.counts(self._patients, Runner(), self._is_in)
        item = {
            "value": self._value,
            "counts": {name: int(cell[0]) for name, cell in zip(CELLS, counts.cells, strict=True)},
            "effect": effect_as_json(fit.effects, self._outcome.effect_measure),
            "survival": None,
        }
        if isinstance(self._outcome, TimedOutcome):
            follow_up = self._outcome.follow_up(self._rows).up_to_horizon()
            counter = CellCounter(self._patients, self._rows, follow_up.cells, ENDINGS * follow_up.step_count)
            risk, others = (finite_or_none(risk_at_last_step(side).value[0]) for side in counter.count(rule))
            item["survival"] = {"horizon": follow_up.horizon, "risk": risk, "others": others}
        return item


def effect_as_json(effects: Effects, measure: str) -> Json:
    """The first of some effects in the shape of a rule's `effect`."""
    value, low, high = (finite_or_none(figure[0]) for figure in effects)
    return {"measure": measure, "value": value, "interval": [low, high]}


def with_strata(rule_table: RuleTable, positions: Ints, by: str, cohort: Cohort, runner: Runner) -> RuleTable:
    """The rules with `strata` for those at `positions`, on the tested rows. A patient without a level is in none."""
    positions = positions[:MOST_RULES]
    if not len(positions):
        return rule_table
    strata = _strata(by, cohort, _WORK // len(positions))

    items = []
    p_values = []
    with one_blas_thread():
        for position in positions.tolist():
            rule = rule_table.rules.take(slice(position, position + 1))
            fits = [stratum.fit(rule) for stratum in strata]
            items.append([stratum.describe(rule, fit) for stratum, fit in zip(strata, fits, strict=True)])
            p_values.append(p_of_heterogeneity(fits))
            runner.advance(0.0)

    results = {study_columns.STRATA_ITEMS: as_objects(items), study_columns.P_HETEROGENEITY: np.array(p_values)}
    return rule_table.numbering(study_columns.STRATIFIED, positions).adding_for(study_columns.STRATIFIED, results)


def _strata(by: str, cohort: Cohort, most_cells: int) -> Sequence[_Stratum]:
    column = cohort.table.categories(by)
    levels = column.levels or ()
    codes = column.values[cohort.tested.rows]
    present = np.flatnonzero(np.bincount(codes[codes >= 0])).tolist()
    return [_Stratum(levels[code], column.values == code, cohort, most_cells // len(present)) for code in present]
