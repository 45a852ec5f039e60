"""Every number in a report's sentences, tables and plots is the API's, rounded."""

from dataclasses import dataclass

import pytest

from tests.report import checks
from tests.report.jobs import JOBS, body_of, patients
from tests.report.reading import Report


@dataclass
class Served:
    """One rule set as the API gives it, and its report."""

    ruleset: dict
    rules: list
    overview: dict
    report: Report

    @property
    def findings(self):
        is_given = self.ruleset["spec"]["algorithm"] == "given"
        return [rule for rule in self.rules if is_given or rule["stage"] == "shortlist"]

    @property
    def follow_up(self):
        return self.ruleset["outcome"]["follow_up"]


def serve(api, frame, job):
    ruleset = api.mine(frame, **job)
    address = f"/v1/rulesets/{ruleset['id']}"
    rules = api.rules(ruleset, limit=60, words=True)
    return Served(ruleset, rules, api.get(f"{address}/overview"), Report(api.get(f"{address}/report").decode()))


def serve_kind(api, kind):
    if kind != "again":
        return serve(api, JOBS[kind][0](), body_of(kind))
    first = api.mine(patients().head(1800), **body_of("plain") | {"negative_control": 0})
    return serve(api, patients().tail(700), {"algorithm": "given", "from_ruleset": first["id"]})


CHECKS = [
    checks.check_facts,
    checks.check_sentences,
    checks.check_findings_table,
    checks.check_further_rules,
    checks.check_effects_plot,
    checks.check_curves,
    checks.check_strata,
    checks.check_replication,
    checks.check_baseline,
    checks.check_score,
    checks.check_calibration,
    checks.check_points,
]


def shifted(value):
    """Some JSON with every figure in it changed, but no time or position."""
    if isinstance(value, dict):
        return {key: inner if key in ("times", "total", "spec") else shifted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(shifted, value))
    if isinstance(value, float):
        return value * 1.1
    return value + 1 if type(value) is int else value


ONLY_FOR = {
    checks.check_curves: {"follow-up", "odd names"},
    checks.check_strata: {"odd names"},
    checks.check_replication: {"again"},
    checks.check_points: {"women"},
    checks.check_effects_plot: {"plain", "women", "follow-up", "odd names"},
}


@pytest.mark.parametrize("kind", ["plain", "women", "follow-up", "odd names", "again"])
def test_every_number_is_the_apis_and_any_other_would_be_caught(local, kind):
    served = serve_kind(local, kind)
    assert served.findings
    assert [fault for check in CHECKS for fault in check(served)] == []

    other = Served(*shifted([served.ruleset, served.rules, served.overview]), served.report)
    for check in CHECKS:
        if kind in ONLY_FOR.get(check, {kind}):
            assert list(check(other)), check.__name__
