"""A sample of the rules, counted and tested again on random halves of the patients, for reruns of the measure tree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import COUNTS, IS_SIGNIFICANT, LOG_P, STAGE
from cardiorules.stats.significance import Correction
from cardiorules.study.plan import Plan

_MOST_RULES = 2000
_MOST_RULES_TIMES_ROWS = 400_000_000
"""Each rerun counts each of its rules on every row, so a very long table gets fewer rules."""
_FEWEST_RULES = 200


def redrawn_rules(
    rule_table: RuleTable, plan: Plan, correction: Correction, numbers: range, runner: Runner
) -> Iterator[RuleTable]:
    """For some of the job's `resamples`: the same sample of rules, as other patients might have shown them.

    Only their counts and whether they are significant are drawn again. Their risk, and the confidence of their best
    sub-rule, stay as they are.

    Args:
        rule_table: The job's tested rules.
        plan: The job, with its patients and its seed.
        correction: How the job's p-values were corrected.
        numbers: Which of the resamples to give.
        runner: The job's threads.
    """
    cohort = plan.cohort
    generator = np.random.default_rng(plan.spec.seed)
    sample = _sample(rule_table, len(cohort.rows), generator)
    needs_test = plan.spec.measure_tree.label == "significant"
    log_critical_p = _log_critical_p(rule_table, correction)

    def doubled_counts(patients: PatientSet, half: Flags) -> Counts:
        # Twice the counts of a random half vary as a bootstrap sample's do, and give the test its full power.
        counts = sample.rules.counts(patients, runner, within=half)
        return cohort.outcome.with_expected(counts, sample.rules, patients, runner, within=half).doubled()

    for number in range(numbers.stop):
        half = generator.integers(0, 2, cohort.table.rows, np.bool_)
        if number not in numbers:
            continue
        counts = doubled_counts(cohort.mined, half)
        redrawn = sample.adding({COUNTS: counts.cells})
        if needs_test:
            tested_counts = doubled_counts(cohort.tested, half) if cohort.holdout else counts
            log_p = cohort.outcome.test(tested_counts, sample.rules.classes, Runner()).by_rule
            redrawn = redrawn.adding({IS_SIGNIFICANT: log_p <= log_critical_p})
        yield redrawn


def _sample(rule_table: RuleTable, rows: int, generator: np.random.Generator) -> RuleTable:
    """As many rules as a rerun can afford, drawn at random, with only the conditions that they use."""
    affordable = max(_MOST_RULES_TIMES_ROWS // rows, _FEWEST_RULES)
    size = min(len(rule_table), _MOST_RULES, affordable)
    sample = rule_table.take(np.sort(generator.choice(len(rule_table), size, replace=False)))
    return replace(sample, rules=sample.rules.compact())


def _log_critical_p(rule_table: RuleTable, correction: Correction) -> float:
    """The largest ln p that the job called significant. A stepwise correction passes more than a lone rule needs."""
    # A finding may be significant by a test of its own.
    passed = (rule_table[IS_SIGNIFICANT] == 1) & (rule_table[STAGE] != SHORTLIST)
    return float(rule_table[LOG_P].max(where=passed, initial=correction.log_critical_p))
