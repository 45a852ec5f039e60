"""Each algorithm's miner."""

from collections.abc import Callable

from cardiorules.miners import apriori, c45, covering, emerging, given, subgroups
from cardiorules.miners.found import Found
from cardiorules.plan import Plan
from cardiorules.work import Work

MINERS: dict[str, Callable[[Plan, Work], Found]] = {
    "apriori": apriori.find_rules,
    "c45": c45.find_rules,
    "subgroups": subgroups.find_rules,
    "emerging": emerging.find_rules,
    "cn2": covering.cn2,
    "aq": covering.aq,
    "given": given.find_rules,
}
