"""Measures and tests for counts or rules that the caller brings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cardiorules.arrays import Array
from cardiorules.cohort import Cohort, Outcome, choose_rows
from cardiorules.errors import InputError
from cardiorules.risk.cohort import choose_model, score_cohort
from cardiorules.rules.annotate import with_risk
from cardiorules.rules.conditions import Condition, all_hold, resolve_conditions
from cardiorules.rules.counts import CELLS, Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.records import Record, to_records
from cardiorules.rules.significance import ASSUMED_CHOSEN_BEFORE, check_family_size, fisher_test, significance_columns
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable, count_columns
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.table import Table
from cardiorules.work import Work

MAX_CONSEQUENTS = 200


@dataclass(frozen=True)
class Testing:
    correction: str
    alpha: float
    family_size: int | None

    def judge(self, tables: Sequence[RuleTable]) -> tuple[list[RuleTable], dict[str, Any]]:
        """The tables' rules are one family."""
        counts = Counts(*(np.concatenate([table.columns[cell] for table in tables]) for cell in CELLS))  # type: ignore[arg-type]
        rules = len(counts.n11)
        check_family_size(self.family_size, rules)
        columns = significance_columns(
            fisher_test(counts, Work()), self.correction, self.alpha, self.family_size or rules
        )
        ends = np.cumsum([len(table) for table in tables])
        judged = [
            table.adding(**{name: values[end - len(table) : end] for name, values in columns.items()})
            for table, end in zip(tables, ends, strict=True)
        ]
        facts = asdict(self) | {"family_size": self.family_size or rules}
        return judged, facts | {"warnings": [] if self.family_size else [asdict(ASSUMED_CHOSEN_BEFORE)]}


def score_counts(counts: Sequence[Mapping[str, int]], testing: Testing) -> dict[str, Any]:
    columns: dict[str, Array] = {cell: np.array([row[cell] for row in counts], np.int64) for cell in CELLS}
    nameless = Conjunctions([], np.full((len(counts), 1), -1, np.int32), np.zeros(len(counts), np.int32))
    (table,), facts = testing.judge([RuleTable(nameless, [()], columns)])
    return _answer([record | {"id": None, "text": None} for record in to_records(table)], facts)


def score_rules(
    table: Table, rules: Sequence[Mapping[str, Any]], testing: Testing, options: Mapping[str, Any]
) -> dict[str, Any]:
    """`options` are `where`, `one_row_per`, `concepts` and `risk_model`, as in a job."""
    work, where = Work(), resolve_conditions(options["where"], table, "where")
    one_row_per = options["one_row_per"] and table.find(options["one_row_per"], "one_row_per")
    concepts = map_concepts(table, options["concepts"])
    by_consequent: dict[tuple[Condition, ...], dict[int, tuple[Condition, ...]]] = {}
    for position, rule in enumerate(rules):
        if "consequent" not in rule:
            raise InputError(f"rules.{position}.consequent", "Say what the rule predicts.")
        consequent = resolve_conditions(rule["consequent"], table, f"rules.{position}.consequent")
        antecedent = resolve_conditions(rule["antecedent"], table, f"rules.{position}.antecedent")
        by_consequent.setdefault(consequent, {})[position] = antecedent
    if len(by_consequent) > MAX_CONSEQUENTS:
        raise InputError("rules", f"One call takes up to {MAX_CONSEQUENTS} different consequents. Split it.")
    parts, contexts = [], []
    for consequent, antecedents in by_consequent.items():
        cohort = _cohort_of(table, consequent, where, one_row_per)
        used, sample = cohort.outcome.labels >= 0, cohort.mined
        given = Conjunctions.of(list(antecedents.values()), [1] * len(antecedents), table)
        part = RuleTable(given, cohort.outcome.consequents, count_columns(given.counts(sample, work)))
        part = part.adding(best_subrule_confidence=best_subrule_confidence(given, sample, work))
        risk = score_cohort(table, concepts, used, choose_model(table, concepts, used, options["risk_model"]), 10, None)
        parts.append(with_risk(part, given, sample, risk, work))
        contexts.append({"left_out": cohort.left_out, "risk_model": risk.summary["model"]})
    judged, facts = testing.judge(parts)
    records = {
        position: record | context
        for part, context, positions in zip(judged, contexts, by_consequent.values(), strict=True)
        for position, record in zip(positions, to_records(part), strict=True)
    }
    return _answer([records[position] for position in range(len(rules))], facts)


def _cohort_of(
    table: Table, consequent: Sequence[Condition], where: Sequence[Condition], one_row_per: str | None
) -> Cohort:
    known = np.logical_and.reduce([table.series(c.column).is_not_null().to_numpy() for c in consequent])
    used, left_out = choose_rows(table, where, one_row_per, known)
    labels = np.where(used, all_hold(consequent, table), np.int32(-1))
    return Cohort(
        table, Outcome(consequent[0].column, labels, (False, True), [(), tuple(consequent)], [1], 1), left_out
    )


def _answer(records: list[Record], facts: dict[str, Any]) -> dict[str, Any]:
    return {"items": records, "total": len(records), "next": None, **facts}
