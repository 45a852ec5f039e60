import json
import re
import time
from pathlib import Path

import pytest
from openapi_spec_validator import validate
from sqlalchemy import select

from cardiorules.backend import keys, schema
from cardiorules.backend.settings import Settings
from cardiorules.errors import SettingsError
from cardiorules_service.contract import contract_text
from tests.harness import CONTRACT
from tests.support import THESIS_APRIORI

OPEN = {"/healthz", "/readyz", "/openapi.json", "/docs", "/docs/assets/<name>", "/fhir/metadata"}
FOR_AN_EHR = r"/v1/(risk-scores|risk-models|measures|rulesets/<\w+>(/rules|/matches)?|publications/<name>/matches)"
FOR_AN_EHR += r"|/cds-.*|/fhir/.*"
POPULATION = {"description": "everyone", "conditions": []}


def routes(api):
    rules = [rule for rule in api.app.url_map.iter_rules() if rule.rule not in OPEN]
    return [(method, rule.rule) for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"}]


def test_every_route_checks_its_caller(api):
    scopes = {scope: api.new_key(scope) for scope in keys.SCOPES}
    assert len(routes(api)) > 30
    for method, rule in routes(api):
        path = re.sub(r"<\w+>", "abc", rule)
        for header in ("", "Bearer wrong", f"Basic {api.key}"):
            assert api.send(method, path, headers={"Authorization": header}).status_code == 401, rule
        only_admin = rule.startswith(("/v1/keys", "/v1/audit", "/v1/unread-codes")) or (
            "publications" in rule and method != "GET" and "matches" not in rule
        )
        allowed = {
            "admin": True,
            "analyst": not only_admin and rule != "/metrics",
            "ehr": bool(re.fullmatch(FOR_AN_EHR, rule)) and method != "DELETE",
            "metrics": rule == "/metrics",
        }
        assert {
            scope: api.send(method, path, key=key).status_code != 403 for scope, key in scopes.items()
        } == allowed, rule


def test_no_route_reaches_another_tenants_records(api):
    dataset = api.upload(THESIS_APRIORI)
    ruleset = api.mine(dataset, algorithm="c45", outcome={"column": "MI"})
    api.call("PUT", "/v1/publications/ours", {"ruleset_id": ruleset["id"], "population": POPULATION})
    ids = {"dataset_id": dataset["id"], "ruleset_id": ruleset["id"], "job_id": ruleset["job_id"], "name": "ours"}
    ids |= {"service_id": "ours", "key_id": api.get("/v1/keys")["items"][0]["id"]}
    stranger = api.new_key("admin", "other")
    for method, rule in routes(api):
        operation = CONTRACT["paths"][rule.replace("<", "{").replace(">", "}")][method.lower()]
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
        text = re.sub(r"[0-9a-f]{24}", ruleset["id"] if "publications" in rule else dataset["id"], json.dumps(body))
        if "<" in rule or text != json.dumps(body):
            path = re.sub(r"<(\w+)>", lambda found: ids[found[1]], rule)
            assert api.send(method, path, json.loads(text), key=stranger).status_code == 404, rule
        elif method == "GET":
            assert not any(own in api.send(method, rule, key=stranger).text for own in ids.values()), rule
    assert api.get("/v1/datasets")["total"] == api.get("/v1/rulesets")["total"] == 1


def test_a_key_is_shown_once_stored_hashed_and_can_end(api):
    made = api.post("/v1/keys", {"name": "ward", "scope": "analyst"}, 201)
    api.get("/v1/datasets", key=made["key"])
    with api.store.database.connect() as connection:
        assert made["key"] not in str(connection.execute(select(schema.keys)).all()) + str(api.get("/v1/keys"))
    api.call("DELETE", f"/v1/keys/{made['id']}")
    api.get("/v1/datasets", 401, key=made["key"])
    api.get("/v1/datasets", 401, key=api.new_key("admin", days=0))


def test_a_new_key_in_the_settings_replaces_the_old_one(api):
    for secret in ("first", "first", "second"):
        keys.adopt(api.store, secret)
    api.get("/v1/keys", 401, key="first")
    api.get("/v1/keys", key="second")


def test_the_request_rate_is_shared_by_replicas(make_api, stack, monkeypatch):
    now = time.time()
    monkeypatch.setattr("cardiorules_service.auth.time.time", lambda: now)
    one, other = (make_api(stack, requests_per_minute=5) for _ in range(2))
    responses = [api.send("GET", "/v1/jobs") for api in (one, other) * 4]
    assert [response.status_code for response in responses] == [200] * 5 + [429] * 3
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 60
    one.get("/v1/jobs", key=one.new_key("admin", "other"))
    now += 60
    one.get("/v1/jobs")


def test_ehr_pods_serve_nothing_else(make_api):
    api = make_api(routes="ehr")
    api.get("/v1/datasets", 404)
    assert api.get("/cds-services")["services"]
    assert api.get("/readyz") == {"status": "ready"}


@pytest.mark.parametrize(
    ("method", "path", "options", "status"),
    [
        ("GET", "/nowhere", {}, 404),
        ("PUT", "/v1/jobs", {}, 405),
        ("POST", "/v1/jobs", {"data": "{}"}, 415),
        ("POST", "/v1/jobs", {"data": '{"a": NaN}', "content_type": "application/json"}, 400),
        ("POST", "/v1/jobs", {"data": "[" * 100_000, "content_type": "application/json"}, 400),
        ("POST", "/v1/jobs", {"data": "[]", "content_type": "application/json"}, 422),
        ("POST", "/v1/jobs", {"data": " " * (33 * 2**20), "content_type": "application/json"}, 413),
        ("GET", "/v1/jobs/%00", {}, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_error_is_a_problem(api, method, path, options, status):
    response = api.send(method, path, **options)
    assert (response.status_code, response.mimetype, response.json["status"]) == (
        status,
        "application/problem+json",
        status,
    )
    assert status != 405 or "POST" in response.headers["Allow"]


def test_the_contract_is_valid_and_not_stale(local):
    assert Path(__file__).parents[2].joinpath("openapi.yaml").read_text() == contract_text(), (
        "Run: uv run python -m cardiorules_service.contract > openapi.yaml"
    )
    validate(CONTRACT)
    assert local.send("GET", "/openapi.json", headers={"Authorization": ""}).json == CONTRACT


def test_the_contracts_page_loads_nothing_from_outside(local):
    page = local.send("GET", "/docs", headers={"Authorization": ""}).text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    assert all(asset.startswith("/") and local.send("GET", asset).status_code == 200 for asset in assets)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("DATABASE_URL", "mysql://user:secret@host/db", "must start with postgresql://"),
        ("CONCURRENCY", "many", "whole number"),
        ("LEASE_SECONDS", "nan", "at least 1"),
        ("BROKER_URI", "redis://host", "Did you mean CARDIORULES_BROKER_URL"),
    ],
)
def test_a_wrong_setting_is_named(name, value, message):
    with pytest.raises(SettingsError, match=message) as caught:
        Settings.from_env({f"CARDIORULES_{name}": value, "CARDIORULES_API_PORT": "tcp://10.0.0.1:80"})
    assert "secret" not in str(caught.value)
