"""Columns that restate the outcome's own time: in another unit, rounded, transformed or in bands."""

from collections.abc import Sequence

import numpy as np

from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.study.expected import TimedOutcome
from cardiorules.study.leaks.sample import draw_sample, surprise
from cardiorules.study.outcome import Outcome
from cardiorules.tables.table import Table

_MOST_ROWS = 1000
_LEAST_SURPRISE = 15


def find_time_copies(table: Table, outcome: Outcome, rows: Ints, names: Sequence[str]) -> list[str]:
    """The columns among `names` that put the patients of these table `rows` in the order of their follow-up time."""
    if not isinstance(outcome, TimedOutcome) or not names or not len(rows):
        return []
    sample = draw_sample(table, outcome, rows, _MOST_ROWS)
    times = outcome.times[sample.rows]
    had_event = outcome.labels[sample.rows] == outcome.event
    copies = []
    for block in sample.blocks(names):
        for column in block:
            known = column.known
            if _is_a_copy(column.values[known].astype(np.float64), times[known], had_event[known]):
                copies.append(column.name)
    return copies


def _is_a_copy(values: Floats, times: Floats, had_event: Flags) -> bool:
    if not had_event.any() or not (_never_falls(values, times) or _never_falls(-values, times)):
        return False
    # The year of entry orders the censored patients' times too, and is known beforehand. So the events must show it.
    _, value_codes = np.unique(values[had_event], return_inverse=True)
    _, time_codes = np.unique(times[had_event], return_inverse=True)
    cells = np.zeros((value_codes.max() + 1, time_codes.max() + 1), np.int64)
    np.add.at(cells, (value_codes, time_codes), 1)
    return surprise(cells) > _LEAST_SURPRISE


def _never_falls(values: Floats, times: Floats) -> bool:
    """Whether no patient has a lower value than one with a shorter time."""
    in_order = values[np.lexsort((values, times))]
    return bool((in_order[1:] >= in_order[:-1]).all())
