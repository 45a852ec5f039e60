"""The whole flow of a job."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cardiorules.miners import apriori, c45, given
from cardiorules.miners.found import Found
from cardiorules.plan import Plan, make_plan
from cardiorules.review.beyond_score import compare_with_score
from cardiorules.review.measure_tree import MeasureTree, apply_measure_tree
from cardiorules.review.stages import promote
from cardiorules.risk.cohort import score_cohort
from cardiorules.rules.annotate import best_first, with_risk
from cardiorules.rules.counts import Counts
from cardiorules.rules.permutation import smallest_log_p
from cardiorules.rules.significance import Ranked, fisher_test, log_critical_p, significance_columns
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.rules.table import RuleTable, count_columns
from cardiorules.ruleset import RuleSet
from cardiorules.spec import Spec
from cardiorules.summary import funnel, summarise, vocabulary
from cardiorules.tables.frames import as_polars
from cardiorules.tables.table import Table
from cardiorules.work import Progress, Work, working

MINERS: dict[str, Callable[[Plan, Work], Found]] = {
    "apriori": apriori.find_rules,
    "c45": c45.find_rules,
    "given": given.find_rules,
}


def mine(
    frame: "pl.DataFrame | Any",
    spec: Mapping[str, Any],
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RuleSet:
    """Run a job on a polars or pandas frame. `spec` is a job body without `dataset_id`; `threads` defaults to all cores.

    Raises `InputError`, which names the field and the remedy.
    """
    with working(threads, progress) as work:
        work.step("preparing", until=0.05)
        plan = make_plan(Table.from_frame(as_polars(frame)), Spec.from_json(spec))
        job, cohort, event = plan.spec, plan.cohort, plan.cohort.outcome.event
        judged = _find_and_judge(plan, work)

        work.step("scoring risk", until=0.8)
        risk = score_cohort(
            plan.table, plan.concepts, cohort.outcome.labels >= 0, plan.risk_model, job.risk_years, job.risk_bands
        )
        table = with_risk(judged.table, judged.found.covers, cohort.mined, risk, work)

        work.step("comparing", until=0.9)
        recalibration, measured = None, MeasureTree(table)
        if job.review:
            table = table.adding(
                best_subrule_confidence=best_subrule_confidence(table.rules, cohort.mined, work.quiet())
            )
            if event is not None and judged.family_size and risk.predicts_without(cohort.outcome.column):
                table, recalibration = compare_with_score(
                    table, cohort.tested, event, risk, job.correction, judged.family_size, work.quiet()
                )
            measured = apply_measure_tree(table, job.measure_tree, cohort.outcome.names, work.quiet())

        summary = summarise(
            plan,
            measured.table,
            judged.family_size,
            [*judged.found.warnings, *measured.warnings],
            log10_shortlist_p=judged.log_critical_p / math.log(10),
            framingham=risk.summary | {"recalibration": recalibration},
            important_measures=list(measured.important),
            negative_control=_negative_control(plan, work),
        )
        return RuleSet(
            best_first(measured.table, judged.ranked), summary, vocabulary(plan), judged.found.tree, measured.view
        )


@dataclass(frozen=True)
class _Judged:
    found: Found
    table: RuleTable
    ranked: Ranked
    family_size: int | None
    log_critical_p: float


def _find_and_judge(plan: Plan, work: Work) -> _Judged:
    """Search, test and review: all that decides a rule's stage."""
    job, cohort = plan.spec, plan.cohort
    work.step("mining", until=0.5)
    found = MINERS[job.algorithm](plan, work)
    rules, family_size = found.rules, found.family_size
    counts = Counts.of_classes(found.events, found.covered, rules.classes, cohort.mined.sizes)
    table = RuleTable(rules, cohort.outcome.consequents, count_columns(counts) | found.columns)

    work.step("testing", until=0.6)
    if cohort.holdout:
        held = Counts.of_classes(*found.covers.count(cohort.tested, work.quiet()), rules.classes, cohort.tested.sizes)
        # These rules were fixed before any held-out outcome was read, so they are the whole family.
        table, family_size = (
            table.adding(**count_columns(held, "holdout_")),
            job.options.get("family_size") or len(rules),
        )
    shuffled = None
    if job.correction == "permutation" and family_size and len(rules):
        family = found.family() if found.family and not cohort.holdout else rules
        shuffled = smallest_log_p(family, cohort.tested, cohort.outcome.targets, job.permutations, job.seed, work)
    ranked = fisher_test(table.tested_counts, work)
    table = table.adding(**significance_columns(ranked, job.correction, job.alpha, family_size, shuffled))
    critical = log_critical_p(job.correction, job.alpha, family_size, shuffled)

    work.step("reviewing", until=0.7)
    if job.review:
        table = promote(table, cohort, job.alpha, critical, work.quiet())
    return _Judged(found, table, ranked, family_size, critical)


def _negative_control(plan: Plan, work: Work) -> dict[str, Any] | None:
    """What this same job finds when there is nothing to find."""
    shuffles, funnels = plan.spec.negative_control, []
    work.step("running the negative control", until=1.0)
    for number in range(shuffles):
        judged = _find_and_judge(replace(plan, cohort=plan.cohort.shuffled(number)), work.quiet())
        funnels.append(funnel(judged.table, plan.spec.review, judged.family_size is not None))
        work.advance((number + 1) / shuffles)
    with_findings = sum(bool(stages["significant"]) for stages in funnels)
    return {"shuffles": shuffles, "shuffles_with_findings": with_findings, "funnels": funnels} if shuffles else None
