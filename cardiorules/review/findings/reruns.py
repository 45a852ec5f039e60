"""Running the selection again on resampled patients, to learn how stable each finding is and how much it flatters.

A finding was picked because its rate looked high, so some of that rate is luck. A rerun has luck of its own, and there
it can be measured: it is the rate of the rerun's pick among the resampled patients, less its rate among the real ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from cardiorules.review.findings.candidates import Candidate, Candidates
from cardiorules.review.findings.conjunctions import add_conjunctions, screen_all
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.reading import Finding, read_findings
from cardiorules.review.findings.selection import Selection
from cardiorules.review.findings.terms import TermValues
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.runner import Loop, Runner, one_blas_thread
from cardiorules.stats.regression import Rate, Regression

_CERTAIN_PRICES = 10
_RIVALS_A_COMBINATION = 3
_LUCK_ROUNDS = 3
_FEWEST_PATIENTS_FOR_THREADS = 8000
_MOST_RIVALS = 20
"""Beside the chosen variables, a rerun is offered those that say most about the outcome alone."""


class _Seen(NamedTuple):
    """What one rerun shows of one finding."""

    is_found: bool
    luck_of_pick: float
    """The luck of what the rerun picked in the finding's place; NaN if it picked nothing."""
    luck_of_finding: float


class Reliability(NamedTuple):
    stability: float
    """The share of reruns that found the same thing."""
    luck: float
    """By how many standard errors picking it has raised its rate."""


def reliability_of(
    findings: Sequence[Finding], selection: Selection, resamples: int, seed: int, runner: Runner
) -> list[Reliability]:
    """Rerun a selection on `resamples` seeded bootstrap samples, and judge each of its findings by them."""
    real = selection.model.regression
    candidates = _narrowed(selection)
    certain = _beyond_doubt(selection)
    conjunctions = _rival_conjunctions(selection, certain, runner)
    candidates.batch  # noqa: B018 (built once, before the threads share it)

    def rerun(number: int) -> list[_Seen]:
        again = Selection(candidates, real.resampled(np.random.default_rng([seed, number])))
        again.begin_with(certain)
        again.add_single_terms()
        profiles = add_conjunctions(again, lambda _model: conjunctions)
        picks = read_findings(again, profiles)
        return [_seen(finding, picks, again.model.regression, real, candidates.values) for finding in findings]

    def run_reruns(numbers: range, runner: Runner) -> Floats:
        if len(real.weights) < _FEWEST_PATIENTS_FOR_THREADS:
            runner = runner.on_one_thread()
        with one_blas_thread():
            return np.array(runner.map(rerun, numbers), np.float64).reshape(len(numbers), -1)

    loop = Loop("reruns", run_reruns, resamples, about=[finding.conditions for finding in findings])
    seen = runner.run_loop(loop).reshape(resamples, len(findings), -1)
    reliabilities = [_reliability(*seen[:, position].T) for position in range(len(findings))]
    if not candidates.only_rules:
        return reliabilities
    # The miner picked these rules by their outcomes. The reruns choose among its picks, so its own luck is added.
    return [
        reliability._replace(luck=reliability.luck + _luck_of_passing(finding, selection.model))
        for finding, reliability in zip(findings, reliabilities, strict=True)
    ]


def _luck_of_passing(finding: Finding, model: Model) -> float:
    """By how many standard errors a z-score is too high on average, given that it passed the finding's price."""
    seen = math.sqrt(model.gain_of(finding.terms))
    needed = math.sqrt(finding.price)
    luck = 0.0
    # The luck depends on the true z-score, which is the one seen less the luck. To solve that fully would overshoot.
    for _ in range(_LUCK_ROUNDS):
        shortfall = needed - (seen - luck)
        luck = math.exp(-(shortfall**2) / 2 - log_ndtr(-shortfall)) / math.sqrt(2 * math.pi)
    return luck


def _beyond_doubt(selection: Selection) -> list[Candidate]:
    """The chosen terms that add so much to all the others that no rerun need look for them."""
    model = selection.model
    return [
        candidate
        for term, candidate in selection.chosen.items()
        if (model.coefficients[term] / model.error_of(term)) ** 2 > _CERTAIN_PRICES * candidate.price
    ]


def _narrowed(selection: Selection) -> Candidates:
    candidates = selection.candidates
    strengths = np.abs(candidates.batch.z_scores(Model(candidates.values, selection.model.regression)))
    ranked = (candidates.singles[position].term for position in np.argsort(-strengths, kind="stable").tolist())
    rivals = list(dict.fromkeys(variable for term in ranked for variable in term.variables))[:_MOST_RIVALS]
    return candidates.about({*rivals, *(variable for term in selection.chosen for variable in term.variables)})


def _rival_conjunctions(selection: Selection, certain: Sequence[Candidate], runner: Runner) -> list[Candidate]:
    """Each chosen conjunction, and those next in line for its place. To screen all in each rerun costs too much."""
    screen = screen_all(selection.candidates, runner)
    rivals = []
    for term, candidate in selection.chosen.items():
        if term.is_conjunction and candidate not in certain:
            alike = [rival for rival in screen(selection.model.without(term)) if rival.term.variables & term.variables]
            # A profile is one of many that are nearly as good. A true combination has few rivals.
            next_in_line = alike if selection.candidates.only_rules else alike[:_RIVALS_A_COMBINATION]
            rivals += [candidate, *next_in_line, *(rival for rival in alike if rival.term.variables <= term.variables)]
    return list({rival.term: rival for rival in reversed(rivals)}.values())


def _seen(
    finding: Finding, picks: Sequence[Finding], resampled: Regression, real: Regression, values: TermValues
) -> _Seen:
    same = [pick for pick in picks if pick.theme == finding.theme]
    # Where another profile took this one's place, that shows the luck of picking among them just as well.
    picked = same or [pick for pick in picks if pick.kind == finding.kind == "profile"]
    luck_of_pick = _luck(picked[0], resampled, real, values) if picked else math.nan
    return _Seen(bool(same), luck_of_pick, _luck(finding, resampled, real, values))


def _reliability(is_found: Floats, luck_of_pick: Floats, luck_of_finding: Floats) -> Reliability:
    """A finding's reliability, from the fields of `_Seen` in all reruns."""
    lucks = luck_of_pick[~np.isnan(luck_of_pick)]
    if not len(lucks):
        return Reliability(stability=0.0, luck=1.0)
    # With no picking, the reruns' luck would average 0. What it does average is only the noise of having few of them.
    return Reliability(float(is_found.mean()), max(float(lucks.mean() - luck_of_finding.mean()), 0.0))


def _luck(finding: Finding, resampled: Regression, real: Regression, values: TermValues) -> float:
    """By how many standard errors a finding's rate is higher among the resampled patients than among the real ones."""
    patients = values.meeting(finding.conditions)
    truth = real.rate(patients)
    redrawn = resampled.rate(patients)
    if math.isnan(redrawn.value + truth.value):
        return 0.0
    return finding.sign * (_steady(redrawn.value) - _steady(truth.value)) * math.sqrt(truth.patients)


def corrected_rate(rate: Rate, luck: float) -> float:
    """A rate less `luck` standard errors."""
    lowered = _steady(rate.value) - luck / math.sqrt(rate.patients)
    return math.sin(max(lowered, 0) / 2) ** 2


def _steady(rate: float) -> float:
    """A rate on the arcsine scale, where its standard error is 1 over the root of the patients, whatever it is."""
    return 2 * math.asin(math.sqrt(min(rate, 1)))
