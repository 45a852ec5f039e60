"""No search: the job's own rules, counted on this table."""

from cardiorules.miners.filters import passing
from cardiorules.miners.found import Found
from cardiorules.plan import Plan
from cardiorules.rules.significance import ASSUMED_CHOSEN_BEFORE
from cardiorules.work import Work


def find_rules(plan: Plan, work: Work) -> Found:
    assert plan.given is not None
    (given, consequents), family_size = plan.given, plan.spec.options["family_size"]
    counts = given.counts(plan.searched.mined, work)
    kept = passing(plan, counts, given.lengths)
    return Found(
        given.take(kept),
        counts.take(kept),
        family_size or len(given),
        lambda: given,
        consequents=consequents,
        warnings=[] if family_size else [ASSUMED_CHOSEN_BEFORE],
    )
