"""The outcome, with its time, that a job without follow-up could have asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.errors import InputError
from cardiorules.study.cohort import Cohort
from cardiorules.study.events import has_time, plain_event
from cardiorules.study.leaks.names import meaning_of
from cardiorules.study.leaks.sample import Sample, Tally, draw_sample
from cardiorules.study.leaks.words import EVENT_FREE
from cardiorules.study.outcome_option import OutcomeOption

_MOST_ROWS = 5000
_CLEAR_Z_SCORE = 2.0
"""How much shorter a class's times must be for it to be taken as the event."""


class TimedOption(NamedTuple):
    """An outcome with a time."""

    outcome: OutcomeOption
    is_guessed: bool
    """Whether the column's name and values leave open which value is the event."""


class _Fit(NamedTuple):
    """How well a time goes with a class. The best fit is the greatest."""

    is_namesake: bool
    shortness: float
    """A z-score."""
    time: str
    label: int


def with_its_time(stated: OutcomeOption, cohort: Cohort, times: Sequence[str]) -> TimedOption | None:
    """The outcome with the time that goes with it. None if no time would work, or the event is in doubt.

    The job may be about those who stayed well, as in `censored = 1`. A time ends at the event, so that is offered.

    Args:
        stated: The job's outcome.
        cohort: Its patients.
        times: The numeric columns that were set aside as follow-up times.
    """
    outcome = cohort.outcome
    if stated.times or len(outcome.names) != 2 or not times:
        return None
    sample = draw_sample(cohort.table, outcome, cohort.mined.rows, _MOST_ROWS)
    by_words = _event_by_words(stated, cohort)
    labels = [0, 1] if by_words is None else [by_words]
    fits = [_fit(time, label, sample, cohort) for time in times for label in labels]

    best = max(fits)
    if by_words is None and best.shortness < _CLEAR_Z_SCORE:
        if outcome.event is None:
            return None
        best = max(fit for fit in fits if fit.label == outcome.event)

    timed = replace(_with_event(stated, cohort, best.label), times=(best.time,))
    try:
        has_time(cohort.table, timed, outcome.labels >= 0)
    except InputError:
        return None
    return TimedOption(timed, is_guessed=by_words is None)


def _event_by_words(stated: OutcomeOption, cohort: Cohort) -> int | None:
    """The class that is the event, if the job or the column's name and values leave no doubt."""
    outcome = cohort.outcome
    if stated.conditions:
        return outcome.event
    event = plain_event(cohort.table, stated.column)
    if event is not None and event in outcome.names:
        return outcome.names.index(event)
    # Under a name such as `censored` or `alive`, "no" and 0 may be the event.
    for label, name in enumerate(outcome.names):
        if str(name).casefold() in EVENT_FREE - {"0", "no", "n", "false", "nein", "non"}:
            return 1 - label
    return None


def _fit(time: str, label: int, sample: Sample, cohort: Cohort) -> _Fit:
    is_member = (cohort.outcome.labels[sample.rows] == label).astype(np.int64)
    _, z_score = Tally.of(sample.column(time), is_member, 2).shortness()
    subjects = {meaning_of(name).subject for name in cohort.outcome.columns}
    return _Fit(meaning_of(time).subject in subjects, z_score, time, label)


def _with_event(stated: OutcomeOption, cohort: Cohort, label: int) -> OutcomeOption:
    """The outcome whose event is this class of the job's."""
    if stated.conditions:
        return stated
    (condition,) = cohort.outcome.consequents[label]
    if condition.op == "=":
        return replace(stated, value=condition.value)
    return replace(stated, value=None, conditions=(condition,))
