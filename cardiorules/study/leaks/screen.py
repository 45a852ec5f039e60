"""Which columns a job sets aside, and how it says so.

Names tell follow-up times and other outcomes (`names.py`). Values tell what restates or follows from an outcome
(`by_values.py`). The two together tell the events that have a time of their own (`follow_up.py`).
Baskets and linked tables are screened item by item and level by level, on values alone (`parts.py`).
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.study.leaks.by_values import Pattern, find_patterns
from cardiorules.study.leaks.follow_up import find_dated_flags, find_times, flag_values
from cardiorules.study.leaks.names import Kind, meaning_of
from cardiorules.study.leaks.parts import leaking_in_link, leaking_items
from cardiorules.study.leaks.sample import Sample, draw_sample
from cardiorules.study.leaks.time_copies import find_time_copies
from cardiorules.study.leaks.timed_outcome import TimedOption
from cardiorules.study.outcome import Outcome
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import Table

_SCREENED_ROWS = 5000
_CONFIRMING_ROWS = 200_000
_MOST_OTHER_OUTCOMES = 16
_MOST_CELLS_AGAINST_OTHERS = 5_000_000
_MOST_LISTED = 10

_FOLLOW_UP_TIME = "is a follow-up time"
_OTHER_OUTCOME = "is another outcome"
_FOLLOWS_ANOTHER = "follows from another outcome"
_BY_NAME = {
    Kind.STAY: "is a length of stay",
    Kind.OUTCOME: _OTHER_OUTCOME,
    Kind.LATER: "is recorded during follow-up",
    # Such a name on a flag or on categories: `survived`, `followup_group`.
    Kind.FOLLOW_UP_TIME: "is recorded during follow-up",
}
_BY_PATTERN = {
    Pattern.RESTATES: "restates the outcome",
    Pattern.KNOWN_IN_ONE_CLASS: "is recorded only with the outcome, or only without it",
    Pattern.CENSORED: _FOLLOW_UP_TIME,
    Pattern.IMPLIES: "has a value that always goes with the outcome",
    Pattern.NESTED: "is part of the outcome, or includes it",
}


@dataclass(frozen=True)
class Leak:
    """A column that is not known beforehand."""

    column: str
    """As `include` spells it: a column, a linked table or its column, or an item or level such as `codes=death`."""
    reason: str
    """A phrase that follows the column's name, such as "is a follow-up time"."""


def find_leaks(table: Table, outcome: Outcome, rows: Ints, names: Sequence[str]) -> list[Leak]:
    """The leaks among the columns `names`, in the table's order, judged on these table `rows`."""
    if outcome.column is None or not len(rows):
        return []
    suspects = {name for name in names if name not in outcome.columns}
    # The outcome and the excluded columns are evidence too: `TIMESTRK` tells what `STROKE` is.
    evidence = [name for name in table.names if name in suspects or meaning_of(name).kind is not Kind.PLAIN]
    evidence += outcome.columns
    evidence = [name for name in dict.fromkeys([outcome.column, *evidence]) if _has_one_value_a_row(table, name)]
    others = evidence[1:]

    sample = draw_sample(table, outcome, rows, _SCREENED_ROWS)
    patterns = dict(find_patterns(sample, others))
    if patterns and len(sample.rows) < len(rows):
        # Thinning the common class hides exceptions, so a pattern must hold in many more rows.
        patterns = dict(find_patterns(draw_sample(table, outcome, rows, _CONFIRMING_ROWS), patterns))
    censored = [name for name, pattern in patterns.items() if pattern is Pattern.CENSORED]
    times = find_times(sample, evidence, censored)

    # Where several reasons hold, the later one is given.
    reasons = {name: _BY_PATTERN[pattern] for name, pattern in patterns.items()}
    copies = find_time_copies(table, outcome, rows, [name for name in others if name in suspects])
    reasons |= dict.fromkeys(copies, "restates the follow-up time")
    reasons |= dict.fromkeys(find_dated_flags(sample, evidence, times), _OTHER_OUTCOME)
    reasons |= _by_name(sample, others)
    reasons |= {name: _FOLLOW_UP_TIME for name in times if meaning_of(name).kind is not Kind.STAY}
    other_outcomes = [name for name in others if reasons.get(name) == _OTHER_OUTCOME]
    remaining = [name for name in others if name in suspects and name not in reasons]
    reasons |= dict.fromkeys(_following_from(other_outcomes, sample, remaining), _FOLLOWS_ANOTHER)
    return [Leak(name, reasons[name]) for name in others if name in suspects and name in reasons]


def find_leaking_parts(
    table: Table, outcome: Outcome, rows: Ints, baskets: Sequence[str], linked: Mapping[str, Sequence[str]]
) -> list[Leak]:
    """The leaks inside baskets and linked tables.

    Args:
        table: The patients.
        outcome: The job's outcome.
        rows: The table rows on which to judge.
        baskets: The columns of baskets to screen.
        linked: For each linked table to screen, its columns that are mined.
    """
    if outcome.column is None or not len(rows) or not (baskets or linked):
        return []
    # Counting items takes one pass, so no class is thinned.
    sample = draw_sample(table, outcome, rows, most=len(rows) ** 2)
    patterns: dict[str, Pattern] = {}
    for name in baskets:
        patterns.update(leaking_items(sample, name))
    for name, columns in linked.items():
        patterns.update(leaking_in_link(sample, name, columns))
    return [Leak(name, _BY_PATTERN[pattern]) for name, pattern in patterns.items()]


def _has_one_value_a_row(table: Table, name: str) -> bool:
    """Whether a column can be screened whole. Baskets cannot, nor can one that was excluded for its unusable type."""
    try:
        return not table.is_items(name)
    except InputError:
        return False


def _by_name(sample: Sample, names: Iterable[str]) -> dict[str, str]:
    """The reason for each of the columns whose name is reason enough."""
    kinds = {name: meaning_of(name).kind for name in names}
    return {name: _BY_NAME[kind] for name, kind in kinds.items() if kind in _BY_NAME and not _is_forecast(sample, name)}


def _is_forecast(sample: Sample, name: str) -> bool:
    """Whether a column holds probabilities, as one does that is named `mortality` and comes from a risk score."""
    column = sample.column(name)
    values = column.values[column.known]
    return column.levels is None and len(np.unique(values)) > 10 and values.min() >= 0 and values.max() <= 1


def _following_from(outcomes: Sequence[str], sample: Sample, names: Sequence[str]) -> list[str]:
    """The columns among `names` that restate one of the other `outcomes`, are part of it, or exist only with it."""
    cells = max(len(names) * (len(sample.rows) + 1000), 1)
    affordable = min(_MOST_CELLS_AGAINST_OTHERS // cells, _MOST_OTHER_OUTCOMES)
    names = [name for name in names if meaning_of(name).kind is not Kind.BASELINE]
    following = []
    for outcome in outcomes[:affordable]:
        is_set = flag_values(sample.column(outcome))
        if is_set is None:
            continue
        for name, pattern in find_patterns(sample.with_flag_as_outcome(outcome, is_set), names):
            # A flag that includes another outcome may be its precondition, as `chf` is of `chf_readmission`.
            is_part = pattern is Pattern.NESTED and _is_rarer(flag_values(sample.column(name)), is_set)
            if is_part or pattern in (Pattern.RESTATES, Pattern.KNOWN_IN_ONE_CLASS):
                following.append(name)
    return following


def _is_rarer(flag: Flags | None, other: Flags) -> bool:
    return flag is not None and bool(flag.sum() < other.sum())


def times_among(leaks: Sequence[Leak], table: Table) -> list[str]:
    """Those of some leaks that could be an outcome's time."""
    times = [leak.column for leak in leaks if leak.reason == _FOLLOW_UP_TIME and leak.column in table.position]
    return [name for name in times if table.is_numeric(name)]


def set_aside_notice(leaks: Sequence[Leak], timed: TimedOption | None = None, takes_time: bool = True) -> Notice:
    """The one line that tells which columns were set aside, why, and how to bring one back.

    Args:
        leaks: What was set aside.
        timed: The option that would use one of them as the outcome's time, if there is such a column.
        takes_time: Whether the job's algorithm could use that option.
    """
    remedy = json.dumps(["*", leaks[0].column], ensure_ascii=False)
    message = (
        f"Set aside as not known beforehand: {_by_reason(leaks)}. "
        f'To mine one all the same, name it: `"include": {remedy}`.'
    )
    if timed:
        message += f" {_how_to_use(timed, takes_time)}"
    return Notice("set-aside", message, _only_column(leaks))


def unused_follow_up_notice(timed: TimedOption) -> Notice:
    """The warning that a caller's own rules were tested without the time that the table seems to have."""
    return Notice("follow-up-unused", _how_to_use(timed, takes_time=True), timed.outcome.times[0])


def _how_to_use(timed: TimedOption, takes_time: bool) -> str:
    stated = {key: value for key, value in timed.outcome.to_json().items() if value is not None}
    option = json.dumps(stated, ensure_ascii=False)
    how = "" if takes_time else ", use `apriori` or `subgroups` without a classifier, and"
    message = f'Censored patients count as free of the event. To allow for their follow-up{how}: `"outcome": {option}`.'
    if timed.is_guessed:
        message += " Check that this `value` marks the event, and not the censored patients."
    return message


def named_as_times(table: Table) -> list[str]:
    """The numeric columns whose names alone say that they are follow-up times."""
    return [name for name in table.names if meaning_of(name).kind is Kind.FOLLOW_UP_TIME and table.is_numeric(name)]


def leak_in_rules_notice(leaks: Sequence[Leak]) -> Notice:
    """The one line that warns of leaks in the caller's own rules, which are tested all the same."""
    message = (
        f"The rules use what does not seem to be known beforehand: {_by_reason(leaks)}. "
        "They were tested as given, but such a rule can be true and predict nothing."
    )
    return Notice("leak-in-rules", message, _only_column(leaks))


def leak_in_adjusters_notice(leaks: Sequence[Leak]) -> Notice:
    """The one line that warns of leaks among the columns that a job adjusts for."""
    message = (
        f"The job adjusts for what does not seem to be known beforehand: {_by_reason(leaks)}. "
        "That can hide real effects and make false ones."
    )
    return Notice("leak-in-adjusters", message, _only_column(leaks))


def _by_reason(leaks: Sequence[Leak]) -> str:
    """The leaks' columns, grouped by their reason. Of a large group only the first are named."""
    groups: dict[str, list[str]] = {}
    for leak in leaks:
        groups.setdefault(leak.reason, []).append(leak.column)
    phrases = []
    for reason, columns in groups.items():
        subject = listed(columns, _MOST_LISTED)
        phrases.append(f"{subject} {reason}" if len(columns) == 1 else f"each of {subject} {reason}")
    return "; ".join(phrases)


def _only_column(leaks: Sequence[Leak]) -> str | None:
    return leaks[0].column if len(leaks) == 1 else None
