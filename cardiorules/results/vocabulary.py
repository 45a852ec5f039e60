"""What a rule set keeps of its table's columns, so that single patients can be matched after the table is gone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from cardiorules.predict.classifiers.predictor import Predictor
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.conditions import COMPOSITES, Condition
from cardiorules.rules.resolving import resolve_conditions
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.values import Value
from cardiorules.stats.columns import STAGE
from cardiorules.study.plan import Plan
from cardiorules.tables.mapping import Binding
from cardiorules.tables.rarity import is_plain, shared_values
from cardiorules.tables.risk import stated_assumptions
from cardiorules.tables.sketch import Sketch, sketch_of
from cardiorules.tables.table import Table

_LARGEST_STEP = 100


def vocabulary_of(plan: Plan, rule_table: RuleTable, tree: TreeView | None, classifier: Predictor | None) -> Vocabulary:
    """The vocabulary of a job. Only a column that its rules, tree, classifier or concepts read keeps its levels."""
    table = plan.table
    rules = rule_table.rules
    used = {condition.column for condition in rules.conditions}
    if classifier:
        used |= {condition.column for condition in classifier.conditions}
    if tree:
        used |= {feature.name for feature in tree.tree.features}

    bindings = []
    for binding in plan.concepts.bindings.values():
        bindings += [replace(binding, also=()), *binding.also]

    baskets = [name for name in table.names if table.is_items(name)]
    with_levels = {name for name in used & table.position.keys() if name not in baskets and plan.takes_levels(name)}
    with_levels |= {binding.column for binding in bindings if not binding.unit}
    ordered = [name for name in table.names if name in table.ordered and (name in used or table.profile(name).levels)]
    with_levels |= set(ordered)
    assumed = {*plan.concepts.constants, *plan.concepts.derived}

    conditions = [*replace(rules, sides=None).compact().conditions, *(classifier.conditions if classifier else ())]
    conditions += [condition for side in rule_table.consequents for condition in side]
    named = named_values(conditions, tree.tree if tree else None, bindings)
    levels: dict[str, Sequence[Value] | None] = dict.fromkeys(table.names)
    for name in with_levels:
        seen = table.categories(name).levels or ()
        levels[name] = seen if name in ordered else kept_levels(table, name, seen, named[name])
    return Vocabulary(
        levels=levels,
        numeric=[name for name in table.names if table.is_numeric(name)],
        baskets=baskets,
        hierarchy=dict(plan.spec.hierarchy),
        linked={name: list(link.table.names) for name, link in table.links.items()},
        bindings=bindings,
        risk_model=plan.spec.risk_model,
        risk_years=plan.spec.risk_years,
        risk_bands=plan.spec.risk_bands,
        added_columns=sorted(table.risk_columns),
        withheld=[*plan.concepts.withheld, *(name for name in table.names if name.casefold() in assumed)],
        derived={concept: derivation.sources for concept, derivation in plan.concepts.derived.items()},
        parts=plan.concepts.used_parts,
        risk_assumptions=stated_assumptions(plan.concepts, plan.risk_model),
        ordered=ordered,
        labels=table.labels,
        units=table.units,
        sketches={name: _sketch(table, name, named[name]) for name in _columns_to_sketch(plan, rule_table)},
    )


def _sketch(table: Table, name: str, named: Collection[Value]) -> Sketch:
    sketch = sketch_of(table, name)
    if sketch.levels is None or name in table.ordered:
        return sketch
    # A small number is a step of a scale, however few reached it.
    steps = [level for level in sketch.levels if not isinstance(level, str) and abs(level) < _LARGEST_STEP]
    return replace(sketch, levels=kept_levels(table, name, sketch.levels, {*named, *steps}))


def _columns_to_sketch(plan: Plan, rule_table: RuleTable) -> list[str]:
    """Those of the findings, the outcome and `where`."""
    findings = rule_table.rules.take(np.flatnonzero(rule_table[STAGE] == SHORTLIST)).compact()
    predicted = [condition for label in set(findings.classes.tolist()) for condition in rule_table.consequents[label]]
    selecting = resolve_conditions(plan.spec.where, plan.table, "where")
    wanted = {condition.column for condition in [*findings.conditions, *predicted, *selecting]}
    wanted.update(plan.cohort.outcome.columns)
    return [name for name in plan.table.names if name in wanted and not plan.table.is_items(name)]


def named_values(
    conditions: Iterable[Condition], tree: Tree | None, bindings: Iterable[Binding]
) -> defaultdict[str, set[Value]]:
    """By column, the values that some conditions, a tree's branches or the bindings of concepts name."""
    named: defaultdict[str, set[Value]] = defaultdict(set)
    for condition in conditions:
        for part in condition.value if condition.op in COMPOSITES else [condition]:
            named[part.column].update(part.values)
    for feature in tree.tested_features if tree else ():
        named[feature.name].update(feature.levels or ())
    for binding in bindings:
        named[binding.column].update(binding.true, binding.false)
    return named


def kept_levels(table: Table, name: str, levels: Sequence[Value], named: Collection[Value]) -> tuple[Value, ...]:
    """The levels that a rule set keeps of a column. A record with any other is unknown there, and never "no".

    Args:
        table: The table of patients.
        name: The column.
        levels: All of its levels.
        named: Those that the rule set needs. Of the others, the rare ones are dropped.
    """
    doubtful = {level for level in levels if level not in named and not is_plain(level)}
    if doubtful:
        doubtful -= shared_values(table, name)
    return tuple(level for level in levels if level not in doubtful)
