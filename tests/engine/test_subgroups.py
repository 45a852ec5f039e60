import sqlite3

import numpy as np
import polars as pl
import pytest

from cardiorules import mine
from tests.support import needs_material, random_table
from tests.workloads import MATERIAL, binned_adult, public_table

SUBGROUPS = {"algorithm": "subgroups", "min_patients": 1, "review": False}
LINKS = [
    {"name": "dx", "key": "patient", "parent_key": "nr"},
    {"name": "site", "key": "site", "parent": "dx"},
    {"name": "rx", "key": "nr"},
]


def qualities(rules):
    return rules.to_frame()["quality"].sort(descending=True).to_list()


@needs_material
@pytest.mark.parametrize(("name", "depth"), [("adult", 3), ("adult", 4), ("mushroom", 3)])
def test_the_top_twenty_agree_with_pysubgroup(name, depth):
    frame, value = (binned_adult(), ">50K") if name == "adult" else (public_table("mushroom.csv"), "p")
    spec = SUBGROUPS | {
        "outcome": {"column": frame.columns[-1], "value": value},
        "include": "all",
        "missing": "absent",
        "max_conditions": depth,
    }
    theirs = pl.read_csv(MATERIAL / f"reference/pysubgroup-{name}-wracc-depth{depth}.csv")
    assert qualities(mine(frame, spec)) == pytest.approx(theirs["wracc"].to_list(), abs=1e-7)


@pytest.mark.parametrize("missing", ["keep", "absent"])
@pytest.mark.parametrize("seed", range(18))
def test_bounds_lose_nothing_that_a_full_search_finds(seed, missing):
    frame, top_k = random_table(seed, classes=2 + seed % 2), [1, 7, 50][seed % 3]
    quality, direction = ["wracc", "binomial"][seed % 2], ["up", "down", "both"][seed // 6]
    shared = {
        "outcome": {"column": "y", "value": "k1"},
        "max_conditions": 2 + seed % 4,
        "min_patients": 1 + seed,
        "missing": missing,
        "review": False,
    }
    every = mine(frame, shared | {"algorithm": "apriori"}).to_frame()
    covered_share = (every["n11"] + every["n10"]) / len(frame)
    signed = (covered_share ** (0.5 if quality == "binomial" else 1) * every["added_value"]).to_numpy()
    merits = {"up": signed, "down": -signed, "both": abs(signed)}[direction]
    ours = mine(frame, SUBGROUPS | shared | {"top_k": top_k, "quality": quality, "direction": direction})
    assert qualities(ours) == pytest.approx(sorted(merits[merits > 1e-12], reverse=True)[:top_k])
    assert ours.summary["family_size"] >= len(every) * (1 + (direction == "both"))


def hospital(seed):
    """Death follows code A made at a small site: the same diagnosis, not any A and any small site."""
    random = np.random.default_rng(seed)
    site = pl.DataFrame({"site": range(6), "size": ["small", "large"] * 3})
    dx = pl.DataFrame(
        {
            "patient": random.integers(0, 520, 900),
            "code": random.choice(list("ABC"), 900),
            "site": random.integers(0, 7, 900),
        }
    )
    rx = pl.DataFrame({"nr": random.integers(0, 500, 300), "dose": random.integers(1, 9, 300)})
    at_risk = dx.join(site, on="site").filter(code="A", size="small")["patient"]
    died = random.random(500) < np.where(np.isin(range(500), at_risk), 0.8, 0.1)
    return pl.DataFrame({"nr": range(500), "old": random.integers(0, 2, 500), "died": died.astype(int)}), {
        "dx": dx,
        "site": site,
        "rx": rx,
    }


def as_sql(condition):
    if condition["op"] != "exists":
        return f"{condition['column']} {condition['op']} {condition['value']!r}"
    source = {"dx": "dx LEFT JOIN site ON dx.site = site.site WHERE dx.patient = p.nr", "rx": "rx WHERE rx.nr = p.nr"}
    return f"EXISTS (SELECT 1 FROM {' AND '.join([source[condition['column']], *map(as_sql, condition['where'])])})"


@pytest.mark.parametrize("seed", range(3))
def test_linked_subgroups_agree_with_sql(seed):
    (patients, linked), database = hospital(seed), sqlite3.connect(":memory:")
    for name, frame in (linked | {"p": patients}).items():
        database.execute(f"CREATE TABLE {name} ({', '.join(frame.columns)})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * frame.width)})", frame.rows())
    spec = {
        "algorithm": "subgroups",
        "outcome": {"column": "died", "value": 1},
        "links": LINKS,
        "top_k": 200,
        "min_patients": 5,
    }
    rules = mine(patients, spec, linked=linked).to_records()
    assert [rule["text"] for rule in rules if rule["stage"] == "shortlist"] == [
        "some dx with (dx.code = A and site.size = small) => died = 1"
    ]
    assert {c["column"] for rule in rules for c in rule["antecedent"]} == {"old", "dx", "rx"}
    for rule in rules:
        assert sum(max(len(c.get("where", "")), 1) for c in rule["antecedent"]) <= 3
        query = f"SELECT SUM(died), SUM(1 - died) FROM p WHERE {' AND '.join(map(as_sql, rule['antecedent']))}"
        assert database.execute(query).fetchone() == (rule["counts"]["n11"], rule["counts"]["n10"])


def test_linked_datasets_through_the_service(api):
    patients, linked = hospital(0)
    links, dataset = (
        [link | {"dataset_id": api.upload(linked[link["name"]])["id"]} for link in LINKS],
        api.upload(patients),
    )
    spec = {"algorithm": "subgroups", "outcome": {"column": "died", "value": 1}, "links": links}
    ruleset = api.mine(dataset, **spec)
    rule = api.rules(ruleset)[0]
    sent = {
        "dataset_id": dataset["id"],
        "links": links,
        "rules": [{side: rule[side] for side in ("antecedent", "consequent")}],
    }
    assert api.post("/v1/rule-scores", sent)["items"][0]["counts"] == rule["counts"]
    records = [
        {"dx": [{"code": "a", "site.size": "small"}]},
        {"dx": [{"code": "A", "site.size": "large"}, {"code": "B", "site.size": "small"}]},
        {"dx": [{"code": "A"}]},
        {},
    ]
    answers = api.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": records})["items"]
    assert [list(answer["totals"].values()) for answer in answers] == [[1, 0], [0, 0], [0, 1], [0, 1]]
    api.submit(dataset, 422, **spec | {"links": [links[0] | {"key": "code"}]})
    api.submit(api.upload(patients, key=(other := api.new_key("analyst", "other"))), 404, key=other, **spec)
