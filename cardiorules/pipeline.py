"""The whole flow of a job."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.predict.classifiers.registry import build_classifier
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.jobs import read_job
from cardiorules.readers import table_of
from cardiorules.results.overview.overview import overview_of
from cardiorules.results.ruleset import RuleSet
from cardiorules.results.selection import best_first
from cardiorules.results.summary import summarise
from cardiorules.results.vocabulary import vocabulary_of
from cardiorules.review.further import with_best_subrules, with_mean_filled_counts, with_rule_estimates
from cardiorules.review.judging import find_and_judge, negative_control
from cardiorules.review.measure_tree import MeasureTree, apply_measure_tree
from cardiorules.review.risk import with_risk
from cardiorules.runtime.runner import Progress, Runner, running
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan


def mine(
    frame: "pl.DataFrame | Any",
    spec: Mapping[str, Any],
    *,
    read: Mapping[str, Any] | None = None,
    linked: Mapping[str, Any] | None = None,
    extends: RuleSet | None = None,
    from_ruleset: RuleSet | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RuleSet:
    """Run a job in this process.

    Args:
        frame: The patients, as a polars or pandas frame, a dict of columns, a list of records or a file's path.
        spec: The job: a body of `POST /v1/jobs` without `dataset_id`.
        read: The options of an upload, such as `missing` or `ordered`, for reading `frame`.
        linked: A frame for each name in the job's `links`.
        extends: For `emerging`: the rule set to extend.
        from_ruleset: For `given`: the rule set whose findings to test on this frame.
        threads: How many to use. By default, one a core.
        progress: Called with the step's name and the fraction of the job done. It may raise to stop the job.

    Raises:
        InputError: The job cannot run on this table. The error names the field and the remedy.
    """
    with running(threads, progress) as runner:
        runner.step("preparing", until=0.05)
        table = table_of(frame, read)
        linked_tables = {name: table_of(rows) for name, rows in (linked or {}).items()}
        earlier = None
        for option, ruleset in {"extends": extends, "from_ruleset": from_ruleset}.items():
            if ruleset is not None:
                spec = {**spec, option: spec.get(option) or "(in memory)"}
                earlier = ruleset.as_earlier_job()
        return run(make_plan(table, read_job(spec), linked_tables, earlier), runner)


def run(plan: Plan, runner: Runner) -> RuleSet:
    """Take a planned job from its search to its rule set, on the runner's threads."""
    spec = plan.spec
    cohort = plan.cohort
    judged = find_and_judge(plan, runner)
    mined = judged.mined

    runner.step("scoring risk", until=0.8)
    risk = plan.score_patients()
    rule_table = with_risk(judged.rule_table, judged.covers, cohort.mined, risk, runner)

    runner.step("comparing", until=0.9)
    quiet = runner.quiet()
    rule_table = with_mean_filled_counts(rule_table, plan, quiet)
    rule_table = with_rule_estimates(rule_table, plan, risk, judged.correction, quiet)
    measure_tree = MeasureTree(rule_table)
    if spec.review:
        rule_table = with_best_subrules(rule_table, cohort, quiet)
        measure_tree = apply_measure_tree(rule_table, plan, judged.correction, quiet)
    judged = replace(judged, rule_table=measure_tree.rule_table)

    classifier = build_classifier(plan, mined, quiet)
    accuracy = classifier.describe(plan, quiet) if classifier else None
    scorer = classifier if isinstance(classifier, Scorer) else None
    control = negative_control(plan, runner)

    return RuleSet(
        summary=summarise(plan, judged, risk, measure_tree, accuracy, control),
        rule_table=best_first(judged.rule_table, judged.ranked),
        vocabulary=vocabulary_of(plan, rule_table, mined.tree, classifier),
        tree=mined.tree,
        measure_tree=measure_tree.view,
        itemsets=mined.itemsets,
        classifier=classifier if isinstance(classifier, Voter) else None,
        scorer=scorer,
        overview=overview_of(plan, rule_table, risk, scorer, quiet),
    )
