"""What a rule set says about itself."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from cardiorules import __version__
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.vocabulary import Vocabulary
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import STAGES, TESTED, RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.study.plan import Plan
from cardiorules.tables.notices import Notice
from cardiorules.tables.relevance import giveaway_notices

_ALWAYS_SCREENED = 200


def funnel(table: RuleTable, reviewed: bool, judged: bool) -> dict[str, int | None]:
    """The rules that reached each stage; None for a stage that the job did not run."""
    reached = np.cumsum(np.bincount(table.columns["stage"], minlength=len(STAGES))[::-1])[::-1].tolist()
    ran = (True, judged, judged and reviewed, judged and reviewed)
    return {stage: count if did else None for stage, count, did in zip(STAGES, reached, ran, strict=True)}


def summarise(
    plan: Plan, table: RuleTable, family_size: int | None, warnings: Sequence[Notice], **findings: Any
) -> dict[str, Any]:
    stages = funnel(table, plan.spec.review, family_size is not None)
    notices = [*plan.warnings, *warnings, *_why_few(plan, stages)]
    return {
        "engine_version": __version__,
        "spec": plan.spec.to_json(),
        "cohort": plan.cohort.to_json(),
        "columns": [] if plan.given else list(plan.predictors),
        "concepts": plan.concepts.to_json(),
        "family_size": family_size if (family_size or 0) < 2**53 else float(family_size or 0),
        "funnel": stages,
        **findings,
        "warnings": [asdict(notice) for notice in notices],
    }


def giveaways(plan: Plan, table: RuleTable) -> list[Notice]:
    sample, names = plan.cohort.mined, [] if plan.given or not plan.spec.outcome else plan.predictors
    # Of thousands of columns, only one that stands in a significant rule can mislead.
    if len(names) > _ALWAYS_SCREENED:
        significant = table.rules.take(np.flatnonzero(table.columns["stage"] > TESTED)).compact()
        used = {condition.column for condition in significant.conditions}
        names = [name for name in names if name in used]
    columns = (plan.column(name) for name in names if not plan.table.is_items(name))
    return giveaway_notices(columns, sample.rows, sample.labels, len(sample.sizes))


def vocabulary(plan: Plan, rules: Conjunctions, tree: TreeView | None, classifier: Voter | None) -> Vocabulary:
    used = {c.column for c in (*rules.conditions, *(classifier.rule_table.rules.conditions if classifier else ()))}
    used |= {feature.name for feature in tree.tree.features} if tree else set()
    table, spec = plan.table, plan.spec
    bindings = [
        replace(one, also=()) for binding in plan.concepts.bindings.values() for one in (binding, *binding.also)
    ]
    baskets = [name for name in table.names if table.is_items(name)]
    coded = {name for name in table.position.keys() & used if name not in baskets and plan.takes_levels(name)}
    coded |= {binding.column for binding in bindings if not binding.unit}
    levels = {name: table.categories(name).levels if name in coded else None for name in table.names}
    numeric = [name for name in table.names if table.is_numeric(name)]
    linked = {name: list(link.table.names) for name, link in table.links.items()}
    return Vocabulary(
        levels, numeric, baskets, spec.hierarchy, linked, bindings, spec.risk_model, spec.risk_years, spec.risk_bands
    )


def _why_few(plan: Plan, stages: dict[str, int | None]) -> list[Notice]:
    spec = plan.spec
    if not stages["tested"]:
        names = ("min_patients", "min_support", "min_confidence")
        limits = ", ".join(f"`{name}` ({getattr(spec, name)})" for name in names if getattr(spec, name))
        if not plan.predictors and plan.given is None:
            return [Notice("no-rules", "No column is left to mine. Name some in `include`.")]
        if spec.algorithm == "aq":
            limits += ", or `min_confidence`, which is 1 unless it is set"
        elif spec.algorithm == "emerging":
            limits += f", `min_growth` ({spec.options['min_growth']:g})"
        remedy = f" Lower {limits}." if limits else ""
        return [Notice("no-rules", f"The {plan.cohort.mined_size} mined rows gave no rule.{remedy}")]
    if stages["significant"] is None:
        message = f"`{spec.algorithm}` chose its rules by their outcomes, so only a `holdout` can test them."
        return [Notice("not-tested", message)]
    if not stages["significant"]:
        return [Notice("none-significant", "No rule is stronger than chance would give in a search of this size.")]
    return []
