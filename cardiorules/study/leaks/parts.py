"""The items of baskets, and the parts of linked tables, whose values give the outcome away.

Each is judged as a column would be that says, by patient, whether the patient has it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array, Flags, Ints
from cardiorules.runtime.values import Value
from cardiorules.study.leaks.by_values import Pattern, flag_patterns, pattern_of
from cardiorules.study.leaks.sample import Sample
from cardiorules.tables.column import Column
from cardiorules.tables.items import lineage
from cardiorules.tables.table import Link


def part_name(column: str, value: Value) -> str:
    """How `set_aside` and `include` spell one item of a basket, or one level of a linked column: `codes=death`."""
    return f"{column}={value}"


def names_in(condition: Condition) -> set[str]:
    """Every name under which something that a condition uses could be set aside."""
    if condition.op == "exists":
        return {condition.column}.union(*map(names_in, condition.value))
    values = condition.values if condition.op in ("contains", "=", "in") else ()
    return {condition.column, *(part_name(condition.column, value) for value in values)}


def leaking_items(sample: Sample, name: str) -> dict[str, Pattern]:
    """By `part_name`: how each of the leaking items of the basket column `name` gives the outcome away."""
    table = sample.table
    items = table.items(name)
    is_known = Condition.known(name).rows_in(table) if table.has_unknowns(name) else None
    patterns = _patterns_of_pairs(sample, items.names, items.column.values, items.rows, is_known)
    restating = {item for item, pattern in patterns.items() if pattern is Pattern.RESTATES}
    # Each kind of death is a part of `death`, however few patients have it.
    for item in items.names if restating and table.hierarchy else ():
        if item not in patterns and restating.intersection(lineage(item, table.hierarchy)):
            patterns[item] = Pattern.NESTED
    return {part_name(name, item): pattern for item, pattern in patterns.items()}


def leaking_in_link(sample: Sample, name: str, columns: Sequence[str]) -> Iterator[tuple[str, Pattern]]:
    """What leaks of the linked table `name`: the whole of it, or some of its `columns`, or some of their levels."""
    link = sample.table.links[name]
    pattern = _pattern_of_having(sample, name, link.owners)
    if pattern:
        yield name, pattern
        return
    for column_name in columns:
        column = link.table.column(column_name)
        owners = link.owners[column.known]
        pattern = _pattern_of_having(sample, column_name, owners)
        if not pattern and column.levels is None and _extremes_restate(sample, column, link):
            pattern = Pattern.RESTATES
        if pattern:
            yield column_name, pattern
            continue
        # Numbers too, as they may be codes that the job mines level by level.
        coded = link.table.categories(column_name)
        levels = [str(level) for level in coded.levels or ()]
        pairs = np.unique((coded.values[coded.known].astype(np.int64) << 32) | owners)
        patterns = _patterns_of_pairs(sample, levels, pairs >> 32, pairs & (2**32 - 1))
        is_cut = column.levels is None and len(levels) > 2
        if is_cut and Pattern.RESTATES in patterns.values():
            # A cut could single the value out, so the whole column must go.
            yield column_name, Pattern.RESTATES
        else:
            yield from ((part_name(column_name, level), pattern) for level, pattern in patterns.items())


def _pattern_of_having(sample: Sample, name: str, owners: Array) -> Pattern | None:
    """How being one of the `owners` gives the outcome away, if it does."""
    rows = np.unique(owners).astype(np.int64)
    return _patterns_of_pairs(sample, [name], np.zeros_like(rows), rows).get(name)


def _extremes_restate(sample: Sample, column: Column, link: Link) -> bool:
    """Whether the outcome can be read off each patient's highest value of a linked column, or off the lowest."""
    for extreme in (np.fmax, np.fmin):
        values = np.full(sample.table.rows, np.nan)
        extreme.at(values, link.owners, column.values)
        tally = sample.tally(column.with_values(values[sample.rows]))
        if pattern_of(column.name, tally, sample) is Pattern.RESTATES:
            return True
    return False


def _patterns_of_pairs(
    sample: Sample, names: Sequence[str], codes: Ints, rows: Ints, is_known: Flags | None = None
) -> dict[str, Pattern]:
    """The leaks among `names`, given each distinct pair of a name's position, in `codes`, and a table row with it."""
    classes = len(sample.shares)
    labels = np.full(sample.table.rows, -1)
    labels[sample.rows] = sample.labels
    if is_known is not None:
        labels[~is_known] = -1
    pair_labels = labels[rows]
    cells = (codes * classes + pair_labels)[pair_labels >= 0]
    having = np.bincount(cells, minlength=len(names) * classes).reshape(len(names), classes)
    sizes = np.bincount(labels[labels >= 0], minlength=classes)
    return flag_patterns(names, having, sizes, sample)
