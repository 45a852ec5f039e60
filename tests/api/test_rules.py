import csv
import io
import sys

import polars as pl
import pytest
from sqlalchemy import select, update

from cardiorules import mine
from cardiorules.backend import schema
from cardiorules.results.ruleset import FORMAT_VERSION
from cardiorules.stats.measures import MEASURES
from tests.support import THESIS_APRIORI, condition, recount

CHD = {"outcome": {"column": "chd", "value": 1}, "max_conditions": 2}


def test_the_service_answers_as_the_library_does(api, cohort):
    ruleset, direct = api.mine(cohort, **CHD), mine(cohort, {"algorithm": "apriori", **CHD})
    pages, address = [], f"/v1/rulesets/{ruleset['id']}/rules?limit=300"
    while address:
        pages.append(api.get(address))
        address = pages[-1]["next"]
    assert len(pages) > 1
    assert [rule for page in pages for rule in page["items"]] == direct.to_records()
    assert pages[0]["total"] == ruleset["funnel"]["tested"] == ruleset["family_size"]
    assert pages[0]["items"][0]["measures"].keys() == {measure["name"] for measure in api.get("/v1/measures")["items"]}


def test_sorting_and_filters(local, cohort):
    ruleset = local.mine(cohort, **CHD)
    every, stages = local.rules(ruleset, limit=1000), ["shortlist", "productive", "significant", "tested"]

    def place(rule):
        within_stage = rule["finding"]["rank"] if rule["finding"] else rule["significance"]["log10_p"]
        return stages.index(rule["stage"]), within_stage

    assert every == sorted(every, key=place)
    for name in ("lift", "hyper_lift", "count"):
        ordered = sorted(every, key=lambda rule, name=name: -rule["measures"][name])
        assert local.rules(ruleset, sort=f"-{name}", limit=7, offset=30) == ordered[30:37]
    checks = {
        "stage=productive": lambda rule: rule["stage"] in stages[:2],
        "min_lift=1.5&max_sensitivity=0.2": lambda rule: (
            rule["measures"]["lift"] >= 1.5 and rule["measures"]["recall"] <= 0.2
        ),
        "column=AGE&column=sbp": lambda rule: {"age", "sbp"} <= {c["column"] for c in rule["antecedent"]},
        "min_mean_risk=0.3": lambda rule: rule["framingham"]["mean_risk"] >= 0.3,
        "kept_by_measure_tree=true": lambda rule: rule["kept_by_measure_tree"],
    }
    for query, check in checks.items():
        found = local.get(f"/v1/rulesets/{ruleset['id']}/rules?limit=1000&{query}")["items"]
        assert found == list(filter(check, every)), query
        assert 0 < len(found) < len(every), query
    front = local.rules(ruleset, pareto="confidence,recall", sort="recall")
    confidences = [rule["measures"]["confidence"] for rule in front]
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[0] == max(rule["measures"]["confidence"] for rule in every)


@pytest.mark.parametrize(
    "query", ["sort=lfit", "min_lfit=1", "limit=1001", "column=nothing", "pareto=lift", "min_lift=nan"]
)
def test_a_wrong_query_is_refused(local, query):
    ruleset = local.mine(THESIS_APRIORI, outcome={"column": "MI"}, min_support=0.4)
    problem = local.get(f"/v1/rulesets/{ruleset['id']}/rules?{query}", status=422)
    assert problem["errors"][0]["field"] == query.split("=")[0]


def test_infinity_is_null_in_json_and_still_sorts_first(local):
    ruleset = local.mine(THESIS_APRIORI, outcome={"column": "MI"}, min_patients=1)
    first = local.rules(ruleset, sort="-odds_ratio", limit=1)[0]
    assert (first["measures"]["odds_ratio"], first["non_finite"]["odds_ratio"]) == (None, "inf")
    assert {rule["non_finite"]["odds_ratio"] for rule in local.rules(ruleset, min_odds_ratio=1e300)} == {"inf"}


def test_exports_hold_every_rule_and_no_formula(local, cohort):
    frame = cohort.rename({"smoker": "=cmd|' /C calc'!A0", "chd": "@chd", "sbp": "-2+3"})
    ruleset = local.mine(frame, **CHD | {"outcome": {"column": "@chd"}})
    address = f"/v1/rulesets/{ruleset['id']}/rules"
    parquet, text = pl.read_parquet(local.get(address, format="parquet")), local.get(address, format="csv")
    assert len(parquet) == ruleset["funnel"]["tested"]
    assert MEASURES.keys() <= set(parquet.columns)
    assert pl.read_csv(text, infer_schema_length=None).select("id", "lift").equals(parquet.select("id", "lift"))
    for cell in {cell for row in csv.reader(io.StringIO(text.decode())) for cell in row}:
        assert not cell.startswith(("=", "+", "@", "-")) or -float("inf") < float(cell) <= 0
    assert len(pl.read_csv(local.get(address, format="csv", min_lift=99))) == 0


def test_csv_and_parquet_agree_in_every_cell(local, cohort):
    frame = cohort.head(300).rename({"smoker": 'smokes, "daily"'})
    address = f"/v1/rulesets/{local.mine(frame, **CHD)['id']}/rules"
    parquet = pl.read_parquet(local.get(address, format="parquet"))
    assert parquet.select("n11", "n10").is_duplicated().any()
    expected = parquet.with_columns(pl.selectors.float().clip(lower_bound=-sys.float_info.max))
    assert pl.read_csv(local.get(address, format="csv"), schema=parquet.schema).equals(expected)


@pytest.mark.parametrize("spec", [CHD, {"algorithm": "c45", "holdout": 0, "outcome": {"column": "chd"}}])
def test_scoring_a_mined_rule_gives_it_back(local, cohort, spec):
    dataset = local.upload(cohort)
    rules = local.rules(local.mine(dataset, **spec), limit=40)
    sent = [{"antecedent": rule["antecedent"][::-1], "consequent": rule["consequent"]} for rule in rules]
    scored = local.post("/v1/rule-scores", {"dataset_id": dataset["id"], "rules": sent})["items"]
    for mined, again in zip(rules, scored, strict=True):
        assert [again[key] for key in ("id", "text", "counts", "measures")] == [
            mined[key] for key in ("id", "text", "counts", "measures")
        ]
        assert again["framingham"]["mean_risk"] == pytest.approx(mined["framingham"]["mean_risk"])


def test_given_rules_take_every_operator(local, cohort):
    antecedents = [
        [condition("sex", "!=", "male"), condition("hdl", "<=", 45)],
        [condition("age", "in_range", [50, 60]), condition("smoker", "in", [1])],
        [condition("hdl", "!=", 50), condition("egfr", ">", 500)],
    ]
    sent = [{"antecedent": antecedent} for antecedent in antecedents]
    ruleset = local.mine(cohort, algorithm="given", outcome=CHD["outcome"], rules=sent)
    rules = local.rules(ruleset)
    assert len(rules) == ruleset["family_size"] == 3
    assert all(rule["counts"] == recount(cohort, rule) for rule in rules)
    assert "family-assumed" in [notice["code"] for notice in ruleset["warnings"]]
    assert (
        local.mine(
            cohort,
            algorithm="given",
            rules=[rule | {"consequent": rules[0]["consequent"]} for rule in sent],
            family_size=500,
        )["family_size"]
        == 500
    )


def test_counts_are_scored_with_their_correction_in_view(local):
    tables = [dict(zip(["n11", "n10", "n01", "n00"], cells, strict=True)) for cells in [(20, 20, 10, 50), (0, 0, 0, 0)]]
    answer = local.post("/v1/rule-scores", {"counts": tables, "family_size": 1000})
    tests = answer["items"][0]["significance"]
    assert (tests["p_value"], tests["p_adjusted"]) == pytest.approx((0.00043, 0.43), rel=0.01)
    assert (tests["significant"], answer["correction"], answer["family_size"], answer["warnings"]) == (
        False,
        "holm",
        1000,
        [],
    )
    assert answer["items"][1]["non_finite"]["support"] == "undefined"
    assert "assumed chosen before" in local.post("/v1/rule-scores", {"counts": tables})["warnings"][0]["message"]
    local.post("/v1/rule-scores", {"counts": [tables[0] | {"n11": -1}]}, 422)


def test_trees_come_as_json_text_and_graphviz(api, cohort):
    ruleset = api.mine(cohort, algorithm="c45", outcome={"column": "chd"}, prune=False)
    tree = api.get(f"/v1/rulesets/{ruleset['id']}/tree")

    def size(node):
        return 1 + sum(map(size, node["children"]))

    assert (
        size(tree["root"])
        == tree["nodes"]
        == api.get(f"/v1/rulesets/{ruleset['id']}/tree", format="text").count(b"\n") + 1
    )
    assert api.get(f"/v1/rulesets/{ruleset['id']}/tree", format="dot").startswith(b"digraph")
    assert 0.8 < tree["correctly_classified"]["holdout"] < tree["correctly_classified"]["train"] <= 1
    other = api.mine(cohort, **CHD)
    api.get(f"/v1/rulesets/{other['id']}/tree", status=404)
    assert api.get(f"/v1/rulesets/{other['id']}/measure-tree")["important_measures"] == other["important_measures"]


def test_a_rule_set_has_a_format_version_and_a_later_one_is_refused(local, cohort):
    ruleset = local.mine(cohort, outcome={"column": "chd"}, max_conditions=1)
    with local.store.database.begin() as connection:
        description = connection.scalar(select(schema.rulesets.c.description))
        assert description["format_version"] == FORMAT_VERSION
        later = description | {"format_version": FORMAT_VERSION + 1}
        connection.execute(update(schema.rulesets).values(description=later))
    assert "newer version" in local.get(f"/v1/rulesets/{ruleset['id']}/rules", 409)["detail"]
