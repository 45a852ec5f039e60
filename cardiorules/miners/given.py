"""No search: the job's own rules, counted on this table."""

from cardiorules.miners.filters import passing
from cardiorules.runtime.runner import Runner
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    assert plan.given is not None
    (given, consequents), family_size = plan.given, plan.spec.options["family_size"]
    counts = given.counts(plan.searched.mined, runner)
    kept = passing(plan, counts, given.lengths)
    return MinedRules(
        given.take(kept),
        counts.take(kept),
        family_size or len(given),
        lambda: given,
        consequents=consequents,
        warnings=[] if family_size else [ASSUMED_CHOSEN_BEFORE],
    )
