"""Exact tests of a rule's events against those expected. They hold in the far tail, where a search tests.

Both take the total of events as given, and ask how surprising the rule's share of it is.

- With follow-up, each event falls to the rule with a chance equal to its share of the expected events: a binomial tail.
  The log-rank test's normal approximation to the same thing gives several times too many false findings.
- Without, it is Fisher's test against the odds ratio that the adjusters alone would give. Each side is taken to have
  its mean risk throughout, which can only widen the tails (Hoeffding 1956).
"""

import math
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Array, Flags, Floats
from cardiorules.runtime.compiled import inlined, kernel, lean

_NEGLIGIBLE = 1e-13
_TINY = 1e-12


class Side(NamedTuple):
    """For each rule, the patients on one side of it."""

    events: Array
    patients: Array
    expected: Array

    def less(self, part: "Side") -> "Side":
        """Those of the patients who are not in `part`."""
        return Side(self.events - part.events, self.patients - part.patients, self.expected - part.expected)

    def take(self, rules: Array | slice) -> "Side":
        """The rules that these positions or flags select."""
        return Side(self.events[rules], self.patients[rules], self.expected[rules])


def facing_the_event(covered: Side, others: Side, is_for_event: Flags) -> tuple[Side, Side]:
    """The two sides, with first the one that should have more events: the covered, if the rule `is_for_event`."""
    if is_for_event.all():
        return covered, others
    pairs = list(zip(covered, others, strict=True))
    first = Side(*(np.where(is_for_event, own, other) for own, other in pairs))
    second = Side(*(np.where(is_for_event, other, own) for own, other in pairs))
    return first, second


def expected_inside(inside: Side, outside: Side, is_timed: bool) -> Floats:
    """The events to expect `inside`, given how many both sides had together."""
    events = inside.events + outside.events
    odds = _null_odds(inside, outside, is_timed)
    if is_timed:
        return np.asarray(events * odds / (1 + odds))
    # The cell of a table with these margins and that odds ratio is the root of a quadratic.
    linear = outside.patients - events + odds * (inside.patients + events)
    constant = odds * inside.patients * events
    root = np.sqrt(np.maximum(linear**2 - 4 * (odds - 1) * constant, 0))
    return np.asarray(2 * constant / np.maximum(linear + root, _TINY**2))


def log_p_of_excess(inside: Side, outside: Side, is_timed: bool) -> Floats:
    """Each rule's one-sided ln p: the chance of so many events `inside`, or more."""
    arrays = [
        inside.events,
        inside.events + outside.events,
        inside.patients,
        outside.patients,
        _null_odds(inside, outside, is_timed),
        expected_inside(inside, outside, is_timed),
    ]
    return _log_tails(np.array(np.broadcast_arrays(*arrays), np.float64), is_timed)


def chi_squares(inside: Side, outside: Side, is_timed: bool) -> Floats:
    """Pearson's statistic for each rule's excess of events `inside`, with the sign of that excess."""
    expected = expected_inside(inside, outside, is_timed)
    expected_outside = inside.events + outside.events - expected
    cells = [expected, expected_outside]
    if not is_timed:
        cells += [inside.patients - expected, outside.patients - expected_outside]
    excess = inside.events - expected
    return np.asarray(excess * np.abs(excess) * sum(1 / np.maximum(cell, 1e-6) for cell in cells))


def _null_odds(inside: Side, outside: Side, is_timed: bool) -> Floats:
    """The ratio between the two sides' expected events or, without follow-up, between their expected odds."""

    def strength(side: Side) -> Floats:
        expected = np.maximum(side.expected, _TINY)
        return np.asarray(expected if is_timed else expected / np.maximum(side.patients - side.expected, _TINY))

    return strength(inside) / strength(outside)


class _Spread(NamedTuple):
    """How a total of events may fall on two sides."""

    events: float
    inside: float
    outside: float
    odds: float
    is_timed: bool


@kernel
def _log_tails(rules: Floats, is_timed: bool) -> Floats:
    """The kernel of `log_p_of_excess`. `rules` has a row for each of that function's `arrays`."""
    result = np.empty(rules.shape[1])
    for rule in range(len(result)):
        spread = _Spread(rules[1, rule], rules[2, rule], rules[3, rule], rules[4, rule], is_timed)
        result[rule] = _log_tail(rules[0, rule], rules[5, rule], spread)
    return result


@lean
def _log_tail(seen: float, expected: float, spread: _Spread) -> float:
    """The log chance of `seen` events inside or more, where about `expected` is the likeliest number."""
    if seen == 0 or spread.outside == 0:
        return 0.0
    is_above = seen > expected
    # The shorter tail is summed outwards from its largest term.
    edge = seen if is_above else seen - 1
    if not spread.is_timed and spread.events - edge > spread.outside:
        return 0.0
    tail = _sum_of_terms(edge, is_above, spread)

    if spread.is_timed:
        log_whole = spread.events * math.log1p(spread.odds) - math.lgamma(spread.events + 1)
    else:
        likeliest = float(round(expected))
        whole = _sum_of_terms(likeliest, True, spread) + _sum_of_terms(likeliest, False, spread) - 1
        log_whole = _log_term(likeliest, spread) + math.log(whole)
    log_share = min(_log_term(edge, spread) + math.log(tail) - log_whole, 0.0)
    return log_share if is_above else math.log1p(-min(math.exp(log_share), 1 - _NEGLIGIBLE))


@inlined
def _log_term(count: float, spread: _Spread) -> float:
    """The log chance of exactly `count` events inside, less a constant."""
    log_term = count * math.log(spread.odds) - math.lgamma(count + 1) - math.lgamma(spread.events - count + 1)
    if spread.is_timed:
        return log_term
    return log_term - math.lgamma(spread.inside - count + 1) - math.lgamma(spread.outside - spread.events + count + 1)


@inlined
def _sum_of_terms(count: float, upwards: bool, spread: _Spread) -> float:
    """The chance of `count` events inside and of all beyond it, relative to the chance of exactly `count`."""
    term = 1.0
    total = 1.0
    lower = count if upwards else count - 1
    while term > _NEGLIGIBLE:
        # The chances of `lower + 1` and of `lower` are as `gain` to `loss`.
        gain = spread.odds * (spread.events - lower)
        loss = lower + 1
        if not spread.is_timed:
            gain *= spread.inside - lower
            loss *= spread.outside - spread.events + lower + 1
        term *= gain / loss if upwards else loss / gain
        total += term
        lower += 1 if upwards else -1
    return total
