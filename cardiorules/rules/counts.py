"""The four counts of each rule A => B, from which every measure and test follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Floats, Ints

CELLS = ("n11", "n10", "n01", "n00")


@dataclass(frozen=True)
class Counts:
    n11: Ints
    n10: Ints
    n01: Ints
    n00: Ints
    best_subrule_confidence: Floats | None = None

    @classmethod
    def of_classes(cls, events: Ints, covered: Ints, classes: Codes, class_sizes: Ints) -> "Counts":
        return cls.of_margins(events, covered, class_sizes[classes], int(class_sizes.sum()))

    @classmethod
    def of_margins(cls, events: Ints, covered: Ints, all_events: Ints, rows: Ints | int) -> "Counts":
        n01 = all_events - events
        return cls(events, covered - events, n01, rows - covered - n01)

    @property
    def cells(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self.n11, self.n10, self.n01, self.n00

    def take(self, rules: Array | slice) -> "Counts":
        return Counts(self.n11[rules], self.n10[rules], self.n01[rules], self.n00[rules])

    # Products of two counts fit an int64, so a measure that is one quotient of them is correctly rounded.

    @cached_property
    def covered(self) -> Ints:
        return self.n11 + self.n10

    @cached_property
    def uncovered(self) -> Ints:
        return self.n01 + self.n00

    @cached_property
    def events(self) -> Ints:
        return self.n11 + self.n01

    @cached_property
    def non_events(self) -> Ints:
        return self.n10 + self.n00

    @cached_property
    def n(self) -> Ints:
        return self.covered + self.uncovered

    @cached_property
    def determinant(self) -> Ints:
        """n times the excess of n11 over its expected value."""
        return self.n11 * self.n00 - self.n10 * self.n01

    @cached_property
    def margins(self) -> Floats:
        return (self.covered * self.uncovered).astype(np.float64) * (self.events * self.non_events)
