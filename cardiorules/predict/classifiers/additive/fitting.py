"""Building the additive classifier: choose terms as the shortlist does but cheaply, shrink them, and round them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from cardiorules.predict.classifiers.additive.points import LOG_ODDS_A_POINT, PointsTable, PointsTerm, Scale
from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.review.findings.prices import Prices
from cardiorules.review.findings.search import Contrast, candidates_for, contrasts_of, select_terms
from cardiorules.review.findings.selection import Selection
from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.runtime.arrays import Flags, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.stats.regression import Regression
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MOST_CONDITIONS = 15
"""In one table of points. A scale counts as one."""
RIDGE = 2.0
"""The precision of the normal prior on a flag's log odds ratio, and on a trend's for one standard deviation."""

# Leaving out a weak factor costs a prediction more than taking in a false one, so a plain term is cheap. The other
# kinds are each the best of many, which flatters their gain.
_PRICES = Prices(plain=1, cut=16, group=lambda levels: 1 + levels, conjunction=lambda length: 12 * length)
_FIRST_ROUND_SURCHARGE = 7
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
        terms = _choose_terms(contrast, plan, mined, runner)
        # Terms may have been chosen on a sample by outcome. All the rows are fitted, so that the rates are true.
        values = TermValues(plan.table, patients.rows)
        tables.append(_fit_table(contrast.label, terms, values, patients.labels[patients.rows] == contrast.label))
        runner.advance(0)
    return Scorer(tables, list(plan.cohort.outcome.names), patients.sizes.tolist())


def _choose_terms(contrast: Contrast, plan: Plan, mined: MinedRules, runner: Runner) -> Sequence[Term]:
    """Strong terms and conjunctions first, so that weak terms take only the room that is left."""
    # A caller's own rules are scored as they stand, and only rules can tell of linked rows.
    from_columns = plan.spec.algorithm.chooses_columns and not plan.table.links
    candidates = candidates_for(contrast, plan, mined, from_columns, lambda _offered: _PRICES)

    dearer = [single._replace(price=single.price + _FIRST_ROUND_SURCHARGE) for single in candidates.singles]
    strong, _ = select_terms(contrast, plan, replace(candidates, singles=dearer), runner, MOST_CONDITIONS)

    cheaper = {single.term: single for single in candidates.singles}
    selection = Selection(candidates, strong.model.regression, MOST_CONDITIONS)
    selection.begin_with([cheaper.get(term, chosen) for term, chosen in strong.chosen.items()])
    selection.add_single_terms()
    return selection.model.terms


def _fit_table(label: int, terms: Sequence[Term], values: TermValues, has_class: Flags) -> PointsTable:
    """The table of points of a ridge regression on these terms. A term that rounds to no points is left out."""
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

    regression = Regression(has_class, np.ones(len(has_class)))
    start = np.zeros(len(design))
    start[0] = regression.first_intercept()
    coefficients = regression.fit(design, start, priors).coefficients[1:].tolist()

    scored = []
    for line, coefficient, mean in zip(unscored, coefficients, means, strict=True):
        points = round(coefficient / LOG_ODDS_A_POINT)
        if points:
            scored.append(replace(line, points=points, if_unknown=round(points * mean)))
    scored.sort(key=lambda line: -abs(line.extreme_points))
    return _calibrated(PointsTable(label, scored, even_odds_at=0), values, float(has_class.mean()))


def _without_points(term: Term) -> PointsTerm:
    trend = term.trend
    return PointsTerm(term.conditions, Scale(trend.column, trend.low, trend.high, trend.step) if trend else None)


def _calibrated(table: PointsTable, values: TermValues, rate: float) -> PointsTable:
    """The table with its even odds placed so that the patients' mean risk, after all rounding, is their `rate`."""
    totals, patients = np.unique(table.totals_in(values), return_counts=True)

    def excess_risk(even_odds_at: float) -> float:
        risks: Floats = expit(replace(table, even_odds_at=even_odds_at).log_odds_at(totals))
        return float(np.average(risks, weights=patients)) - rate

    even_odds_at = brentq(excess_risk, totals[0] - _FARTHEST_EVEN_ODDS, totals[-1] + _FARTHEST_EVEN_ODDS)
    return replace(table, even_odds_at=round(float(even_odds_at), 2))
