"""The four counts of each rule A => B, from which every measure and test follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Array, Floats, Ints

CELLS = ("n11", "n10", "n01", "n00")


class Expected(NamedTuple):
    """For each rule, the outcome's events that its patients' follow-up and adjusters alone would give."""

    covered: Floats
    others: Floats


@dataclass(frozen=True)
class Counts:
    """The two-by-two table of each rule A => B, with an array for each cell.

    Only the patients in whom all of the rule's columns are known are counted. One who meets A is covered, and one who
    has B is an event. The product of two counts fits an int64, so a measure that is a single quotient of such products
    is correctly rounded.
    """

    n11: Ints
    """Patients with A and B."""
    n10: Ints
    """Patients with A but not B."""
    n01: Ints
    """Patients with B but not A."""
    n00: Ints
    """Patients with neither."""
    best_subrule_confidence: Floats | None = None
    """The highest confidence among each rule's sub-rules, for the measures that compare a rule with them."""
    expected: Expected | None = None
    """For an outcome with follow-up or adjusters."""

    @classmethod
    def of_margins(cls, events: Ints, covered: Ints, all_events: Ints, rows: Ints | int) -> "Counts":
        """The counts that follow from one cell and the margins.

        Args:
            events: For each rule, the patients with A and B.
            covered: For each rule, the patients with A.
            all_events: For each rule, the patients with B.
            rows: The number of patients, for each rule or for all alike.
        """
        n01 = all_events - events
        return cls(n11=events, n10=covered - events, n01=n01, n00=rows - covered - n01)

    @property
    def cells(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The four cells in the order of `CELLS`."""
        return self.n11, self.n10, self.n01, self.n00

    def take(self, rules: Array | slice) -> "Counts":
        """The counts of the rules that these positions or flags select, without `best_subrule_confidence`."""
        expected = self.expected and Expected(self.expected.covered[rules], self.expected.others[rules])
        return Counts(self.n11[rules], self.n10[rules], self.n01[rules], self.n00[rules], expected=expected)

    def followed_by(self, more: "Counts") -> "Counts":
        """These rules and then `more`, without `best_subrule_confidence`."""
        n11, n10, n01, n00 = map(np.concatenate, zip(self.cells, more.cells, strict=True))
        expected = None
        if self.expected and more.expected:
            expected = Expected(*map(np.concatenate, zip(self.expected, more.expected, strict=True)))
        return Counts(n11, n10, n01, n00, expected=expected)

    def doubled(self) -> "Counts":
        """The counts if each patient were there twice."""
        expected = self.expected and Expected(2 * self.expected.covered, 2 * self.expected.others)
        return Counts(2 * self.n11, 2 * self.n10, 2 * self.n01, 2 * self.n00, expected=expected)

    @cached_property
    def covered(self) -> Ints:
        """Patients with A."""
        return self.n11 + self.n10

    @cached_property
    def uncovered(self) -> Ints:
        """Patients without A."""
        return self.n01 + self.n00

    @cached_property
    def events(self) -> Ints:
        """Patients with B, whether covered or not."""
        return self.n11 + self.n01

    @cached_property
    def non_events(self) -> Ints:
        """Patients without B, whether covered or not."""
        return self.n10 + self.n00

    @cached_property
    def n(self) -> Ints:
        """All patients."""
        return self.covered + self.uncovered

    @cached_property
    def determinant(self) -> Ints:
        """The table's determinant, which is n times the excess of n11 over its expected value."""
        return self.n11 * self.n00 - self.n10 * self.n01

    @cached_property
    def margins(self) -> Floats:
        """The product of the four margins. It is a float because it can overflow an int64."""
        antecedent_margins = self.covered * self.uncovered
        consequent_margins = self.events * self.non_events
        return antecedent_margins.astype(np.float64) * consequent_margins
