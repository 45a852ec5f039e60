"""The unit in which a column holds a quantity."""

from typing import cast

from cardiorules.clinical.concept_types import Quantity
from cardiorules.clinical.derivations import AMOUNTS
from cardiorules.errors import InputError, listed
from cardiorules.tables.headers import find_candidates, stated_units, unit_named
from cardiorules.tables.offers import UnsettledError, how_to_send
from cardiorules.tables.table import Table

_HIGHEST_GRADE = 9
_FEWEST_ROWS_TO_SHOW_GRADES = 20


def unit_of(table: Table, name: str, quantity: Quantity, given: str | None) -> str:
    """The unit in which a column holds a quantity: as the caller or the file states it, or else as its median suggests.

    Args:
        table: The table of patients.
        name: The column's name.
        quantity: The concept that it holds.
        given: The unit that the caller gave, if any.

    Raises:
        InputError: The stated unit is not known, the values do not fit it, or they fit no unit.
    """
    where = f"concepts.{quantity.name}"
    if not table.is_numeric(name):
        raise InputError(where, f"{quantity.name} needs a numeric column, and {name!r} holds categories.")
    if given is None:
        unit = _unit_in_file(table, name, quantity)
    else:
        unit = unit_named(given, quantity)
        if unit is None:
            raise InputError(where, f"The unit of {quantity.name} is one of {listed(quantity.units)}, not {given!r}.")
    if unit is None:
        return _unit_by_median(table, name, quantity)

    median = _median(table, name)
    low, high = quantity.possible
    if median is None or low <= median * quantity.units[unit].factor <= high:
        return unit
    # The median of identifiers is somebody's.
    if table.profile(name).role != "predictor":
        raise InputError(where, f"The values of {name!r} are not possible in {unit}.")
    raise InputError(where, f"The median of {name!r} is {median:g}, which is not possible in {unit}.")


def _unit_in_file(table: Table, name: str, quantity: Quantity) -> str | None:
    spellings = stated_units(table, name, quantity)
    units = {unit_named(spelling, quantity) for spelling in spellings}
    if None not in units and len(units) <= 1:
        return next(iter(units), None)
    doubt = (
        f"The file gives {name!r} the unit {listed(dict.fromkeys(spellings))}, whereas {quantity.name} is read in "
        f"just one of {listed(quantity.units)}. Convert the column, unless it is in one of these."
    )
    raise UnsettledError(quantity.name, doubt, {"column": name, "unit": f"<{' or '.join(quantity.units)}>"})


def _unit_by_median(table: Table, name: str, quantity: Quantity) -> str:
    concept = quantity.name
    fitting = _fitting_units(table, name, quantity)
    if _holds_grades(table, name) and len(quantity.units) > 1:
        message = f"{name!r} holds a few small whole numbers, which look like grades and not like {concept} itself."
        raise InputError(f"concepts.{concept}", f"{message} If they are measurements, map it with its `unit`.")
    common = [unit for unit in fitting if not quantity.units[unit].must_be_stated]
    rare = [unit for unit in fitting if unit not in common]
    if common and not any(_is_the_unit_of_others(table, name, unit, common[0]) for unit in rare):
        return common[0]

    if not fitting:
        # More likely it holds something else, so this is no step towards a score.
        sending = how_to_send({concept: {"column": name, "unit": f"<{' or '.join(quantity.units)}>"}})
        doubt = f"The values of {name!r} are not usual for {concept} in any unit. Is that really what it holds?"
        raise InputError(f"concepts.{concept}", f"{doubt} {sending}")
    if common:
        doubt = f"{name!r} has no stated unit, and may be in {' or '.join(fitting)}, given the other columns."
    else:
        doubt = f"{name!r} has no stated unit. Its values suit {' or '.join(fitting)}; check that this is right."
    unit = fitting[0] if len(fitting) == 1 else f"<{' or '.join(fitting)}>"
    raise UnsettledError(concept, doubt, {"column": name, "unit": unit})


def _is_the_unit_of_others(table: Table, name: str, rare: str, common: str) -> bool:
    """Whether some of the table's other measurements are evidently in the `rare` unit, and none in the `common` one.

    A laboratory that reports cholesterol in g/L reports triglycerides so too, and those look just like mmol/L.
    """
    evident = set()
    for concept, columns in find_candidates(table, taken=[name]).items():
        quantity = AMOUNTS.get(concept)
        if quantity is None or rare not in quantity.units:
            continue
        for other in filter(table.is_numeric, columns):
            stated = [unit_named(spelling, quantity) for spelling in stated_units(table, other, quantity)]
            units = {*stated} or {*_fitting_units(table, other, quantity)}
            if len(units) == 1 and not _holds_grades(table, other):
                evident |= units
    return rare in evident and common not in evident


def _fitting_units(table: Table, name: str, quantity: Quantity) -> list[str]:
    median = _median(table, name)
    fitting = []
    for spelling, unit in quantity.units.items():
        low, high = unit.usual_median
        if median is not None and low <= median <= high:
            fitting.append(spelling)
    return fitting


def _median(table: Table, name: str) -> float | None:
    values = table.series(name)
    # Zero and negative numbers are codes for a missing value.
    return cast(float | None, values.filter(values > 0).median())


def _holds_grades(table: Table, name: str) -> bool:
    highest = table.profile(name).max
    if highest is None or highest > _HIGHEST_GRADE:
        return False
    values = table.series(name).drop_nulls()
    return len(values) >= _FEWEST_ROWS_TO_SHOW_GRADES and bool((values % 1 == 0).all())
