"""A caller's conditions, checked against a table and put in its spelling."""

import math
from collections.abc import Iterable

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.rules.conditions import COMPOSITES, Condition, reading_order
from cardiorules.rules.undecided import refuse_undecided
from cardiorules.runtime.values import Value, loose_key, plain_number
from cardiorules.tables.table import Table


def resolve_conditions(given: Iterable[Condition], table: Table, field: str) -> tuple[Condition, ...]:
    """A caller's conditions in the table's spelling and order, so that one rule has one id.

    Args:
        given: The conditions as the caller wrote them.
        table: The table that they must apply to.
        field: Where the list stands in the request.

    Raises:
        InputError: A condition does not apply to the table.
    """
    resolved = {resolve_condition(condition, table, f"{field}.{position}") for position, condition in enumerate(given)}
    return tuple(sorted(resolved, key=reading_order(table)))


def resolve_condition(condition: Condition, table: Table, field: str) -> Condition:
    """One of a caller's conditions in the table's spelling. The arguments are as for `resolve_conditions`."""
    if condition.op in COMPOSITES:
        raise InputError(f"{field}.op", f"`{condition.op}` can only be the consequent, as a job's `outcome` made it.")
    if condition.op == "exists":
        return _resolve_exists(condition, table, field)
    name = table.find(condition.column, f"{field}.column")
    condition = Condition(name, condition.op, condition.value)
    condition.check_shape(field)
    if (condition.op == "contains") != table.is_items(name):
        raise InputError(f"{field}.op", "A column of baskets takes `contains`, and no other column does.")
    if condition.op == "contains":
        return _resolve_contains(condition, table, field)

    levels = None
    if table.is_numeric(name):
        values = [_read_number(value, name, f"{field}.value") for value in condition.values]
        refuse_undecided(table, name, condition.op, values, f"{field}.value")
    else:
        if name not in table.ordered:
            condition.check_suits_categories(field, "holds categories with no order")
        values = [find_level(value, table, name, f"{field}.value") for value in condition.values]
        levels = table.categories(name).levels
    if condition.op == "in":
        values = sorted(set(values))
    return condition.with_values(values, field, levels)


def _resolve_exists(condition: Condition, table: Table, field: str) -> Condition:
    has_where = condition.is_plural and all(isinstance(inner, Condition) for inner in condition.value)
    if condition.column not in table.links or not has_where:
        raise InputError(field, "`exists` takes a table linked straight to the patients in `links`, and `where`.")
    linked_table = table.links[condition.column].table
    return condition._replace(value=resolve_conditions(condition.value, linked_table, f"{field}.where"))


def _resolve_contains(condition: Condition, table: Table, field: str) -> Condition:
    items = table.all_items(condition.column)
    code = items.column.code_of(condition.value)
    if code is None:
        hint = suggestion(str(condition.value), items.names)
        raise InputError(f"{field}.value", f"No basket has this item. {hint}")
    return condition._replace(value=items.names[code])


def _read_number(value: Value, name: str, field: str) -> Value:
    number = loose_key(value)
    if isinstance(number, str) or not math.isfinite(number):
        raise InputError(field, f"{name!r} is numeric, and {value!r} is not a number.")
    return plain_number(number)


def find_level(value: Value, table: Table, name: str, field: str) -> Value:
    """The level of a column that a caller means, in the table's spelling.

    Args:
        value: What the caller wrote.
        table: The table of patients.
        name: The column's name in the table.
        field: Where the value stands in the request.

    Raises:
        InputError: The column has no such level.
    """
    column = table.categories(name)
    levels = column.levels or ()
    code = column.code_of(value)
    if code is not None:
        return levels[code]
    message = f"{name!r} has no value {value!r}."
    if not table.profile(name).is_private:
        message += f" It has {listed(levels)}."
    raise InputError(field, message)
