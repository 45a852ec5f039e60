"""Measures and tests for counts or rules that the caller brings, with no job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.results.records import to_records
from cardiorules.review.risk import with_risk
from cardiorules.review.testing import count_rules, with_significance
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import CELLS
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Json, as_json
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE, COUNTS
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE, Correction, check_family_size
from cardiorules.study.cohort import make_cohort
from cardiorules.study.given import resolve_rules
from cardiorules.study.outcome import Outcome, no_outcome
from cardiorules.study.parts import SentRule
from cardiorules.tables.mapping import ConceptChoices, map_concepts
from cardiorules.tables.notices import without_impossible_values
from cardiorules.tables.risk import choose_model, score_cohort
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class RulesToScore:
    """The caller's rules, with the options that mean what they do in a job."""

    rules: Sequence[SentRule]
    where: Sequence[Condition]
    one_row_per: str | None
    concepts: ConceptChoices
    risk_model: str | None


def score_counts(counts: Sequence[Mapping[str, int]], correction: Correction) -> Json:
    """The answer of `/v1/rule-scores` for two-by-two tables. A correction with no family counts only those sent."""
    nameless = Conjunctions.numbered([], [()] * len(counts), [0] * len(counts))
    cells = tuple(np.array([one_table[cell] for one_table in counts], np.int64) for cell in CELLS)
    rule_table = RuleTable(nameless, [()]).adding({COUNTS: cells})
    answer = _answer(rule_table, no_outcome(np.empty(0, np.bool_)), correction)
    for record in answer["items"]:
        record.update(id=None, text=None)
    return answer


def score_rules(table: Table, request: RulesToScore, correction: Correction) -> Json:
    """The answer of `/v1/rule-scores` for rules on a table. A correction with no family counts only those sent."""
    runner = Runner()
    concepts = map_concepts(table, request.concepts)
    table, _ = without_impossible_values(table, concepts)
    cohort = make_cohort(table, None, request.where, request.one_row_per)
    patients = cohort.mined

    rules, consequents = resolve_rules(table, request.rules, cohort.outcome)
    rule_table = count_rules(rules, consequents, cohort, runner)
    best_part = best_subrule_confidence(rules, rule_table.counts, patients, runner)
    rule_table = rule_table.adding({BEST_SUBRULE_CONFIDENCE: best_part})

    used = patients.labels >= 0
    model = choose_model(table, concepts, used, request.risk_model)
    risk = score_cohort(table, concepts, used, model, years=10, boundaries=None)
    rule_table = with_risk(rule_table, rules, patients, risk, runner)

    answer = _answer(rule_table, cohort.outcome, correction)
    for record, counted in zip(answer["items"], rule_table.counts.n.tolist(), strict=True):
        record["left_out"] = cohort.left_out | {"no_outcome": patients.size - counted}
        record["risk_model"] = risk.summary["model"]
    return answer


def _answer(rule_table: RuleTable, outcome: Outcome, correction: Correction) -> Json:
    check_family_size(correction.family_size, len(rule_table))
    warnings = []
    if correction.family_size is None:
        correction = replace(correction, family_size=len(rule_table))
        warnings.append(ASSUMED_CHOSEN_BEFORE)
    items = to_records(with_significance(rule_table, outcome, correction, Runner()).rule_table)
    return {
        "items": items,
        "total": len(items),
        "next": None,
        "correction": correction.method,
        "alpha": correction.alpha,
        "family_size": correction.family_size,
        "warnings": as_json(warnings),
    }
