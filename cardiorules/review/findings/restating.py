"""Better ways to state a mined conjunction: with its cuts moved, or with one condition fewer.

The miner cuts at quartiles, and a true threshold lies anywhere. Left as mined, a conjunction would leave part of its
patients to be explained by further findings that only repeat it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cardiorules.review.findings.candidates import Candidate, Candidates, direction_of
from cardiorules.review.findings.model import Model, TermBatch
from cardiorules.review.findings.selection import Selection
from cardiorules.review.findings.terms import Term

_MINED_CUTS_A_COLUMN = 3


def restatements(selection: Selection, candidate: Candidate) -> Iterator[Candidate]:
    """A conjunction, and each that is one condition shorter, with the cuts that fit best."""
    candidates = selection.candidates
    variables = candidate.term.variables
    # Single terms on its columns may be no more than its shadow, so its cuts are placed without them.
    unrelated = [term for term in selection.chosen if term.is_conjunction or not term.variables <= variables]
    model = selection.model.having(unrelated)
    yield _with_best_cuts(candidate, model, candidates)

    conditions = candidate.term.conditions
    if len(conditions) > 2:
        price = candidates.prices.conjunction(len(conditions) - 1)
        shorter = [Candidate(term, price, candidate.sign) for term in candidate.term.shorter()]
        yield _with_best_cuts(_best_of(shorter, model), model, candidates)


def estimated_surpluses(model: Model, candidates: Sequence[Candidate]) -> dict[Candidate, float]:
    """By a score test: what each conjunction would add to a model over its price."""
    if not candidates:
        return {}
    z_scores = TermBatch(model.values, [candidate.term for candidate in candidates]).z_scores(model)
    return {
        candidate: max(z * candidate.sign, 0) ** 2 - candidate.price
        for candidate, z in zip(candidates, z_scores.tolist(), strict=True)
    }


def _best_of(variants: Sequence[Candidate], model: Model) -> Candidate:
    surpluses = estimated_surpluses(model, variants)
    return max(surpluses, key=surpluses.__getitem__)


def _with_best_cuts(candidate: Candidate, model: Model, candidates: Candidates) -> Candidate:
    """The conjunction with each cut in turn moved to the best of its column's fine cuts."""
    for position, condition in enumerate(candidate.term.conditions):
        cuts = candidates.fine_cuts.get(condition.column) if direction_of(condition) else None
        if not cuts:
            continue
        # Having more cuts to choose from costs what so many more conjunctions would.
        price = candidate.price + 2 * math.log(max(len(cuts) / _MINED_CUTS_A_COLUMN, 1))
        variants = [candidate]
        for cut in cuts:
            conditions = list(candidate.term.conditions)
            conditions[position] = condition._replace(value=cut)
            if np.count_nonzero(candidates.values.meeting(conditions)) >= candidates.floor:
                variants.append(Candidate(Term(tuple(conditions)), price, candidate.sign))
        candidate = _best_of(variants, model)
    return candidate
