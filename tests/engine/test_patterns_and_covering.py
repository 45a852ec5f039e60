from itertools import combinations

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError, mine
from tests.support import expression, needs_material, random_table
from tests.workloads import public_table

EMERGING = {"algorithm": "emerging", "outcome": {"column": "y"}}


@needs_material
def test_the_mushroom_example():
    spec = EMERGING | {"outcome": {"column": "class"}, "min_growth": 1.2, "max_conditions": 2, "review": False}
    rules = {rule["text"]: rule["measures"] for rule in mine(public_table("mushroom.csv"), spec).to_records()}
    odor, stalk = rules["odor = a => class = e"], rules["stalk-color-above-ring = w => class = e"]
    assert (odor["recall"], odor["growth_rate"]) == (pytest.approx(0.0951, abs=1e-4), None)
    assert (stalk["recall"], stalk["growth_rate"]) == pytest.approx((0.6540, 1.4959), abs=1e-4)
    assert "odor = a and stalk-color-above-ring = w => class = e" not in rules


@pytest.mark.parametrize("kind", ["emerging", "jumping", "strong"])
@pytest.mark.parametrize("seed", range(5))
def test_patterns_agree_with_their_definition(kind, seed):
    frame, shared, least = (
        random_table(seed, rows=150),
        {"min_patients": 3, "max_conditions": 3, "review": False, "missing": "absent"},
        1.5 + seed,
    )
    growth, support = {}, {}
    for text, n11, n10, n01, n00 in (
        mine(frame, EMERGING | shared | {"algorithm": "apriori"})
        .to_frame([], True)
        .select("text", "n11", "n10", "n01", "n00")
        .rows()
    ):
        items, label = text.split(" => ")
        key = frozenset(items.split(" and ")), label
        growth[key], support[key] = n11 * (n10 + n00) / (n10 * (n11 + n01)) if n10 else np.inf, n11 / (n11 + n01)
    expected = set()
    for (items, label), own in growth.items():
        parts = max(
            [
                1,
                *(
                    growth[frozenset(part), label]
                    for size in range(1, len(items))
                    for part in combinations(items, size)
                ),
            ]
        )
        strong = parts < least and support[items, label] >= 3 ** -len(items)
        if own >= least and own > parts and {"emerging": True, "jumping": own == np.inf, "strong": strong}[kind]:
            expected.add((items, label))
    found = mine(frame, EMERGING | shared | {"patterns": kind, "min_growth": least, "item_alpha": 1, "support_base": 3})
    texts = [text.split(" => ") for text in found.to_frame(details=True)["text"]]
    assert {(frozenset(items.split(" and ")), label) for items, label in texts} == expected


def test_items_unrelated_to_the_class_are_dropped():
    frame = pl.DataFrame({"a": [0, 0, 1, 1] * 50, "b": [0, 1] * 100, "y": [0, 1, 1, 0] * 50})
    assert (len(mine(frame, EMERGING)), len(mine(frame, EMERGING | {"item_alpha": 1}))) == (0, 4)


@pytest.mark.parametrize(
    "options", [{}, {"patterns": "strong", "min_growth": 3}, {"holdout": 0.3, "min_patients": 5}, {"missing": "absent"}]
)
def test_an_extended_rule_set_equals_a_run_from_scratch(options):
    frame = pl.concat(
        [
            random_table(2, rows=500),
            random_table(2, rows=500)
            .drop("y")
            .select(pl.all().shift(1).fill_null(strategy="backward").name.prefix("x")),
        ],
        how="horizontal",
    )
    frame = frame.with_columns(
        late=pl.when(pl.int_range(500) % 7 == 0).then(pl.lit("k0")).when(pl.int_range(500) % 3 > 0).then("y")
    )
    first = mine(frame.drop("n1", "late", "c0"), EMERGING | options)
    second = mine(frame.drop("late"), {"algorithm": "emerging"}, extends=first)
    third = mine(frame, {"algorithm": "emerging"}, extends=second)
    afresh = mine(frame, first.summary["spec"])
    assert len(first) < len(second) < len(third)
    assert third.to_frame(["growth_rate_improvement"], True).equals(afresh.to_frame(["growth_rate_improvement"], True))
    assert third.summary["family_size"] == afresh.summary["family_size"]
    with pytest.raises(InputError, match="rows and columns, unchanged"):
        mine(frame.reverse(), EMERGING, extends=first)
    with pytest.raises(InputError, match="earlier job had"):
        mine(frame, EMERGING | {"min_patients": 7}, extends=first)


def test_extending_through_the_service(api, cohort):
    spec = {"algorithm": "emerging", "outcome": {"column": "chd", "value": 1}, "max_conditions": 2}
    earlier, wider = api.mine(cohort.drop("egfr", "smoker"), **spec), api.upload(cohort)
    extended = api.mine(wider, algorithm="emerging", extends=earlier["id"])
    assert api.rules(extended, limit=20) == api.rules(api.mine(wider, **spec), limit=20)
    assert extended["set_aside"] == earlier["set_aside"] != []
    api.submit(api.upload(cohort.head(500)), 422, algorithm="emerging", extends=earlier["id"])


def test_aq_covers_the_worked_example_with_two_rules():
    frame = pl.DataFrame(
        [list(row) for row in ["xrm+", "yrn+", "ysn+", "xsm-", "ztn-", "zrn-"]], schema=list("abcy"), orient="row"
    )
    rules = mine(frame, {"algorithm": "aq", "outcome": {"column": "y", "value": "+"}, "holdout": 0, "min_patients": 1})
    assert set(rules.to_frame(details=True)["text"]) in [
        {"a = y => y = +", f"{one} => y = +"} for one in ("a = x and b = r", "b = r and c = m")
    ]


def test_cn2_learns_a_list_in_which_order_matters():
    random = np.random.default_rng(0)
    a, b, noise = random.integers(0, 3, (3, 900))
    frame = pl.DataFrame(
        {"a": a, "b": b, "noise": noise, "y": np.where(a == 0, "first", np.where(b == 1, "second", "rest"))}
    )
    spec = {"algorithm": "cn2", "outcome": {"column": "y"}, "categorical": ["a", "b", "noise"], "holdout": 0}
    ordered, unordered = mine(frame, spec), mine(frame, spec | {"ordered": False})
    listed = sorted(ordered.to_records(), key=lambda rule: rule["list_position"])
    assert (listed[0]["text"], len(listed[1]["antecedent"])) == ("a = 0 => y = first", 1)
    assert listed[1]["measures"]["confidence"] < 1
    assert ordered.summary["classifier"]["correctly_classified"]["train"] == 1
    assert {rule["measures"]["confidence"] for rule in unordered.to_records()} == {1}
    assert frame.select(
        pl.any_horizontal(expression(rule["antecedent"]) for rule in unordered.to_records()).all()
    ).item()
