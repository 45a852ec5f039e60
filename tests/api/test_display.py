"""What the commands print of a rule set."""

import polars as pl
import pytest

from cardiorules.cli.display import print_ruleset
from tests.shortlists import FAILING_JOB, one_finding_fails


@pytest.fixture
def printed(local, capsys):
    """Mines a table, and gives the rules of one stage with the lines that are printed for them."""

    def mine_and_print(frame, stage="shortlist", **job):
        ruleset = local.mine(frame, **job)
        rules = local.rules(ruleset, stage=stage)
        capsys.readouterr()
        print_ruleset(ruleset, rules, stage)
        return rules, [line.strip() for line in capsys.readouterr().out.splitlines() if line.strip()]

    return mine_and_print


def test_what_was_set_aside_comes_first_and_then_the_findings(printed):
    frame = one_finding_fails().with_columns(followup_days=3000 - 2000 * pl.col("chd") + pl.int_range(pl.len()) % 900)
    (factor, trend), lines = printed(frame, outcome={"column": "chd", "value": 1})
    assert lines[0].startswith("Set aside")
    assert lines[1].startswith("apriori:")
    assert [lines[2], lines[5]] == [f"1. {factor['text']}", f"2. {trend['text']}"]
    assert lines[4].startswith(f"factor: odds ratio {factor['finding']['independent_effect']['value']:.2f} (")
    finding = trend["finding"]
    assert f"300 unknown; in new patients {finding['rate_in_new_patients']['value']:.0%}" in lines[6]
    assert lines[7].startswith(f"trend: odds ratio {finding['trend']['value']:.2f} (")
    assert lines[7].endswith(f"stability {finding['stability']:.0%}")


def test_a_finding_that_did_not_hold_is_marked_and_counted_on_the_held_out_rows(printed):
    (_, failed), lines = printed(one_finding_fails(), **FAILING_JOB)
    assert [line for line in lines if "DID NOT HOLD" in line] == [lines[4]]
    assert failed["text"] in lines[4]
    assert f"; {300 - failed['unknown']['patients']} unknown" in lines[5]


def test_important_measures_come_with_their_stability(printed, cohort):
    _, lines = printed(cohort, outcome={"column": "chd", "value": 1}, max_conditions=2)
    assert any(line.startswith("Important measures") and "% of reruns)" in line for line in lines)


def test_rules_that_are_not_findings_are_a_table_with_their_unknown_patients(printed):
    _, lines = printed(one_finding_fails(), "significant", outcome={"column": "chd", "value": 1}, review=False)
    assert lines[1].split()[:5] == ["Rule", "Events", "Rate", "Others", "Unknown"]
    assert all(" 300 " in line for line in lines if "sbp" in line and "=>" in line)
