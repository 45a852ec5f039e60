"""Association rules without an outcome: frequent item sets, each split every way into its two sides."""

from math import comb

import numpy as np

from cardiorules.errors import BudgetError
from cardiorules.miners.filters import allowed, meeting_options
from cardiorules.miners.search.run import REMEDY, Search
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import Limits
from cardiorules.rules.candidates import LONGEST, MAX_RULES, antecedents_by_length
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


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    spec, sample = plan.spec, plan.searched.mined
    longest, widest = spec.max_conditions or 1, spec.options["max_consequents"]
    left, right = allowed(plan, "antecedent"), allowed(plan, "consequent")
    space, floor = (
        Space.of(plan, runner).keeping(lambda condition: left(condition) or right(condition)),
        max(plan.min_events, 1),
    )
    sets, counts = Search(space, floor, runner).everything(Limits.plain([0], floor, longest + widest))
    sizes, keys = counts.n11, fingerprints(sets.antecedents, sets.classes)
    smaller = _one_item_fewer(sets, keys)

    # Rows whose consequent is unknown leave the denominator, so with gaps the confidence is not known yet.
    gaps = any(map(sample.table.has_gaps, plan.predictors))
    min_confidence = spec.min_confidence or 0.0
    whole, antecedent = _splits(sets, sizes, smaller, widest, 0.0 if gaps else min_confidence)
    kept = ((sets.lengths <= longest) & (sizes >= (spec.min_patients or 0)))[antecedent]
    whole, antecedent = (whole, antecedent) if kept.all() else (whole[kept], antecedent[kept])

    consequent_keys = keys[whole] - keys[antecedent]
    classes, firsts = group_keys(consequent_keys)
    consequents = [
        tuple(condition for condition in sets.antecedent(both) if condition not in sets.antecedent(one))
        for both, one in zip(whole[firsts].tolist(), antecedent[firsts].tolist(), strict=True)
    ]
    rows = sets.antecedents[:, : sets.lengths[antecedent].max(initial=1)].take(antecedent, axis=0)
    rules = Conjunctions(sets.conditions, rows, classes).predicting(consequents, plan.table)
    if gaps:
        counts = rules.counts(sample, runner)
        confident = np.flatnonzero(counts.n11 / counts.covered >= min_confidence)
        rules, counts = rules.take(confident), counts.take(confident)
    else:
        events = sizes[positions_in(keys, consequent_keys[firsts])]
        counts = Counts.of_margins(sizes[whole], sizes[antecedent], events[classes], sample.size)
    rules, counts = meeting_options(plan, rules, counts, consequents)

    by_length = antecedents_by_length(plan.conditions_a_column(), min(longest + widest, LONGEST))
    family_size = sum(
        count * comb(length, size)
        for length, count in enumerate(by_length)
        for size in range(max(length - longest, 1), min(widest, length - 1) + 1)
    )
    return MinedRules(
        rules, counts, family_size, consequents=consequents, itemsets=_itemsets(sets, sizes, smaller, sample.size)
    )


def _splits(sets: Conjunctions, sizes: Ints, smaller: Codes, widest: int, min_confidence: float) -> tuple[Ints, Ints]:
    """Each rule as two sets: all its items, and its antecedent."""
    whole = antecedent = np.arange(len(sets))
    moved, room, splits = np.full(len(sets), -1), MAX_RULES, []
    for _ in range(widest):
        whole, antecedent, moved = _move_one_more(
            whole, antecedent, moved, sets.antecedents, sets.lengths, smaller, sizes, min_confidence, room
        )
        if (room := room - len(whole)) < 0:
            raise BudgetError("min_support", f"More than {MAX_RULES:,} rules meet the thresholds. {REMEDY}")
        splits.append((whole, antecedent))
    return np.concatenate([whole for whole, _ in splits]), np.concatenate([antecedent for _, antecedent in splits])


def _one_item_fewer(sets: Conjunctions, keys: Words) -> Codes:
    """Which set each set becomes without each of its items. All subsets of a frequent set are among the sets."""
    shorter_keys, places = keys_without_each(sets.antecedents, sets.classes)
    smaller = np.full(sets.antecedents.size, -1, np.int32)
    smaller[places] = positions_in(keys, shorter_keys)
    return smaller.reshape(sets.antecedents.shape)


@kernel
def _move_one_more(
    whole: Ints,
    antecedent: Ints,
    moved: Ints,
    items: Codes,
    lengths: Ints,
    smaller: Codes,
    sizes: Ints,
    min_confidence: float,
    most: int,
) -> tuple[Ints, Ints, Ints]:
    """Move a further item to the consequent, later than those `moved` already. Confidence can only fall."""
    found, count = np.empty((3, min(len(whole) * items.shape[1], most + 1)), np.int64), 0
    for rule in range(len(whole)):
        own = antecedent[rule]
        for position in range(lengths[own] if lengths[own] > 1 else 0):
            rest = smaller[own, position]
            if (
                items[own, position] > moved[rule]
                and sizes[whole[rule]] / sizes[rest] >= min_confidence
                and count <= most
            ):
                found[0, count], found[1, count], found[2, count] = whole[rule], rest, items[own, position]
                count += 1
    return found[0, :count], found[1, :count], found[2, :count]


def _itemsets(sets: Conjunctions, sizes: Ints, smaller: Codes, rows: int) -> ItemSets:
    largest_above = _largest_above(smaller, sizes)
    columns = {"count": sizes, "support": sizes / rows, "closed": largest_above < sizes, "maximal": largest_above == 0}
    return ItemSets(RuleTable(sets, [()], columns))


@kernel
def _largest_above(smaller: Codes, sizes: Ints) -> Ints:
    """The count of each set's commonest superset."""
    largest = np.zeros(len(sizes), np.int64)
    for larger in range(len(sizes)):
        for own in smaller[larger]:
            if own >= 0:
                largest[own] = max(largest[own], sizes[larger])
    return largest
