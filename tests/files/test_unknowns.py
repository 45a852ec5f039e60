"""Codes and words for unknown, and the spellings of one answer."""

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError
from tests.files.cohorts import ROWS, cohort, counts, mine, read, read_column, replaced
from tests.support import condition

RANDOM = np.random.default_rng(1)
PULSE = RANDOM.integers(50, 100, ROWS).tolist()
FLAG = RANDOM.integers(0, 2, ROWS).tolist()
ENZYME = RANDOM.lognormal(5.5, 1.1, ROWS).astype(int).tolist()


@pytest.mark.parametrize(
    ("values", "codes", "every"),
    [
        (PULSE, [999], 8),
        (PULSE, [999], ROWS),
        (PULSE, [888, 999], 8),
        (PULSE, [997, 998, 999], 8),
        (PULSE, [-99], 8),
        (PULSE, [-1], 8),
        (PULSE, [-9, 999], 8),
        (FLAG, [9], 8),
        (FLAG, [9], ROWS),
        (FLAG, [8, 9], 8),
        (FLAG, [-9], 8),
        (FLAG, [77, 99], 8),
        (RANDOM.integers(1, 3, ROWS).tolist(), [7, 9], 8),
        (RANDOM.integers(1, 5, ROWS).tolist(), [9], 8),
        (RANDOM.integers(15, 76, ROWS).tolist(), [99], 8),
        (RANDOM.choice([0, 0, 0, 0, 2, 3, 5, 8, 10, 12, 15, 20, 30, 40], ROWS).tolist(), [-1], 8),
        (RANDOM.normal(1.1, 0.3, ROWS).round(2).tolist(), [9999.0], 8),
        (RANDOM.normal(27, 4, ROWS).round(1).tolist(), [99.9], 30),
        (RANDOM.normal(0, 6, ROWS).round(1).tolist(), [-999.0], 8),
        (RANDOM.integers(5, 400, ROWS).tolist(), [999], 8),
        (ENZYME, [999], 8),
    ],
)
def test_a_code_for_unknown_is_missing_unless_it_is_called_real(values, codes, every):
    coded = replaced(values, codes, every)
    assert read_column(coded) == (replaced(values, [None], every), ["unknown-codes"])
    assert read_column(coded, not_missing=list(map(str, codes))) == (coded, [])


@pytest.mark.parametrize(
    "values",
    [
        PULSE,
        RANDOM.choice([92, 95, 96, 97, 98, 99, 99, 99], ROWS).tolist(),
        RANDOM.choice([0, 25, 50, 75, 90, 99], ROWS).tolist(),
        RANDOM.integers(0, 10, ROWS).tolist(),
        RANDOM.choice([1, 2, 3, 4, 5, 6, 9], ROWS).tolist(),
        RANDOM.choice([3, 6, 7], ROWS).tolist(),
        RANDOM.choice([0, 3, 6, 9], ROWS).tolist(),
        RANDOM.integers(-1, 2, ROWS).tolist(),
        RANDOM.choice([-1, 1], ROWS).tolist(),
        RANDOM.integers(-9, 10, ROWS).tolist(),
        [9, *RANDOM.poisson(1.2, ROWS).clip(0, 5).tolist()],
        [99, *RANDOM.normal(68, 10, ROWS).astype(int).clip(30, 92).tolist()],
        [999, *(value for value in ENZYME if value < 800)],
        [999, *ENZYME],
    ],
)
def test_a_true_value_that_looks_like_a_code_stays(values):
    assert read_column(values) == (values, [])


def test_a_coded_cholesterol_is_scored_as_a_blank_one():
    cholesterol = RANDOM.integers(150, 320, ROWS).tolist()
    rest = {"hdl": RANDOM.integers(30, 80, ROWS), "diabetes": FLAG, "bpmeds": FLAG[::-1]}
    coded, blank = (mine(cohort(totchol=replaced(cholesterol, [gap]), **rest)) for gap in (999, None))
    assert coded.summary["framingham"] == blank.summary["framingham"]
    assert coded.summary["framingham"]["model"]
    assert counts(coded) == counts(blank)


def yes_or_no(frame):
    return ["Yes" if event else "No" for event in frame["chd"]]


@pytest.mark.parametrize("outcome", [{"value": "Yes"}, {"op": "=", "value": "Yes"}, {"op": "!=", "value": "No"}, {}])
def test_an_unknown_outcome_is_left_out(outcome):
    words = ["Unknown", "UNK.", "n/a", "Not known", "Lost to follow-up", "LTFU", "withdrew", "Refused", "9", "-99", "-"]
    job = {"outcome": {"column": "chd", **outcome}}
    unknown, blank = (mine(cohort(chd=replaced(yes_or_no(cohort()), gaps)), **job) for gaps in (words, [None]))
    assert unknown.summary["cohort"]["left_out"]["no_outcome"] == ROWS // 8
    assert counts(unknown) == counts(blank)


def test_a_nine_in_an_outcome_of_0_and_1_is_left_out_but_not_among_many_classes():
    assert mine(cohort(chd=replaced(cohort()["chd"], [9]))).summary["cohort"]["mined"] == 350
    assert mine(cohort(chd=RANDOM.integers(0, 10, ROWS))).summary["cohort"]["mined"] == ROWS


def test_an_unknown_cause_is_a_class_and_so_is_a_loss_that_the_job_names():
    frame = cohort(chd=RANDOM.choice(["cardiac", "cancer", "unknown cause", "Lost to follow-up"], ROWS))
    lost = (frame["chd"] == "Lost to follow-up").sum()
    cardiac = mine(frame, outcome={"column": "chd", "value": "cardiac"}).summary
    assert (cardiac["cohort"]["mined"], cardiac["outcome"]["pooled"]) == (ROWS - lost, ["cancer", "unknown cause"])
    assert mine(frame, outcome={"column": "chd", "value": "lost to follow-up"}).summary["cohort"]["mined"] == ROWS


def test_with_a_time_a_loss_is_censored():
    frame = cohort(chd=replaced(yes_or_no(cohort()), ["lost to follow-up"]), days=RANDOM.integers(1, 900, ROWS))
    summary = mine(frame, outcome={"column": "chd", "value": "Yes", "time": "days"}).summary
    assert summary["outcome"]["follow_up"]["censored"] == (frame["chd"] != "Yes").sum()


@pytest.mark.parametrize(("answers", "third", "event"), [(yes_or_no(cohort()), "Possible", "Yes"), (FLAG, -1, 1)])
def test_a_third_answer_is_pooled_with_no_only_on_request(answers, third, event):
    frame = cohort(chd=replaced(answers, [third]))
    with pytest.raises(InputError, match=f"{third!r}, which would count as no event"):
        mine(frame, outcome={"column": "chd", "value": event})
    assert mine(frame, outcome=condition("chd", "in", [event])).summary["cohort"]["mined"] == ROWS
    for way_out in ({"read": {"missing": third}}, {"where": [condition("chd", "!=", third)]}):
        assert mine(frame, outcome={"column": "chd", "value": event}, **way_out).summary["cohort"]["mined"] == 350


def test_an_unknown_predictor_is_not_compared_as_a_no():
    answers = yes_or_no(cohort(seed=5))
    unknown, blank = (mine(cohort(statin=replaced(answers, [gap]))) for gap in ("Don't know", None))
    assert counts(unknown) == counts(blank)
    assert read_column(replaced(answers, ["Unknown"]), not_missing=["unknown"])[0][0] == "Unknown"


def test_words_that_are_unknown_only_in_some_company():
    assert read_column(replaced(list(map(str, PULSE)), ["not done", "ND", "unknown"]))[0] == replaced(PULSE, [None])
    assert read_column(["Y", "N", "U"] * 10)[0] == ["Y", "N", None] * 10
    letter_codes = [list("bnuwy"), list("afnpy"), list("fny"), list("fn")]
    for levels in (["PCI", "CABG", "not done", "refused"], ["known", "unknown"], ["+", "-"], *letter_codes):
        assert read_column(levels * 10) == (levels * 10, [])


@pytest.mark.parametrize(
    ("spellings", "merged"),
    [
        (["Yes", "Yes", "Y", "No", "No", "n"], ["Yes", "Yes", "Yes", "No", "No", "No"]),
        (["yes", "yes", "1", "TRUE", "no", "0"], ["yes", "yes", "yes", "yes", "no", "no"]),
        (["1", "1", "0", "0", "yes", "N"], [1, 1, 0, 0, 1, 0]),
        (["Male", "Male", "m", "F", "F", "female"], ["Male", "Male", "Male", "F", "F", "F"]),
        (["pos", "pos", "Positive", "neg", "neg", "-ve"], ["pos", "pos", "pos", "neg", "neg", "neg"]),
        (["Yes", "Yes", "Y", "No", "Former", "T"], ["Yes", "Yes", "Yes", "No", "Former", "T"]),
        (["Dead", "Dead", "died", "Alive", "Transplant"], ["Dead", "Dead", "Dead", "Alive", "Transplant"]),
        (["N", "S", "E", "W", "No", "F"], ["N", "S", "E", "W", "No", "F"]),
    ],
)
def test_the_spellings_of_one_answer_are_one_level(spellings, merged):
    assert read_column(spellings * 10)[0] == merged * 10


def test_any_spelling_names_the_event_and_a_frame_of_categories_is_read_alike():
    answers = yes_or_no(cohort())
    mixed = [answer[0] if row % 3 == 0 else answer for row, answer in enumerate(answers)]
    frame = cohort(chd=mixed)
    clean = counts(mine(cohort(chd=answers), outcome={"column": "chd", "value": "Yes"}))
    assert counts(mine(frame, outcome={"column": "chd", "value": "Y"})) == clean
    declared = frame.with_columns(pl.col("chd").cast(pl.Enum(["N", "No", "Y", "Yes"])))
    assert counts(mine(declared, outcome={"column": "chd", "value": "Yes"})) == clean
    assert read(frame, case_sensitive=True)[0]["chd"].n_unique() == 4
