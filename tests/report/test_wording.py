"""A report fits its kind of job, and claims no more than the job tested."""

import re
import subprocess
import sys

import polars as pl
import pytest

import cardiorules
from cardiorules.results.wording import numbers
from cardiorules.results.wording.notices import for_the_reader, in_order
from tests.report.jobs import CHD, HOSTILE, KINDS, QUICK, TIMED, patients, ruleset_of
from tests.report.reading import Report

CODE = re.compile(r'dagostino|productive|[{}`]|"\w+":|<=|>=|=>|\bNone\b(?! of| reached)|\bnan\b')


def report_of(kind):
    return Report(ruleset_of(kind).to_html())


@pytest.mark.parametrize("kind", KINDS)
def test_text_stays_text_and_code_stays_out_of_sentences(kind):
    report = report_of(kind)
    assert "not a certified medical device" in report.text
    assert "<img" not in report.html
    assert report.html.count("</script>") == 1
    for_the_clinician = re.split("Notes for the analyst|The search in detail", report.text)[0].replace(HOSTILE, "")
    assert not CODE.findall(for_the_clinician)
    assert not re.findall(r"(?<![\d,.])1 (?:leaves|columns|patients|rules|findings|events|others)", report.text)


SAYS = {
    "plain": [
        "terms of a logistic regression",
        "Holm's method",
        "With the outcome shuffled",
        "not known beforehand",
    ],
    "women": ["selected by: female", "outside the selection", "Ten points double the odds", "expect worse in others"],
    "called low": ["selected by: Framingham risk under 20%."],
    "in words": ["Factors associated with chd ", "No chd"],
    "good outcome": ["Factors associated with no chd", "They are not compared"],
    "classes": ["\N{RIGHTWARDS ARROW} ending: infarct", "Each class has its own table"],
    "composite": ["chd or died in", "Neither chd nor died", "include patients whose value is unknown"],
    "follow-up": ["Kaplan-Meier", "Risk by 5 years", "held-out patients", "Cox regression", "Number at risk"],
    "odd names": [
        "Aalen-Johansen",
        "A competing event (died)",
        "adjusted for Framingham risk",
        "natural cubic splines",
    ],
    "one fails": ["2 findings, and 1 of them held", "Did not hold", "Do not rely on it"],
    "given": ["all scored had cardiovascular disease already", "Check the data", "No patient meets this rule"],
    "no HDL": ["has no term for total cholesterol, so a gain over it is no news", "uses sex, age"],
    "tree": ["nothing could be tested", "chosen by these same outcomes and not tested"],
    "stump": ["The tree has 1 leaf."],
    "unreviewed": ["asked for no shortlist", "30 of the"],
    "no outcome": ["chosen by covering"],
    "baskets": ["All 500 baskets", "listed once", "The commonest items"],
    "noise": ["none is stronger than chance would give", "does not show that there is nothing"],
    "uncorrected": ["no correction for the size of the search", "uncorrected p", "may well be chance"],
    "no rule": ["No rule was found to test"],
    "again": ["First against new cohort", "Replicated", "Not testable", "fixed beforehand"],
}
NEVER_SAYS = {
    "plain": ["Kaplan", "azard", "held-out", "covering"],
    "in words": ["chd: Yes", "Family history: No"],
    "good outcome": ["Calibration", "adds to the score", "expects"],
    "follow-up": ["Aalen", "odds", "Odds", "Relative risk", "Fisher", "logistic"],
    "odd names": ["Kaplan", "Crude"],
    "no HDL": ["It adds to the score"],
    "tree": ["Tested", "Fisher", " of 0 or less", "of 0 patients"],
    "baskets": ["patient", "Framingham", "column"],
    "noise": ["further", "Measures that"],
    "uncorrected": ["beyond chance", "beat chance", " corrected", "Corrected", "at a price", "In new patients"],
    "again": ["not yet tested", "Stability"],
}


@pytest.mark.parametrize("kind", SAYS)
def test_it_says_what_the_job_did(kind):
    text = report_of(kind).text
    assert [phrase for phrase in SAYS[kind] if phrase not in text] == []
    assert [phrase for phrase in NEVER_SAYS.get(kind, []) if phrase in text] == []


def test_a_pair_of_items_is_listed_in_one_direction():
    assert ruleset_of("baskets").summary["funnel"]["significant"] == 2
    report = report_of("baskets")
    assert len(report.findings) == 1
    assert "rules.csv" not in report.files


@pytest.mark.parametrize("kind", ["follow-up", "odd names", "protected"])
def test_with_follow_up_no_share_of_events_is_shown(kind):
    report = report_of(kind)
    tables = [name.removesuffix(".csv") for name in ("findings.csv", "rules.csv", "strata.csv") if name in report.files]
    cells = [
        row[heading] for name in tables for row in report.table(name) for heading in ("Events with it", "In the others")
    ]
    assert cells
    assert "%" not in "".join(cells) + report.facts["Outcome"].split("The risk by")[0]


def test_a_changing_hazard_ratio_is_said_beside_its_finding():
    is_early = (pl.col("chd") == 1) & (pl.col("smoker") == 1)
    frame = patients().with_columns(followup_years=pl.col("followup_years") / pl.when(is_early).then(20).otherwise(1))
    job = QUICK | {"outcome": TIMED, "include": ["smoker"]}
    (finding,) = Report(cardiorules.mine(frame, job).to_html()).findings
    assert "changes with time" in finding[3]


def test_a_unit_that_the_file_states_is_said(tmp_path):
    frame = patients().select("chd", lactate=pl.format("{} mmol/L", (pl.col("age") / 10).round(1)))
    frame.write_csv(tmp_path / "labs.csv")
    report = Report(cardiorules.mine(tmp_path / "labs.csv", QUICK | {"outcome": CHD}).to_html())
    assert "mmol/L or more" in report.findings[0][0]
    assert report.table("baseline")[1]["Characteristic"] == "Lactate, mmol/L, mean"


def test_notices_come_once_and_the_gravest_first():
    minor = {"code": "encoding", "message": "Read as Latin-1."}
    leak = {"code": "leak-in-rules", "message": "'time' is a follow-up time. Send `exclude`."}
    notes = in_order([minor, {"code": "left-out", "message": "An identifier."}, leak, minor])
    assert [note.code for note in notes] == ["leak-in-rules", "encoding"]
    assert for_the_reader(notes) == ["'time' is a follow-up time."]


def test_no_number_is_rounded_into_a_certainty():
    assert [numbers.percent(share) for share in (0.0002, 0.0996, 0.9998, 1)] == ["<0.1%", "10%", ">99.9%", "100%"]
    assert [numbers.p_phrase(p) for p in (0, 0.0312, 1)] == ["p < 0.001", "p = 0.031", "p > 0.99"]
    assert numbers.ratio({"value": None, "interval": [12.34, None]}) == "infinite (at least 12.3)"
    assert numbers.ratio({"value": None, "interval": [None, None]}) == "not estimable"


def test_the_wording_does_not_import_the_engine():
    modules = ", ".join(f"cardiorules.results.wording.{name}" for name in ("methods", "notices", "score", "trust"))
    check = f"import sys, {modules}; sys.exit(bool({{'numba', 'polars', 'scipy'}} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_rules_with_their_words_can_be_given_again(local):
    dataset = local.upload(patients())
    first = local.mine(dataset, outcome=CHD, max_conditions=1, resamples=0)
    rules = local.rules(first, stage="shortlist", words=True)
    assert "current smoker" in [rule["words"]["conditions"] for rule in rules]
    again = local.mine(dataset, algorithm="given", outcome=CHD, rules=rules, resamples=0)
    assert {rule["id"] for rule in local.rules(again)} == {rule["id"] for rule in rules}
