"""Conditions and numbers as a reader would say them."""

from collections.abc import Mapping, Sequence
from typing import Any

from cardiorules.clinical.concepts import FLAGS
from cardiorules.runtime.values import Json, Value

_NO_VALUE = "\N{EN DASH}"
_PHRASES = {
    "=": "is {}",
    "!=": "is not {}",
    "<": "is under {}",
    "<=": "is {} or less",
    ">": "is over {}",
    ">=": "is {} or more",
    "contains": "include {}",
}


def in_words(
    conditions: Sequence[Json], concepts: Mapping[str, Json], levels: Mapping[str, Sequence[Value] | None]
) -> str:
    """The conditions as one phrase, such as "age is 55 or more and sex is male".

    Args:
        conditions: The conditions, as the API shows them.
        concepts: The summary's `concepts`: the column that holds each, with its unit or its coding.
        levels: The values of each column that was mined as categories.
    """
    phrases = []
    for condition in conditions:
        simplified = _as_equality(condition, levels.get(condition["column"]))
        phrases.append(_phrase(simplified, concepts))
    return " and ".join(phrases)


def step_in_words(column: str, step: float, concepts: Mapping[str, Json]) -> str:
    """A step up a trend's column, such as "10 years more in age". `concepts` is the summary's, and gives the unit."""
    _, binding = _concept_in(column, concepts)
    unit = f" {binding['unit']}" if "unit" in binding else ""
    return f"{step:g}{unit} more in {column}"


def _as_equality(condition: Json, levels: Sequence[Value] | None) -> Json:
    """The condition with `=`, if it is a tree's cut between a column's only two values, such as `smoker > 0`."""
    if levels is None or len(levels) != 2:
        return condition
    lower, upper = levels
    if condition["op"] not in ("<=", ">") or condition["value"] != lower:
        return condition
    return {**condition, "op": "=", "value": upper if condition["op"] == ">" else lower}


def _phrase(condition: Json, concepts: Mapping[str, Json]) -> str:
    name = condition["column"]
    op = condition["op"]
    if op == "exists":
        if not condition["where"]:
            return f"there is a {name}"
        return f"there is a {name} in which {in_words(condition['where'], concepts={}, levels={})}"

    value = condition["value"]
    concept, binding = _concept_in(name, concepts)
    unit = f" {binding['unit']}" if "unit" in binding else ""
    if op == "in_range":
        return f"{name} is from {value[0]} to under {value[1]}{unit}"
    if op == "in":
        return f"{name} is {' or '.join(map(str, value))}"
    if op == "=" and concept in FLAGS and not isinstance(value, str):
        # A column of sex may be called `male`, and "male is female" would puzzle.
        subject = "sex" if concept == "sex" else name
        for label in FLAGS[concept].labels:
            if binding[label] == value:
                return f"{subject} is {label}"
    predicate = _PHRASES[op].format(f"{value}{unit}")
    return f"{name} {predicate}"


def _concept_in(column: str, concepts: Mapping[str, Json]) -> tuple[str, Mapping[str, Any]]:
    """The concept that a column holds, and its unit or coding. Both are empty if it holds none."""
    for concept, binding in concepts.items():
        if binding.get("column") == column:
            return concept, binding
    return "", {}


def percent(share: float | None) -> str:
    """A share as a percentage, with a decimal where it is small or would round to 100%."""
    if share is None:
        return _NO_VALUE
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def figure(value: float | None, otherwise: str = _NO_VALUE) -> str:
    """A value to three significant digits, or whole from 1,000 up. None is shown as `otherwise`."""
    if value is None:
        return otherwise
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def ratio(effect: Json) -> str:
    """An effect with its interval, such as "1.94 (1.73 to 2.18)"."""
    if effect["value"] is None:
        return "not estimable"
    low, high = effect["interval"]
    return f"{figure(effect['value'])} ({figure(low)} to {figure(high, 'infinite')})"


def p_value(p: float | None) -> str:
    """A p-value as journals print it."""
    if p is None:
        return "not tested"
    if p < 0.001:
        return "< 0.001"
    return f"{p:.2g}"
