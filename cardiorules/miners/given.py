"""No search: the job's own rules, counted on this table."""

from cardiorules.miners.found import Found, passing
from cardiorules.plan import Plan
from cardiorules.rules.significance import ASSUMED_CHOSEN_BEFORE
from cardiorules.work import Work


def find_rules(plan: Plan, work: Work) -> Found:
    given, family_size = plan.given, plan.spec.options["family_size"]
    assert given is not None
    events, covered = given.count(plan.cohort.mined, work)
    kept = passing(plan, events, covered, given.lengths)
    rules = given.take(kept)
    warnings = [] if family_size else [ASSUMED_CHOSEN_BEFORE]
    return Found(rules, events[kept], covered[kept], rules, family_size or len(given), lambda: given, warnings=warnings)
