"""Concepts that no column holds: those that a job states for all its patients, and those that are worked out."""

from dataclasses import dataclass
from math import isnan
from typing import Any

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.derivations import DERIVATIONS, Derivation
from cardiorules.clinical.patients import as_given, read_concept
from cardiorules.errors import InputError
from cardiorules.runtime.values import Json, Value


@dataclass(frozen=True)
class Constant:
    """A value that a job states for every patient of its table. It says nothing about any other patient."""

    concept: str
    value: float
    """A quantity in its standard unit, or a flag as 0 or 1."""

    @classmethod
    def read(cls, concept: str, value: Value, unit: str | None) -> "Constant":
        """The constant of a job's `concepts`, whose `value` and `unit` are as a patient's would be."""
        where = f"concepts.{concept}"
        given: Any = value if unit is None else {"value": value, "unit": unit}
        number = read_concept(concept, given, where)
        if isnan(number):
            raise InputError(where, "A constant cannot be unknown. To do without the concept, send null.")
        if concept in QUANTITIES:
            quantity = QUANTITIES[concept]
            low, high = quantity.possible
            if not low <= number <= high:
                raise InputError(where, f"{concept} is from {low} to {high} {quantity.standard_unit}.")
        return cls(concept, number)

    def to_json(self) -> Json:
        """The constant as a job's `concepts` would give it."""
        given = as_given(self.concept, self.value)
        return given if isinstance(given, dict) else {"value": given}

    @property
    def assumption(self) -> str:
        """The sentence that stands beside every risk that rests on it."""
        given = as_given(self.concept, self.value)
        if isinstance(given, dict):
            words = f"{self.value:.4g} {given['unit']}"
        elif isinstance(given, bool):
            words = "yes" if given else "no"
        else:
            words = given
        return f"{self.concept} is taken as {words} for every patient of the table, as the job states."


def find_derivation(concept: str, sources: list[str]) -> Derivation:
    """The way to work a `concept` out from these `sources`, in whatever order. Raises `InputError` if there is none."""
    ways = [derivation for derivation in DERIVATIONS if derivation.concept == concept]
    for derivation in ways:
        if set(derivation.sources) == set(sources):
            return derivation
    where = f"concepts.{concept}.from"
    if not ways:
        raise InputError(where, f"{concept} cannot be worked out from other concepts.")
    choices = " or ".join(str(list(derivation.sources)) for derivation in ways)
    raise InputError(where, f"{concept} is worked out from the concepts {choices}.")
