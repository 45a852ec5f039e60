"""Stores a small home of synthetic data with the released code, and records its answers and its manual in `data/`.

The files stand for what users already have. Never make them again with later code, nor edit them to pass a test.
To add a case, run this script with the released commit. From the root of this repository:

    git worktree add ../released ce38bba
    uv sync --project ../released
    env -u PYTHONPATH ../released/.venv/bin/python tests/released/make_home.py

Ids, keys and times differ on each run. The keys open nothing but this home.
"""

import importlib
import io
import json
import lzma
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
from alembic.migration import MigrationContext
from alembic.operations import Operations
from stored import DATA, content_of, examples_in

import cardiorules
from cardiorules.synthetic import synthetic_cohort
from tests.harness import Api

RELEASE = "ce38bba"
CHECKOUT = Path(cardiorules.__file__).parents[1]
# The harness adds a key to the tenant `default` whenever it opens a home, so the stored lists are another's.
TENANT = "hospital"
PATIENTS = 900
CHD = {"column": "chd", "value": 1}
FEW_COLUMNS = ["age", "hdl", "smoker", "family_history"]

RECORDS = [
    {
        "age": 68,
        "sex": "male",
        "bmi": 31.5,
        "sbp": 165,
        "treated_bp": 1,
        "total_cholesterol": 250,
        "hdl": 35,
        "smoker": 1,
        "diabetes": 1,
        "family_history": 1,
        "egfr": 55,
        "prior_cvd": False,
    },
    {"age": 41, "sex": "female", "hdl": {"value": 1.7, "unit": "mmol/L"}, "smoker": 0, "prior_cvd": False},
    {"age": 80, "sbp": 999, "smoker": 1, "family_history": 1},
]
# For the rule sets whose tables have other columns.
OTHER_RECORDS = {
    "itemsets": [{"items": ["I21", "E11"]}, {"items": ["J45"]}, {}],
    "subgroups": [*RECORDS, {"age": 60, "diagnoses": [{"code": "E11", "days": 9}]}, {"diagnoses": [{"code": "J45"}]}],
    "emerging": [{"age": 68, "sex": "male", "diabetes": 1, "egfr": 55, "smoker": 1}, {"age": 41}],
}

RULE_QUERIES = [
    "sort=-lift",
    "sort=p_value&offset=2",
    "sort=-odds_ratio&max_conditions=1",
    "stage=significant",
    "stage=shortlist",
    "min_confidence=0.25&max_p_value=0.05&min_patients=40",
    "pareto=confidence,recall",
]
APRIORI_QUERIES = [
    "column=smoker&column=age",
    "outcome=1&sort=-mean_risk",
    "kept_by_measure_tree=true",
    "min_odds_ratio_given_score=1.5",
    "format=csv&stage=productive&sort=-relative_risk",
]


def upload_datasets(api):
    """Upload a table with gaps, the same with one column fewer, a linked table and baskets. Returns ids by name."""
    random = np.random.default_rng(0)
    patients = synthetic_cohort(PATIENTS).with_row_index("patient_id")
    patients.write_csv(DATA / "patients.csv")

    owners = random.integers(0, PATIENTS, 1200)
    is_telling = (patients["chd"].to_numpy()[owners] == 1) & (random.random(len(owners)) < 0.6)
    codes = np.where(is_telling, "E11", random.choice(["E11", "I10", "J45", "M54"], len(owners)))
    diagnoses = pl.DataFrame({"patient_id": owners, "code": codes, "days": random.integers(1, 12, len(owners))})

    kinds = ["I21,E11", "I25,E11,I10", "I21,I10", "J45", "J45,M54", "I25,E11"]
    baskets = "\n".join(random.choice(kinds, 200)).encode()

    datasets = {
        "patients": api.upload(patients, name="Patients of Hôpital Nord"),
        "narrower": api.upload(patients.drop("family_history")),
        "diagnoses": api.upload(diagnoses),
        "baskets": api.upload(baskets, format="baskets"),
    }
    return {name: dataset["id"] for name, dataset in datasets.items()}


def mine_rulesets(api, datasets):
    """Mine a rule set of each kind. Returns ids by name."""
    short = {"outcome": CHD, "include": FEW_COLUMNS, "max_conditions": 2}
    emerging = {"algorithm": "emerging", "outcome": {"column": "chd"}, "max_conditions": 2, "min_growth": 2}
    link = {"name": "diagnoses", "dataset_id": datasets["diagnoses"], "key": "patient_id"}
    given = [
        {"antecedent": [{"column": "smoker", "op": "=", "value": 1}, {"column": "hdl", "op": "<", "value": 50}]},
        {"antecedent": [{"column": "age", "op": "in_range", "value": [60, 75]}]},
        {"antecedent": [{"column": "sex", "op": "in", "value": ["female"]}]},
    ]
    jobs = {
        "apriori": ("patients", short | {"negative_control": 2}),
        "holdout": ("patients", short | {"holdout": 0.5}),
        "multiple": ("patients", short | {"include": ["hdl", "smoker", "sex"], "missing": "multiple"}),
        "cmar": ("patients", short | {"classifier": "cmar"}),
        "itemsets": ("baskets", {"hierarchy": {"I21": "ischaemic", "I25": "ischaemic"}}),
        "c45": ("patients", {"algorithm": "c45", "outcome": CHD, "prune": False, "min_leaf": 4}),
        "subgroups": ("patients", short | {"algorithm": "subgroups", "links": [link], "direction": "both"}),
        "emerging": ("narrower", emerging),
        "caep": ("patients", short | {"algorithm": "emerging", "classifier": "caep"}),
        "cn2": ("patients", {"algorithm": "cn2", "outcome": CHD}),
        "aq": ("patients", {"algorithm": "aq", "outcome": CHD, "min_patients": 1, "holdout": 0}),
        "given": ("patients", {"algorithm": "given", "outcome": CHD, "rules": given}),
    }
    rulesets = {}
    for name, (dataset, spec) in jobs.items():
        ruleset = api.mine({"id": datasets[dataset]}, **spec)
        assert ruleset["funnel"]["tested"], f"{name} found no rule"
        print(name, ruleset["funnel"])
        rulesets[name] = ruleset["id"]
    extended = api.mine({"id": datasets["patients"]}, algorithm="emerging", extends=rulesets["emerging"])
    return rulesets | {"extended": extended["id"]}


def leave_jobs(api, datasets):
    """Finish a comparison, cancel a job, and leave a job and a comparison queued.

    Returns:
        The jobs' ids by name, and the call that queued the mining job.
    """
    comparison = {
        "datasets": [{"dataset_id": datasets["patients"], "outcome": CHD, "options": {"exclude": ["egfr"]}}],
        "classifiers": ["framingham", "cpar", {"name": "c45", "label": "small tree", "min_leaf": 50}],
        "folds": 2,
    }
    finished = api.finish(api.post("/v1/comparisons", comparison))
    assert finished["state"] == "succeeded", finished["error"]

    mining = {"dataset_id": datasets["patients"], "algorithm": "apriori", "outcome": CHD, "max_conditions": 2}
    cancelled = api.post("/v1/jobs", mining)
    api.post(f"/v1/jobs/{cancelled['id']}/cancel", None)

    idempotent = {"body": mining, "headers": {"Idempotency-Key": "sent before the upgrade"}}
    jobs = {
        "finished comparison": finished,
        "cancelled": cancelled,
        "queued mining": api.post("/v1/jobs", **idempotent),
        "queued comparison": api.post("/v1/comparisons", comparison | {"seed": 1}),
    }
    return {name: job["id"] for name, job in jobs.items()}, idempotent


def publish(api, rulesets):
    """Publish two versions under the name `chd`."""
    population = {
        "description": "Adults of 30 to 74 without cardiovascular disease",
        "conditions": [
            {"column": "age", "op": "in_range", "value": [30, 75]},
            {"column": "prior_cvd", "op": "=", "value": False},
        ],
    }
    for name in ("apriori", "holdout"):
        body = {"ruleset_id": rulesets[name], "outcome": "coronary disease", "population": population}
        api.call("PUT", "/v1/publications/chd", body)


def make_keys(api):
    """Make a key of each scope, one that expires in a century and a revoked one. Returns the secrets by name."""
    keys = {"admin": api.key}
    for scope in ("analyst", "ehr", "metrics"):
        keys[scope] = api.post("/v1/keys", {"name": scope, "scope": scope})["key"]
    keys["expiring"] = api.post("/v1/keys", {"name": "expiring", "scope": "analyst", "expires_in_days": 36500})["key"]
    revoked = api.post("/v1/keys", {"name": "revoked", "scope": "admin"})
    api.call("DELETE", f"/v1/keys/{revoked['id']}")
    return keys | {"revoked": revoked["key"]}


def paths_to_read(index):
    """The paths whose answers to GET are recorded."""
    for kind in ("audit", "keys", "datasets", "jobs", "rulesets", "publications"):
        yield f"/v1/{kind}"
    yield "/v1/jobs?state=queued"
    yield "/v1/rulesets?limit=2&offset=3"
    yield "/v1/publications/chd"
    yield "/cds-services"
    for dataset_id in index["datasets"].values():
        yield f"/v1/datasets/{dataset_id}"
    for name, job_id in index["jobs"].items():
        yield f"/v1/comparisons/{job_id}" if "comparison" in name else f"/v1/jobs/{job_id}"

    rulesets = {name: f"/v1/rulesets/{ruleset_id}" for name, ruleset_id in index["rulesets"].items()}
    for ruleset in rulesets.values():
        yield ruleset
        for query in ("limit=1000", "format=csv", "format=parquet"):
            yield f"{ruleset}/rules?{query}"
        for query in RULE_QUERIES:
            yield f"{ruleset}/rules?{query}&limit=3"
    for query in APRIORI_QUERIES:
        yield f"{rulesets['apriori']}/rules?{query}&limit=3"
    yield f"{rulesets['holdout']}/rules?sort=-holdout_confidence&limit=3"
    yield f"{rulesets['subgroups']}/rules?sort=-quality&limit=3"
    yield f"{rulesets['cn2']}/rules?sort=list_position&limit=3"
    for form in ("json", "text", "dot"):
        yield f"{rulesets['c45']}/tree?format={form}"
        yield f"{rulesets['apriori']}/measure-tree?format={form}"
    for kind in ("frequent", "closed", "maximal"):
        yield f"{rulesets['itemsets']}/itemsets?kind={kind}"


def calls_to_record(index):
    """Each recorded call's method, path and body. Matches come last, since they add audit records."""
    for path in paths_to_read(index):
        yield "GET", path, None
    yield "POST", "/v1/publications/chd/matches", {"records": RECORDS}
    for name, ruleset_id in index["rulesets"].items():
        path = f"/v1/rulesets/{ruleset_id}/matches"
        records = OTHER_RECORDS.get(name, RECORDS)
        yield "POST", path, {"records": records}
        yield "POST", path, {"records": records, "stage": "tested", "limit": 5}


def save_answers(api, index):
    """Record the released answers."""
    answers = []
    for method, path, body in calls_to_record(index):
        response = api.send(method, path, body)
        assert response.status_code == 200, (path, response.text)
        answers.append({"method": method, "path": path, "body": body, "content": content_of(response)})
    # The answers repeat each other over long distances, which xz sees and gzip does not.
    (DATA / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))


def save_schema(dialect):
    """Save the SQL that the released migration sends to one kind of database."""
    migration = importlib.import_module("cardiorules.store.migrations.versions.0001_first_tables")
    sql = io.StringIO()
    context = MigrationContext.configure(dialect_name=dialect, opts={"as_sql": True, "output_buffer": sql})
    context._version.create(context.connection)
    with Operations.context(context):
        migration.upgrade()
    lines = [line.rstrip() for line in sql.getvalue().strip().splitlines()]
    (DATA / f"schema.{dialect}.sql").write_text("\n".join(lines) + "\n")


def save_records(home):
    """Save every row as SQLite holds it, with JSON left as text. A row comes after those that it points to."""
    records = {}
    with closing(sqlite3.connect(home / "records.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid"):
            rows = [dict(row) for row in connection.execute(f"SELECT * FROM {name} ORDER BY rowid")]
            if rows:
                records[name] = rows
    save_json("records.json", records)


def save_objects(home):
    """Save every stored object under its path."""
    folder = home / "objects"
    with zipfile.ZipFile(DATA / "objects.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(folder))


def save_json(name, value):
    """Save a value as a JSON file in `data/`."""
    (DATA / name).write_text(json.dumps(value, indent=1) + "\n")


def fill(api):
    """Use the service as a hospital would. Returns the index of what it then holds."""
    api.key = api.new_key("admin", TENANT)
    keys = make_keys(api)
    datasets = upload_datasets(api)
    rulesets = mine_rulesets(api, datasets)
    publish(api, rulesets)
    api.post("/v1/publications/chd/matches", {"records": RECORDS}, key=keys["ehr"])
    jobs, idempotent = leave_jobs(api, datasets)
    api.get("/v1/audit")  # This writes the audit records that still wait for their batch.
    return {"datasets": datasets, "rulesets": rulesets, "jobs": jobs, "keys": keys, "idempotent": idempotent}


def main():
    """Write all of `data/`."""
    commit = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "HEAD"], text=True)
    if not commit.startswith(RELEASE):
        raise SystemExit(f"Run this with the code of {RELEASE}, as its docstring says.")
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, closing(Api({"CARDIORULES_HOME": folder})) as api:
        index = fill(api)
        save_json("index.json", index)
        save_records(Path(folder))
        save_objects(Path(folder))
        save_answers(api, index)
    save_schema("sqlite")
    save_schema("postgresql")
    save_json("manual.json", examples_in(CHECKOUT))


if __name__ == "__main__":
    main()
