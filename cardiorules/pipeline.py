"""The whole flow of a job."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from cardiorules.predict.classifiers.build import build_classifier
from cardiorules.results.ruleset import RuleSet
from cardiorules.results.summary import giveaways, summarise, vocabulary
from cardiorules.review.annotate import best_first, with_risk
from cardiorules.review.beyond_score import compare_with_score
from cardiorules.review.judging import find_and_judge, negative_control
from cardiorules.review.measure_tree import MeasureTree, apply_measure_tree
from cardiorules.rules.subrules import best_subrule_confidence
from cardiorules.runtime.runner import Progress, Runner, running
from cardiorules.stats.pooling import filled_columns
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan
from cardiorules.study.schema import read_spec
from cardiorules.tables.frames import as_polars
from cardiorules.tables.risk import score_cohort
from cardiorules.tables.table import Table


def mine(
    frame: "pl.DataFrame | Any",
    spec: Mapping[str, Any],
    *,
    linked: Mapping[str, Any] | None = None,
    extends: RuleSet | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RuleSet:
    """Run a job on a polars or pandas frame. `spec` is a job body without `dataset_id`.

    `linked` has a frame for each name in `links`, and `extends` is the rule set to extend. `threads` defaults to all
    cores. Raises `InputError`, which names the field and the remedy.
    """
    with running(threads, progress) as runner:
        runner.step("preparing", until=0.05)
        tables = {name: Table.from_frame(as_polars(own)) for name, own in (linked or {}).items()}
        job = read_spec({"extends": "(in memory)", **spec} if extends is not None else spec)
        return _run(make_plan(Table.from_frame(as_polars(frame)), job, tables, extends), runner)


def _run(plan: Plan, runner: Runner) -> RuleSet:
    job, cohort, outcome = plan.spec, plan.cohort, plan.cohort.outcome
    found, covers, table, ranked, family_size, log_critical_p = find_and_judge(plan, runner)

    runner.step("scoring risk", until=0.8)
    risk = score_cohort(plan.table, plan.concepts, outcome.labels >= 0, plan.risk_model, job.risk_years, job.risk_bands)
    table = with_risk(table, covers, cohort.mined, risk, runner)

    runner.step("comparing", until=0.9)
    quiet, recalibration = runner.quiet(), None
    if job.missing == "multiple":
        completions = [table.rules.counts(plan.completed(number).mined, quiet) for number in range(job.imputations)]
        table = table.adding(**filled_columns(completions))
    if job.review and "best_subrule_confidence" not in table.columns:
        table = table.adding(
            best_subrule_confidence=best_subrule_confidence(table.rules, table.counts, cohort.mined, quiet)
        )
    if job.review and outcome.event is not None and family_size and risk.predicts_without(outcome.column):
        table, recalibration = compare_with_score(
            table, cohort.tested, outcome.event, risk, job.correction, family_size, quiet
        )
    measured = apply_measure_tree(table, job.measure_tree, outcome.names, quiet) if job.review else MeasureTree(table)
    classifier = build_classifier(plan, found, quiet)

    summary = summarise(
        plan,
        measured.table,
        family_size,
        [*(giveaways(plan, table) if job.review else ()), *found.warnings, *measured.warnings],
        log10_shortlist_p=log_critical_p / math.log(10),
        framingham=risk.summary | {"recalibration": recalibration},
        important_measures=list(measured.important),
        classifier=classifier and classifier.describe(plan.searched, quiet),
        negative_control=negative_control(plan, runner),
        **found.facts,
    )
    words = vocabulary(plan, table.rules, found.tree, classifier)
    return RuleSet(
        summary, best_first(measured.table, ranked), words, found.tree, measured.view, found.itemsets, classifier
    )
