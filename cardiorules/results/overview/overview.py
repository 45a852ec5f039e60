"""The overview of a job's cohort, and its stored form."""

from dataclasses import dataclass

import orjson

from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.results.overview.baseline import Baseline, baseline_of
from cardiorules.results.overview.calibration import Calibration, calibrations_of
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan
from cardiorules.tables.risk import CohortRisk


@dataclass(frozen=True)
class Overview:
    """What `GET /v1/rulesets/{id}/overview` shows. The contract describes each field."""

    baseline: Baseline
    calibration: list[Calibration]

    def to_bytes(self) -> bytes:
        """The overview as it is stored and served."""
        return orjson.dumps(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Overview":
        """The overview that `to_bytes` wrote as `data`."""
        return cls(**orjson.loads(data))


def overview_of(
    plan: Plan, rule_table: RuleTable, risk: CohortRisk, scorer: Scorer | None, runner: Runner
) -> Overview | None:
    """Describe a job's cohort. A job without `review` asked for the rules alone, and has no overview.

    Args:
        plan: The job.
        rule_table: Its judged rules.
        risk: Its patients' scores.
        scorer: Its additive classifier, if it has one.
        runner: Its threads.
    """
    if not plan.spec.review:
        return None
    return Overview(baseline_of(plan, rule_table), calibrations_of(plan.cohort, risk, scorer, runner))
