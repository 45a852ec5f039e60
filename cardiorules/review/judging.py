"""Search, test and review: all that decides a rule's stage, and so all that a negative control repeats."""

from dataclasses import dataclass, replace
from typing import TypedDict, cast

import numpy as np

from cardiorules.review.findings.rules import mark_findings, with_findings
from cardiorules.review.findings.shortlist import make_shortlist
from cardiorules.review.replication.retest import Retest, retest
from cardiorules.review.stages import Funnel, funnel_of, with_covering_shortlist, with_productive
from cardiorules.review.testing import count_rules, with_significance
from cardiorules.rules.covers import Covers
from cardiorules.rules.table import STAGES, RuleTable
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.runner import Loop, Runner
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE, STAGE
from cardiorules.stats.pooling import filled_columns
from cardiorules.stats.significance import Correction, Ranked
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

NEGATIVE_CONTROL = "negative control"
"""The name of its loop."""


@dataclass(frozen=True)
class Judged:
    """A job's rules, each with the stage that it reached."""

    mined: MinedRules
    """What the algorithm found. The table may also have findings that it did not."""
    covers: Covers
    """The fastest way to count the rules on observed values."""
    rule_table: RuleTable
    ranked: Ranked
    correction: Correction
    funnel: Funnel
    retest: Retest | None = None


class NegativeControl(TypedDict):
    shuffles: int
    shuffles_with_findings: int
    funnels: list[Funnel]


def find_and_judge(plan: Plan, runner: Runner) -> Judged:
    """Run the plan's search on the runner's threads, and take its rules through the stages."""
    spec = plan.spec
    runner.step("mining", until=0.4)
    mined = spec.algorithm.find(plan, runner)
    searched = plan.searched
    mined = replace(mined, counts=searched.outcome.with_expected(mined.counts, mined.rules, searched.mined, runner))

    can_be_tested = mined.family_size is not None or plan.cohort.holdout > 0
    has_findings = spec.review and spec.outcome is not None and can_be_tested and mined.claims is None

    runner.step("choosing findings", until=0.6)
    shortlist = make_shortlist(plan, mined, runner.quiet()) if has_findings else []
    with_added, positions = with_findings(mined, shortlist, plan, runner.quiet())

    runner.step("testing", until=0.65)
    rule_table, covers = _counted(with_added, plan, runner.quiet())
    correction = _correction(with_added, plan, runner)
    rule_table, ranked = with_significance(rule_table, plan.cohort.outcome, correction, runner)

    if correction.by_chance is not None and not plan.cohort.holdout and not rule_table[STAGE].any():
        # The shuffles spend all of `alpha`, so findings must not be a second chance of a false alarm.
        shortlist = []

    runner.step("reviewing", until=0.7)
    if mined.claims:
        rule_table, retested = retest(mined.claims, rule_table, plan, correction, runner.quiet())
        funnel = funnel_of(rule_table, tested=True, reviewed=True)
        return Judged(mined, covers, rule_table, ranked, correction, funnel, retested)
    if spec.review:
        rule_table = with_productive(rule_table, plan.cohort, correction, runner.quiet())
        rule_table = mark_findings(rule_table, shortlist, positions, plan.cohort, correction)
    if spec.review and spec.outcome is None:
        rule_table = with_covering_shortlist(rule_table, plan.cohort, correction, runner.quiet())
    funnel = funnel_of(rule_table, tested=can_be_tested, reviewed=spec.review)
    return Judged(mined, covers, rule_table, ranked, correction, funnel)


def _counted(mined: MinedRules, plan: Plan, runner: Runner) -> tuple[RuleTable, Covers]:
    cohort = plan.cohort
    consequents = cohort.outcome.consequents if mined.consequents is None else mined.consequents
    if plan.searched is cohort:
        rule_table = count_rules(mined.rules, consequents, cohort, runner, mined.covers, mined.counts)
        return rule_table.adding(mined.columns), mined.covers

    # Filled values steer the search, but a count is of what was observed.
    rule_table = count_rules(mined.rules, consequents, cohort, runner)
    still_true = {column: values for column, values in mined.columns.items() if column is not BEST_SUBRULE_CONFIDENCE}
    return rule_table.adding(still_true).adding(filled_columns([mined.counts])), mined.rules


def _correction(mined: MinedRules, plan: Plan, runner: Runner) -> Correction:
    spec = plan.spec
    cohort = plan.cohort
    family_size = mined.family_size
    if cohort.holdout:
        # These rules were fixed before any held-out outcome was read, so they are the whole family.
        family_size = spec.algorithm.stated_family_size or len(mined.rules)
    correction = Correction(spec.correction, spec.alpha, family_size)
    if spec.correction != "permutation" or not family_size or not len(mined.rules):
        return correction

    family = mined.family() if mined.family and not cohort.holdout else mined.rules
    by_chance = cohort.outcome.smallest_log_p_by_chance(family, cohort.tested, spec.permutations, spec.seed, runner)
    return replace(correction, by_chance=by_chance)


def negative_control(plan: Plan, runner: Runner) -> NegativeControl | None:
    """What the plan's job finds when its outcome is shuffled, so that there is nothing to find."""
    shuffles = plan.spec.negative_control
    runner.step("running the negative control", until=1.0)
    if not shuffles:
        return None

    def run_shuffles(numbers: range, runner: Runner) -> Floats:
        rows = []
        for number in numbers:
            shuffled = replace(plan.changing(resamples=0), cohort=plan.cohort.shuffled(number), earlier=None)
            funnel = find_and_judge(shuffled, runner.quiet()).funnel
            rows.append([funnel[stage] for stage in STAGES])  # type: ignore[literal-required]
            runner.advance(len(rows) / len(numbers))
        # A stage that was not run is None, which becomes NaN.
        return np.array(rows, np.float64)

    funnels = [_funnel_from(row) for row in runner.run_loop(Loop(NEGATIVE_CONTROL, run_shuffles, shuffles))]
    with_findings = sum(bool(funnel["significant"]) for funnel in funnels)
    return NegativeControl(shuffles=shuffles, shuffles_with_findings=with_findings, funnels=funnels)


def _funnel_from(counts: Floats) -> Funnel:
    by_stage = {stage: None if np.isnan(count) else int(count) for stage, count in zip(STAGES, counts, strict=True)}
    return cast(Funnel, by_stage)
