"""Measures and tests for counts or rules that the caller brings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cardiorules.results.records import to_records
from cardiorules.review.annotate import with_risk
from cardiorules.rules.counts import CELLS
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable, count_columns
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Json
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE, check_family_size, fisher_test, significance_columns
from cardiorules.study.cohort import make_cohort
from cardiorules.study.given import given_rules
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.notices import without_impossible_values
from cardiorules.tables.risk import choose_model, score_cohort
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Testing:
    correction: str
    alpha: float
    family_size: int | None

    def answer(self, table: RuleTable, extra: Sequence[Json]) -> dict[str, Any]:
        check_family_size(self.family_size, len(table))
        family_size = self.family_size or len(table)
        tests = significance_columns(fisher_test(table.counts, Runner()), self.correction, self.alpha, family_size)
        items = [record | more for record, more in zip(to_records(table.adding(**tests)), extra, strict=True)]
        warnings = [] if self.family_size else [asdict(ASSUMED_CHOSEN_BEFORE)]
        return {
            "items": items,
            "total": len(items),
            "next": None,
            **asdict(self),
            "family_size": family_size,
            "warnings": warnings,
        }


def score_counts(counts: Sequence[Mapping[str, int]], testing: Testing) -> dict[str, Any]:
    columns: dict[str, Array] = {cell: np.array([row[cell] for row in counts], np.int64) for cell in CELLS}
    nameless = Conjunctions.numbered([], [()] * len(counts), [0] * len(counts))
    return testing.answer(RuleTable(nameless, [()], columns), [{"id": None, "text": None}] * len(counts))


def score_rules(table: Table, request: Mapping[str, Any], testing: Testing) -> dict[str, Any]:
    """`request` has `rules`, and `where`, `one_row_per`, `concepts` and `risk_model` as a job does."""
    concepts = map_concepts(table, request["concepts"])
    table = without_impossible_values(table, concepts)[0]
    cohort, runner = make_cohort(table, None, request["where"], request["one_row_per"]), Runner()
    (rules, consequents), sample = given_rules(table, request["rules"], cohort.outcome), cohort.mined
    counts, used = rules.counts(sample, runner), sample.labels >= 0
    scored = RuleTable(rules, consequents, count_columns(counts))
    scored = scored.adding(best_subrule_confidence=best_subrule_confidence(rules, counts, sample, runner))
    risk = score_cohort(table, concepts, used, choose_model(table, concepts, used, request["risk_model"]), 10, None)
    extra = [
        {"left_out": {**cohort.left_out, "no_outcome": sample.size - rows}, "risk_model": risk.summary["model"]}
        for rows in counts.n.tolist()
    ]
    return testing.answer(with_risk(scored, rules, sample, risk, runner), extra)
