"""The search for one class's findings, from choosing its patients to a finished selection."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from cardiorules.review.findings.candidates import Candidates, ColumnTerms, from_rules, signs_of
from cardiorules.review.findings.conjunctions import add_conjunctions, screen_all
from cardiorules.review.findings.prices import Prices, TermCounts, search_prices
from cardiorules.review.findings.selection import MOST_CONDITIONS, Selection
from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import loose_key
from cardiorules.study.mined import MinedRules
from cardiorules.study.outcome import WORDS_FOR_AN_EVENT
from cardiorules.study.plan import Plan

MOST_SEARCHED_ROWS = 25_000


@dataclass(frozen=True)
class Contrast:
    """One class against the rest, which gets a regression and a shortlist."""

    label: int
    other: int | None
    """The only other class, if rules may predict it."""

    def class_of(self, sign: int) -> int:
        """The class that a finding with this sign predicts."""
        return self.label if sign > 0 or self.other is None else self.other


def contrasts_of(plan: Plan) -> list[Contrast]:
    """Of two classes, the event against the other. Of more, each target against the rest."""
    outcome = plan.cohort.outcome
    sizes = plan.cohort.mined.sizes
    # With follow-up, there is something to find even if everybody had the event.
    present = [0, 1] if outcome.is_timed else np.flatnonzero(sizes).tolist()
    if len(present) != 2:
        return [Contrast(label, None) for label in outcome.targets if len(present) > 2 and sizes[label]]
    event = outcome.event
    if event is None:
        named = [label for label in present if loose_key(outcome.names[label]) in WORDS_FOR_AN_EVENT]
        event = named[0] if named else min(present, key=lambda label: sizes[label])
    (other,) = set(present) - {event}
    return [Contrast(event, other if other in outcome.targets else None)]


def candidates_for(
    contrast: Contrast,
    plan: Plan,
    mined: MinedRules,
    from_columns: bool,
    pricing: Callable[[TermCounts | None], Prices],
) -> Candidates:
    """What a contrast's findings may be made of.

    Args:
        contrast: The classes.
        plan: The job.
        mined: Its rules.
        from_columns: Whether single terms come from the columns, as opposed to the rules alone.
        pricing: Gives the prices from the number of terms that the columns offer.
    """
    rows = plan.cohort.outcome.rows_to_fit(plan.cohort.mined, contrast.label, MOST_SEARCHED_ROWS, plan.spec.seed)
    values = TermValues(plan.table, rows)
    signs = signs_of(mined.rules, contrast.label, contrast.other)
    if not from_columns:
        return from_rules(mined, plan.cohort.outcome, signs, values, pricing(None))
    terms = ColumnTerms(plan, mined, contrast.label, values)
    return terms.priced(pricing(terms.counts), mined.rules, signs)


def select_terms(
    contrast: Contrast, plan: Plan, candidates: Candidates, runner: Runner, most_conditions: int = MOST_CONDITIONS
) -> tuple[Selection, Collection[Term]]:
    """Choose among a contrast's candidates: plain terms first, and then conjunctions. Also returns the profiles."""
    regression = plan.cohort.outcome.regression(contrast.label, candidates.values.rows)
    selection = Selection(candidates, regression, most_conditions)
    selection.add_single_terms()
    return selection, add_conjunctions(selection, screen_all(candidates, runner))


def shortlist_candidates(contrast: Contrast, plan: Plan, mined: MinedRules, contrasts: int) -> Candidates:
    """A contrast's candidates, at the prices that keep a job with that many `contrasts` within its `alpha`."""

    def pricing(offered: TermCounts | None) -> Prices:
        return search_prices(plan, mined.family_size, offered, contrasts)

    return candidates_for(contrast, plan, mined, plan.spec.algorithm.shortlists_from_columns, pricing)
