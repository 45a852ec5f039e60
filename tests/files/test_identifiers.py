"""Repeated patients, row numbers, dates, and the values that are never shown."""

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError
from cardiorules.tables.profile import profile_of
from tests.files.cohorts import JOB, ROWS, cohort, mine, read, replaced
from tests.support import condition

RANDOM = np.random.default_rng(3)
NAMES = [f"{first} {last}" for first in ("Ada", "Bo", "Cy", "Di", "Ed") for last in map("Quill{}".format, "abcdefgh")]


def visits(name, keys, times=4, same_outcome=True):
    """Each patient several times, visit by visit, with a pressure that changes."""
    patients = cohort(len(keys), **{name: keys})
    frame = pl.concat([patients.with_columns(visit=visit) for visit in range(times)])
    frame = frame.with_columns(sbp=RANDOM.integers(95, 190, frame.height))
    return frame if same_outcome else frame.with_columns(chd=RANDOM.integers(0, 2, frame.height))


@pytest.mark.parametrize("same_outcome", [True, False])
@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("record_id", range(100)),
        ("patient_name", NAMES),
        ("Name", NAMES),
        ("who", NAMES),
        ("Fallnummer", RANDOM.choice(90_000, 100, replace=False)),
        ("hospital_number", [f"H{number}" for number in range(100)]),
        ("study_code", [f"S{number}" for number in range(100)]),
        ("px", RANDOM.permutation(3000)),
        ("id", range(6)),
    ],
)
def test_repeated_patients_are_refused_under_any_name_with_ways_out(name, keys, same_outcome):
    frame = visits(name, keys, same_outcome=same_outcome)
    with pytest.raises(InputError, match=f"'{name}' repeats a patient in {3 * len(keys)} rows"):
        mine(frame, exclude=[name])
    description = read(frame)[1]
    assert ("repeated-patients", name) in [(notice["code"], notice["column"]) for notice in description["warnings"]]
    assert "Quill" not in str(description)
    if same_outcome and len(keys) <= 100:
        for way_out in ({"one_row_per": name}, {"where": [condition("visit", "=", 0)]}):
            assert mine(frame, **way_out).summary["cohort"]["mined"] == len(keys)
        assert mine(frame, distinct_patients=True).summary["cohort"]["mined"] == frame.height


def test_redcap_names_its_key_by_putting_it_first():
    frame = cohort(redcap_repeat_instance=[1, 2] * 200).select(pl.int_range(ROWS).floordiv(2).alias("scr"), pl.all())
    with pytest.raises(InputError, match="'scr' repeats"):
        mine(frame)


def test_the_service_refuses_at_once_and_takes_the_way_out(local):
    dataset = local.upload(visits("who", NAMES).write_csv().encode())
    assert "distinct_patients" in local.submit(dataset, 422, **JOB)["detail"]
    rule = {"antecedent": [condition("smoker", "=", 1)], "consequent": [condition("chd", "=", 1)]}
    request = {"dataset_id": dataset["id"], "rules": [rule]}
    local.post("/v1/rule-scores", request, 422)
    assert (
        sum(local.post("/v1/rule-scores", request | {"distinct_patients": True})["items"][0]["counts"].values()) == 160
    )


SITES = RANDOM.integers(0, 30, ROWS)


@pytest.mark.parametrize(
    "columns",
    [
        {"study_code": RANDOM.choice(["A", "B", "C"], ROWS)},
        {"study_id": RANDOM.integers(1, 4, ROWS)},
        {"patient": RANDOM.choice(["inpatient", "outpatient", "day case"], ROWS)},
        {"pid": RANDOM.integers(0, 2, ROWS)},
        {"site_id": SITES, "region": SITES % 4, "teaching": SITES % 2, "beds": SITES * 17},
        {"surgeon_name": np.array(NAMES)[SITES]},
        {"ward": [f"W{site}" for site in SITES], "sex": np.where(SITES % 2, "F", "M")},
        {"klinik": [f"K{site}" for site in SITES]},
        {"drug_name": [f"drug{site}" for site in SITES]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_groups_of_patients_are_mined(columns):
    frame = cohort(**columns)
    assert set(columns) <= set(mine(frame).summary["columns"])
    assert "repeated-patients" not in [notice["code"] for notice in read(frame)[1]["warnings"]]


@pytest.mark.parametrize(("name", "chd"), [("pair_id", None), ("matchid", None), ("case_id", [1, 0] * 200)])
def test_matched_pairs_are_two_patients(name, chd):
    matched = {column: np.repeat(cohort()[column].to_numpy()[:200], 2) for column in ("age", "sex")}
    frame = cohort(**matched, **{name: np.arange(ROWS) // 2}, chd=chd or cohort()["chd"])
    assert mine(frame).summary["cohort"]["mined"] == ROWS


def test_times_that_end_together_for_all_without_an_event_are_no_key():
    events = cohort()["chd"].to_numpy()
    ends = np.where(events, RANDOM.integers(1, 200, ROWS), 365)
    frame = cohort(t1=ends, t2=ends + 1, t3=ends * 2).drop("sex")
    assert mine(frame).summary["cohort"]["mined"] == ROWS


def test_pooled_trials_namesakes_and_an_outcome_called_patient_are_not_refused():
    namesakes = ["Ada Quilla", *(f"Bo Quill{row}" for row in range(ROWS - 2)), "Ada Quilla"]
    assert mine(cohort(study_id=SITES % 12, name=namesakes)).summary["cohort"]["mined"] == ROWS
    for name in ("patient", "subject"):
        ruleset = mine(cohort().rename({"chd": name}), outcome={"column": name, "value": 1})
        assert ruleset.summary["funnel"]["significant"]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("column_1", RANDOM.choice(100_000, 200, replace=False), "identifier"),
        ("Unnamed: 0", [*range(120), *range(80)], "identifier"),
        ("lfd", RANDOM.choice(900, 300, replace=False), "identifier"),
        ("No.", range(1, 13), "identifier"),
        ("ssn", RANDOM.integers(10**8, 10**9, 4), "identifier"),
        ("seen", RANDOM.integers(43_000, 45_000, 200), "date"),
        ("op", RANDOM.uniform(43_000, 45_000, 200), "date"),
        ("v3", RANDOM.integers(19_000, 22_000, 200), "date"),
        ("aufnahme", 20_200_001 + 100 * RANDOM.integers(1, 13, 200) + RANDOM.integers(0, 28, 200), "date"),
        ("ts", RANDOM.integers(1_600_000_000, 1_700_000_000, 200), "date"),
        ("born", RANDOM.integers(9000, 30_000, 200), "date"),
        ("when", ["Jan 5, 2020", "03FEB2021", "2020-04-01"] * 9, "date"),
        ("creatinine_kinase", RANDOM.choice(8000, 200, replace=False), "predictor"),
        ("total_cost", RANDOM.integers(40_000, 48_000, 200), "predictor"),
        ("kosten", RANDOM.integers(8000, 60_000, 200), "predictor"),
        ("v4", RANDOM.lognormal(7, 1, 200).astype(int), "predictor"),
        ("v5", RANDOM.choice(80, 15, replace=False), "predictor"),
        ("band", ["0.5-10", "10 bis 20", "20 bis 30"] * 9, "predictor"),
        ("ward", ["east", "west", "north", "south", "east", "west", "east"], "predictor"),
    ],
)
def test_row_numbers_and_dates_are_told_from_measurements(name, values, role):
    assert profile_of(pl.Series(name, values)).role == role


@pytest.mark.parametrize("rows", [1, 2, 3, 15])
def test_no_answer_shows_an_identifier_however_few_the_rows(local, rows):
    private = {
        "name": NAMES[:rows],
        "dob": [f"1951-03-{1 + row % 28:02}" for row in range(rows)],
        "ssn": [f"987-65-{4300 + row}" for row in range(rows)],
        "mrn": [987650 + row for row in range(rows)],
        "v1": [f"Quill{row}" for row in range(rows)],
        "v2": [f"Fell at the Quill farm, day {row}" for row in range(rows)],
    }
    frame = cohort(rows, **private)
    dataset = local.upload(frame.write_csv().encode())
    shown = [{key: dataset[key] for key in ("concepts", "warnings", "reading")}]
    shown += [[column["levels"], column["min"], column["max"]] for column in dataset["columns"]]
    for name in private:
        for job in ({"where": [condition(name, "=", "x")]}, {"concepts": {"sex": name}}, {"outcome": {"column": name}}):
            with pytest.raises(InputError) as refusal:
                mine(frame, **job)
            shown.append(refusal.value.message)
    if rows >= 15:
        ruleset = local.mine(dataset, **JOB, min_patients=1)
        assert set(ruleset["columns"]).isdisjoint(private)
        shown += [ruleset, local.send("GET", f"/v1/rulesets/{ruleset['id']}/report").text]
    assert not [secret for secret in ("Quill", "1951-", "987-65", "98765") if secret in str(shown)]


@pytest.mark.parametrize("stock", [[None], ["none"], ["chest pain", "dyspnoea", "syncope"]])
@pytest.mark.parametrize("name", ["comment", "misc"])
def test_rare_free_text_is_no_level(name, stock):
    notes = [f"Call Mrs Quill{letter}" for letter in "abcdefgh"]
    frame = cohort(**{name: replaced((stock * ROWS)[:ROWS], notes, every=50)})
    ruleset = mine(frame, algorithm="c45", max_conditions=None, min_patients=1)
    assert "Quill" not in str([read(frame)[1], ruleset.summary, ruleset.to_records(), ruleset.vocabulary.levels])
    assert (name in ruleset.summary["columns"]) == (len(stock) > 1 and name == "misc")


def test_errors_and_notices_of_reading_quote_no_identifier():
    numbers = [str(7654300 + 7 * row) for row in range(ROWS)]
    frame = cohort(unit_no=replaced(numbers, ["X7654001"], ROWS), name=replaced(NAMES * 10, ["ADA QUILLA"]))
    assert not [secret for secret in ("7654", "QUILL") if secret in str(read(frame)[1])]
    with pytest.raises(InputError, match="other text in row 2"):
        read(cohort(sbp=replaced(map(str, cohort()["sbp"]), ["ask Mrs Quill at home"], ROWS)))
