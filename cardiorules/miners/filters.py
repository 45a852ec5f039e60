"""A job's thresholds and constraints, applied to rules that a search has found."""

from collections.abc import Callable, Sequence

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.stats.measures import BY_ANY_NAME
from cardiorules.study.plan import Plan
from cardiorules.tables.items import lineage


def passing(plan: Plan, counts: Counts, lengths: Ints) -> Ints:
    """Which rules meet the thresholds that every algorithm has."""
    spec = plan.spec
    kept = (counts.n11 >= plan.min_events) & (counts.covered >= (spec.min_patients or 0))
    if spec.min_confidence:
        kept &= counts.n11 / np.maximum(counts.covered, 1) >= spec.min_confidence
    if spec.max_conditions:
        kept &= lengths <= spec.max_conditions
    return np.flatnonzero(kept)


def allowed(plan: Plan, side: str) -> Callable[[Condition], bool]:
    constraint = plan.spec.options["constraints"].get(side, {})
    only, never = set(constraint.get("only", ())), set(constraint.get("never", ()))
    if not only and not never:
        return lambda _condition: True
    return lambda condition: not (names := _names(plan, condition)) & never and (not only or bool(names & only))


def _names(plan: Plan, condition: Condition) -> set[str]:
    """All by which a constraint may mean this condition."""
    ancestry = lineage(str(condition.value), plan.table.hierarchy) if condition.op == "contains" else ()
    return {condition.column, condition.text, *ancestry}


def meeting_options(
    plan: Plan, rules: Conjunctions, counts: Counts, consequents: Sequence[Sequence[Condition]] | None = None
) -> tuple[Conjunctions, Counts]:
    """The rules that meet Apriori's `constraints` and `thresholds`."""
    constraints, thresholds = plan.spec.options["constraints"], plan.spec.options["thresholds"]
    if not constraints and not thresholds:
        return rules, counts

    def holding(wanted: Callable[[Condition], bool]) -> Flags:
        return np.asarray(np.array([*map(wanted, rules.conditions), False])[rules.antecedents].any(axis=1))

    in_antecedent, in_consequent = allowed(plan, "antecedent"), allowed(plan, "consequent")
    kept = ~holding(lambda condition: not in_antecedent(condition))
    for name in constraints.get("antecedent", {}).get("must", ()):
        kept &= holding(lambda condition, name=name: name in _names(plan, condition))  # type: ignore[misc]
    must = set(constraints.get("consequent", {}).get("must", ()))
    sides = plan.cohort.outcome.consequents if consequents is None else consequents
    fitting = [all(map(in_consequent, side)) and must <= {n for c in side for n in _names(plan, c)} for side in sides]
    kept &= np.array(fitting, np.bool_)[rules.classes]
    for key, bound in thresholds.items():
        values = BY_ANY_NAME[key[4:]].of(counts)
        kept &= values >= bound if key.startswith("min_") else values <= bound
    return rules.take(np.flatnonzero(kept)), counts.take(kept)
