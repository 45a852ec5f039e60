"""Rules that a caller sends, checked against the table."""

from collections.abc import Sequence
from typing import NamedTuple

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import COMPOSITES, Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.resolving import resolve_conditions
from cardiorules.runtime.values import loose_key
from cardiorules.study.outcome import WORDS_FOR_AN_EVENT, Outcome
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.parts import SentRule
from cardiorules.tables.table import Table

Side = tuple[Condition, ...]


class ResolvedRules(NamedTuple):
    """A caller's rules in the table's own spelling."""

    rules: Conjunctions
    consequents: Sequence[Sequence[Condition]]
    """What each class of `rules` stands for."""


def resolve_rules(
    table: Table, sent: Sequence[SentRule], outcome: Outcome, field_prefix: str = "rules.{}."
) -> ResolvedRules:
    """Check a caller's rules against the table, and keep them in the order sent.

    Args:
        table: The patients.
        sent: The rules.
        outcome: What the rules must predict. Where it has no column, any consequent will do.
        field_prefix: Where a rule stands in the request, for errors. `{}` stands for its position.
    """
    class_of: dict[Side, int] = {}
    if outcome.column:
        class_of = {outcome.consequents[label]: label for label in outcome.targets}

    antecedents = []
    classes = []
    for position, rule in enumerate(sent):
        prefix = field_prefix.format(position)
        classes.append(_class_of(rule, class_of, table, outcome, f"{prefix}consequent"))
        antecedent = resolve_conditions(rule.antecedent, table, f"{prefix}antecedent")
        if any(condition.column in outcome.columns for condition in antecedent):
            raise InputError(f"{prefix}antecedent", "The outcome cannot be one of its own conditions.")
        antecedents.append(antecedent)

    rules = Conjunctions.of(antecedents, classes, table)
    if outcome.column:
        return ResolvedRules(rules, outcome.consequents)
    consequents = list(class_of)
    return ResolvedRules(rules.predicting(consequents, table), consequents)


def _class_of(rule: SentRule, class_of: dict[Side, int], table: Table, outcome: Outcome, field: str) -> int:
    """The class that a rule predicts. Without an outcome, a new consequent is added to `class_of`."""
    label = outcome.event
    if rule.consequent is not None:
        consequent = tuple(rule.consequent)
        # A composite can only be the outcome's own, as the API spelt it.
        if consequent not in outcome.consequents or not outcome.column:
            consequent = resolve_conditions(consequent, table, field)
        if not outcome.column:
            class_of.setdefault(consequent, len(class_of))
        label = class_of.get(consequent)
    if label is None:
        choices = f"one of {listed(side[0].text for side in class_of)}" if outcome.column else "something"
        raise InputError(field, f"A rule here must predict {choices}.")
    return label


def common_outcome(rules: Sequence[SentRule]) -> OutcomeOption | None:
    """The outcome that all the rules are about, if there is one: a column of classes, a condition or a composite."""
    predicted = []
    for rule in rules:
        if rule.consequent is None or len(rule.consequent) != 1:
            return None
        predicted.append(rule.consequent[0])
    distinct = list(dict.fromkeys(predicted))
    if not distinct or any(condition.column != distinct[0].column for condition in distinct):
        return None

    first = distinct[0]
    if all(condition.op == "=" for condition in distinct):
        return OutcomeOption(first.column, first.value if len(distinct) == 1 and not first.is_plural else None)
    if len(distinct) > 2 or (len(distinct) == 2 and first != distinct[1].negated() and first.negated() != distinct[1]):
        return None
    # Of a condition and its opposite, the one that says yes, or more, is taken for the event.
    event = min(distinct, key=lambda condition: condition.op in ("!=", "<", "<=", "none"))
    if event.op in COMPOSITES:
        is_whole = event.is_plural and event.value and all(isinstance(part, Condition) for part in event.value)
        return OutcomeOption(event.column, conditions=event.value) if is_whole else None
    if event.op == "=":
        return None if event.is_plural else OutcomeOption(event.column, event.value)
    is_on_both_sides = any(one.column == event.column for rule in rules for one in rule.antecedent)
    return OutcomeOption(event.column, conditions=(event,)) if event.tests_a_cell and not is_on_both_sides else None


def predicts_no_event(rule: SentRule, outcome: OutcomeOption) -> bool:
    """Whether a rule's consequent is other than the event that the outcome names or implies."""
    if not rule.consequent:
        return False
    predicted = rule.consequent[0]
    if outcome.conditions:
        return predicted.op != ("any" if len(outcome.conditions) > 1 else outcome.conditions[0].op)
    events = WORDS_FOR_AN_EVENT if outcome.value is None else [loose_key(outcome.value)]
    return predicted.op != "=" or loose_key(predicted.value) not in events
