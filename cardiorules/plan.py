"""A job checked against its table. All that can be refused before the search is refused here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiorules.cohort import Cohort, Outcome, choose_rows, class_outcome
from cardiorules.errors import InputError, listed
from cardiorules.risk.cohort import choose_model
from cardiorules.risk.models import Model
from cardiorules.rules.candidates import affordable_length, choose_cuts, cut_conditions
from cardiorules.rules.conditions import Condition, resolve_conditions
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.significance import check_family_size
from cardiorules.spec import GREEDY, Spec
from cardiorules.tables.column import Column
from cardiorules.tables.concepts import QUANTITIES
from cardiorules.tables.mapping import Concepts, map_concepts
from cardiorules.tables.notices import Notice, left_out_notice
from cardiorules.tables.table import Table

_DEFAULT_PATIENTS = 20
_QUARTILES = 3


@dataclass(frozen=True)
class Plan:
    table: Table
    spec: Spec
    """With every default filled in."""
    cohort: Cohort
    predictors: Sequence[str]
    concepts: Concepts
    risk_model: Model | None
    given: Conjunctions | None
    warnings: Sequence[Notice]

    def column(self, name: str) -> Column:
        return self.table.categories(name) if name in self.spec.categorical else self.table.column(name)

    def conditions_on(self, name: str) -> list[Condition]:
        """The conditions that an exhaustive search may use. Cuts come from the mined rows alone."""
        if self.takes_levels(name):
            return [Condition(name, "=", level) for level in self.table.categories(name).levels or ()]
        cuts = self.spec.cuts.get(name)
        if cuts is None:
            cuts = choose_cuts(self.table.numbers(name).values[self.cohort.mined.rows], self._clinical_cuts(name))
        return cut_conditions(name, cuts, self.spec.binning)

    @property
    def min_events(self) -> int:
        """The fewest events that reach `min_support`. The product 0.07 x 100 exceeds 7; the quotient 7 / 100 is exact."""
        support, rows = self.spec.min_support or 0, self.cohort.mined_size
        return next(count for count in range(max(int(support * rows) - 1, 0), rows + 1) if count / rows >= support)

    def most_conditions_on(self, name: str) -> int:
        """At least as many as can cover `min_patients` rows, known without reading the column where possible."""
        if not self.takes_levels(name):
            cuts = len(self.spec.cuts.get(name, range(_QUARTILES)))
            return 2 * cuts if self.spec.binning == "thresholds" else cuts + 1
        levels = self.table.profile(name).distinct or len(self.table.categories(name).levels or ())
        return min(levels, self.cohort.mined_size // max(self.spec.min_patients or 1, self.min_events))

    def takes_levels(self, name: str) -> bool:
        if name in self.spec.categorical or not self.table.is_numeric(name):
            return True
        return name not in self.spec.cuts and self.table.profile(name).distinct is not None

    def _clinical_cuts(self, name: str) -> Sequence[float]:
        for binding in self.concepts.bindings.values():
            if binding.column == name and binding.unit:
                return QUANTITIES[binding.concept].units[binding.unit].cuts
        return ()


def make_plan(table: Table, spec: Spec) -> Plan:
    spec = _in_the_tables_spelling(table, spec)
    cohort = _cohort(table, spec)
    predictors, warnings = ([], []) if spec.algorithm == "given" else _predictors(table, spec, cohort.outcome.column)
    concepts = map_concepts(table, spec.concepts)
    model = choose_model(table, concepts, cohort.outcome.labels >= 0, spec.risk_model)
    if model:
        model.check_years(spec.risk_years, "risk_years")
    given = None
    if spec.algorithm == "given":
        given = given_rules(table, spec.options["rules"], cohort.outcome, "rules.{}.".format)
        check_family_size(spec.options["family_size"], len(given))
    spec = replace(spec, risk_model=model.id if model else None, measure_tree=_measure_tree(spec, cohort, model))
    plan = Plan(table, spec, cohort, predictors, concepts, model, given, warnings)
    return _with_search_defaults(plan) if spec.searches_candidates else plan


def _in_the_tables_spelling(table: Table, spec: Spec) -> Spec:
    def names(field: str, wanted: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(table.find(name, field) for name in wanted))

    categorical = names("categorical", spec.categorical)
    cuts = {table.find(name, "cuts"): cuts for name, cuts in spec.cuts.items()}
    for name in cuts:
        if name in categorical or not table.is_numeric(name):
            raise InputError("cuts", f"{name!r} holds categories, so it cannot be cut.")
    outcome = spec.outcome or _outcome_of_rules(spec.options["rules"])
    return replace(
        spec,
        outcome=outcome | {"column": table.find(outcome["column"], "outcome.column")},
        include=names("include", spec.include) if isinstance(spec.include, list) else spec.include,
        exclude=names("exclude", spec.exclude),
        categorical=categorical,
        cuts=cuts,
        one_row_per=None if spec.one_row_per is None else table.find(spec.one_row_per, "one_row_per"),
    )


def _outcome_of_rules(rules: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    if any("consequent" not in rule for rule in rules):
        raise InputError("outcome", "Give every rule a consequent, or name the outcome's column and value.")
    first = rules[0]["consequent"][0]
    one_class = first["op"] == "=" and all(rule["consequent"] == [first] for rule in rules)
    return {
        "column": first["column"],
        "value": first["value"] if one_class and not isinstance(first["value"], list) else None,
    }


def _cohort(table: Table, spec: Spec) -> Cohort:
    assert spec.outcome is not None
    name = spec.outcome["column"]
    where = resolve_conditions(spec.where, table, "where")
    used, left_out = choose_rows(table, where, spec.one_row_per, table.series(name).is_not_null().to_numpy())
    cohort = Cohort(table, class_outcome(table, name, spec.outcome["value"], used), left_out, spec.holdout, spec.seed)
    if spec.holdout and not cohort.held_sizes.any():
        raise InputError("holdout", "There are too few rows to hold any out. Raise `holdout`, or set it to 0.")
    return cohort


def _predictors(table: Table, spec: Spec, outcome: str) -> tuple[list[str], list[Notice]]:
    unwanted = {outcome, *spec.exclude}
    wanted = set(spec.include if isinstance(spec.include, list) else table.names)
    names = [name for name in table.names if name in wanted and name not in unwanted]
    notices = {} if spec.include else {name: left_out_notice(table.profile(name)) for name in names}
    names = [name for name in names if not notices.get(name)]
    return names, [notice for notice in notices.values() if notice]


def given_rules(
    table: Table, given: Sequence[Mapping[str, Any]], outcome: Outcome, prefix: Callable[[int], str]
) -> Conjunctions:
    """The distinct rules among those sent. `prefix` says where each stands in the request."""
    allowed = {outcome.consequents[label]: label for label in outcome.targets}
    rules = {}
    for position, rule in enumerate(given):
        field, label = prefix(position), outcome.event
        if "consequent" in rule:
            label = allowed.get(resolve_conditions(rule["consequent"], table, f"{field}consequent"))
        if label is None:
            choices = listed(side[0].text for side in allowed)
            raise InputError(f"{field}consequent", f"A rule of this job must predict one of {choices}.")
        antecedent = resolve_conditions(rule["antecedent"], table, f"{field}antecedent")
        if any(condition.column == outcome.column for condition in antecedent):
            raise InputError(f"{field}antecedent", "The outcome cannot be one of its own conditions.")
        rules[antecedent, label] = None
    return Conjunctions.of([antecedent for antecedent, _ in rules], [label for _, label in rules], table)


def _measure_tree(spec: Spec, cohort: Cohort, model: Model | None) -> dict[str, Any]:
    judged = spec.holdout > 0 or spec.algorithm not in GREEDY
    label, keep = spec.measure_tree["label"] or ("significant" if judged else "class"), spec.measure_tree["keep"]
    bands = model.bands(spec.risk_years, spec.risk_bands) if model else None
    if label == "significant" and not judged:
        raise InputError("measure_tree.label", f"Without a holdout, `{spec.algorithm}` rules have no significance.")
    if label == "risk_band" and bands is None:
        raise InputError("measure_tree.label", "No risk model with bands applies to this table.")
    choices = {"significant": (False, True), "risk_band": bands.names if bands else (), "class": cohort.outcome.names}
    if keep is None:
        return spec.measure_tree | {"label": label, "keep": None if label == "class" else choices[label][-1]}
    code = Column(label, np.empty(0), tuple(choices[label])).code_of(keep)
    if code is None:
        raise InputError("measure_tree.keep", f"Choose from {listed(choices[label])}.")
    return spec.measure_tree | {"label": label, "keep": choices[label][code]}


def _with_search_defaults(plan: Plan) -> Plan:
    spec, cohort = plan.spec, plan.cohort
    if spec.min_patients is None:
        floor = 1 if spec.min_support is not None else max(_DEFAULT_PATIENTS, -(-cohort.mined_size // 100))
        plan = replace(plan, spec=replace(spec, min_patients=floor))
    if spec.max_conditions is not None:
        return plan
    sizes = [plan.most_conditions_on(name) for name in plan.predictors]
    length = affordable_length(sizes, cohort.mined_size, len(cohort.outcome.names), len(cohort.outcome.targets))
    message = f"The table is wide, so `max_conditions` is {length}. For longer rules, `include` fewer columns."
    warnings = [*plan.warnings, Notice("shorter-rules", message)] if length < 3 else plan.warnings
    return replace(plan, spec=replace(plan.spec, max_conditions=length), warnings=warnings)
