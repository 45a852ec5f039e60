"""For whom a publication's rules are meant."""

from collections.abc import Mapping, Sequence
from typing import Any

from cardiorules.clinical.concepts import CONCEPTS, EVENTS, QUANTITIES
from cardiorules.clinical.patients import read_concept
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Value

PATIENT_FACTS = (*CONCEPTS, *EVENTS)


def resolve_population(given: Sequence[Mapping[str, Any]], vocabulary: Vocabulary) -> list[Condition]:
    """Conditions on a concept come back in its standard unit, and flags as 0 and 1."""
    return [_resolve(condition, vocabulary, f"population.conditions.{at}") for at, condition in enumerate(given)]


def _resolve(given: Mapping[str, Any], vocabulary: Vocabulary, field: str) -> Condition:
    condition = Condition.from_json(given)
    name, op = condition.column, condition.op
    condition.check_shape(field)
    if op == "contains" and name in vocabulary.baskets:
        return condition
    if not condition.tests_a_cell:
        raise InputError(f"{field}.op", f"`{op}` does not apply to {name!r}.")
    if name in QUANTITIES:
        units = QUANTITIES[name].units
        if len(units) > 1 and "unit" not in given:
            raise InputError(f"{field}.unit", f"Say whether {name} is in {listed(units)}.")
        unit = given.get("unit", QUANTITIES[name].standard_unit)
        values: list[Value] = [
            read_concept(name, {"value": v, "unit": unit}, f"{field}.value") for v in condition.values
        ]
    elif name in PATIENT_FACTS:
        values = [read_concept(name, value, f"{field}.value") for value in condition.values]
    elif column := vocabulary.find_column(name):
        name, entries = column, [vocabulary.read({column: value}, field) for value in condition.values]
        if any(column not in entry.cells for entry in entries):
            raise InputError(f"{field}.value", f"{column!r} cannot take this value.")
        values = [entry.cells[column] for entry in entries]
    else:
        raise InputError(
            f"{field}.column", f"Not a concept or a column. {suggestion(name, [*PATIENT_FACTS, *vocabulary.levels])}"
        )
    is_number = name in QUANTITIES or (name not in PATIENT_FACTS and vocabulary.is_numeric(name))
    if condition.compares_numbers and not is_number:
        raise InputError(f"{field}.op", f"{name!r} is not a number, so `{op}` does not apply. Use =, != or in.")
    resolved = Condition(name, op, tuple(values) if condition.is_plural else values[0])
    resolved.check_range(field)
    return resolved
