"""A risk score refitted to one cohort: a logistic regression of its events on the score's log odds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints

STRATA = 128
"""Patients are grouped by score, so that a fit costs the same for any cohort. Odds ratios move by about 0.01%."""


class GroupedFits(NamedTuple):
    """Several logistic regressions on one design, a row each."""

    coefficients: Floats
    log_likelihood: Floats
    last_variance: Floats
    """The variance of the last coefficient."""


@dataclass(frozen=True)
class Recalibration:
    """The fitted line, and the strata that it was fitted on."""

    rows: Ints
    """The table rows that it learnt from."""
    stratum: Codes
    """Of each of those rows."""
    sizes: Ints
    events: Floats
    """Both by stratum."""
    design: Floats
    """By stratum: 1, and its mean log odds less `centre`."""
    centre: float
    line: Floats
    log_likelihood: float

    def chances(self, risks: Floats) -> Floats:
        """The chance of this cohort's event for patients to whom the score gives these risks."""
        return np.asarray(expit(self.line[0] + self.line[1] * (_log_odds(risks) - self.centre)))

    def to_json(self) -> dict[str, float]:
        """The line on the score's own log odds."""
        return {"intercept": float(self.line[0] - self.line[1] * self.centre), "slope": float(self.line[1])}

    def with_groups(self, sizes: Array, events: Array) -> GroupedFits:
        """Refit with one more term, for being in a group. `sizes` and `events` have a row a group, by stratum."""
        # Each stratum stands twice: first its patients in the group, then its others.
        design = np.column_stack([np.tile(self.design, (2, 1)), np.repeat([1.0, 0.0], STRATA)])
        both_sizes = np.hstack([sizes, self.sizes - sizes])
        both_events = np.hstack([events, self.events - events])
        return _fit(design, both_sizes, both_events, start=np.append(self.line, 0))


def recalibrate(rows: Ints, risks: Floats, had_event: Flags) -> Recalibration | None:
    """Fit the line to table `rows` with these risks and events. None where either is the same for everyone."""
    score = _log_odds(risks)
    if had_event.all() or not had_event.any() or np.ptp(score) == 0:
        return None
    centre = score.mean()
    stratum = np.minimum((score - score.min()) / np.ptp(score) * STRATA, STRATA - 1).astype(np.int32)
    sizes = np.bincount(stratum, minlength=STRATA)
    events = np.bincount(stratum, had_event, STRATA).astype(np.float64)
    mean_scores = np.bincount(stratum, score - centre, STRATA) / np.maximum(sizes, 1)
    design = np.column_stack([np.ones(STRATA), mean_scores])
    fit = _fit(design, sizes[np.newaxis], events[np.newaxis], start=np.zeros(2))
    return Recalibration(rows, stratum, sizes, events, design, centre, fit.coefficients[0], fit.log_likelihood[0])


def _log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(np.clip(risks, 1e-9, 1 - 1e-9)))


def _fit(design: Floats, sizes: Array, events: Array, start: Floats) -> GroupedFits:
    """Fit a regression to each row of `sizes` and `events` at once, by Newton's method with steps of limited length."""
    terms = design.shape[1]
    coefficients = np.tile(start, (len(sizes), 1))
    information = np.empty((len(sizes), terms, terms))
    products = np.einsum("si,sj->sij", design, design).reshape(len(design), -1)
    moving = np.arange(len(sizes))
    for _ in range(40):
        chance = expit(coefficients[moving] @ design.T)
        expected = sizes[moving] * chance
        information[moving] = ((expected * (1 - chance)) @ products).reshape(-1, terms, terms) + 1e-10 * np.eye(terms)
        gradient = (events[moving] - expected) @ design
        step = np.linalg.solve(information[moving], gradient[..., np.newaxis])[..., 0]
        length = np.abs(step).max(axis=1)
        coefficients[moving] += step / np.maximum(length, 1)[:, np.newaxis]
        moving = moving[length > 1e-6]
        if not len(moving):
            break
    log_odds = coefficients @ design.T
    log_likelihood = (events * log_odds - sizes * np.logaddexp(0, log_odds)).sum(axis=1)
    return GroupedFits(coefficients, log_likelihood, np.abs(np.linalg.inv(information)[:, -1, -1]))
