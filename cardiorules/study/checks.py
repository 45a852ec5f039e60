"""What must be refused or said about a job's follow-up, adjusters and strata, once its rows are known."""

from collections.abc import Sequence

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.runtime.values import plain_number
from cardiorules.stats.survival import EVENT
from cardiorules.study.adjusters import EVENTS_A_TERM, MOST_TERMS, Design
from cardiorules.study.cohort import Cohort
from cardiorules.study.events import FEW_AT_THE_HORIZON
from cardiorules.study.expected import AdjustedOutcome, TimedOutcome
from cardiorules.study.leaks.time_copies import find_time_copies
from cardiorules.study.spec import Spec
from cardiorules.tables.notices import Notice

MOST_STRATA = 50
_MOST_ROWS_TO_CHECK = 100_000


def check_study(spec: Spec, cohort: Cohort) -> list[Notice]:
    """Raise `InputError` for follow-up, adjusters or strata that cannot work, and warn of those that may mislead."""
    outcome = cohort.outcome
    notices = []
    if isinstance(outcome, TimedOutcome):
        notices += _follow_up_notices(spec, cohort, outcome)
    if spec.adjust_for:
        _refuse_time_copies("adjust_for", spec.adjust_for, cohort)
        notices += _adjuster_notices(spec, cohort)
    if spec.by is not None:
        _check_strata(spec.by, cohort)
        _refuse_time_copies("by", [spec.by], cohort)
    return notices


def _refuse_time_copies(option: str, names: Sequence[str], cohort: Cohort) -> None:
    copies = find_time_copies(cohort.table, cohort.outcome, cohort.mined.rows, names)
    if copies:
        message = f"{copies[0]!r} restates the follow-up time, so no hazard ratio given it has a meaning. Leave it out."
        raise InputError(option, message)


def adjusters_design(cohort: Cohort) -> Design:
    """The design of a cohort's adjusters. In a very long table, it is that of an even sample."""
    outcome = cohort.outcome
    assert isinstance(outcome, AdjustedOutcome)
    return outcome.adjusters.design(cohort.rows[:: 1 + len(cohort.rows) // _MOST_ROWS_TO_CHECK], _events(cohort))


def _events(cohort: Cohort) -> int:
    """The events among the mined or the held-out rows, whichever has fewer. Without follow-up, the rarer class's."""
    outcome = cohort.outcome
    sizes = cohort.class_sizes - cohort.held_sizes
    if cohort.holdout:
        sizes = np.minimum(sizes, cohort.held_sizes)
    return int(sizes[outcome.event] if outcome.is_timed else sizes.min())


def _follow_up_notices(spec: Spec, cohort: Cohort, outcome: TimedOutcome) -> list[Notice]:
    assert spec.outcome is not None
    name = spec.outcome.times[0]
    times = outcome.times[cohort.rows]
    notices = []
    if lacking := cohort.left_out["no_time"]:
        notices.append(Notice("no-time", f"{lacking:,} of the rows have no follow-up time, and are left out.", name))

    at_entry = np.count_nonzero((times == 0) & (outcome.endings[cohort.rows] == EVENT))
    if at_entry:
        message = (
            f"{at_entry:,} of the events are at time 0, and count as events. Those patients may have had the disease "
            f'at entry. If so, leave them out with "where": [{{"column": "{name}", "op": ">", "value": 0}}].'
        )
        notices.append(Notice("events-at-entry", message, name))

    if not (times[outcome.endings[cohort.rows] == EVENT] <= outcome.horizon).any():
        message = (
            f"Nobody had the event by the horizon, {plain_number(outcome.horizon)}, so every risk there is 0. "
            f"`outcome.horizon` is in the unit of {name!r}, which runs to {times.max():g}."
        )
        notices.append(Notice("no-events-by-horizon", message, name))

    followed = np.count_nonzero(times >= outcome.horizon)
    if followed < FEW_AT_THE_HORIZON * len(times):
        message = (
            f"Only {followed:,} of {len(times):,} patients were still followed at the horizon, "
            f"{plain_number(outcome.horizon)}, so risks there are uncertain. An earlier `outcome.horizon` is safer."
        )
        notices.append(Notice("few-at-horizon", message, name))
    return notices


def _adjuster_notices(spec: Spec, cohort: Cohort) -> list[Notice]:
    design = adjusters_design(cohort)
    terms = len(design.terms)
    events = _events(cohort)
    if terms > MOST_TERMS or 2 * terms > events:
        raise InputError(
            "adjust_for",
            f"These columns take {terms} terms, which is too many for {events:,} events (and at most {MOST_TERMS}). "
            "Adjust for fewer columns, or for one that sums them up, such as a risk score.",
        )

    notices = []
    if EVENTS_A_TERM * terms > events:
        message = f"The adjusters take {terms} terms for {events:,} events, so adjusted ratios may be exaggerated."
        notices.append(Notice("many-adjusters", message))
    for name, form in design.forms.items():
        if form == "redundant":
            message = f"{name!r} is constant, or follows from the adjusters before it, so it adds nothing to them."
            notices.append(Notice("redundant-adjuster", message, name))
    if lacking := cohort.left_out["no_adjuster"]:
        with_gaps = [name for name in spec.adjust_for if cohort.table.has_gaps(name)]
        message = f"{lacking:,} of the rows lack {listed(with_gaps)}, which is adjusted for, and are left out."
        notices.append(Notice("no-adjuster", message, with_gaps[0] if len(with_gaps) == 1 else None))
    return notices


def _check_strata(name: str, cohort: Cohort) -> None:
    table = cohort.table
    if table.is_items(name) or table.profile(name).is_private:
        raise InputError("by", f"{name!r} does not hold a few levels, such as sexes or sites.")
    codes = table.categories(name).values[cohort.rows]
    levels = np.count_nonzero(np.bincount(codes[codes >= 0]))
    if levels < 2:
        raise InputError("by", f"{name!r} does not vary among the rows used.")
    if levels > MOST_STRATA or (table.is_numeric(name) and levels > MOST_STRATA // 2):
        raise InputError("by", f"{name!r} has {levels:,} values. Choose a column with a few levels, such as a site.")
