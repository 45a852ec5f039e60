"""CN2 (Clark and Niblett 1989), with the Laplace accuracy and the unordered form of Clark and Boswell 1991."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtri, xlogy

from cardiorules.miners.covering.beam import MAX_RULES, Antecedent, Covering, Ratings
from cardiorules.miners.search.extensions import Extensions
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.study.fields import Switch, about, option, share
from cardiorules.study.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Cn2(Covering):
    """Learns the most accurate rule that is significant among the remaining rows, until there is none."""

    name = "cn2"

    ordered: bool = option(
        Switch(**about("`cn2`: a list in which the first match decides (the default), or a set that votes.")),
        default=True,
    )
    rule_alpha: float = option(
        share(1, above_zero=True, **about("`cn2`: learning stops when no rule reaches this p. 0.05 by default.")),
        default=0.05,
    )

    @property
    def predicts_as(self) -> Literal["list", "set"]:
        return "list" if self.ordered else "set"

    def learn(self, plan: Plan, search: Extensions, runner: Runner) -> list[tuple[Antecedent, int]]:
        targets = list(plan.cohort.outcome.targets)
        # A list is learnt for all classes at once, and a set for one class after another.
        rounds = [targets] if self.ordered else [[label] for label in targets]
        return [rule for labels in rounds for rule in self._rules_for(labels, plan, search, runner)]

    def _rules_for(
        self, labels: list[int], plan: Plan, search: Extensions, runner: Runner
    ) -> Iterator[tuple[Antecedent, int]]:
        remaining = search.everyone
        for _ in range(MAX_RULES):
            rater = _Rater(search.by_class(remaining), labels, plan.floor, self.rule_alpha)
            best = self.best_rule(plan, search, remaining, rater.rate)
            if best is None:
                return
            label = labels[int(rater.accuracies(best.by_class).argmax())]
            yield best.antecedent, label

            settled = search.cover(best.antecedent)
            if not self.ordered:
                settled = settled & search.rows_of(label)
            remaining = remaining & ~settled
            runner.advance(0)


class _Rater:
    """Rates candidates against the rows that are left."""

    def __init__(self, left: Ints, labels: list[int], floor: int, alpha: float) -> None:
        self._left = left
        self._labels = labels
        self._floor = floor
        degrees_of_freedom = max(int(np.count_nonzero(left)) - 1, 1)
        self._critical_ratio = chdtri(degrees_of_freedom, alpha)

    def accuracies(self, by_class: Ints) -> Floats:
        """Laplace's accuracy of predicting each wanted class; minus infinity where the rule makes it no commoner."""
        size = by_class.sum(axis=-1, keepdims=True)
        events = by_class[..., self._labels]
        is_commoner = events * self._left.sum() > size * self._left[self._labels]
        return np.where(is_commoner, (events + 1) / (size + len(self._left)), -np.inf)

    def rate(self, by_class: Ints) -> Ratings:
        """Any large enough candidate has promise, but only a significant one has merit."""
        size = by_class.sum(axis=1, keepdims=True)
        accuracy = np.where(size[:, 0] >= self._floor, self.accuracies(by_class).max(axis=1), -np.inf)
        observed_over_expected = by_class * self._left.sum() / np.maximum(size * self._left, 1)
        likelihood_ratio = 2 * xlogy(by_class, observed_over_expected).sum(axis=1)
        return Ratings(accuracy, np.where(likelihood_ratio >= self._critical_ratio, accuracy, -np.inf))
