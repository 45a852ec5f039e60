from itertools import combinations

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError, mine
from tests.support import THESIS_APRIORI, condition, needs_material
from tests.workloads import groceries

SHOP = b"bread,jelly,butter\nbread, butter\nbread,milk,butter\nbeer,Bread\nbeer,milk,\n"
CODES = {"I21": "heart", "I25": "heart", "heart": "disease", "E11": "disease"}


def rules_of(baskets, **options):
    found = mine(pl.DataFrame({"items": baskets}), {"algorithm": "apriori", "review": False} | options)
    sides = ("antecedent", "consequent")
    return found, {
        tuple(frozenset(c["value"] for c in r[side]) for side in sides): r["counts"] for r in found.to_records()
    }


def random_baskets(seed, items):
    random = np.random.default_rng(seed)
    shares = random.uniform(0.1, 0.7, len(items))
    return [
        [item for item, share in zip(items, shares, strict=True) if random.random() < share]
        for _ in range(random.integers(20, 300))
    ]


def brute_force(baskets, floor, confidence, longest, widest, may_join=lambda _: True):
    items = sorted({item for basket in baskets for item in basket})
    sets = [
        frozenset(one) for size in range(1, longest + widest + 1) for one in combinations(items, size) if may_join(one)
    ]
    count = {one: sum(one <= set(basket) for basket in baskets) for one in sets}
    frequent, rules = {one: n for one, n in count.items() if n >= floor}, {}
    for whole, n11 in frequent.items():
        for right in (frozenset(one) for size in range(1, widest + 1) for one in combinations(whole, size)):
            if 0 < len(left := whole - right) <= longest and n11 / count[left] >= confidence:
                cells = n11, count[left] - n11, count[right] - n11, len(baskets) - count[left] - count[right] + n11
                rules[left, right] = dict(zip(["n11", "n10", "n01", "n00"], cells, strict=True))
    return frequent, rules


def test_the_worked_example_through_the_service(local):
    dataset = local.upload(SHOP, format="baskets")
    assert (dataset["rows"], dataset["columns"][0]["type"], dataset["columns"][0]["distinct"]) == (5, "items", 5)
    ruleset = local.mine(dataset, min_support=0.3)
    (rule,) = [rule for rule in local.rules(ruleset, column="bread") if rule["text"] == "bread => butter"]
    assert (rule["measures"]["support"], rule["measures"]["confidence"]) == (0.6, 0.75)
    maximal = local.get(f"/v1/rulesets/{ruleset['id']}/itemsets", kind="maximal")["items"]
    assert (maximal[0]["text"], maximal[0]["count"]) == ("bread and butter", 3)
    records = [{"items": ["BREAD"]}, {"items": []}, {}]
    answers = local.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": records, "stage": "tested"})["items"]
    assert [list(answer["totals"].values()) for answer in answers] == [[1, 0], [0, 0], [0, 2]]


def test_a_long_table_becomes_baskets_that_can_predict_an_outcome(local):
    rows = [
        f"{patient},{code},{patient % 2}"
        for patient in range(60)
        for code in ("007", "410" if patient % 2 else "250", "007")
    ]
    dataset = local.upload("\n".join(["patient,code,died", *rows]).encode(), basket="patient", item="code")
    assert [(column["name"], column["type"]) for column in dataset["columns"]] == [
        ("patient", "numeric"),
        ("died", "numeric"),
        ("code", "items"),
    ]
    # The code restates the outcome, so it is mined only when it is named.
    ruleset = local.mine(dataset, outcome={"column": "died", "value": 1}, include=["*", "code=410"])
    assert local.rules(ruleset)[0]["text"] == "410 => died = 1"
    assert local.submit(dataset, 422, algorithm="c45", outcome={"column": "died"})["errors"][0]["field"] == "exclude"


@needs_material
def test_groceries_agree_with_arules_and_pyfim():
    found = mine(*groceries())
    frame = found.to_frame([])
    assert np.bincount(frame["conditions"])[1:].tolist() == [768, 22681, 55303, 27954, 4680, 266]
    assert (frame["n11"].sum(), len(found.itemsets.to_frame())) == (958_442, 49_580)


@pytest.mark.parametrize("seed", range(12))
def test_rules_and_item_sets_agree_with_brute_force(seed):
    baskets, floor, confidence = random_baskets(seed, "abcdefg"), 2 + seed, seed % 4 / 5
    longest, widest = 1 + seed % 5, 1 + seed % 3
    found, rules = rules_of(
        baskets, min_patients=floor, min_confidence=confidence, max_conditions=longest, max_consequents=widest
    )
    frequent, expected = brute_force(baskets, floor, confidence, longest, widest)
    assert rules == expected
    kinds = {
        "frequent": set(frequent),
        "closed": {
            one for one, n in frequent.items() if not any(one < other and n == m for other, m in frequent.items())
        },
        "maximal": {one for one in frequent if not any(one < other for other in frequent)},
    }
    for kind, sets in kinds.items():
        assert {frozenset(text.split(" and ")) for text in found.itemsets.to_frame(kind)["text"]} == sets


@pytest.mark.parametrize("seed", range(4))
def test_a_row_holds_its_ancestors_and_no_rule_holds_both(seed):
    def above(item):
        return {CODES[item], *above(CODES[item])} if item in CODES else set()

    baskets = random_baskets(seed, ["I21", "I25", "E11", "Z00", "heart"])
    widened = [{*basket}.union(*map(above, basket)) for basket in baskets]
    expected = brute_force(widened, 3, 0, 3, 1, lambda items: not any(above(item) & set(items) for item in items))[1]
    assert rules_of(baskets, hierarchy=CODES, min_patients=3, max_conditions=3)[1] == expected
    with pytest.raises(InputError, match="its own ancestor"):
        rules_of(baskets, hierarchy=CODES | {"disease": "I21"})


def test_constraints_and_thresholds_select_from_all_rules():
    baskets = random_baskets(1, "abcdef")
    constraints = {"antecedent": {"must": ["a"], "never": ["b"]}, "consequent": {"only": ["b", "c"]}}
    kept = rules_of(baskets, min_patients=2, constraints=constraints, thresholds={"min_lift": 1})[1]
    assert kept
    assert kept == {
        (left, right): t
        for (left, right), t in rules_of(baskets, min_patients=2)[1].items()
        if "a" in left and "b" not in left and right <= {"b", "c"} and t["n11"] * t["n00"] >= t["n10"] * t["n01"]
    }


def test_with_the_class_as_the_only_consequent_a_table_gives_the_class_rules():
    job = {"algorithm": "apriori", "min_support": 0.4}
    free = mine(THESIS_APRIORI, job | {"constraints": {"consequent": {"only": ["mi = y"]}}})
    assert sorted(free.rule_table.ids()) == sorted(
        mine(THESIS_APRIORI, job | {"outcome": {"column": "MI"}}).rule_table.ids()
    )


def test_ten_thousand_codes_with_defaults():
    random = np.random.default_rng(0)
    baskets = [
        [f"c{code}" for code in random.integers(0, 10_000, 8)] + ["x", "y"] * (row % 20 == 0) for row in range(20_000)
    ]
    found = mine(pl.DataFrame({"items": baskets}), {"algorithm": "apriori", "min_patients": 5})
    assert sorted(found.to_frame(details=True).filter(pl.col("stage") == "shortlist")["text"]) == ["x => y", "y => x"]


def test_rules_with_any_consequent_can_be_tested_again(local):
    sent = [
        {"antecedent": [condition("SEX", "=", "M")], "consequent": [condition(name, "=", "Y")]} for name in ("MI", "HT")
    ]
    ruleset = local.mine(THESIS_APRIORI, algorithm="given", rules=sent)
    assert {rule["text"]: rule["counts"]["n11"] for rule in local.rules(ruleset)} == {
        "SEX = M => MI = Y": 15,
        "SEX = M => HT = Y": 5,
    }
