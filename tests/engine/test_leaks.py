"""Columns that are known only once the outcome is are set aside, and baseline columns are not."""

import numpy as np
import polars as pl
import pytest

import cardiorules
from cardiorules import InputError
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.study.cohort import make_cohort
from cardiorules.study.leaks.screen import Leak, find_leaks, set_aside_notice
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.synthetic import synthetic_cohort
from cardiorules.tables.table import Table
from tests.support import condition, needs_material
from tests.workloads import MATERIAL

ROWS = 800
TIME = "is a follow-up time"


def leaks(columns, outcome="y", value=None, holdout=0.0, only=None):
    """From each leak to its reason."""
    frame = pl.DataFrame(columns)
    table = Table.from_frame(frame)
    cohort = make_cohort(table, OutcomeOption(outcome, value), [], None)
    rows = cohort.rows[np.random.default_rng(0).random(len(cohort.rows)) >= holdout]
    return {leak.column: leak.reason for leak in find_leaks(table, cohort.outcome, rows, only or table.names)}


def flag(random, chance, rows=ROWS):
    return (random.random(rows) < chance).astype(int)


def followed(random, ends, mean_days=4000):
    """An event's flag and its time, among patients who are followed until `ends`."""
    days = np.ceil(random.exponential(mean_days, len(ends)))
    return (days <= ends).astype(int), np.minimum(days, ends)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def ends(random):
    return random.integers(300, 1800, ROWS)


@pytest.fixture
def cohort(random, ends):
    died, days = followed(random, ends)
    age = random.integers(40, 80, ROWS) + 5 * died
    return pl.DataFrame({"age": age, "time": days, "TIME_MI": days, "stroke_30d": flag(random, 0.1), "y": died})


@pytest.mark.parametrize(
    "names",
    [
        "time futime lenfol FollowUpDays follow-up fu_months survival_months d.time time_to_mi TIMECVD WHFDAYS DEATHDAY"
        " t_primary OS_MONTHS rfstime ftime days_to_last_followup days_from_baseline_to_death person_years tte_death",
        "Überlebenszeit Nachbeobachtung tiempo_seguimiento durée_suivi giorni_sopravvivenza",
        "los slos LengthOfStay icu_los hospital_days Verweildauer dias_estancia",
    ],
)
def test_times_are_known_by_name(random, names):
    columns = {name: random.integers(1, 900, ROWS) for name in names.split()}
    assert list(leaks(columns | {"y": flag(random, 0.3)})) == names.split()


def test_outcomes_are_known_by_name(random):
    names = (
        "death DEATH_EVENT hospdead hospital_expire_flag vitalStatus status fstat os_status MACE readmitted censor"
        " incident_hf cause_of_death___2 discharge_status mi_30d stroke_1yr TenYearCHD mort30 inhospital_bleeding"
        " EVENT_PRIMARY followup_sbp verstorben Todesursache fallecido DÉCÈS decesso"
    )
    assert list(leaks({name: flag(random, 0.2) for name in [*names.split(), "y"]})) == names.split()


def test_baseline_times_stay_even_where_they_predict(random):
    names = (
        "prothrombin_time protime clotting_time door_to_balloon_time time_to_balloon exercise_time bypass_time"
        " CrossClampTime ischaemic_time deceleration_time time_since_mi diabetes_duration smoking_years age_days"
        " diagtime qrs_duration days_since_last_admission pre_icu_los_days T3 t_stage time_of_day voltage"
    )
    y = flag(random, 0.3)
    assert not leaks({name: random.exponential(100 - 75 * y) for name in names.split()} | {"y": y})


def test_baseline_flags_stay(random):
    names = (
        "prior_mi PREVCHD prevalentStroke family_history_sudden_death father_died hx_event baseline_status stroke chf"
        " smoking_status marital_status mi_last_30_days prevention studied EF-TTE 5-FU iop_os dead_space discharge"
    )
    y = flag(random, 0.3)
    forecast = {"mortality": random.random(ROWS)}
    assert not leaks({name: flag(random, 0.1 + 0.5 * y) for name in names.split()} | forecast | {"y": y})


@pytest.mark.parametrize("name", ["t", "days", "months", "duration"])
def test_a_weak_name_needs_short_times_in_those_with_the_event(random, ends, name):
    died, days = followed(random, ends)
    assert leaks({name: days, "y": died}) == {name: TIME}
    assert not leaks({name: random.permutation(days), "y": died})
    assert not leaks({name: random.exponential(5 + 20 * died), "y": died})


def test_censoring_shows_without_a_name_but_a_cap_is_not_censoring(random):
    died, days = followed(random, np.full(ROWS, 1500))
    days = np.where(flag(random, 0.2) & ~died, random.integers(1, 1500, ROWS), days)
    egfr = np.minimum(random.normal(75 - 30 * died, 15), 60).round()
    troponin = np.minimum(random.exponential(5 + 80 * died), 50).round(1)
    assert leaks({"x": days, "egfr": egfr, "troponin": troponin, "y": died}) == {"x": TIME}


def test_a_trial_loses_each_event_with_its_days(random, ends):
    columns = {"ANGINA": flag(random, 0.3), "PREVMI": flag(random, 0.5), "CHFDUR": random.exponential(30, ROWS)}
    baseline = set(columns)
    died, last_day = followed(random, ends)
    for event, time in [("DEATH", "DEATHDAY"), ("WHF", "WHFDAYS"), ("SVA", "SVADAYS"), ("HOSP", "HOSPDAYS")]:
        columns[event], columns[time] = (died, last_day) if event == "DEATH" else followed(random, last_day)
    columns["STROKE"], columns["TIMESTRK"] = followed(random, last_day)
    columns["q7"], columns["q8"] = followed(random, last_day)
    columns["CVD"] = died * flag(random, 0.7)
    columns["REASON"] = pl.Series(np.where(died, random.integers(1, 5, ROWS), np.nan))
    columns["NHOSP"] = columns["HOSP"] * random.integers(1, 6, ROWS)
    for outcome in ("DEATH", "WHF"):
        assert set(leaks(columns, outcome)) == set(columns) - baseline - {outcome}
    # Excluded columns are still evidence.
    assert list(leaks(columns, "DEATH", only=["ANGINA", "STROKE"])) == ["STROKE"]


def test_a_history_with_its_duration_stays(random):
    y = flag(random, 0.3)
    has_copd = flag(random, 0.3 + 0.2 * y)
    years = has_copd * random.integers(1, 30, ROWS)
    assert not leaks({"copd": 2 - has_copd, "copd_years": years, "y": y})
    assert not leaks({"copd": has_copd, "copd_years": np.where(has_copd, years, np.nan), "y": y})


def test_a_disease_counts_if_it_is_nested_with_the_outcome(random):
    stroke = flag(random, 0.02)
    composite = stroke | flag(random, 0.35)
    assert list(leaks({"stroke": stroke, "angina": flag(random, 0.2), "y": composite})) == ["stroke"]
    assert list(leaks({"cvd": composite, "y": stroke})) == ["cvd"]


def test_values_that_follow_the_outcome(random):
    y = flag(random, 0.2)
    almost = y.copy()
    almost[0] ^= 1
    columns = {
        "copy": np.where(almost, "a", "b"),
        "cut": y + random.random(ROWS),
        "only_with": np.where(y * flag(random, 0.5), random.random(ROWS), np.nan),
        "only_without": np.where(y, np.nan, random.random(ROWS)),
        "autopsy": y * flag(random, 0.4),
    }
    innocent = {
        "strong": y ^ flag(random, 0.03),
        "lab": np.where(flag(random, 0.1 + 0.8 * y), random.random(ROWS), np.nan),
        "rare": flag(random, 0.02 + 0.1 * y),
        "prior_attack": y * flag(random, 0.4),
    }
    assert list(leaks(columns | innocent | {"y": y})) == list(columns)
    assert not leaks(columns | innocent | {"y": random.permutation(y)})
    assert not leaks({"copy": [0, 1] * 7, "gaps": [None, 1] * 7, "y": [0, 1] * 7})


@pytest.mark.parametrize("value", [None, 0])
def test_an_outcome_of_several_classes(random, value):
    grade = random.integers(0, 4, ROWS)
    columns = {"any": grade > 0, "measure": grade + random.random(ROWS), "noisy": grade + random.normal(size=ROWS)}
    baskets = pl.Series([["a"] if level else ["b"] for level in grade])
    assert list(leaks(columns | {"death_items": baskets, "y": grade}, value=value)) == ["any", "measure"]


def test_thinning_a_long_table_keeps_rare_events_and_their_exceptions(random):
    rows = 300_000
    carrier = flag(random, 0.0005, rows)
    y = flag(random, 0.0005 + 0.6 * carrier, rows)
    assert list(leaks({"carrier": carrier, "copy": y, "y": y})) == ["copy"]


def test_nothing_is_found_in_wide_noise(random):
    values = random.exponential(size=(3000, 60)).round(1)
    columns = {f"{'gt'[number % 2]}{number}": row for number, row in enumerate(values)}
    assert not leaks(columns | {"y": flag(random, 0.5, 60)})
    assert not leaks(synthetic_cohort().drop("followup_years", "died"), "chd")


def mined(frame, **options):
    job = {"algorithm": "apriori", "outcome": {"column": "y", "value": 1}, "max_conditions": 1}
    return cardiorules.mine(frame, job | options).summary


def test_a_job_says_what_it_set_aside(cohort):
    summary = mined(cohort)
    assert summary["columns"] == ["age"]
    assert summary["set_aside"][0] == {"column": "time", "reason": TIME}
    assert [notice["message"] for notice in summary["warnings"] if notice["code"] == "set-aside"] == [
        "Set aside as not known beforehand: each of 'time', 'TIME_MI' is a follow-up time; 'stroke_30d' is another "
        'outcome. To mine one all the same, name it: `"include": ["*", "time"]`. '
        "Censored patients count as free of the event. To allow for their follow-up: "
        '`"outcome": {"column": "y", "value": 1, "time": "time"}`.'
    ]


def test_the_notice_stays_short():
    message = set_aside_notice([Leak(f"death_{number}", "is another outcome") for number in range(500)]).message
    assert "490 more" in message
    assert len(message) < 300


@pytest.mark.parametrize(
    ("options", "columns", "set_aside"),
    [
        ({"include": ["*", "time"]}, ["age", "time"], ["TIME_MI", "stroke_30d"]),
        ({"include": ["AGE", "Time"]}, ["age", "time"], []),
        ({"include": ["a*", "t*"]}, ["age"], ["time", "TIME_MI"]),
        ({"include": "all"}, ["age", "time", "TIME_MI", "stroke_30d"], []),
        ({"exclude": ["TIME*"]}, ["age"], ["stroke_30d"]),
        ({"include": ["*", "time"], "exclude": ["*m*"]}, ["age"], ["stroke_30d"]),
        ({"holdout": 0.3, "missing": "drop"}, ["age"], ["time", "TIME_MI", "stroke_30d"]),
    ],
)
def test_include_and_exclude(cohort, options, columns, set_aside):
    summary = mined(cohort, **options)
    assert summary["columns"] == columns
    assert [leak["column"] for leak in summary["set_aside"]] == set_aside


def test_a_pattern_must_fit_and_a_name_is_never_one(cohort):
    with pytest.raises(InputError, match="No column fits 'age\\.\\*'"):
        mined(cohort, exclude=["age.*"])
    starred = cohort.with_columns(pl.col("age").alias("a*"))
    assert mined(starred, exclude=["A*"])["columns"] == ["age"]


def test_given_rules_are_tested_with_a_warning(cohort):
    rules = [{"antecedent": [condition("time", "<", 300)]}]
    summary = cardiorules.mine(
        cohort, {"outcome": {"column": "y", "value": 1}, "algorithm": "given", "rules": rules}
    ).summary
    assert summary["funnel"]["tested"] == 1
    assert "leak-in-rules" in [notice["code"] for notice in summary["warnings"]]


def public(name):
    return read_table((MATERIAL / "data" / name).read_bytes(), Reading(ReadOptions()))


@needs_material
@pytest.mark.parametrize("holdout", [0, 0.5])
def test_public_cohorts_lose_their_leaks(holdout):
    assert list(leaks(public("heart_failure.csv"), "DEATH_EVENT", holdout=holdout)) == ["time"]
    assert list(leaks(public("whas500.arff"), "fstat", holdout=holdout)) == ["los", "lenfol"]
    frame = public("frmgham2.csv").filter(pl.col("PERIOD") == 1)
    events = {"DEATH", "ANGINA", "HOSPMI", "MI_FCHD", "ANYCHD", "STROKE", "CVD", "HYPERTEN"}
    later = events | {name for name in frame.columns if name.startswith("TIME")}
    for outcome in events:
        assert set(leaks(frame, outcome, holdout=holdout)) == later - {outcome}


@needs_material
def test_other_public_tables_lose_nothing():
    paths = [path for path in (MATERIAL / "data").iterdir() if path.suffix in (".csv", ".arff", ".gz")]
    for path in paths:
        if path.name in ("heart_failure.csv", "whas500.arff", "frmgham2.csv"):
            continue
        frame = public(path.name)
        outcome = "class" if "class" in frame.columns else frame.columns[-1]
        for value in [None, *frame[outcome].unique()]:
            for holdout in (0, 0.3):
                assert not leaks(frame, outcome, value, holdout), (path.name, value)


def test_delays_of_treatment_and_devices_stay(random):
    y = flag(random, 0.3)
    names = "time_to_pci TimeToCABG door_to_pci_time time_to_thrombolysis time_to_admission time_to_surgery"
    columns = {name: random.exponential(60 + 200 * y) for name in names.split()}
    assert not leaks(columns | {"event_monitor": flag(random, 0.1 + 0.5 * y), "y": y})


def test_the_time_to_a_later_revascularization_goes(random, ends):
    died, last_day = followed(random, ends)
    pci, days = followed(random, last_day)
    assert list(leaks({"time": last_day, "pci": pci, "time_to_pci": days, "y": died})) == ["time", "pci", "time_to_pci"]


def test_both_ends_of_an_interval_go(random):
    start = random.exponential(3, ROWS) * flag(random, 0.7)
    columns = {"time": start, "time2": start + random.exponential(2, ROWS), "t3": random.exponential(3, ROWS)}
    assert list(leaks(columns | {"y": flag(random, 0.1)})) == ["time", "time2"]


@pytest.fixture
def diagnoses(random):
    diabetes = flag(random, 0.3)
    died = flag(random, 0.1 + 0.3 * diabetes)
    codes = [["E11"] * diabetes[row] + ["death"] * died[row] + ["I10"] * (row % 2) for row in range(ROWS)]
    return pl.DataFrame({"codes": codes, "y": died})


def shortlist_and_leaks(frame, linked=None, **options):
    ruleset = cardiorules.mine(frame, {"outcome": {"column": "y", "value": 1}} | options, linked=linked)
    records = ruleset.to_records(ruleset.summary["funnel"]["shortlist"])
    return " ".join(record["text"] for record in records), [leak["column"] for leak in ruleset.summary["set_aside"]]


@pytest.mark.parametrize("algorithm", ["apriori", "subgroups"])
def test_an_item_that_restates_the_outcome_goes_until_it_is_named(diagnoses, algorithm):
    text, set_aside = shortlist_and_leaks(diagnoses, algorithm=algorithm)
    assert set_aside == ["codes=death"]
    assert "E11" in text
    assert "death" not in text
    text, set_aside = shortlist_and_leaks(diagnoses, algorithm=algorithm, include=["Codes=Death"])
    assert "death" in text
    assert not set_aside


def test_a_named_item_must_exist(diagnoses):
    with pytest.raises(InputError, match="'codes' has no 'deth'"):
        mined(diagnoses, include=["*", "codes=deth"])


def test_a_parent_goes_only_if_it_restates_the_outcome(diagnoses):
    hierarchy = {"death": "fatal", "fatal": "any", "I10": "any"}
    _, set_aside = shortlist_and_leaks(diagnoses, algorithm="apriori", hierarchy=hierarchy)
    assert set_aside == ["codes=death", "codes=fatal"]


def test_a_linked_table_loses_only_what_leaks(diagnoses):
    patients = diagnoses.with_row_index("patient_id")
    rows = patients.explode("codes").drop_nulls().select("patient_id", code="codes", grade=pl.col("y") * 2)
    options = {"algorithm": "subgroups", "links": [{"name": "dx", "dataset_id": "x", "key": "patient_id"}]}
    text, set_aside = shortlist_and_leaks(patients.drop("codes"), {"dx": rows}, **options)
    assert set_aside == ["dx.code=death", "dx.grade"]
    assert "dx.code = E11" in text
    assert "some dx =>" not in text
    assert "death" not in text
    text, _ = shortlist_and_leaks(patients.drop("codes"), {"dx": rows}, include=["*", "dx.code=death"], **options)
    assert "dx.code = death" in text
