"""The columns that rules were mined on, and reading a record into their units and codings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from cardiorules.clinical.concepts import CONCEPTS, EVENTS, FLAGS, QUANTITIES
from cardiorules.clinical.patients import Charted, Patient, read_concept
from cardiorules.errors import InputError, suggestion
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.column import Column
from cardiorules.tables.items import lineage
from cardiorules.tables.mapping import Binding

FORMAT_VERSION = 1


@dataclass
class Entry:
    """One record, understood."""

    cells: dict[str, Any] = field(default_factory=dict)
    patient: Patient = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Vocabulary:
    levels: Mapping[str, Sequence[Value] | None]
    """Every column of the dataset. Those mined as categories have the values seen; None takes any value."""
    numeric: Sequence[str]
    baskets: Sequence[str]
    hierarchy: Mapping[str, str]
    linked: Mapping[str, Sequence[str]]
    """Each linked table's columns."""
    bindings: Sequence[Binding]
    risk_model: str | None
    risk_years: float
    risk_bands: list[float] | None

    def to_bytes(self) -> bytes:
        return orjson.dumps(
            {"format_version": FORMAT_VERSION, **{entry.name: getattr(self, entry.name) for entry in fields(self)}}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        stored = {name: value for name, value in orjson.loads(data).items() if name != "format_version"}
        stored["bindings"] = [Binding(**binding) for binding in stored["bindings"]]
        return cls(**stored)

    def concept_of(self, name: str) -> str:
        """The concept that a column holds, or else the name itself."""
        return self._by_column[name].concept if name in self._by_column else name

    def find_column(self, name: str) -> str | None:
        return name if name in self.levels else self._by_loose_name.get(name.strip().casefold())

    def is_numeric(self, name: str) -> bool:
        return name in self._numeric

    def read(self, record: Any, where: str) -> Entry:
        """Keys are columns, or concepts. A `Charted` record has only concepts, whatever the columns are called."""
        if not isinstance(record, Mapping):
            raise InputError(where, "A record is an object from column to value.")
        entry, by_concept = Entry(), {}
        for key, value in record.items():
            if key in self.linked:
                entry.cells |= {} if value is None else {key: self._linked_rows(key, value, f"{where}.{key}")}
                continue
            column = None if isinstance(record, Charted) else self.find_column(key)
            is_concept = key in QUANTITIES or key in FLAGS or key in EVENTS
            if column is None and not is_concept:
                raise InputError(
                    f"{where}.{key}", f"Not a column or a concept. {suggestion(key, [*self.levels, *CONCEPTS])}"
                )
            if value is None or value == "":
                continue
            if column is None:
                by_concept[key] = read_concept(key, value, f"{where}.{key}")
            else:
                self._read_cell(entry, column, value, f"{where}.{key}")
        for concept, value in by_concept.items():
            if not math.isnan(value):
                self._read_concept(entry, concept, value, f"{where}.{concept}")
        if any(entry.patient.get(event) for event in EVENTS):
            entry.patient["prior_cvd"] = 1.0
        return entry

    def _read_cell(self, entry: Entry, name: str, value: Any, where: str) -> None:
        binding = self._by_column.get(name)
        if name in self.baskets:
            if not isinstance(value, list) or not all(isinstance(item, str | int) for item in value):
                raise InputError(where, "Send the list of the patient's items; an empty list if there are none.")
            parents = self._loose_hierarchy
            entry.cells[name] = {
                broader for item in value for broader in lineage(str(item).strip().casefold(), parents)
            }
            return
        if isinstance(value, Mapping) and binding and binding.unit:
            if not math.isnan(standard := read_concept(binding.concept, value, where)):
                self._read_concept(entry, binding.concept, standard, where)
            return
        if not isinstance(value, str | int | float):
            raise InputError(where, "Send a single value. A unit can be given only for a column that holds a concept.")
        cell = self._cell(name, value)
        if binding and not binding.unit:
            meaning = _meaning(binding, value if cell is None else cell, in_words=cell is None)
            if meaning is not None:
                entry.patient[binding.concept] = max(meaning, entry.patient.get(binding.concept, 0))
                side = binding.true if meaning else binding.false
                cell = side[0] if cell is None and len(side) == 1 else cell
        elif binding and cell is not None:
            quantity = QUANTITIES[binding.concept]
            entry.patient[binding.concept] = standard = float(cell) * quantity.units[binding.unit or ""].factor
            if not quantity.possible[0] <= standard <= quantity.possible[1]:
                entry.unusable[name] = "impossible value"
                return
        elif name.casefold() in EVENTS and loose_key(value) in (0, 1):
            entry.patient[name.casefold()] = float(loose_key(value))
        if cell is None:
            entry.unusable[name] = "not a number" if self.levels[name] is None else "unseen category"
        else:
            entry.cells[name] = cell

    def _linked_rows(self, name: str, rows: Any, where: str) -> list[dict[str, Value]]:
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError(
                where, "Send the list of the patient's rows in this table; an empty list if there are none."
            )
        named = [
            {key if "." in key else f"{name}.{key}": value for key, value in row.items() if value is not None}
            for row in rows
        ]
        for key, value in (pair for row in named for pair in row.items()):
            if key not in self.linked[name] or not isinstance(value, str | int | float):
                raise InputError(f"{where}.{key}", f"Send one value for a column. {suggestion(key, self.linked[name])}")
        return named

    def _read_concept(self, entry: Entry, concept: str, value: float, where: str) -> None:
        if not math.isclose(entry.patient.get(concept, value), value, rel_tol=1e-3) and concept != "prior_cvd":
            raise InputError(where, "The record gives this concept twice, with different values. Send it once.")
        for binding in self._by_concept.get(concept, ()):
            if binding.column in entry.cells:
                continue
            if binding.unit:
                # Rounding undoes the error of converting there and back, which could cross a threshold.
                own = round(value / QUANTITIES[concept].units[binding.unit].factor, 9)
                self._read_cell(entry, binding.column, own, where)
            elif len(side := binding.true if value else binding.false) == 1 and _settles(binding, value):
                entry.cells[binding.column] = side[0]
            else:
                entry.unusable[binding.column] = f"{concept} does not settle it"
        entry.patient[concept] = max(value, entry.patient.get(concept, 0)) if concept == "prior_cvd" else value

    def _cell(self, name: str, value: Value) -> Value | None:
        if (column := self._categories.get(name)) is not None:
            code = column.code_of(value)
            return None if code is None else (column.levels or ())[code]
        if name not in self._numeric:
            return value
        number = loose_key(value)
        return None if isinstance(number, str) or isinstance(value, bool) else number

    @cached_property
    def _loose_hierarchy(self) -> dict[str, str]:
        return {
            item.casefold(): parent.casefold()
            for item, parent in self.hierarchy.items()
            if item.casefold() != parent.casefold()
        }

    @cached_property
    def _numeric(self) -> frozenset[str]:
        return frozenset(self.numeric)

    @cached_property
    def _categories(self) -> dict[str, Column]:
        return {name: Column(name, np.empty(0), tuple(seen)) for name, seen in self.levels.items() if seen is not None}

    @cached_property
    def _by_column(self) -> dict[str, Binding]:
        return {binding.column: binding for binding in self.bindings}

    @cached_property
    def _by_concept(self) -> dict[str, list[Binding]]:
        return {b.concept: [other for other in self.bindings if other.concept == b.concept] for b in self.bindings}

    @cached_property
    def _by_loose_name(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.levels}


def _meaning(binding: Binding, value: Value, in_words: bool) -> float | None:
    """A flag's value by the column's own coding or, for a value that the column never had, in a patient's words."""
    key = loose_key(value)
    if in_words and (isinstance(value, bool) or isinstance(key, str)):
        flag = FLAGS[binding.concept]
        if key in flag.true_words or key in flag.false_words:
            return float(key in flag.true_words)
    return 1.0 if value in binding.true else 0.0 if value in binding.false else None


def _settles(binding: Binding, value: float) -> bool:
    """Some past event need not be the stroke that a column records, nor is a race other than Black always white."""
    if binding.concept == "prior_cvd":
        return not value or "cvd" in binding.column.casefold()
    return binding.concept != "race" or bool(value)
