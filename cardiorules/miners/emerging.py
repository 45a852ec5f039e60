"""Emerging patterns: those much commoner in one class than in the others, and more so than any part of them."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from cardiorules.miners.apriori import blind_family
from cardiorules.miners.search.run import Search, limits_of, widened
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import FIRST_TO_QUALIFY, IMPROVING
from cardiorules.rules.candidates import search_space
from cardiorules.rules.counts import CELLS, Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.runner import Runner
from cardiorules.stats.measures import MEASURES
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    """A job that extends a rule set searches only for patterns with a new column."""
    earlier, sample = plan.earlier, plan.searched.mined
    space = _related_to_the_class(Space.of(plan, runner, plan.new_columns(plan.predictors)), plan, runner)
    old = list(earlier.rule_table.rules.conditions) if earlier is not None else []
    # A stable sort by column gives the order that a run from scratch has.
    joined = old + space.conditions
    order = np.argsort([plan.table.position[condition.column] for condition in joined], kind="stable")
    space = replace(space, conditions=[joined[at] for at in order.tolist()])
    rules, counts = _patterns(plan, Search(space, plan.floor, runner, first=order >= len(old)), runner)
    if earlier is not None:
        renumbered = np.append(np.argsort(order)[: len(old)], -1).astype(np.int32)
        kept, width = (
            earlier.rule_table.rules,
            max(rules.antecedents.shape[1], earlier.rule_table.rules.antecedents.shape[1]),
        )
        antecedents = np.concatenate([widened(renumbered[kept.antecedents], width), widened(rules.antecedents, width)])
        antecedents = np.sort(antecedents.view(np.uint32), axis=1).view(np.int32)
        rules = Conjunctions(rules.conditions, antecedents, np.concatenate([kept.classes, rules.classes]))
        names = (*CELLS, "best_subrule_confidence")
        counts = Counts(*(np.concatenate([earlier.rule_table.columns[name], getattr(counts, name)]) for name in names))
    # One order whichever way the rules were come by.
    order = np.lexsort([rules.classes, *rules.antecedents.T[::-1]])
    sizes = Counter(plan.conditions_a_column(plan.new_columns(plan.eligible)))
    sizes.update(dict(earlier.summary["streaming"]["conditions_a_column"]) if earlier is not None else {})
    assert counts.best_subrule_confidence is not None
    return MinedRules(
        rules.take(order),
        counts.take(order),
        search_space(sizes.elements(), plan.spec.max_conditions or 1) * len(plan.cohort.outcome.targets),
        lambda: blind_family(plan, runner),
        columns={"best_subrule_confidence": counts.best_subrule_confidence[order]},
        facts={
            "streaming": {
                "digest": sample.table.digest(plan.table.names),
                "conditions_a_column": sorted(map(list, sizes.items())),
            }
        },
    )


def _related_to_the_class(space: Space, plan: Plan, runner: Runner) -> Space:
    """Without the items whose chi-square against the classes is not significant at `item_alpha`."""
    sample, present = space.sample, space.sample.sizes > 0
    ones = np.bitwise_count(sample.bitsets(space.conditions, runner))
    held = np.add.reduceat(ones, sample.offsets[:-1][present], axis=1, dtype=np.int64)
    share, sizes = held.sum(axis=1, keepdims=True) / sample.size, sample.sizes[present]
    chi_square = ((held - share * sizes) ** 2 / np.maximum(share * (1 - share) * sizes, 1e-300)).sum(axis=1)
    kept = (chdtrc(len(sizes) - 1, chi_square) <= plan.spec.options["item_alpha"]) & (held.sum(axis=1) >= plan.floor)
    return Space(sample, [space.conditions[at] for at in np.flatnonzero(kept).tolist()])


def _patterns(plan: Plan, search: Search, runner: Runner) -> tuple[Conjunctions, Counts]:
    options, limits, sample = plan.spec.options, limits_of(plan), search.space.sample
    strong, growth = (
        options["patterns"] == "strong",
        np.inf if options["patterns"] == "jumping" else options["min_growth"],
    )
    # Within a class, growth rate rises with confidence, so the search can go by that. The exact test follows.
    sizes = sample.sizes[limits.targets]
    needed = (1 - 1e-12) / (1 + (sample.size - sizes) / (sizes * growth))
    minimal = strong and not plan.spec.min_confidence
    limits = limits._replace(
        min_confidence=np.maximum(limits.min_confidence, needed), mode=FIRST_TO_QUALIFY if minimal else IMPROVING
    )
    rules, counts = search.everything(limits)
    kept: Flags = MEASURES["growth_rate"].of(counts) >= growth
    if strong:
        kept &= counts.n11 * options["support_base"] ** rules.lengths.astype(np.float64) >= counts.events
    rules, counts = rules.take(np.flatnonzero(kept)), counts.take(kept)
    best = best_subrule_confidence(rules, counts, sample, runner.quiet())
    kept = counts.n11 / counts.covered > best
    if strong:
        kept &= best < needed[np.searchsorted(limits.targets, rules.classes)]
    return rules.take(np.flatnonzero(kept)), replace(counts.take(kept), best_subrule_confidence=best[kept])
