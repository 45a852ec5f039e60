import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from cardiorules.synthetic import synthetic_cohort
from tests.shortlists import FAILING_JOB, one_finding_fails
from tests.support import THESIS_APRIORI, needs_servers

HOSTILE = '</script><img src=x onerror="alert(1)">$x^$'
JOBS = {
    "apriori": {"outcome": {"column": "chd", "value": 1}, "negative_control": 2},
    "c45": {"algorithm": "c45", "outcome": {"column": "chd", "value": 1}},
    "no outcome": {"max_conditions": 1},
    "every class, unreviewed": {"outcome": {"column": "chd"}, "review": False, "binning": "intervals"},
    "untested": {"algorithm": "cn2", "outcome": {"column": "chd"}, "holdout": 0},
    "hardly any held out": {"outcome": {"column": "chd", "value": 1}, "holdout": 0.002, "resamples": 0},
    "empty": {"outcome": {"column": "chd"}, "min_patients": 10**6},
}


def report(api, frame, **job):
    return api.get(f"/v1/rulesets/{api.mine(frame, **job)['id']}/report").decode()


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_every_kind_of_rule_set_has_a_report_in_which_text_stays_text(local, job):
    page = report(local, synthetic_cohort().rename({"family_history": HOSTILE}), **job)
    assert "not a certified medical device" in page
    assert "<img" not in page
    assert page.count("</script>") == 1


def test_a_table_without_concepts_says_why_there_is_no_risk(local):
    assert "No Framingham risk" in report(local, THESIS_APRIORI, outcome={"column": "MI"}, min_support=0.4)


def test_findings_come_with_their_figures_after_what_was_set_aside(local):
    frame = one_finding_fails().with_columns(followup_days=3000 - 2000 * pl.col("chd") + pl.int_range(pl.len()) % 900)
    ruleset = local.mine(frame, outcome={"column": "chd", "value": 1})
    page = local.get(f"/v1/rulesets/{ruleset['id']}/report").decode()
    factor, trend = (rule["finding"] for rule in local.rules(ruleset, stage="shortlist"))
    assert page.index("Set aside") < page.index("The cohort")
    assert f"Independent odds ratio <b>{factor['independent_effect']['value']:.3g} (" in page
    assert f"A trend: independent odds ratio <b>{trend['trend']['value']:.3g} (" in page
    assert f"Rate in new patients {trend['rate_in_new_patients']['value']:.0%}" in page
    assert f"Stability {trend['stability']:.0%}" in page
    assert "Unknown in 300," in page


def test_a_finding_that_did_not_hold_is_marked(local):
    page = report(local, one_finding_fails(), **FAILING_JOB)
    _, held, failed = page[page.index('<ol class="findings">') : page.index("</ol>")].split("<li")
    assert "Did not hold" not in held
    assert "Did not hold" in failed
    assert "Held-out odds ratio" in failed


@pytest.mark.parametrize(
    ("job", "has_findings", "counts_gaps"),
    [
        ({"outcome": {"column": "chd"}}, True, False),
        ({"outcome": {"column": "chd"}, "missing": "absent"}, True, True),
        ({"max_conditions": 1}, False, False),
    ],
)
def test_the_method_is_the_one_that_was_used(local, job, has_findings, counts_gaps):
    page = report(local, one_finding_fails(), **job)
    assert ("terms of a logistic regression" in page) == has_findings
    assert ("chosen by covering" in page) != has_findings
    assert ("include patients whose value is unknown" in page) == counts_gaps


@needs_servers
def test_in_a_browser_it_loads_nothing_sorts_and_prints(local, tmp_path):
    file, events = tmp_path / "report.html", []
    file.write_text(report(local, synthetic_cohort().rename({"family_history": HOSTILE}), **JOBS["apriori"]))
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet) as browser,
    ):
        page = browser.new_page()
        for kind in ("dialog", "pageerror", "console", "request"):
            page.on(kind, lambda event, kind=kind: events.append((kind, getattr(event, "url", str(event)))))
        page.goto(file.as_uri())
        assert f"smoker is yes and {HOSTILE} is 1" in page.inner_text(".findings li")
        assert page.locator("svg").count() == 3
        for descending in (True, False):
            page.get_by_role("button", name="Patients").click()
            sizes = [int(text.replace(",", "")) for text in page.locator("#rules td:nth-child(3)").all_inner_texts()]
            assert sizes == sorted(sizes, reverse=descending)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert 2 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 6
    assert events == [("request", file.as_uri())]
