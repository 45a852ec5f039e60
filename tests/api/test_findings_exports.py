"""The findings as a frame, in a workbook and in a notebook."""

import io
import zipfile
from html.parser import HTMLParser

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import cardiorules
from cardiorules.results import workbook

CHD = {"column": "chd", "value": 1}
JOB = {"algorithm": "apriori", "outcome": CHD, "max_conditions": 2, "resamples": 2}


def sheets_of(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def records_of(sheet):
    return [dict(zip(sheet[0], row, strict=True)) for row in sheet[1:]]


def test_the_frame_has_each_findings_tested_effect_and_whole_numbers_are_whole(cohort):
    ruleset = cardiorules.mine(cohort, JOB)
    rules = ruleset.to_records(ruleset.summary["funnel"]["shortlist"])
    assert rules
    for row, rule in zip(ruleset.findings().to_dicts(), rules, strict=True):
        effect = rule["finding"]["trend"] or rule["finding"]["independent_effect"]
        assert [row["effect"], row["effect_low"], row["effect_high"]] == [effect["value"], *effect["interval"]]
        assert (row["events"], row["rate"]) == (rule["counts"]["n11"], pytest.approx(rule["measures"]["confidence"]))
        assert (row["effect_per"] is not None) == (row["kind"] == "trend")
    frame = ruleset.to_frame()
    assert all(frame[name].dtype.is_integer() for name in ("finding_rank", "unknown_patients", "patients_scored"))
    assert frame["finding_rank"].drop_nulls().to_list() == list(range(1, len(rules) + 1))


def test_with_follow_up_the_frame_has_risks_and_no_crude_ratio(cohort):
    ruleset = cardiorules.mine(cohort, JOB | {"outcome": CHD | {"time": "followup_years", "horizon": 5}})
    row = ruleset.findings().row(0, named=True)
    assert (row["rate"], row["horizon"]) == (ruleset.to_records(1)[0]["survival"]["risk"], 5)
    assert (row["measure"], row["relative_risk"]) == ("hazard ratio", None)


def test_no_finding_is_an_empty_frame_with_the_same_columns(cohort):
    found = cardiorules.mine(cohort.select("chd", "age"), JOB).findings()
    empty = cardiorules.mine(cohort.select("age", pl.col("chd").shuffle(1)), JOB).findings()
    assert (len(empty), empty.schema) == (0, found.schema)


@pytest.mark.parametrize("name", ["=1+1", "{=SUM(A1)}", "http://example.test/a", "<r><t>x</t></r>"])
def test_in_a_workbook_text_stays_text_and_infinity_is_spelt(local, name):
    table = pl.DataFrame({name: ["a", "b"] * 60, "y": [name, "other"] * 60, "z": [1, 2, 3] * 40})
    ruleset = local.mine(table, outcome={"column": "y", "value": name}, include=[name, "z"], resamples=0)
    data = local.get(f"/v1/rulesets/{ruleset['id']}/rules", format="xlsx")
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        markup = b"".join(parts.read(part) for part in parts.namelist() if "worksheets/" in part)
    assert b"<f" not in markup
    assert b"hyperlink" not in markup

    sheets = sheets_of(data)
    assert list(sheets) == ["Findings", "About", "Rules"]
    rows = records_of(sheets["Rules"])
    assert [row["text"].rstrip() for row in rows] == [rule["text"] for rule in local.rules(ruleset)]
    assert rows[0]["odds_ratio"] == "inf"
    (finding,) = records_of(sheets["Findings"])
    assert (finding["Events with it"], finding["Rate with it"], finding["Rate in the others"]) == (60, 1, 0)


def test_a_workbook_says_why_it_is_empty_and_refuses_too_many_rules(local, cohort, monkeypatch):
    ruleset = local.mine(cohort.select("age", pl.col("chd").shuffle(1)), **JOB)
    address = f"/v1/rulesets/{ruleset['id']}/rules"
    monkeypatch.setattr(workbook, "MOST_RULES", 2)
    assert "at most 2 rules" in local.get(address, 422, format="xlsx")["detail"]
    assert sheets_of(local.get(address, format="xlsx", stage="shortlist"))["Findings"][1][0].startswith("No findings")


def test_a_notebook_shows_the_findings_with_no_style_or_script_of_ours(cohort):
    name = '"></iframe><script>a</script>'
    ruleset = cardiorules.mine(cohort.select("chd", **{name: "age"}), JOB)
    tags, texts = {}, []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.setdefault(tag, dict(attributes))
    parser.handle_data = texts.append
    parser.feed(ruleset._repr_html_())
    assert tags.keys().isdisjoint({"style", "script", "link"})
    assert tags["iframe"]["srcdoc"] == ruleset.to_html()
    assert "allow-same-origin" not in tags["iframe"]["sandbox"]
    assert name in "".join(texts)
    assert f"Odds ratio {ruleset.findings()['effect'][0]:.2f}" in "".join(texts)
