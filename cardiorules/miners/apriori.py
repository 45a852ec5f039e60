"""Apriori class rules: every rule that meets the thresholds."""

from dataclasses import replace

from cardiorules.miners import associations
from cardiorules.miners.filters import allowed, meeting_options
from cardiorules.miners.found import Found
from cardiorules.miners.search.run import Search, limits_of
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import Limits
from cardiorules.plan import Plan
from cardiorules.rules.covers import Conjunctions
from cardiorules.work import Work


def find_rules(plan: Plan, work: Work) -> Found:
    if plan.spec.outcome is None:
        return associations.find_rules(plan, work)
    space = Space.of(plan, work).keeping(allowed(plan, "antecedent"))
    rules, counts = meeting_options(plan, *Search(space, plan.floor, work).everything(limits_of(plan)))
    if not plan.spec.steered:
        return Found(rules, counts, len(rules))
    return Found(rules, counts, plan.whole_space(), lambda: blind_family(plan, work))


def blind_family(plan: Plan, work: Work) -> Conjunctions:
    """Every rule that a search steered by the outcome could keep, whatever the outcome."""
    blind = replace(plan, spec=replace(plan.spec, select_features=None))
    limits = Limits.plain(plan.cohort.outcome.targets, plan.floor, plan.spec.max_conditions or 1)
    return Search(Space.of(blind, work), plan.floor, work.quiet()).everything(limits)[0]
