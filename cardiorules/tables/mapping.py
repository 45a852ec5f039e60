"""Which column holds which concept."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Required, TypedDict

import numpy as np

from cardiorules.clinical.concept_types import Flag, Quantity
from cardiorules.clinical.concepts import COLUMN_CONCEPTS, CONCEPTS, FLAGS, QUANTITIES
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.coding import UNIT_SUFFIX, stated_coding, unit_of, usual_coding
from cardiorules.tables.naming import name_key
from cardiorules.tables.profile import Profile
from cardiorules.tables.table import Table


class ColumnChoice(TypedDict, total=False):
    """A caller's mapping of one concept: its column, with a quantity's unit or the values for a flag's two labels."""

    column: Required[str]
    unit: str
    yes: Value | list[Value]
    no: Value | list[Value]
    male: Value | list[Value]
    female: Value | list[Value]
    black: Value | list[Value]
    other: Value | list[Value]
    also: list["ColumnChoice"]
    """Further columns, for a flag that spans several."""


ConceptChoices = Mapping[str, str | ColumnChoice | None]
"""A job's `concepts`: from a concept to its column's name, to a full mapping, or to None, which turns it off."""


@dataclass(frozen=True)
class Binding:
    """The column that holds a concept, with a quantity's unit or the values that make a flag true and false."""

    concept: str
    column: str
    unit: str | None = None
    true: tuple[Value, ...] = ()
    false: tuple[Value, ...] = ()
    also: tuple["Binding", ...] = ()
    """Further columns of the same flag: it holds when any of them does."""

    def to_json(self) -> Json:
        """The binding as the `ColumnChoice` that would give it."""
        if self.unit:
            return {"column": self.column, "unit": self.unit}
        choice: Json = {"column": self.column}
        for label, values in zip(FLAGS[self.concept].labels, (self.true, self.false), strict=True):
            choice[label] = values[0] if len(values) == 1 else list(values)
        if self.also:
            choice["also"] = [other.to_json() for other in self.also]
        return choice

    @property
    def columns(self) -> list[str]:
        """The names of all the columns that it reads."""
        return [self.column, *(other.column for other in self.also)]

    def read(self, table: Table) -> Floats:
        """The concept in each row of the table: a quantity in its standard unit, a flag as 0 or 1, NaN if unknown."""
        if self.unit:
            factor = QUANTITIES[self.concept].units[self.unit].factor
            return table.numbers(self.column).values * factor
        column = table.categories(self.column)
        meanings = [self._meaning(level) for level in column.levels or ()]
        # A missing cell has the code -1, which picks the last entry.
        flags: Floats = np.array([*meanings, np.nan])[column.values]
        for other in self.also:
            flags = np.fmax(flags, other.read(table))
        return flags

    def _meaning(self, level: Value) -> float:
        if level in self.true:
            return 1.0
        return 0.0 if level in self.false else np.nan


@dataclass(frozen=True)
class Concepts:
    """The concepts of one table."""

    bindings: dict[str, Binding] = field(default_factory=dict)
    unresolved: dict[str, str] = field(default_factory=dict)
    """Concepts that a column's name suggests but its values do not settle, each with a message on what to send."""

    def to_json(self) -> Json:
        """The bindings, as a job's `concepts` would give them."""
        return {concept: binding.to_json() for concept, binding in self.bindings.items()}


def map_concepts(table: Table, given: ConceptChoices | None = None) -> Concepts:
    """Find the columns that hold concepts.

    Args:
        table: The table of patients.
        given: The caller's mappings. The other concepts are recognised by the columns' names and values.

    Raises:
        InputError: One of the caller's mappings does not fit the table.
    """
    given = given or {}
    concepts = Concepts()
    for name, choice in given.items():
        if name not in COLUMN_CONCEPTS:
            raise InputError("concepts", f"There is no concept {name!r}. {suggestion(name, CONCEPTS)}")
        if choice is not None:
            concepts.bindings[name] = _bind(table, COLUMN_CONCEPTS[name], choice)

    free_columns = _free_columns_by_key(table, concepts)
    for name, concept in COLUMN_CONCEPTS.items():
        if name not in given:
            candidates = [column for key in concept.column_names for column in free_columns.get(key, [])]
            _recognise(table, concept, candidates, concepts)
    return concepts


def _free_columns_by_key(table: Table, concepts: Concepts) -> dict[str, list[str]]:
    """The columns that are not bound yet, under their names as `column_names` would spell them."""
    taken = {column for binding in concepts.bindings.values() for column in binding.columns}
    by_key: dict[str, list[str]] = {}
    for name in table.names:
        if name not in taken:
            key = UNIT_SUFFIX.sub("", name_key(name))
            by_key.setdefault(key, []).append(name)
    return by_key


def _recognise(table: Table, concept: Quantity | Flag, candidates: list[str], concepts: Concepts) -> None:
    """Add the first candidate column that fits to `concepts`, or all that fit where the concept spans columns."""
    bindings = []
    problems = []
    for column in candidates:
        if _could_hold(table.profile(column), concept):
            try:
                bindings.append(_bind(table, concept, column))
            except InputError as error:
                problems.append(error.message)
    spans_columns = isinstance(concept, Flag) and concept.spans_columns
    if bindings:
        first, *others = bindings
        concepts.bindings[concept.name] = replace(first, also=tuple(others)) if spans_columns else first
    if problems and (spans_columns or not bindings):
        concepts.unresolved[concept.name] = problems[0]


def _could_hold(profile: Profile, concept: Quantity | Flag) -> bool:
    if profile.role == "empty":
        return False
    if isinstance(concept, Flag):
        return True
    # A name such as `fbs` or `HDL` may hold a flag or a grade instead of the measurement.
    return profile.type == "numeric" and (profile.min, profile.max) != (0, 1)


def _bind(table: Table, concept: Quantity | Flag, choice: str | ColumnChoice) -> Binding:
    where = f"concepts.{concept.name}"
    options: dict[str, Any] = {"column": choice} if isinstance(choice, str) else dict(choice)
    name = table.find(options.pop("column"), where)
    allowed = _allowed_options(concept)
    for key in options:
        if key not in allowed:
            raise InputError(where, f"{key!r} does not apply to {concept.name}, which takes {listed(allowed)}.")
    if isinstance(concept, Quantity):
        return Binding(concept.name, name, unit=unit_of(table, name, concept, options.get("unit")))
    also = tuple(_bind(table, concept, other) for other in options.pop("also", ()))
    if table.profile(name).is_private:
        raise InputError(where, f"{name!r} holds identifiers, dates or free text, and not {concept.name}.")
    column = table.categories(name)
    coding = stated_coding(column, concept, options) if options else usual_coding(column, concept)
    return Binding(concept.name, name, true=coding.true, false=coding.false, also=also)


def _allowed_options(concept: Quantity | Flag) -> tuple[str, ...]:
    if isinstance(concept, Quantity):
        return ("unit",)
    return (*concept.labels, "also") if concept.spans_columns else concept.labels
