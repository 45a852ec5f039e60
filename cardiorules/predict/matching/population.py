"""The population of a publication: the conditions that say for whom its rules are meant."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cardiorules.clinical.concepts import CONCEPTS, EVENTS, QUANTITIES
from cardiorules.clinical.patients import read_concept
from cardiorules.errors import InputError, listed, suggestion
from cardiorules.predict.matching.reading import Reading, read_record
from cardiorules.predict.matching.truth import BoundedCells, Cells, truth_of_all
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.risk import SCORE_COLUMN, check_fractions

PATIENT_FACTS = (*CONCEPTS, *EVENTS)
"""What a population may test besides the dataset's columns. These names win over a column of the same name."""


def resolve_population(given: Sequence[Mapping[str, Any]], vocabulary: Vocabulary) -> list[Condition]:
    """A population's conditions, checked, with quantities in their standard units and flags as 0 and 1.

    Args:
        given: The conditions as the publisher wrote them.
        vocabulary: The columns of the published rule set.

    Raises:
        InputError: A condition could not be judged for any record.
    """
    return [
        _resolve(condition, vocabulary, f"population.conditions.{position}") for position, condition in enumerate(given)
    ]


def eligibility_of(population: Sequence[Condition], readings: Sequence[Reading]) -> Array:
    """`NO`, `UNKNOWN` or `YES` for each reading, by whether it meets all the population's resolved conditions."""
    names = {condition.column for condition in population}
    return truth_of_all(population, [_known_values(reading, names) for reading in readings])


def _known_values(reading: Reading, names: Collection[str]) -> Cells:
    """The record's values for these concepts and columns, without any that are impossible."""
    known = {}
    for name in names:
        if name in PATIENT_FACTS:
            low, high = QUANTITIES[name].possible if name in QUANTITIES else (0, 1)
            if name in reading.patient and low <= reading.patient[name] <= high:
                known[name] = reading.patient[name]
        elif name in reading.cells:
            known[name] = reading.cells[name]
    return BoundedCells(known, reading.cells.bounds) if isinstance(reading.cells, BoundedCells) else known


def _resolve(given: Mapping[str, Any], vocabulary: Vocabulary, field: str) -> Condition:
    condition = Condition.from_json(given)
    name = condition.column
    condition.check_shape(field)
    if condition.op == "contains" and name in vocabulary.baskets:
        return condition
    if not condition.tests_a_cell:
        raise InputError(f"{field}.op", f"`{condition.op}` does not apply to {name!r}.")

    if vocabulary.is_score(name):
        return _resolve_score(condition, vocabulary, field)

    values: Sequence[Value]
    if name in QUANTITIES:
        unit = _unit_of(given, field)
        values = [read_concept(name, {"value": value, "unit": unit}, f"{field}.value") for value in condition.values]
    elif name in PATIENT_FACTS:
        values = [read_concept(name, value, f"{field}.value") for value in condition.values]
    else:
        condition = condition._replace(column=_find_column(name, vocabulary, field))
        values = _column_values(condition, vocabulary, field)

    if condition.column in vocabulary.ordered and condition.column not in PATIENT_FACTS:
        return condition.with_values([str(value) for value in values], field, vocabulary.levels[condition.column])
    if not _is_number(condition.column, vocabulary):
        condition.check_suits_categories(field, "is not a number")
    return condition.with_values(values, field)


def _resolve_score(condition: Condition, vocabulary: Vocabulary, field: str) -> Condition:
    if vocabulary.risk_model is None:
        raise InputError(f"{field}.column", f"This rule set has no risk model, so it has no `{SCORE_COLUMN}`.")
    fractions = [loose_key(value) for value in condition.values]
    condition = condition._replace(column=SCORE_COLUMN)
    if condition.op in ("=", "!=", "in") or any(isinstance(fraction, str | bool) for fraction in fractions):
        raise InputError(field, f"Compare `{SCORE_COLUMN}` with a threshold, as in >= 0.1.")
    check_fractions(fractions, f"{field}.value")
    return condition.with_values(fractions, field)


def _unit_of(given: Mapping[str, Any], field: str) -> Any:
    """The unit of a condition on a quantity. It may be left out only where no other is in common use."""
    name = given["column"]
    quantity = QUANTITIES[name]
    if quantity.needs_unit and "unit" not in given:
        raise InputError(f"{field}.unit", f"Say whether {name} is in {listed(quantity.units)}.")
    return given.get("unit", quantity.standard_unit)


def _find_column(name: str, vocabulary: Vocabulary, field: str) -> str:
    column = vocabulary.find_column(name)
    if not column:
        hint = suggestion(name, [*PATIENT_FACTS, *vocabulary.levels])
        raise InputError(f"{field}.column", f"Not a concept or a column. {hint}")
    return column


def _column_values(condition: Condition, vocabulary: Vocabulary, field: str) -> list[Value]:
    """The condition's values, read just as a record's would be."""
    column = condition.column
    readings = [read_record(vocabulary, {column: value}, field) for value in condition.values]
    if any(column not in reading.cells for reading in readings):
        raise InputError(f"{field}.value", f"{column!r} cannot take this value.")
    return [reading.cells[column] for reading in readings]


def _is_number(name: str, vocabulary: Vocabulary) -> bool:
    if name in PATIENT_FACTS:
        return name in QUANTITIES
    return vocabulary.is_numeric(name)
