"""Runs the search on threads, one first condition at a time, within the job's budget."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.search.baskets import Baskets
from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import CLASS, COVERED, EVENTS, HEAD, search_under
from cardiorules.rules.candidates import MAX_RULES, MAX_WORK
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Codes, Flags, Ints, Words
from cardiorules.runtime.compiled import lean
from cardiorules.runtime.runner import Result, Runner
from cardiorules.study.plan import Plan

REMEDY = "Raise `min_patients` or `min_support`, lower `max_conditions`, or `include` fewer columns."
_MAX_BITSET_BYTES = 2 * 2**30


def limits_of(plan: Plan) -> Limits:
    """The limits that the job's own thresholds set."""
    return Limits.plain(
        plan.cohort.outcome.targets,
        min_covered=plan.floor,
        max_conditions=plan.spec.max_conditions or 1,
        min_events=plan.min_events,
        min_confidence=plan.spec.min_confidence or 0.0,
    )


class Search:
    """An exhaustive search of a space.

    The frequent conditions are put in one order. The earliest condition of an antecedent is its root, and the
    antecedents under each root are found by a walk of their own. The walks run on the runner's threads, and draw on
    one budget of work.

    Args:
        space: The conditions and the patients.
        floor: The fewest patients that a rule can cover.
        runner: Shares out the roots.
        first: Flags some conditions. If it is given, only antecedents with at least one of them are found.

    Attributes:
        roots: The places in the order from which a walk starts.

    Raises:
        BudgetError: The bitsets of the conditions would take too much memory.
    """

    def __init__(self, space: Space, floor: int, runner: Runner, first: Flags | None = None) -> None:
        self.space = space
        self._floor = floor
        self._runner = runner
        self._lock = threading.Lock()
        self._work_left = MAX_WORK

        self._baskets: Baskets | None = None
        if space.conditions and all(condition.op == "contains" for condition in space.conditions):
            self._baskets = Baskets(space)
            sizes = self._baskets.sizes
        else:
            self._bits = _bitsets_within_budget(space, runner)
            sizes = np.bitwise_count(self._bits).sum(axis=1, dtype=np.int64)

        # The conditions that may be roots come first, so an antecedent that has any of them has one as its root.
        # Then the rarest come first, so the most work happens on the fewest patients.
        may_be_root = np.ones(len(sizes), np.bool_) if first is None else first
        order = np.lexsort([sizes, ~may_be_root]).astype(np.int32)
        self._ranks = np.argsort(order)
        self._order = order[sizes[order] >= floor]
        self.roots = range(np.count_nonzero(may_be_root[self._order]))

    @property
    def work_done(self) -> int:
        """By all walks so far, in words counted."""
        return MAX_WORK - self._work_left

    def everything(self, limits: Limits) -> tuple[Conjunctions, Counts]:
        """All rules within the limits, and their counts.

        Raises:
            BudgetError: There are too many rules, or too many combinations to try.
        """
        # Rules of one condition are always affordable, however many there are.
        rules_left = max(MAX_RULES, len(self._order) * len(limits.targets))

        def within_budget(root: int) -> Codes:
            nonlocal rules_left
            rules = self.under(root, limits, rules_left)
            with self._lock:
                rules_left -= len(rules)
            if rules_left < 0:
                raise BudgetError("min_patients", f"More than {MAX_RULES:,} rules meet the thresholds. {REMEDY}")
            return rules

        return self.as_rules(self.each_root(within_budget))

    def each_root(self, function: Callable[[int], Result]) -> list[Result]:
        """The results of calling the function on each of the `roots`, in their order."""
        return self._runner.map(function, self.roots)

    def under(self, root: int, limits: Limits, max_rules: int) -> Codes:
        """The rules under one root.

        Args:
            root: One of the `roots`.
            limits: What a rule must reach.
            max_rules: The walk stops once it has found more rules than this.

        Returns:
            A row for each rule, in the columns that `walk.py` names: CLASS, EVENTS, COVERED and from HEAD on.

        Raises:
            BudgetError: The search as a whole has now done too much work.
        """
        if self._baskets is None:
            rules, work = self._walk_bitsets(root, limits, max_rules)
        else:
            rules, work = self._walk_baskets(self._baskets, root, limits, max_rules)
        with self._lock:
            self._work_left -= work
        if self._work_left < 0:
            raise BudgetError("min_patients", f"The search has too many combinations to try. {REMEDY}")
        return rules

    def as_rules(self, parts: Sequence[Codes]) -> tuple[Conjunctions, Counts]:
        """The rules in `parts`, which are matrices such as `under` returns, and their counts among known patients."""
        count = sum(len(part) for part in parts)
        longest = max((part.shape[1] - HEAD for part in parts), default=1)
        antecedents = np.empty((count, longest), np.int32)
        classes = np.empty(count, np.int32)
        cells = np.empty((4, count), np.int64)
        start = 0
        for part in parts:
            _unpack(part, self.space.patients.sizes, start, antecedents, classes, cells)
            start += len(part)
        rules = Conjunctions(self.space.conditions, antecedents, classes)
        counts = Counts(*cells)
        if self.space.unknowns:
            margins = rules.margins(self.space.patients, self._runner, unknowns=self.space.unknowns)
            counts = Counts.of_margins(counts.n11, counts.covered, *margins)
        return rules, counts

    def _walk_bitsets(self, root: int, limits: Limits, max_rules: int) -> tuple[Codes, int]:
        """Walk under a root on the bitsets that all roots share."""
        space = self.space
        order = self._order[root:]
        offsets = space.patients.offsets
        gap_columns = space.unknowns.column_of
        return search_under(
            order, self._bits, offsets, space.spans, space.costs, gap_columns, limits, max_rules, self._work_left
        )

    def _walk_baskets(self, baskets: Baskets, root: int, limits: Limits, max_rules: int) -> tuple[Codes, int]:
        """Walk under a root on bitsets made for it alone. The walk knows an item by its position in `members`."""
        members, bits, offsets = baskets.around(self._order[root], self._ranks, self._floor)
        order = np.argsort(self._ranks[members]).astype(np.int32)
        spans = self.space.spans[members]
        costs = self.space.costs[members]
        gap_columns = self.space.unknowns.column_of[members]
        rules, work = search_under(order, bits, offsets, spans, costs, gap_columns, limits, max_rules, self._work_left)
        _renumber(rules, members)
        return rules, work


def _bitsets_within_budget(space: Space, runner: Runner) -> Words:
    """The bitset of each condition, unless together they would take too much memory."""
    count = len(space.conditions)
    if count * space.patients.everyone.nbytes > _MAX_BITSET_BYTES:
        raise BudgetError("min_patients", f"{count:,} conditions are too many for this many rows. {REMEDY}")
    return space.patients.bitsets(space.conditions, runner)


@lean
def _renumber(rules: Codes, members: Codes) -> None:
    """Replace each position in `members` that an antecedent holds by the condition that stands there."""
    for rule in range(len(rules)):
        for column in range(HEAD, rules.shape[1]):
            member = rules[rule, column]
            rules[rule, column] = members[member] if member >= 0 else -1


@lean
def _unpack(part: Codes, class_sizes: Ints, start: int, antecedents: Codes, classes: Codes, cells: Ints) -> None:
    """Write the rules of one walk to `antecedents`, `classes` and the four `cells`, from rule `start` on."""
    patients = 0
    for class_size in class_sizes:
        patients += class_size
    for row in range(len(part)):
        rule = np.uint64(start + row)
        label = part[row, CLASS]
        events = part[row, EVENTS]
        covered = part[row, COVERED]
        classes[rule] = label
        cells[0, rule] = events
        cells[1, rule] = covered - events
        cells[2, rule] = class_sizes[label] - events
        cells[3, rule] = patients - covered - class_sizes[label] + events
        for position in range(antecedents.shape[1]):
            column = HEAD + position
            antecedents[rule, position] = part[row, column] if column < part.shape[1] else -1
