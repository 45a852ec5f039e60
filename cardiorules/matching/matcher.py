"""Three-valued matching. A rule is as true as its least true condition, and unknown lies between no and yes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardiorules.arrays import Array, Ints
from cardiorules.errors import InputError
from cardiorules.matching.population import PATIENT_FACTS
from cardiorules.matching.vocabulary import Entry, Vocabulary
from cardiorules.risk.patients import score_patients
from cardiorules.rules.conditions import Condition
from cardiorules.rules.records import Record, to_brief_records
from cardiorules.rules.table import RuleTable
from cardiorules.tables.column import Column, Value
from cardiorules.tables.concepts import QUANTITIES
from cardiorules.trees.tree import Tree

NO, UNKNOWN, YES = range(3)
MAX_PAIRS = 200_000_000
MAX_LISTED = 1_000_000
_PAIRS_A_SLICE = 2**22
_KEPT_READY = 1000


class Matcher:
    def __init__(self, table: RuleTable, stage: int, vocabulary: Vocabulary, tree: Tree | None) -> None:
        # Rules are stored best first, so a stage is a prefix.
        self.table = table.take(slice(np.count_nonzero(table.columns["stage"] >= stage)))
        self.rules, self.vocabulary, self._tree = self.table.rules.compact(), vocabulary, tree
        self.columns = list(dict.fromkeys(condition.column for condition in self.rules.conditions))
        self._ready = dict(enumerate(to_brief_records(self.table.take(slice(_KEPT_READY)))))

    def match(self, records: Sequence[Any], limit: int, population: Sequence[Condition] | None = None) -> list[Record]:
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

    def _match(self, entries: Sequence[Entry], eligible: Array, limit: int) -> list[Record]:
        truths = np.vstack(
            [truth_of(self.rules.conditions, [entry.cells for entry in entries]), np.full(len(entries), YES, np.int8)]
        )
        states = np.minimum.reduce([truths[column] for column in self.rules.antecedents.T]).T * eligible[:, np.newaxis]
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
                        "missing": [n for n in needs[rule] if n not in entry.cells],
                    }
                    for rule in unknown
                ],
                "totals": {"matched": yes_total, "undecided": unknown_total},
            }
            for entry, yes, unknown, yes_total, unknown_total in zip(
                entries, matched, undecided, matched_totals, undecided_totals, strict=True
            )
        ]

    def _brief(self, rules: set[int]) -> Mapping[int, Record]:
        others = sorted(rules - self._ready.keys())
        if not others:
            return self._ready
        return self._ready | dict(zip(others, to_brief_records(self.table.take(np.array(others))), strict=True))

    def _predict(self, entries: Sequence[Entry]) -> Sequence[Record | None]:
        tree = self._tree
        if tree is None:
            return [None] * len(entries)
        cells = [entry.cells for entry in entries]
        found = tree.predict(
            [column_of(name, cells, levels) for name, levels in tree.features], np.arange(len(entries))
        )
        stopped_at = tree.feature[found.node].tolist()
        return [
            {
                "class": tree.classes[label],
                "score": score,
                "missing": [tree.features[feature].name] if feature >= 0 else [],
            }
            for label, score, feature in zip(found.label.tolist(), found.score.tolist(), stopped_at, strict=True)
        ]


def column_of(name: str, records: Sequence[Mapping[str, Any]], levels: Sequence[Value] | None) -> Column:
    values = [record.get(name) for record in records]
    if levels is None:
        return Column(name, np.array(values, np.float64))
    code = {level: at for at, level in enumerate(levels)}
    return Column(name, np.array([code.get(value, -1) for value in values], np.int32), tuple(levels))  # type: ignore[arg-type]


def truth_of(conditions: Sequence[Condition], records: Sequence[Mapping[str, Any]]) -> Array:
    """NO, UNKNOWN or YES by condition and record."""
    truths = np.empty((len(conditions), len(records)), np.int8)
    columns: dict[tuple[str, bool], Column] = {}
    for at, condition in enumerate(conditions):
        name, key = condition.column, (condition.column, condition.compares_numbers)
        if key not in columns:
            present = None if condition.compares_numbers else list({r[name] for r in records if name in r})
            columns[key] = column_of(name, records, present)
        truths[at] = np.where(columns[key].known, YES * condition.holds(columns[key]), UNKNOWN)
    return truths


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
