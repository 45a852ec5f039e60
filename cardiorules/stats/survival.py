"""Follow-up, and the risk of an event over time: Aalen and Johansen's estimate.

Without competing events that is one less the Kaplan-Meier estimate, and its variance is Greenwood's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Floats, Ints
from cardiorules.stats.intervals import Z95, wilson_of
from cardiorules.stats.regression import Rate

CENSORED, EVENT, COMPETING = range(3)
ENDINGS = 3
"""The ways in which a patient's follow-up can end."""


@dataclass(frozen=True)
class FollowUp:
    """When and how each of some patients' follow-up ended.

    Only the order of the times matters, so time goes in steps: one at each time at which anybody had an event of
    either kind, and one at the horizon. Step 0 comes before them all.
    """

    times: Floats
    """By step, ascending."""
    steps: Codes
    """By patient: the last step at which they were still followed."""
    endings: Array
    """By patient: CENSORED, EVENT or COMPETING."""
    horizon: float

    @classmethod
    def of(cls, times: Floats, endings: Array, horizon: float) -> Self:
        """The follow-up of patients with these times and endings."""
        step_times = np.unique(np.concatenate([[-np.inf, horizon], times[endings != CENSORED]]))
        # Searching for sorted values is several times quicker.
        order = np.argsort(times)
        steps = np.empty(len(times), np.int32)
        steps[order] = np.searchsorted(step_times, times[order], side="right") - 1
        return cls(step_times, steps, endings, horizon)

    @property
    def step_count(self) -> int:
        """The number of steps."""
        return len(self.times)

    @cached_property
    def horizon_step(self) -> int:
        """The step at the horizon."""
        return int(np.searchsorted(self.times, self.horizon))

    def take(self, positions: Ints) -> Self:
        """The patients at these positions, with only the steps that they need."""
        steps = self.steps[positions]
        endings = self.endings[positions]
        is_needed = np.zeros(self.step_count, np.bool_)
        is_needed[steps[endings != CENSORED]] = True
        is_needed[[0, self.horizon_step]] = True
        new_step = np.cumsum(is_needed, dtype=np.int32) - 1
        return replace(self, times=self.times[is_needed], steps=new_step[steps], endings=endings)

    def coarsened(self, most: int) -> Self:
        """The same patients with about `most` steps, in each of which about as many patients leave.

        An event moves on to the next step that is kept. A censored patient moves to the nearer one, so that on
        average they are at risk for as many events as before.
        """
        if self.step_count <= most:
            return self
        has_ended = self.endings != CENSORED
        events_so_far = np.cumsum(np.bincount(self.steps[has_ended], minlength=self.step_count))
        # Events alone would leave long last steps, in which most patients are censored.
        left_so_far = np.cumsum(np.bincount(self.steps, minlength=self.step_count))
        progress = events_so_far / events_so_far[-1] + left_so_far / left_so_far[-1]
        spaced = np.searchsorted(progress, np.linspace(0, 2, most)[1:-1])
        kept = np.unique([0, *spaced.tolist(), self.horizon_step - 1, self.horizon_step, self.step_count - 1])

        later = np.searchsorted(kept, np.arange(self.step_count))
        earlier = np.maximum(later - 1, 0)
        halfway = (events_so_far[kept[earlier]] + events_so_far[kept[later]]) / 2
        nearer = np.where(events_so_far >= halfway, later, earlier)
        # Nobody may seem to have reached the horizon who did not, so the step before it is kept too.
        nearer[: self.horizon_step] = np.minimum(nearer[: self.horizon_step], later[self.horizon_step - 1])
        steps = np.where(has_ended, later[self.steps], nearer[self.steps])
        return replace(self, times=self.times[kept], steps=steps.astype(np.int32))

    def up_to_horizon(self) -> Self:
        """The same patients, with whoever is followed beyond the horizon censored there."""
        last = self.horizon_step
        endings = np.where(self.steps > last, CENSORED, self.endings)
        return replace(self, times=self.times[: last + 1], steps=np.minimum(self.steps, last), endings=endings)

    @cached_property
    def cells(self) -> Codes:
        """By patient: a number for their step and ending together, as `incidence` takes them."""
        return np.asarray(ENDINGS * self.steps + self.endings, np.int32)

    def rate(self, weights: Floats) -> Rate:
        """The risk at the horizon among the patients, each of whom counts by their weight."""
        short = self._short
        risk = risk_at_last_step(np.bincount(short.cells, weights, ENDINGS * short.step_count))
        return Rate(float(risk.value), float(risk.patients))

    @cached_property
    def _short(self) -> "FollowUp":
        return self.up_to_horizon()


class Incidence(NamedTuple):
    """The course of some groups of patients. The last axis of each array is the step."""

    at_risk: Floats
    events: Floats
    ended: Floats
    """By an event of either kind."""
    event_free_before: Floats
    risks: Floats
    """Of the event by the end of the step. NaN from where nobody is followed, unless everybody's end is known."""


def incidence(by_cell: Array) -> Incidence:
    """The course of some groups, from their number of patients in each of a follow-up's `cells`."""
    by_ending = by_cell.reshape(*by_cell.shape[:-1], -1, ENDINGS).astype(np.float64)
    events = by_ending[..., EVENT]
    ended = events + by_ending[..., COMPETING]
    leaving = ended + by_ending[..., CENSORED]
    at_risk = leaving[..., ::-1].cumsum(axis=-1)[..., ::-1]

    followed = np.maximum(at_risk, 1)
    event_free = np.cumprod(1 - ended / followed, axis=-1)
    event_free_before = np.concatenate([np.ones_like(event_free[..., :1]), event_free[..., :-1]], axis=-1)
    risks = np.cumsum(event_free_before * events / followed, axis=-1)
    risks[(at_risk == 0) & (event_free_before > 0)] = np.nan
    return Incidence(at_risk, events, ended, event_free_before, np.minimum(risks, 1))


class Risk(NamedTuple):
    """The risk of some groups at one time, with its 95% interval."""

    value: Floats
    low: Floats
    high: Floats
    patients: Floats
    """How many patients, all followed to that time, would give it as precisely."""
    at_risk: Floats


def risk_at_last_step(by_cell: Array) -> Risk:
    """Each group's risk at the last step. `by_cell` is as for `incidence`."""
    at_risk, events, ended, before, risks = incidence(by_cell)
    risk = risks[..., -1]

    # The delta method (Marubini and Valsecchi).
    followed = np.maximum(at_risk, 1)
    still_to_come = risk[..., np.newaxis] - risks
    variance = np.sum(
        still_to_come**2 * ended / (followed * np.maximum(at_risk - ended, 1))
        + before**2 * events * (at_risk - events) / followed**3
        - 2 * still_to_come * before * events / followed**2,
        axis=-1,
    )

    # On the log-log scale. Where nobody or everybody had the event that has no width, and Wilson's interval stands in.
    is_inside = (risk > 0) & (risk < 1 - 1e-12) & (variance > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        patients = np.where(is_inside, risk * (1 - risk) / variance, at_risk[..., -1] + ended[..., :-1].sum(axis=-1))
        power = np.exp(Z95 * np.sqrt(variance) / ((1 - risk) * np.log1p(-risk)))
        wilson_low, wilson_high = wilson_of(risk * patients, patients)
        low = np.where(is_inside, 1 - (1 - risk) ** power, wilson_low.clip(0, risk))
        high = np.where(is_inside, 1 - (1 - risk) ** (1 / power), wilson_high.clip(risk, 1))
    return Risk(risk, low, high, patients, at_risk[..., -1])


def median_follow_up(times: Floats, endings: Array) -> float:
    """The time for which half of the patients would have been followed, had no event cut that short.

    This is the reverse Kaplan-Meier estimate. Where it does not reach a half, it is the longest time.
    """
    order = np.argsort(times)
    still_followed = np.arange(len(times), 0, -1)
    uncensored = np.cumprod(1 - (endings[order] == CENSORED) / still_followed)
    reached = np.flatnonzero(uncensored <= 0.5)
    return float(times[order[reached[0] if len(reached) else -1]])
