"""Outcomes under which each patient has their own expected number of events: by their adjusters, or their follow-up."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from cardiorules.rules.counts import Counts, Expected
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import SubruleCounter, one_fewer
from cardiorules.rules.totals import known_rules
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints, shuffled_order
from cardiorules.runtime.runner import Runner, one_blas_thread
from cardiorules.stats.cox import CoxRegression
from cardiorules.stats.excess import Side, chi_squares, expected_inside, facing_the_event, log_p_of_excess
from cardiorules.stats.excess_permutation import Deal, smallest_log_p_of_excess
from cardiorules.stats.regression import Regression
from cardiorules.stats.significance import Ranked
from cardiorules.stats.subrule_tests import SubruleTests
from cardiorules.stats.survival import FollowUp
from cardiorules.study.adjusters import Adjusters
from cardiorules.study.baseline import BareFit, Baseline
from cardiorules.study.outcome import Outcome

_PATIENTS_A_BLOCK = 20
"""A shuffle deals outcomes among so many patients of about the same risk, so that the adjusters keep their effect."""
_MOST_STEPS = 2048
"""Of more event times than this, neighbours count as tied. That moves a ratio by about one part in 100,000."""
_EVENTS_TO_SAMPLE = 2500
_MOST_TIMES_THE_ROWS = 4


@dataclass(frozen=True, kw_only=True)
class AdjustedOutcome(Outcome):
    """An event, with each patient's chance of it by a logistic regression on the adjusters.

    A rule is tested on its events against the sum of those chances. They are fitted on the rows that are counted, so
    that the held-out outcomes have no part in the search.
    """

    is_crude: ClassVar[bool] = False

    adjusters: Adjusters
    _baselines: dict[int, Baseline] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, outcome: Outcome, adjusters: Adjusters, **more: Any) -> Self:
        """An outcome with an event, as one of this kind. `more` has the fields of a subclass."""
        return cls(**{own.name: getattr(outcome, own.name) for own in fields(Outcome)}, adjusters=adjusters, **more)

    def with_expected(
        self, counts: Counts, rules: Conjunctions, patients: PatientSet, runner: Runner, within: Flags | None = None
    ) -> Counts:
        baseline = self._baseline(patients)
        covered = baseline.total(rules, runner, within)
        known, known_of_rule = known_rules(rules, patients)
        others = baseline.total(known, runner.quiet(), within)[known_of_rule] - covered
        return replace(counts, expected=Expected(covered, np.maximum(others, 0)))

    def test(self, counts: Counts, classes: Codes, runner: Runner) -> Ranked:
        return Ranked.of(self._log_p(*self._sides(counts, classes), classes, runner))

    def excess(self, counts: Counts, classes: Codes) -> Floats:
        first, second = facing_the_event(*self._sides(counts, classes), classes == self.event)
        return np.asarray(first.events - expected_inside(first, second, self.is_timed))

    def strength(self, counts: Counts, classes: Codes) -> Floats:
        return chi_squares(*facing_the_event(*self._sides(counts, classes), classes == self.event), self.is_timed)

    def expected_events(self, counts: Counts, classes: Codes) -> Floats:
        """How many events each rule's patients would have had, were they like its other known patients."""
        return expected_inside(*self._sides(counts, classes), self.is_timed)

    def test_against_subrules(
        self, rules: Conjunctions, counts: Counts, counter: SubruleCounter, runner: Runner
    ) -> SubruleTests:
        subrules, subrules_of_rule = one_fewer(rules, counter.table)
        of_class, covered = counter.count(subrules)
        events = np.where(subrules.classes == self.event, of_class, covered - of_class)
        shorter = Side(events, covered, self._baseline(counter.patients).total(subrules, runner))
        own, _ = self._sides(counts, rules.classes)

        log_ps = np.full(subrules_of_rule.shape, -np.inf)
        has_subrule = subrules_of_rule >= 0
        rule_of_pair = np.nonzero(has_subrule)[0]
        inside = own.take(rule_of_pair)
        added = shorter.take(subrules_of_rule[has_subrule]).less(inside)
        log_ps[has_subrule] = self._log_p(inside, added, rules.classes[rule_of_pair], runner)
        weakest = (np.arange(len(rules)), log_ps.argmax(axis=1))
        return SubruleTests(log_ps[weakest], subrules, subrules_of_rule[weakest])

    def shuffled(self, seed: int, number: int) -> Self:
        rows = np.flatnonzero(self.labels >= 0)
        return self._dealt(self._sources(rows, self._fit(rows).linear, seed, stream=1 + number))

    def smallest_log_p_by_chance(
        self, family: Conjunctions, patients: PatientSet, shuffles: int, seed: int, runner: Runner
    ) -> Floats:
        baseline = self._baseline(patients)
        had_event = self.labels == self.event
        expected = baseline.expected

        def deal(number: int) -> Deal:
            sources = self._sources(patients.rows, baseline.of_all.linear, seed, stream=-1 - number)
            return Deal(had_event[sources], expected[sources])

        is_for_event = family.classes == self.event
        smallest = smallest_log_p_of_excess(family, is_for_event, patients, deal, shuffles, self.is_timed, runner)
        # Adjusters that settle the outcome leave nothing to shuffle. No rule may then get less than its own p-value.
        return np.minimum(np.sort(smallest), np.log(np.arange(1, shuffles + 1) / (shuffles + 1)))

    def regression(self, label: int, rows: Ints) -> Regression:
        plain = super().regression(label, rows)
        events = int(np.count_nonzero(plain.had_event))
        return replace(plain, adjusters=self.adjusters.design(rows, min(events, len(rows) - events)).terms)

    def _baseline(self, patients: PatientSet) -> Baseline:
        if id(patients) not in self._baselines:
            # The baseline holds on to the patients, so that no others can get their `id`.
            self._baselines[id(patients)] = Baseline(patients, self._fit)
        return self._baselines[id(patients)]

    def _fit(self, rows: Ints) -> BareFit:
        assert self.event is not None
        with one_blas_thread():
            regression = self.regression(self.event, rows)
            coefficients = regression.bare_fit().coefficients
            linear = coefficients[0] + coefficients[1:] @ regression.adjusters
        return BareFit(regression.had_event, linear, regression.expected_events(linear))

    def _sides(self, counts: Counts, classes: Codes) -> tuple[Side, Side]:
        """Each rule's covered patients and its others, with their events, whichever class the rule predicts."""
        assert counts.expected is not None
        is_for_event = classes == self.event
        covered = Side(np.where(is_for_event, counts.n11, counts.n10), counts.covered, counts.expected.covered)
        others = Side(np.where(is_for_event, counts.n01, counts.n00), counts.uncovered, counts.expected.others)
        return covered, others

    def _log_p(self, covered: Side, others: Side, classes: Codes, runner: Runner) -> Floats:
        first, second = facing_the_event(covered, others, classes == self.event)

        def test(part: slice) -> Floats:
            return log_p_of_excess(first.take(part), second.take(part), self.is_timed)

        return np.concatenate(runner.in_slices(test, len(classes), smallest=4096))

    def _sources(self, rows: Ints, linear: Floats, seed: int, stream: int) -> Ints:
        """By table row: the row whose outcome it gets in one shuffle of `rows`, which have these linear predictors."""
        shuffled = shuffled_order(len(rows), seed, stream)
        sources = np.arange(len(self.labels))
        if not self.adjusters.columns:
            sources[rows] = rows[shuffled]
            return sources
        # Patients of equal risk are in random order, so they mix beyond their block.
        by_risk = shuffled[np.argsort(linear[shuffled].round(9), kind="stable")]
        blocks = np.arange(len(rows)) // _PATIENTS_A_BLOCK
        places = shuffled_order(len(rows), seed + 1, stream)
        sources[rows[by_risk]] = rows[by_risk[np.argsort(blocks * len(rows) + places)]]
        return sources

    def _dealt(self, sources: Ints) -> Self:
        """The outcome in which each table row has that of its source."""
        return replace(self, labels=self.labels[sources])


@dataclass(frozen=True, kw_only=True)
class TimedOutcome(AdjustedOutcome):
    """A time to an event. A patient's expected events are their cumulative hazard at their own time, by Cox's model."""

    is_timed: ClassVar[bool] = True

    times: Floats
    endings: Array
    """Both by table row."""
    horizon: float

    def regression(self, label: int, rows: Ints) -> CoxRegression:
        """The event's times in these table rows. The other class has no time, so `label` must be the event."""
        assert label == self.event
        had_event = self.labels[rows] == label
        return CoxRegression(
            had_event=had_event,
            weights=np.ones(len(rows)),
            adjusters=self.adjusters.design(rows, int(np.count_nonzero(had_event))).terms,
            follow_up=self.follow_up(rows).coarsened(_MOST_STEPS),
        )

    def follow_up(self, rows: Ints) -> FollowUp:
        """When and how the follow-up of these table rows ended."""
        return self._follow_up_of_table.take(rows)

    @cached_property
    def _follow_up_of_table(self) -> FollowUp:
        is_used = self.labels >= 0
        return FollowUp.of(np.where(is_used, self.times, 0), self.endings * is_used, self.horizon)

    def regressed_class(self, label: int) -> int:
        assert self.event is not None
        return self.event

    def rows_to_fit(self, patients: PatientSet, label: int, most: int, seed: int) -> Ints:
        """A simple random sample, since choosing by outcome would distort hazards. For a rare event it is larger."""
        events = max(int(patients.sizes[label]), 1)
        size = int(np.clip(_EVENTS_TO_SAMPLE * patients.size / events, most, _MOST_TIMES_THE_ROWS * most))
        if patients.size <= size:
            return patients.rows
        return np.sort(self._in_random_order(patients, seed)[:size])

    def _dealt(self, sources: Ints) -> Self:
        return replace(self, labels=self.labels[sources], times=self.times[sources], endings=self.endings[sources])


def adjusting(outcome: Outcome, adjusters: Adjusters) -> AdjustedOutcome:
    """An outcome with an event, given these adjusters in place of any of its own."""
    if isinstance(outcome, AdjustedOutcome):
        return replace(outcome, adjusters=adjusters)
    return AdjustedOutcome.of(outcome, adjusters)
