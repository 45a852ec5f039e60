"""Which column holds which concept, in what unit or coding."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from cardiorules.clinical.concepts import CONCEPTS, FLAGS, QUANTITIES, Flag
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.profile import name_words
from cardiorules.tables.table import Table

_UNIT_SUFFIX = re.compile(r"(mgdl|mmoll|mmol|mmhg|kgm2|kgm|years|yrs)$")
_UNIT_IN_NAME = {"mgdl": "mg/dL", "mmoll": "mmol/L", "mmol": "mmol/L"}
_UNKNOWN_WORDS = {"unknown", "u", "not recorded", "not known", "missing", "other", "refused", "declined"}


@dataclass(frozen=True)
class Binding:
    concept: str
    column: str
    unit: str | None = None
    true: tuple[Value, ...] = ()
    false: tuple[Value, ...] = ()
    also: tuple["Binding", ...] = ()
    """Further columns of the same flag: it holds when any of them does."""

    def to_json(self) -> dict[str, Any]:
        if self.unit:
            return {"column": self.column, "unit": self.unit}
        sides = zip(FLAGS[self.concept].labels, (self.true, self.false), strict=True)
        coding = {label: values[0] if len(values) == 1 else list(values) for label, values in sides}
        return {"column": self.column, **coding} | ({"also": [b.to_json() for b in self.also]} if self.also else {})

    @property
    def columns(self) -> list[str]:
        return [self.column, *(other.column for other in self.also)]

    def read(self, table: Table) -> Floats:
        """A quantity in its standard unit, or a flag as 0 and 1; NaN where unknown."""
        if self.unit:
            return table.numbers(self.column).values * QUANTITIES[self.concept].units[self.unit].factor
        column = table.categories(self.column)
        meaning = [1.0 if lv in self.true else 0.0 if lv in self.false else np.nan for lv in column.levels or ()]
        flags: Floats = np.array([*meaning, np.nan])[column.values]
        for other in self.also:
            flags = np.fmax(flags, other.read(table))
        return flags


@dataclass(frozen=True)
class Concepts:
    bindings: dict[str, Binding] = field(default_factory=dict)
    unresolved: dict[str, str] = field(default_factory=dict)
    """Concepts that a column's name suggests but its values do not settle, with the mapping to send."""

    def to_json(self) -> dict[str, Any]:
        return {concept: binding.to_json() for concept, binding in self.bindings.items()}


def map_concepts(table: Table, given: Mapping[str, Any] | None = None) -> Concepts:
    """The caller's mappings, and for the other concepts what column names and values settle. None turns one off."""
    given = given or {}
    concepts = Concepts()
    for concept, mapping in given.items():
        if concept not in CONCEPTS:
            raise InputError("concepts", f"There is no concept {concept!r}. {suggestion(concept, CONCEPTS)}")
        if mapping is not None:
            concepts.bindings[concept] = _bind(table, concept, mapping)
    taken = {column for binding in concepts.bindings.values() for column in binding.columns}
    by_key: dict[str, list[str]] = {}
    for name in table.names:
        if name not in taken:
            by_key.setdefault(_UNIT_SUFFIX.sub("", _key(name)), []).append(name)
    for concept, definition in (QUANTITIES | FLAGS).items():
        if concept not in given:
            _recognise(table, concept, [n for key in definition.names.split() for n in by_key.get(key, [])], concepts)
    return concepts


def _key(name: str) -> str:
    return "".join(name_words(name))


def _recognise(table: Table, concept: str, columns: list[str], concepts: Concepts) -> None:
    found, problems = [], []
    for column in columns:
        profile = table.profile(column)
        # A name such as `fbs` or `HDL` may hold a flag or a grade instead of the measurement.
        graded = profile.type != "numeric" or (profile.min, profile.max) == (0, 1)
        if profile.role == "empty" or (concept in QUANTITIES and graded):
            continue
        try:
            found.append(_bind(table, concept, column))
        except InputError as error:
            problems.append(error.message)
    if found:
        concepts.bindings[concept] = replace(found[0], also=tuple(found[1:]) if concept == "prior_cvd" else ())
    if problems and (not found or concept == "prior_cvd"):
        concepts.unresolved[concept] = problems[0]


def _bind(table: Table, concept: str, mapping: str | Mapping[str, Any]) -> Binding:
    where = f"concepts.{concept}"
    options = {"column": mapping} if isinstance(mapping, str) else dict(mapping)
    column = table.find(options.pop("column"), where)
    allowed = ["unit"] if concept in QUANTITIES else [*FLAGS[concept].labels, *["also"] * (concept == "prior_cvd")]
    for key in options.keys() - set(allowed):
        raise InputError(where, f"{key!r} does not apply to {concept}, which takes {listed(allowed)}.")
    if concept in QUANTITIES:
        return Binding(concept, column, _unit(table, concept, column, options.get("unit")))
    also = tuple(_bind(table, concept, other) for other in options.pop("also", ()))
    true, false = _given_coding(table, concept, column, options) if options else _usual_coding(table, concept, column)
    return Binding(concept, column, None, true, false, also)


def _unit(table: Table, concept: str, column: str, stated: str | None) -> str:
    where, quantity = f"concepts.{concept}", QUANTITIES[concept]
    if not table.is_numeric(column):
        raise InputError(where, f"{concept} needs a numeric column, and {column!r} holds categories.")
    if stated is not None and quantity.find_unit(stated) is None:
        raise InputError(where, f"The unit of {concept} is one of {listed(quantity.units)}, not {stated!r}.")
    suffix = _UNIT_SUFFIX.search(_key(column))
    named = quantity.find_unit(stated or _UNIT_IN_NAME.get(suffix[0] if suffix else "", ""))
    values = table.series(column)
    median = cast(float | None, values.filter(values > 0).median())
    low, high = quantity.possible
    if named:
        if median is None or low <= median * quantity.units[named].factor <= high:
            return named
        raise InputError(where, f"The median of {column!r} is {median:g}, which is not possible in {named}.")
    for name, unit in quantity.units.items():
        if median is not None and unit.usual_median[0] <= median <= unit.usual_median[1]:
            return name
    example = json.dumps({concept: {"column": column, "unit": quantity.standard_unit}})
    raise InputError(
        where,
        f"The values of {column!r} are not usual for {concept} in {' or '.join(quantity.units)}. "
        f'If that is what it holds, send "concepts": {example}.',
    )


Coding = tuple[tuple[Value, ...], tuple[Value, ...]]


def _given_coding(table: Table, concept: str, name: str, options: Mapping[str, Any]) -> Coding:
    where, column = f"concepts.{concept}", table.categories(name)
    levels = column.levels or ()
    sides = []
    for label in FLAGS[concept].labels:
        if label not in options:
            raise InputError(where, f"Give the values for both of {listed(FLAGS[concept].labels)}.")
        wanted = options[label] if isinstance(options[label], list) else [options[label]]
        sides.append(tuple(value if (code := column.code_of(value)) is None else levels[code] for value in wanted))
    true, false = sides
    if set(true) & set(false):
        raise InputError(where, "One value cannot mean both.")
    absent, unmapped = {*true, *false} - set(levels), set(levels) - {*true, *false}
    # A value may be absent (a cohort of men), but next to an unmapped one it is more likely mistyped.
    if absent and unmapped:
        raise InputError(where, f"{name!r} has no value {listed(sorted(absent, key=str))}. It has {listed(levels)}.")
    return true, false


def _usual_coding(table: Table, concept: str, column: str) -> Coding:
    flag, levels = FLAGS[concept], table.categories(column).levels or ()
    true_words, false_words = flag.true_words, flag.false_words
    if concept == "sex" and _key(column).endswith("male"):
        yes, no = Flag("").true_words - {"t"}, Flag("").false_words - {"f"}
        yes, no = (no, yes) if _key(column).endswith("female") else (yes, no)
        true_words, false_words = true_words | yes, false_words | no
    true = tuple(level for level in levels if loose_key(level) in true_words)
    false = tuple(level for level in levels if loose_key(level) in false_words)
    if (true or false) and all(lv in true or lv in false or loose_key(lv) in _UNKNOWN_WORDS for lv in levels):
        return true, false
    guess = {"column": column, **dict(zip(flag.labels, sorted(levels[:2], key=lambda v: v != 1), strict=False))}
    raise InputError(
        f"concepts.{concept}",
        f"The values of {column!r} ({listed(levels, 5)}) do not say which is {' and which is '.join(flag.labels)}. "
        f'Check your coding, then send it as in "concepts": {json.dumps({concept: guess})}.',
    )
