import polars as pl

from tests.support import condition, recount

CHD = {"outcome": {"column": "chd", "value": 1}}


def test_why_a_rule_is_not_on_the_shortlist(local, cohort):
    dataset = local.upload(cohort)
    ruleset = local.mine(dataset, outcome=CHD["outcome"], exclude=["bmi"])
    smoker, family = condition("smoker", "=", 1), condition("family_history", "=", 1)
    finding = "smoker = 1 and family_history = 1 => chd = 1"
    rare = [condition("age", "<", 45), condition("sbp", ">=", 160)]
    cases = [
        ([family, smoker], "shortlisted", None, None),
        ([smoker], "widens", "shortlist", finding),
        ([smoker, family, condition("treated_bp", "=", 0)], "not-productive", "productive", finding),
        ([condition("smoker", "=", 0)], "not-significant", "significant", ...),
        ([condition("age", ">=", 57)], "other-cut", "tested", ...),
        ([condition("bmi", ">=", 30)], "column-not-mined", "tested", ...),
        (rare, "too-few-patients", "tested", ...),
        ([smoker, family, *rare], "too-long", "tested", ...),
    ]
    for antecedent, code, fell_at, standing in cases:
        answer = local.post(f"/v1/rulesets/{ruleset['id']}/explanations", {"antecedent": antecedent})
        assert (answer["code"], answer["fell_at"]) == (code, fell_at), answer["reason"]
        assert answer["rule"]["counts"] == recount(cohort, answer["rule"])
        assert standing is ... or (answer["represented_by"] or {}).get("text") == standing
    local.call("DELETE", f"/v1/datasets/{dataset['id']}")
    local.post(f"/v1/rulesets/{ruleset['id']}/explanations", {"antecedent": [smoker]}, 409)


def test_a_rule_on_a_leak_is_set_aside_and_counted_among_its_known_patients(local, cohort):
    days = pl.Series([None if row % 10 == 0 else 1 + row * 37 % 900 for row in range(len(cohort))])
    frame = cohort.with_columns(followup_days=days)
    ruleset = local.mine(frame, **CHD, max_conditions=1)
    asked = {"antecedent": [condition("followup_days", "<", 100)]}
    answer = local.post(f"/v1/rulesets/{ruleset['id']}/explanations", asked)
    assert (answer["code"], answer["fell_at"], answer["represented_by"]) == ("set-aside", "tested", None)
    assert ruleset["set_aside"][0]["reason"] in answer["reason"]
    assert '"include": ["*", "followup_days"]' in answer["reason"]
    assert answer["rule"]["counts"] == recount(frame.drop_nulls("followup_days"), answer["rule"])
    assert answer["rule"]["unknown"]["patients"] == days.null_count()

    brought_back = local.mine(frame, **CHD, max_conditions=1, include=["*", "followup_days"])
    assert local.post(f"/v1/rulesets/{brought_back['id']}/explanations", asked)["code"] == "other-cut"
