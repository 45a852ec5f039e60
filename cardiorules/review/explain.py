"""Why is my rule not here? Its counts, the stage where it fell, and the rule that stands for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiorules.results.records import to_records
from cardiorules.review.productive import against_subrules
from cardiorules.review.shortlist import MOST_A_CLASS, widens
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.rules.table import (
    PRODUCTIVE,
    SHORTLIST,
    SIGNIFICANT,
    STAGES,
    TESTED,
    RuleTable,
    conjoin,
    count_columns,
)
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Json
from cardiorules.stats.fisher import log_p_values
from cardiorules.stats.significance import fisher_test, significance_columns
from cardiorules.study.given import given_rules
from cardiorules.study.plan import Plan


@dataclass(frozen=True)
class _Verdict:
    code: str
    reason: str
    stands_for_it: int | None = None


def explain(plan: Plan, table: RuleTable, summary: Mapping[str, Any], asked: Mapping[str, Any]) -> Json:
    """`plan` is that of the job that made `table` and `summary`."""
    rule, consequents = given_rules(plan.table, [asked], plan.cohort.outcome, lambda _position: "")
    own = RuleTable(rule, consequents, {}, table.risk_bands)
    position = _position(table, own)
    own = _counted(plan, own) if position is None else own.adding(**table.take(slice(position, position + 1)).columns)
    stage = None if position is None else int(own.columns["stage"][0])
    if stage is None:
        verdict = _why_not_tested(plan, own)
    elif stage == TESTED:
        verdict = _why_not_significant(plan, own, summary)
    elif stage == SIGNIFICANT:
        verdict = _why_not_productive(plan, own, table)
    elif stage == PRODUCTIVE:
        verdict = _why_not_shortlisted(plan, own, table, summary)
    else:
        verdict = _Verdict("shortlisted", "The rule is on the shortlist.")
    overlapping = None if stage == SHORTLIST else _overlapping(plan, own, table, _of_stage(table, own, SHORTLIST))
    standing = overlapping if verdict.stands_for_it is None else verdict.stands_for_it
    return {
        "rule": to_records(own)[0] | {"stage": None if stage is None else STAGES[stage]},
        "fell_at": None if stage == SHORTLIST else STAGES[0 if stage is None else stage + 1],
        "code": verdict.code,
        "reason": verdict.reason,
        "represented_by": None if standing is None else to_records(table.take(slice(standing, standing + 1)))[0],
    }


def _position(table: RuleTable, own: RuleTable) -> int | None:
    """Where the one rule in `own` stands in the table."""
    rule = own.rules
    numbers = {condition: at for at, condition in enumerate(table.rules.conditions)}
    found = np.flatnonzero(_same_class(table, own) & (table.rules.lengths == rule.lengths[0]))
    for condition in rule.antecedent(0):
        found = found[(table.rules.antecedents[found] == numbers.get(condition, -2)).any(axis=1)]
    return int(found[0]) if len(found) else None


def _same_class(table: RuleTable, own: RuleTable) -> Flags:
    wanted = set(own.consequents[own.rules.classes[0]])
    return np.array([set(side) == wanted for side in table.consequents], np.bool_)[table.rules.classes]


def _counted(plan: Plan, own: RuleTable) -> RuleTable:
    cohort, rule, runner = plan.cohort, own.rules, Runner()
    own = own.adding(**count_columns(rule.counts(cohort.mined, runner)))
    if cohort.holdout:
        own = own.adding(**count_columns(rule.counts(cohort.tested, runner), "holdout_"))
    return own.adding(**significance_columns(fisher_test(own.tested_counts, runner), "none", plan.spec.alpha, None))


def _why_not_tested(plan: Plan, own: RuleTable) -> _Verdict:
    spec, antecedent = plan.spec, own.rules.antecedent(0)
    searched = own.rules.counts(plan.searched.mined, Runner())
    events, covered = int(searched.n11[0]), int(searched.covered[0])
    columns = [condition.column for condition in antecedent if condition.op != "exists"]
    if plan.given is None and (unmined := [name for name in columns if name not in plan.predictors]):
        return _Verdict("column-not-mined", f"{unmined[0]!r} was not among the mined columns.")
    if spec.max_conditions and len(antecedent) > spec.max_conditions:
        return _Verdict(
            "too-long", f"It has {len(antecedent)} conditions, and `max_conditions` is {spec.max_conditions}."
        )
    if covered < (spec.min_patients or 0):
        return _Verdict("too-few-patients", f"It covers {covered} patients, and `min_patients` is {spec.min_patients}.")
    if events < plan.min_events:
        return _Verdict("low-support", f"It has {events} events, and `min_support` asks for {plan.min_events}.")
    if events / max(covered, 1) < (spec.min_confidence or 0):
        return _Verdict("low-confidence", f"{events} of {covered} is below `min_confidence`, {spec.min_confidence}.")
    if spec.searches_candidates:
        for condition in antecedent:
            if condition.tests_a_cell and condition not in (tried := plan.conditions_on(condition.column)):
                nearby = "; ".join(other.text for other in tried[:12])
                reason = f"The search did not try {condition.text}. On that column it tried: {nearby}."
                return _Verdict("other-cut", f"{reason} Set `cuts`, or test the rule with `given`.")
        if len(set(cells := [c.column for c in antecedent if c.tests_a_cell])) < len(cells):
            return _Verdict(
                "column-twice", 'A rule has one condition a column. For ranges, use "binning": "intervals".'
            )
    return _Verdict("not-chosen", f"It is not among the rules that `{spec.algorithm}` chose. Test it with `given`.")


def _why_not_significant(plan: Plan, own: RuleTable, summary: Mapping[str, Any]) -> _Verdict:
    if summary["family_size"] is None:
        return _Verdict("not-tested", f"Without a `holdout`, rules from `{plan.spec.algorithm}` cannot be tested.")
    rows = " on the held-out rows" if plan.cohort.holdout else ""
    if own.tested_counts.determinant[0] <= 0:
        return _Verdict("not-significant", f"The outcome is no commoner under this rule than outside it{rows}.")
    return _Verdict(
        "not-significant",
        f"Its p-value{rows} is {math.exp(own.columns['log_p'][0]):.2g}. Corrected for {summary['family_size']:,} rules "
        f"it is {own.columns['p_adjusted'][0]:.2g}, which is above `alpha`, {plan.spec.alpha}.",
    )


def _why_not_productive(plan: Plan, own: RuleTable, table: RuleTable) -> _Verdict:
    if not plan.spec.review:
        return _Verdict("not-reviewed", "The job had `review` off, so it stopped after significance.")
    productive = _of_stage(table, own, PRODUCTIVE)
    counter = SubruleCounter(own.rules, own.tested_counts, plan.cohort.tested, Runner())
    (log_p,), shorter, rival = against_subrules(own.rules, own.tested_counts, counter, Runner())
    if log_p <= math.log(plan.spec.alpha):
        twins = productive[table.counts.covered[productive] == own.counts.covered[0]]
        twin = _overlapping(plan, own, table, twins)
        return _Verdict("same-patients", "Another rule, no longer than it, covers exactly the same patients.", twin)
    parent = shorter.take(rival)
    (idle,) = set(own.rules.antecedent(0)) - set(parent.antecedent(0))
    without = conjoin(parent.antecedent(0)) or "all patients"
    reason = f"{idle.text} adds nothing clear: the rule does not beat {without} (p = {math.exp(log_p):.2g})."
    return _Verdict("not-productive", reason, _position(table, replace(own, rules=parent)))


def _why_not_shortlisted(plan: Plan, own: RuleTable, table: RuleTable, summary: Mapping[str, Any]) -> _Verdict:
    listed, remaining = _of_stage(table, own, SHORTLIST), np.ones(plan.table.rows, np.bool_)
    for position in listed:
        found = all_hold(table.rules.antecedent(position), plan.table)
        remaining &= ~found
        shared, size = own.rules.covered(plan.cohort.mined, Runner(), found)[0], table.counts.covered[position]
        if widens(own.rules, found, plan.cohort.mined, Runner())[0]:
            reason = (
                f"It takes in {shared} of the {size} patients of a finding on the shortlist, so it only widens that."
            )
            return _Verdict("widens", reason, int(position))
    left = own.rules.counts(plan.cohort.tested, Runner(), remaining)
    if len(listed) == MOST_A_CLASS and log_p_values(*left.cells)[0] / math.log(10) <= summary["log10_shortlist_p"]:
        return _Verdict("shortlist-full", f"The shortlist already has {MOST_A_CLASS} stronger findings for this class.")
    return _Verdict(
        "restates",
        f"The shortlist already covers {own.tested_counts.covered[0] - left.covered[0]} of its "
        f"{own.tested_counts.covered[0]} tested patients. The other {left.covered[0]} have {left.n11[0]} events, "
        "too few for a finding of its own.",
    )


def _of_stage(table: RuleTable, own: RuleTable, stage: int) -> Ints:
    return np.flatnonzero((table.columns["stage"] >= stage) & _same_class(table, own))


def _overlapping(plan: Plan, own: RuleTable, table: RuleTable, candidates: Ints) -> int | None:
    """The candidate whose patients are most nearly the rule's own."""
    within = all_hold(own.rules.antecedent(0), plan.table)
    shared = table.rules.take(candidates).compact().covered(plan.cohort.mined, Runner(), within)
    either = table.counts.covered[candidates] + own.counts.covered[0] - shared
    return int(candidates[np.argmax(shared / np.maximum(either, 1))]) if shared.any() else None
