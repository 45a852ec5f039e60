"""Association rules without an outcome: frequent item sets, each split every way into its two sides."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.apriori.constraints import RuleFilter
from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.run import REMEDY, Search
from cardiorules.miners.search.space import Space
from cardiorules.rules.candidates import LONGEST, MAX_RULES, antecedents_by_length
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.itemsets import ItemSets
from cardiorules.rules.subrules import fingerprints, keys_without_each
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Codes, Ints, Words, group_keys, positions_in
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


@dataclass(frozen=True)
class _FrequentSets:
    """Every item set that enough rows hold. All subsets of such a set are among them."""

    sets: Conjunctions
    sizes: Ints
    """How many rows hold each."""
    keys: Words
    """Their fingerprints. That of a difference of two sets is the difference of theirs."""
    smaller: Codes
    """Which set each becomes without each of its items."""


class _Splits(NamedTuple):
    """Rules, each as the positions of two frequent sets."""

    whole: Ints
    antecedent: Ints


def find_associations(plan: Plan, widest: int, rule_filter: RuleFilter, runner: Runner) -> MinedRules:
    """Find the rules of a job that has no outcome.

    Args:
        plan: The job.
        widest: The most items in a consequent.
        rule_filter: The job's constraints and thresholds.
        runner: The job's threads.
    """
    patients = plan.searched.mined
    frequent = _frequent_sets(plan, widest, rule_filter, runner)

    # Rows whose consequent is unknown leave the denominator, so with gaps the confidence is not known yet.
    has_gaps = any(map(patients.table.has_gaps, plan.predictors))
    min_confidence = plan.spec.min_confidence or 0.0
    splits = _splits(frequent, widest, 0.0 if has_gaps else min_confidence)
    splits = _with_fitting_antecedents(splits, frequent, plan)

    consequent_keys = frequent.keys[splits.whole] - frequent.keys[splits.antecedent]
    classes, firsts = group_keys(consequent_keys)
    consequents = [_consequent(frequent, splits, rule) for rule in firsts.tolist()]
    width = frequent.sets.lengths[splits.antecedent].max(initial=1)
    antecedents = frequent.sets.antecedents[:, :width].take(splits.antecedent, axis=0)
    rules = Conjunctions(frequent.sets.conditions, antecedents, classes).predicting(consequents, plan.table)

    if has_gaps:
        counts = rules.counts(patients, runner)
        confident = np.flatnonzero(counts.n11 / counts.covered >= min_confidence)
        rules = rules.take(confident)
        counts = counts.take(confident)
    else:
        sizes = frequent.sizes
        class_sizes = sizes[positions_in(frequent.keys, consequent_keys[firsts])]
        counts = Counts.of_margins(sizes[splits.whole], sizes[splits.antecedent], class_sizes[classes], patients.size)

    rules, counts = rule_filter.apply(rules, counts, consequents)
    itemsets = _itemsets(frequent, patients.size)
    return MinedRules(rules, counts, _family_size(plan, widest), consequents=consequents, itemsets=itemsets)


def _frequent_sets(plan: Plan, widest: int, rule_filter: RuleFilter, runner: Runner) -> _FrequentSets:
    space = Space.of(plan, runner).keeping(rule_filter.allows_anywhere)
    floor = max(plan.min_events, 1)
    sets, counts = Search(space, floor, runner).everything(Limits.plain([0], floor, plan.longest_rule + widest))

    keys = fingerprints(sets.antecedents, sets.classes)
    smaller_keys, places = keys_without_each(sets.antecedents, sets.classes)
    smaller = np.full(sets.antecedents.size, -1, np.int32)
    smaller[places] = positions_in(keys, smaller_keys)
    return _FrequentSets(sets, counts.n11, keys, smaller.reshape(sets.antecedents.shape))


def _splits(frequent: _FrequentSets, widest: int, min_confidence: float) -> _Splits:
    """Every confident way to move up to `widest` items of a set to the consequent."""
    sets = frequent.sets
    whole = antecedent = np.arange(len(sets))
    last_moved = np.full(len(sets), -1)
    room = MAX_RULES
    wholes = []
    antecedents = []
    for _ in range(widest):
        whole, antecedent, last_moved = _move_one_more(
            whole,
            antecedent,
            last_moved,
            sets.antecedents,
            sets.lengths,
            frequent.smaller,
            frequent.sizes,
            min_confidence,
            room,
        )
        room -= len(whole)
        if room < 0:
            raise BudgetError("min_support", f"More than {MAX_RULES:,} rules meet the thresholds. {REMEDY}")
        wholes.append(whole)
        antecedents.append(antecedent)
    return _Splits(np.concatenate(wholes), np.concatenate(antecedents))


@kernel
def _move_one_more(
    whole: Ints,
    antecedent: Ints,
    last_moved: Ints,
    items: Codes,
    lengths: Ints,
    smaller: Codes,
    sizes: Ints,
    min_confidence: float,
    most: int,
) -> tuple[Ints, Ints, Ints]:
    """Move a further item to each rule's consequent, later than the one moved last. Confidence can only fall.

    Returns the first three arguments for the new rules, of which it stops soon after `most`.
    """
    found = np.empty((3, min(len(whole) * items.shape[1], most + 1)), np.int64)
    count = 0
    for rule in range(len(whole)):
        left = antecedent[rule]
        if lengths[left] == 1:
            continue
        for position in range(lengths[left]):
            item = items[left, position]
            rest = smaller[left, position]
            if item > last_moved[rule] and sizes[whole[rule]] / sizes[rest] >= min_confidence and count <= most:
                found[0, count] = whole[rule]
                found[1, count] = rest
                found[2, count] = item
                count += 1
    return found[0, :count], found[1, :count], found[2, :count]


def _with_fitting_antecedents(splits: _Splits, frequent: _FrequentSets, plan: Plan) -> _Splits:
    fits = (frequent.sets.lengths <= plan.longest_rule) & (frequent.sizes >= (plan.spec.min_patients or 0))
    kept = fits[splits.antecedent]
    return splits if kept.all() else _Splits(splits.whole[kept], splits.antecedent[kept])


def _consequent(frequent: _FrequentSets, splits: _Splits, rule: int) -> tuple[Condition, ...]:
    antecedent = frequent.sets.antecedent(splits.antecedent[rule])
    return tuple(item for item in frequent.sets.antecedent(splits.whole[rule]) if item not in antecedent)


def _family_size(plan: Plan, widest: int) -> int:
    """How many ways there are to choose a set of conditions and split it, whatever the rows hold."""
    longest = plan.longest_rule
    sets_by_size = antecedents_by_length(plan.conditions_a_column(), min(longest + widest, LONGEST))
    rules = 0
    for size, sets in enumerate(sets_by_size):
        for moved in range(max(size - longest, 1), min(widest, size - 1) + 1):
            rules += sets * comb(size, moved)
    return rules


def _itemsets(frequent: _FrequentSets, rows: int) -> ItemSets:
    sizes = frequent.sizes
    largest_above = _largest_above(frequent.smaller, sizes)
    columns = {"count": sizes, "support": sizes / rows, "closed": largest_above < sizes, "maximal": largest_above == 0}
    return ItemSets(RuleTable(frequent.sets, [()], columns))


@kernel
def _largest_above(smaller: Codes, sizes: Ints) -> Ints:
    """The count of each set's commonest superset."""
    largest = np.zeros(len(sizes), np.int64)
    for superset in range(len(sizes)):
        for subset in smaller[superset]:
            if subset >= 0:
                largest[subset] = max(largest[subset], sizes[superset])
    return largest
