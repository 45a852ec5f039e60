"""Any classifier of rules, once built: the rules in order, a vote for each class from each, and a way to count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
from scipy.special import softmax

from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.study.cohort import Cohort

Counting = Literal["first", "all", "best", "cover"]
"""Which matching rules decide: the first; all; each class's first five, averaged; or for each class, those on
columns not yet used, their votes being log probabilities."""

_BEST = 5
_PAIRS_A_BATCH = 2**22


@dataclass(frozen=True)
class Voter:
    rule_table: RuleTable

    @classmethod
    def of(cls, rules: Conjunctions, votes: Floats, counting: Counting, default: Array, cohort: Cohort) -> "Voter":
        """`default` is the class weights for a row on which no rule votes."""
        notes = {
            "counting": counting,
            "classes": list(cohort.outcome.names),
            "default": (default / default.sum()).tolist(),
            "sizes": cohort.mined.sizes.tolist(),
        }
        columns = {str(label): np.ascontiguousarray(column, np.float64) for label, column in enumerate(votes.T)}
        return cls(RuleTable(rules.compact(), cohort.outcome.consequents, columns, notes=notes))

    def to_bytes(self) -> bytes:
        return self.rule_table.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Voter":
        return cls(RuleTable.from_bytes(data))

    @property
    def classes(self) -> Sequence[Value]:
        return list(self.rule_table.notes["classes"])

    @cached_property
    def votes(self) -> Floats:
        return np.column_stack(list(self.rule_table.columns.values()))

    @cached_property
    def names(self) -> list[dict[str, str]]:
        return [
            {"id": own, "text": text} for own, text in zip(self.rule_table.ids(), self.rule_table.texts(), strict=True)
        ]

    @property
    def rows_a_batch(self) -> int:
        return 64 * max(_PAIRS_A_BATCH // (64 * max(len(self.rule_table), 1)), 1)

    def totals(self, matches: Flags) -> tuple[Floats, Flags]:
        """From matches by rule and row: the votes by row and class, and the matches that decide."""
        counting, labels, deciding = self.rule_table.notes["counting"], self.rule_table.rules.classes, matches
        if counting != "all":
            groups = np.zeros_like(labels) if counting == "first" else labels
            deciding = _deciding(matches, groups, self._columns, {"first": 1, "best": _BEST, "cover": 0}[counting])
        totals = _add_votes(deciding, self.votes)
        if counting == "best":
            totals /= np.maximum(_add_votes(deciding, (self.votes > 0).astype(np.float64)), 1)
        return totals.T, deciding

    def vote(self, matches: Flags) -> tuple[Floats, Flags]:
        """Like `totals`, but as shares that add up to one."""
        totals, deciding = self.totals(matches)
        if self.rule_table.notes["counting"] == "cover":
            totals = softmax(totals + np.where(self.rule_table.notes["sizes"], 0, -np.inf), axis=1) * deciding.T.any(
                axis=1, keepdims=True
            )
        sums = totals.sum(axis=1, keepdims=True)
        return np.where(sums > 0, totals / np.where(sums > 0, sums, 1), self.rule_table.notes["default"]), deciding

    def label_of(self, scores: Floats) -> Array:
        """Ties go to the larger class."""
        order = np.argsort(-np.array(self.rule_table.notes["sizes"]), kind="stable")
        return np.asarray(order[scores[:, order].round(12).argmax(axis=1)])

    def score(self, sample: PatientSet, runner: Runner, as_shares: bool = True) -> Floats:
        """By class, for each of `sample.rows`."""
        rules, step, parts = self.rule_table.rules, self.rows_a_batch // 64, []
        bits = np.vstack([sample.bitsets(rules.conditions, runner), sample.everyone])
        for start in range(0, bits.shape[1], step):
            part = np.ascontiguousarray(bits[:, start : start + step])
            covers = reduce(np.bitwise_and, (part.take(column, axis=0) for column in rules.antecedents.T))
            matches = (
                np.unpackbits(covers.view(np.uint8), bitorder="little").view(np.bool_).reshape(-1, 64 * part.shape[1])
            )
            parts.append((self.vote if as_shares else self.totals)(matches)[0])
            runner.advance(0)
        used = sample.slots >= 0
        return np.concatenate(parts)[used][np.argsort(sample.slots[used])]

    def describe(self, cohort: Cohort, runner: Runner) -> dict[str, Any]:
        def accuracy(sample: PatientSet) -> float:
            return float(np.mean(self.label_of(self.score(sample, runner)) == sample.labels[sample.rows]))

        correct = {"train": accuracy(cohort.mined), "holdout": accuracy(cohort.tested) if cohort.holdout else None}
        return {"rules": len(self.rule_table), "correctly_classified": correct}

    @cached_property
    def _columns(self) -> Codes:
        """The columns of each rule's conditions, as numbers."""
        rules = self.rule_table.rules
        numbers = np.unique([condition.column for condition in rules.conditions], return_inverse=True)[1]
        return np.append(numbers, -1).astype(np.int32)[rules.antecedents]


@kernel
def _add_votes(matches: Flags, votes: Floats) -> Floats:
    """By class and row. A matrix product would first turn every flag into a float."""
    totals = np.zeros((votes.shape[1], matches.shape[1]))
    for rule in range(len(matches)):
        for label in range(votes.shape[1]):
            vote = votes[rule, label]
            if vote != 0:
                for row in range(matches.shape[1]):
                    totals[label, row] += vote * matches[rule, row]
    return totals


@kernel
def _deciding(matches: Flags, groups: Codes, columns: Codes, most: int) -> Flags:
    """Each group's first `most` matches; or, if that is 0, those on columns that none before has used."""
    deciding, group_count, column_count = np.zeros(matches.shape, np.bool_), 1, 1
    for rule in range(len(matches)):
        group_count = max(group_count, groups[rule] + 1)
        for column in columns[rule]:
            column_count = max(column_count, column + 1)
    taken = np.zeros((group_count, 1 if most else column_count, matches.shape[1]), np.int8)
    for rule in range(len(matches)):
        for row in range(matches.shape[1]):
            if matches[rule, row] and most:
                deciding[rule, row] = taken[groups[rule], 0, row] < most
                taken[groups[rule], 0, row] += deciding[rule, row]
            elif matches[rule, row]:
                free = True
                for column in columns[rule]:
                    free &= column < 0 or not taken[groups[rule], column, row]
                for column in columns[rule]:
                    if free and column >= 0:
                        deciding[rule, row], taken[groups[rule], column, row] = True, 1
    return deciding
