"""A toy algorithm and a toy result column. Run as a module, it prints what the API makes of them."""

import json
import sys
from dataclasses import dataclass

import numpy as np
from marshmallow import validate

from cardiorules.miners.registry import ALGORITHMS
from cardiorules.rules.column import RuleColumn
from cardiorules.rules.covers import Conjunctions
from cardiorules.stats.registry import declare
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import Count, about, option
from cardiorules.study.mined import MinedRules


@dataclass(frozen=True, kw_only=True)
class FirstColumns(Algorithm):
    """A rule for each condition on the first few columns."""

    name = "first_columns"

    how_many: int = option(Count(validate=validate.Range(1, 9), **about("`first_columns`: how many.")), default=1)

    def find(self, plan, runner):
        conditions = [condition for name in plan.predictors[: self.how_many] for condition in plan.conditions_on(name)]
        classes = [plan.cohort.outcome.event] * len(conditions)
        rules = Conjunctions.of([[condition] for condition in conditions], classes, plan.table)
        return MinedRules(rules, rules.counts(plan.searched.mined, runner), family_size=len(rules))


ALGORITHMS[FirstColumns.name] = FirstColumns

declare(
    RuleColumn(
        "missed_events",
        "significance.missed_events",
        "Events outside the rule.",
        direction="lower",
        derive=lambda rule_table: rule_table.counts.n01.astype(np.float64),
    )
)


def main(home):
    # The service is imported last, as it is in a release that has these two in its registries.
    from cardiorules.synthetic import synthetic_cohort
    from tests import harness

    api = harness.Api({"CARDIORULES_HOME": home})
    contract = api.get("/openapi.json")
    harness.CONTRACT.update(contract)  # Every answer is checked against it.

    dataset = api.upload(synthetic_cohort(500))
    job = {"algorithm": "first_columns", "outcome": {"column": "chd", "value": 1}, "review": False}
    ruleset = api.mine(dataset, **job, how_many=2)
    seen = {
        "schemas": contract["components"]["schemas"],
        "spec": ruleset["spec"],
        "default": api.submit(dataset, **job)["spec"]["how_many"],
        "out of range": api.submit(dataset, 422, **job, how_many=10)["errors"],
        "on another algorithm": api.submit(dataset, 422, **job | {"algorithm": "c45"}, how_many=2)["detail"],
        "sorted": api.rules(ruleset, sort="-missed_events"),
        "filtered": api.rules(ruleset, max_missed_events=30),
        "csv": api.get(f"/v1/rulesets/{ruleset['id']}/rules", format="csv").decode(),
    }
    api.close()
    print(json.dumps(seen))


if __name__ == "__main__":
    main(sys.argv[1])
