"""MIDOS: the k descriptions whose size and deviation together are greatest, found exactly.

Quality is g^a (p - p0): the covered share to a power, times the excess of the event's rate. No refinement can beat
keeping all of a description's events and nothing else, so the k-th best quality so far becomes a floor on events, and
the shared search prunes by it.

The share g is of all mined patients, but p0 is the rate among those in whom the description's columns are known. The
search prunes with the lowest p0 that is possible, and the leaderboard works out the quality of whatever is left.

With follow-up or adjusters, the excess is over the patients' expected events. Those may be near 0, and so may p0.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from marshmallow import validate

from cardiorules.errors import BudgetError
from cardiorules.miners.family import blind_family
from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.rates import possible_rates
from cardiorules.miners.search.run import REMEDY, Search, limits_of
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import CLASS, COVERED, EVENTS, HEAD
from cardiorules.rules.candidates import LONGEST, MAX_RULES, antecedents_by_length, combined
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import widened
from cardiorules.runtime.arrays import Codes, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import QUALITY
from cardiorules.study.algorithm import Algorithm, Direction
from cardiorules.study.fields import Count, about, choice, option
from cardiorules.study.mined import MinedRules
from cardiorules.study.outcome import Outcome
from cardiorules.study.parts import links_field
from cardiorules.study.plan import Plan
from cardiorules.tables.links import LinkOption

MAX_LINKED_CONDITIONS = 200_000
_WORK_BETWEEN_RANKINGS = 500_000
"""In words counted. Ranking raises the floor, but costs about as much as this however few the rules."""
_ROUNDING = 1 - 1e-9
_ABOVE_ZERO = 1e-15


class _Quality(NamedTuple):
    """One way to weigh size against deviation, with the bound that prunes by it."""

    by_root: bool
    """Whether the covered share counts by its square root. The search's kernel reads this too."""

    def of(self, wracc: Floats, covered_share: Floats) -> Floats:
        """The quality of descriptions with these weighted relative accuracies, g (p - p0)."""
        return np.asarray(wracc / np.sqrt(covered_share)) if self.by_root else wracc

    def least_event_share(self, quality: float, rates: Floats) -> Floats:
        """By class: the share of all rows that a description needs as events for any refinement to reach `quality`."""
        share = quality / (1 - rates)
        return share**2 if self.by_root else share


_QUALITIES = {"wracc": _Quality(by_root=False), "binomial": _Quality(by_root=True)}


@dataclass(frozen=True, kw_only=True)
class Subgroups(Algorithm):
    """Finds the `top_k` groups that stand out most, by their size and their rate together."""

    name = "subgroups"
    takes_expected_events = True
    keeps_few_rules = True

    top_k: int = option(
        Count(validate=validate.Range(1, 10_000), **about("`subgroups`: how many. 20 by default.")), default=20
    )
    quality: str = option(
        choice(*_QUALITIES, **about("`subgroups`: g (p - p0), or with the root of g.")), default="wracc"
    )
    direction: Direction = option(
        choice(
            "up", "down", "both", **about("`subgroups`: where `outcome.value` is commoner (the default), or rarer.")
        ),
        default="up",
    )
    links: Sequence[LinkOption] = option(links_field(), default=())

    @property
    def looks(self) -> Direction:
        return self.direction

    @property
    def linked_tables(self) -> Sequence[LinkOption]:
        return self.links

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        space, family_size = _with_links(plan, Space.of(plan, runner), runner)
        search = Search(space, plan.floor, runner)
        best = _Leaderboard(self.top_k, space, plan.cohort.outcome, limits_of(plan), _QUALITIES[self.quality], runner)

        # Short descriptions are cheap, and raise the floor before the long ones are tried.
        longest = plan.longest_rule
        for depth in [*range(1, min(longest, 4)), longest]:
            best.clear()
            search.each_root(partial(_search_under, search, best, depth))
            best.rank_waiting()

        rules, counts = search.as_rules([best.rules])
        return MinedRules(
            rules.compact(),
            counts,
            family_size,
            family=None if self.links else lambda: blind_family(plan, runner),
            columns={QUALITY: best.qualities},
        )


class _Leaderboard:
    """The best rules so far, and the limits that they imply. Rules are rows as the search's kernel writes them."""

    def __init__(
        self, places: int, space: Space, outcome: Outcome, limits: Limits, quality: _Quality, runner: Runner
    ) -> None:
        self._outcome = outcome
        self._floor = _ABOVE_ZERO
        self._places = places
        self._space = space
        self._rows = space.patients.size
        self._quality = quality
        self._least_events = limits.min_events
        self._lock = threading.Lock()
        self._waiting: list[Codes] = []
        self._work_when_ranked = 0

        # The best that a description can do in each case is to cover all the events and nobody else.
        self._rates, events = possible_rates(space, limits, runner)
        if not outcome.is_crude:
            self._rates = np.zeros_like(self._rates)
        event_share = np.maximum(events, 1) / self._rows
        self._best_possible = quality.of(event_share * (1 - self._rates), event_share)

        self.limits = limits._replace(rows=self._rows, by_root=quality.by_root)
        # Under follow-up, the events that a group was spared are not bounded by any of its counts.
        self._can_prune = not outcome.is_timed or list(limits.targets) == [outcome.event]
        if self._can_prune:
            self.limits = self.limits._replace(rates=self._lowest_rates(_ABOVE_ZERO), min_quality=_ABOVE_ZERO)
        self.clear()

    def clear(self) -> None:
        """Forget the rules, but keep the limits that they proved."""
        self.rules = np.empty((0, HEAD + min(self.limits.max_conditions, LONGEST)), np.int32)
        self.qualities = np.empty(0)

    def offer(self, candidates: Codes, work_done: int) -> None:
        """Take some rules, and rank all that wait if the search, with this much `work_done`, has gone on for long."""
        with self._lock:
            if len(candidates):
                self._waiting.append(widened(candidates, self.rules.shape[1]))
            is_due = work_done - self._work_when_ranked >= _WORK_BETWEEN_RANKINGS
            if is_due:
                self._work_when_ranked = work_done
        if is_due:
            self.rank_waiting()

    def rank_waiting(self) -> None:
        """Keep the best of all rules offered. Ties go to the shorter rule, then to the earlier columns."""
        with self._lock:
            waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        candidates = np.concatenate(waiting)
        candidate_qualities = self._quality_of(candidates)
        is_contender = candidate_qualities >= self._floor
        with self._lock:
            rules = np.concatenate([self.rules, candidates[is_contender]])
            qualities = np.concatenate([self.qualities, candidate_qualities[is_contender]])
            antecedents = rules[:, HEAD:]
            lengths = (antecedents >= 0).sum(axis=1)
            # lexsort's last key comes first.
            order = np.lexsort([rules[:, CLASS], *antecedents.T[::-1], lengths, -qualities])[: self._places]
            self.rules = rules[order]
            self.qualities = qualities[order]
            if len(order) == self._places:
                self._raise_floor(_ROUNDING * float(self.qualities[-1]))

    def _quality_of(self, rules: Codes) -> Floats:
        space = self._space
        descriptions = Conjunctions(space.conditions, rules[:, HEAD:].copy(), rules[:, CLASS].copy())
        # This runs on the job's threads already, so it must not wait for them.
        known_events, known = descriptions.margins(space.patients, Runner(), unknowns=space.unknowns)
        covered = rules[:, COVERED].astype(np.int64)
        counts = Counts.of_margins(rules[:, EVENTS].astype(np.int64), covered, known_events, known)
        counts = self._outcome.with_expected(counts, descriptions, space.patients, Runner())
        wracc = self._outcome.excess(counts, descriptions.classes) / self._rows
        return self._quality.of(wracc, covered / self._rows)

    def _raise_floor(self, quality: float) -> None:
        self._floor = max(self._floor, quality)
        if self._can_prune and quality > self.limits.min_quality:
            rates = self._lowest_rates(quality)
            share = self._quality.least_event_share(quality, rates)
            events = np.maximum(np.ceil(share * self._rows).astype(np.int64), self._least_events)
            self.limits = self.limits._replace(min_quality=quality, min_events=events, rates=rates)

    def _lowest_rates(self, quality: float) -> Floats:
        """By target: a rate at or below that among the known patients of any description that reaches `quality`."""
        overall = self._rates[0]
        return np.asarray(np.where(self._best_possible >= quality, self._rates, overall).min(axis=0))


def _search_under(search: Search, best: _Leaderboard, depth: int, root: int) -> None:
    """Offer the descriptions that begin with one condition."""
    found = search.under(root, best.limits._replace(max_conditions=depth), MAX_RULES)
    if len(found) > MAX_RULES:
        raise BudgetError("max_conditions", f"Too many descriptions tie for the top places. {REMEDY}")
    best.offer(found, search.work_done)


def _with_links(plan: Plan, space: Space, runner: Runner) -> tuple[Space, int]:
    """The space with a condition for each way to describe one row of a linked table, and the size of its family."""
    longest = min(plan.longest_rule, LONGEST)
    conditions = list(space.conditions)
    by_length = antecedents_by_length(plan.conditions_a_column(), longest)
    for name in plan.table.links:
        if any(leak.column == name for leak in plan.set_aside):
            continue
        linked = plan.of_link(name)
        linked_space = Space.of(linked, runner).keeping(lambda condition: not plan.leaks_in(condition))
        # A description needs at least as many rows as patients.
        search = Search(linked_space, plan.floor, runner.quiet())
        descriptions, _ = search.everything(Limits.plain([0], plan.floor, longest))
        if len(conditions) + len(descriptions) > MAX_LINKED_CONDITIONS:
            raise BudgetError("links", f"The rows of {name!r} can be described in too many ways. {REMEDY}")
        has_any_row = Condition(name, "exists", ())
        if not plan.leaks_in(has_any_row):
            conditions.append(has_any_row)
        for position in range(len(descriptions)):
            conditions.append(Condition(name, "exists", tuple(descriptions.antecedent(position))))

        linked_by_length = antecedents_by_length(linked.conditions_a_column(), longest)
        linked_by_length[1] += 1  # Having any row at all.
        by_length = combined(by_length, linked_by_length)

    family_size = (sum(by_length) - 1) * len(plan.cohort.outcome.targets)
    return replace(space, conditions=conditions), family_size
