"""The table of baseline characteristics by outcome. It has no identifier, free text, minimum or maximum."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, TypedDict

import numpy as np
import polars as pl

from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.runtime.arrays import Array, Floats, Ints
from cardiorules.runtime.values import Value
from cardiorules.stats.columns import STAGE
from cardiorules.study.plan import Plan
from cardiorules.tables.rarity import FEWEST_SHARING, is_plain

MOST_COLUMNS = 40
MOST_CLASSES = 6
MOST_LEVELS = 10
FEWEST_FOR_QUARTILES = 20
_MOST_GRADES = 6
"""A column of whole numbers that span no more values than this is described level by level."""
_HEAD_ROWS = 5000
_SKEWED = 1.0
_FIRST_CONCEPTS = ("age", "sex")


class Group(TypedDict):
    label: int | None
    patients: int


class Spread(TypedDict):
    mean: float
    sd: float
    quartiles: list[float] | None


class Level(TypedDict):
    value: Value | None
    patients: list[int]
    difference: float | None


class Characteristic(TypedDict):
    column: str
    type: Literal["numbers", "levels", "items"]
    known: list[int]
    spreads: list[Spread | None]
    difference: float | None
    levels: list[Level]


class Baseline(TypedDict):
    groups: list[Group]
    columns: list[Characteristic]
    more_columns: int


def baseline_of(plan: Plan, rule_table: RuleTable) -> Baseline:
    """Describe all of a job's rows and, if they are few, each class. Gaps are as observed, never filled."""
    cohort = plan.cohort
    labels = np.flatnonzero(cohort.class_sizes).tolist()
    if not 1 < len(labels) <= MOST_CLASSES:
        labels = []
    labels.sort(key=lambda label: label != cohort.outcome.event)
    groups = [cohort.rows, *(np.flatnonzero(cohort.outcome.labels == label) for label in labels)]

    names = _in_order_of_interest(plan, rule_table)
    described = list(islice(_characteristics(plan, names, groups), MOST_COLUMNS))
    looked_at = names.index(described[-1]["column"]) + 1 if len(described) == MOST_COLUMNS else len(names)
    first = [binding.column for concept in _FIRST_CONCEPTS if (binding := plan.concepts.bindings.get(concept))]
    place = plan.table.position | {name: at - len(first) for at, name in enumerate(first)}
    described.sort(key=lambda one: place[one["column"]])
    return Baseline(
        groups=[Group(label=label, patients=len(rows)) for label, rows in zip([None, *labels], groups, strict=True)],
        columns=described,
        more_columns=len(names) - looked_at,
    )


def _in_order_of_interest(plan: Plan, rule_table: RuleTable) -> list[str]:
    """The columns that the job used. Of too many, those first that its options, concepts and findings name."""
    spec = plan.spec
    searched = plan.predictors if spec.algorithm.chooses_columns else ()
    leading = rule_table.rules
    if spec.algorithm.chooses_columns:
        leading = leading.take(np.flatnonzero(rule_table[STAGE] == SHORTLIST)).compact()
    concepts = [binding.column for binding in plan.concepts.bindings.values()]
    if spec.algorithm.chooses_columns:
        concepts = [name for name in concepts if name in plan.eligible]
    names = [*spec.adjust_for, spec.by, *concepts, *(condition.column for condition in leading.conditions), *searched]
    unwanted = {*plan.cohort.outcome.columns, *plan.table.risk_columns}
    return [name for name in dict.fromkeys(names) if name and name in plan.table.position and name not in unwanted]


def _characteristics(plan: Plan, names: Sequence[str], groups: Sequence[Ints]) -> Iterator[Characteristic]:
    """Each named column that may be shown, and that varies in the cohort."""
    table = plan.table
    for name in names:
        profile = table.profile(name)
        if profile.role != "predictor":
            continue
        if table.is_items(name):
            described = _items(plan, name, groups)
        elif plan.takes_levels(name) or _is_short_scale(table.numbers(name).values):
            described = _levels(plan, name, groups)
        else:
            described = _numbers(name, table.numbers(name).values, groups)
        is_constant = [level["patients"][0] for level in described["levels"]] == described["known"][:1]
        if described["known"][0] and not is_constant:
            yield described


def _is_short_scale(values: Floats) -> bool:
    head = values[:_HEAD_ROWS]
    if (head[~np.isnan(head)] % 1).any():
        return False
    return bool(np.nanmax(values) - np.nanmin(values) < _MOST_GRADES and not np.nansum(values % 1))


def _numbers(name: str, values: Floats, groups: Sequence[Ints]) -> Characteristic:
    by_group = [of_group[~np.isnan(of_group)] for of_group in (values[rows] for rows in groups)]
    is_skewed = _is_skewed(by_group[0])
    spreads = [_spread(known, is_skewed) for known in by_group]
    difference = None
    if len(spreads) == 3 and spreads[1] and spreads[2]:
        difference = _difference([(one["mean"], one["sd"] ** 2) for one in (spreads[1], spreads[2])])
    known = [len(of_group) for of_group in by_group]
    return Characteristic(column=name, type="numbers", known=known, spreads=spreads, difference=difference, levels=[])


def _is_skewed(values: Floats) -> bool:
    spaced = values[:: 1 + len(values) // _HEAD_ROWS]
    if len(spaced) < FEWEST_FOR_QUARTILES:
        return False
    # Scaled, so that the cube of a wild value does not overflow.
    scaled = spaced / (np.abs(spaced).max() or 1)
    centred = scaled - scaled.mean()
    return bool(abs(np.mean(centred**3)) > _SKEWED * centred.std() ** 3)


def _spread(values: Floats, with_quartiles: bool) -> Spread | None:
    if len(values) < FEWEST_SHARING:
        return None
    quartiles = None
    if with_quartiles and len(values) >= FEWEST_FOR_QUARTILES:
        quartiles = [float(f"{value:.4g}") for value in np.quantile(values, [0.25, 0.5, 0.75])]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(values.mean())
        sd = float(values.std(ddof=1))
    return Spread(mean=mean, sd=sd, quartiles=quartiles) if np.isfinite(sd) else None


def _levels(plan: Plan, name: str, groups: Sequence[Ints]) -> Characteristic:
    column = plan.table.categories(name)
    values = column.levels or ()
    # The first bin is for the gaps, whose code is -1.
    counts = np.array([np.bincount(column.values[rows] + np.int32(1), minlength=len(values) + 1) for rows in groups])
    counts = counts[:, 1:]
    known = counts.sum(axis=1)
    named = np.flatnonzero(counts[0]) if all(map(is_plain, values)) else np.sort(_commonest(counts[0]))
    levels = [_level(values[code], counts[:, code], known) for code in named.tolist()]
    rest = known - counts[:, named].sum(axis=1)
    if rest[0]:
        levels.append(_level(None, rest, known))
    return Characteristic(column=name, type="levels", known=known.tolist(), spreads=[], difference=None, levels=levels)


def _items(plan: Plan, name: str, groups: Sequence[Ints]) -> Characteristic:
    baskets = plan.table.series(name).cast(pl.List(pl.String))
    known = np.array([baskets.gather(rows).count() for rows in groups])
    tallies = [dict(baskets.gather(rows).list.unique().explode().value_counts(name="\0").rows()) for rows in groups]
    # Those that were set aside are not among the names.
    items = plan.table.items(name).names
    counts = np.array([[tally.get(item, 0) for item in items] for tally in tallies], np.int64)
    levels = [_level(items[code], counts[:, code], known) for code in _commonest(counts[0]).tolist()]
    return Characteristic(column=name, type="items", known=known.tolist(), spreads=[], difference=None, levels=levels)


def _commonest(counts: Array) -> Array:
    """The positions of the largest counts that are large enough to show, the largest first."""
    largest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return largest[counts[largest] >= FEWEST_SHARING]


def _level(value: Value | None, patients: Array, known: Array) -> Level:
    difference = None
    if len(known) == 3 and known.all():
        shares = (patients[1:] / known[1:]).tolist()
        difference = _difference([(share, share * (1 - share)) for share in shares])
    return Level(value=value, patients=patients.tolist(), difference=difference)


def _difference(moments: Sequence[tuple[float, float]]) -> float | None:
    """The standardised difference of two groups, from each one's mean and variance."""
    (first_mean, first_variance), (second_mean, second_variance) = moments
    pooled = math.sqrt((first_variance + second_variance) / 2)
    return (first_mean - second_mean) / pooled if pooled else None
