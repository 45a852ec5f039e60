"""The warning that having a column measured at all goes with the outcome, as when only the ill are sent for a test."""

import math
from collections.abc import Sequence

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.table import conjoin
from cardiorules.runtime.arrays import Flags, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import plain_number
from cardiorules.stats.excess import Side, log_p_of_excess
from cardiorules.stats.fisher import log_p_values
from cardiorules.study.adjusters import Adjusters
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome, adjusting
from cardiorules.study.outcome import Outcome
from cardiorules.tables.notices import Notice

_ALPHA = 0.05
_MOST_NAMED = 3

_AMONG_THE_MEASURED = (
    "A rule on such a column is counted among the measured patients only, so it may not hold for the others."
)
_AMONG_ALL = (
    'With "missing": "absent", a rule on such a column is not counted among the measured patients only, so it may '
    "mislead: it can reflect who was measured, and not the result. Use `keep` unless a gap does mean no."
)


def measured_notices(cohort: Cohort, names: Sequence[str]) -> list[Notice]:
    """One notice if, on the mined rows, the outcome differs between the measured and the unmeasured of any column.

    Each of the columns `names` that has gaps gets Fisher's test in both directions, with Bonferroni's correction.
    With follow-up, the test is of events against those expected, since later patients often have more measured.
    """
    outcome = cohort.outcome
    if outcome.column is None:
        return []
    with_gaps = [name for name in names if name != outcome.column and cohort.table.has_gaps(name)]
    if not with_gaps:
        return []

    # "Measured" is a rule for each column and class.
    labels = _classes_to_compare(cohort)
    column_of_rule = np.arange(len(with_gaps), dtype=np.int32).repeat(len(labels))
    classes = np.tile(np.array(labels, np.int32), len(with_gaps))
    rules = Conjunctions([Condition.known(name) for name in with_gaps], column_of_rule.reshape(-1, 1), classes)
    patients = cohort.mined
    events, measured = rules.count(patients, Runner())
    counts = Counts.of_margins(events, measured, patients.sizes[classes], patients.size)

    if isinstance(outcome, TimedOutcome):
        log_p = _log_p_of_hazards(with_gaps, counts, outcome, cohort)
    else:
        log_p_commoner = log_p_values(counts.n11, counts.n10, counts.n01, counts.n00)
        log_p_rarer = log_p_values(counts.n10, counts.n11, counts.n00, counts.n01)
        log_p = np.minimum(log_p_commoner, log_p_rarer)
    significant = np.flatnonzero(log_p <= math.log(_ALPHA / (2 * len(rules))))
    clearest_rule_of: dict[str, int] = {}
    for rule in significant[np.argsort(log_p[significant], kind="stable")].tolist():
        clearest_rule_of.setdefault(with_gaps[column_of_rule[rule]], rule)
    if not clearest_rule_of:
        return []

    named = list(clearest_rule_of.items())[:_MOST_NAMED]
    sentences = ["Whether a value was measured at all goes with the outcome."]
    if isinstance(outcome, TimedOutcome):
        sentences += [_risks(name, outcome, cohort) for name, _ in named]
    else:
        sentences += [_rates(name, outcome, int(classes[rule]), counts, rule) for name, rule in named]
    unnamed = len(clearest_rule_of) - len(named)
    if unnamed:
        sentences.append(f"The same goes for {unnamed:,} more {'column' if unnamed == 1 else 'columns'}.")
    sentences.append(_AMONG_ALL if cohort.table.gaps_are_absent else _AMONG_THE_MEASURED)
    only_column = named[0][0] if len(named) == 1 else None
    return [Notice("measured-with-outcome", " ".join(sentences), only_column)]


def _classes_to_compare(cohort: Cohort) -> list[int]:
    """The event if the job names one, and otherwise every class. Of two classes, one tells all."""
    if cohort.outcome.event is not None:
        return [cohort.outcome.event]
    present: list[int] = np.flatnonzero(cohort.mined.sizes).tolist()
    return present[1:] if len(present) == 2 else present


def _is_measured(name: str, cohort: Cohort) -> Flags:
    """By mined row."""
    return Condition.known(name).rows_in(cohort.table)[cohort.mined.rows]


def _log_p_of_hazards(names: Sequence[str], counts: Counts, outcome: TimedOutcome, cohort: Cohort) -> Floats:
    """For each column: the smaller one-sided p-value that its measured patients have another hazard than the rest."""
    assert outcome.event is not None
    rows = cohort.mined.rows
    unadjusted = adjusting(outcome, Adjusters()).regression(outcome.event, rows)
    expected = unadjusted.expected_events(np.zeros(len(rows)))
    in_measured = np.array([expected[_is_measured(name, cohort)].sum() for name in names])
    measured = Side(counts.n11, counts.covered, in_measured)
    unmeasured = Side(counts.n01, counts.uncovered, np.maximum(expected.sum() - in_measured, 0))
    log_p_higher = log_p_of_excess(measured, unmeasured, outcome.is_timed)
    log_p_lower = log_p_of_excess(unmeasured, measured, outcome.is_timed)
    return np.minimum(log_p_higher, log_p_lower)


def _risks(name: str, outcome: TimedOutcome, cohort: Cohort) -> str:
    """A sentence with the risk at the horizon in the measured and in the unmeasured."""
    assert outcome.event is not None
    follow_up = outcome.follow_up(cohort.mined.rows)
    is_measured = _is_measured(name, cohort)
    risks = [follow_up.rate(side.astype(np.float64)).value for side in (is_measured, ~is_measured)]
    measured, unmeasured = (f"{risk:.0%}" if math.isfinite(risk) else "not known" for risk in risks)
    event = conjoin(outcome.consequents[outcome.event])
    return (
        f"Where {name!r} was measured, the risk of {event} by time {plain_number(outcome.horizon)} is {measured}; "
        f"where it was not, {unmeasured}."
    )


def _rates(name: str, outcome: Outcome, label: int, counts: Counts, rule: int) -> str:
    """A sentence with the rate of one class in the measured and in the unmeasured, from that rule's counts."""
    measured = _share(counts.n11[rule], counts.covered[rule])
    unmeasured = _share(counts.n01[rule], counts.uncovered[rule])
    event = conjoin(outcome.consequents[label])
    return f"Where {name!r} was measured, {measured} have {event}; where it was not, {unmeasured}."


def _share(events: int, patients: int) -> str:
    return f"{events:,} of {patients:,} ({events / patients:.0%})"
