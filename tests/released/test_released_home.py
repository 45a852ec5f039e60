"""What users stored with the released version opens, whole, in this one.

Later versions may add fields and export columns. The wording of reports, cards and explanations may change, and so
may the rules that new jobs find.
"""

import math
import re

import pytest

from tests.ehr.patients import hook_call, man
from tests.released import stored

INDEX = stored.index()
KEYS = INDEX["keys"]
CODES = re.compile(r"(?<=&code=)[^&]+")


@pytest.fixture
def upgraded(stack, make_api, tmp_path):
    """Today's service on the released home, after today's migrations, called with the released admin key."""
    if stack:
        stored.restore_records(stack["CARDIORULES_DATABASE_URL"])
        stored.restore_objects(stack["CARDIORULES_STORAGE_URL"])
    else:
        # The released places within a home, so that a version that looks elsewhere fails.
        (tmp_path / "objects").mkdir()
        stored.restore_records(f"sqlite:///{tmp_path}/records.sqlite")
        stored.restore_objects((tmp_path / "objects").as_uri())
    api = make_api(stack)
    api.key = KEYS["admin"]
    return api


def differences(released, today, place=""):
    """Each place where today's value does not contain the released one. Only an object may gain members."""
    if isinstance(released, dict) and isinstance(today, dict):
        for name, value in released.items():
            if name in today:
                yield from differences(value, today[name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(released, list) and isinstance(today, list):
        if len(released) != len(today):
            yield f"{place} had {len(released)} items and has {len(today)}"
            return
        for position, value in enumerate(released):
            yield from differences(value, today[position], f"{place}[{position}]")
    elif not is_same_value(released, today):
        yield f"{place} was {released!r} and is {today!r}"


def is_same_value(released, today):
    """Whether two plain values have one type and are equal, floats to twelve digits."""
    if type(released) is not type(today):
        return False
    if not isinstance(released, float):
        return released == today
    if math.isnan(released):
        return math.isnan(today)
    return math.isclose(released, today, rel_tol=1e-12, abs_tol=1e-15)


def released_content(path):
    """The released answer to a GET."""
    return next(answer["content"] for answer in stored.answers() if answer["path"] == path)


def assert_succeeds(api, job_id):
    """Run all queued jobs, and return this one, which must have succeeded."""
    job = api.finish({"id": job_id})
    assert job["state"] == "succeeded", (job["error"], job["spec"])
    return job


@pytest.mark.parametrize(
    ("today", "is_contained"),
    [
        ({"n": 3, "p": [0.5 + 1e-14, None], "added": 1}, True),
        ({"n": 4, "p": [0.5, None]}, False),
        ({"n": 3.0, "p": [0.5, None]}, False),
        ({"n": 3, "p": [0.5 + 1e-11, None]}, False),
        ({"n": 3, "p": [0.5, 0.0]}, False),
        ({"n": 3, "p": [0.5, None, None]}, False),
        ({"n": 3, "p": None}, False),
        ({"n": 3}, False),
    ],
)
def test_the_comparison_allows_only_additions(today, is_contained):
    changes = list(differences({"n": 3, "p": [0.5, None]}, today))
    assert (changes == []) == is_contained


@pytest.mark.parametrize("name", ["apriori", "holdout", "multiple", "cmar", "subgroups", "given"])
def test_a_released_shortlist_can_be_tested_again(upgraded, name):
    first = upgraded.get(f"/v1/rulesets/{INDEX['rulesets'][name]}")
    job = {"algorithm": "given", "from_ruleset": first["id"], "links": first["spec"].get("links", []), "resamples": 0}
    replication = upgraded.mine({"id": first["dataset_id"]}, **job)["replication"]
    shortlist = upgraded.rules(first, stage="shortlist")
    assert [one["new"]["id"] for one in replication["findings"]] == [rule["id"] for rule in shortlist]
    assert {one["verdict"] for one in replication["findings"]} == {"replicated"}
    assert not replication["in_new_patients"]


def discovery_as_released(today, released):
    """Today's discovery, less the two changes that cost a client nothing.

    `usageRequirements` is prose, which demanded every key. A search may ask for more codes than it did, so that a
    sitting pressure is not missed; a client that still runs the released search sends what it always sent.
    """
    for service, released_service in zip(today["services"], released["services"], strict=True):
        service["usageRequirements"] = released_service["usageRequirements"]
        for key, released_query in released_service["prefetch"].items():
            codes, released_codes = CODES.search(service["prefetch"][key]), CODES.search(released_query)
            if codes and set(codes[0].split(",")) >= set(released_codes[0].split(",")):
                service["prefetch"][key] = service["prefetch"][key].replace(codes[0], released_codes[0])
    return today


def export_as_released(today):
    """Today's export with `observed_events` as floats. It is a count, which the release wrote as 20.0."""
    if "observed_events" not in today:
        return today
    return today | {"observed_events": [None if count is None else float(count) for count in today["observed_events"]]}


def test_every_released_answer_is_contained_in_todays(upgraded):
    changes = []
    for answer in stored.answers():
        call = f"{answer['method']} {answer['path']} "
        response = upgraded.send(answer["method"], answer["path"], answer["body"])
        assert response.status_code == 200, call + response.text
        today = stored.content_of(response)
        if answer["path"] == "/cds-services":
            today = discovery_as_released(today, answer["content"])
        if re.search(r"format=(csv|parquet)", answer["path"]):
            today = export_as_released(today)
        changes.extend(differences(answer["content"], today, call))
    assert not changes, "\n".join([f"{len(changes)} changes, of which the first are:", *changes[:30]])


def test_released_keys_keep_their_scopes_and_their_tenant(upgraded):
    upgraded.get("/v1/keys", key=KEYS["admin"])
    for name in ("analyst", "expiring"):
        assert upgraded.get("/v1/datasets", key=KEYS[name])["total"] == len(INDEX["datasets"])
        upgraded.get("/v1/keys", 403, key=KEYS[name])
    upgraded.get(f"/v1/rulesets/{INDEX['rulesets']['holdout']}", key=KEYS["ehr"])
    upgraded.get("/v1/datasets", 403, key=KEYS["ehr"])
    upgraded.get("/metrics", key=KEYS["metrics"])
    upgraded.get("/v1/datasets", 403, key=KEYS["metrics"])
    upgraded.get("/v1/datasets", 401, key=KEYS["revoked"])
    assert upgraded.get("/v1/datasets", key=upgraded.new_key("admin", "another"))["total"] == 0


def test_queued_work_runs_to_success(upgraded):
    mining = assert_succeeds(upgraded, INDEX["jobs"]["queued mining"])
    assert upgraded.rules({"id": mining["ruleset_id"]}, limit=1)

    comparison = assert_succeeds(upgraded, INDEX["jobs"]["queued comparison"])
    (dataset,) = upgraded.get(f"/v1/comparisons/{comparison['id']}")["result"]["datasets"]
    assert [figures["label"] for figures in dataset["classifiers"]] == ["framingham", "cpar", "small tree"]


def test_a_request_repeated_after_the_upgrade_makes_no_second_job(upgraded):
    assert upgraded.post("/v1/jobs", **INDEX["idempotent"])["id"] == INDEX["jobs"]["queued mining"]


def test_a_stored_emerging_rule_set_can_be_extended(upgraded):
    stored_dataset = {"id": INDEX["datasets"]["patients"]}
    uploaded_today = upgraded.upload((stored.DATA / "patients.csv").read_bytes())
    for wider in (stored_dataset, uploaded_today):
        extended = upgraded.mine(wider, algorithm="emerging", extends=INDEX["rulesets"]["emerging"])
        assert "family_history" in extended["columns"]
        assert extended["funnel"]["tested"] > 0


def test_explanations_give_a_stored_rules_counts_and_stage(upgraded):
    for name, ruleset_id in INDEX["rulesets"].items():
        rules = released_content(f"/v1/rulesets/{ruleset_id}/rules?limit=1000")["items"]
        # Each stage is explained in its own way, and a gap in `hdl` is where a recount could differ.
        kinds = {(rule["stage"], "hdl" in rule["text"]): rule for rule in rules}
        for rule in kinds.values():
            sides = {side: rule[side] for side in ("antecedent", "consequent")}
            explanation = upgraded.post(f"/v1/rulesets/{ruleset_id}/explanations", sides, 200)
            expected = {field: rule[field] for field in ("id", "counts", "stage", "holdout")}
            assert list(differences(expected, explanation["rule"], f"{name}: {rule['text']} ")) == []


def test_a_rule_that_was_not_mined_is_explained(upgraded):
    asked = {"antecedent": [{"column": "age", "op": ">=", "value": 47.5}]}
    explanation = upgraded.post(f"/v1/rulesets/{INDEX['rulesets']['apriori']}/explanations", asked, 200)
    assert explanation["rule"]["stage"] is None


def test_each_stored_rule_set_has_a_report(upgraded):
    for name, ruleset_id in INDEX["rulesets"].items():
        response = upgraded.send("GET", f"/v1/rulesets/{ruleset_id}/report")
        assert (response.status_code, response.mimetype) == (200, "text/html"), name
        assert "</html>" in response.text, name


def test_a_stored_jobs_spec_can_be_submitted_again(upgraded):
    routes = {"mining": "/v1/jobs", "comparison": "/v1/comparisons"}
    for job in released_content("/v1/jobs")["items"]:
        again = upgraded.post(routes[job["kind"]], job["spec"], 202)
        assert_succeeds(upgraded, again["id"])


def test_the_first_published_version_can_be_restored(upgraded):
    publication = upgraded.post("/v1/publications/chd/rollback", {})
    assert (publication["version"], publication["ruleset_id"]) == (3, INDEX["rulesets"]["apriori"])


def test_a_stored_publication_is_live_and_can_have_a_trial(upgraded):
    newest, first = upgraded.get("/v1/publications/chd")["history"]
    assert (newest["mode"], newest["live_version"], newest["retired_at"]) == ("live", 2, None)
    assert first["retired_at"] == newest["published_at"]

    trial = {"ruleset_id": first["ruleset_id"], "population": first["population"], "mode": "silent"}
    upgraded.call("PUT", "/v1/publications/chd", trial)
    upgraded.post("/cds-services/chd", hook_call(upgraded, "chd", man()), key=KEYS["ehr"])
    counted = upgraded.get("/v1/publications/chd/usage")["versions"]
    assert [(run["version"], run["mode"], run["totals"]["calls"]) for run in counted] == [
        (3, "silent", 1),
        (2, "live", 1),
    ]
    assert not any(run["totals"]["failed"] for run in counted)
