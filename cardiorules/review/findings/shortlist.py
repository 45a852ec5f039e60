"""A job's shortlist: its findings with their figures, chosen on the mined rows alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.review.findings.figures import Estimate, effect_a_step, independent_effect, log_p_elsewhere
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.prices import log_p_of
from cardiorules.review.findings.reading import Finding, read_findings
from cardiorules.review.findings.reruns import Reliability, reliability_of
from cardiorules.review.findings.search import Contrast, contrasts_of, select_terms, shortlist_candidates
from cardiorules.review.findings.terms import TermValues
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats.significance import Ranked
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MOST_FINDINGS = 10
"""For each contrast."""
_MOST_ESTIMATED_ROWS = 250_000
_MOST_ESTIMATED_ADJUSTED_ROWS = 80_000
"""Where follow-up or adjusters make each fit dearer."""


@dataclass(frozen=True)
class Listed:
    """A finding on the shortlist."""

    finding: Finding
    label: int
    """The class that its rule predicts."""
    effect: Estimate
    effect_a_step: Estimate
    log_p: float
    """Of what it adds to the other findings: on the held-out rows, or else corrected for the search."""
    reliability: Reliability | None


def make_shortlist(plan: Plan, mined: MinedRules, runner: Runner) -> list[Listed]:
    """The findings of a job that has an outcome. For each class, the one that adds most comes first."""
    contrasts = contrasts_of(plan)
    shortlist = []
    with one_blas_thread():
        for contrast in contrasts:
            shortlist += _findings_of(contrast, len(contrasts), plan, mined, runner)
    if not plan.cohort.holdout or not shortlist:
        return shortlist
    adjusted = adjusted_for_shortlist(np.array([listed.log_p for listed in shortlist]), plan.spec.correction)
    with np.errstate(divide="ignore"):
        return [replace(listed, log_p=log_p) for listed, log_p in zip(shortlist, np.log(adjusted), strict=True)]


def adjusted_for_shortlist(log_ps: Floats, correction: str) -> Floats:
    """A shortlist's held-out p-values, corrected for each other by Holm's method unless the job's `correction` is none.

    The shortlist was fixed before any held-out outcome was read, so it is the whole family.
    """
    method = "none" if correction == "none" else "holm"
    return Ranked.of(log_ps).adjusted(method, len(log_ps))


def _findings_of(contrast: Contrast, contrasts: int, plan: Plan, mined: MinedRules, runner: Runner) -> list[Listed]:
    spec = plan.spec
    candidates = shortlist_candidates(contrast, plan, mined, contrasts)
    selection, profiles = select_terms(contrast, plan, candidates, runner)
    model = selection.model
    gains = {finding: _gain(finding, model, contrast, plan) for finding in read_findings(selection, profiles)}
    paying = [finding for finding, gain in gains.items() if gain >= finding.price]
    findings = sorted(paying, key=lambda finding: -gains[finding])[:MOST_FINDINGS]
    if not findings:
        return []

    tested = _on_tested_rows(model, contrast, plan)
    if plan.cohort.holdout:
        log_ps = log_p_elsewhere(findings, model, tested)
    else:
        # A gain equal to its price is a corrected p-value of `alpha`.
        log_ps = [math.log(spec.alpha) + log_p_of(gains[finding]) - log_p_of(finding.price) for finding in findings]

    reliabilities: list[Reliability | None] = [None] * len(findings)
    if spec.resamples:
        reliabilities = [*reliability_of(findings, selection, spec.resamples, spec.seed, runner)]
    shortlist = []
    for finding, log_p, reliability in zip(findings, log_ps, reliabilities, strict=True):
        label = contrast.class_of(finding.sign)
        sign = 1 if plan.cohort.outcome.regressed_class(label) == contrast.label else -1
        effects = independent_effect(finding, tested, sign), effect_a_step(finding, tested, sign)
        shortlist.append(Listed(finding, label, *effects, log_p, reliability))
    return shortlist


def _gain(finding: Finding, model: Model, contrast: Contrast, plan: Plan) -> float:
    """What a finding adds to the model. With follow-up and gaps, it must add as much among its known patients alone.

    Gaps that depend on the outcome leave odds ratios as they are, but not hazard ratios. A column could then pay by
    mending the effect of another, which differs between its known patients and the rest.
    """
    gain = model.gain_of(finding.terms)
    outcome = plan.cohort.outcome
    gaps = model.values.gaps(finding.terms[0])
    if not outcome.is_timed or not gaps:
        return gain
    rows = model.values.rows[np.logical_not(model.values.compute(gaps))]
    among_known = Model(TermValues(plan.table, rows), outcome.regression(contrast.label, rows), model.terms)
    return min(gain, among_known.gain_of(finding.terms))


def _on_tested_rows(model: Model, contrast: Contrast, plan: Plan) -> Model:
    """The same terms fitted on the held-out rows, or on all the mined ones if the search saw only a sample."""
    patients = plan.cohort.tested
    if not plan.cohort.holdout and patients.size == len(model.values.rows):
        return model
    outcome = plan.cohort.outcome
    most = _MOST_ESTIMATED_ROWS if outcome.is_crude else _MOST_ESTIMATED_ADJUSTED_ROWS
    rows = outcome.rows_to_fit(patients, contrast.label, most, plan.spec.seed)
    return Model(TermValues(plan.table, rows), outcome.regression(contrast.label, rows), model.terms)
