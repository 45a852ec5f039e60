"""The defaults that depend on the table."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import comb

from cardiorules.errors import InputError, listed
from cardiorules.rules.candidates import WORK_A_CANDIDATE, affordable, antecedents_by_length
from cardiorules.study.plan import Plan
from cardiorules.study.spec import GREEDY
from cardiorules.tables.column import Column
from cardiorules.tables.notices import Notice

_PATIENTS, _CONDITIONS, _QUARTILES = 20, 3, 3
_LINKED_COST = 25
"""A description of a linked row takes a bitset of its own, so far fewer of them can be afforded than of rules."""


def with_defaults(plan: Plan) -> Plan:
    plan = _changed(plan, measure_tree=_measure_tree(plan))
    spec, rows = plan.spec, plan.cohort.mined_size
    if not spec.searches_candidates:
        return plan
    floor = spec.min_patients or (1 if spec.min_support is not None else max(_PATIENTS, -(-rows // 100)))
    plan = _changed(plan, min_patients=floor)
    if spec.outcome is None and spec.min_support is None:
        # With no outcome to be rare, the floor is on both sides together.
        plan = _changed(plan, min_support=min(floor / rows, 1.0))
    if spec.options.get("patterns") == "strong" and spec.options["support_base"] is None:
        values = [_most_values(plan, name) for name in plan.eligible]
        plan = _changed(plan, options=spec.options | {"support_base": max(sum(values) / max(len(values), 1), 1.0)})
    if spec.max_conditions is not None:
        return plan
    length = _CONDITIONS if spec.algorithm in GREEDY else _affordable_length(plan)
    message = f"The table is wide, so `max_conditions` is {length}. For longer rules, `include` fewer columns."
    notices = [Notice("shorter-rules", message)] * (length < _CONDITIONS)
    return replace(_changed(plan, max_conditions=length), warnings=[*plan.warnings, *notices])


def _changed(plan: Plan, **changes: Any) -> Plan:
    return replace(plan, spec=replace(plan.spec, **changes))


def _most_values(plan: Plan, name: str) -> int:
    """Levels or bins, known without reading the column where possible."""
    if plan.table.is_items(name):
        return 2
    if plan.takes_levels(name):
        return plan.table.profile(name).distinct or len(plan.table.categories(name).levels or ())
    return len(plan.spec.cuts.get(name, range(_QUARTILES))) + 1


def _most_conditions(plan: Plan) -> list[int]:
    """For each column, at least as many conditions as can cover enough rows."""
    counts: list[int] = []
    for name in plan.eligible:
        if plan.table.is_items(name):
            counts += [1] * int(np.count_nonzero(np.diff(plan.table.items(name).starts) >= plan.floor))
        elif plan.takes_levels(name):
            counts.append(min(_most_values(plan, name), plan.cohort.mined_size // plan.floor))
        else:
            bins = _most_values(plan, name)
            counts.append(2 * (bins - 1) if plan.spec.binning == "thresholds" else bins)
    return counts


def _affordable_length(plan: Plan) -> int:
    """The longest rules whose search is within the budget even if nothing is pruned."""
    spec, outcome, table = plan.spec, plan.cohort.outcome, plan.table
    more = spec.options.get("max_consequents", 0) if spec.outcome is None else 0
    linked = [count for name in table.links for count in _most_conditions(plan.of_link(name))]
    sets: list[float] = list(antecedents_by_length(_most_conditions(plan) + linked, _CONDITIONS + more))
    words = plan.cohort.mined_size // 64 + len(outcome.names) + WORK_A_CANDIDATE
    if plan.eligible and all(map(table.is_items, plan.eligible)):
        # Short baskets hold few sets, and each frequent one is held by many. Their search runs on one item's rows.
        sizes = np.bincount(np.concatenate([table.items(name).rows for name in plan.eligible]))
        sets = [min(count, comb(sizes, length).sum() / plan.floor) for length, count in enumerate(sets)]
    for length in range(_CONDITIONS, 1, -1):
        space = sum(sets[1 : length + more + 1])
        rules = space * (sum(comb(length + more, size) for size in range(1, more + 1)) or len(outcome.targets))
        # Subgroups keep only their best, unless there are links to describe or shuffles to run on the whole family.
        keeps_few = spec.algorithm == "subgroups" and not linked and spec.correction != "permutation"
        if affordable(0 if keeps_few else float(rules) * (_LINKED_COST if linked else 1), space * words):
            return length
    return 1


def _measure_tree(plan: Plan) -> dict[str, Any]:
    spec, model = plan.spec, plan.risk_model
    judged = spec.holdout > 0 or spec.algorithm not in GREEDY
    label, keep = spec.measure_tree["label"] or ("significant" if judged else "class"), spec.measure_tree["keep"]
    bands = model.bands(spec.risk_years, spec.risk_bands) if model else None
    if label == "significant" and not judged:
        raise InputError("measure_tree.label", f"Without a holdout, `{spec.algorithm}` rules have no significance.")
    if label == "risk_band" and bands is None:
        raise InputError("measure_tree.label", "No risk model with bands applies to this table.")
    if label == "class" and spec.outcome is None:
        raise InputError("measure_tree.label", "Rules without an `outcome` have no class.")
    choices = {
        "significant": (False, True),
        "risk_band": bands.names if bands else (),
        "class": plan.cohort.outcome.names,
    }
    if keep is None:
        return spec.measure_tree | {"label": label, "keep": None if label == "class" else choices[label][-1]}
    code = Column(label, np.empty(0), tuple(choices[label])).code_of(keep)
    if code is None:
        raise InputError("measure_tree.keep", f"Choose from {listed(choices[label])}.")
    return spec.measure_tree | {"label": label, "keep": choices[label][code]}
