"""Choosing terms: add the one that gains most over its price, drop any that no longer pays, and repeat."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from cardiorules.review.findings.candidates import Candidate, Candidates
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.terms import Term, Variable
from cardiorules.rules.conditions import Condition
from cardiorules.stats.regression import Regression

MOST_SINGLE_TERMS = 16
MOST_CONDITIONS = 48
SMALLEST_RATIO = 1.2
SMALLEST_RATIO_A_DEVIATION = 1.1
"""In a large table anything is significant. A smaller ratio, for a flag and for a trend, is no finding."""
_WORTH_A_FIT = 0.6
"""A score test only estimates a gain, so a term is fitted once its score reaches this share of its price."""
_MOST_FAILURES = 2
"""Of the terms about one variable, between two changes of the model."""


class Selection:
    """The terms chosen so far from some candidates, and their model.

    Args:
        candidates: What may be chosen.
        regression: The events of the candidates' patients.
        most_conditions: A bound on the conditions and trends of all terms together.
    """

    def __init__(self, candidates: Candidates, regression: Regression, most_conditions: int = MOST_CONDITIONS) -> None:
        self.candidates = candidates
        self.model = Model(candidates.values, regression)
        self._bare_likelihood = self.model.fit.log_likelihood
        self.chosen: dict[Term, Candidate] = {}
        self._most_conditions = most_conditions
        self._room = most_conditions
        self._ever_chosen: set[Term] = set()

    def explained(self, model: Model) -> float:
        """What all of a model's terms gain together."""
        return 2 * float(model.fit.log_likelihood - self._bare_likelihood)

    def may_add(self, term: Term) -> bool:
        """Whether there is room for a term. One that was dropped stays out, so that the search ends."""
        return term not in self._ever_chosen and len(term.columns) <= self._room

    def begin_with(self, candidates: Sequence[Candidate]) -> None:
        """Start from these terms, less those of them that do not pay."""
        self.chosen = {candidate.term: candidate for candidate in candidates}
        self._settle(self.model.having(list(self.chosen)), suspects=list(self.chosen))

    def accept(self, candidate: Candidate, model: Model) -> None:
        """Move on to a model that has the candidate's term, and drop what then no longer pays."""
        self.chosen[candidate.term] = candidate
        self._ever_chosen.add(candidate.term)
        self._settle(model, suspects=[term for term in model.terms if term != candidate.term])

    def _settle(self, model: Model, suspects: Collection[Term]) -> None:
        self.model, _ = self.pruned(model, suspects)
        self.chosen = {term: self.chosen[term] for term in self.model.terms}
        self._room = self._most_conditions - sum(len(term.columns) for term in self.chosen)

    def pruned(self, model: Model, suspects: Collection[Term]) -> tuple[Model, float]:
        """The model without those chosen terms of `suspects` that do not pay, and by how much they fell short."""
        saved = 0.0
        while True:
            shortfalls = {term: self._shortfall(model, term) for term in model.terms if term in suspects}
            worst = max(shortfalls, key=shortfalls.__getitem__, default=None)
            if worst is None or shortfalls[worst] <= 0:
                return model, saved
            saved += shortfalls[worst]
            model = model.without(worst)

    def _shortfall(self, model: Model, term: Term) -> float:
        candidate = self.chosen[term]
        wald = (model.coefficients[term] / model.error_of(term)) ** 2
        if not has_size_and_sign(candidate, model):
            return max(candidate.price - wald, 1e-9)
        # Wald's statistic needs no fit, but is only near the gain.
        return 0.0 if wald > 1.25 * candidate.price else candidate.price - model.gain_of([term])

    def add_single_terms(self) -> None:
        """Add trends, cuts, levels and groups of levels until none pays."""
        while sum(not term.is_conjunction for term in self.chosen) < MOST_SINGLE_TERMS:
            if not self._add_best_single() and not self._mend_a_shape():
                return

    def _add_best_single(self) -> bool:
        failures: Counter[frozenset[Variable]] = Counter()
        promising = self._promising_singles()
        for candidate in promising:
            variables = candidate.term.variables
            if failures[variables] >= _MOST_FAILURES:
                continue
            # A score flatters a cut in the tail, so the column's trend is always fitted beside it.
            trends = [other for other in promising if other.term.trend and other.term.variables == variables]
            rivals = dict.fromkeys([*trends, candidate] if not failures[variables] else [candidate])
            trials = [(*_surplus(rival, self.model), rival) for rival in rivals]
            surplus, model, best = max(trials, key=lambda trial: trial[0])
            if surplus > 0:
                self.accept(best, model)
                return True
            failures[variables] += 1
        return False

    def _mend_a_shape(self) -> bool:
        """Swap one of a column's several terms for a better one. The first was chosen without the others in view."""
        singles = [term for term in self.chosen if not term.is_conjunction]
        for term in singles:
            beside = [other for other in singles if other != term and other.variables == term.variables]
            if beside and self._swap(term, beside):
                return True
        return False

    def _swap(self, term: Term, beside: Sequence[Term]) -> bool:
        """Replace a term with the one about the same variable that best fills its place, if that is another."""
        smaller = self.model.without(term)
        rivals = self.candidates.about(term.variables)
        z_scores = rivals.batch.z_scores(smaller).tolist()
        surpluses = {rival: z**2 - rival.price for rival, z in zip(rivals.singles, z_scores, strict=True)}
        present_price = self.chosen[term].price
        coefficients = self.model.coefficients
        if term.trend and any(coefficients[other] * coefficients[term] < 0 for other in beside):
            # A trend is cheap because most risks go one way. This one is an arm of a U, so it competes as a cut.
            present_price = self.candidates.prices.cut
            surpluses.pop(self.chosen[term], None)

        best = max(surpluses, key=surpluses.__getitem__, default=None)
        if best is None or best.term in self._ever_chosen or best.term in self.chosen:
            return False
        surplus, model = _surplus(best, smaller)
        present_surplus = self.explained(self.model) - self.explained(smaller) - present_price
        if surplus <= max(present_surplus, 0):
            return False
        self.accept(best, model)
        return True

    def _promising_singles(self) -> list[Candidate]:
        """The candidates that are worth a fit, the best first."""
        singles = self.candidates.singles
        z_scores = self.candidates.batch.z_scores(self.model)
        scored = [
            (singles[position], float(z_scores[position]))
            for position in np.flatnonzero(z_scores**2 > _WORTH_A_FIT * self.candidates.prices.plain).tolist()
        ]
        scored += self._best_groups()
        surpluses = {
            candidate: z**2 - candidate.price
            for candidate, z in scored
            if z**2 > _WORTH_A_FIT * candidate.price and z * candidate.sign >= 0 and self.may_add(candidate.term)
        }
        return sorted(surpluses, key=lambda candidate: -surpluses[candidate])

    def _best_groups(self) -> Iterator[tuple[Candidate, float]]:
        """For each column with many levels, the group of them with the highest risk left, and its z-score."""
        fit = self.model.fit
        for name, codes in self.candidates.groupable.items():
            column = self.candidates.values.column(name, as_numbers=False)
            levels = column.levels or ()
            shifted = column.values.astype(np.int64) + 1  # Unknown is -1.
            residuals = np.bincount(shifted, fit.residuals, len(levels) + 1)[1:]
            variances = np.bincount(shifted, fit.variances, len(levels) + 1)[1:]

            # The best group is always the first few levels in the order of their excess risk.
            order = codes[np.argsort(-residuals[codes] / (variances[codes] + 1e-9), kind="stable")]
            share = np.cumsum(variances[order]) / (variances.sum() + 1e-9)
            excess = np.cumsum(residuals[order]) - share * residuals.sum()
            z_scores = excess / np.sqrt(share * (1 - share) * variances.sum() + 1e-9)
            # One level, or all but one, is a single term already.
            size = 2 + int(z_scores[1:-2].argmax())
            group = Condition(name, "in", tuple(sorted(levels[code] for code in order[:size].tolist())))
            yield Candidate(Term((group,)), self.candidates.prices.group(len(codes)), sign=1), float(z_scores[size - 1])


def _surplus(candidate: Candidate, model: Model) -> tuple[float, Model]:
    """What a candidate adds to a model over its price, and the model with it."""
    larger, gain = model.adding(candidate.term)
    return gain - candidate.price if has_size_and_sign(candidate, larger) else -math.inf, larger


def has_size_and_sign(candidate: Candidate, model: Model) -> bool:
    """Whether a candidate's effect in a model is large enough to matter, and goes the way that it must."""
    coefficient: float = model.coefficients[candidate.term]
    smallest = SMALLEST_RATIO_A_DEVIATION if candidate.term.trend else SMALLEST_RATIO
    return abs(coefficient) >= math.log(smallest) and coefficient * candidate.sign >= 0
