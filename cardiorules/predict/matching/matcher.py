"""Answers for records: their rules, their prediction and their risk."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.patients import score_patients
from cardiorules.errors import InputError
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.population import PATIENT_FACTS
from cardiorules.predict.matching.predictions import predict_by_tree, predict_by_votes
from cardiorules.predict.matching.truth import UNKNOWN, YES, truth_of, truth_of_rules
from cardiorules.predict.matching.vocabulary import Entry, Vocabulary
from cardiorules.rules.conditions import Condition
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree import Tree
from cardiorules.runtime.arrays import Array, Ints
from cardiorules.runtime.values import Json, Value

MAX_PAIRS = 200_000_000
MAX_LISTED = 1_000_000
_PAIRS_A_SLICE = 2**22
_KEPT_READY = 1000


class Matcher:
    def __init__(
        self,
        table: RuleTable,
        stage: int,
        vocabulary: Vocabulary,
        predictor: Tree | Voter | None,
        describe: Callable[[RuleTable], list[Json]],
    ) -> None:
        self._describe = describe
        # Rules are stored best first, so a stage is a prefix.
        self.rule_table = table.take(slice(np.count_nonzero(table.columns["stage"] >= stage)))
        self.rules, self.vocabulary, self._predictor = self.rule_table.rules.compact(), vocabulary, predictor
        self.columns = list(dict.fromkeys(condition.column for condition in self.rules.conditions))
        self._ready = dict(enumerate(self._describe(self.rule_table.take(slice(_KEPT_READY)))))

    def match(self, records: Sequence[Any], limit: int, population: Sequence[Condition] | None = None) -> list[Json]:
        if len(records) * len(self.rules) > MAX_PAIRS or len(records) * min(limit, len(self.rules)) > MAX_LISTED:
            raise InputError(
                "records", "Too many records for this many rules. Send fewer, or a later `stage` or lower `limit`."
            )
        vocabulary = self.vocabulary
        entries = [vocabulary.read(record, f"records.{at}") for at, record in enumerate(records)]
        eligibility = _eligibility(population or (), entries)
        patients = [entry.patient for entry in entries]
        risks = score_patients(patients, vocabulary.risk_model, vocabulary.risk_years, vocabulary.risk_bands)
        answers, size = [], max(_PAIRS_A_SLICE // max(len(self.rules), len(self.rules.conditions), 1), 1)
        for start in range(0, len(entries), size):
            answers += self._match(entries[start : start + size], eligibility[start : start + size] == YES, limit)
        predictions = self._predict(entries)
        for answer, entry, eligible, risk, prediction in zip(
            answers, entries, eligibility.tolist(), risks, predictions, strict=True
        ):
            answer |= {
                "unusable": entry.unusable,
                "prediction": prediction if eligible == YES else None,
                "framingham": risk,
            }
            if population is not None:
                answer["eligible"] = (False, None, True)[eligible]
        return answers

    def _match(self, entries: Sequence[Entry], eligible: Array, limit: int) -> list[Json]:
        states = truth_of_rules(self.rules, [entry.cells for entry in entries]).T * eligible[:, np.newaxis]
        matched, matched_totals = _first_of(states == YES, limit)
        undecided, undecided_totals = _first_of(states == UNKNOWN, limit)
        brief = self._brief({rule for rules in (*matched, *undecided) for rule in rules})
        needs = {
            rule: list(dict.fromkeys(c.column for c in self.rules.antecedent(rule)))
            for rule in {r for rules in undecided for r in rules}
        }
        return [
            {
                "matched": [brief[rule] for rule in yes],
                "undecided": [
                    {
                        "id": brief[rule]["id"],
                        "text": brief[rule]["text"],
                        "missing": [n for n in needs[rule] if n not in entry.cells or n in self.vocabulary.linked],
                    }
                    for rule in unknown
                ],
                "totals": {"matched": yes_total, "undecided": unknown_total},
            }
            for entry, yes, unknown, yes_total, unknown_total in zip(
                entries, matched, undecided, matched_totals, undecided_totals, strict=True
            )
        ]

    def _brief(self, rules: set[int]) -> Mapping[int, Json]:
        others = sorted(rules - self._ready.keys())
        if not others:
            return self._ready
        return self._ready | dict(zip(others, self._describe(self.rule_table.take(np.array(others))), strict=True))

    def _predict(self, entries: Sequence[Entry]) -> Sequence[Json | None]:
        if self._predictor is None:
            return [None] * len(entries)
        predict = predict_by_tree if isinstance(self._predictor, Tree) else predict_by_votes
        return predict(self._predictor, [entry.cells for entry in entries])  # type: ignore[arg-type]


def _eligibility(population: Sequence[Condition], entries: Sequence[Entry]) -> Array:
    names = {condition.column for condition in population}
    facts = [{n: v for n in names if (v := _fact(entry, n)) is not None} for entry in entries]
    return np.asarray(truth_of(population, facts).min(axis=0, initial=YES))


def _fact(entry: Entry, name: str) -> Value | None:
    if name not in PATIENT_FACTS:
        return entry.cells.get(name)
    value = entry.patient.get(name)
    low, high = QUANTITIES[name].possible if name in QUANTITIES else (0, 1)
    return value if value is not None and low <= value <= high else None


def _first_of(chosen: Array, limit: int) -> tuple[list[list[int]], list[int]]:
    """For each record, its first rules and how many it has."""
    totals: Ints = chosen.sum(axis=1)
    rules, starts = np.nonzero(chosen)[1], (np.cumsum(totals) - totals).tolist()
    return [
        rules[start : start + min(total, limit)].tolist() for start, total in zip(starts, totals.tolist(), strict=True)
    ], totals.tolist()
