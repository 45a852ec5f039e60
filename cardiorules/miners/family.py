"""The family of an exhaustive search, listed for the permutation correction."""

from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.run import Search
from cardiorules.miners.search.space import Space
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan


def blind_family(plan: Plan, runner: Runner) -> Conjunctions:
    """Every rule that the plan's search could keep under some outcome: all that cover enough patients."""
    space = Space.of(plan.changing(select_features=None), runner)
    limits = Limits.plain(plan.cohort.outcome.targets, plan.floor, plan.longest_rule)
    rules, _ = Search(space, plan.floor, runner.quiet()).everything(limits)
    return rules
