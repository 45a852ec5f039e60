"""What rules predict, and every statistic that depends on the kind of thing that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, shuffled_order
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.permutation import smallest_log_p
from cardiorules.stats.regression import Regression, keeping_the_rarer
from cardiorules.stats.significance import Ranked, fisher_test
from cardiorules.stats.subrule_tests import SubruleTests, fisher_against_subrules

MAX_CLASSES = 100
WORDS_FOR_AN_EVENT = (1, "yes", "y", "positive", "present")


@dataclass(frozen=True)
class Outcome:
    """A class for each patient.

    The steps after the search name no test themselves: they ask the outcome what to sum over a rule's patients, how
    to test that, how to shuffle it and how to regress it. The outcomes of `expected.py` override those methods.
    """

    is_crude: ClassVar[bool] = True
    """Whether a rule's four counts say all about it."""
    is_timed: ClassVar[bool] = False

    columns: Sequence[str]
    """All that it reads. A job without an outcome has none, and its rows are all of one class."""
    labels: Codes
    """Each table row's class, or -1 where the row is not used."""
    names: Sequence[Value]
    consequents: Sequence[tuple[Condition, ...]]
    """By class: the right side of a rule that predicts it."""
    targets: Sequence[int]
    """The classes that rules may predict."""
    event: int | None = None
    """The class that `outcome.value` names."""

    @property
    def column(self) -> str | None:
        """The column that holds the outcome, or the first part of a composite. None for a job without an outcome."""
        return self.columns[0] if self.columns else None

    @property
    def effect_measure(self) -> str:
        """What the coefficients of its `regression` are logarithms of."""
        return "hazard_ratio" if self.is_timed else "odds_ratio"

    def with_expected(
        self, counts: Counts, rules: Conjunctions, patients: PatientSet, runner: Runner, within: Flags | None = None
    ) -> Counts:
        """The rules' counts with whatever else the tests need summed over their patients.

        Args:
            counts: The rules' four counts.
            rules: The rules.
            patients: The rows that they were counted on.
            runner: The job's threads.
            within: By table row: whether it counts. By default, all do.
        """
        return counts

    def test(self, counts: Counts, classes: Codes, runner: Runner) -> Ranked:
        """Each rule's one-sided p-value against the other patients, from what `with_expected` gave and its class."""
        return fisher_test(counts, runner)

    def excess(self, counts: Counts, classes: Codes) -> Floats:
        """By how many patients each rule does better than chance. It is negative for one that points the wrong way."""
        return np.asarray(counts.determinant / np.maximum(counts.n, 1))

    def strength(self, counts: Counts, classes: Codes) -> Floats:
        """Each rule's chi-square statistic, with the sign of its `excess`. It is quicker than `test`, and rougher."""
        return np.asarray(np.sign(counts.determinant) * np.nan_to_num(MEASURES["chi_squared"].of(counts)))

    def test_against_subrules(
        self, rules: Conjunctions, counts: Counts, counter: SubruleCounter, runner: Runner
    ) -> SubruleTests:
        """Test each rule's patients against those whom dropping one of its conditions would add.

        Args:
            rules: The rules to test.
            counts: Their counts.
            counter: Counts shorter rules on the same rows.
            runner: The job's threads.
        """
        return fisher_against_subrules(rules, counts, counter, runner)

    def shuffled(self, seed: int, number: int) -> Self:
        """The outcomes dealt at random among the same patients. Each `number` gives another deal for one `seed`."""
        rows = np.flatnonzero(self.labels >= 0)
        order = shuffled_order(len(rows), seed, stream=1 + number)
        labels = self.labels.copy()
        labels[rows] = labels[rows[order]]
        return replace(self, labels=labels)

    def smallest_log_p_by_chance(
        self, family: Conjunctions, patients: PatientSet, shuffles: int, seed: int, runner: Runner
    ) -> Floats:
        """For each of `shuffles` seeded deals among the patients, the smallest ln p of any rule in the family."""
        return smallest_log_p(family, patients, self.targets, shuffles, seed, runner)

    def regression(self, label: int, rows: Ints) -> Regression:
        """The class `label` against the rest in these table rows, ready to be regressed on any terms."""
        return Regression.unadjusted(self.labels[rows] == label)

    def regressed_class(self, label: int) -> int:
        """The class whose `regression` gives the effect of a rule that predicts the class `label`."""
        return label

    def rows_to_fit(self, patients: PatientSet, label: int, most: int, seed: int) -> Ints:
        """The patients' rows or, if they are more than `most`, a sample that keeps as many of the rarer side as it can.

        Sampling by outcome leaves odds ratios as they are.
        """
        if patients.size <= most:
            return patients.rows
        rows = self._in_random_order(patients, seed)
        return keeping_the_rarer(rows, patients.labels[rows] == label, most)

    @staticmethod
    def _in_random_order(patients: PatientSet, seed: int) -> Ints:
        return patients.rows[shuffled_order(patients.size, seed, stream=-(2**31))]


def no_outcome(used: Flags) -> Outcome:
    """The outcome of a job that has none: all the rows that are `used` form one class."""
    labels = used.astype(np.int32) - 1
    return Outcome(columns=(), labels=labels, names=["all"], consequents=[()], targets=[0])
