"""The figures of a finding: its effect given the other findings, and the test of that effect."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import log_ndtr

from cardiorules.review.findings.model import Model
from cardiorules.review.findings.reading import Finding
from cardiorules.review.findings.terms import Term
from cardiorules.stats.intervals import Z95
from cardiorules.stats.regression import NO_PRIOR

_ENDLESS = 7.0
"""A log ratio beyond this means that the fit ran off: all of one side had the event, or none did."""


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def independent_effect(finding: Finding, model: Model, sign: int) -> Estimate:
    """The ratio of a finding's rule, given the model's other terms. With a `sign` of -1, it is the other class's."""
    term = Term(finding.conditions)
    others = [other for other in model.terms if other not in finding.terms]
    return ratio_of(term, others, model, scale=sign)


def effect_a_step(finding: Finding, model: Model, sign: int) -> Estimate:
    """For a trend: the ratio for each step up its column. The rest is as for `independent_effect`."""
    main = finding.terms[0]
    if main.trend is None:
        return UNKNOWN
    others = [other for other in model.terms if other not in finding.terms]
    return ratio_of(main, others, model, scale=sign * main.trend.step / main.trend.deviation)


def ratio_of(term: Term, others: Sequence[Term], model: Model, scale: float = 1.0) -> Estimate:
    """e to the power of a term's coefficient times `scale`, given the `others`, among a model's patients.

    It is the maximum likelihood estimate with Wald's interval. Where that is endless, a weak prior keeps it finite.
    """
    exact = Model(model.values, model.regression, [*others, term], start=model.coefficients, prior=NO_PRIOR)
    error = exact.error_of(term)
    fitted = exact if max(abs(exact.coefficients[term]), error) < _ENDLESS else model.having(exact.terms)
    if not fitted.design[1 + fitted.terms.index(term)].any():
        return UNKNOWN
    log_ratio = scale * fitted.coefficients[term]
    margin = Z95 * abs(scale) * fitted.error_of(term)
    return Estimate(math.exp(log_ratio), math.exp(log_ratio - margin), math.exp(log_ratio + margin))


def log_p_elsewhere(findings: Sequence[Finding], mined: Model, held_out: Model) -> list[float]:
    """Each finding's one-sided ln p on other patients: does its main term still add to the others, the same way?"""
    log_ps = []
    for finding in findings:
        main = finding.terms[0]
        straight = held_out.having([term for term in held_out.terms if term not in finding.terms[1:]])
        agrees = straight.coefficients[main] * mined.coefficients[main] > 0
        z = math.sqrt(straight.gain_of([main]))
        log_ps.append(float(log_ndtr(-z if agrees else z)))
    return log_ps
