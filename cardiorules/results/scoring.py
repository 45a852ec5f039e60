"""Measures and tests for counts or rules that the caller brings, with no job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.errors import InputError
from cardiorules.results.records import to_records
from cardiorules.review.measured import measured_notices
from cardiorules.review.risk import with_risk
from cardiorules.review.testing import count_rules, with_significance
from cardiorules.rules.conditions import COMPOSITES, Condition
from cardiorules.rules.counts import CELLS
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Json, as_json
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE, COUNTS
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE, Correction, check_family_size
from cardiorules.study.cohort import Cohort, make_cohort
from cardiorules.study.events import read_outcome
from cardiorules.study.given import common_outcome, resolve_rules
from cardiorules.study.leaks.screen import Leak, find_leaks, leak_in_rules_notice
from cardiorules.study.outcome import Outcome, no_outcome
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.parts import SentRule
from cardiorules.tables.mapping import ConceptChoices, map_concepts
from cardiorules.tables.notices import Notice, without_impossible_values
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
    missing: str = "keep"
    distinct_patients: bool = False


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
    concepts = map_concepts(table, request.concepts, withhold=_predicted_by_all(request.rules, table))
    table, _ = without_impossible_values(table, concepts)
    if request.missing == "absent":
        table = table.with_gaps_as_absent()
    cohort = _cohort(table, request)
    patients = cohort.mined

    rules, consequents = resolve_rules(table, request.rules, cohort.outcome)
    rule_table = count_rules(rules, consequents, cohort, runner)
    best_part = best_subrule_confidence(rules, rule_table.counts, patients, runner)
    rule_table = rule_table.adding({BEST_SUBRULE_CONFIDENCE: best_part})

    used = patients.labels >= 0
    model = choose_model(table, concepts, used, request.risk_model)
    risk = score_cohort(table, concepts, used, model, years=10, boundaries=None)
    rule_table = with_risk(rule_table, rules, patients, risk, runner)

    answer = _answer(rule_table, cohort.outcome, correction, _column_notices(rule_table, cohort))
    assert rule_table.totals is not None
    with_consequent = rule_table.totals[rules.classes, 1].tolist()
    for record, counted in zip(answer["items"], with_consequent, strict=True):
        record["left_out"] = cohort.left_out | {"no_outcome": cohort.left_out["no_outcome"] + patients.size - counted}
        record["risk_model"] = risk.summary["model"]
        record["risk_assumptions"] = risk.summary.get("assumptions", [])
    return answer


def _cohort(table: Table, request: RulesToScore) -> Cohort:
    """The rows to count. Each rule has its own consequent, unless that is a composite, which only an outcome can be."""
    predicted = [condition for rule in request.rules for condition in rule.consequent or ()]
    composite = common_outcome(request.rules) if any(one.op in COMPOSITES for one in predicted) else None
    outcome = composite and composite.in_the_spelling_of(table)
    cohort = make_cohort(
        table, outcome, request.where, request.one_row_per, distinct_patients=request.distinct_patients
    )
    return cohort.aiming_at([0, 1]) if outcome else cohort


def _predicted_by_all(rules: Sequence[SentRule], table: Table) -> list[str]:
    """The columns in every rule's consequent. Like a job's outcome, they hold no concept."""
    predicted = set(map(str.casefold, table.names))
    for rule in rules:
        conditions = [part for one in rule.consequent or () for part in (one.value if one.op in COMPOSITES else [one])]
        predicted &= {condition.column.strip().casefold() for condition in conditions}
    return [name for name in table.names if name.casefold() in predicted]


def _column_notices(rule_table: RuleTable, cohort: Cohort) -> list[Notice]:
    """What a job would say of the rules' columns, for each consequent that a job could have as its outcome."""
    table = cohort.table
    leaks: dict[str, Leak] = {}
    notices = []
    for label, consequent in enumerate(rule_table.consequents):
        outcome = _as_outcome(consequent, cohort)
        if outcome is None:
            continue
        rules = rule_table.rules
        positions = np.unique(rules.antecedents[rules.classes == label])
        conditions = [rules.conditions[position] for position in positions[positions >= 0].tolist()]
        used = {condition.column for condition in conditions if condition.op != "exists"} - {outcome.column}
        names = [name for name in table.names if name in used]

        with_outcome = Cohort(table, outcome)
        for leak in find_leaks(table, outcome, with_outcome.rows, names):
            leaks.setdefault(leak.column, leak)
        notices += measured_notices(with_outcome, names)
    if leaks:
        notices.insert(0, leak_in_rules_notice(list(leaks.values())))
    return notices


def _as_outcome(consequent: Sequence[Condition], cohort: Cohort) -> Outcome | None:
    """A consequent of one `=` condition as an outcome. None for any other, and where its column does not vary."""
    if len(consequent) != 1 or consequent[0].op != "=":
        return None
    name, _, value = consequent[0]
    used = (cohort.outcome.labels >= 0) & Condition.known(name).rows_in(cohort.table)
    try:
        return read_outcome(cohort.table, OutcomeOption(name, value), used)
    except InputError:
        return None


def _answer(rule_table: RuleTable, outcome: Outcome, correction: Correction, notices: Sequence[Notice] = ()) -> Json:
    check_family_size(correction.family_size, len(rule_table))
    warnings = list(notices)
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
