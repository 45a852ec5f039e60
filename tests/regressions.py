"""Cohorts with ties and gaps, and their regressions by lifelines and statsmodels."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from cardiorules.stats.effects import RuleFits
from tests.support import condition, expression, known_in, natural_spline
from tests.timed_simulations import mine

HORIZON = 4
KINDS = ("no ties", "ties", "heavy ties", "no censoring")
RULES = [
    [condition("smoker", "=", 1)],
    [condition("lab", ">=", 0.5)],
    [condition("smoker", "=", 0), condition("lab", "<", 1)],
]


class Fitted(NamedTuple):
    effect: tuple[float, float, float]
    """Of the first term, with its interval."""
    log_likelihood: float
    expected: np.ndarray | None = None


def messy_cohort(seed, kind="ties", rows=700):
    """Age, sex and smoking matter. A `lab` follows age and has gaps. With ties, some times are 0."""
    random = np.random.default_rng(seed)
    age = random.uniform(35, 80, rows).round()
    sex, smoker, died = (random.random((3, rows)) < [[0.5], [0.3], [0.3]]).astype(int)
    lab = np.where(random.random(rows) < 0.2, np.nan, (age - 57) / 20 + random.standard_normal(rows)).round(2)
    onset = random.exponential(20 * np.exp(-0.04 * (age - 57) - 0.7 * sex - 0.9 * smoker))
    censoring = np.inf if kind == "no censoring" else random.uniform(0, 12, rows)
    time = np.minimum(onset, censoring).round({"ties": 1, "heavy ties": 0}.get(kind, 9))
    columns = {"age": age, "sex": sex, "smoker": smoker, "lab": lab, "died": died}
    return pl.DataFrame(columns | {"y": (onset < censoring).astype(int), "t": time}).fill_nan(None)


def given(frame, outcome, antecedents, **options):
    """The records of a `given` job, in the order of the antecedents."""
    rules = [{"antecedent": antecedent} for antecedent in antecedents]
    records = mine(frame, outcome, algorithm="given", rules=rules, **options).to_records()
    return [next(one for one in records if _same(one["antecedent"], antecedent)) for antecedent in antecedents]


def _same(conditions, others):
    return len(conditions) == len(others) and all(one in others for one in conditions)


def rule_of(records, flag):
    return next(record for record in records if record["antecedent"] == [condition(flag, "=", 1)])


def covering(frame, antecedent):
    """A rule's known patients, with `x` for whether it covers them."""
    return known_in(frame, antecedent).with_columns(x=expression(antecedent).cast(int))


def _design(frame, terms, knots, knots_from):
    design = frame.select(terms).to_numpy().astype(float)
    if not knots:
        return design
    ages = (frame if knots_from is None else knots_from)["age"].to_numpy().astype(float)
    distinct, firsts = np.unique(ages, return_index=True)
    curve = natural_spline(ages, knots)[firsts, 1:]
    return np.hstack([design, curve[np.searchsorted(distinct, frame["age"])]])


def cox(frame, terms, knots=0, knots_from=None, strata=None):
    """lifelines' fit of `y` by `t`. With `knots`, `age` enters as a curve that bends at quantiles of `knots_from`."""
    import pandas as pd
    from lifelines import CoxPHFitter

    data = pd.DataFrame(_design(frame, terms, knots, knots_from)).rename(columns=str)
    for name in filter(None, ("y", "t", strata)):
        data[name] = frame[name].to_numpy()
    fit = CoxPHFitter().fit(data, "t", "y", strata=strata, fit_options={"precision": 1e-9, "r_precision": 1e-13})
    return Fitted(tuple(np.exp([fit.params_["0"], *fit.confidence_intervals_.loc["0"]])), fit.log_likelihood_)


def logistic(frame, terms, knots=0, knots_from=None):
    """statsmodels' fit of `y`. The arguments are as for `cox`."""
    from statsmodels.discrete.discrete_model import Logit

    design = np.column_stack([_design(frame, terms, knots, knots_from), np.ones(len(frame))])
    fit = Logit(frame["y"].to_numpy(), design).fit(disp=False)
    return Fitted(tuple(np.exp([fit.params[0], *fit.conf_int()[0]])), fit.llf, fit.predict())


def straight_line_effect(regression, cover):
    """The engine's ratio and interval for a flag, given a regression's adjusters just as they are."""
    fits = RuleFits(regression, regression.bare_fit(), cover[np.newaxis], 1 - cover[np.newaxis])
    return tuple(figure[0] for figure in fits.effects)


def assert_effect(effect, expected, within=2e-4):
    assert (effect["value"], *effect["interval"]) == pytest.approx(expected, rel=within)
