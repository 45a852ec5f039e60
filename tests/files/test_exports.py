"""Cells and names as laboratories, databases and programs in other languages write them."""

import numpy as np
import pytest

from cardiorules import InputError
from cardiorules.review.findings.cuts import single_cuts
from cardiorules.tables.words import label_says_unknown
from tests.files.cohorts import ROWS, cohort, mine, read, read_column, replaced

VALUES = np.random.default_rng(4).integers(15, 75, ROWS).tolist()


@pytest.mark.parametrize("gap", [".a", "\\N", "#NV", "#¡DIV/0!", "#REF!", "Inf", "-inf", "Hemolyzed", "QNS", "NASK"])
def test_a_gap_among_numbers_is_missing(gap):
    assert read_column(replaced(map(str, VALUES), [gap]))[0] == replaced(VALUES, [None])


@pytest.mark.parametrize("flags", [[" H", " L"], ["H"], ["*"], [" ↑", " ↓"], [" (H)", " HH"]])
def test_a_flagged_result_keeps_its_number(flags):
    cells = [f"{value}{flag}" for value, flag in zip(VALUES, replaced([""] * ROWS, flags), strict=True)]
    assert read_column(cells) == (VALUES, ["flags-dropped"])


def test_litres_are_no_flag():
    assert read(cohort(x=[f"{value} L" for value in VALUES]))[1]["columns"][-1]["unit"] == "L"


def test_digits_of_full_width_are_numbers():
    wide = "\N{FULLWIDTH DIGIT FOUR}\N{FULLWIDTH DIGIT TWO}"
    assert read_column(replaced(map(str, VALUES), [wide]))[0] == replaced(VALUES, [42])


@pytest.mark.parametrize(
    "words", ["tak nie nieznany", "ja nej okänd", "да нет неизвестно", "是 否 未知", "Oui Non NSP", "Yes No NI"]
)
def test_unknown_beside_yes_and_no_is_missing(words):
    yes, no, unknown = words.split()
    assert read_column([yes, no, no, unknown] * 10)[0] == [yes, no, no, None] * 10


def test_a_third_answer_in_another_language_is_not_pooled_with_no():
    with pytest.raises(InputError, match="Beside yes and no"):
        mine(cohort(chd=["tak", "nie", "nie", "być może"] * 100), outcome={"column": "chd", "value": "tak"})


def test_labels_and_cells_share_their_words_for_unknown():
    for label in ("Unknown or not stated", "System missing", "N/A", "Don't know/refused", "Okänd", "Missing (lost)"):
        assert label_says_unknown(label)
    for label in ("Unknown cause", "No", "Missing teeth", "Other/unknown"):
        assert not label_says_unknown(label)


@pytest.mark.parametrize("name", ["nom", "achternaam", "姓名", "Фамилия", "Bemerkung"])
def test_names_and_remarks_in_other_languages_are_not_listed(name):
    profile = read(cohort(12, **{name: ["van Abel", "de Roth", "le Kunz"] * 4}))[1]["columns"][-1]
    assert profile["role"] != "predictor"
    assert profile["levels"] is None


def test_an_age_in_days_is_no_date():
    days = [16_000 + 90 * value for value in VALUES]
    assert read(cohort(alter_tage=days))[1]["columns"][-1]["role"] == "predictor"


def test_a_column_as_wide_as_floats_go_has_cuts():
    cuts = single_cuts(np.linspace(-1, 1, 100) * 1.7e308)
    assert len(cuts) == 9
    assert np.isfinite(cuts).all()


def test_a_table_of_points_starts_its_scale_at_a_limit_itself():
    random = np.random.default_rng(0)
    troponin = random.integers(0, 100, 2000)
    events = random.random(2000) < troponin / 100
    cells = [str(value) if value >= 10 else "<10" for value in troponin]
    ruleset = mine(cohort(2000, troponin=cells, chd=events.astype(int)), classifier="additive")
    assert " above 10, up to " in str(ruleset.summary)


def test_as_a_level_a_limit_is_written_as_in_the_file():
    frame = cohort(crp=["<5", "<5", "6", "7"] * 100)
    by_level = mine(frame, by="crp").to_records()[0]["strata"]["items"]
    assert [stratum["value"] for stratum in by_level] == ["<5", 6, 7]
    events = frame.with_columns(chd=frame["chd"] | (frame["crp"] == "<5").cast(int))
    assert any(rule["text"].startswith("crp = <5") for rule in mine(events, categorical=["crp"]).to_records())


@pytest.mark.parametrize("form", ["{}. {}", "{}, {}", "{} - {}", "[{}] {}", "{}={}", "{1} ({0})"])
def test_an_answer_with_its_code_is_still_that_answer(form):
    yes, no = form.format(1, "Yes"), form.format(0, "No")
    outcome = {"column": "chd", "value": yes}
    for word in ("Unknown", "Refused", "Lost to follow-up"):
        ruleset = mine(cohort(chd=[yes, no, no, form.format(-8, word)] * 100), outcome=outcome)
        assert ruleset.summary["cohort"]["left_out"]["no_outcome"] == 100
    with pytest.raises(InputError, match="Beside yes and no"):
        mine(cohort(chd=[yes, no, no, form.format(2, "Possible")] * 100), outcome=outcome)
