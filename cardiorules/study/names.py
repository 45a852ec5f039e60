"""The names in a request, as the table spells them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cardiorules.errors import InputError, suggestion
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table


def in_the_tables_spelling(table: Table, spec: Spec) -> Spec:
    owner = {name: link.table for link in table.links.values() for name in link.table.names}

    def find(field: str, wanted: str) -> str:
        return wanted if wanted in owner else table.find(wanted, field)

    def names(field: str, wanted: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(find(field, name) for name in wanted))

    categorical, cuts = (
        names("categorical", spec.categorical),
        {find("cuts", name): at for name, at in spec.cuts.items()},
    )
    for name in cuts:
        if name in categorical or not owner.get(name, table).is_numeric(name):
            raise InputError("cuts", f"{name!r} holds categories, so it cannot be cut.")
    outcome = spec.outcome or _outcome_of_rules(spec.options.get("rules"))
    constraints = {
        side: {
            kind: [_constrained(table, name, f"constraints.{side}.{kind}") for name in wanted]
            for kind, wanted in own.items()
        }
        for side, own in spec.options.get("constraints", {}).items()
    }
    return replace(
        spec,
        outcome=outcome and outcome | {"column": table.find(outcome["column"], "outcome.column")},
        include=names("include", spec.include) if isinstance(spec.include, list) else spec.include,
        exclude=names("exclude", spec.exclude),
        categorical=categorical,
        cuts=cuts,
        one_row_per=None if spec.one_row_per is None else table.find(spec.one_row_per, "one_row_per"),
        options=spec.options | ({"constraints": constraints} if constraints else {}),
    )


def _outcome_of_rules(rules: Sequence[Mapping[str, Any]] | None) -> dict[str, Any] | None:
    """The column that all the rules predict a value of, if there is one."""
    sides = [rule.get("consequent", ()) for rule in rules or ()]
    if not sides or any(
        len(side) != 1 or side[0]["op"] != "=" or side[0]["column"] != sides[0][0]["column"] for side in sides
    ):
        return None
    first = sides[0][0]
    one_class = all(side == [first] for side in sides) and not isinstance(first["value"], list)
    return {"column": first["column"], "value": first["value"] if one_class else None}


def _constrained(table: Table, wanted: str, field: str) -> str:
    """An item, a column, or a category written as `column = value`."""
    items = [item for name in table.names if table.is_items(name) for item in table.items(name).names]
    if wanted in items or wanted in table.position:
        return wanted
    column, equals, value = wanted.partition(" = ")
    if items and not equals and wanted.casefold() not in map(str.casefold, table.names):
        raise InputError(field, f"There is no item or column {wanted!r}. {suggestion(wanted, [*items, *table.names])}")
    column = table.find(column, field)
    if not equals:
        return column
    coded = None if table.is_items(column) else table.categories(column)
    if coded is None or (code := coded.code_of(value)) is None:
        raise InputError(field, f"{column!r} has no value {value!r}.")
    return f"{column} = {(coded.levels or ())[code]}"
