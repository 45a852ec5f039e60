"""At most ten distinct findings a class: take the strongest rule, set its patients aside, and look again."""

import numpy as np

from cardiorules.arrays import Flags, Floats, Ints, tally
from cardiorules.cohort import Cohort
from cardiorules.compiled import kernel
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.fisher import half_g_squared, log_p_values
from cardiorules.rules.sample import Sample
from cardiorules.work import Work

MOST_A_CLASS = 10


def shortlist(rules: Conjunctions, cohort: Cohort, log_critical_p: float, work: Work) -> list[int]:
    """Positions in `rules`, which are the productive ones."""
    chosen = []
    for label in np.unique(rules.classes):
        waiting, remaining = np.flatnonzero(rules.classes == label), np.ones(cohort.table.rows, np.bool_)
        for place in range(MOST_A_CLASS):
            candidates = rules.take(waiting)
            mined = counts_among(candidates, cohort.mined, remaining, work)
            tested = counts_among(candidates, cohort.tested, remaining, work) if cohort.holdout else mined
            # Held-out rows only confirm. Ranking on them would make their confidence as optimistic as the mined one.
            confirmed = (log_p_values(*tested.cells) <= log_critical_p) | (place == 0)
            if not confirmed.any():
                break
            best = int(np.argmax(np.where(confirmed, _strengths(*mined.cells), -np.inf)))
            chosen.append(int(waiting[best]))
            remaining &= ~all_hold(candidates.antecedent(best), cohort.table)
            waiting = np.delete(waiting, best)
    return chosen


def counts_among(rules: Conjunctions, sample: Sample, remaining: Flags, work: Work) -> Counts:
    sizes = tally(sample.labels[remaining], len(sample.sizes))
    return Counts.of_classes(*rules.count(sample, work, remaining), rules.classes, sizes)


@kernel
def _strengths(n11: Ints, n10: Ints, n01: Ints, n00: Ints) -> Floats:
    """Half of G-squared, negative where the outcome is rarer under the rule."""
    strengths = np.empty(len(n11))
    for rule in range(len(n11)):
        a, b, c, d = float(n11[rule]), float(n10[rule]), float(n01[rule]), float(n00[rule])
        strengths[rule] = half_g_squared(a, b, c, d) * (1 if a * d > b * c else -1)
    return strengths
