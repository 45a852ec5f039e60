"""Silent publications, and trials beside a live version."""

import json

import pytest

from cardiorules_service.cds import calls
from tests.ehr.counts import (
    HIGH_PRESSURE,
    above_zero,
    runs,
    set_mode,
    significant_patients,
)
from tests.ehr.mock_fhir import TOKEN, MockFhir
from tests.ehr.patients import hook_call, man, observed
from tests.ehr.test_cds import cards
from tests.ehr.test_matching import given, match, publish
from tests.support import condition


@pytest.fixture
def table():
    return significant_patients()


def test_a_silent_publication_is_counted_and_reaches_no_ehr(api, table):
    ruleset = given(api, table, HIGH_PRESSURE)
    ehr = api.new_key("ehr")
    body = {"records": [{"sbp": 150}]}
    assert publish(api, ruleset, mode="silent")["live_version"] is None
    assert cards(api, man(), "chd", key=ehr) == cards(api, man(), "chd") == []
    assert "silently" in api.post("/v1/publications/chd/matches", body, 409, key=ehr)["detail"]
    match(api, ruleset, {"sbp": 150}, key=ehr, status=404)
    api.get(f"/v1/rulesets/{ruleset['id']}/rules", 404, key=ehr)
    assert api.post("/v1/publications/chd/matches", body)["items"][0]["matched"]

    assert set_mode(api, "live")["live_version"] == 1
    assert cards(api, man(), "chd", key=ehr)
    assert api.post("/v1/publications/chd/matches", body, key=ehr)["items"][0]["matched"]
    assert len(set_mode(api, "silent")["history"]) == 1
    assert api.get("/v1/audit")["items"][0]["details"]["mode"] == "silent"
    assert cards(api, man(), "chd") == []
    assert {run: above_zero(counts["totals"]) for run, counts in runs(api).items()} == {
        (1, "live"): {"calls": 1, "fired": 1, "shown": 1},
        (1, "silent"): {"calls": 3, "fired": 3},
    }


def test_a_new_version_is_tried_beside_the_live_one(api, table):
    old = given(api, table, HIGH_PRESSURE)
    new = given(api, table, [condition("ldl", ">=", 70)])
    publish(api, old)
    (before,) = cards(api, man(), "chd")
    trial = publish(api, new, mode="silent", title="New")
    assert (trial["version"], trial["mode"], trial["live_version"]) == (2, "silent", 1)
    (_, service) = api.get("/cds-services")["services"]
    assert (service["title"], "ldl" in service["prefetch"]) == ("chd", True)

    for record in (man(), man(observed("13457-7", 150, "mg/dL"))):
        assert cards(api, record, "chd")[0]["detail"] == before["detail"]
    audited = api.get("/v1/audit")["items"][0]["details"]
    assert (audited["version"], audited["ruleset_id"], audited["silent_version"]) == (1, old["id"], 2)
    assert above_zero(runs(api)[2, "silent"]["totals"]) == {"calls": 2, "fired": 1, "undecided": 1}
    match(api, new, {"ldl": 150}, key=api.new_key("ehr"), status=404)

    set_mode(api, "live", 409, version=1)
    promoted = set_mode(api, "live", version=2)
    assert [version["retired_at"] is None for version in promoted["history"]] == [True, False]
    assert "version 2" in cards(api, man(), "chd")[0]["detail"]
    assert runs(api)[1, "live"]["totals"]["calls"] == 3


def test_a_trial_can_end_and_is_never_put_live_by_undoing_a_silence(local, table):
    ruleset = given(local, table, HIGH_PRESSURE)
    publish(local, ruleset)
    local.call("DELETE", "/v1/publications/chd/trial", status=409)
    publish(local, ruleset, mode="silent")
    assert local.call("DELETE", "/v1/publications/chd/trial")["version"] == 1
    assert [item["version"] for item in local.get("/v1/publications")["items"]] == [1]
    publish(local, ruleset, mode="silent")
    set_mode(local, "silent")
    assert set_mode(local, "live")["live_version"] == 1


def test_a_trial_that_breaks_leaves_the_live_card_alone(local, table, monkeypatch):
    ruleset = given(local, table, HIGH_PRESSURE)
    publish(local, ruleset)
    publish(local, ruleset, mode="silent")
    judge = calls.judge_by_rules

    def break_when_silent(chart, version, rules):
        if version.mode == "silent":
            raise RuntimeError
        return judge(chart, version, rules)

    monkeypatch.setattr(calls, "judge_by_rules", break_when_silent)
    assert cards(local, man(), "chd")
    assert above_zero(runs(local)[2, "silent"]["totals"]) == {"calls": 1, "failed": 1}


def test_a_trial_fetches_what_only_it_needs(make_api, table, tmp_path):
    with MockFhir() as server:
        server.hold(man(observed("13457-7", 150, "mg/dL")))
        clients = [{"tenant": "default", "key_name": "admin of default", "fhir_servers": [server.base]}]
        (tmp_path / "clients.json").write_text(json.dumps(clients))
        api = make_api(cds_clients=tmp_path / "clients.json", public_url="https://cds.example.org", fetch_seconds=30)
        publish(api, given(api, table, HIGH_PRESSURE))
        call = hook_call(api, "chd", man()) | {"fhirServer": server.base, "fhirAuthorization": {"access_token": TOKEN}}
        publish(api, given(api, table, [condition("ldl", ">=", 70)]), mode="silent")
        (card,) = api.post("/cds-services/chd", call)["cards"]
    assert "LDL" not in card["detail"]
    assert above_zero(runs(api)[2, "silent"]["totals"]) == {"calls": 1, "fired": 1}
