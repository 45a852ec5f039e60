"""Numbers with units, padding and limits, and blood pressures."""

import numpy as np
import pytest

from cardiorules import InputError
from cardiorules.tables.bounds import Bound, bound_of
from tests.files.cohorts import JOB, ROWS, cohort, counts, mine, read, read_column, replaced
from tests.support import condition

RANDOM = np.random.default_rng(2)
EF = RANDOM.integers(15, 75, ROWS).tolist()


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("{}%", "%"),
        ("{} %", "%"),
        ("{} mmHg", "mmHg"),
        ("{}bpm", "bpm"),
        ("{} µmol/L", "µmol/L"),
        ("{} mL/min/1.73m²", "mL/min/1.73m²"),
        ("{} x10^9/L", "x10^9/L"),
        ("{},0 kg", "kg"),
        ("${}", "$"),
        ("{} yrs", "yrs"),
    ],
)
def test_a_unit_is_taken_off_and_recorded(form, unit):
    cells = [str(value) if row % 9 == 0 else form.format(value) for row, value in enumerate(EF)]
    assert read_column(cells) == (EF, [])
    assert read(cohort(x=cells))[1]["columns"][-1]["unit"] == unit


@pytest.mark.parametrize(("usual", "other"), [("{} mg/dL", "5.2 mmol/L"), ("{}%", "0.45"), ("{} years", "7 months")])
def test_mixed_units_are_not_merged(usual, other):
    cells = replaced(map(usual.format, EF), [other])
    with pytest.raises(InputError, match="in 50 cells"):
        read_column(cells)
    assert read_column(cells, numeric=["x"]) == (replaced(EF, [None]), ["mixed-units"])
    assert read_column(cells, categorical=["x"])[0] == cells


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1+", "2+", "3+"],
        ["<40", "40-49", "50-59", ">=60"],
        ["<=50", ">50"],
        ["1", "2a", "2b", "3c", "4"],
        ["1C", "2C", "3C"],
        ["1st", "2nd", "3rd"],
        ["6 months", "1 year", "2 years"],
        ["20/20", "20/40", "20/200"],
        [">7", ">8", "Norm", "None"],
        ["01", "02", "03"],
    ],
)
def test_grades_bands_and_codes_stay_categories(levels):
    assert read_column(levels * 40)[0] == levels * 40


def test_padded_amounts_are_numbers_and_padded_codes_are_not():
    assert read_column([f"{value:03}" for value in EF])[0] == EF
    assert read_column([f"{value / 10:04.1f}" for value in EF])[0] == [value / 10 for value in EF]
    assert read_column(["01", *["0", "1"] * 50])[0] == [1, *[0, 1] * 50]
    sites = [f"{site:02}" for site in RANDOM.integers(1, 30, ROWS)]
    for name, codes in {"x": sites, "drg": [f"{value:03}" for value in EF], "y": [f"021{ef}" for ef in EF]}.items():
        assert read_column(codes, name)[0] == codes


@pytest.mark.parametrize(("name", "form"), [("BP", "{}/{}"), ("Blood pressure (mmHg)", "{} / {} mmHg")])
def test_a_blood_pressure_is_two_concepts(name, form):
    systolic, diastolic = cohort()["sbp"].to_list(), RANDOM.integers(55, 95, ROWS).tolist()
    cells = replaced(map(form.format, systolic, diastolic), [None, "not measured"])
    typed, description = read(cohort(**{name: cells}).drop("sbp"))
    for concept, values in {"sbp": systolic, "dbp": diastolic}.items():
        assert typed[description["concepts"][concept]["column"]].to_list() == replaced(values, [None])


def limited(sign, limit, values):
    is_beyond = (lambda value: value < limit) if sign[0] in "<≤" else (lambda value: value > limit)
    return [sign.format(limit) if is_beyond(value) else str(value) for value in values]


@pytest.mark.parametrize(("sign", "limit"), [("> {} mL/min", 60), ("{}+", 65), ("<{}", 30), ("≤{}", 30)])
@pytest.mark.parametrize("job", [{}, {"algorithm": "c45", "max_conditions": None}, {"binning": "intervals"}])
def test_no_cut_goes_beyond_a_limit_and_counts_are_true(sign, limit, job):
    true_values = np.array(EF)
    is_low = sign[0] in "<≤"
    events = RANDOM.random(ROWS) < np.where(true_values < limit if is_low else true_values > limit, 0.9, 0.1)
    frame = cohort(x=limited(sign, limit, EF), chd=events.astype(int))
    rules = mine(frame, holdout=0, **job).to_records()
    on_x = [rule for rule in rules if [one["column"] for one in rule["antecedent"]] == ["x"]]
    assert on_x
    for rule in on_x:
        (one,) = rule["antecedent"]
        cuts = np.atleast_1d(one["value"])
        assert all(cut == int(cut) and (cut >= limit if is_low else cut <= limit) for cut in cuts)
        given = {"algorithm": "given", "rules": [{side: rule[side] for side in ("antecedent", "consequent")}]}
        assert mine(frame.with_columns(x=true_values), **given).to_records()[0]["counts"] == rule["counts"]


def test_a_clinical_cut_beyond_a_limit_is_not_made():
    frame = cohort(sbp=limited(">{}", 150, cohort()["sbp"]))
    cuts = {one["value"] for rule in mine(frame).to_records() for one in rule["antecedent"] if one["column"] == "sbp"}
    assert 140 in cuts
    assert max(cuts) <= 150
    assert read(frame)[1]["columns"][3]["max"] == 150


def test_a_threshold_that_a_limit_cannot_decide_is_refused():
    frame = cohort(egfr=limited(">{}", 60, EF))
    beyond = [condition("egfr", "<", 90)]
    given = {"algorithm": "given", "rules": [{"antecedent": beyond}]}
    for job in ({"where": beyond}, {"cuts": {"egfr": [45, 90]}}, given):
        with pytest.raises(InputError, match="say only >60"):
            mine(frame, **job)
    assert mine(frame, where=[condition("egfr", ">", 60)]).summary["cohort"]["mined"] == sum(ef > 60 for ef in EF)
    assert mine(frame, {"missing": ">60"}, where=beyond).summary["cohort"]["mined"] == sum(ef <= 60 for ef in EF)


def test_exact_values_beyond_a_limit_join_it_unless_they_far_outnumber_it():
    two_assays = replaced(limited("<{}", 20, EF), ["<30"])
    values, _ = read_column(two_assays)
    assert [bound_of(value) for value in values] == [Bound("<", 30) if ef < 30 else None for ef in replaced(EF, [0])]
    assert read_column([">30", *map(str, EF)]) == ([None, *EF], ["beyond-limit"])
    assert read_column(["0", "1", "2", "3+"] * 10)[0] == [0, 1, 2, 3] * 10


def test_a_code_beyond_a_limit_is_unknown_and_not_the_healthiest():
    for sign, limit, code in ((">{}", 60, "999"), ("<{}", 30, "-99"), ("{} or older", 70, "99"), ("<{}", 30, "999")):
        values, notices = read_column(replaced(limited(sign, limit, EF), [code]))
        assert [value is None for value in values] == replaced([False] * ROWS, [True])
        assert sorted(notices) == ["beyond-limit", "unknown-codes"]


@pytest.mark.parametrize("limit", [0, 0.001, 0.01, 1, 60, 100, 35000, 1e7, -30])
def test_a_stand_in_sorts_beside_its_limit_and_is_known_again(limit):
    bounds = [Bound(op, limit) for op in ("<", "<=", ">=", ">")]
    assert [bound_of(bound.stand_in) for bound in bounds] == bounds
    assert bounds[0].stand_in < bounds[1].stand_in < limit < bounds[2].stand_in < bounds[3].stand_in
    assert bound_of(limit) is bound_of(float(np.nextafter(limit, 1e9))) is None


def test_an_upload_a_file_and_a_frame_give_the_same_rules(local):
    frame = cohort(
        lvef=[f"{ef}%" for ef in EF],
        troponin=limited("<{}", 0.25, [ef / 100 for ef in EF[::-1]]),
        pulse=replaced(RANDOM.integers(50, 110, ROWS).tolist(), [999]),
        statin=RANDOM.choice(["Yes", "y", "No", "Unknown"], ROWS),
    )
    data = frame.write_csv().encode()
    uploaded = local.rules(local.mine(local.upload(data), **JOB), limit=1000)
    expected = {rule["text"]: rule["counts"] for rule in uploaded}
    assert counts(mine(data)) == counts(mine(frame)) == counts(mine(read(frame)[0])) == expected
