"""Matching records against rules, and publishing rules for a population."""

import html

import polars as pl
import pytest

from cardiorules.predict.matching.truth import NO, UNKNOWN, YES, truth_of
from cardiorules.rules.conditions import Condition
from tests.support import condition, expression

CHD = {"outcome": {"column": "chd", "value": 1}}
CARDIAC = {"description": "Patients after an infarction", "conditions": [condition("mi", "=", True)]}
EVERYONE = {"description": "Everyone", "conditions": []}


def match(api, ruleset, *records, status=200, key=None, **options):
    """The answers for the records, or the problem if the request is refused."""
    answer = api.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": records, **options}, status, key=key)
    return answer.get("items", answer)


def antecedent_texts(rules):
    """The text of each rule, up to its arrow."""
    return {rule["text"].split(" => ")[0] for rule in rules}


def given(api, frame, *antecedents, **spec):
    """A rule set of just these antecedents, each predicting CHD."""
    rules = [{"antecedent": list(antecedent)} for antecedent in antecedents]
    return api.mine(frame, algorithm="given", rules=rules, review=False, **CHD, **spec)


def test_matching_selects_the_rows_that_mining_counted(local, cohort):
    ruleset = local.mine(cohort, max_conditions=2, **CHD)
    frame = cohort.head(150)
    answers = match(local, ruleset, *frame.to_dicts(), stage="productive", limit=1000)
    matched_ids = [{rule["id"] for rule in answer["matched"]} for answer in answers]
    for rule in local.rules(ruleset, stage="productive"):
        matched = [rule["id"] in ids for ids in matched_ids]
        assert matched == frame.select(expression(rule["antecedent"])).to_series().to_list()

    default_answers = match(local, ruleset, *frame.to_dicts())
    assert {rule["stage"] for answer in default_answers for rule in answer["matched"]} == {"shortlist"}

    limited = match(local, ruleset, frame.row(0, named=True), stage="tested", limit=3)[0]
    assert len(limited["matched"]) == 3 < limited["totals"]["matched"]


def test_what_is_not_known_is_never_no(local, cohort):
    high = condition("sbp", ">=", 140)
    low = condition("sbp", "<", 140)
    old = condition("age", ">=", 55)
    ruleset = given(
        local, cohort, [high], [low], [old, high], [condition("sex", "!=", "male")], [condition("smoker", "=", 0)]
    )
    records = [
        {"age": 60},
        {"age": 40, "sbp": None},
        {"age": 60, "sbp": 999, "sex": "X", "smoker": 7},
        {"age": "old", "sbp": 150},
    ]
    missing, young, odd, wordy = match(local, ruleset, *records, stage="tested")
    assert (missing["matched"], len(missing["undecided"])) == ([], 5)
    assert {tuple(rule["missing"]) for rule in missing["undecided"]} == {("sbp",), ("sex",), ("smoker",)}
    assert antecedent_texts(missing["undecided"]) - antecedent_texts(young["undecided"]) == {"age >= 55 and sbp >= 140"}
    assert odd["undecided"] == missing["undecided"]
    assert odd["unusable"] == {"sbp": "impossible value", "sex": "unseen category", "smoker": "unseen category"}
    assert (antecedent_texts(wordy["matched"]), wordy["unusable"]) == ({"sbp >= 140"}, {"age": "not a number"})
    assert "Did you mean 'sbp'" in match(local, ruleset, {"sbpp": 1}, status=422)["detail"]


@pytest.mark.parametrize(
    ("op", "value", "expected"),
    [("=", "Aa", [YES, NO, NO]), ("!=", "Aa", [NO, YES, YES]), ("in", ("Aa", "b"), [YES, NO, YES])],
)
def test_levels_that_differ_only_in_case_stay_apart_whatever_is_sent_with_them(op, value, expected):
    conditions = [Condition("genotype", op, value)]
    records = [{"genotype": "Aa"}, {"genotype": "aa"}, {"genotype": "b"}, {}]
    together = truth_of(conditions, records)[0].tolist()
    alone = [truth_of(conditions, [record]).item() for record in records]
    assert together == alone == [*expected, UNKNOWN]


def test_linked_rows_match_in_any_spelling():
    has_infarction = Condition("dx", "exists", (Condition("dx.code", "=", "I21"),))
    records = [{"dx": [{"dx.code": "I21"}, {}]}, {"dx": [{"dx.code": " i21"}]}, {"dx": []}, {"dx": [{}]}, {}]
    assert truth_of([has_infarction], records)[0].tolist() == [YES, YES, NO, UNKNOWN, UNKNOWN]


def test_values_are_converted_to_the_units_and_codings_that_were_mined(local, cohort):
    frame = cohort.with_columns(
        pl.col("sex").replace_strict({"male": 1, "female": 2}), CHOL=pl.col("total_cholesterol") / 38.67
    )
    rule = [condition("sex", "=", 2), condition("CHOL", ">=", 6.2)]
    ruleset = given(
        local, frame.drop("total_cholesterol"), rule, concepts={"sex": {"column": "sex", "male": 1, "female": 2}}
    )
    rest = {"age": 55, "sbp": 140, "hdl": 50, "smoker": False, "diabetes": 0, "treated_bp": "no"}
    same = [
        {"sex": 2, "chol": 6.2},
        {"sex": "female", "CHOL": {"value": 6.2, "unit": "mmol/L"}},
        {"sex": "2", "total_cholesterol": {"value": 6.2 * 38.67, "unit": "mg/dL"}},
    ]
    answers = match(
        local,
        ruleset,
        *(record | rest for record in same),
        {"sex": "male", "CHOL": 7},
        {"sex": 2, "CHOL": 240},
        stage="tested",
    )
    assert [len(answer["matched"]) for answer in answers] == [1, 1, 1, 0, 0]
    risks = [answer["framingham"]["risk"] for answer in answers[:3]]
    assert risks[0] is not None
    assert risks == pytest.approx([risks[0]] * 3)
    assert answers[4]["unusable"] == {"CHOL": "impossible value"}
    match(local, ruleset, {"total_cholesterol": 240}, status=422)
    match(local, ruleset, {"CHOL": 4, "total_cholesterol": {"value": 240, "unit": "mg/dL"}}, status=422)


def test_a_tree_predicts_as_it_did_when_it_was_grown(local, cohort):
    ruleset = local.mine(cohort, algorithm="c45", outcome={"column": "chd"}, holdout=0)
    answers = match(local, ruleset, *cohort.drop("chd").to_dicts(), {})
    right = sum(answer["prediction"]["class"] == truth for answer, truth in zip(answers, cohort["chd"], strict=False))
    assert right / len(cohort) == local.get(f"/v1/rulesets/{ruleset['id']}/tree")["correctly_classified"]["train"]
    assert answers[-1]["prediction"]["score"] == pytest.approx(1 - cohort["chd"].mean())
    assert answers[-1]["prediction"]["missing"]


@pytest.mark.parametrize("algorithm", ["apriori", "c45"])
def test_points_predict_as_they_did_when_they_were_fitted(local, cohort, algorithm):
    ruleset = local.mine(cohort, algorithm=algorithm, classifier="additive", holdout=0, **CHD)
    *answers, empty = match(local, ruleset, *cohort.drop("chd").to_dicts(), {}, limit=1)
    right = sum(answer["prediction"]["class"] == truth for answer, truth in zip(answers, cohort["chd"], strict=True))
    assert right / len(cohort) == ruleset["classifier"]["correctly_classified"]["train"]
    (table,) = ruleset["classifier"]["points"]
    assert empty["prediction"]["points"]["total"] == sum(term["if_unknown"] for term in table["terms"])
    assert "age" in empty["prediction"]["missing"]
    assert match(local, ruleset, cohort.drop("chd").row(0, named=True), limit=1) == answers[:1]


def test_the_report_shows_the_table_of_points_with_names_as_text(local, cohort):
    ruleset = local.mine(cohort.rename({"age": "<b>years"}), classifier="additive", max_conditions=1, **CHD)
    page = local.get(f"/v1/rulesets/{ruleset['id']}/report").decode()
    (table,) = ruleset["classifier"]["points"]
    (term,) = [term for term in table["terms"] if term["scale"] and "years" in term["text"]]
    cells = f'<td data-heading="Points">{term["points"]}</td><td data-heading="If unknown">{term["if_unknown"]}</td>'
    assert f"{html.escape(term['text'])}</th>{cells}" in page
    assert "<b>years" not in page


def publish(api, ruleset, population=EVERYONE, status=200, name="chd", **fields):
    """Publish the rule set, and return the publication or the problem."""
    body = {"ruleset_id": ruleset["id"], "population": population, **fields}
    return api.call("PUT", f"/v1/publications/{name}", body, status)


def test_a_publication_keeps_its_history_and_rolls_back(api, cohort):
    first, second, third = (api.mine(cohort.head(300), max_conditions=1, **CHD) for _ in range(3))
    for ruleset in (first, second, third):
        publish(api, ruleset)
    assert api.post("/v1/publications/chd/rollback", {})["ruleset_id"] == second["id"]
    current = api.post("/v1/publications/chd/rollback", {})
    assert current["ruleset_id"] == first["id"]
    assert current["version"] == 5
    assert current["restores"] == 1
    assert current["outcome"] == "chd = 1"
    assert [version["version"] for version in current["history"]] == [5, 4, 3, 2, 1]
    assert current["published_by"].startswith("admin of default")
    api.post("/v1/publications/chd/rollback", {}, 422)
    assert api.get("/v1/publications")["total"] == 1
    api.call("DELETE", f"/v1/rulesets/{third['id']}", status=409)
    api.call("DELETE", "/v1/publications/chd")
    api.call("DELETE", f"/v1/rulesets/{third['id']}", status=204)
    assert publish(api, first)["version"] == 6


@pytest.mark.parametrize(
    "wrong",
    [
        condition("ldl", ">", 3),
        condition("sex", "=", 1),
        condition("smoker", ">", 0),
        condition("shoe", "=", 1),
        condition("age", "in", 5),
    ],
)
def test_a_population_that_cannot_be_judged_is_refused(local, cohort, wrong):
    ruleset = local.mine(cohort.head(300), max_conditions=1, **CHD)
    problem = publish(local, ruleset, EVERYONE | {"conditions": [wrong]}, 422)
    assert problem["errors"][0]["field"].startswith("population.conditions.0")


def test_an_ehr_reaches_only_what_is_published_and_only_for_its_population(api, cohort):
    ruleset = api.mine(cohort, max_conditions=2, **CHD)
    ehr = api.new_key("ehr")
    patient = {"smoker": True, "family_history": 1}
    match(api, ruleset, patient, key=ehr, status=404)
    api.get(f"/v1/rulesets/{ruleset['id']}/rules", 404, key=ehr)
    assert "family_history" in publish(api, ruleset, CARDIAC)["warnings"][0]["message"]
    records = [patient | {"mi": True}, patient | {"mi": False}, patient]
    answers = match(api, ruleset, *records, key=ehr)
    assert [(answer["eligible"], bool(answer["matched"] + answer["undecided"])) for answer in answers] == [
        (True, True),
        (False, False),
        (None, False),
    ]
    assert api.post("/v1/publications/chd/matches", {"records": records})["items"] == answers
    assert answers[0]["framingham"]["reasons"][0]["code"] == "established-disease"
