"""Apriori's `constraints` on what stands on each side of a rule, and its `thresholds` on any measure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from marshmallow import Schema, fields, post_load, validate

from cardiorules.errors import InputError, suggestion
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Json
from cardiorules.stats.measures import BY_ANY_NAME
from cardiorules.study.fields import AnyField, Number, about
from cardiorules.tables.items import Hierarchy, lineage
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class SideConstraint:
    """What may, may not and must stand on one side of a rule."""

    only: Sequence[str] = ()
    never: Sequence[str] = ()
    must: Sequence[str] = ()

    def to_json(self) -> Json:
        return {kind: list(names) for kind, names in vars(self).items() if names}

    def in_the_spelling_of(self, table: Table, field: str) -> "SideConstraint":
        """With each entry as the table spells it. `field` is this side's place in the request, for errors."""
        spelt = {
            kind: [_find_entry(table, name, f"{field}.{kind}") for name in names] for kind, names in vars(self).items()
        }
        return SideConstraint(**spelt)


@dataclass(frozen=True)
class Constraints:
    """The job option `constraints`."""

    antecedent: SideConstraint = SideConstraint()
    consequent: SideConstraint = SideConstraint()

    def to_json(self) -> Json:
        sides = {"antecedent": self.antecedent.to_json(), "consequent": self.consequent.to_json()}
        return {name: side for name, side in sides.items() if side}

    def in_the_spelling_of(self, table: Table) -> "Constraints":
        """With each entry as the table spells it."""
        return Constraints(
            self.antecedent.in_the_spelling_of(table, "constraints.antecedent"),
            self.consequent.in_the_spelling_of(table, "constraints.consequent"),
        )


class SideConstraintSchema(Schema):
    """Each entry is an item, a column, or a category written as `column = value`. An item covers those below it."""

    only = fields.List(fields.String(), **about("Nothing else may stand on this side."))  # type: ignore[assignment]
    never = fields.List(fields.String(), **about("None of these may stand on this side."))
    must = fields.List(fields.String(), **about("Each of these must stand on this side."))


class ConstraintsSchema(Schema):
    antecedent = fields.Nested(SideConstraintSchema, **about("For a rule's left side."))
    consequent = fields.Nested(SideConstraintSchema, **about("For its right side."))

    @post_load
    def _build(self, data: Json, **_: Any) -> Constraints:
        return Constraints(**{name: SideConstraint(**side) for name, side in data.items()})


def thresholds_field() -> AnyField:
    """A field for bounds such as `min_lift`, on any measure of the four counts."""
    measures = [name for name, measure in BY_ANY_NAME.items() if not measure.needs_subrules]
    bounds = [f"{end}_{name}" for name in measures for end in ("min", "max")]
    known = validate.OneOf(bounds, error="Write min_ or max_ and a measure of the four counts, as in min_lift.")
    return fields.Dict(
        fields.String(validate=known), Number(), **about('`apriori`: bounds on any measures, as in {"min_lift": 2}.')
    )


def _find_entry(table: Table, wanted: str, field: str) -> str:
    """An item, a column, or a category written as `column = value`, as the table spells it."""
    items = [item for name in table.names if table.is_items(name) for item in table.all_items(name).names]
    if wanted in items or wanted in table.position:
        return wanted

    name, equals, value = wanted.partition(" = ")
    if not equals:
        if items and wanted.casefold() not in map(str.casefold, table.names):
            choices = suggestion(wanted, [*items, *table.names])
            raise InputError(field, f"There is no item or column {wanted!r}. {choices}")
        return table.find(name, field)

    name = table.find(name, field)
    code = None if table.is_items(name) else table.categories(name).code_of(value)
    if code is None:
        raise InputError(field, f"{name!r} has no value {value!r}.")
    levels = table.categories(name).levels or ()
    return f"{name} = {levels[code]}"


@dataclass(frozen=True)
class RuleFilter:
    """Applies a job's constraints and thresholds to conditions and to whole rules."""

    constraints: Constraints
    thresholds: Mapping[str, float]
    hierarchy: Hierarchy

    def allows_in_antecedent(self, condition: Condition) -> bool:
        """Whether the condition may stand on the left."""
        return self._allows(self.constraints.antecedent, condition)

    def allows_anywhere(self, condition: Condition) -> bool:
        """Whether the condition may stand on either side."""
        return self.allows_in_antecedent(condition) or self._allows(self.constraints.consequent, condition)

    def apply(
        self, rules: Conjunctions, counts: Counts, consequents: Sequence[Sequence[Condition]]
    ) -> tuple[Conjunctions, Counts]:
        """The rules that pass, with their counts. `consequents` are what the rules' classes stand for."""
        if not self.constraints.to_json() and not self.thresholds:
            return rules, counts

        kept = ~_has_condition(rules, lambda condition: not self.allows_in_antecedent(condition))
        for entry in self.constraints.antecedent.must:
            kept &= _has_condition(rules, partial(self._is_meant_by, entry))

        class_fits = np.array([self._fits_as_consequent(side) for side in consequents], np.bool_)
        kept &= class_fits[rules.classes]

        for key, bound in self.thresholds.items():
            end, _, measure = key.partition("_")
            values = BY_ANY_NAME[measure].of(counts)
            kept &= values >= bound if end == "min" else values <= bound
        return rules.take(np.flatnonzero(kept)), counts.take(kept)

    def _fits_as_consequent(self, side: Sequence[Condition]) -> bool:
        constraint = self.constraints.consequent
        named = {name for condition in side for name in self._names_of(condition)}
        return named.issuperset(constraint.must) and all(self._allows(constraint, condition) for condition in side)

    def _allows(self, constraint: SideConstraint, condition: Condition) -> bool:
        if not constraint.only and not constraint.never:
            return True
        names = self._names_of(condition)
        if names.intersection(constraint.never):
            return False
        return not constraint.only or not names.isdisjoint(constraint.only)

    def _is_meant_by(self, entry: str, condition: Condition) -> bool:
        return entry in self._names_of(condition)

    def _names_of(self, condition: Condition) -> set[str]:
        """Every entry by which a constraint may mean this condition."""
        names = {condition.column, condition.text}
        if condition.op == "contains":
            names.update(lineage(str(condition.value), self.hierarchy))
        return names


def _has_condition(rules: Conjunctions, wanted: Callable[[Condition], bool]) -> Flags:
    # The last entry is for the padding, -1.
    is_wanted = np.array([*map(wanted, rules.conditions), False])
    return np.asarray(is_wanted[rules.antecedents].any(axis=1))
