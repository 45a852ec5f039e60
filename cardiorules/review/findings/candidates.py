"""The terms that may enter the model: any that the columns offer, or only those that the job's rules do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardiorules.review.findings.cuts import far_cuts, fine_cuts, single_cuts
from cardiorules.review.findings.model import TermBatch
from cardiorules.review.findings.prices import Prices, TermCounts
from cardiorules.review.findings.terms import Term, TermValues, Variable, has_gaps_read_as_no, opposite_of, variable_of
from cardiorules.rules.candidates import grade_cuts
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array, Ints, tally
from cardiorules.runtime.values import plain_number
from cardiorules.study.defaults import FEWEST_PATIENTS
from cardiorules.study.mined import MinedRules
from cardiorules.study.outcome import Outcome
from cardiorules.study.plan import Plan
from cardiorules.tables.bounds import decidable_cuts

_MOST_COLUMNS = 100
"""Of a wider table, only the columns that say most about the outcome alone are offered. All are paid for."""
_MOST_LEVELS = 30
_MOST_ITEMS = 300
_MOST_SINGLE_RULES = 1000
_FEWEST_LEVELS_TO_GROUP = 4
_FAR_CUT_SURCHARGE = 4.0
"""A cut far out in a tail rests on few patients, so it must be clearly better than a trend or an ordinary cut."""


class Candidate(NamedTuple):
    """A term that may enter the model."""

    term: Term
    price: float
    sign: int = 0
    """The sign that its effect must have; 0 for either."""


@dataclass(frozen=True)
class Candidates:
    """Everything that one class's shortlist may be made of."""

    values: TermValues
    prices: Prices
    singles: Sequence[Candidate]
    conjunctions: Conjunctions
    """The mined rules with several conditions."""
    conjunction_signs: Array
    """1 for a rule of this class, and -1 for one of the only other class."""
    telling_cuts: dict[str, list[Candidate]]
    """By numeric column: the cuts at which its trend may be shown."""
    groupable: dict[str, Ints] = field(default_factory=dict)
    """By column: the codes of the levels that may be grouped."""
    only_rules: bool = False
    """Whether each finding must be one of the mined rules as it stands."""
    floor: int = 1
    """The fewest patients of a conjunction."""
    fine_cuts: dict[str, list[float]] = field(default_factory=dict)
    """By numeric column: the thresholds that a conjunction's cut may be moved to."""

    @cached_property
    def batch(self) -> TermBatch:
        """The single terms as a matrix."""
        return TermBatch(self.values, [candidate.term for candidate in self.singles])

    def may_state(self, condition: Condition) -> bool:
        """Whether a finding may say that this condition alone raises the class's rate."""
        return not self.only_rules or any(
            single.sign > 0 and single.term.conditions == (condition,) for single in self.singles
        )

    def about(self, variables: Collection[Variable]) -> "Candidates":
        """Only the single terms and groups that are about these variables."""
        return replace(
            self,
            singles=[single for single in self.singles if not single.term.variables.isdisjoint(variables)],
            groupable={name: codes for name, codes in self.groupable.items() if (name, "") in variables},
        )


def signs_of(rules: Conjunctions, label: int, other: int | None) -> Array:
    """1 for each rule of the class `label`, -1 for each of the class `other`, and 0 for the rest."""
    signs = (rules.classes == label).astype(np.int8)
    if other is not None:
        signs -= rules.classes == other
    return np.asarray(signs)


def from_rules(mined: MinedRules, outcome: Outcome, signs: Array, values: TermValues, prices: Prices) -> Candidates:
    """The mined rules whose `signs` are not 0, and a trend along each column on which one of them is a single cut."""
    rules = mined.rules
    # A rule whose own counts speak against it is no rule to show.
    signed = np.flatnonzero(signs)
    signs = signs.copy()
    signs[signed] *= outcome.excess(mined.counts.take(signed), rules.classes[signed]) > 0
    positions = np.flatnonzero((rules.lengths == 1) & (signs != 0))
    if len(positions) > _MOST_SINGLE_RULES:
        strengths = outcome.strength(mined.counts.take(positions), rules.classes[positions])
        positions = np.sort(positions[np.argsort(-strengths, kind="stable")[:_MOST_SINGLE_RULES]])
    singles = [
        Candidate(Term(tuple(rules.antecedent(position))), prices.plain, int(signs[position]))
        for position in positions.tolist()
    ]

    cuts: dict[str, list[Candidate]] = {}
    for single in singles:
        condition = single.term.conditions[0]
        if direction_of(condition) and condition.compares_numbers:
            cuts.setdefault(condition.column, []).append(single)
    trends = []
    for name, on_column in cuts.items():
        directions = {cut.sign * direction_of(cut.term.conditions[0]) for cut in on_column}
        trend = values.trend_along(name)
        # Along two values, a trend is just the cut between them.
        if trend and values.table.profile(name).distinct is None:
            trends.append(Candidate(Term(trend=trend), prices.plain, sign=sum(directions)))
    return Candidates(values, prices, trends + singles, *_conjunctions(rules, signs), cuts, only_rules=True)


def direction_of(condition: Condition) -> int:
    """1 for a cut that takes the high values, -1 for one that takes the low ones, and 0 for any other condition."""
    return {">=": 1, ">": 1, "<": -1, "<=": -1}.get(condition.op, 0)


def _conjunctions(rules: Conjunctions, signs: Array) -> tuple[Conjunctions, Array]:
    positions = np.flatnonzero((rules.lengths > 1) & (signs != 0))
    return rules.take(positions), signs[positions]


class ColumnTerms:
    """The single terms that a job's columns offer for one class, before they have prices.

    Args:
        plan: The job.
        mined: Its rules. In a wide table, they tell which columns are worth offering.
        label: The class.
        values: The rows on which terms will be fitted.
    """

    def __init__(self, plan: Plan, mined: MinedRules, label: int, values: TermValues) -> None:
        self._plan = plan
        self._label = label
        self._values = values
        self._cut_floor = min(FEWEST_PATIENTS, plan.floor)
        # In a small table, 20 patients are too large a share for a level to be passed over.
        self._level_floor = min(self._cut_floor, max(plan.cohort.mined.size // 20, FEWEST_PATIENTS // 2))
        self._plain: list[Term] = []
        self._cuts: list[Term] = []
        self._far_cuts: list[Term] = []
        self._telling_cuts: dict[str, list[Term]] = {}
        self._fine_cuts: dict[str, list[float]] = {}
        self._groupable: dict[str, Ints] = {}
        self._levels_passed_over = 0

        names = _most_telling_columns(plan.predictors, mined, plan.cohort.outcome)
        for name in names:
            if plan.table.is_items(name):
                self._add_items(name)
            elif plan.takes_grades(name):
                self._add_grades(name)
            elif plan.takes_levels(name):
                self._add_levels(name)
            else:
                self._add_numbers(name)
        self._share_offered = max(len(names), 1) / max(len(plan.eligible), 1)

    @property
    def counts(self) -> TermCounts:
        """How many terms there are to pay for, those of the columns that were passed over included."""
        offered = (len(self._plain) + self._levels_passed_over, len(self._cuts), len(self._groupable))
        return TermCounts(*(round(count / self._share_offered) for count in offered))

    def priced(self, prices: Prices, rules: Conjunctions, signs: Array) -> Candidates:
        """These terms as candidates, with those of the mined `rules` that are conjunctions and have a sign."""
        # No condition says that an item is absent, so only a rule for the other class can show that it protects.
        item_sign = 0 if (signs < 0).any() else 1
        singles = [
            Candidate(term, prices.plain, item_sign if term.conditions and term.conditions[0].op == "contains" else 0)
            for term in self._plain
        ]
        singles += [Candidate(term, prices.cut) for term in self._cuts]
        singles += [Candidate(term, prices.cut + _FAR_CUT_SURCHARGE) for term in self._far_cuts]
        singles = [side for single in singles for side in self._sides_of(single)]
        telling_cuts = {
            name: [Candidate(term, prices.cut) for term in terms] for name, terms in self._telling_cuts.items()
        }
        conjunctions = _conjunctions(rules, signs)
        return Candidates(
            self._values,
            prices,
            singles,
            *conjunctions,
            telling_cuts,
            self._groupable,
            floor=self._plan.floor,
            fine_cuts=self._fine_cuts,
        )

    def _sides_of(self, single: Candidate) -> list[Candidate]:
        """A term stands for its opposite too. Where gaps mean no it cannot, so each side is offered for itself."""
        table = self._plan.table
        conditions = single.term.conditions
        opposite = opposite_of(conditions[0], table) if conditions else None
        if opposite is None or not has_gaps_read_as_no(table, opposite.column):
            return [single]
        return [single._replace(sign=1), Candidate(Term((opposite,)), single.price, sign=1)]

    def _add_numbers(self, name: str) -> None:
        values = self._values.column(name, as_numbers=True).values
        ordered = np.sort(values[~np.isnan(values)])
        if not len(ordered):
            return
        floor = self._cut_floor

        def splitting(cuts: Collection[float]) -> list[Term]:
            cuts = decidable_cuts(cuts, ordered[0], ordered[-1])
            below = np.searchsorted(ordered, list(cuts))
            # Of cuts that split the patients alike, the first stands for the rest.
            first_at = dict(reversed(list(zip(below.tolist(), cuts, strict=True))))
            usable = [cut for count, cut in first_at.items() if floor <= count <= len(ordered) - floor]
            return [Term((Condition(name, ">=", plain_number(cut)),)) for cut in sorted(usable)]

        job_cuts = list(self._plan.cuts_on(name))
        has_stated_cuts = name in self._plan.spec.cuts
        quantiles = [] if has_stated_cuts else single_cuts(ordered)
        fine_quantiles = [] if has_stated_cuts else fine_cuts(ordered)
        cuts = splitting(job_cuts + quantiles)
        self._cuts += cuts
        if not has_stated_cuts:
            with_far_cuts = splitting(job_cuts + quantiles + far_cuts(ordered, floor))
            self._far_cuts += [cut for cut in with_far_cuts if cut not in cuts]
        self._fine_cuts[name] = [cut.conditions[0].value for cut in splitting(job_cuts + fine_quantiles)]
        trend = self._values.trend_along(name)
        if trend and cuts:
            self._plain.append(Term(trend=trend))
            self._telling_cuts[name] = splitting(job_cuts) or cuts

    def _add_grades(self, name: str) -> None:
        known = self._values.column(name, as_numbers=False).known.sum()
        for cut in grade_cuts(self._plan.mined_ranks(name), most=_MOST_LEVELS):
            above = self._values.meeting([cut]).sum()
            if min(above, known - above) >= self._level_floor:
                self._plain.append(Term((cut,)))

    def _add_levels(self, name: str) -> None:
        column = self._plan.table.categories(name)
        levels = column.levels or ()
        rows = self._plan.cohort.mined.rows
        frequent, ranked = self._frequent(column.values[rows], rows, len(levels), others_too=True)
        if len(frequent) >= _FEWEST_LEVELS_TO_GROUP:
            self._groupable[name] = frequent
        if len(levels) == 2:
            ranked = frequent[-1:]  # The other level is its opposite.
        self._add_flags([Condition(name, "=", levels[code]) for code in ranked.tolist()], _MOST_LEVELS)

    def _add_items(self, name: str) -> None:
        items = self._plan.table.items(name)
        is_mined = self._plan.cohort.mined.labels[items.rows] >= 0
        _, ranked = self._frequent(items.column.values[is_mined], items.rows[is_mined], len(items.names))
        self._add_flags([Condition(name, "contains", items.names[code]) for code in ranked.tolist()], _MOST_ITEMS)

    def _frequent(self, codes: Array, rows: Ints, count: int, others_too: bool = False) -> tuple[Ints, Ints]:
        """The codes that enough of these rows have: in order, and with the most unusual rate first."""
        patients = self._plan.cohort.mined
        codes = codes.astype(np.int32)
        sizes = tally(codes, count)
        events = tally(codes[patients.labels[rows] == self._label], count)
        known = sizes.sum() if others_too else patients.size
        frequent = np.flatnonzero(np.minimum(sizes, known - sizes) >= self._level_floor)
        rate = patients.sizes[self._label] / patients.size
        surprise = np.abs(events - rate * sizes)[frequent] / np.sqrt(sizes[frequent])
        return frequent, frequent[np.argsort(-surprise, kind="stable")]

    def _add_flags(self, conditions: Sequence[Condition], most: int) -> None:
        self._plain += [Term((condition,)) for condition in conditions[:most]]
        self._levels_passed_over += len(conditions[most:])


def _most_telling_columns(names: Sequence[str], mined: MinedRules, outcome: Outcome) -> Sequence[str]:
    if len(names) <= _MOST_COLUMNS:
        return names
    singles = np.flatnonzero(mined.rules.lengths == 1)
    strengths = np.abs(outcome.strength(mined.counts.take(singles), mined.rules.classes[singles]))
    conditions = mined.rules.antecedents[singles[np.argsort(-strengths, kind="stable")], 0]
    ranked = dict.fromkeys(variable_of(mined.rules.conditions[number])[0] for number in conditions.tolist())
    best = set(list(ranked)[:_MOST_COLUMNS])
    return [name for name in names if name in best]
