"""What rules predict, and every statistic that depends on the kind of thing that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition, find_level
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions, Covers
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, shuffled_order, tally
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.stats.permutation import smallest_log_p
from cardiorules.stats.recalibration import Recalibration, recalibrate
from cardiorules.stats.regression import Regression
from cardiorules.stats.significance import Ranked, fisher_test
from cardiorules.stats.subrule_tests import SubruleTests, fisher_against_subrules
from cardiorules.study.parts import OutcomeOption
from cardiorules.tables.table import Table

MAX_CLASSES = 100


@dataclass(frozen=True)
class Outcome:
    """A class for each patient.

    The steps after the search name no test themselves: they ask the outcome what to sum over a rule's patients, how
    to test that, how to shuffle it and how to regress it. Another kind of outcome, such as a time to event,
    overrides those methods.
    """

    column: str | None
    """None for a job without an outcome, whose rows are all of one class."""
    labels: Codes
    """Each table row's class, or -1 where the row is not used."""
    names: Sequence[Value]
    consequents: Sequence[tuple[Condition, ...]]
    """By class: the right side of a rule that predicts it."""
    targets: Sequence[int]
    """The classes that rules may predict."""
    event: int | None = None
    """The class that `outcome.value` names."""

    def count(self, covers: Covers, patients: PatientSet, runner: Runner, within: Flags | None = None) -> Counts:
        """Sum what the tests need over each rule's patients.

        Args:
            covers: The rules.
            patients: The rows to count on.
            runner: The job's threads.
            within: By table row: whether it counts. By default, all do.
        """
        return covers.counts(patients, runner, within)

    def test(self, counts: Counts, runner: Runner) -> Ranked:
        """Each rule's one-sided p-value against the other patients, from what `count` gave."""
        return fisher_test(counts, runner)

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
        return Regression(had_event=self.labels[rows] == label, weights=np.ones(len(rows)))

    def regress_on_score(self, risks: Floats, rows: Ints) -> Recalibration | None:
        """Refit a risk score to this outcome's event. None where the rows cannot show how the two relate.

        Args:
            risks: Each table row's risk by the score; NaN where it has none.
            rows: The table rows to learn from. Those without a risk are passed over.
        """
        scored = rows[~np.isnan(risks[rows])]
        return recalibrate(scored, risks[scored], self.labels[scored] == self.event)


def no_outcome(used: Flags) -> Outcome:
    """The outcome of a job that has none: all the rows that are `used` form one class."""
    labels = used.astype(np.int32) - 1
    return Outcome(column=None, labels=labels, names=["all"], consequents=[()], targets=[0])


def read_outcome(table: Table, wanted: OutcomeOption, used: Flags) -> Outcome:
    """The outcome that a job names.

    Args:
        table: The patients.
        wanted: The job's option, with the column in the table's spelling.
        used: By table row: whether the job uses it. Each such row has a value in the column.
    """
    name = wanted.column
    column = table.categories(name)
    levels = column.levels or ()
    labels = np.where(used, column.values, np.int32(-1))
    present = np.flatnonzero(tally(labels, len(levels))).tolist()
    if len(present) < 2:
        found = f"only the value {listed(levels[code] for code in present)}" if present else "no values"
        raise InputError("outcome.column", f"{name!r} has {found} in the rows used, so there is nothing to predict.")

    if wanted.value is None:
        if len(levels) > MAX_CLASSES:
            remedy = "Choose a column of classes, or name one value in `outcome.value`."
            raise InputError("outcome.column", f"{name!r} has more than {MAX_CLASSES} values. {remedy}")
        return Outcome(name, labels, levels, _one_for_each(name, levels), targets=present)

    value = find_level(wanted.value, table, name, "outcome.value")
    event = levels.index(value)
    if event not in present:
        raise InputError("outcome.value", f"No row that is used has {name} = {value}.")
    if len(levels) == 2:
        return Outcome(name, labels, levels, _one_for_each(name, levels), targets=[event], event=event)

    # The other levels are pooled as class 0.
    had_event = np.where(used, labels == event, np.int32(-1))
    consequents = [(Condition(name, "!=", value),), (Condition(name, "=", value),)]
    return Outcome(name, had_event, [f"not {value}", value], consequents, targets=[1], event=1)


def _one_for_each(name: str, levels: Sequence[Value]) -> list[tuple[Condition, ...]]:
    return [(Condition(name, "=", level),) for level in levels]
