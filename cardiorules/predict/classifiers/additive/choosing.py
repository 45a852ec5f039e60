"""Choosing the terms of a table of points: as the shortlist does, but at lower prices."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cardiorules.review.findings.prices import Prices, TermCounts
from cardiorules.review.findings.search import Contrast, candidates_for, select_terms
from cardiorules.review.findings.selection import Selection
from cardiorules.review.findings.terms import Term
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MOST_CONDITIONS = 15
"""In one table of points. A scale counts as one."""

_PLAIN_PRICE = 1
"""Leaving out a weak factor costs a prediction more than taking in a false one."""
_CUT_SURCHARGE = 15
_CONDITION_SURCHARGE = 11
_FIRST_ROUND_SURCHARGE = 7
_MOST_CHEAP_TERMS = 100


def choose_terms(contrast: Contrast, plan: Plan, mined: MinedRules, runner: Runner) -> Selection:
    """A contrast's terms: strong ones and conjunctions first, so that weak ones take only the room that is left."""
    # A caller's own rules are scored as they stand, and only rules can tell of linked rows.
    from_columns = plan.spec.algorithm.chooses_columns and not plan.table.links
    candidates = candidates_for(contrast, plan, mined, from_columns, _prices)

    dearer = [single._replace(price=single.price + _FIRST_ROUND_SURCHARGE) for single in candidates.singles]
    strong, _ = select_terms(contrast, plan, replace(candidates, singles=dearer), runner, MOST_CONDITIONS)

    cheaper = {single.term: single for single in candidates.singles}
    selection = Selection(candidates, strong.model.regression, MOST_CONDITIONS)
    selection.begin_with([cheaper.get(term, chosen) for term, chosen in strong.chosen.items()])
    selection.add_single_terms()
    return selection


def choose_again(selection: Selection, weights: Floats) -> Sequence[Term]:
    """The terms that are chosen if a selection's patients have these weights. Its conjunctions stay while they pay."""
    regression = replace(selection.model.regression, weights=weights)
    again = Selection(selection.candidates, regression, MOST_CONDITIONS)
    again.begin_with([chosen for term, chosen in selection.chosen.items() if term.is_conjunction])
    again.add_single_terms()
    return again.model.terms


def _prices(offered: TermCounts | None) -> Prices:
    """Cuts, groups and conjunctions are dearer than plain terms: each is the best of many, which flatters its gain."""
    plain: float = _PLAIN_PRICE
    if offered and offered.plain > _MOST_CHEAP_TERMS:
        # The best of so many would be noise, unless it gains more than the best of as many columns of noise does.
        plain = 2 * math.log(offered.plain)
    return Prices(
        plain=plain,
        cut=plain + _CUT_SURCHARGE,
        group=lambda levels: plain + levels,
        conjunction=lambda length: (plain + _CONDITION_SURCHARGE) * length,
    )
