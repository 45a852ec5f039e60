"""Answers for records: their rules, their prediction and their risk."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardiorules.errors import InputError
from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.answers import Answer, FittingRules, UndecidedRule
from cardiorules.predict.matching.own_score import add_score_cells, score_readings
from cardiorules.predict.matching.population import eligibility_of
from cardiorules.predict.matching.predictions import columns_of, predict
from cardiorules.predict.matching.reading import read_record
from cardiorules.predict.matching.truth import NO, UNKNOWN, YES, Cells, truth_of_rules
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.conditions import Condition
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Json

MAX_PAIRS = 200_000_000
"""The most pairs of a record and a rule that one request may have tested."""
MAX_LISTED = 1_000_000
"""The most rules that one request may have listed, over all its records."""

_PAIRS_A_BATCH = 2**22
_RULES_DESCRIBED_AHEAD = 1000
_TRUTH_IN_JSON = {NO: False, UNKNOWN: None, YES: True}


class Matcher:
    """One stage of a rule set, ready to answer for records."""

    def __init__(
        self,
        rule_table: RuleTable,
        stage: int,
        vocabulary: Vocabulary,
        predictor: Tree | Scorer | Voter | None,
        describe: Callable[[RuleTable], list[Json]],
    ) -> None:
        """Select the stage's rules, and describe the best of them ahead of any request.

        Args:
            rule_table: All the rules of the rule set.
            stage: The stage that a rule must have reached, as a position in `STAGES`.
            vocabulary: The columns that the rules were mined on.
            predictor: The rule set's classifier or tree, if it has one.
            describe: Writes rules as an answer shows them, each with at least its `id` and `text`.
        """
        # Rules are stored best first, so a stage is a prefix.
        rule_count = np.count_nonzero(rule_table.columns["stage"] >= stage)
        self.rule_table = rule_table.take(slice(rule_count))
        self.rules = self.rule_table.rules.compact()
        self.columns = columns_of(self.rules)
        self.vocabulary = vocabulary
        self._predictor = predictor
        self._describe = describe
        best_rules = self.rule_table.take(slice(_RULES_DESCRIBED_AHEAD))
        self._described = dict(enumerate(describe(best_rules)))

    def match(self, records: Sequence[Any], limit: int, population: Sequence[Condition] | None = None) -> list[Answer]:
        """The answer for each record.

        Args:
            records: The records as the caller sent them.
            limit: The most matched rules, and the most undecided ones, to list for a record.
            population: Conditions from `resolve_population`. A record that is not known to meet them gets no rules
                and no prediction.

        Raises:
            InputError: A record cannot be read, or the request is too large.
        """
        self._check_size(len(records), limit)
        vocabulary = self.vocabulary
        readings = [read_record(vocabulary, record, f"records.{position}") for position, record in enumerate(records)]
        risks = score_readings(vocabulary, readings)
        if vocabulary.added_columns or any(vocabulary.is_score(condition.column) for condition in population or ()):
            add_score_cells(vocabulary, readings, risks)
        cells = [reading.cells for reading in readings]

        eligibility = eligibility_of(population or (), readings)
        fitting_rules = self._fitting_rules(cells, eligibility == YES, limit)
        predictions = predict(self._predictor, cells)

        answers = []
        for position, eligible in enumerate(eligibility.tolist()):
            rules = fitting_rules[position]
            answer: Answer = {
                "matched": rules["matched"],
                "undecided": rules["undecided"],
                "totals": rules["totals"],
                "unusable": readings[position].unusable,
                "prediction": predictions[position] if eligible == YES else None,
                "framingham": risks[position],
            }
            if population is not None:
                answer["eligible"] = _TRUTH_IN_JSON[eligible]
            answers.append(answer)
        return answers

    def _check_size(self, record_count: int, limit: int) -> None:
        pairs = record_count * len(self.rules)
        most_listed = record_count * min(limit, len(self.rules))
        if pairs > MAX_PAIRS or most_listed > MAX_LISTED:
            message = "Too many records for this many rules. Send fewer, or a later `stage` or lower `limit`."
            raise InputError("records", message)

    def _fitting_rules(self, records: Sequence[Cells], is_eligible: Flags, limit: int) -> list[FittingRules]:
        """Each record's rules. Records are taken in batches, to bound the memory."""
        truths_a_record = max(len(self.rules), len(self.rules.conditions), 1)
        batch_size = max(_PAIRS_A_BATCH // truths_a_record, 1)
        # The batches share the rules that any of them has had described.
        descriptions = dict(self._described)
        fitting_rules = []
        for start in range(0, len(records), batch_size):
            batch = slice(start, start + batch_size)
            fitting_rules += self._fit_batch(records[batch], is_eligible[batch], limit, descriptions)
        return fitting_rules

    def _fit_batch(
        self, records: Sequence[Cells], is_eligible: Flags, limit: int, descriptions: dict[int, Json]
    ) -> list[FittingRules]:
        truths = truth_of_rules(self.rules, records).T
        truths[~is_eligible] = NO
        matched = _first_rules(truths == YES, limit)
        undecided = _first_rules(truths == UNKNOWN, limit)

        all_matched = set().union(*matched.by_record)
        all_undecided = set().union(*undecided.by_record)
        self._add_descriptions(descriptions, all_matched | all_undecided)
        columns = {rule: self._columns_tested_by(rule) for rule in all_undecided}
        linked = self.vocabulary.linked

        def undecided_for(record: Cells, rules: list[int]) -> list[UndecidedRule]:
            return [
                {
                    "id": descriptions[rule]["id"],
                    "text": descriptions[rule]["text"],
                    # Linked rows that were sent may still have gaps.
                    "missing": [name for name in columns[rule] if name not in record or name in linked],
                }
                for rule in rules
            ]

        return [
            {
                "matched": [descriptions[rule] for rule in matched.by_record[position]],
                "undecided": undecided_for(record, undecided.by_record[position]),
                "totals": {"matched": matched.totals[position], "undecided": undecided.totals[position]},
            }
            for position, record in enumerate(records)
        ]

    def _columns_tested_by(self, rule: int) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.rules.antecedent(rule)))

    def _add_descriptions(self, descriptions: dict[int, Json], rules: set[int]) -> None:
        """Add to `descriptions`, which go by position, those of these rules that it lacks."""
        lacking = sorted(rule for rule in rules if rule not in descriptions)
        if lacking:
            descriptions.update(zip(lacking, self._describe(self.rule_table.take(np.array(lacking))), strict=True))


class _FirstRules(NamedTuple):
    """The first rules of each record, and how many each has in all."""

    by_record: list[list[int]]
    totals: list[int]


def _first_rules(chosen: Flags, limit: int) -> _FirstRules:
    """Up to `limit` rules for each record, from flags by record and rule."""
    totals = chosen.sum(axis=1).tolist()
    _, rules = np.nonzero(chosen)
    by_record = []
    start = 0
    for total in totals:
        by_record.append(rules[start : start + min(total, limit)].tolist())
        start += total
    return _FirstRules(by_record, totals)
