"""Why a job's search did not come up with a rule."""

import json

from cardiorules.review.verdicts.case import Case, Verdict
from cardiorules.rules.conditions import Condition


def why_not_tested(case: Case) -> Verdict:
    """The first thing that kept the search from a rule."""
    algorithm = case.plan.spec.algorithm
    verdict = _set_aside_column(case) or _unmined_column(case) or _missed_threshold(case)
    if algorithm.combines_fixed_conditions:
        verdict = verdict or _untried_conditions(case)
    reason = f"It is not among the rules that `{algorithm.name}` chose. Test it with `given`."
    return verdict or Verdict("not-chosen", reason)


def _set_aside_column(case: Case) -> Verdict | None:
    leaks = list(dict.fromkeys(leak for condition in case.antecedent for leak in case.plan.leaks_in(condition)))
    if not leaks:
        return None
    reasons = "; ".join(f"{leak.column!r} {leak.reason}" for leak in leaks)
    remedy = json.dumps(["*", *(leak.column for leak in leaks)], ensure_ascii=False)
    return Verdict(
        "set-aside",
        f"It uses what was set aside as not known beforehand: {reasons}. Such a rule can be true and predict nothing. "
        f'If that is known when a prediction is made, run the job with `"include": {remedy}`.',
    )


def _unmined_column(case: Case) -> Verdict | None:
    if not case.plan.spec.algorithm.chooses_columns:
        return None
    for condition in case.antecedent:
        if condition.op != "exists" and condition.column not in case.plan.predictors:
            if condition.column in case.plan.spec.adjust_for:
                reason = f"{condition.column!r} is adjusted for, so it is mined only if `include` names it."
                return Verdict("column-not-mined", reason)
            return Verdict("column-not-mined", f"{condition.column!r} was not among the mined columns.")
    return None


def _missed_threshold(case: Case) -> Verdict | None:
    spec = case.plan.spec
    counts = case.rule.rules.counts(case.plan.searched.mined, case.runner)
    length = len(case.antecedent)
    events = int(counts.n11[0])
    covered = int(counts.covered[0])
    if spec.max_conditions and length > spec.max_conditions:
        return Verdict("too-long", f"It has {length} conditions, and `max_conditions` is {spec.max_conditions}.")
    if covered < (spec.min_patients or 0):
        reason = f"It covers {covered} patients, and `min_patients` is {spec.min_patients}."
        return Verdict("too-few-patients", reason)
    if events < case.plan.min_events:
        reason = f"It has {events} events, and `min_support` asks for {case.plan.min_events}."
        return Verdict("low-support", reason)
    if events / max(covered, 1) < (spec.min_confidence or 0):
        reason = f"{events} of {covered} is below `min_confidence`, {spec.min_confidence}."
        return Verdict("low-confidence", reason)
    return None


def _untried_conditions(case: Case) -> Verdict | None:
    on_cells: list[Condition] = [condition for condition in case.antecedent if condition.tests_a_cell]
    for condition in on_cells:
        tried = case.plan.conditions_on(condition.column)
        if condition not in tried:
            shown = "; ".join(other.text for other in tried[:12])
            reason = f"The search did not try {condition.text}. On that column it tried: {shown}."
            return Verdict("other-cut", f"{reason} Set `cuts`, or test the rule with `given`.")
    if len({condition.column for condition in on_cells}) < len(on_cells):
        reason = 'A rule has one condition a column. For ranges, use "binning": "intervals".'
        return Verdict("column-twice", reason)
    return None
