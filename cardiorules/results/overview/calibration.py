"""Predicted against observed risk, in groups of patients of about the same predicted risk."""

from typing import Literal, TypedDict

import numpy as np

from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.review.beyond_score import can_compare_with_score
from cardiorules.runtime.arrays import Array, Flags, Floats, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import finite_or_none
from cardiorules.stats.intervals import wilson_of
from cardiorules.stats.survival import ENDINGS, risk_at_last_step
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome
from cardiorules.tables.risk import CohortRisk

_MOST_GROUPS = 10
_FEWEST_GROUPS = 3
_EVENTS_A_GROUP = 15
_FEWEST_PATIENTS_A_GROUP = 20


class RiskGroup(TypedDict):
    patients: int
    events: int
    predicted: float
    observed: float | None
    interval: list[float | None]


class Calibration(TypedDict):
    of: Literal["score", "points"]
    label: int
    c_statistic: float | None
    groups: list[RiskGroup]


def calibrations_of(cohort: Cohort, risk: CohortRisk, scorer: Scorer | None, runner: Runner) -> list[Calibration]:
    """The calibration of the risk score and of the points on the tested rows, for each that the job has."""
    patients = cohort.tested
    calibrations = []
    if can_compare_with_score(cohort, risk):
        assert risk.risks is not None
        assert cohort.outcome.event is not None
        rows = risk.scored(patients.rows)
        calibrations.append(_calibration("score", cohort, cohort.outcome.event, rows, risk.risks[rows]))
    if scorer and len(scorer.tables) == 1:
        label = scorer.tables[0].label
        chances = scorer.score(patients, runner)[:, label]
        calibrations.append(_calibration("points", cohort, label, patients.rows, chances))
    return [calibration for calibration in calibrations if len(calibration["groups"]) > 1]


def _calibration(of: Literal["score", "points"], cohort: Cohort, label: int, rows: Ints, risks: Floats) -> Calibration:
    had_event = cohort.outcome.labels[rows] == label
    distinct, ranks, sizes = np.unique(risks, return_inverse=True, return_counts=True)
    wanted = int(np.clip(had_event.sum() // _EVENTS_A_GROUP, _FEWEST_GROUPS, _MOST_GROUPS))
    group_of = _groups_of_ranks(sizes, wanted)[ranks]
    groups = [
        _group(cohort, rows[is_in], risks[is_in], had_event[is_in])
        for is_in in (group_of == group for group in range(group_of.max(initial=-1) + 1))
    ]
    c_statistic = None if cohort.outcome.is_timed else _c_statistic(np.bincount(ranks, had_event, len(distinct)), sizes)
    return Calibration(of=of, label=label, c_statistic=c_statistic, groups=groups)


def _groups_of_ranks(sizes: Ints, wanted: int) -> Ints:
    """The group of each distinct risk, which `sizes` patients share. No group is small enough to single one out."""
    total = int(sizes.sum())
    ends = np.cumsum(sizes)
    last_ranks: list[int] = []
    done = 0
    for part in range(1, wanted):
        last = int(np.searchsorted(ends, max(total * part / wanted, done + _FEWEST_PATIENTS_A_GROUP)))
        if last >= len(ends) or total - ends[last] < _FEWEST_PATIENTS_A_GROUP:
            break
        last_ranks.append(last)
        done = int(ends[last])
    return np.searchsorted(last_ranks, np.arange(len(sizes)))


def _group(cohort: Cohort, rows: Ints, risks: Floats, had_event: Flags) -> RiskGroup:
    events = int(had_event.sum())
    if isinstance(cohort.outcome, TimedOutcome):
        follow_up = cohort.outcome.follow_up(rows).up_to_horizon()
        risk = risk_at_last_step(np.bincount(follow_up.cells, minlength=ENDINGS * follow_up.step_count))
        figures = [float(risk.value), float(risk.low), float(risk.high)]
    else:
        ends = wilson_of(np.array(events), np.array(len(rows)))
        figures = [events / len(rows), *(float(np.clip(end, 0, 1)) for end in ends)]
    observed, low, high = map(finite_or_none, figures)
    predicted = float(risks.mean())
    return RiskGroup(patients=len(rows), events=events, predicted=predicted, observed=observed, interval=[low, high])


def _c_statistic(events: Array, sizes: Ints) -> float | None:
    """The chance that a patient with the event has a higher risk than one without. The arrays are by rising risk."""
    others = sizes - events
    pairs = events.sum() * others.sum()
    others_below = np.cumsum(others) - others / 2
    return float((events * others_below).sum() / pairs) if pairs else None
