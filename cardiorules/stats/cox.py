"""Cox's proportional hazards regression, with Efron's treatment of tied times."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints
from cardiorules.runtime.compiled import inlined, kernel
from cardiorules.stats.regression import Rate, Regression, Slopes, weighted_products
from cardiorules.stats.survival import FollowUp

_EXACT_EFRON_TERMS = 8
_MOST_EFRON_TERMS = 32
_TERMS_A_RISK_SET = 500
"""Efron's method has a term for each tied event. Of many, these evenly spaced terms give the same to five digits."""


@dataclass(frozen=True, kw_only=True)
class CoxRegression(Regression):
    """Some patients' times to an event. A competing event ends follow-up, so ratios are of the event's own hazard."""

    follow_up: FollowUp

    def take(self, positions: Ints) -> Self:
        return replace(super().take(positions), follow_up=self.follow_up.take(positions))

    def coarsened(self, most: int) -> Self:
        return replace(self, follow_up=self.follow_up.coarsened(most // 2))

    def outcome_codes(self) -> Codes:
        return np.asarray(2 * self.follow_up.steps + self.had_event, np.int32)

    def rate(self, among: Flags) -> Rate:
        """The risk at the horizon among the flagged patients; NaN if none was followed so long."""
        return self.follow_up.rate(self.weights * among)

    def first_intercept(self) -> float:
        return 0.0

    def before(self, step: int) -> Self:
        """The same patients, followed only up to this step of their `follow_up`."""
        return replace(self, had_event=self.had_event & (self.follow_up.steps <= step))

    def after(self, step: int) -> Self:
        """The same patients, with only the events after this step of their `follow_up`."""
        return replace(self, had_event=self.had_event & (self.follow_up.steps > step))

    def expected_events(self, linear: Floats) -> Floats:
        """Each patient's cumulative hazard at their own time: Breslow's, which with no adjuster is Nelson-Aalen's."""
        steps = self.follow_up.steps
        count = self.follow_up.step_count
        hazards = np.exp(linear - linear.max())
        at_risk = np.bincount(steps, hazards, count)[::-1].cumsum()[::-1]
        events = np.bincount(steps[self.had_event], minlength=count)
        baseline = np.cumsum(np.divide(events, at_risk, out=np.zeros(count), where=events > 0))
        return np.asarray(hazards * baseline[steps])

    def _slopes(self, design: Floats, linear: Floats) -> Slopes:
        # Only ratios of hazards matter, and so these cannot overflow.
        linear = linear - linear.max(axis=-1, keepdims=True)
        hazards = self.weights * np.exp(np.maximum(linear, -300))
        events = self.weights * self.had_event
        expected, spreads, log_denominators = _risk_sets(
            design, np.atleast_2d(hazards), np.atleast_2d(events), self.follow_up.steps, self.follow_up.step_count
        )
        fits = hazards.shape[:-1]
        expected = expected.reshape(hazards.shape)
        spreads = spreads.reshape(*fits, *spreads.shape[1:])

        information = weighted_products(design, expected) - spreads @ spreads.mT
        # The baseline hazard has taken the intercept's place. This keeps the intercept where it is.
        information[..., 0, 0] += 1
        log_likelihood = np.vecdot(events, linear) - log_denominators.reshape(fits)
        return Slopes(events - expected, expected, information, log_likelihood)


@inlined
def _efron_terms(tied: float, their_hazards: float, all_hazards: float) -> int:
    """A term for each tied event. Many that are a small part of the risk set differ little, and need fewer."""
    if tied <= _EXACT_EFRON_TERMS:
        return math.ceil(tied)
    return min(math.ceil(tied), _MOST_EFRON_TERMS, 2 + int(_TERMS_A_RISK_SET * their_hazards / all_hazards))


@kernel
def _risk_sets(
    design: Floats, hazards: Floats, events: Floats, steps: Codes, step_count: int
) -> tuple[Floats, Floats, Floats]:
    """Compare each step's events with the patients who were still at risk.

    Args:
        design: By term and patient.
        hazards: By fit and patient: the weight times the relative hazard.
        events: By fit and patient: the weight of one who had the event, and otherwise 0.
        steps: By patient: the last step at which they were at risk.
        step_count: The number of steps.

    Returns:
        By fit: each patient's expected events; a matrix by term whose product with itself is the part of the
        information that the baseline hazard uses up; and the sum of the partial likelihood's log denominators.
    """
    fits, patients = hazards.shape
    terms = len(design)
    expected = np.empty((fits, patients))
    spreads = np.zeros((fits, terms, 2 * step_count))
    log_denominators = np.zeros(fits)

    # By step, and by whether the patients had the event there.
    sums = np.empty((2 * step_count, terms))
    baselines = np.empty(2 * step_count)
    tied = np.empty(step_count)
    for fit in range(fits):
        sums.fill(0)
        tied.fill(0)
        for patient in range(patients):
            place = np.uint32(2 * steps[patient] + (events[fit, patient] > 0))
            tied[np.uint32(steps[patient])] += events[fit, patient]
            hazard = hazards[fit, patient]
            for term in range(terms):
                sums[place, term] += hazard * design[term, patient]
        # From here on, an even place holds all who were at risk. The first term is 1, so it sums the hazards.
        for step in range(step_count - 1, -1, -1):
            for term in range(terms):
                later = sums[2 * step + 2, term] if step + 1 < step_count else 0.0
                sums[2 * step, term] += sums[2 * step + 1, term] + later

        baseline = 0.0
        for step in range(step_count):
            # Efron: the tied events leave the risk set one by one, each an average of them all.
            parts = _efron_terms(tied[step], sums[2 * step + 1, 0], sums[2 * step, 0])
            weight = tied[step] / max(parts, 1)
            rise = rise_avoided = squares = products = gone_squares = 0.0
            for part in range(parts):
                gone = (part + 0.5) / parts - 0.5 / tied[step]
                at_risk = sums[2 * step, 0] - gone * sums[2 * step + 1, 0]
                log_denominators[fit] += weight * math.log(at_risk)
                inverse = 1 / at_risk
                rise += weight * inverse
                rise_avoided += weight * inverse * gone
                squares += weight * inverse * inverse
                products += weight * inverse * inverse * gone
                gone_squares += weight * inverse * inverse * gone * gone
            baseline += rise
            baselines[2 * step] = baseline
            baselines[2 * step + 1] = baseline - rise_avoided

            # The parts' mean terms, multiplied out and summed, are the sum of two squares.
            if parts:
                mean_gone = products / squares
                first = math.sqrt(squares)
                second = math.sqrt(max(gone_squares - products * mean_gone, 0.0))
                for term in range(terms):
                    spreads[fit, term, 2 * step] = first * (sums[2 * step, term] - mean_gone * sums[2 * step + 1, term])
                    spreads[fit, term, 2 * step + 1] = second * sums[2 * step + 1, term]

        for patient in range(patients):
            place = np.uint32(2 * steps[patient] + (events[fit, patient] > 0))
            expected[fit, patient] = hazards[fit, patient] * baselines[place]
    return expected, spreads, log_denominators
