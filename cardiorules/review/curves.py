"""Each finding's risk over time, and whether one hazard ratio describes the whole of follow-up."""

import math

import numpy as np

from cardiorules.review.rule_fits import CellCounter, RuleFitter
from cardiorules.review.strata import MOST_RULES, effect_as_json
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import RuleTable, as_objects
from cardiorules.runtime.arrays import Codes, Floats, Ints
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.runtime.values import Json, finite_or_none, plain_number
from cardiorules.stats import study_columns
from cardiorules.stats.effects import RuleFits, p_of_heterogeneity
from cardiorules.stats.survival import ENDINGS, FollowUp, incidence
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome

_ABOUT_POINTS = 60
_WORK = 40_000
"""In rules times cells of patients. Within this, the two periods' fits are exact."""
_ROWS_FOR_PERIODS = 25_000
_CLEAR_P = 0.01
_FAR_APART = 1.5
"""Hazards are far from proportional if the early and the late ratio differ at `_CLEAR_P`, and by this factor."""


def with_curves(rule_table: RuleTable, positions: Ints, cohort: Cohort, runner: Runner) -> RuleTable:
    """The rules with `curves` for those at `positions`, on the tested rows, if the outcome has follow-up."""
    outcome = cohort.outcome
    positions = positions[:MOST_RULES]
    if not isinstance(outcome, TimedOutcome) or not len(positions):
        return rule_table
    assert outcome.event is not None
    patients = cohort.tested
    rows = outcome.rows_to_fit(patients, outcome.event, _ROWS_FOR_PERIODS, cohort.seed)
    regression = outcome.regression(outcome.event, rows)
    follow_up = regression.follow_up
    curves = _Curves(cohort, outcome.follow_up(patients.rows), outcome.times[patients.rows])

    event_steps = follow_up.steps[regression.had_event]
    split = int(np.quantile(event_steps, 0.5, method="lower")) if len(event_steps) else follow_up.horizon_step
    results = []
    with one_blas_thread():
        periods = [
            RuleFitter(period, patients, rows, _WORK // len(positions))
            for period in (regression.before(split), regression.after(split))
        ]
        for position in positions.tolist():
            rule = rule_table.rules.take(slice(position, position + 1))
            early, late = (period.fit(rule) for period in periods)
            results.append(curves.of(rule) | {"hazards": _hazards(early, late, follow_up.times[split])})
            runner.advance(0.0)
    numbered = rule_table.numbering(study_columns.WITH_CURVES, positions)
    return numbered.adding_for(study_columns.WITH_CURVES, {study_columns.CURVES: as_objects(results)})


class _Curves:
    """Reads rules' exact curves at round times, so that they give away no single patient's time.

    Args:
        cohort: The job's patients.
        follow_up: That of its tested rows.
        times: The time of each of those rows.
    """

    def __init__(self, cohort: Cohort, follow_up: FollowUp, times: Floats) -> None:
        patients = cohort.tested
        self._grid = _round_times(float(times.max()), follow_up.horizon)
        self._steps = np.searchsorted(follow_up.times, self._grid, side="right") - 1
        self._by_step = CellCounter(patients, patients.rows, follow_up.cells, ENDINGS * follow_up.step_count)
        last_point_reached = (np.searchsorted(self._grid, times, side="right") - 1).astype(np.int32)
        self._by_point = CellCounter(patients, patients.rows, last_point_reached, len(self._grid))

    def of(self, rule: Conjunctions) -> Json:
        """The curves of one rule's patients and of its others."""
        sides = zip(("covered", "others"), self._by_step.count(rule), self._by_point.count(rule), strict=True)
        curves = {name: self._curve(by_step[0], by_point[0]) for name, by_step, by_point in sides}
        return {"times": [plain_number(time) for time in self._grid.tolist()], **curves}

    def _curve(self, by_step: Codes, by_point: Codes) -> Json:
        at_risk = by_point[::-1].cumsum()[::-1]
        course = incidence(by_step)
        risks = course.risks[self._steps]
        # Between two steps, the last patient may have been lost.
        is_open = (course.event_free_before * (1 - course.ended / np.maximum(course.at_risk, 1)))[self._steps] > 0
        risks[(at_risk == 0) & is_open] = np.nan
        return {"risk": [finite_or_none(risk) for risk in risks], "at_risk": at_risk.tolist()}


def _round_times(longest: float, horizon: float) -> Floats:
    """Evenly spaced round times from 0 to about `longest`, with the horizon among them."""
    power = 10.0 ** math.floor(math.log10(longest / _ABOUT_POINTS or 1))
    spacing = next(
        power * multiple for multiple in (1, 2, 5, 10) if longest / (power * multiple) <= 1.5 * _ABOUT_POINTS
    )
    times = [float(f"{point * spacing:.6g}") for point in range(int(longest / spacing) + 1)]
    return np.unique([*times, horizon])


def _hazards(early: RuleFits, late: RuleFits, split: float) -> Json:
    """One rule's hazard ratio up to the time by which half of the events had happened, and after it."""
    p_value = p_of_heterogeneity([early, late])
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = abs(np.log(early.effects.value[0] / late.effects.value[0]))
    return {
        "split": plain_number(float(f"{split:.3g}")),
        "early": effect_as_json(early.effects, "hazard_ratio"),
        "late": effect_as_json(late.effects, "hazard_ratio"),
        "p_value": finite_or_none(p_value),
        "far_from_proportional": bool(p_value <= _CLEAR_P and apart >= math.log(_FAR_APART)),
    }
