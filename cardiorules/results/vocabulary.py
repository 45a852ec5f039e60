"""What a rule set keeps of its table's columns, so that single patients can be matched after the table is gone."""

from dataclasses import replace

import numpy as np

from cardiorules.predict.classifiers.predictor import Predictor
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.resolving import resolve_conditions
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.stats.columns import STAGE
from cardiorules.study.plan import Plan
from cardiorules.tables.risk import stated_assumptions
from cardiorules.tables.sketch import sketch_of


def vocabulary_of(plan: Plan, rule_table: RuleTable, tree: TreeView | None, classifier: Predictor | None) -> Vocabulary:
    """The vocabulary of a job. Only a column that its rules, tree, classifier or concepts read keeps its levels."""
    table = plan.table
    used = {condition.column for condition in rule_table.rules.conditions}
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
    return Vocabulary(
        levels={name: table.categories(name).levels if name in with_levels else None for name in table.names},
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
        labels={
            name: label for name, label in table.labels.items() if name in used or name == plan.cohort.outcome.column
        },
        sketches={name: sketch_of(table, name) for name in _columns_to_sketch(plan, rule_table)},
    )


def _columns_to_sketch(plan: Plan, rule_table: RuleTable) -> list[str]:
    """Those of the findings, the outcome and `where`."""
    findings = rule_table.rules.take(np.flatnonzero(rule_table[STAGE] == SHORTLIST)).compact()
    predicted = [condition for label in set(findings.classes.tolist()) for condition in rule_table.consequents[label]]
    selecting = resolve_conditions(plan.spec.where, plan.table, "where")
    wanted = {condition.column for condition in [*findings.conditions, *predicted, *selecting]}
    wanted.update(plan.cohort.outcome.columns)
    return [name for name in plan.table.names if name in wanted and not plan.table.is_items(name)]
