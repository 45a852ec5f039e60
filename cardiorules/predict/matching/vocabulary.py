"""The columns that rules were mined on, with their units and codings."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import orjson

from cardiorules.clinical.derivations import Derivation
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.assumed import find_derivation
from cardiorules.tables.column import Column
from cardiorules.tables.mapping import Binding
from cardiorules.tables.risk import names_the_score
from cardiorules.tables.sketch import Sketch

FORMAT_VERSION = 1
DIGEST_PREFIX = "digest:"


def digest_of(name: str, value: Value) -> str:
    """What stands for a `value` among the levels of the column `name`, where it must be known but not kept."""
    return DIGEST_PREFIX + hashlib.blake2b(repr((name, loose_key(value))).encode(), digest_size=4).hexdigest()


@dataclass(frozen=True)
class Vocabulary:
    """What a rule set keeps of its dataset, so that records can be read after the dataset is gone."""

    levels: Mapping[str, Sequence[Value] | None]
    """Every column of the dataset. Categories have the values seen but for unused rare ones; None takes any value."""
    numeric: Sequence[str]
    """The columns of numbers."""
    baskets: Sequence[str]
    """The columns whose cells are lists of items."""
    hierarchy: Mapping[str, str]
    """Each item's parent."""
    linked: Mapping[str, Sequence[str]]
    """Each linked table's columns."""
    bindings: Sequence[Binding]
    """The columns that hold clinical concepts, and how."""
    risk_model: str | None
    risk_years: float
    risk_bands: list[float] | None
    added_columns: Sequence[str] = ()
    """Those that the job added to its dataset: the score."""
    withheld: Sequence[str] = ()
    """The columns that hold no concept only because they come too late for the outcome, or were overruled."""
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """From each concept that was worked out to its sources. The job's constants are not kept: they fit no record."""
    parts: Sequence[Binding] = ()
    """The columns of those sources that are no concepts themselves."""
    risk_assumptions: Sequence[str] = ()
    """The constants and derivations behind the rules' mean risks, in words."""
    ordered: Sequence[str] = ()
    """The columns whose levels run from low to high."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What the dataset's file said its columns are."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The units that it stated for them."""
    sketches: Mapping[str, Sketch] = field(default_factory=dict)
    """Of the columns that a test of the findings on another dataset would need. Format 1 has none."""

    def to_bytes(self) -> bytes:
        """The vocabulary as it is stored."""
        stored = {part.name: getattr(self, part.name) for part in fields(self)}
        return orjson.dumps({"format_version": FORMAT_VERSION, **stored})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        """The vocabulary that `to_bytes` wrote as `data`."""
        stored = orjson.loads(data)
        stored.pop("format_version", None)
        stored["sketches"] = {name: Sketch(**sketch) for name, sketch in stored.get("sketches", {}).items()}
        for name in ("bindings", "parts"):
            stored[name] = [Binding(**binding) for binding in stored.get(name, ())]
        return cls(**stored)

    def concept_of(self, name: str) -> str:
        """The concept that the named column holds, or else the name itself."""
        binding = self.binding_by_column.get(name)
        return name if binding is None else binding.concept

    def find_column(self, name: str) -> str | None:
        """The column that a caller means by a name, whatever its case or padding."""
        if name in self.levels:
            return name
        return self._column_by_loose_name.get(name.strip().casefold())

    def is_score(self, name: str) -> bool:
        """Whether a name stands for a record's own risk, and not for a column that the dataset had."""
        column = self.find_column(name)
        return names_the_score(name) and (column is None or column in self.added_columns)

    def is_numeric(self, name: str) -> bool:
        """Whether the named column holds numbers."""
        return name in self._numeric_names

    def as_mined(self, name: str, value: Value) -> Value | None:
        """A value as the named column spelt it, or None if it is an unseen category or should have been a number."""
        categories = self._categories.get(name)
        if categories is not None:
            code = categories.code_of(value)
            levels = categories.levels or ()
            if code is not None:
                return levels[code]
            return value if categories.code_of(digest_of(name, value)) is not None else None
        if name not in self._numeric_names:
            return value
        number = loose_key(value)
        if isinstance(number, str) or isinstance(value, bool):
            return None
        return number

    @cached_property
    def derivations(self) -> list[Derivation]:
        """The ways in which the mined table's concepts were worked out."""
        return [find_derivation(concept, list(sources)) for concept, sources in self.derived.items()]

    @cached_property
    def binding_by_column(self) -> dict[str, Binding]:
        """The binding of each column that holds a concept."""
        return {binding.column: binding for binding in self.bindings}

    @cached_property
    def bindings_by_concept(self) -> dict[str, list[Binding]]:
        """The bindings of each concept. Several columns may hold one."""
        by_concept: dict[str, list[Binding]] = {}
        for binding in self.bindings:
            by_concept.setdefault(binding.concept, []).append(binding)
        return by_concept

    @cached_property
    def casefolded_hierarchy(self) -> dict[str, str]:
        """Each item's parent, both case-folded. An item that would then be its own parent is left out."""
        pairs = [(item.casefold(), parent.casefold()) for item, parent in self.hierarchy.items()]
        return {item: parent for item, parent in pairs if item != parent}

    @cached_property
    def _numeric_names(self) -> frozenset[str]:
        return frozenset(self.numeric)

    @cached_property
    def _categories(self) -> dict[str, Column]:
        """Columns without rows, which serve to look levels up."""
        return {name: Column(name, np.empty(0), tuple(seen)) for name, seen in self.levels.items() if seen is not None}

    @cached_property
    def _column_by_loose_name(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.levels}
