"""Rules that a caller sends, checked against the table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition, resolve_conditions
from cardiorules.rules.covers import Conjunctions
from cardiorules.study.cohort import Outcome
from cardiorules.tables.table import Table


class Given(NamedTuple):
    rules: Conjunctions
    consequents: Sequence[Sequence[Condition]]


def given_rules(
    table: Table, sent: Sequence[Mapping[str, Any]], outcome: Outcome, prefix: Callable[[int], str] = "rules.{}.".format
) -> Given:
    """In the order sent. Without an outcome any consequent will do. `prefix` says where each stands in the request."""
    labels = {outcome.consequents[label]: label for label in outcome.targets if outcome.column}
    antecedents, classes = [], []
    for position, rule in enumerate(sent):
        field, label = prefix(position), outcome.event
        if "consequent" in rule:
            consequent = resolve_conditions(map(Condition.from_json, rule["consequent"]), table, f"{field}consequent")
            label = labels.get(consequent) if outcome.column else labels.setdefault(consequent, len(labels))
        if label is None:
            choices = f"one of {listed(side[0].text for side in labels)}" if outcome.column else "something"
            raise InputError(f"{field}consequent", f"A rule here must predict {choices}.")
        antecedents.append(
            resolve_conditions(map(Condition.from_json, rule["antecedent"]), table, f"{field}antecedent")
        )
        classes.append(label)
        if any(condition.column == outcome.column for condition in antecedents[-1]):
            raise InputError(f"{field}antecedent", "The outcome cannot be one of its own conditions.")
    rules = Conjunctions.of(antecedents, classes, table)
    return (
        Given(rules, outcome.consequents)
        if outcome.column
        else Given(rules.predicting(list(labels), table), list(labels))
    )
