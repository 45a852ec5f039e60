"""Reading a caller's record into the units and codings that were mined.

A value may be sent under a column's name or under a concept's. Either way it is kept in both forms: as a cell, for
the rules, and as a concept of the patient, for the risk score and the population.
"""

import dataclasses
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cardiorules.clinical.concepts import COLUMN_CONCEPTS, CONCEPTS, EVENTS, FLAGS, QUANTITIES
from cardiorules.clinical.patients import Charted, Patient, read_concept
from cardiorules.errors import InputError, suggestion
from cardiorules.predict.matching.truth import Grade
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.items import lineage
from cardiorules.tables.mapping import Binding

_SINGLE_VALUE = (str, int, float)


@dataclasses.dataclass
class Reading:
    """What was understood of one record."""

    cells: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The known values by column, as they were mined."""
    patient: Patient = dataclasses.field(default_factory=dict)
    """The known concepts, in standard units."""
    unusable: dict[str, str] = dataclasses.field(default_factory=dict)
    """For each column whose value is taken as unknown, the reason."""
    charted: Charted | None = None
    """The record itself, if it comes from a chart."""


def read_record(vocabulary: Vocabulary, record: Any, field: str) -> Reading:
    """Read one record.

    Args:
        vocabulary: The columns that were mined.
        record: Values by column, concept or linked table. A `Charted` record has only concepts, whatever the columns
            are called.
        field: Where the record stands in the request.

    Raises:
        InputError: A key is unknown, a value has the wrong shape, or two values contradict each other.
    """
    if not isinstance(record, Mapping):
        raise InputError(field, "A record is an object from column to value.")
    reading = Reading(charted=record if isinstance(record, Charted) else None)
    concepts = {}
    for key, value in record.items():
        if key in vocabulary.linked:
            if value is not None:
                reading.cells[key] = _linked_rows(vocabulary, key, value, f"{field}.{key}")
            continue
        if vocabulary.is_score(key):
            raise InputError(f"{field}.{key}", "The score is worked out from the record. Send its inputs instead.")
        column = vocabulary.find_column(key) if reading.charted is None else None
        if column is None and not (key in QUANTITIES or key in FLAGS or key in EVENTS):
            hint = suggestion(key, [*vocabulary.levels, *CONCEPTS])
            raise InputError(f"{field}.{key}", f"Not a column or a concept. {hint}")
        if value is None or value == "":
            continue
        if column is None:
            concepts[key] = read_concept(key, value, f"{field}.{key}")
        elif _may_be_in_either_unit(vocabulary, key, column, value):
            reading.unusable[column] = "needs a unit"
        elif key in COLUMN_CONCEPTS and column in vocabulary.withheld:
            # The table's `diabetes` came later, but a patient's is what they have now.
            with suppress(InputError):
                concepts[key] = read_concept(key, value, f"{field}.{key}")
            if isinstance(value, _SINGLE_VALUE):
                _add_cell(vocabulary, reading, column, value, f"{field}.{key}")
        else:
            _add_cell(vocabulary, reading, column, value, f"{field}.{key}")

    # Concepts come last, since they fill only the columns that the record has not given.
    for concept, value in concepts.items():
        if not math.isnan(value):
            _add_concept(vocabulary, reading, concept, value, f"{field}.{concept}")
    if any(reading.patient.get(event) for event in EVENTS):
        reading.patient["prior_cvd"] = 1.0
    for column in reading.cells.keys() & vocabulary.ordered:
        reading.cells[column] = Grade(reading.cells[column], vocabulary.levels[column] or ())
    return reading


def _may_be_in_either_unit(vocabulary: Vocabulary, key: str, column: str, value: Any) -> bool:
    """Whether a bare number could as well be for the concept as for its column: an `age` of 55, mined in days."""
    binding = vocabulary.binding_by_column.get(column)
    if key not in QUANTITIES or binding is None or binding.concept != key or not isinstance(value, _SINGLE_VALUE):
        return False
    quantity = QUANTITIES[key]
    number = loose_key(value)
    low, high = quantity.possible
    is_in_rare_unit = binding.unit != quantity.standard_unit and not quantity.needs_unit
    return is_in_rare_unit and not isinstance(number, str) and low <= number <= high


def _add_cell(vocabulary: Vocabulary, reading: Reading, column: str, value: Any, field: str) -> None:
    """Add a value that was given for a column, and the concept that it implies."""
    if column in vocabulary.baskets:
        reading.cells[column] = _basket(vocabulary, value, field)
        return
    binding = vocabulary.binding_by_column.get(column)
    if not isinstance(value, _SINGLE_VALUE):
        _add_value_with_unit(vocabulary, reading, binding, value, field)
        return

    cell = vocabulary.as_mined(column, value)
    if binding and not binding.unit:
        cell = _add_flag(reading, binding, value, cell)
    elif binding and binding.unit and cell is not None:
        quantity = QUANTITIES[binding.concept]
        in_standard_unit = float(cell) * quantity.units[binding.unit].factor
        reading.patient[binding.concept] = in_standard_unit
        low, high = quantity.possible
        if not low <= in_standard_unit <= high:
            reading.unusable[column] = "impossible value"
            return
    elif column.casefold() in EVENTS and loose_key(value) in (0, 1):
        reading.patient[column.casefold()] = float(loose_key(value))

    if cell is not None:
        reading.cells[column] = cell
    elif vocabulary.levels[column] is None:
        reading.unusable[column] = "not a number"
    else:
        reading.unusable[column] = "unseen category"


def _add_value_with_unit(
    vocabulary: Vocabulary, reading: Reading, binding: Binding | None, value: Any, field: str
) -> None:
    """Add a `{"value": ..., "unit": ...}` that was given for a column. Only a column of a quantity takes one."""
    if not isinstance(value, Mapping) or binding is None or not binding.unit:
        raise InputError(field, "Send a single value. A unit can be given only for a column that holds a concept.")
    in_standard_unit = read_concept(binding.concept, value, field)
    if not math.isnan(in_standard_unit):
        _add_concept(vocabulary, reading, binding.concept, in_standard_unit, field)


def _add_flag(reading: Reading, binding: Binding, value: Value, cell: Value | None) -> Value | None:
    """Add the flag that a column's value implies, and return the column's cell.

    `cell` is None where the column never had the value. It may still be a word for the flag, such as "female" for a
    column coded 1 and 2, and then the cell is the level that the word stands for.
    """
    flag = _flag_in_words(binding, value) if cell is None else None
    if flag is None:
        flag = _flag_in_coding(binding, value if cell is None else cell)
    if flag is None:
        return cell
    # Where several columns hold one flag, any of them can raise it.
    reading.patient[binding.concept] = max(flag, reading.patient.get(binding.concept, 0))
    return _only_level(binding, flag) if cell is None else cell


def _flag_in_words(binding: Binding, value: Value) -> float | None:
    """The flag that a word or a boolean stands for. A number means nothing outside the column's coding."""
    key = loose_key(value)
    if not isinstance(value, bool) and not isinstance(key, str):
        return None
    flag = FLAGS[binding.concept]
    if key in flag.true_words:
        return 1.0
    return 0.0 if key in flag.false_words else None


def _flag_in_coding(binding: Binding, level: Value) -> float | None:
    """The flag that a level of the column stands for."""
    if level in binding.true:
        return 1.0
    return 0.0 if level in binding.false else None


def _only_level(binding: Binding, flag: float) -> Value | None:
    """The level of the column that stands for the flag, if just one does."""
    levels = binding.true if flag else binding.false
    return levels[0] if len(levels) == 1 else None


def _add_concept(vocabulary: Vocabulary, reading: Reading, concept: str, value: float, field: str) -> None:
    """Add a concept in its standard unit, and fill the columns that hold it and are still empty."""
    earlier_value = reading.patient.get(concept, value)
    # One kind of past event may be absent and another present, so those cannot contradict each other.
    if concept != "prior_cvd" and not math.isclose(earlier_value, value, rel_tol=1e-3):
        raise InputError(field, "The record gives this concept twice, with different values. Send it once.")

    for binding in vocabulary.bindings_by_concept.get(concept, ()):
        if binding.column in reading.cells:
            continue
        if binding.unit:
            # Rounding undoes the error of converting there and back, which could cross a threshold.
            in_column_unit = round(value / QUANTITIES[concept].units[binding.unit].factor, 9)
            _add_cell(vocabulary, reading, binding.column, in_column_unit, field)
            continue
        level = _only_level(binding, value)
        if level is not None and _settles(binding, value):
            reading.cells[binding.column] = level
        else:
            reading.unusable[binding.column] = f"{concept} does not settle it"

    if concept == "prior_cvd":
        value = max(value, reading.patient.get(concept, 0))
    reading.patient[concept] = value


def _settles(binding: Binding, flag: float) -> bool:
    """Whether knowing the flag tells the column's value.

    Some past event need not be the stroke that a column records, and a race other than Black need not be white.
    """
    if binding.concept == "prior_cvd":
        return not flag or "cvd" in binding.column.casefold()
    if binding.concept == "race":
        return bool(flag)
    return True


def _basket(vocabulary: Vocabulary, items: Any, field: str) -> set[str]:
    """The items and all their ancestors, case-folded."""
    if not isinstance(items, list) or not all(isinstance(item, str | int) for item in items):
        raise InputError(field, "Send the list of the patient's items; an empty list if there are none.")
    basket: set[str] = set()
    for item in items:
        basket.update(lineage(str(item).strip().casefold(), vocabulary.casefolded_hierarchy))
    return basket


def _linked_rows(vocabulary: Vocabulary, link: str, rows: Any, field: str) -> list[dict[str, Value]]:
    """The patient's rows of a linked table: their known values, each under its full name, `link.column`."""
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(field, "Send the list of the patient's rows in this table; an empty list if there are none.")
    columns = vocabulary.linked[link]
    linked_rows = []
    for row in rows:
        cells = {key if "." in key else f"{link}.{key}": value for key, value in row.items() if value is not None}
        for column, value in cells.items():
            if column not in columns or not isinstance(value, _SINGLE_VALUE):
                raise InputError(f"{field}.{column}", f"Send one value for a column. {suggestion(column, columns)}")
        linked_rows.append(cells)
    return linked_rows
