"""Apriori class rules: every antecedent that meets the thresholds, found depth first on bitsets."""

from dataclasses import replace

import numpy as np

from cardiorules.arrays import Codes, tally
from cardiorules.errors import BudgetError
from cardiorules.miners.apriori.search import LONGEST, search_under
from cardiorules.miners.found import Found
from cardiorules.plan import Plan
from cardiorules.rules.candidates import MAX_RULES, MAX_WORK, search_space
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.work import Work

_HEAD = [(0, np.int32), (1, np.int64), (2, np.int64)]
_MAX_BITSET_BYTES = 2 * 2**30
_REMEDY = "Raise `min_patients` or `min_support`, lower `max_conditions`, or `include` fewer columns."


def find_rules(plan: Plan, work: Work) -> Found:
    spec, sample, targets = plan.spec, plan.cohort.mined, plan.cohort.outcome.targets
    floor = max(spec.min_patients or 1, plan.min_events)
    max_conditions = min(spec.max_conditions or 1, max(len(plan.predictors), 1))
    by_column = work.quiet().map(lambda name: _candidates(plan, name, floor), plan.predictors)
    conditions = [condition for _, kept in by_column for condition in kept]
    if len(conditions) * sample.everyone.nbytes > _MAX_BITSET_BYTES:
        raise BudgetError("min_patients", f"{len(conditions):,} conditions are too many for this many rows. {_REMEDY}")
    columns = np.repeat(np.arange(len(by_column), dtype=np.int32), [len(kept) for _, kept in by_column])
    found = _search(plan, work, conditions, columns, floor, max_conditions)
    classes, events, covered = (np.concatenate([part[:, at] for part in found], dtype=kind) for at, kind in _HEAD)
    rules = Conjunctions(conditions, np.concatenate([part[:, len(_HEAD) :] for part in found]), classes)
    if not spec.steered:
        return Found(rules, events, covered, rules, len(rules))
    blind = replace(plan, spec=replace(spec, min_patients=floor, min_support=None, min_confidence=None))
    space = search_space([count for count, _ in by_column], max_conditions) * len(targets)
    return Found(rules, events, covered, rules, space, lambda: find_rules(blind, work.quiet()).rules)


def _candidates(plan: Plan, name: str, floor: int) -> tuple[int, list[Condition]]:
    """How many conditions the column has, and those worth a bitset."""
    conditions = plan.conditions_on(name)
    if len(conditions) <= 16 or conditions[0].compares_numbers:
        return len(conditions), conditions
    sizes = tally(plan.table.categories(name).values[plan.cohort.mined.rows].astype(np.int32), len(conditions))
    return len(conditions), [conditions[level] for level in np.flatnonzero(sizes >= floor)]


def _search(
    plan: Plan, work: Work, conditions: list[Condition], columns: Codes, floor: int, longest: int
) -> list[Codes]:
    """In parts, a row a rule: class, events, covered, then the antecedent."""
    sample = plan.cohort.mined
    bits = sample.bitsets(conditions, work)
    # Rarest first: the most work then happens on the fewest rows.
    sizes = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    order = np.argsort(sizes, kind="stable").astype(np.int32)[np.count_nonzero(sizes < floor) :]
    targets = np.array(plan.cohort.outcome.targets, np.int64)
    thresholds = floor, plan.min_events, plan.spec.min_confidence or 0.0, longest
    spent: list[tuple[int, int]] = []
    left = [max(MAX_RULES, len(conditions) * len(targets)), MAX_WORK]
    budget = tuple(left)

    def under(root: int) -> Codes:
        found, effort = search_under(order[root:], bits, sample.offsets, columns, targets, *thresholds, *left)
        spent.append((len(found), effort))
        left[:] = left[0] - len(found), left[1] - effort
        _check_budget(*left)
        return found

    parts = work.map(under, range(len(order)))
    # Threads may miss each other's spending above, so the verdict rests on the totals.
    _check_budget(budget[0] - sum(rules for rules, _ in spent), budget[1] - sum(effort for _, effort in spent))
    return [np.empty((0, len(_HEAD) + min(longest, LONGEST)), np.int32), *parts]


def _check_budget(rules_left: int, work_left: int) -> None:
    if rules_left < 0:
        raise BudgetError("min_patients", f"More than {MAX_RULES:,} rules meet the thresholds. {_REMEDY}")
    if work_left < 0:
        raise BudgetError("min_patients", f"The search has too many combinations to try. {_REMEDY}")
