"""The effect of being covered by a rule, given the adjusters: one regression a rule, many rules at once."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, log_ndtr

from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.intervals import Z95
from cardiorules.stats.regression import NO_PRIOR, Fit, Regression

_PRECISE = 1e-6
_ENDLESS_ERROR = 7.0
"""A larger standard error means that the data set no bound on a log ratio: on one side, or on both."""
_FARTHEST = 12.0
"""The largest log ratio that is ever tried."""
_HALVINGS = 16
_WELL_KNOWN_VARIANCE = 0.25
"""Of a log ratio. With more, the log-likelihood may be far from a parabola."""


class Effects(NamedTuple):
    """For each rule, an odds or hazard ratio with its 95% interval. All are NaN where the data cannot tell."""

    value: Floats
    """0 or infinity where one side had no event, or nothing else."""
    low: Floats
    high: Floats


class RuleFits:
    """The regressions of some rules on the same cells.

    Args:
        cells: A regression with a row for each cell of patients.
        bare: Its `bare_fit`.
        covered: By rule and cell: its covered patients.
        others: By rule and cell: its other known patients.
    """

    def __init__(self, cells: Regression, bare: Fit, covered: Array, others: Array) -> None:
        # Each cell stands twice: first its covered patients, then its others. One that no rule needs is left out.
        weights = np.hstack([covered, others]).astype(np.float64)
        needed = np.flatnonzero(weights.any(axis=0))
        self._is_covered = (needed < covered.shape[1]).astype(np.float64)
        self._regression = replace(cells.take(needed % covered.shape[1]), weights=weights[:, needed])
        self._bare_design = self._regression.bare_design()
        self._start = np.tile(bare.coefficients, (len(weights), 1))
        self._first_guesses = _log_ratios_of_events(cells, bare, covered, others)

    @cached_property
    def effects(self) -> Effects:
        """Each rule's ratio, with Wald's interval. An endless one has the likelihood's own bound at its other end."""
        fit = self._free_fit
        log_ratio = fit.coefficients[:, -1]
        error = fit.errors()[:, -1]
        is_bounded = error < _ENDLESS_ERROR
        ends = [np.where(is_bounded, log_ratio + sign * Z95 * error, np.nan) for sign in (0, -1, 1)]

        for rule in np.flatnonzero(~is_bounded & (np.abs(log_ratio) > 3)).tolist():
            endless = np.copysign(np.inf, log_ratio[rule])
            bound = self._only(rule)._bound(log_ratio[rule], fit.log_likelihood[rule])
            # The ratio also drifts where the rule only restates the adjusters. Then neither end has a bound.
            if abs(bound) < _FARTHEST - 1:
                ends[0][rule] = endless
                ends[1][rule], ends[2][rule] = sorted([bound, endless])
        return Effects(*np.exp(ends))

    def against_the_adjusters(self) -> tuple[Floats, Floats, Floats]:
        """Each rule's events, those that the adjusters alone expect of its patients, and the one-sided ln p.

        The test is the signed root of the likelihood ratio, which holds up where Wald's does not.
        """
        bare = self._fit_at(0.0)
        free = self._free_fit
        observed = (self._regression.weights * self._regression.had_event) @ self._is_covered
        gain = 2 * np.maximum(free.log_likelihood - bare.log_likelihood, 0)
        log_p = log_ndtr(-np.sign(free.coefficients[:, -1]) * np.sqrt(gain))
        return observed, observed - bare.residuals @ self._is_covered, log_p

    def log_likelihood_at(self, log_ratio: float) -> Floats:
        """Each rule's greatest log-likelihood if its log ratio is fixed."""
        return self._fit_at(log_ratio).log_likelihood

    def _fit_at(self, log_ratio: float) -> Fit:
        prior = np.full(len(self._bare_design), NO_PRIOR)
        offset = log_ratio * self._is_covered
        return self._regression.fit(self._bare_design, self._start_at(log_ratio), prior, offset, _PRECISE)

    def _start_at(self, log_ratio: float) -> Floats:
        """The other coefficients as they would be at this log ratio, were the log-likelihood a parabola."""
        fit = self._free_fit
        with_ratio = np.linalg.inv(fit.information)[:, -1]
        shift = log_ratio - fit.coefficients[:, -1:]
        guess = fit.coefficients[:, :-1] + shift * with_ratio[:, :-1] / with_ratio[:, -1:]
        return np.where(with_ratio[:, -1:] < _WELL_KNOWN_VARIANCE, guess, self._start)

    def greatest_log_likelihood(self) -> Floats:
        """Each rule's log-likelihood at its own ratio."""
        return self._free_fit.log_likelihood

    @cached_property
    def _free_fit(self) -> Fit:
        design = np.vstack([self._bare_design, self._is_covered])
        start = np.column_stack([self._start, self._first_guesses])
        return self._regression.fit(design, start, np.full(len(design), NO_PRIOR), close_enough=_PRECISE)

    def _only(self, rule: int) -> "RuleFits":
        one = copy.copy(self)
        one._regression = replace(self._regression, weights=self._regression.weights[[rule]])
        one._start = self._start[[rule]]
        one._free_fit = Fit(*(part[[rule]] for part in self._free_fit))
        return one

    def _bound(self, log_ratio: float, log_likelihood: float) -> float:
        """For one rule with an endless ratio: the log ratio at which the likelihood has fallen by the 95% amount."""
        inside = np.copysign(_FARTHEST, log_ratio)
        outside = -inside
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if 2 * (log_likelihood - self.log_likelihood_at(middle)[0]) < Z95**2:
                inside = middle
            else:
                outside = middle
        return float(inside)


def _log_ratios_of_events(cells: Regression, bare: Fit, covered: Array, others: Array) -> Floats:
    """For each rule, the log of its events over those expected, less the same for its others. It is near the fit's."""
    expected = np.maximum(cells.had_event - bare.residuals / cells.weights, 0)
    by_cell = np.column_stack([cells.had_event, expected])
    inside = np.log(covered @ by_cell + 0.5)
    outside = np.log(others @ by_cell + 0.5)
    return np.asarray((inside - outside) @ [1, -1]).clip(-2, 2)


def p_of_heterogeneity(parts: Sequence[RuleFits]) -> float:
    """The likelihood ratio test that one rule has the same ratio in several parts of the data, which are fitted apart.

    A part that says nothing about the ratio does not count. NaN if fewer than two are left.
    """
    # It takes a tenth of a second to import, which only a job with strata or follow-up need pay.
    from scipy.optimize import minimize_scalar

    telling = [part for part in parts if not np.isnan(part.effects.value[0])]
    if len(telling) < 2:
        return np.nan
    apart = sum(part.greatest_log_likelihood()[0] for part in telling)
    log_ratios = np.log([part.effects.value[0].clip(np.exp(-_FARTHEST), np.exp(_FARTHEST)) for part in telling])

    def loss(log_ratio: float) -> float:
        return float(apart - sum(part.log_likelihood_at(log_ratio)[0] for part in telling))

    # The common ratio lies between the parts' own.
    bounds = (log_ratios.min() - 1e-3, log_ratios.max() + 1e-3)
    together = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-4})
    return float(chdtrc(len(telling) - 1, 2 * max(together.fun, 0)))
