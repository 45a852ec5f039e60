"""What CN2 and AQ share: the beam search for one rule, and the result made of the rules in order."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from marshmallow import validate

from cardiorules.miners.filters import passing
from cardiorules.miners.search.extensions import Extensions
from cardiorules.miners.search.space import Space
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Flags, Floats, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import LIST_POSITION
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import Count, about, option
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MAX_RULES = 2000

Antecedent = tuple[int, ...]
"""Ascending positions among the search's conditions."""


class Ratings(NamedTuple):
    """How good each candidate is. Minus infinity rules it out."""

    promise: Floats
    """As a start for longer rules."""
    merit: Floats
    """As a finished rule."""


class Candidate(NamedTuple):
    antecedent: Antecedent
    by_class: Ints
    """The rows that it covers, of those that were left when it was found."""


@dataclass(frozen=True, kw_only=True)
class Covering(Algorithm):
    """A learner that finds one rule at a time, each among the rows that the earlier ones have left."""

    greedy = True

    beam_width: int = option(
        Count(validate=validate.Range(1, 100), **about("`cn2` and `aq`: 5 by default.")), default=5
    )

    @abstractmethod
    def learn(self, plan: Plan, search: Extensions, runner: Runner) -> list[tuple[Antecedent, int]]:
        """The rules in the order of learning, each with its class."""

    @property
    def predicts_as(self) -> Literal["list", "set"]:
        """Whether the first matching rule decides, or all vote."""
        return "set"

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        space = Space.of(plan, runner)
        learnt = self.learn(plan, Extensions(space, runner), runner)
        antecedents = [antecedent for antecedent, _ in learnt]
        classes = [label for _, label in learnt]
        rules = Conjunctions.numbered(space.conditions, antecedents, classes)
        counts = rules.counts(plan.searched.mined, runner)
        kept = passing(plan, counts, rules.lengths)
        return MinedRules(
            rules.take(kept),
            counts.take(kept),
            family_size=None,
            columns={LIST_POSITION: np.arange(1, len(kept) + 1)},
            predicts_as=self.predicts_as,
        )

    def best_rule(
        self, plan: Plan, search: Extensions, rows: Words, rate: Callable[[Ints], Ratings], usable: Flags | None = None
    ) -> Candidate | None:
        """The rule of highest merit that the beam reaches; of equals, the shortest and then the first.

        Args:
            plan: The job.
            search: Counts what each further condition would leave.
            rows: The rows that are left, as a bitset.
            rate: Rates candidates from their rows by class.
            usable: By condition: whether it may be used. By default, all may.
        """
        beam: list[Antecedent] = [()]
        best = None
        best_merit = -np.inf
        for _ in range(plan.longest_rule):
            step = _Step(search, beam, rows, usable)
            if not len(step.by_class):
                break
            promise, merit = rate(step.by_class)
            top = int(merit.argmax())
            if merit[top] > best_merit:
                best = Candidate(step.antecedent(top), step.by_class[top])
                best_merit = merit[top]

            # Several parents can lead to one rule, so more are ranked than the beam holds.
            ranked = np.argsort(-promise, kind="stable")[: self.beam_width * len(beam)]
            promising = ranked[promise[ranked] > -np.inf].tolist()
            beam = list(dict.fromkeys(map(step.antecedent, promising)))[: self.beam_width]
            if not beam:
                break
        return best


class _Step:
    """Every way to add one condition to a rule of the beam."""

    def __init__(self, search: Extensions, beam: Sequence[Antecedent], rows: Words, usable: Flags | None) -> None:
        narrowings = [search.narrowings(antecedent, rows, usable) for antecedent in beam]
        self._beam = beam
        self._parents = np.repeat(np.arange(len(beam)), [len(added) for added, _ in narrowings])
        self._added = np.concatenate([added for added, _ in narrowings])
        self.by_class = np.concatenate([by_class for _, by_class in narrowings])

    def antecedent(self, candidate: int) -> Antecedent:
        parent = self._beam[self._parents[candidate]]
        return tuple(sorted([*parent, int(self._added[candidate])]))
