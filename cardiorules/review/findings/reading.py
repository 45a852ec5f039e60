"""Reading a selection's model as findings: a rule for each thing that it says, stated towards the higher risk."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cardiorules.review.findings.candidates import Candidate, direction_of
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.selection import SMALLEST_RATIO, Selection
from cardiorules.review.findings.terms import Term, Variable, has_gaps_read_as_no, opposite_of, variable_of
from cardiorules.rules.conditions import Condition

Kind = Literal["factor", "trend", "combination", "profile"]
Theme = frozenset[tuple[Variable, int]]
_RATIO_OF_A_LEAP = 2.5


@dataclass(frozen=True)
class Finding:
    """One thing that a model says, as a rule."""

    conditions: tuple[Condition, ...]
    sign: int
    """1 where the model's class is commoner under the conditions, and -1 where the only other class is."""
    kind: Kind
    terms: tuple[Term, ...]
    """The model's terms that it stands for. The first is the main one, and the others refine its shape."""
    price: float

    @property
    def theme(self) -> Theme:
        """What it is about and which way that goes, whatever the exact cuts. Reruns are compared by this."""
        return frozenset((variable_of(condition), self.sign * direction_of(condition)) for condition in self.conditions)


def read_findings(selection: Selection, profiles: Collection[Term]) -> list[Finding]:
    """The findings of a finished selection. `profiles` are its conjunctions that are no more than their parts."""
    findings = []
    by_variable: dict[frozenset[Variable], list[Candidate]] = {}
    for term, candidate in selection.chosen.items():
        if term.is_conjunction:
            kind: Kind = "profile" if term in profiles else "combination"
            findings.append(Finding(term.conditions, candidate.sign, kind, (term,), candidate.price))
        else:
            by_variable.setdefault(term.variables, []).append(candidate)
    for candidates in by_variable.values():
        findings += _about_one_variable(selection, candidates)
    return findings


def _about_one_variable(selection: Selection, candidates: Sequence[Candidate]) -> list[Finding]:
    """Several terms on one column are one finding, unless they mark different patients, as both ends of a U do."""
    model = selection.model

    def prominence(candidate: Candidate) -> tuple[bool, float]:
        term = candidate.term
        return term.trend is not None, abs(model.coefficients[term]) / model.error_of(term)

    each = [_as_finding(selection, candidate) for candidate in sorted(candidates, key=prominence, reverse=True)]
    findings = each[:1]
    shape: list[Term] = []
    for finding in each[1:]:
        if _stands_beside(finding, findings, model, [candidate.term for candidate in candidates]):
            findings.append(finding)
        else:
            shape += finding.terms
    main = findings[0]
    return [Finding(main.conditions, main.sign, main.kind, (*main.terms, *shape), main.price), *findings[1:]]


def _stands_beside(finding: Finding, others: Sequence[Finding], model: Model, on_column: Collection[Term]) -> bool:
    """Whether a finding's patients are at risk in their own right, and not just off the line that another draws."""
    values = model.values
    patients = values.meeting(finding.conditions)
    for other in others:
        other_patients = values.meeting(other.conditions)
        # Opposite cuts overlap where risk is highest in the middle.
        are_opposite_cuts = direction_of(finding.conditions[0]) * direction_of(other.conditions[0]) < 0
        if (patients & other_patients).any() and not are_opposite_cuts and not _is_a_leap(finding, other, model):
            return False
    elsewhere = [term for term in model.terms if term not in on_column]
    term = Term(finding.conditions)
    larger, gain = model.having([*elsewhere, *(Term(other.conditions) for other in others)]).adding(term)
    return gain >= finding.price / 2 and finding.sign * larger.coefficients[term] >= math.log(SMALLEST_RATIO)


def _is_a_leap(finding: Finding, other: Finding, model: Model) -> bool:
    """Whether one of two cuts marks a few of the other's patients, whose risk its rate would badly understate."""
    sizes = {one: np.count_nonzero(model.values.meeting(one.conditions)) for one in (finding, other)}
    inner, outer = sorted(sizes, key=sizes.__getitem__)
    if inner.kind == "trend" or sizes[inner] > sizes[outer] / 2:
        return False
    return bool(abs(model.coefficients[inner.terms[0]]) >= math.log(_RATIO_OF_A_LEAP))


def _as_finding(selection: Selection, candidate: Candidate) -> Finding:
    term = candidate.term
    sign = 1 if selection.model.coefficients[term] > 0 else -1
    shown = candidate
    if term.trend:
        shown = _most_telling_cut(selection, term.trend.column, sign)
        sign *= direction_of(shown.term.conditions[0])

    (condition,) = shown.term.conditions
    table = selection.model.values.table
    opposite = opposite_of(condition, table)
    says_the_same = term.trend or not has_gaps_read_as_no(table, condition.column)
    if sign < 0 and opposite and says_the_same and selection.candidates.may_state(opposite):
        condition = opposite
        sign = 1
    return Finding((condition,), sign, "trend" if term.trend else "factor", (term,), candidate.price)


def _most_telling_cut(selection: Selection, name: str, slope: int) -> Candidate:
    """The cut that shows a column's trend most clearly in the crude counts."""
    values = selection.model.values
    regression = selection.model.regression
    weights = regression.weights * values.column(name, as_numbers=True).known
    excess = weights * (regression.had_event - weights @ regression.had_event / max(weights.sum(), 1))

    def z_score(cut: Candidate) -> float:
        sign = slope * direction_of(cut.term.conditions[0])
        if sign * cut.sign < 0:
            return -math.inf
        patients = values.meeting(cut.term.conditions)
        size = weights @ patients
        return float(sign * (excess @ patients) / np.sqrt(size * (1 - size / max(weights.sum(), 1)) + 1e-9))

    return max(selection.candidates.telling_cuts[name], key=z_score)
