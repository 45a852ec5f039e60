"""The testing sequence, for jobs, rule scores and explanations alike: count, test, correct."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions, Covers
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import SIGNIFICANT, TESTED, RuleTable
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Ints
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import (
    CHI_SQUARE,
    COUNTS,
    EXPECTED,
    HOLDOUT_COUNTS,
    HOLDOUT_EXPECTED,
    LOG_P,
    P_ADJUSTED,
    STAGE,
)
from cardiorules.stats.significance import Correction, Ranked
from cardiorules.stats.study_columns import EVENTS_EXPECTED
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import AdjustedOutcome
from cardiorules.study.outcome import Outcome


class Tested(NamedTuple):
    rule_table: RuleTable
    ranked: Ranked
    """The rules' p-values, in a form that sorts quickly."""


def count_rules(
    rules: Conjunctions,
    consequents: Sequence[Sequence[Condition]],
    cohort: Cohort,
    runner: Runner,
    covers: Covers | None = None,
    mined_counts: Counts | None = None,
) -> RuleTable:
    """A table of rules with their counts on the mined rows, and on the held-out rows if there are any.

    Each rule is counted among the patients in whom all of its columns are known.

    Args:
        rules: The rules.
        consequents: What their classes stand for.
        cohort: The patients.
        runner: The job's threads.
        covers: A faster way to count these rules, if there is one.
        mined_counts: Their counts on the mined rows, if a search has found them already.
    """
    covers = covers or rules
    counts = mined_counts or _count(rules, covers, cohort.mined, cohort.outcome, runner)
    totals = _totals(rules, counts, cohort.mined, runner)
    rule_table = RuleTable(rules, consequents, totals=totals).adding(_as_columns(counts, COUNTS, EXPECTED))
    if cohort.holdout:
        held_counts = _count(rules, covers, cohort.tested, cohort.outcome, runner)
        rule_table = rule_table.adding(_as_columns(held_counts, HOLDOUT_COUNTS, HOLDOUT_EXPECTED))
    return rule_table


def _count(rules: Conjunctions, covers: Covers, patients: PatientSet, outcome: Outcome, runner: Runner) -> Counts:
    return outcome.with_expected(covers.counts(patients, runner), rules, patients, runner)


def _as_columns(counts: Counts, for_cells: RuleColumn, for_expected: RuleColumn) -> dict[RuleColumn, Values]:
    return {for_cells: counts.cells} | ({for_expected: counts.expected} if counts.expected else {})


def _totals(rules: Conjunctions, counts: Counts, patients: PatientSet, runner: Runner) -> Ints:
    """By class or consequent: the patients who have it, and all in whom it is known."""
    if rules.sides is None:
        return np.column_stack([patients.sizes, np.full_like(patients.sizes, patients.size)])

    consequents = len(rules.sides.holds)
    if Unknowns.of(rules.conditions, patients.table):
        no_conditions = np.full((consequents, 1), -1, np.int32)
        unconditional = replace(rules, antecedents=no_conditions, classes=np.arange(consequents, dtype=np.int32))
        return np.column_stack(unconditional.count(patients, runner))

    # The rules' own margins are the totals, which spares the bitsets of all items. A consequent with no rule gets 0.
    totals = np.zeros((consequents, 2), np.int64)
    totals[rules.classes, 0] = counts.events
    totals[rules.classes, 1] = counts.n
    return totals


def with_significance(rule_table: RuleTable, outcome: Outcome, correction: Correction, runner: Runner) -> Tested:
    """Test counted rules by the outcome's test, correct their p-values, and give each its stage so far."""
    counts = rule_table.tested_counts
    classes = rule_table.rules.classes
    if isinstance(outcome, AdjustedOutcome):
        expected = outcome.expected_events(counts, classes)
        rule_table = rule_table.adding({EVENTS_EXPECTED: expected, CHI_SQUARE: abs(outcome.strength(counts, classes))})
    ranked = outcome.test(counts, classes, runner)
    adjusted = correction.adjust(ranked)
    stage = np.where(adjusted <= correction.alpha, np.int8(SIGNIFICANT), np.int8(TESTED))
    return Tested(rule_table.adding({LOG_P: ranked.by_rule, P_ADJUSTED: adjusted, STAGE: stage}), ranked)
