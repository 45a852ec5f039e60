"""Runs the search on threads, one first condition at a time, within the job's budget."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.search.baskets import Baskets
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import CLASS, COVERED, EVENTS, HEAD, Limits, search_under
from cardiorules.rules.candidates import MAX_RULES, MAX_WORK
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Codes, Flags, Ints
from cardiorules.runtime.compiled import lean
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan

REMEDY = "Raise `min_patients` or `min_support`, lower `max_conditions`, or `include` fewer columns."
_MAX_BITSET_BYTES = 2 * 2**30


def limits_of(plan: Plan) -> Limits:
    targets, spec = plan.cohort.outcome.targets, plan.spec
    return Limits.plain(targets, plan.floor, spec.max_conditions or 1, plan.min_events, spec.min_confidence or 0.0)


class Search:
    def __init__(self, space: Space, floor: int, runner: Runner, first: Flags | None = None) -> None:
        """With `first`, only antecedents that hold one of those conditions are found."""
        self.space, self._floor, self._runner, self._lock = space, floor, runner, threading.Lock()
        conditions, sample = space.conditions, space.sample
        self._baskets = Baskets(space) if conditions and all(c.op == "contains" for c in conditions) else None
        if self._baskets:
            sizes = self._baskets.sizes
        elif len(conditions) * sample.everyone.nbytes > _MAX_BITSET_BYTES:
            raise BudgetError(
                "min_patients", f"{len(conditions):,} conditions are too many for this many rows. {REMEDY}"
            )
        else:
            self._bits = sample.bitsets(conditions, runner)
            sizes = np.bitwise_count(self._bits).sum(axis=1, dtype=np.int64)
        # Rarest first: the most work then happens on the fewest rows.
        later = np.zeros(len(sizes), np.bool_) if first is None else ~first
        order = np.lexsort([sizes, later]).astype(np.int32)
        self._ranks, self._order = np.argsort(order), order[sizes[order] >= floor]
        self.roots = range(np.count_nonzero(~later[self._order]))
        self._work_left = MAX_WORK

    def everything(self, limits: Limits) -> tuple[Conjunctions, Counts]:
        """All rules within the limits."""
        rules_left = max(MAX_RULES, len(self._order) * len(limits.targets))

        def under(root: int) -> Codes:
            nonlocal rules_left
            found = self.under(root, limits, rules_left)
            with self._lock:
                rules_left -= len(found)
            if rules_left < 0:
                raise BudgetError("min_patients", f"More than {MAX_RULES:,} rules meet the thresholds. {REMEDY}")
            return found

        return self.as_rules(self.each_root(under))

    def each_root(self, function: Callable[[int], Codes]) -> list[Codes]:
        return self._runner.map(function, self.roots)

    def under(self, root: int, limits: Limits, most: int) -> Codes:
        """A row a rule: its class and counts, then its antecedent. It stops soon after `most` rules."""
        space, budget = self.space, (most, self._work_left)
        if self._baskets:
            members, bits, offsets = self._baskets.around(self._order[root], self._ranks, self._floor)
            order = np.argsort(self._ranks[members]).astype(np.int32)
            found, effort = search_under(
                order, bits, offsets, space.spans[members], space.costs[members], limits, *budget
            )
            _rename(found, members)
        else:
            order, offsets = self._order[root:], space.sample.offsets
            found, effort = search_under(order, self._bits, offsets, space.spans, space.costs, limits, *budget)
        with self._lock:
            self._work_left -= effort
        if self._work_left < 0:
            raise BudgetError("min_patients", f"The search has too many combinations to try. {REMEDY}")
        return found

    def as_rules(self, parts: Sequence[Codes]) -> tuple[Conjunctions, Counts]:
        width = max((part.shape[1] for part in parts), default=HEAD + 1)
        count, start = sum(map(len, parts)), 0
        antecedents, classes, cells = (
            np.empty((count, width - HEAD), np.int32),
            np.empty(count, np.int32),
            np.empty((4, count), np.int64),
        )
        for part in parts:
            _unpack(part, self.space.sample.sizes, start, antecedents, classes, cells)
            start += len(part)
        return Conjunctions(self.space.conditions, antecedents, classes), Counts(*cells)


@lean
def _rename(found: Codes, members: Codes) -> None:
    for rule in range(len(found)):
        for position in range(HEAD, found.shape[1]):
            found[rule, position] = members[found[rule, position]] if found[rule, position] >= 0 else -1


@lean
def _unpack(found: Codes, sizes: Ints, start: int, antecedents: Codes, classes: Codes, cells: Ints) -> None:
    rows = 0
    for size in sizes:
        rows += size
    for own in range(len(found)):
        rule, label, events, covered = (
            np.uint64(start + own),
            found[own, CLASS],
            found[own, EVENTS],
            found[own, COVERED],
        )
        classes[rule], cells[0, rule], cells[1, rule] = label, events, covered - events
        cells[2, rule], cells[3, rule] = sizes[label] - events, rows - covered - sizes[label] + events
        for position in range(antecedents.shape[1]):
            antecedents[rule, position] = found[own, HEAD + position] if HEAD + position < found.shape[1] else -1


def widened(matrix: Codes, width: int) -> Codes:
    if matrix.shape[1] == width:
        return matrix
    wider = np.full((len(matrix), width), -1, np.int32)
    wider[:, : matrix.shape[1]] = matrix
    return wider
