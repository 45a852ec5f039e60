"""The first job's outcome, rows and adjusters, for a job that tests its findings again and states none of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from cardiorules.errors import InputError
from cardiorules.rules.conditions import Condition, all_hold
from cardiorules.study.carrying.conditions import carry
from cardiorules.study.carrying.counterparts import Counterparts, NotCarriedError
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.spec import Spec
from cardiorules.tables.risk import SCORE_COLUMN
from cardiorules.tables.sketch import known_numbers


def with_first_options(spec: Spec, counterparts: Counterparts) -> Spec:
    """The job with the first one's study wherever it states none. What has no equivalent raises `InputError`."""
    first = counterparts.first.spec
    if spec.outcome is None and first.outcome is not None:
        with _refused_as("outcome", "Or state this job's own `outcome`."):
            spec = replace(spec, outcome=carried_outcome(first.outcome, counterparts))
    if "where" in spec.unstated:
        with _refused_as("where", 'Or state this job\'s own `where`; "where": [] uses all rows.'):
            spec = replace(spec, where=carried_where(counterparts))
    if "adjust_for" in spec.unstated:
        with _refused_as("adjust_for", "Or state this job's own `adjust_for`, which may be []."):
            spec = replace(spec, adjust_for=carried_adjusters(counterparts))
    # Format 1 read a gap as no without being asked to.
    if "missing" in spec.unstated and not counterparts.first.is_first_format:
        spec = replace(spec, missing=first.missing)

    if spec.include is None and spec.missing not in ("keep", "absent"):
        # Rows are dropped or filled by the columns that were mined, not by all that this table happens to have.
        spec = replace(spec, include=_those_at_hand(counterparts.first.mined_columns, counterparts) or None)
    if spec.one_row_per is None and first.one_row_per is not None:
        spec = replace(spec, one_row_per=next(iter(_those_at_hand([first.one_row_per], counterparts)), None))
    if not spec.hierarchy and any(map(counterparts.table.is_items, counterparts.table.names)):
        spec = replace(spec, hierarchy=first.hierarchy)
    if _is_the_score(SCORE_COLUMN, counterparts) and SCORE_COLUMN in [*spec.adjust_for, *_columns(spec.where)]:
        spec = replace(spec, risk_model=spec.risk_model or first.risk_model)
    return replace(spec, categorical=spec.categorical or _those_at_hand(first.categorical, counterparts))


@contextmanager
def _refused_as(option: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except NotCarriedError as error:
        raise InputError(option, f"The first job's `{option}` cannot be carried over. {error} {remedy}") from None


def _columns(conditions: Sequence[Condition]) -> list[str]:
    return [condition.column for condition in conditions]


def _those_at_hand(names: Sequence[str], counterparts: Counterparts) -> list[str]:
    columns = []
    for name in names:
        with suppress(NotCarriedError):
            columns.append(counterparts.column_for(name))
    return columns


def _is_the_score(name: str, counterparts: Counterparts) -> bool:
    """Whether a name of the first job stands for the score that it computed."""
    first = counterparts.first
    was_named = name in [*first.spec.adjust_for, *_columns(first.spec.where)]
    return was_named and name.strip().casefold() == SCORE_COLUMN


def carried_adjusters(counterparts: Counterparts) -> list[str]:
    """The first job's `adjust_for`. A curve or a set of levels is the same in any unit or coding."""
    names = counterparts.first.spec.adjust_for
    return [name if _is_the_score(name, counterparts) else counterparts.column_for(name) for name in names]


def carried_where(counterparts: Counterparts) -> list[Condition]:
    """The first job's `where`. Raises `NotCarriedError`."""
    conditions = []
    for first in counterparts.first.spec.where:
        if first.op == "exists" or _is_the_score(first.column, counterparts):
            # Planning adds these to the table later.
            conditions.append(first)
            continue
        condition = carry(first._replace(column=counterparts.first_column(first.column)), counterparts)
        if not all_hold([condition], counterparts.table).any():
            raise NotCarriedError(f"Nobody in this dataset has {first.text}.")
        conditions.append(condition)
    return conditions


def carried_outcome(first: OutcomeOption, counterparts: Counterparts) -> OutcomeOption:
    """The `first` job's outcome, with its follow-up. Raises `NotCarriedError`."""
    if not first.conditions and first.value is None:
        event = OutcomeOption(counterparts.of(first.column).column)
    else:
        parts = first.conditions or [Condition(first.column, "=", first.value)]
        conditions = tuple(carry(part, counterparts) for part in parts)
        event = OutcomeOption(conditions[0].column, conditions=conditions)
        if len(conditions) == 1 and conditions[0].op == "=":
            event = OutcomeOption(event.column, conditions[0].value)
    if not first.times:
        return event

    # Without its times, an outcome would take censored patients as free of the event. Only the caller may choose that.
    times = tuple(map(counterparts.column_for, first.times))
    competing = first.competing and carry(first.competing, counterparts)
    return replace(event, times=times, horizon=carried_horizon(first, counterparts), competing=competing)


def carried_horizon(first: OutcomeOption, counterparts: Counterparts) -> float | None:
    """The `first` outcome's horizon in the new unit of time. None if that is in doubt, or follow-up ends before it."""
    try:
        times = [counterparts.of(name) for name in first.times]
    except NotCarriedError:
        return None
    table = counterparts.table
    if first.horizon is None or not all(table.is_numeric(time.column) for time in times):
        return None
    horizon = float(f"{first.horizon * times[0].factor:.6g}")
    longest = min(known_numbers(table, time.column).max() for time in times)
    return horizon if horizon <= longest else None
