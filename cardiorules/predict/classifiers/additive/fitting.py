"""Building the additive classifier: fit the chosen terms, shrink them, and round them to points."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cardiorules.predict.classifiers.additive.choosing import choose_again, choose_terms
from cardiorules.predict.classifiers.additive.points import LOG_ODDS_A_POINT, PointsTable, PointsTerm, Scale
from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.review.findings.search import contrasts_of
from cardiorules.review.findings.selection import Selection
from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.runtime.arrays import Flags, Floats, shuffled_order
from cardiorules.runtime.runner import Runner
from cardiorules.stats.regression import WEAK_PRIOR, Regression
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

RIDGE = 2.0
"""The precision of the normal prior on a flag's log odds ratio, and on a trend's for one standard deviation."""
_FOLDS = 5
_FOLD_STREAM = 1 - 2**31
_FLAT_PRIOR = 1e-8
_FARTHEST_EVEN_ODDS = 1000
"""In points beyond any patient's total."""


def additive(plan: Plan, mined: MinedRules, runner: Runner) -> Scorer:
    """The additive classifier of a job.

    Args:
        plan: The job. Only its mined rows are read.
        mined: Its rules, which offer the conjunctions.
        runner: Gives threads, and the chance to cancel.
    """
    patients = plan.cohort.mined
    # Every class needs a probability, whichever the job seeks rules for.
    present = np.flatnonzero(patients.sizes).tolist()
    plan = replace(plan, cohort=plan.cohort.aiming_at(present))

    tables = []
    for contrast in contrasts_of(plan):
        selection = choose_terms(contrast, plan, mined, runner)
        shrinkage = _held_out_slope(selection, plan.spec.seed, runner)
        # Terms may have been chosen on a sample by outcome. All the rows are fitted, so that the rates are true.
        values = TermValues(plan.table, patients.rows)
        has_class = patients.labels[patients.rows] == contrast.label
        fit = _fit_ridge(selection.model.terms, values, has_class, np.ones(patients.size))
        table = PointsTable(contrast.label, _rounded(fit, shrinkage), even_odds_at=0)
        tables.append(_calibrated(table, values, float(has_class.mean())))
    return Scorer(tables, list(plan.cohort.outcome.names), patients.sizes.tolist())


class _RidgeFit(NamedTuple):
    """A ridge regression on some terms, in their own amounts."""

    terms: Sequence[PointsTerm]
    means: Sequence[float]
    coefficients: Floats
    log_odds: Floats
    """By patient, less those of a patient with the mean of every term."""


def _fit_ridge(terms: Sequence[Term], values: TermValues, has_class: Flags, weights: Floats) -> _RidgeFit:
    unscored = [_without_points(term) for term in terms]
    design = np.ones((1 + len(terms), len(has_class)))
    priors = np.full(len(design), _FLAT_PRIOR)
    means = []
    for row, (term, line) in enumerate(zip(terms, unscored, strict=True), 1):
        amounts = line.amounts_in(values)
        means.append(float(np.nanmean(amounts)))
        # Centred, so that an unknown amount counts as the mean.
        design[row] = np.nan_to_num(amounts - means[-1])
        steps_a_deviation = term.trend.deviation / term.trend.step if term.trend else 1
        priors[row] = RIDGE * steps_a_deviation**2

    regression = Regression.unadjusted(has_class, weights)
    start = np.zeros(len(design))
    start[0] = regression.first_intercept()
    coefficients = regression.fit(design, start, priors).coefficients[1:]
    return _RidgeFit(unscored, means, coefficients, coefficients @ design[1:])


def _held_out_slope(selection: Selection, seed: int, runner: Runner) -> float:
    """How much of the fitted log odds holds in new patients, from 0 to 1.

    Terms that were chosen for their effects look stronger than they are. So they are chosen and fitted again without
    each fold in turn, and the outcome is regressed on the log odds that each patient got while held out.
    """
    values = selection.candidates.values
    has_class = selection.model.regression.had_event
    size = len(has_class)
    shuffled = shuffled_order(size, seed, stream=_FOLD_STREAM)
    by_outcome = shuffled[np.argsort(has_class[shuffled], kind="stable")]

    log_odds = np.zeros(size)
    for fold in range(_FOLDS):
        held = by_outcome[fold::_FOLDS]
        weights = np.ones(size)
        weights[held] = 0
        log_odds[held] = _fit_ridge(choose_again(selection, weights), values, has_class, weights).log_odds[held]
        runner.advance(0)

    regression = Regression.unadjusted(has_class)
    start = np.array([regression.first_intercept(), 0])
    fit = regression.fit(np.array([np.ones(size), log_odds]), start, np.array([_FLAT_PRIOR, WEAK_PRIOR]))
    return float(fit.coefficients[1].clip(0, 1))


def _rounded(fit: _RidgeFit, shrinkage: float) -> list[PointsTerm]:
    """The terms with their whole points, the weightiest first. A term that rounds to no points is left out."""
    scored = []
    for term, coefficient, mean in zip(fit.terms, fit.coefficients.tolist(), fit.means, strict=True):
        points = round(shrinkage * coefficient / LOG_ODDS_A_POINT)
        if points:
            scored.append(replace(term, points=points, if_unknown=round(points * mean)))
    return sorted(scored, key=lambda term: -abs(term.extreme_points))


def _without_points(term: Term) -> PointsTerm:
    trend = term.trend
    return PointsTerm(term.conditions, Scale(trend.column, trend.low, trend.high, trend.step) if trend else None)


def _calibrated(table: PointsTable, values: TermValues, rate: float) -> PointsTable:
    """The table with its even odds placed so that the patients' mean risk, after all rounding, is their `rate`."""
    # This takes longer to import than a small job takes to run.
    from scipy.optimize import brentq

    totals, patients = np.unique(table.totals_in(values), return_counts=True)

    def excess_risk(even_odds_at: float) -> float:
        risks: Floats = expit(replace(table, even_odds_at=even_odds_at).log_odds_at(totals))
        return float(np.average(risks, weights=patients)) - rate

    even_odds_at = brentq(excess_risk, totals[0] - _FARTHEST_EVEN_ODDS, totals[-1] + _FARTHEST_EVEN_ODDS)
    return replace(table, even_odds_at=round(float(even_odds_at), 2))
