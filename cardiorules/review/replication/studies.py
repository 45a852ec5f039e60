"""How the new study differs from the first, and whether its patients are new."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.errors import InputError
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.resolving import resolve_conditions
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Flags
from cardiorules.study.carrying.claims import Claims
from cardiorules.study.carrying.counterparts import NotCarriedError
from cardiorules.study.carrying.options import carried_adjusters, carried_outcome, carried_where
from cardiorules.study.cohort import make_cohort
from cardiorules.study.plan import Plan

_ENOUGH_RULES = 3
"""If so many rules each cover just as many patients as they did, that is no coincidence."""
_MOST_SLACK = 0.15
"""In roots of the number of patients. The counts of two separate cohorts differ by several times as much."""


@dataclass(frozen=True)
class Likeness:
    """The new study beside the first."""

    same_event: bool
    same_measure: bool
    same_adjusters: bool
    shared_patients: int
    """How many of the new rows are known to have been in the first cohort."""

    @property
    def has_comparable_effects(self) -> bool:
        """Whether a new ratio may be set against the first one."""
        return self.same_measure and self.same_adjusters


def likeness_of(claims: Claims, rule_table: RuleTable, plan: Plan) -> Likeness:
    """Compare the plan with the job behind the claims. `rule_table` has their counted rules."""
    first = claims.counterparts.first.spec
    was_timed = bool(first.outcome and first.outcome.times)
    same_adjusters = False
    with suppress(NotCarriedError):
        same_adjusters = set(carried_adjusters(claims.counterparts)) == set(plan.spec.adjust_for)
    return Likeness(
        same_event=_has_same_event(claims, plan),
        same_measure=was_timed == plan.cohort.outcome.is_timed,
        same_adjusters=same_adjusters,
        shared_patients=_shared_patients(claims, rule_table, plan),
    )


def _has_same_event(claims: Claims, plan: Plan) -> bool:
    first = claims.counterparts.first.spec.outcome
    own = plan.spec.outcome
    if first is None or own is None:
        return first is own
    try:
        carried = carried_outcome(replace(first, times=()), claims.counterparts).in_the_spelling_of(plan.table)
    except (NotCarriedError, InputError):
        return False
    same_value = carried.value == own.value or None in (carried.value, own.value)
    return carried.column == own.column and carried.conditions == own.conditions and same_value


def _shared_patients(claims: Claims, rule_table: RuleTable, plan: Plan) -> int:
    """A rule set keeps no patient, but its counts give its cohort away, in any order and any unit."""
    used = plan.cohort.outcome.labels >= 0
    if _were_counted(used, claims, rule_table, plan):
        return min(int(np.count_nonzero(used)), claims.counterparts.first.patients)
    # The job may use more or fewer of the first table's rows than the first job did.
    first = claims.counterparts.first.spec
    try:
        where = resolve_conditions(carried_where(claims.counterparts), plan.table, "where")
        outcome = first.outcome and carried_outcome(first.outcome, claims.counterparts)
        rows = (
            make_cohort(plan.table, outcome, where, plan.spec.one_row_per, distinct_patients=True).outcome.labels >= 0
        )
        for name in carried_adjusters(claims.counterparts):
            rows &= plan.table.series(plan.table.find(name, "adjust_for")).is_not_null().to_numpy()
    except (NotCarriedError, InputError):
        return 0
    return int(np.count_nonzero(rows & used)) if _were_counted(rows, claims, rule_table, plan) else 0


def _were_counted(rows: Flags, claims: Claims, rule_table: RuleTable, plan: Plan) -> bool:
    """Whether these table rows are the first cohort, give or take a few: each rule covers as many as it did."""
    tested = [claim for claim in claims.items if claim.position is not None]
    has_enough_rules = len(tested) >= _ENOUGH_RULES
    patients = claims.counterparts.first.patients
    slack = abs(int(np.count_nonzero(rows)) - patients)
    if slack > (_MOST_SLACK * math.sqrt(patients) if has_enough_rules else 0):
        return False

    labels = plan.cohort.outcome.labels
    # Where the covers suffice, the same patients are recognised under another outcome too.
    checks_events = (slack or not has_enough_rules) and (labels[rows] >= 0).all()
    for position, claim in enumerate(tested):
        if plan.spec.outcome is None:
            covered = rule_table.counts.covered[position]
            events = rule_table.counts.n11[position]
        else:
            cover = rows & all_hold(rule_table.rules.antecedent(position), plan.table)
            covered = np.count_nonzero(cover)
            events = np.count_nonzero(labels[cover] == rule_table.rules.classes[position])
        parts = [counts for counts in (claim.first.counts, claim.first.holdout_counts) if counts]
        if abs(covered - sum(counts.covered[0] for counts in parts)) > slack:
            return False
        if checks_events and abs(events - sum(counts.n11[0] for counts in parts)) > slack:
            return False
    return True
