"""MIDOS: the k descriptions whose size and deviation together are greatest, found exactly.

Quality is g^a (p - p0). No refinement can beat keeping all of a description's events and nothing else, so the k-th
best quality so far becomes a floor on events, and the shared search prunes by it.
"""

import threading
from dataclasses import replace
from functools import partial

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.apriori import blind_family
from cardiorules.miners.search.run import REMEDY, Search, limits_of, widened
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import CLASS, COVERED, EVENTS, HEAD, Limits
from cardiorules.rules.candidates import LONGEST, MAX_RULES, antecedents_by_length, combined
from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MAX_LINKED_CONDITIONS = 200_000
_ROUNDING = 1 - 1e-9


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    space, family_size = _with_links(plan, Space.of(plan, runner), runner)
    search, limits, sample = Search(space, plan.floor, runner), limits_of(plan), space.sample
    top = _Top(plan.spec.options["top_k"], sample, limits, plan.spec.options["quality"] == "binomial")

    def under(root: int, depth: int) -> Codes:
        found = search.under(root, top.limits._replace(max_conditions=depth), MAX_RULES)
        if len(found) > MAX_RULES:
            raise BudgetError("max_conditions", f"Too many descriptions tie for the top places. {REMEDY}")
        # Single conditions are offered together: one by one, the offers would cost more than the search.
        return found if depth == 1 else top.offer(found)

    # Short descriptions are cheap, and raise the floor before the long ones are tried.
    for depth in sorted({*range(1, min(limits.max_conditions, 4)), limits.max_conditions}):
        top.restart()
        left = search.each_root(partial(under, depth=depth))
        top.offer(np.concatenate([np.empty((0, HEAD + 1), np.int32), *filter(len, left)]))
    rules, counts = search.as_rules([top.rules])
    family = None if plan.table.links else lambda: blind_family(plan, runner)
    return MinedRules(rules.compact(), counts, family_size, family, columns={"quality": top.quality(top.rules)})


class _Top:
    """The best rules so far, and the limits that they imply. Ties go to the shorter rule, then the earlier columns."""

    def __init__(self, count: int, sample: PatientSet, limits: Limits, by_root: bool) -> None:
        self._count, self._sample, self._lock = count, sample, threading.Lock()
        self._least_events = limits.min_events
        self.limits = limits._replace(
            rates=sample.sizes[limits.targets] / sample.size, rows=sample.size, by_root=by_root, min_quality=1e-15
        )
        self.restart()

    def restart(self) -> None:
        self.rules = np.empty((0, HEAD + min(self.limits.max_conditions, LONGEST)), np.int32)

    def quality(self, rules: Codes) -> Floats:
        rows, covered = self._sample.size, rules[:, COVERED].astype(np.int64)
        wracc = (rules[:, EVENTS] * np.int64(rows) - covered * self._sample.sizes[rules[:, CLASS]]) / rows**2
        return np.asarray(wracc / np.sqrt(covered / rows) if self.limits.by_root else wracc)

    def offer(self, found: Codes) -> Codes:
        if len(found):
            with self._lock:
                rules = np.concatenate([self.rules, widened(found, self.rules.shape[1])])
                quality, lengths = self.quality(rules), (rules[:, HEAD:] >= 0).sum(axis=1)
                order = np.lexsort([rules[:, CLASS], *rules[:, : HEAD - 1 : -1].T, lengths, -quality])[: self._count]
                self.rules = rules[order]
                if len(order) == self._count and (bar := _ROUNDING * quality[order[-1]]) > self.limits.min_quality:
                    share = (bar / (1 - self.limits.rates)) ** (1 + self.limits.by_root)
                    events = np.maximum(np.ceil(share * self._sample.size).astype(np.int64), self._least_events)
                    self.limits = self.limits._replace(min_quality=float(bar), min_events=events)
        return found[:0]


def _with_links(plan: Plan, space: Space, runner: Runner) -> tuple[Space, int]:
    """Each way to describe one row of a linked table becomes a condition on the patient. Also the size of it all."""
    longest, conditions = min(plan.spec.max_conditions or 1, LONGEST), list(space.conditions)
    by_length = antecedents_by_length(plan.conditions_a_column(), longest)
    for name in plan.table.links:
        linked = plan.of_link(name)
        inner, own = Space.of(linked, runner), antecedents_by_length(linked.conditions_a_column(), longest)
        # A description needs at least as many rows as patients.
        rules = Search(inner, plan.floor, runner.quiet()).everything(Limits.plain([0], plan.floor, longest))[0]
        if len(conditions) + len(rules) > MAX_LINKED_CONDITIONS:
            raise BudgetError("links", f"The rows of {name!r} can be described in too many ways. {REMEDY}")
        descriptions = [(), *(tuple(rules.antecedent(rule)) for rule in range(len(rules)))]
        conditions += [Condition(name, "exists", description) for description in descriptions]
        own[1] += 1  # Having any row at all.
        by_length = combined(by_length, own)
    return replace(space, conditions=conditions), (sum(by_length) - 1) * len(plan.cohort.outcome.targets)
