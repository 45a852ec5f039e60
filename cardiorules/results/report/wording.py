"""Conditions and numbers as a reader would say them."""

from collections.abc import Mapping, Sequence
from typing import Any

from cardiorules.clinical.concepts import FLAGS

_OPERATORS = {
    "=": "is {}",
    "!=": "is not {}",
    "<": "is under {}",
    "<=": "is {} or less",
    ">": "is over {}",
    ">=": "is {} or more",
    "contains": "include {}",
}


def in_words(
    conditions: Sequence[Mapping[str, Any]], concepts: Mapping[str, Mapping[str, Any]], levels: Mapping[str, Any]
) -> str:
    return " and ".join(_condition(_as_level(one, levels.get(one["column"])), concepts) for one in conditions)


def _as_level(condition: Mapping[str, Any], levels: Sequence[Any] | None) -> Mapping[str, Any]:
    """A tree says `smoker > 0`, which of two values leaves one."""
    if levels and len(levels) == 2 and condition["op"] in ("<=", ">") and condition["value"] == levels[0]:
        return {**condition, "op": "=", "value": levels[condition["op"] == ">"]}
    return condition


def _condition(condition: Mapping[str, Any], concepts: Mapping[str, Mapping[str, Any]]) -> str:
    name, op, value = condition["column"], condition["op"], condition.get("value")
    if op == "exists":
        return f"there is a {name}" + (
            f" in which {in_words(condition['where'], {}, {})}" if condition["where"] else ""
        )
    concept, mapping = next(((c, own) for c, own in concepts.items() if own["column"] == name), ("", {}))
    unit = f" {mapping['unit']}" if "unit" in mapping else ""
    if op == "in_range":
        return f"{name} is from {condition['value'][0]} to under {condition['value'][1]}{unit}"
    if op == "in":
        return f"{name} is {' or '.join(map(str, condition['value']))}"
    for label in FLAGS[concept].labels if concept in FLAGS and op == "=" and not isinstance(value, str) else ():
        if mapping[label] == value:
            return f"{'sex' if concept == 'sex' else name} is {label}"
    return f"{name} {_OPERATORS[op].format(f'{value}{unit}')}"


def percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def figure(value: float | None, otherwise: str = "\N{EN DASH}") -> str:
    return otherwise if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def p_value(p: float | None) -> str:
    return "not tested" if p is None else "< 0.001" if p < 0.001 else f"{p:.2g}"
