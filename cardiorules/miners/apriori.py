"""Apriori class rules: every rule that meets the thresholds."""

from dataclasses import replace

from cardiorules.miners import associations
from cardiorules.miners.filters import allowed, meeting_options
from cardiorules.miners.search.run import Search, limits_of
from cardiorules.miners.search.space import Space
from cardiorules.miners.search.walk import Limits
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


def find_rules(plan: Plan, runner: Runner) -> MinedRules:
    if plan.spec.outcome is None:
        return associations.find_rules(plan, runner)
    space = Space.of(plan, runner).keeping(allowed(plan, "antecedent"))
    rules, counts = meeting_options(plan, *Search(space, plan.floor, runner).everything(limits_of(plan)))
    if not plan.spec.steered:
        return MinedRules(rules, counts, len(rules))
    return MinedRules(rules, counts, plan.whole_space(), lambda: blind_family(plan, runner))


def blind_family(plan: Plan, runner: Runner) -> Conjunctions:
    """Every rule that a search steered by the outcome could keep, whatever the outcome."""
    blind = replace(plan, spec=replace(plan.spec, select_features=None))
    limits = Limits.plain(plan.cohort.outcome.targets, plan.floor, plan.spec.max_conditions or 1)
    return Search(Space.of(blind, runner), plan.floor, runner.quiet()).everything(limits)[0]
