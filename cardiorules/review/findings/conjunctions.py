"""Adding conjunctions to a selection, but only those that are more than their parts."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cardiorules.review.findings.candidates import Candidate, Candidates
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.prices import gain_for
from cardiorules.review.findings.restating import estimated_surpluses, restatements
from cardiorules.review.findings.screening import excess_z_scores
from cardiorules.review.findings.selection import Selection, has_size_and_sign
from cardiorules.review.findings.terms import Term
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.runner import Runner

CLEAR_GAIN = gain_for(math.log(1e-4))
"""What a conjunction must add to its parts, and to each shorter rule."""
_PLAIN_GAIN = gain_for(math.log(0.05))
"""What it must add to each shorter rule with no other finding in view."""
SMALLEST_RATIO_OVER_PARTS = 2.0
_SMALLEST_SHARE = 0.015
"""Of all that the model explains. In a large table, any bend in a curve would pass for a combination."""
_EVENTS_A_CONDITION = 10
_SCREENED_A_LENGTH = 25
_FITTED_A_LENGTH = 3
_WORTH_A_FIT = 0.4
"""As for single terms, but lower, since a conjunction also saves the price of the terms that it replaces."""

Shortlister = Callable[[Model], Sequence[Candidate]]
"""Names the conjunctions that are worth a closer look, given a model."""


def screen_all(candidates: Candidates, runner: Runner) -> Shortlister:
    """A shortlister that looks at every mined conjunction, on the runner's threads."""
    rules = candidates.conjunctions

    def screen(model: Model) -> list[Candidate]:
        if not len(rules):
            return []
        z_scores = excess_z_scores(rules, model, runner) * candidates.conjunction_signs
        screened = []
        for length in np.flatnonzero(np.bincount(rules.lengths)).tolist():
            positions = np.flatnonzero((rules.lengths == length) & (z_scores > 1))
            for position in positions[np.argsort(-z_scores[positions], kind="stable")[:_SCREENED_A_LENGTH]].tolist():
                term = Term(tuple(rules.antecedent(position)))
                sign = int(candidates.conjunction_signs[position])
                screened.append(Candidate(term, candidates.prices.conjunction(length), sign))
        return screened

    return screen


def add_conjunctions(selection: Selection, shortlister: Shortlister) -> set[Term]:
    """Add conjunctions to a selection until none pays, and after each the single terms that then do.

    Returns:
        The profiles among them: conjunctions that are no more than their parts, but that are taken because the job's
        rules do not offer those parts.
    """
    profiles: set[Term] = set()
    while True:
        promising = _promising(selection, shortlister(selection.model))
        paying = _paying(selection, promising)
        if not _add_best(selection, paying, _is_combination):
            if not selection.candidates.only_rules or not _add_profile(selection, paying):
                return profiles & selection.chosen.keys()
            profiles.add(selection.model.terms[-1])
        selection.add_single_terms()


def _promising(selection: Selection, screened: Sequence[Candidate]) -> list[Candidate]:
    """The best few of each length by a score test, each in the forms that fit best."""
    screened = [candidate for candidate in screened if selection.may_add(candidate.term)]
    surpluses = estimated_surpluses(selection.model, screened)
    best: list[Candidate] = []
    for candidate in sorted(surpluses, key=lambda candidate: -surpluses[candidate]):
        as_long = sum(len(other.term.conditions) == len(candidate.term.conditions) for other in best)
        if as_long < _FITTED_A_LENGTH and surpluses[candidate] > (_WORTH_A_FIT - 1) * candidate.price:
            best.append(candidate)
    if selection.candidates.only_rules:
        return best
    restated = dict.fromkeys(variant for candidate in best for variant in restatements(selection, candidate))
    return [candidate for candidate in restated if selection.may_add(candidate.term)]


def _paying(selection: Selection, promising: Sequence[Candidate]) -> dict[Candidate, Model]:
    """The conjunctions that gain more than their price, the best first, each with the model that has it."""
    trials = [(*_try(selection, candidate), candidate) for candidate in promising]
    trials.sort(key=lambda trial: -trial[0])
    return {candidate: model for surplus, model, candidate in trials if surplus > 0}


def _add_profile(selection: Selection, paying: Mapping[Candidate, Model]) -> bool:
    """Add the best rule in which each condition counts or, to a selection that would stay empty, the best of any."""
    if _add_best(selection, paying, _is_profile):
        return True
    return not selection.chosen and _add_best(selection, paying, lambda _selection, _candidate: True)


def _add_best(
    selection: Selection, paying: Mapping[Candidate, Model], qualifies: Callable[[Selection, Candidate], bool]
) -> bool:
    for candidate, model in paying.items():
        if qualifies(selection, candidate):
            selection.accept(candidate, model)
            return True
    return False


def _try(selection: Selection, candidate: Candidate) -> tuple[float, Model]:
    """What a conjunction gains over its price once the terms that it replaces are dropped, and the model then."""
    term = candidate.term
    model, gain = selection.model.adding(term)
    explained = selection.explained(model)
    if gain < max(CLEAR_GAIN / 2, _SMALLEST_SHARE * explained) or not has_size_and_sign(candidate, model):
        return -math.inf, model
    related = [other for other in selection.chosen if not other.variables.isdisjoint(term.variables)]
    model, saved = selection.pruned(model, related)
    return gain + saved - candidate.price, model


def _is_combination(selection: Selection, candidate: Candidate) -> bool:
    model = selection.model
    gain, log_ratio = over_its_parts(model, candidate.term)
    is_large = log_ratio * candidate.sign >= math.log(SMALLEST_RATIO_OVER_PARTS)
    needed = _needed_over_parts(selection, candidate)
    return is_large and gain >= needed and _beats_shorter_rules(model, candidate, needed)


def _needed_over_parts(selection: Selection, candidate: Candidate) -> float:
    """What a conjunction must add to its parts, and to each shorter rule, to be a combination."""
    conditions = candidate.term.conditions
    regression = selection.model.regression
    has_its_class = regression.had_event == (candidate.sign > 0)
    events = regression.weights @ (selection.model.values.meeting(conditions) & has_its_class)
    # Cuts that were moved to where they fit best flatter these tests too, by what the choice added to the price.
    for_moved_cuts = candidate.price - selection.candidates.prices.conjunction(len(conditions))
    if events < _EVENTS_A_CONDITION * len(conditions):
        # On so few events, a moved cut easily dresses a real factor up as a combination.
        for_moved_cuts *= 3
    return CLEAR_GAIN + for_moved_cuts


def _is_profile(selection: Selection, candidate: Candidate) -> bool:
    candidates = selection.candidates
    offered = {variable for single in candidates.singles for variable in single.term.variables}
    # Among a few rules, each condition need not be as clear as among thousands.
    needed = min(gain_for(math.log(0.02 / len(candidates.conjunctions))), CLEAR_GAIN)
    return not candidate.term.variables <= offered and _beats_shorter_rules(selection.model, candidate, needed)


def over_its_parts(model: Model, term: Term) -> tuple[float, float]:
    """A conjunction's gain and log ratio, given the model, its conditions, and a curve along each of its numbers."""
    parts = [Term((condition,)) for condition in term.conditions]
    for condition in term.conditions:
        parts += _curve_along(model, condition)
    larger, gain = model.having([*model.terms, *parts]).adding(term)
    return gain, larger.coefficients[term]


def _curve_along(model: Model, condition: Condition) -> list[Term]:
    """For a cut: a line that may bend at the column's mean."""
    trend = model.values.trend_along(condition.column) if condition.compares_numbers else None
    return [Term(trend=trend), Term(trend=trend._replace(low=trend.mean))] if trend else []


def _beats_shorter_rules(model: Model, candidate: Candidate, needed: float) -> bool:
    """Whether each condition adds to the rule of the others, in the conjunction's own direction."""
    for shorter in candidate.term.shorter():
        larger, gain = model.having([*model.terms, shorter]).adding(candidate.term)
        if gain < needed or not has_size_and_sign(candidate, larger):
            return False
        # Where two risks together fall short of their product, "A without B" beats A given B, though B does harm.
        alone, gain = model.having([shorter]).adding(candidate.term)
        if gain < _PLAIN_GAIN or not has_size_and_sign(candidate, alone):
            return False
    return True
