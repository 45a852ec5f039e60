"""What `cardiorules mine` prints and writes. It runs in this process, alone and against the application."""

import io
import json
from contextlib import contextmanager

import polars as pl
import pytest
from click.testing import CliRunner
from rich.cells import cell_len
from rich.console import Console

from cardiorules.cli import display, remote
from cardiorules.cli import local as local_host
from cardiorules.cli.analysis import mine
from cardiorules.cli.failures import plainly
from cardiorules.cli.host import RefusedError
from cardiorules.client import ServiceError
from cardiorules.results.wording.numbers import counted, percent, ratio
from tests.shortlists import FAILING_JOB, one_finding_fails

QUICK = ("--set", "max_conditions=2", "--set", "resamples=2")
CHD = ("--outcome", "chd=1", *QUICK)
TIMED = ("--time", "followup_years", "--horizon", "5")


class InProcessClient:
    """The calls that a session makes, answered by the test's own application."""

    def __init__(self, api):
        self.api = api

    def _call(self, method, path, body=None, **options):
        response = self.api.send(method, path, body, **options)
        if response.status_code >= 400:
            raise ServiceError(response.json)
        return response.json if response.is_json else response.data

    def get(self, path, **query):
        return self._call("GET", path, query_string=query)

    download = get

    def save(self, path, file, **query):
        file.write_bytes(self.get(path, **query))

    def upload(self, file, **options):
        return self._call("POST", "/v1/datasets", data=file.read_bytes(), query_string=options)

    def submit(self, dataset_id, spec):
        return self._call("POST", "/v1/jobs", {"dataset_id": dataset_id, **spec})

    def wait(self, job_id, _progress):
        return self.api.finish({"id": job_id})

    def rules(self, ruleset_id, **query):
        return self.api.rules({"id": ruleset_id}, **query)


@pytest.fixture
def run(local, tmp_path, monkeypatch):
    """Runs the command on a table or on some text, with a service and without, and gives what both printed."""

    @contextmanager
    def service_at(_url):
        with plainly(ServiceError, RefusedError):
            yield remote.RemoteHost(InProcessClient(local))

    monkeypatch.setattr(remote, "service_at", service_at)
    monkeypatch.chdir(tmp_path)

    def run_once(*flags, code):
        result = CliRunner().invoke(mine, ["in.csv", *flags], catch_exceptions=False)
        assert result.exit_code == code, result.output
        written = {
            path.name: path.read_bytes() for path in tmp_path.glob("*") if path.suffix in (".csv", ".json", ".html")
        }
        return result.output, written

    def run_command(table, *flags, code=0):
        (tmp_path / "in.csv").write_text(table if isinstance(table, str) else table.write_csv())
        alone, written_alone = run_once(*flags, code=code)
        output, written = run_once(*flags, *(() if code == 2 else ("--url", "http://service")), code=code)
        assert alone.replace(local_host._COMPILING + "\n", "") == output
        assert written_alone == written
        return output

    return run_command


def newest(api, stage="shortlist"):
    ruleset = api.get("/v1/rulesets")["items"][0]
    return ruleset, api.rules(ruleset, stage=stage)


def blocks(output):
    """The lines about each numbered rule."""
    return [block for block in output.split("\n\n") if block.partition(".")[0].isdigit()]


def test_a_leak_comes_first_and_once_and_each_finding_has_the_apis_figures(run, local):
    frame = one_finding_fails().with_columns(followup_days=3000 - 2000 * pl.col("chd") + pl.int_range(pl.len()) % 900)
    output = run(frame, *CHD)
    assert output.splitlines()[2].startswith("Warning: Set aside")
    assert output.count("Set aside") == 1
    assert "--include followup_days" in output
    assert "important measures" not in output.lower()
    _, rules = newest(local)
    for rule, block in zip(rules, blocks(output), strict=True):
        finding = rule["finding"]
        assert f"Odds ratio {ratio(finding['trend'] or finding['independent_effect'])}" in block
        relative_risk = {"value": rule["measures"]["relative_risk"], "interval": rule["intervals"]["relative_risk"]}
        assert f"relative risk {ratio(relative_risk)}" in block
        assert f"expect {percent(finding['rate_in_new_patients']['value'])}" in block
    assert "300 with a missing value" in blocks(output)[1]

    assert "followup" in "".join(blocks(run(frame, *CHD, "--include", "followup_days"))).lower().replace("-", "")


def test_a_finding_that_did_not_hold_is_marked_and_counted_on_the_held_out_rows(run, local):
    options = [flag for name, value in FAILING_JOB.items() for flag in ("--set", f"{name}={json.dumps(value)}")]
    held, failed = blocks(run(one_finding_fails(), *options))
    assert ("[Held]" in held, "[Did not hold]" in failed) == (True, True)
    _, (_, rule) = newest(local)
    assert f"{300 - rule['unknown']['patients']} with a missing value" in failed


def test_with_follow_up_there_are_risks_at_the_horizon_and_strata_but_no_crude_share(run, local, cohort):
    output = run(cohort, *CHD, *TIMED, "--by", "sex")
    _, rules = newest(local)
    for rule, block in zip(rules, blocks(output), strict=True):
        assert f"Risk by 5 years: {percent(rule['survival']['risk'])} (" in block
        assert f"({percent(rule['measures']['confidence'])})" not in block
        in_women = f"- Female: hazard ratio {ratio(rule['strata']['items'][0]['effect'])}"
        assert (in_women in block) == all(condition["column"] != "sex" for condition in rule["antecedent"])
    assert "odds" not in output.lower()
    assert "relative risk" not in output


def test_a_retest_has_both_cohorts_side_by_side_and_names_what_it_cannot_test(run, local, cohort, tmp_path):
    cohort.filter(site="west").drop("age").write_csv(tmp_path / "west.csv")
    output = run(cohort, *CHD, "--where", "site=north,south", "--retest", "west.csv", "--retest-set", "where=[]")
    findings = newest(local)[0]["replication"]["findings"]
    assert "not-testable" in {finding["verdict"] for finding in findings}
    assert """--retest-set 'column_map={"age":""" in output
    assert "=>" not in output
    for finding, block in zip(findings, blocks(output)[len(findings) :], strict=True):
        assert f"[{finding['verdict'].replace('-', ' ').capitalize()}]" in block
        if finding["new"]:
            first, new = (finding[side]["trend"] or finding[side]["independent_effect"] for side in ("first", "new"))
            assert f"{ratio(first)} at first, {ratio(new)} here" in block


def test_findings_are_not_tested_again_on_rows_that_were_mined(run, local, cohort):
    assert "may choose rows that are mined" in run(cohort, *CHD, "--retest-where", "site=west", code=2)
    assert local.get("/v1/jobs")["total"] == 0
    run(cohort, *CHD, "--where", "sex=male", "--where", "site!=west", "--retest-where", "site=west")
    assert newest(local)[0]["cohort"]["mined"] == len(cohort.filter(sex="male", site="west"))


def test_the_option_that_would_give_a_score_is_offered_once(run, cohort):
    assert run(cohort.drop("diabetes"), *CHD).count("--set 'concepts=") == 1


def test_a_retest_on_another_visit_warns_that_the_patients_may_be_the_same(run, cohort):
    visits = [cohort.select("chd", "age", patient_id=pl.int_range(pl.len()), visit=number) for number in (1, 2)]
    output = run(pl.concat([visits[0], visits[1].head(900)]), *CHD, "--where", "visit=1", "--retest-where", "visit=2")
    assert "Warning: This table has several rows a patient" in output


def test_noise_lists_no_rule_and_is_not_tested_again(run, cohort):
    noise = cohort.with_columns(pl.col("chd").shuffle(1)).select("age", "sbp", "site", "chd")
    output = run(noise, *CHD, "--where", "site!=west", "--retest-where", "site=west")
    assert "No findings." in output
    assert "no finding to test again" in output
    assert not blocks(output)


def test_a_score_is_not_quoted_for_past_disease_without_its_caveat(run, cohort):
    output = run(cohort.with_columns(prior_cvd=pl.col("chd") * (pl.int_range(pl.len()) % 3 == 0)), *CHD)
    scored = [line for line in output.splitlines() if "Their mean" in line]
    assert scored
    assert all("had cardiovascular disease already" in line for line in scored)
    assert "not valid for them" in output


def test_baskets_are_pointed_to_their_flag_and_then_get_no_clinical_words(run):
    baskets = "milk,bread,jam\ntea\nmilk,bread\nsoap,tea\n" * 40
    assert "--read format=baskets" in run(baskets, code=1)
    output = run(baskets, "--read", "format=baskets")
    assert "Read in.csv: 160 baskets." in output
    assert blocks(output)
    assert "patient" not in output
    assert "Framingham" not in output


def test_a_terminal_of_80_columns_wraps_and_shows_names_as_they_are(run, cohort, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(display, "_results", Console(file=screen, force_terminal=True, width=80, color_system=None))
    run(cohort.select("chd", **{"[red]:smile:\x1b[2J " + "血压" * 30: "sbp"}), *CHD)
    assert "[red]:smile: [2J" in screen.getvalue()
    assert "\x1b" not in screen.getvalue()
    assert max(cell_len(line) for line in screen.getvalue().splitlines() if "--set" not in line) <= 80


def test_output_has_all_rules_or_those_of_a_stage_and_a_workbook_the_findings(run, local, cohort, tmp_path):
    table = cohort.select("chd", "age", "sbp")
    assert "--stage shortlist" in run(table, *CHD, "--output", "all.csv")
    funnel = newest(local)[0]["funnel"]
    assert len(pl.read_csv(tmp_path / "all.csv")) == funnel["tested"]
    run(table, *CHD, "--output", "some.json", "--stage", "significant")
    assert len(json.loads((tmp_path / "some.json").read_text())) == funnel["significant"]
    assert f"Wrote {counted(funnel['shortlist'], 'rule')} to" in run(table, *CHD, "--output", "few.XLSX")
    assert "needs --output" in run(table, *CHD, "--stage", "shortlist", code=2)
