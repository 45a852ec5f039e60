"""At most ten distinct findings a class: take the strongest rule, set its patients aside, and look again."""

import math

import numpy as np

from cardiorules.arrays import Floats, Ints
from cardiorules.cohort import Cohort
from cardiorules.compiled import kernel
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.fisher import half_g_squared, log_p_values
from cardiorules.work import Work

MOST_A_CLASS = 10
WIDENING = 0.75
"""A rule that takes in this share of an earlier finding's patients only widens that finding."""


def shortlist(rules: Conjunctions, cohort: Cohort, log_critical_p: float, work: Work) -> list[int]:
    """Positions in `rules`, which are the productive ones."""
    # Each condition was picked from all there are, and must repay that choice, or chance would pad the rules.
    costs = rules.lengths * math.log(max(len(rules.conditions), 1))
    chosen = []
    order = np.argsort(rules.classes, kind="stable")
    for waiting in np.split(order, np.flatnonzero(np.diff(rules.classes[order])) + 1):
        remaining = np.ones(cohort.table.rows, np.bool_)
        for place in range(MOST_A_CLASS):
            if not len(waiting):
                break
            candidates = rules.take(waiting)
            mined = candidates.counts(cohort.mined, work, remaining)
            tested = candidates.counts(cohort.tested, work, remaining) if cohort.holdout else mined
            # Held-out rows only confirm. Ranking on them would make their confidence as optimistic as the mined one.
            strengths = _strengths(*mined.cells) - costs[waiting]
            best = _first_confirmed(np.argsort(-strengths, kind="stable"), tested, log_critical_p if place else 0.0)
            if best is None:
                break
            chosen.append(int(waiting[best]))
            found = all_hold(candidates.antecedent(best), cohort.table)
            shared = candidates.covered(cohort.mined, work, found)
            remaining &= ~found
            waiting = waiting[shared < WIDENING * shared[best]]
    return chosen


def _first_confirmed(order: Ints, counts: Counts, log_critical_p: float) -> int | None:
    for part in (order[:16], order[16:]):
        if (confirmed := log_p_values(*counts.take(part).cells) <= log_critical_p).any():
            return int(part[confirmed.argmax()])
    return None


@kernel
def _strengths(n11: Ints, n10: Ints, n01: Ints, n00: Ints) -> Floats:
    """Half of G-squared, negative where the outcome is rarer under the rule."""
    strengths = np.empty(len(n11))
    for rule in range(len(n11)):
        a, b, c, d = float(n11[rule]), float(n10[rule]), float(n01[rule]), float(n00[rule])
        strengths[rule] = half_g_squared(a, b, c, d) * (1 if a * d > b * c else -1)
    return strengths
