"""Each algorithm's miner."""

from collections.abc import Callable

from cardiorules.miners import apriori, c45, covering, emerging, given, subgroups
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan

MINERS: dict[str, Callable[[Plan, Runner], MinedRules]] = {
    "apriori": apriori.find_rules,
    "c45": c45.find_rules,
    "subgroups": subgroups.find_rules,
    "emerging": emerging.find_rules,
    "cn2": covering.cn2,
    "aq": covering.aq,
    "given": given.find_rules,
}
