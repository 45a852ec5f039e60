"""The patients whom a rule cannot speak of, because one of its columns is not known in them.

Who gets a test done often depends on how ill they are. So a rule is compared only with the patients in whom all of
its columns are known: its known patients. These depend on nothing but which columns with gaps the rule uses, so
many rules share them, and they are counted once for all of those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.padding import sort_padding_last
from cardiorules.runtime.arrays import Codes, Words, group_keys, scramble
from cardiorules.runtime.compiled import kernel
from cardiorules.tables.table import Table


class KnownSets(NamedTuple):
    """The distinct pairs of a class and a set of columns with gaps that some rules have."""

    columns: Codes
    """By pair: a padded row of positions in `Unknowns.conditions`."""
    classes: Codes
    """By pair: the class."""
    of_rule: Codes
    """By rule: its pair."""


@dataclass(frozen=True)
class Unknowns:
    """The columns with unknown patients, among those that a list of conditions tests."""

    conditions: list[Condition]
    """For each such column, the condition that it is known."""
    column_of: Codes
    """For each condition of the list, its column's position in `conditions`, or -1. The last is for the padding."""

    @classmethod
    def of(cls, conditions: Sequence[Condition], table: Table) -> "Unknowns":
        """The unknowns that these conditions have in the table. A condition on linked rows has none."""
        columns = dict.fromkeys(condition.column for condition in conditions if condition.op != "exists")
        position_of = {name: position for position, name in enumerate(filter(table.has_unknowns, columns))}
        column_of = np.full(len(conditions) + 1, -1, np.int32)
        if position_of:
            column_of[:-1] = [
                -1 if condition.op == "exists" else position_of.get(condition.column, -1) for condition in conditions
            ]
        return cls([Condition.known(name) for name in position_of], column_of)

    def __len__(self) -> int:
        return len(self.conditions)

    def sets_of(self, antecedents: Codes, classes: Codes) -> KnownSets:
        """Group rules, given as padded positions in the list of conditions and as classes, by their known patients."""
        of_rule, firsts = group_keys(_keys(antecedents, classes, self.column_of))
        columns = sort_padding_last(self.column_of[antecedents[firsts]])
        return KnownSets(columns, classes[firsts], of_rule)


@kernel
def _keys(antecedents: Codes, classes: Codes, column_of: Codes) -> Words:
    """A 64-bit key for each rule: a sum with a term for its class, and one for each of its columns with gaps."""
    keys = np.empty(len(antecedents), np.uint64)
    last_rule_with = np.full(len(column_of), -1, np.int64)  # By column. A rule may test one twice.
    for rule in range(len(antecedents)):
        key = scramble(~np.uint64(classes[rule]))
        for position in range(antecedents.shape[1]):
            column = column_of[antecedents[rule, position]]
            if column >= 0 and last_rule_with[column] != rule:
                last_rule_with[column] = rule
                key += scramble(np.uint64(column))
        keys[rule] = key
    return keys
