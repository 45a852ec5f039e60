"""Reading from the table who had an outcome's event, and when."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition
from cardiorules.rules.resolving import find_level
from cardiorules.runtime.arrays import Array, Flags, Floats, tally
from cardiorules.runtime.values import Value, loose_key, plain_number
from cardiorules.stats.survival import CENSORED, COMPETING, EVENT, median_follow_up
from cardiorules.study.adjusters import Adjusters
from cardiorules.study.expected import AdjustedOutcome, TimedOutcome
from cardiorules.study.outcome import MAX_CLASSES, WORDS_FOR_AN_EVENT, Outcome
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.unknown_outcomes import unknown_outcome_rows
from cardiorules.tables.table import Table

_WORDS_FOR_NONE = (0, "no", "n", "negative", "absent")
_NAMED_FOR_NO_EVENT = ("cens", "aliv", "surv", "free")
FEW_AT_THE_HORIZON = 0.1
"""As a share of the patients. Where fewer are still followed, a risk is uncertain."""
_MOST_WITHOUT_A_TIME = 0.5
"""Of the patients with the event, or of those without. More means that the column is not their follow-up."""


class _Times(NamedTuple):
    """By table row."""

    times: Floats
    endings: Array


def has_outcome(table: Table, wanted: OutcomeOption) -> Flags:
    """By table row: whether it is known if the patient had the event, and if not, the competing one."""
    is_known = np.logical_and.reduce([_says(table, wanted, name) for name in wanted.event_columns])
    if not wanted.conditions and not wanted.competing:
        return np.asarray(is_known)
    if wanted.competing:
        is_known &= _known(table, wanted.competing.column)
    # One part of a composite is enough to know that the event happened, but not that it did not.
    happened = [one.rows_in(table) & _says(table, wanted, one.column) for one in _event_conditions(table, wanted)]
    return np.asarray(np.logical_or.reduce([is_known, *happened]))


def has_time(table: Table, wanted: OutcomeOption, among: Flags) -> Flags:
    """By table row: whether the patient is one of those flagged, and has a follow-up time if the outcome needs one."""
    if not wanted.times:
        return among
    times, endings = _times_of(table, wanted)
    is_known = ~np.isnan(times)
    for kind, rows in (("with", among & (endings == EVENT)), ("without", among & (endings != EVENT))):
        lacking = np.count_nonzero(rows & ~is_known)
        if lacking > _MOST_WITHOUT_A_TIME * np.count_nonzero(rows):
            raise InputError(
                "outcome.time",
                f"{listed(wanted.times)} is missing in {lacking:,} of the {np.count_nonzero(rows):,} patients {kind} "
                "the event. Everybody needs a time: to the event, or else to the end of their follow-up.",
            )
    negative = np.count_nonzero(among & (times < 0))
    if negative:
        raise InputError(
            "outcome.time",
            f"{listed(wanted.times)} is negative in {negative:,} of the rows. Correct them, or leave them out with "
            f'"where": [{{"column": "{wanted.times[0]}", "op": ">=", "value": 0}}].',
        )
    return np.asarray(among & is_known)


def check_adjusters_known(table: Table, wanted: OutcomeOption, among: Flags, is_known: Flags) -> None:
    """Raise `InputError` if, of the flagged rows, those with known adjusters all had the event, or none of them did."""
    had_event = _any_holds(_event_conditions(table, wanted), table)
    for kind, rows in (("with", among & had_event), ("without", among & ~had_event)):
        if rows.any() and not is_known[rows].any():
            message = f"No patient {kind} the event has a value in all of these columns. Leave the emptiest out."
            raise InputError("adjust_for", message)


def read_outcome(table: Table, wanted: OutcomeOption, used: Flags, adjusters: Adjusters | None = None) -> Outcome:
    """The outcome that a job names.

    Args:
        table: The patients.
        wanted: The job's option, in the table's spelling.
        used: By table row: whether the job uses it. Each such row has an outcome, a time and its adjusters.
        adjusters: What the job adjusts for, if anything.
    """
    if wanted.conditions:
        outcome = _by_conditions(table, wanted, used)
    elif wanted.value is None and not wanted.times and adjusters is None:
        outcome = _every_class(table, wanted.column, used)
    else:
        outcome = _one_value(table, wanted, used)

    if wanted.times:
        times, endings = _times_of(table, wanted)
        horizon = _horizon(wanted, times[used], endings[used])
        return TimedOutcome.of(outcome, adjusters or Adjusters(), times=times, endings=endings, horizon=horizon)
    return AdjustedOutcome.of(outcome, adjusters) if adjusters else outcome


def _every_class(table: Table, name: str, used: Flags) -> Outcome:
    levels, labels, present = _classes(table, name, used)
    _require_two(name, levels, present)
    if len(levels) > MAX_CLASSES:
        remedy = "Choose a column of classes, or name one value in `outcome.value`."
        raise InputError("outcome.column", f"{name!r} has more than {MAX_CLASSES} values. {remedy}")
    return Outcome((name,), labels, levels, _one_for_each(name, levels), targets=present)


def _one_value(table: Table, wanted: OutcomeOption, used: Flags) -> Outcome:
    name = wanted.column
    levels, labels, present = _classes(table, name, used)
    # With follow-up, it is enough that the events come at different times.
    if not wanted.times:
        _require_two(name, levels, present)
    (condition,) = _event_conditions(table, wanted)
    event = levels.index(condition.value)
    if event not in present:
        raise InputError("outcome.value", f"No row that is used has {condition.text}.")
    columns = tuple(wanted.columns)
    if len(levels) == 2:
        return Outcome(columns, labels, levels, _one_for_each(name, levels), targets=[event], event=event)

    # The other levels are pooled as class 0.
    had_event = np.where(used, labels == event, np.int32(-1))
    names = [f"not {condition.value}", condition.value]
    return Outcome(columns, had_event, names, [(condition._replace(op="!="),), (condition,)], targets=[1], event=1)


def _by_conditions(table: Table, wanted: OutcomeOption, used: Flags) -> Outcome:
    conditions = wanted.conditions
    event = conditions[0] if len(conditions) == 1 else Condition.any_of(conditions)
    labels = np.where(used, _any_holds(conditions, table), np.int32(-1))
    without, having = tally(labels, 2)
    if not having:
        raise InputError("outcome", f"No row that is used has {event.text}.")
    if not without and not wanted.times:
        raise InputError("outcome", f"Every row that is used has {event.text}, so there is nothing to predict.")
    return Outcome(tuple(wanted.columns), labels, [False, True], [(event.negated(),), (event,)], targets=[1], event=1)


def _classes(table: Table, name: str, used: Flags) -> tuple[Sequence[Value], Array, list[int]]:
    """A column's levels, each row's code among them or -1 if it is not used, and the codes that occur."""
    column = table.categories(name)
    levels = column.levels or ()
    labels = np.where(used, column.values, np.int32(-1))
    return levels, labels, np.flatnonzero(tally(labels, len(levels))).tolist()


def _require_two(name: str, levels: Sequence[Value], present: Sequence[int]) -> None:
    if len(present) < 2:
        found = f"only the value {listed(levels[code] for code in present)}" if present else "no values"
        raise InputError("outcome.column", f"{name!r} has {found} in the rows used, so there is nothing to predict.")


def _one_for_each(name: str, levels: Sequence[Value]) -> list[tuple[Condition, ...]]:
    return [(Condition(name, "=", level),) for level in levels]


def _says(table: Table, wanted: OutcomeOption, name: str) -> Flags:
    return _known(table, name) & ~unknown_outcome_rows(table, wanted, name)


def _known(table: Table, name: str) -> Flags:
    return Condition.known(name).rows_in(table) if table.has_gaps(name) else np.ones(table.rows, np.bool_)


def _any_holds(conditions: Sequence[Condition], table: Table) -> Flags:
    return np.asarray(np.logical_or.reduce([condition.rows_in(table) for condition in conditions]))


def _event_conditions(table: Table, wanted: OutcomeOption) -> Sequence[Condition]:
    """The conditions of which any is the event. A column of yes and no needs no value to say which that is."""
    name = wanted.column
    if wanted.conditions:
        return wanted.conditions
    if wanted.value is not None:
        return [Condition(name, "=", find_level(wanted.value, table, name, "outcome.value"))]
    event = plain_event(table, name)
    if event is None:
        raise InputError("outcome.value", f"With `time` or `adjust_for`, name the value of {name!r} that is the event.")
    return [Condition(name, "=", event)]


def plain_event(table: Table, name: str) -> Value | None:
    """The value that marks the event in a column of yes and no. None for any other column."""
    levels = table.categories(name).levels or ()
    events = [level for level in levels if loose_key(level) in WORDS_FOR_AN_EVENT]
    others = [level for level in levels if level not in events]
    # With 1 and 2, the event is as often 2. A column called `censored` or `alive` has it as 0.
    is_clear = len(events) == 1 and all(loose_key(level) in _WORDS_FOR_NONE for level in others)
    if not is_clear or any(root in name.casefold() for root in _NAMED_FOR_NO_EVENT):
        return None
    return events[0]


def _times_of(table: Table, wanted: OutcomeOption) -> _Times:
    """Each row's time and how it ended. The time is NaN where it is not known."""
    for name in wanted.times:
        if not table.is_numeric(name):
            message = f"{name!r} does not hold numbers. Give the time since entry, such as days, and not a date."
            raise InputError("outcome.time", message)
        if name in wanted.event_columns:
            raise InputError("outcome.time", f"{name!r} cannot be both the event and its time.")
    happened = [condition.rows_in(table) for condition in _event_conditions(table, wanted)]
    had_event = np.logical_or.reduce(happened)
    endings = np.where(had_event, np.int8(EVENT), np.int8(CENSORED))
    if wanted.competing:
        endings[wanted.competing.rows_in(table) & ~had_event] = COMPETING

    columns = [table.numbers(name).values for name in wanted.times]
    if len(columns) == 1:
        return _Times(columns[0], endings)
    # The first of a patient's events counts. Without one, they are known to be free of all for the shortest time.
    counting = [np.where(own | ~had_event, times, np.inf) for own, times in zip(happened, columns, strict=True)]
    return _Times(np.minimum.reduce(counting), endings)


def _horizon(wanted: OutcomeOption, times: Floats, endings: Array) -> float:
    """The job's horizon, checked; or the median follow-up, rounded down to two digits."""
    longest = float(times.max())
    if times.min() == longest:
        raise InputError("outcome.time", f"{listed(wanted.times)} is the same for everybody. Leave `time` out.")
    if wanted.competing and not (endings == COMPETING).any():
        message = f"Nobody has {wanted.competing.text} without the outcome's own event. Leave `competing` out."
        raise InputError("outcome.competing", message)
    if wanted.horizon is None:
        median = median_follow_up(times, endings) if np.mean(endings == CENSORED) > 0.1 else float(np.median(times))
        # Where most patients have the event, hardly anybody is left by the median follow-up.
        median = min(median, float(np.quantile(times, 1 - FEW_AT_THE_HORIZON, method="lower")))
        unit = 10.0 ** (math.floor(math.log10(median or longest)) - 1)
        return float(f"{math.floor((median or longest) / unit) * unit:.2g}")
    if wanted.horizon > longest:
        raise InputError(
            "outcome.horizon",
            f"Nobody was followed for {plain_number(wanted.horizon)}: the longest {listed(wanted.times)} is "
            f"{longest:g}. Give an earlier horizon, in that column's unit.",
        )
    return wanted.horizon
