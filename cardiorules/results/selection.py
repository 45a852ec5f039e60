"""Filtering and ordering a rule table by anything that a rule carries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.results.pareto import pareto_front
from cardiorules.rules.column import RuleColumn
from cardiorules.rules.conditions import Condition
from cardiorules.rules.table import SHORTLIST, STAGES, RuleTable
from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.runtime.values import Value, loose_key
from cardiorules.stats.columns import KEPT_BY_MEASURE_TREE, STAGE
from cardiorules.stats.measures import BY_ANY_NAME, MEASURES, Measure, find_measure
from cardiorules.stats.sections import all_columns
from cardiorules.stats.significance import Ranked
from cardiorules.stats.study_columns import FINDING_RANK

_RULES_A_SLICE = 32_768


@dataclass(frozen=True)
class Selection:
    """The filters and the order that a request for rules asks for."""

    stage: str | None = None
    column: Sequence[str] = ()
    outcome: str | None = None
    kept_by_measure_tree: bool | None = None
    least: Mapping[str, float] = field(default_factory=dict)
    most: Mapping[str, float] = field(default_factory=dict)
    pareto: Sequence[str] = ()
    sort: str | None = None
    """A name, with a minus sign before it for the highest first."""


def sortable_names() -> list[str]:
    """Every measure and column by which rules can be sorted and filtered."""
    return [*MEASURES, *(name for name, column in all_columns().items() if column.direction)]


def best_first(rule_table: RuleTable, ranked: Ranked) -> RuleTable:
    """The order in which rules are stored: by stage, then p-value or a finding's rank, then length, then discovery."""
    # The four keys are packed into one integer, which sorts fastest.
    keys = (SHORTLIST - rule_table[STAGE]).astype(np.int64) << 60
    rank = ranked.rank
    if FINDING_RANK in rule_table:
        is_finding = rule_table[STAGE] == SHORTLIST
        rank = rank.copy()
        rank[is_finding] = rule_table[FINDING_RANK][is_finding]
    keys |= rank << 34
    keys |= np.minimum(rule_table.rules.lengths, 255) << 26
    keys |= np.arange(len(rule_table))
    keys.sort()
    return rule_table.take(keys & (2**26 - 1))


def select(
    rule_table: RuleTable, selection: Selection, mined_columns: Sequence[str], first: int | None = None
) -> tuple[Ints, int]:
    """The positions of the chosen rules, in order, and how many are chosen in all.

    Args:
        rule_table: The rules.
        selection: What to choose.
        mined_columns: The columns that the job mined. A filter may name one that no rule uses.
        first: How many positions are wanted. By default, all.
    """
    positions = np.flatnonzero(_passing(rule_table, selection, mined_columns))
    if selection.pareto:
        merits = np.column_stack([_merit(rule_table, name)[positions] for name in selection.pareto])
        positions = positions[pareto_front(merits, rule_table.rules.classes[positions])]
    if selection.sort is None:
        return positions[:first], len(positions)

    keys = _sort_keys(rule_table, _find(selection.sort.removeprefix("-"), "sort"))
    if len(positions) < len(keys):
        keys = keys[positions]
    if selection.sort.startswith("-"):
        keys = -keys
    return positions[_smallest(keys, first)], len(positions)


def _passing(rule_table: RuleTable, selection: Selection, mined_columns: Sequence[str]) -> Flags:
    kept = rule_table[STAGE] >= STAGES.index(selection.stage or STAGES[0])
    for name in selection.column:
        kept &= _mentioning(rule_table, name, mined_columns)
    if selection.outcome is not None:
        kept &= _predicting(rule_table, selection.outcome)
    if selection.kept_by_measure_tree is not None:
        if KEPT_BY_MEASURE_TREE not in rule_table:
            raise InputError("kept_by_measure_tree", "This rule set has no measure tree. Its `warnings` say why.")
        kept &= rule_table[KEPT_BY_MEASURE_TREE] == selection.kept_by_measure_tree
    for name in {*selection.least, *selection.most}:
        values = _values(rule_table, _find(name, name))
        kept &= (values >= selection.least.get(name, -np.inf)) & (values <= selection.most.get(name, np.inf))
    return kept


def _find(name: str, field: str) -> Measure | RuleColumn:
    if name in all_columns() and all_columns()[name].direction:
        return all_columns()[name]
    # `find_measure` has a message of its own for the ambiguous name.
    if name in BY_ANY_NAME or name == "specificity":
        return find_measure(name, field)
    raise InputError(field, f"Rules have no {name!r}. {suggestion(name, sortable_names())}")


def _values(rule_table: RuleTable, figure: Measure | RuleColumn) -> Floats:
    if isinstance(figure, RuleColumn):
        arrays = rule_table.get(figure)
        return arrays[0].astype(np.float64, copy=False) if arrays else np.full(len(rule_table), np.nan)

    # In slices that stay in the cache, except where the measure gains from seeing all repeated counts at once.
    size = max(len(rule_table), 1) if figure.is_costly else _RULES_A_SLICE
    values = np.empty(len(rule_table))
    for start in range(0, len(rule_table), size):
        part = slice(start, start + size)
        values[part] = figure.of(rule_table.take(part).counts)
    return values


def _sort_keys(rule_table: RuleTable, figure: Measure | RuleColumn) -> Floats:
    if isinstance(figure, RuleColumn) and figure.sorts_as:
        figure = figure.sorts_as
    return _values(rule_table, figure)


def _merit(rule_table: RuleTable, signed_name: str) -> Floats:
    """A figure turned so that higher is better. A minus sign before its name turns its own direction round."""
    figure = _find(signed_name.removeprefix("-"), "pareto")
    values = _sort_keys(rule_table, figure)
    if (figure.direction == "lower") != signed_name.startswith("-"):
        values = -values
    return np.where(np.isnan(values), -np.inf, values)


def _smallest(keys: Floats, count: int | None) -> Ints:
    """The positions of the `count` smallest keys, in order. Ties keep their order, and NaN comes last."""
    if count is None or count >= len(keys):
        return np.argsort(keys, kind="stable")
    # Sorting values is much quicker than sorting positions, so only the few that are wanted get the latter.
    last = np.sort(keys)[count - 1]
    is_tied = np.isnan(keys) if np.isnan(last) else keys == last
    ahead = np.flatnonzero(~is_tied if np.isnan(last) else keys < last)
    ahead = ahead[np.argsort(keys[ahead], kind="stable")]
    return np.concatenate([ahead, np.flatnonzero(is_tied)[: count - len(ahead)]])


def _mentioning(rule_table: RuleTable, name: str, mined_columns: Sequence[str]) -> Flags:
    conditions = rule_table.rules.conditions
    known = {*mined_columns, *map(_asked_for_as, conditions)}
    wanted = {name} if name in known else {column for column in known if column.casefold() == name.casefold()}
    if not wanted:
        raise InputError("column", f"No column {name!r} was mined. {suggestion(name, sorted(known))}")
    mentions = [condition.column in wanted or _asked_for_as(condition) in wanted for condition in conditions]
    # The last entry is for the padding, -1.
    lookup = np.array([*mentions, False])
    return np.asarray(np.logical_or.reduce([lookup[column] for column in rule_table.rules.antecedents.T]))


def _asked_for_as(condition: Condition) -> str:
    """An item of a basket is asked for by its own name, and any other condition by its column's."""
    return str(condition.value) if condition.op == "contains" else condition.column


def _predicting(rule_table: RuleTable, wanted: str) -> Flags:
    value_of_class: dict[int, Value] = {
        label: side[0].value
        for label, side in enumerate(rule_table.consequents)
        if len(side) == 1 and side[0].op in ("=", "contains")
    }
    labels = [label for label, value in value_of_class.items() if loose_key(value) == loose_key(wanted)]
    if not labels:
        raise InputError("outcome", f"The outcome has no such value. It has {listed(value_of_class.values())}.")
    return np.isin(rule_table.rules.classes, labels)
