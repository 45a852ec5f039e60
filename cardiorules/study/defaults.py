"""The defaults that depend on the table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import comb

from cardiorules.errors import InputError, listed
from cardiorules.rules.candidates import MOST_GRADE_CUTS, WORK_A_CANDIDATE, affordable, antecedents_by_length
from cardiorules.runtime.values import Value
from cardiorules.study.expected import TimedOutcome
from cardiorules.study.outcome import Outcome
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.parts import MeasureTreeOptions
from cardiorules.study.plan import Plan
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

FEWEST_PATIENTS = 20
USUAL_LENGTH = 3
_LINKED_COST = 25
"""A description of a linked row takes a bitset of its own, so far fewer of them can be afforded than of rules."""


def with_defaults(plan: Plan) -> Plan:
    """The plan with a value for each shared option that the job left open."""
    plan = plan.changing(measure_tree=_measure_tree(plan))
    outcome = plan.cohort.outcome
    if plan.spec.outcome and not outcome.is_crude:
        plan = plan.changing(outcome=_with_event_and_horizon(plan.spec.outcome, outcome))
    if plan.spec.resamples is None:
        # The more patients, the less there is for reruns to correct.
        plan = plan.changing(resamples=20 if plan.cohort.mined_size <= 10_000 else 10)
    if not plan.spec.algorithm.combines_fixed_conditions:
        return plan
    plan = _with_floor(plan)
    return plan if plan.spec.max_conditions else _with_length(plan)


def _with_event_and_horizon(stated: OutcomeOption, outcome: Outcome) -> OutcomeOption:
    if not stated.conditions and outcome.event is not None:
        stated = replace(stated, value=outcome.names[outcome.event])
    return replace(stated, horizon=outcome.horizon) if isinstance(outcome, TimedOutcome) else stated


def _with_floor(plan: Plan) -> Plan:
    spec = plan.spec
    rows = plan.cohort.mined_size
    if spec.min_support is not None:
        return plan.changing(min_patients=spec.min_patients or 1)
    floor = spec.min_patients or max(FEWEST_PATIENTS, math.ceil(rows / 100))
    if spec.outcome is None:
        # With no outcome to be rare, the floor is on both sides together.
        return plan.changing(min_patients=floor, min_support=min(floor / rows, 1.0))
    return plan.changing(min_patients=floor)


def _with_length(plan: Plan) -> Plan:
    length = USUAL_LENGTH if plan.spec.algorithm.greedy else _affordable_length(plan)
    if length < USUAL_LENGTH:
        message = f"The table is wide, so `max_conditions` is {length}. For longer rules, `include` fewer columns."
        plan = replace(plan, warnings=[*plan.warnings, Notice("shorter-rules", message)])
    return plan.changing(max_conditions=length)


def _affordable_length(plan: Plan) -> int:
    """The longest rules whose search is within the budget even if nothing is pruned."""
    spec = plan.spec
    outcome = plan.cohort.outcome
    right_items = spec.algorithm.most_consequent_items if spec.outcome is None else 0
    linked = [count for name in plan.table.links for count in _most_conditions(plan.of_link(name))]
    sets_by_size = _most_sets(plan, _most_conditions(plan) + linked, USUAL_LENGTH + right_items)
    work_a_set = plan.cohort.mined_size // 64 + len(outcome.names) + WORK_A_CANDIDATE
    # Describing links and shuffling both list a whole family of rules, however few of them are kept.
    lists_few = spec.algorithm.keeps_few_rules and not linked and spec.correction != "permutation"

    for length in range(USUAL_LENGTH, 1, -1):
        sets = sum(sets_by_size[1 : length + right_items + 1])
        ways_to_split = sum(comb(length + right_items, size) for size in range(1, right_items + 1))
        rules = float(sets * (ways_to_split or len(outcome.targets)))
        if linked:
            rules *= _LINKED_COST
        if affordable(0 if lists_few else rules, sets * work_a_set):
            return length
    return 1


def _most_sets(plan: Plan, conditions_a_column: Sequence[int], largest: int) -> list[float]:
    """By size from 0: at least as many sets of conditions as can cover enough rows."""
    sets: list[float] = list(antecedents_by_length(conditions_a_column, largest))
    table = plan.table
    if not plan.eligible or not all(map(table.is_items, plan.eligible)):
        return sets
    # Short baskets hold few sets, and each frequent one is held by many. Their search runs on one item's rows.
    basket_sizes = np.bincount(np.concatenate([table.items(name).rows for name in plan.eligible]))
    return [min(count, comb(basket_sizes, size).sum() / plan.floor) for size, count in enumerate(sets)]


def _most_conditions(plan: Plan) -> list[int]:
    """For each column, at least as many conditions as can cover enough rows."""
    counts: list[int] = []
    for name in plan.eligible:
        if plan.table.is_items(name):
            rows_an_item = np.diff(plan.table.items(name).starts)
            counts += [1] * int(np.count_nonzero(rows_an_item >= plan.floor))
        elif plan.takes_grades(name) and plan.spec.binning == "thresholds":
            counts.append(2 * min(plan.most_values(name) - 1, MOST_GRADE_CUTS))
        elif plan.takes_levels(name):
            counts.append(min(plan.most_values(name), plan.cohort.mined_size // plan.floor))
        elif plan.spec.binning == "thresholds":
            counts.append(2 * (plan.most_values(name) - 1))
        else:
            counts.append(plan.most_values(name))
    return counts


def _measure_tree(plan: Plan) -> MeasureTreeOptions:
    options = plan.spec.measure_tree
    label = options.label or ("significant" if _has_significance(plan) else "class")
    choices = _values_of_label(plan, label)
    if options.keep is None:
        return replace(options, label=label, keep=None if label == "class" else choices[-1])
    code = Column(label, np.empty(0), tuple(choices)).code_of(options.keep)
    if code is None:
        raise InputError("measure_tree.keep", f"Choose from {listed(choices)}.")
    return replace(options, label=label, keep=choices[code])


def _has_significance(plan: Plan) -> bool:
    return plan.spec.holdout > 0 or not plan.spec.algorithm.greedy


def _values_of_label(plan: Plan, label: str) -> Sequence[Value]:
    """The values that the measure tree's label can take in this job."""
    spec = plan.spec
    if label == "significant":
        if not _has_significance(plan):
            message = f"Without a holdout, `{spec.algorithm.name}` rules have no significance."
            raise InputError("measure_tree.label", message)
        return False, True
    if label == "risk_band":
        bands = plan.risk_model.bands(spec.risk_years, spec.risk_bands) if plan.risk_model else None
        if bands is None:
            raise InputError("measure_tree.label", "No risk model with bands applies to this table.")
        return bands.names
    if spec.outcome is None:
        raise InputError("measure_tree.label", "Rules without an `outcome` have no class.")
    return plan.cohort.outcome.names
