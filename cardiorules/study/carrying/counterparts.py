"""Which column of a new table stands for one of the first table's, and in what unit or coding."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from cardiorules.clinical.concepts import FLAGS, QUANTITIES
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.rules.resolving import find_level
from cardiorules.runtime.values import Json, Value, loose_key
from cardiorules.study.carrying.column_map import ColumnMap, MappedColumn
from cardiorules.study.carrying.likeness import Meanings, other_scale, other_scale_by_rules, same_levels
from cardiorules.study.plan import EarlierJob
from cardiorules.tables.column import Column
from cardiorules.tables.mapping import Binding, ConceptChoices, map_concepts
from cardiorules.tables.naming import name_key
from cardiorules.tables.sketch import Sketch, known_numbers, sketch_of
from cardiorules.tables.table import Table


class NotCarriedError(Exception):
    """Something of the first job has no safe equivalent in the new table. The message has the cause and the remedy."""


@dataclass(frozen=True)
class Counterpart:
    """The new table's column for one of the first table's."""

    first: str
    column: str
    by: Literal["concept", "name", "column_map"]
    factor: float = 1.0
    """A first value times this is in the new column's unit."""
    meanings: Meanings | None = None
    """For categories. A first level that is left out has no known equivalent."""
    unknown_levels: Sequence[Value] = ()
    """The new column's levels that mean none of the first one's."""

    def to_json(self) -> Json:
        """The counterpart as a rule set's summary shows it."""
        values = {str(level): list(own) for level, own in self.meanings.items()} if self.meanings else None
        return {"first": self.first, "new": self.column, "by": self.by, "factor": self.factor, "values": values}


class Counterparts:
    """Finds counterparts: by the caller's `column_map`, else by concept, else by name.

    Args:
        first: The first job.
        table: The new table.
        choices: The job's `concepts`.
        column_map: What the caller says.
    """

    def __init__(self, first: EarlierJob, table: Table, choices: ConceptChoices, column_map: ColumnMap) -> None:
        self.first = first
        self.table = table
        self._choices = choices
        self._concepts = map_concepts(table, choices)
        self._first_bindings = {binding.column: binding for binding in first.bindings}
        self._found: dict[str, Counterpart] = {}
        self._mapped = {self.first_column(name): entry for name, entry in column_map.items()}
        # A fault in the map is the request's, so it must not pass for a finding that cannot be tested.
        self._stated = {name: self._as_stated(name, entry) for name, entry in self._mapped.items() if entry}

    def on(self, table: Table) -> Self:
        """The same counterparts in the table as planning has left it, with its links and without impossible values."""
        planned = copy.copy(self)
        planned.table = table
        return planned

    def column_for(self, name: str) -> str:
        """The new column for the first table's `name`, whatever its scale or coding. Raises `NotCarriedError`."""
        if name in self._mapped:
            entry = self._mapped[name]
            if entry is None:
                raise NotCarriedError(f"`column_map` says that this dataset has no {name!r}.")
            column = self.table.find(entry.column, f"column_map.{name}")
        else:
            binding = self._binding_for(name)
            column = binding.column if binding else self._of_the_same_name(name)
        if self.table.profile(column).role == "empty":
            raise NotCarriedError(f"{column!r} has no values in this dataset.")
        return column

    def of(self, name: str) -> Counterpart:
        """The counterpart of the first table's column `name`. Raises `NotCarriedError`."""
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Counterpart:
        column = self.column_for(name)
        if stated := self._stated.get(name):
            return stated
        binding = self._binding_for(name)
        if binding and binding.column == column:
            return self._by_concept(self._first_bindings[name], binding)

        by: Literal["name", "column_map"] = "column_map" if name in self._mapped else "name"
        levels = self.sketch(name).levels
        if self.table.is_items(column):
            return Counterpart(name, column, by)
        if levels is not None:
            return Counterpart(name, column, by, meanings=self._same_levels(name, levels, column))
        if name in self.first.numeric_columns:
            self._check_scale(name, column)
        return Counterpart(name, column, by)

    def sketch(self, name: str) -> Sketch:
        """What is known of the first table's column."""
        sketch = self.first.sketches.get(name, Sketch())
        levels = self.first.levels.get(name)
        return sketch if levels is None else replace(sketch, levels=levels)

    def first_column(self, wanted: str) -> str:
        """The exact name of the first table's column that a request means."""
        names = list(self.first.levels)
        alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        if wanted not in names and len(alike) != 1:
            raise InputError("column_map", f"The first dataset had no column {wanted!r}. {suggestion(wanted, names)}")
        return wanted if wanted in names else alike[0]

    def _as_stated(self, name: str, entry: MappedColumn) -> Counterpart | None:
        """The counterpart of an entry that gives its own scale or coding. None for one that only names a column."""
        field = f"column_map.{name}"
        column = self.table.find(entry.column, field)
        if entry.factor is not None:
            if not self.table.is_numeric(column) or name not in self.first.numeric_columns:
                raise InputError(f"{field}.factor", "Both columns must hold numbers. For categories, give `values`.")
            return Counterpart(name, column, "column_map", entry.factor)
        if entry.values is None:
            return None

        first_levels = tuple(self.sketch(name).levels or map(loose_key, entry.values))
        first_column = Column(name, np.empty(0), first_levels)
        meanings: Meanings = {}
        for stated, own in entry.values.items():
            code = first_column.code_of(stated)
            if code is None:
                raise InputError(f"{field}.values", f"{name!r} had no value {stated!r}. It had {listed(first_levels)}.")
            values = own if isinstance(own, list) else [own]
            meanings[first_levels[code]] = tuple(
                find_level(one, self.table, column, f"{field}.values") for one in values
            )
        # Where only some first levels are mapped, the other new ones are taken to be the rest.
        unknown = self._levels_beyond(meanings, column) if len(meanings) == len(first_levels) > 1 else ()
        return Counterpart(name, column, "column_map", meanings=meanings, unknown_levels=unknown)

    def _binding_for(self, name: str) -> Binding | None:
        """The new table's binding of the concept that the first table's column held."""
        first = self._first_bindings.get(name)
        # Two columns of prior disease need not be of one disease: a stroke is no infarction.
        if first is None or (first.concept in FLAGS and FLAGS[first.concept].spans_columns):
            return None
        binding = self._concepts.bindings.get(first.concept)
        # A table may hold a concept twice, as `fbs` and `glucose`. The namesake is then the likelier one.
        has_namesake = binding and binding.column != name and name in self.table.position
        if has_namesake and first.concept not in self._choices:
            with suppress(InputError):
                return map_concepts(self.table, {first.concept: name}).bindings[first.concept]
        return binding

    def _of_the_same_name(self, name: str) -> str:
        if name in self.table.position:
            return name
        alike = [column for column in self.table.names if name_key(column) == name_key(name)]
        if len(alike) == 1:
            return alike[0]
        first = self._first_bindings.get(name)
        if first and first.concept in self._concepts.unresolved:
            raise NotCarriedError(self._concepts.unresolved[first.concept])
        example = json.dumps({name: "its name here"}, ensure_ascii=False)
        raise NotCarriedError(f'This dataset has no column for {name!r}. If it has, send "column_map": {example}.')

    def _by_concept(self, first: Binding, new: Binding) -> Counterpart:
        if first.unit and new.unit:
            units = QUANTITIES[first.concept].units
            return Counterpart(first.column, new.column, "concept", units[first.unit].factor / units[new.unit].factor)

        levels = self.sketch(first.column).levels or [*first.true, *first.false]
        own = self.table.categories(new.column).levels or ()
        if {*first.true} == {*new.true} and {*first.false} == {*new.false}:
            # With one coding, `former` can be told from `never`.
            same: Meanings = {level: tuple(one for one in own if one == level) for level in levels}
            unknown = [level for level in own if level not in levels]
            return Counterpart(first.column, new.column, "concept", meanings=same, unknown_levels=unknown)
        meanings: Meanings = dict.fromkeys(first.true, tuple(new.true)) | dict.fromkeys(first.false, tuple(new.false))
        unknown = [level for level in own if level not in (*new.true, *new.false)]
        return Counterpart(first.column, new.column, "concept", meanings=meanings, unknown_levels=unknown)

    def _levels_beyond(self, meanings: Meanings, column: str) -> list[Value]:
        understood = {level for own in meanings.values() for level in own}
        return [level for level in self.table.categories(column).levels or () if level not in understood]

    def _same_levels(self, name: str, levels: Sequence[Value], column: str) -> Meanings:
        meanings = same_levels(levels, self.table.categories(column))
        if meanings is not None:
            return meanings
        own = sketch_of(self.table, column).levels
        has = f"has {listed(own)}" if own else "has many others"
        remedy = ask_for_values(name, column, levels)
        raise NotCarriedError(f"{name!r} had the values {listed(levels)}, and {column!r} {has}. {remedy}")

    def _check_scale(self, name: str, column: str) -> None:
        if not self.table.is_numeric(column):
            raise NotCarriedError(f"{name!r} held numbers, and {column!r} does not. {ask_for_values(name, column, [])}")
        values = known_numbers(self.table, column)
        sketch = self.sketch(name)
        unit = self.table.profile(column).unit
        sign: str | None
        if sketch.unit and unit and loose_key(sketch.unit) != loose_key(unit):
            sign = f"that was {sketch.unit}, and this is {unit}"
        elif sketch.percentiles:
            sign = other_scale(sketch.percentiles, values)
        else:
            sign = other_scale_by_rules(self.first.rule_table, name, values)
        if sign:
            example = json.dumps({name: {"column": column, "factor": 1}}, ensure_ascii=False)
            raise NotCarriedError(
                f"{column!r} may not be in the first dataset's unit: {sign}. "
                f'Send "column_map": {example}, with the factor that turns a first value into this unit.'
            )


def ask_for_values(name: str, column: str, levels: Sequence[Value]) -> str:
    """A sentence that asks for the coding of the first column `name`, with these `levels`, in the new `column`."""
    values = dict.fromkeys(map(str, levels[:5] or ["a first value"]), "...")
    example = json.dumps({name: {"column": column, "values": values}}, ensure_ascii=False)
    return f'Say which mean the same, as in "column_map": {example}.'
