"""Search, test and review: all that decides a rule's stage, and so all that a negative control repeats."""

from dataclasses import replace
from typing import Any, NamedTuple

from cardiorules.miners.registry import MINERS
from cardiorules.results.summary import funnel
from cardiorules.review.stages import promote
from cardiorules.rules.covers import Covers
from cardiorules.rules.table import RuleTable, count_columns
from cardiorules.runtime.runner import Runner
from cardiorules.stats.permutation import smallest_log_p
from cardiorules.stats.pooling import filled_columns
from cardiorules.stats.significance import Ranked, fisher_test, log_critical_p, significance_columns
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


class Judged(NamedTuple):
    found: MinedRules
    covers: Covers
    """On observed values."""
    table: RuleTable
    ranked: Ranked
    family_size: int | None
    log_critical_p: float


def find_and_judge(plan: Plan, runner: Runner) -> Judged:
    job, cohort = plan.spec, plan.cohort
    runner.step("mining", until=0.5)
    found = MINERS[job.algorithm](plan, runner)
    rules, covers, counts, columns, family_size = (
        found.rules,
        found.covers,
        found.counts,
        found.columns,
        found.family_size,
    )

    runner.step("testing", until=0.6)
    if plan.searched is not cohort:
        # Filled values steer the search, but a count is of what was observed.
        own = {name: values for name, values in columns.items() if name != "best_subrule_confidence"}
        covers, counts, columns = rules, rules.counts(cohort.mined, runner.quiet()), own | filled_columns([counts])
    consequents = cohort.outcome.consequents if found.consequents is None else found.consequents
    table = RuleTable(rules, consequents, count_columns(counts) | columns)
    if cohort.holdout:
        table = table.adding(**count_columns(covers.counts(cohort.tested, runner.quiet()), "holdout_"))
        # These rules were fixed before any held-out outcome was read, so they are the whole family.
        family_size = job.options.get("family_size") or len(rules)
    shuffled = None
    if job.correction == "permutation" and family_size and len(rules):
        family = found.family() if found.family and not cohort.holdout else rules
        shuffled = smallest_log_p(family, cohort.tested, cohort.outcome.targets, job.permutations, job.seed, runner)
    ranked = fisher_test(table.tested_counts, runner)
    table = table.adding(**significance_columns(ranked, job.correction, job.alpha, family_size, shuffled))
    critical = log_critical_p(job.correction, job.alpha, family_size, shuffled)

    runner.step("reviewing", until=0.7)
    if job.review:
        table = promote(table, cohort, job.alpha, critical, runner.quiet())
    return Judged(found, covers, table, ranked, family_size, critical)


def negative_control(plan: Plan, runner: Runner) -> dict[str, Any] | None:
    """What this same job finds when there is nothing to find."""
    shuffles, funnels = plan.spec.negative_control, []
    runner.step("running the negative control", until=1.0)
    for number in range(shuffles):
        judged = find_and_judge(replace(plan, cohort=plan.cohort.shuffled(number), earlier=None), runner.quiet())
        funnels.append(funnel(judged.table, plan.spec.review, judged.family_size is not None))
        runner.advance((number + 1) / shuffles)
    with_findings = sum(bool(stages["significant"]) for stages in funnels)
    return {"shuffles": shuffles, "shuffles_with_findings": with_findings, "funnels": funnels} if shuffles else None
