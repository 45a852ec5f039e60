"""Which column holds which concept."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cardiorules.clinical.concept_types import Flag, Quantity
from cardiorules.clinical.concepts import FLAGS
from cardiorules.clinical.derivations import AMOUNTS, DERIVATIONS, PARTS, Derivation
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.assumed import Constant, find_derivation
from cardiorules.tables.coding import coding_of, holds_codes
from cardiorules.tables.headers import MAPPABLE, find_candidates
from cardiorules.tables.table import Table
from cardiorules.tables.units import unit_of

ConceptChoices = Mapping[str, str | Json | None]
"""A job's `concepts`: from a concept to its column's name, to what `ConceptMappingSchema` loads, or to None for off."""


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
        """The binding as a job's `concepts` would give it."""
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
            factor = AMOUNTS[self.concept].units[self.unit].factor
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
    """The concepts of one table. Each is held by a column, stated as a constant, or worked out from others."""

    bindings: dict[str, Binding] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    derived: dict[str, Derivation] = field(default_factory=dict)
    parts: dict[str, Binding] = field(default_factory=dict)
    """The columns that serve only to work a concept out, such as the height."""
    doubts: dict[str, InputError] = field(default_factory=dict)
    """Concepts and parts that a column's name suggests but its values do not settle, each with the reason."""
    withheld: dict[str, Binding] = field(default_factory=dict)
    """By column: the bindings that are not used, because the column is not known before the outcome."""
    given: ConceptChoices = field(default_factory=dict)
    """The caller's own choices."""

    @property
    def unresolved(self) -> dict[str, str]:
        """The concepts in doubt that nothing else supplies, each with a message on what to send."""
        has_no_source = self.doubts.keys() - PARTS.keys() - self.derived.keys()
        return {concept: doubt.message for concept, doubt in self.doubts.items() if concept in has_no_source}

    def has(self, concept: str) -> bool:
        """Whether the table's patients have this concept or part, in any of the ways."""
        return any(concept in known for known in (self.bindings, self.constants, self.derived, self.parts))

    def read(self, concept: str, table: Table) -> Floats:
        """A concept in each row of the `table`, as `Binding.read` gives it. All NaN if the table lacks it."""
        if concept in self.derived:
            derivation = self.derived[concept]
            return derivation.compute({source: self.read(source, table) for source in derivation.sources})
        binding = self.bindings.get(concept) or self.parts.get(concept)
        if binding:
            return binding.read(table)
        return np.full(table.rows, self.constants[concept].value if concept in self.constants else np.nan)

    def sources_of(self, concepts: Collection[str]) -> list[str]:
        """The `concepts`, each followed by those that it is worked out from."""
        sources = []
        for concept in concepts:
            sources += [concept, *(self.derived[concept].sources if concept in self.derived else ())]
        return list(dict.fromkeys(sources))

    def columns_of(self, concepts: Collection[str]) -> set[str]:
        """The columns that are read for the `concepts`."""
        bound = self.bindings | self.parts
        return {column for source in self.sources_of(concepts) if source in bound for column in bound[source].columns}

    def assumptions_on(self, concepts: Collection[str]) -> list[str]:
        """A sentence for each constant and each derivation on which the `concepts` rest."""
        assumed: dict[str, Constant | Derivation] = {**self.constants, **self.derived}
        return [assumed[source].assumption for source in self.sources_of(concepts) if source in assumed]

    @property
    def used_parts(self) -> list[Binding]:
        """The parts from which some concept is worked out."""
        return [self.parts[source] for source in self.sources_of(self.derived) if source in self.parts]

    def to_json(self) -> Json:
        """The concepts, as a job's `concepts` would give them."""
        choices = {binding.concept: binding.to_json() for binding in [*self.bindings.values(), *self.used_parts]}
        choices |= {concept: {"from": list(derivation.sources)} for concept, derivation in self.derived.items()}
        return choices | {concept: constant.to_json() for concept, constant in self.constants.items()}


def map_concepts(table: Table, given: ConceptChoices | None = None, withhold: Collection[str] = ()) -> Concepts:
    """Find the columns that hold concepts.

    Args:
        table: The table of patients.
        given: The caller's mappings. The other concepts are recognised by the columns' names and values.
        withhold: The columns that are not known before the outcome. They hold no concept, even if the caller says so.

    Raises:
        InputError: One of the caller's mappings does not fit the table.
    """
    concepts = Concepts(given=given or {})
    for name, choice in concepts.given.items():
        if name not in MAPPABLE:
            raise InputError("concepts", f"There is no concept {name!r}. {suggestion(name, MAPPABLE)}")
        if isinstance(choice, str) or (choice and "column" in choice):
            binding = _bind(table, MAPPABLE[name], choice)
            _add([replace(binding, also=()), *binding.also], concepts, withhold)
        elif choice:
            _assume(name, choice, concepts)

    taken = concepts.columns_of(concepts.given) | concepts.withheld.keys()
    candidates = find_candidates(table, taken)
    for name, concept in MAPPABLE.items():
        if name not in concepts.given:
            _recognise(table, concept, candidates.get(name, []), concepts, withhold)
    _derive(concepts)
    return concepts


def _assume(name: str, choice: Json, concepts: Concepts) -> None:
    """Add the caller's constant or derivation."""
    if name in PARTS:
        raise InputError(f"concepts.{name}", f"Give the `column` that holds {name}.")
    if "value" in choice:
        concepts.constants[name] = Constant.read(name, choice["value"], choice.get("unit"))
    else:
        concepts.derived[name] = find_derivation(name, choice["from"])


def _add(bindings: list[Binding], concepts: Concepts, withhold: Collection[str]) -> None:
    """Add the first of one concept's bindings that is not withheld, or all such where the concept spans columns."""
    concepts.withheld.update({binding.column: binding for binding in bindings if binding.column in withhold})
    usable = [binding for binding in bindings if binding.column not in withhold]
    if not usable:
        return
    first, *others = usable
    if _spans_columns(MAPPABLE[first.concept]):
        first = replace(first, also=tuple(others))
    (concepts.parts if first.concept in PARTS else concepts.bindings)[first.concept] = first


def _recognise(
    table: Table, concept: Quantity | Flag, candidates: list[str], concepts: Concepts, withhold: Collection[str]
) -> None:
    """Add those of the candidate columns that fit to `concepts`, or else the reason why the first does not."""
    bindings = []
    doubts = []
    for column in candidates:
        if _could_hold(table, column, concept):
            try:
                bindings.append(_bind(table, concept, column))
            except InputError as error:
                if column not in withhold:
                    doubts.append(error)
    _add(bindings, concepts, withhold)
    if doubts and (_spans_columns(concept) or not concepts.has(concept.name)):
        concepts.doubts[concept.name] = doubts[0]


def _derive(concepts: Concepts) -> None:
    """Check the derivations that the caller asked for, and add the exact ones for concepts that nothing else gives."""
    for name, derivation in concepts.derived.items():
        for source in derivation.sources:
            if not concepts.has(source):
                cause = concepts.doubts[source].message if source in concepts.doubts else ""
                raise InputError(f"concepts.{name}", f"No column gives {source}. {cause}".strip())
    for derivation in DERIVATIONS:
        name = derivation.concept
        # Where a column may hold the concept itself, that column is the better source.
        is_open = not concepts.has(name) and name not in concepts.given and name not in concepts.doubts
        is_withheld = any(binding.concept == name for binding in concepts.withheld.values())
        if is_open and not is_withheld and not derivation.is_estimate and all(map(concepts.has, derivation.sources)):
            concepts.derived[name] = derivation


def _could_hold(table: Table, name: str, concept: Quantity | Flag) -> bool:
    # `ht` may be a height, and `fbs` or `HDL` a flag or a grade instead of the measurement.
    if isinstance(concept, Flag):
        return holds_codes(table, name)
    profile = table.profile(name)
    return profile.role != "empty" and profile.type == "numeric" and (profile.min, profile.max) != (0, 1)


def _bind(table: Table, concept: Quantity | Flag, choice: str | Json) -> Binding:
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
    coding = coding_of(table, name, concept, options)
    return Binding(concept.name, name, true=coding.true, false=coding.false, also=also)


def _allowed_options(concept: Quantity | Flag) -> tuple[str, ...]:
    if isinstance(concept, Quantity):
        return ("unit",)
    return (*concept.labels, "also") if concept.spans_columns else concept.labels


def _spans_columns(concept: Quantity | Flag) -> bool:
    return isinstance(concept, Flag) and concept.spans_columns
