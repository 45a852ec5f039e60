"""Any classifier of rules, once built: the rules in order, a vote for each class from each, and a way to count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal, TypedDict

import numpy as np
from scipy.special import softmax

from cardiorules.predict.classifiers.predictor import Predictor
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.patient_sums import sums_by_patient
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Words
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.study.cohort import Cohort
from cardiorules.study.plan import Plan

Counting = Literal["first", "all", "best", "cover"]
"""Which of the matching rules decide.

- `first`: the first one.
- `all`: all of them, their votes added.
- `best`: each class's first five, their votes averaged.
- `cover`: for each class, those whose columns no earlier rule has used. Their votes are log probabilities.
"""

_MOST_DECIDING = {"first": 1, "best": 5, "cover": 0}
_PAIRS_A_BATCH = 2**22


class RuleName(TypedDict):
    """A rule as an answer refers to it."""

    id: str
    text: str


@dataclass(frozen=True)
class Voter(Predictor):
    """A classifier in which the rules that match a patient vote on the class."""

    rule_table: RuleTable
    """The rules in order of precedence, with a column of votes for each class."""
    counting: Counting
    classes: Sequence[Value]
    default: Sequence[float]
    """The share of each class for a patient on whom no rule votes."""
    sizes: Sequence[int]
    imagined_vote: float = 0.0
    """A vote that the classes share equally wherever a rule votes. It changes no winner.

    Without it, all the patients whose rules agree have a share of 1, however many and strong those rules are.
    """

    @classmethod
    def of(cls, rules: Conjunctions, votes: Floats, counting: Counting, default: Array, cohort: Cohort) -> "Voter":
        """A voter made of what a builder has learnt.

        Args:
            rules: The rules in order of precedence.
            votes: The votes by rule and class.
            counting: Which of the matching rules decide.
            default: The weight of each class for a patient on whom no rule votes.
            cohort: The cohort that the rules were learnt from.
        """
        columns = {str(label): np.ascontiguousarray(column, np.float64) for label, column in enumerate(votes.T)}
        return cls(
            rule_table=RuleTable(rules.compact(), cohort.outcome.consequents, columns),
            counting=counting,
            classes=list(cohort.outcome.names),
            default=(default / default.sum()).tolist(),
            sizes=cohort.mined.sizes.tolist(),
        )

    def to_bytes(self) -> bytes:
        """The voter as it is stored: its rule table, with the other fields as the table's notes."""
        notes = {
            "counting": self.counting,
            "classes": self.classes,
            "default": self.default,
            "sizes": self.sizes,
            "imagined_vote": self.imagined_vote,
        }
        return replace(self.rule_table, notes=notes).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Voter":
        """The voter that `to_bytes` wrote as `data`."""
        rule_table = RuleTable.from_bytes(data)
        notes = rule_table.notes
        imagined_vote = notes.get("imagined_vote", 0.0)  # Version 0.1.0 stored none.
        return cls(rule_table, notes["counting"], notes["classes"], notes["default"], notes["sizes"], imagined_vote)

    @property
    def rule_count(self) -> int:
        return len(self.rule_table)

    @property
    def conditions(self) -> Sequence[Condition]:
        return self.rule_table.rules.conditions

    def cohort_in(self, plan: Plan) -> Cohort:
        """The values that its rules were mined on."""
        return plan.searched

    @cached_property
    def votes(self) -> Floats:
        """The votes by rule and class."""
        return np.column_stack(list(self.rule_table.columns.values()))

    @cached_property
    def names(self) -> list[RuleName]:
        """The id and text of each rule."""
        pairs = zip(self.rule_table.ids(), self.rule_table.texts(), strict=True)
        return [{"id": rule_id, "text": text} for rule_id, text in pairs]

    @property
    def rows_a_batch(self) -> int:
        """How many rows to vote on at once, to bound the memory. It is a whole number of 64-bit words."""
        pairs_a_word = 64 * max(len(self.rule_table), 1)
        return 64 * max(_PAIRS_A_BATCH // pairs_a_word, 1)

    def totals(self, matches: Flags) -> tuple[Floats, Flags]:
        """Count the votes.

        Args:
            matches: Whether each rule matches, by rule and row.

        Returns:
            The totals by row and class, and the matches that decided, by rule and row.
        """
        deciding = self._deciding(matches)
        totals = _add_votes(deciding, self.votes)
        if self.counting == "best":
            voting_rules = _add_votes(deciding, (self.votes > 0).astype(np.float64))
            totals /= np.maximum(voting_rules, 1)
        return totals.T, deciding

    def vote(self, matches: Flags) -> tuple[Floats, Flags]:
        """The result of `totals` for the same matches, with each row's totals as shares that add up to one."""
        totals, deciding = self.totals(matches)
        if self.counting == "cover":
            # A class without training patients has no rules, and its total of 0 would otherwise win.
            penalty = np.where(self.sizes, 0, -np.inf)
            is_decided = deciding.T.any(axis=1, keepdims=True)
            totals = softmax(totals + penalty, axis=1) * is_decided
        return self._as_shares(totals), deciding

    def _as_shares(self, totals: Floats) -> Floats:
        has_votes = totals.sum(axis=1, keepdims=True) > 0
        is_present = np.array(self.sizes) > 0
        totals = totals + self.imagined_vote * is_present / is_present.sum()
        sums = totals.sum(axis=1, keepdims=True)
        shares = totals / np.where(has_votes, sums, 1)
        return np.where(has_votes, shares, self.default)

    def score(self, patients: PatientSet, runner: Runner, as_shares: bool = True) -> Floats:
        """The scores by patient and class, in the order of `patients.rows`.

        Args:
            patients: The patients to score.
            runner: Gives threads, and the chance to cancel.
            as_shares: Whether to give the shares of `vote` or the raw `totals`.
        """
        if self.counting == "all":
            totals = sums_by_patient(self.rule_table.rules, self.votes, patients, runner)
            return self._as_shares(totals) if as_shares else totals

        count_votes = self.vote if as_shares else self.totals
        # Short antecedents are padded with -1, which selects the last row: everyone.
        bits = np.vstack([patients.bitsets(self.rule_table.rules.conditions, runner), patients.everyone])
        words_a_batch = self.rows_a_batch // 64
        batches = []
        for start in range(0, bits.shape[1], words_a_batch):
            scores, _ = count_votes(self._matches(bits[:, start : start + words_a_batch]))
            batches.append(scores)
            runner.advance(0)
        by_slot = np.concatenate(batches)
        is_patient = patients.slots >= 0
        return by_slot[is_patient][np.argsort(patients.slots[is_patient])]

    def _matches(self, bits: Words) -> Flags:
        """Whether each rule matches, by rule and slot, from a bitset for each condition."""
        bits = np.ascontiguousarray(bits)
        antecedents = self.rule_table.rules.antecedents
        covers = reduce(np.bitwise_and, (bits.take(conditions, axis=0) for conditions in antecedents.T))
        flags = np.unpackbits(covers.view(np.uint8), bitorder="little").view(np.bool_)
        return flags.reshape(-1, 64 * bits.shape[1])

    def _deciding(self, matches: Flags) -> Flags:
        """The matches that decide, by rule and row."""
        if self.counting == "all":
            return matches
        labels = self.rule_table.rules.classes
        groups = np.zeros_like(labels) if self.counting == "first" else labels
        return _deciding_matches(matches, groups, self._column_numbers, _MOST_DECIDING[self.counting])

    @cached_property
    def _column_numbers(self) -> Codes:
        """The column of each of a rule's conditions, as a number, padded with -1 as the antecedents are."""
        rules = self.rule_table.rules
        _, numbers = np.unique([condition.column for condition in rules.conditions], return_inverse=True)
        return np.append(numbers, -1).astype(np.int32)[rules.antecedents]


@kernel
def _add_votes(matches: Flags, votes: Floats) -> Floats:
    """The sum of the matching rules' votes, by class and row. A matrix product would first make every flag a float."""
    totals = np.zeros((votes.shape[1], matches.shape[1]))
    for rule in range(len(matches)):
        for label in range(votes.shape[1]):
            vote = votes[rule, label]
            if vote != 0:
                for row in range(matches.shape[1]):
                    totals[label, row] += vote * matches[rule, row]
    return totals


@kernel
def _deciding_matches(matches: Flags, groups: Codes, columns: Codes, most: int) -> Flags:
    """For each row, the first `most` matches in each group of rules.

    If `most` is 0, the matches that decide are those that use no column of an earlier deciding rule in their group.
    """
    deciding = np.zeros(matches.shape, np.bool_)
    group_count = 1
    column_count = 1
    for rule in range(len(matches)):
        group_count = max(group_count, groups[rule] + 1)
        for column in columns[rule]:
            column_count = max(column_count, column + 1)
    # For each group and row: one count of the rules taken so far, or a flag for each column that they have used.
    taken = np.zeros((group_count, 1 if most else column_count, matches.shape[1]), np.int8)
    for rule in range(len(matches)):
        for row in range(matches.shape[1]):
            if matches[rule, row] and most:
                deciding[rule, row] = taken[groups[rule], 0, row] < most
                taken[groups[rule], 0, row] += deciding[rule, row]
            elif matches[rule, row]:
                is_free = True
                for column in columns[rule]:
                    is_free &= column < 0 or not taken[groups[rule], column, row]
                for column in columns[rule]:
                    if is_free and column >= 0:
                        deciding[rule, row] = True
                        taken[groups[rule], column, row] = 1
    return deciding
