"""Rules in clinical words: "Current smoker, and systolic pressure of 160 mmHg or more".

A column that holds a concept is said in the concept's words. Any other is said by its own name and values, with no
guess at what they mean. The results are plain text, which a page or a card must escape.
"""

import re
from collections.abc import Sequence

import numpy as np

from cardiorules.clinical.concepts import FLAGS, QUANTITIES, wording
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.conditions import COMPOSITES, Condition
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.column import Column
from cardiorules.tables.mapping import Binding
from cardiorules.tables.naming import name_key

_FLAG_PHRASES = {
    "sex": ("male", "female"),
    "smoker": ("current smoker", "not a current smoker"),
    "treated_bp": ("on blood-pressure treatment", "not on blood-pressure treatment"),
    "prior_cvd": ("established cardiovascular disease", "no established cardiovascular disease"),
    "race": ("Black", "not Black"),
}
"""A flag when it is true and when it is false. Any other is its wording, with or without "no"."""
_BOUND_PHRASES = {"<": "under {}", "<=": "of {} or less", ">": "over {}", ">=": "of {} or more"}
_NOT_YES_OR_NO = {*FLAGS["sex"].column_names, *FLAGS["race"].column_names} - {"male", "ismale", "female", "isfemale"}
"""Names of columns in which 0 and 1 are codes."""

_CAMEL_CASE = re.compile(r"[A-Z]?[a-z]{2,}([A-Z][a-z]+)*([A-Z]{2,})?")
_CAMEL_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


def conditions_in_words(conditions: Sequence[Condition], vocabulary: Vocabulary) -> str:
    """Say conditions that all hold, in words that can stand inside a sentence.

    Args:
        conditions: One side of a rule.
        vocabulary: That of its rule set.
    """
    phrases = [_phrase(condition, vocabulary) for condition in _with_ranges(conditions)]
    if not phrases:
        return "any patient"
    if len(phrases) == 1:
        return phrases[0]
    # The comma keeps "and" apart from the "or" that many phrases end in.
    return f"{', '.join(phrases[:-1])}, and {phrases[-1]}"


def column_in_words(column: str, vocabulary: Vocabulary) -> str:
    """Say what a `column` of the `vocabulary` holds: its concept, its label, or else its name as separate words."""
    binding = vocabulary.binding_by_column.get(column)
    if binding and _is_whole_concept(binding):
        return wording(binding.concept)
    if column in vocabulary.labels:
        return vocabulary.labels[column]
    if vocabulary.is_score(column):
        # A card's own score may be by another model.
        return f"{vocabulary.risk_years:g}-year risk by {vocabulary.risk_model}"
    parts = column.replace("_", " ").split()
    return " ".join(map(_split_camel_case, parts)) or column


def amount_in_words(column: str, amount: float, vocabulary: Vocabulary) -> str:
    """Say an `amount` of a `column` of the `vocabulary` with its unit, such as "10 years"."""
    return f"{amount:g}{_unit_of(column, vocabulary)}"


def _is_whole_concept(binding: Binding) -> bool:
    """Whether the column says all that its concept does. One of past strokes is only a part of `prior_cvd`."""
    return not (binding.concept == "prior_cvd" and "cvd" not in binding.column.casefold())


def _split_camel_case(name: str) -> str:
    if not _CAMEL_CASE.fullmatch(name):
        return name
    return " ".join(word if word.isupper() else word.lower() for word in _CAMEL_WORD.findall(name))


def _with_ranges(conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions, with each lower bound that an upper one follows joined into one of the operator `between`."""
    joined: list[Condition] = []
    for condition in conditions:
        previous = joined[-1] if joined else condition
        if previous.column == condition.column and previous.op in (">", ">=") and condition.op in ("<", "<="):
            joined[-1] = Condition(condition.column, "between", (previous, condition))
        elif condition.op == "in_range":
            low, high = condition.value
            bounds = (Condition(condition.column, ">=", low), Condition(condition.column, "<", high))
            joined.append(Condition(condition.column, "between", bounds))
        else:
            joined.append(condition)
    return joined


def _phrase(condition: Condition, vocabulary: Vocabulary) -> str:
    name = column_in_words(condition.column, vocabulary)
    if condition.op in COMPOSITES:
        either = ", or ".join(conditions_in_words([part], vocabulary) for part in condition.value)
        return either if condition.op == "any" else f"none of ({either})"
    if condition.op == "contains":
        return f"{name} including {condition.value}"
    if condition.op == "exists":
        return _linked_row_phrase(condition, name, vocabulary)
    if condition.op == "between":
        return f"{name} {_range(condition, vocabulary)}"
    if flag_phrase := _flag_phrase(condition, name, vocabulary):
        return flag_phrase
    if condition.compares_numbers and len(levels := vocabulary.levels.get(condition.column) or ()) == 2:
        # A tree cuts between two codes, which have no order for a reader.
        picked = _picked_levels(condition, levels)
        condition = Condition(condition.column, "=", *picked) if len(picked) == 1 else condition
    if condition.op in _BOUND_PHRASES:
        amount = _amount(condition, vocabulary)
        return f"{name} {_BOUND_PHRASES[condition.op].format(amount)}"
    return _levels_phrase(condition, name, vocabulary)


def _linked_row_phrase(condition: Condition, name: str, vocabulary: Vocabulary) -> str:
    if not condition.value:
        return f"a record in {name}"
    inner = [part._replace(column=part.column.removeprefix(f"{condition.column}.")) for part in condition.value]
    # A linked table's `age` is not the patient's, so its columns are read without the patients' concepts.
    no_columns = Vocabulary({}, [], [], {}, {}, [], None, vocabulary.risk_years, None)
    return f"a record in {name} with ({conditions_in_words(inner, no_columns)})"


def _range(condition: Condition, vocabulary: Vocabulary) -> str:
    low, high = condition.value
    start = f"of {low.value}" if low.op == ">=" else f"over {low.value}"
    link = "to under" if high.op == "<" else "up to"
    phrase = f"{start} {link} {high.value}{_unit_of(condition.column, vocabulary)}"
    return phrase + _in_standard_unit(condition.column, [low.value, high.value], vocabulary)


def _amount(condition: Condition, vocabulary: Vocabulary) -> str:
    standard = _in_standard_unit(condition.column, [condition.value], vocabulary)
    return f"{condition.value}{_unit_of(condition.column, vocabulary)}{standard}"


def _unit_of(column: str, vocabulary: Vocabulary) -> str:
    binding = vocabulary.binding_by_column.get(column)
    unit = binding.unit if binding and binding.unit else vocabulary.units.get(column)
    if not unit:
        return ""
    return unit if unit == "%" else f" {unit}"


def _in_standard_unit(column: str, values: Sequence[float], vocabulary: Vocabulary) -> str:
    """The values again in the unit in which a patient's own are shown, if the table had another."""
    binding = vocabulary.binding_by_column.get(column)
    if binding is None or binding.unit is None:
        return ""
    quantity = QUANTITIES[binding.concept]
    if binding.unit == quantity.standard_unit:
        return ""
    factor = quantity.units[binding.unit].factor
    converted = " to ".join(f"{round(value * factor, 1):g}" for value in values)
    return f" ({converted} {quantity.standard_unit})"


def _flag_phrase(condition: Condition, name: str, vocabulary: Vocabulary) -> str | None:
    """The phrase of a condition that picks just the values that mean yes, or just those that mean no."""
    levels = vocabulary.levels.get(condition.column)
    binding = vocabulary.binding_by_column.get(condition.column)
    if not levels or (binding and binding.unit):
        return None
    picked = _picked_levels(condition, levels)
    if not picked:
        return None

    yes_phrase, no_phrase = f"{name}: yes", f"{name}: no"
    if binding:
        yes_levels, no_levels = set(binding.true), set(binding.false)
        if _is_whole_concept(binding):
            yes_phrase, no_phrase = _FLAG_PHRASES.get(binding.concept, (name, f"no {name}"))
    elif {loose_key(level) for level in levels} == {0, 1} and name_key(condition.column) not in _NOT_YES_OR_NO:
        yes_levels = {level for level in levels if loose_key(level) == 1}
        no_levels = set(levels) - yes_levels
    else:
        return None

    if picked == yes_levels.intersection(levels):
        return yes_phrase
    return no_phrase if picked == no_levels.intersection(levels) else None


def _picked_levels(condition: Condition, levels: Sequence[Value]) -> set[Value]:
    if condition.compares_numbers:
        if any(isinstance(level, str) for level in levels):
            return set()
        column = Column(condition.column, np.array(levels, np.float64))
    else:
        column = Column(condition.column, np.arange(len(levels)), tuple(levels))
    return {level for level, holds in zip(levels, condition.holds(column), strict=True) if holds}


def _levels_phrase(condition: Condition, name: str, vocabulary: Vocabulary) -> str:
    unit = _unit_of(condition.column, vocabulary)
    values = " or ".join(str(value) for value in condition.values) + unit
    if condition.op == "!=":
        return f"{name} other than {values}"
    if unit:
        return f"{name} of {values}"
    is_in_words = any(isinstance(value, str) for value in condition.values)
    return f"{name}: {values}" if is_in_words else f"{name} recorded as {values}"
