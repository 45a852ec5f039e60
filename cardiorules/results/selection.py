"""Filtering and ordering a rule table by anything that a rule carries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.results.pareto import pareto_front
from cardiorules.rules.table import STAGES, RuleTable
from cardiorules.runtime.arrays import Array, Flags, Floats, Ints
from cardiorules.runtime.values import loose_key
from cardiorules.stats.measures import BY_ANY_NAME, MEASURES, Measure, find_measure

_RULES_A_SLICE = 32_768


def _stored(name: str) -> Callable[[RuleTable], Array]:
    return lambda table: table.columns[name] if name in table.columns else np.full(len(table), np.nan)


def _held_out_confidence(table: RuleTable) -> Array:
    held = table.holdout_counts
    return MEASURES["confidence"].of(held) if held else np.full(len(table), np.nan)


OTHER_KEYS: dict[str, tuple[Callable[[RuleTable], Array], str]] = {
    "p_value": (lambda table: np.exp(table.columns["log_p"]), "lower"),
    "log10_p": (lambda table: table.columns["log_p"] / np.log(10), "lower"),
    "p_adjusted": (_stored("p_adjusted"), "lower"),
    "conditions": (lambda table: table.rules.lengths, "lower"),
    "patients": (lambda table: table.counts.covered, "higher"),
    "quality": (_stored("quality"), "higher"),
    "list_position": (_stored("list_position"), "lower"),
    "mean_risk": (_stored("mean_risk"), "higher"),
    "odds_ratio_given_score": (_stored("odds_ratio_given_score"), "higher"),
    "holdout_confidence": (_held_out_confidence, "higher"),
}
"""What can be sorted and filtered on beside the measures, and which way is better."""


@dataclass(frozen=True)
class Selection:
    stage: str | None = None
    column: Sequence[str] = ()
    outcome: str | None = None
    kept_by_measure_tree: bool | None = None
    least: Mapping[str, float] = field(default_factory=dict)
    most: Mapping[str, float] = field(default_factory=dict)
    pareto: Sequence[str] = ()
    sort: str | None = None


def select(
    table: RuleTable, selection: Selection, columns: Sequence[str], first: int | None = None
) -> tuple[Ints, int]:
    """The positions of the `first` chosen rules, in order, and how many are chosen. `columns` are those mined."""
    kept = table.columns["stage"] >= STAGES.index(selection.stage or STAGES[0])
    for name in selection.column:
        kept &= _mentioning(table, name, columns)
    if selection.outcome is not None:
        kept &= _predicting(table, selection.outcome)
    if selection.kept_by_measure_tree is not None:
        if "kept_by_measure_tree" not in table.columns:
            raise InputError("kept_by_measure_tree", "This rule set has no measure tree. Its `warnings` say why.")
        kept &= table.columns["kept_by_measure_tree"] == selection.kept_by_measure_tree
    for name in {*selection.least, *selection.most}:
        values = values_of(table, name, name)
        kept &= (values >= selection.least.get(name, -np.inf)) & (values <= selection.most.get(name, np.inf))
    rules = np.flatnonzero(kept)
    if selection.pareto:
        merits = np.column_stack([_merit(table, name)[rules] for name in selection.pareto])
        rules = rules[pareto_front(merits, table.rules.classes[rules])]
    if selection.sort is None:
        return rules[:first], len(rules)
    name = selection.sort.removeprefix("-")
    keys = values_of(table, "log10_p" if name == "p_value" else name, "sort")
    keys = keys if len(rules) == len(keys) else keys[rules]
    return rules[_smallest(-keys if selection.sort.startswith("-") else keys, first)], len(rules)


def values_of(table: RuleTable, name: str, field: str) -> Floats:
    if name in OTHER_KEYS:
        return OTHER_KEYS[name][0](table).astype(np.float64, copy=False)
    measure, values = _measure(name, field), np.empty(len(table))
    # In slices that stay in the cache, except where the measure gains from seeing all repeated counts at once.
    size = len(table) if measure.is_costly else _RULES_A_SLICE
    for start in range(0, len(table), max(size, 1)):
        values[start : start + size] = measure.of(table.take(slice(start, start + size)).counts)
    return values


def _measure(name: str, field: str) -> Measure:
    if name not in BY_ANY_NAME and name != "specificity":
        raise InputError(field, f"Rules have no {name!r}. {suggestion(name, [*MEASURES, *OTHER_KEYS])}")
    return find_measure(name, field)


def _merit(table: RuleTable, signed: str) -> Floats:
    """Higher is better. A minus sign turns the measure's own direction round."""
    name = signed.removeprefix("-")
    direction = OTHER_KEYS[name][1] if name in OTHER_KEYS else _measure(name, "pareto").direction
    values = values_of(table, "log10_p" if name == "p_value" else name, "pareto")
    return np.where(np.isnan(values), -np.inf, -values if (direction == "lower") != (name != signed) else values)


def _smallest(keys: Floats, count: int | None) -> Ints:
    """Ties keep the table's order, and undefined values come last."""
    if count is None or count >= len(keys):
        return np.argsort(keys, kind="stable")
    last = np.sort(keys)[count - 1]
    before, tied = (~np.isnan(keys), np.isnan(keys)) if np.isnan(last) else (keys < last, keys == last)
    ahead = np.flatnonzero(before)
    return np.concatenate([ahead[np.argsort(keys[ahead], kind="stable")], np.flatnonzero(tied)[: count - len(ahead)]])


def _mentioning(table: RuleTable, name: str, columns: Sequence[str]) -> Flags:
    # An item of a basket is asked for by its own name.
    names = [
        condition.value if condition.op == "contains" else condition.column for condition in table.rules.conditions
    ]
    known = {*columns, *names}
    wanted = {name} if name in known else {column for column in known if column.casefold() == name.casefold()}
    if not wanted:
        raise InputError("column", f"No column {name!r} was mined. {suggestion(name, sorted(known))}")
    mentions = np.array(
        [*(own in wanted or c.column in wanted for own, c in zip(names, table.rules.conditions, strict=True)), False]
    )
    return np.asarray(np.logical_or.reduce([mentions[column] for column in table.rules.antecedents.T]))


def _predicting(table: RuleTable, wanted: str) -> Flags:
    values = [
        side[0].value if len(side) == 1 and side[0].op in ("=", "contains") else None for side in table.consequents
    ]
    matches = [
        value is not None and not isinstance(value, tuple) and loose_key(value) == loose_key(wanted) for value in values
    ]
    if not any(matches):
        raise InputError(
            "outcome", f"The outcome has no such value. It has {listed(v for v in values if v is not None)}."
        )
    return np.array(matches)[table.rules.classes]
