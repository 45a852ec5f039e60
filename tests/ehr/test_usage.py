"""The counts of calls and feedback."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import event, update
from sqlalchemy.exc import OperationalError

from cardiorules.backend import schema, usage
from cardiorules.backend.database import today
from cardiorules_service.cds import tracking
from cardiorules_service.cds.reasons import REASON_SYSTEM
from tests.ehr.counts import (
    HIGH_PRESSURE,
    LOW_HDL,
    NORMAL_PRESSURE,
    above_zero,
    report,
    runs,
    significant_patients,
    stored_rows,
)
from tests.ehr.patients import diagnosis, hook_call, man
from tests.ehr.test_cds import RISK, cards
from tests.ehr.test_matching import given, publish
from tests.support import condition


@pytest.fixture
def table():
    return significant_patients()


def test_each_call_has_one_result_and_each_rule_its_counts(local, table):
    men = {"description": "Men", "conditions": [condition("sex", "=", "male")]}
    publish(local, given(local, table, HIGH_PRESSURE, LOW_HDL, [condition("age", ">=", 70)]), men)
    for record in (
        man(),
        man(without=["hdl"]),
        man(NORMAL_PRESSURE, without=["hdl"]),
        man(NORMAL_PRESSURE),
        man(gender="female"),
        man(deceasedBoolean=True),
        man(gender="unknown"),
    ):
        cards(local, record, "chd")
    local.post("/cds-services/chd", hook_call(local, "chd", man()) | {"prefetch": {}}, 412)

    run = runs(local)[1, "live"]
    results = {"fired": 2, "undecided": 1, "no_rule_fits": 1, "ineligible": 2, "eligibility_unknown": 1, "failed": 1}
    assert above_zero(run["totals"]) == {"calls": 8, "shown": 3, **results}
    assert run["periods"] == [{"start": today().isoformat(), **run["totals"]}]
    assert {rule["conditions"]: above_zero(rule) for rule in run["rules"]} == {
        "Systolic pressure of 130 mmHg or more": {"fired": 2, "shown": 2},
        "HDL under 40 mg/dL": {"undecided": 2},
        "Age of 70 years or more": {},
    }


def test_the_risk_service_is_counted_by_tenant(api):
    (card,) = cards(api, man())
    for record in (man(without=["smoking"]), man(diagnosis("22298006")), man(birthDate=str(today().year - 8))):
        cards(api, record)
    report(api, card, service=RISK)
    assert above_zero(runs(api, RISK)[None, "live"]["totals"]) == {
        **{"calls": 4, "fired": 1, "undecided": 1, "ineligible": 2},
        **{"shown": 3, "overridden": 1, "override_reasons": {"other": 1}},
    }
    assert runs(api, RISK, key=api.new_key("admin", "other")) == {}


def test_every_card_has_a_topic_and_override_reasons(local, table):
    publish(local, given(local, table, HIGH_PRESSURE), title="Coronary rules")
    for service, title in ((RISK, "Framingham risk"), ("chd", "Coronary rules")):
        (card,) = cards(local, man(), service)
        assert (card["source"]["topic"]["code"], card["source"]["topic"]["display"]) == (service, title)
        for coding in (card["source"]["topic"], *card["overrideReasons"]):
            assert all(coding[member] for member in ("system", "code", "display"))


def test_feedback_counts_once_for_the_version_that_showed_the_card(api, table):
    ruleset = given(api, table, HIGH_PRESSURE, LOW_HDL)
    publish(api, ruleset)
    twice, foreign, changed, untouched = (cards(api, man(), "chd")[0] for _ in range(4))
    publish(api, ruleset)
    ours = {"reason": twice["overrideReasons"][0], "userComment": "Doe has moved"}
    report(api, twice, overrideReason=ours)
    report(api, foreign, overrideReason={"reason": {"system": "https://ehr.example.org/Doe", "code": "data-wrong"}})
    report(api, changed, overrideReason={"reason": {"system": REASON_SYSTEM, "code": "not-now"}})
    assert runs(api)[1, "live"]["totals"]["overridden"] == 3

    report(api, twice, minute=5, overrideReason=ours)
    report(api, {"uuid": changed["uuid"].upper()}, "accepted", minute=9)
    report(api, changed, minute=3, overrideReason=["Doe"])
    report(api, {"uuid": str(uuid.uuid4())})
    report(api, untouched, service=RISK)
    (run,) = runs(api).values()
    expected = {"fired": 4, "shown": 4, "accepted": 1, "overridden": 2}
    expected["override_reasons"] = {"data-wrong": 1, "other": 1}
    assert above_zero(run["totals"]) == {"calls": 4, **expected}
    assert [above_zero(rule) for rule in run["rules"] if rule["fired"]] == [expected]
    assert runs(api, RISK) == {}
    assert "Doe" not in f"{stored_rows(api, schema.usage_counts, schema.shown_cards)}{api.get('/v1/audit')}"


def test_another_tenants_feedback_does_not_count(local):
    (card,) = cards(local, man())
    report(local, card, service=RISK, key=local.new_key("ehr", "other"))
    assert runs(local, RISK)[None, "live"]["totals"]["overridden"] == 0


def test_replicas_add_up_and_feedback_waits_for_its_card(make_api, stack):
    one, other = make_api(stack), make_api(stack)
    call = hook_call(one, RISK, man())
    # While this lock is held, the first replica cannot write its card.
    with one.app.extensions["counting"]._write_lock:
        (early,) = one.post(f"/cds-services/{RISK}", call)["cards"]
        report(other, early, service=RISK)
        assert runs(other, RISK) == {}

    def call_and_report(replica):
        (card,) = replica.post(f"/cds-services/{RISK}", call)["cards"]
        for receiver in (one, other):
            report(receiver, card, service=RISK)
            receiver.app.extensions["counting"].write()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call_and_report, [one, other] * 5))
    runs(one, RISK)
    totals = runs(other, RISK)[None, "live"]["totals"]
    assert (totals["calls"], totals["overridden"]) == (11, 11)


def test_a_call_writes_only_its_audit_record(local, table):
    publish(local, given(local, table, HIGH_PRESSURE))
    call = hook_call(local, "chd", man(diagnosis("X17", "https://ehr.example.org/codes")))
    local.post("/cds-services/chd", call)
    statements = []
    with local.app.extensions["counting"]._write_lock:
        event.listen(local.store.database, "before_cursor_execute", lambda *sent: statements.append(sent[2]))
        local.post("/cds-services/chd", call)
        writes = [statement.split()[:3] for statement in statements if not statement.startswith("SELECT")]
        assert writes == [["INSERT", "INTO", "audit"]]


@pytest.mark.parametrize("was_committed", [False, True])
def test_a_batch_that_is_sent_again_counts_once(local, monkeypatch, was_committed):
    begin = local.store.database.begin
    failure = OperationalError("COMMIT", None, ConnectionError())

    @contextmanager
    def failing_commit():
        with begin() as connection:
            yield connection
            if not was_committed:
                raise failure
        raise failure

    cards(local, man())
    with monkeypatch.context() as patch:
        patch.setattr(local.store.database, "begin", failing_commit)
        local.app.extensions["counting"].write()
    cards(local, man())
    assert runs(local, RISK)[None, "live"]["totals"]["calls"] == 2


def test_counts_go_with_their_publication(api, table):
    ruleset = given(api, table, HIGH_PRESSURE)
    publish(api, ruleset)
    cards(api, man(), "chd")
    assert stored_rows(api, schema.shown_cards)
    cards(api, man(), "chd")
    api.call("DELETE", "/v1/publications/chd")
    assert stored_rows(api, schema.usage_counts, schema.shown_cards) == []
    api.get("/v1/publications/chd/usage", 404)
    publish(api, ruleset)
    assert runs(api) == {}


def test_counts_are_summed_by_period_and_expire(api):
    monday = today() - timedelta(days=today().weekday() + 28)
    days = [monday, monday + timedelta(days=6), monday + timedelta(days=7), today() - timedelta(days=401)]
    for day in days:
        cards(api, man())
        api.app.extensions["counting"].write()
        with api.store.database.begin() as connection:
            for sql_table in (schema.usage_counts, schema.shown_cards):
                connection.execute(update(sql_table).filter_by(day=today()).values(day=day))

    def calls_by_start(**query):
        return {period["start"]: period["calls"] for period in runs(api, RISK, **query)[None, "live"]["periods"]}

    assert calls_by_start(by="week") == {str(days[0]): 2, str(days[2]): 1}
    assert calls_by_start(since=days[1], until=days[1]) == {str(days[1]): 1}
    assert calls_by_start(by="month", since=days[2]) == {str(days[2].replace(day=1)): 1}
    api.get(f"/v1/publications/{RISK}/usage", 422, since=days[1], until=days[0])
    usage.drop_expired(api.store)
    assert {row.day for row in stored_rows(api, schema.usage_counts)} == set(days[:3])
    assert stored_rows(api, schema.shown_cards) == []


def test_only_the_first_rules_have_rows_of_their_own(local, table, monkeypatch):
    monkeypatch.setattr(tracking, "MOST_COUNTED_RULES", 2)
    publish(local, given(local, table, *[[condition("sbp", ">=", cut)] for cut in (120, 125, 130, 135)]))
    cards(local, man(), "chd")
    assert len({row.rule_id for row in stored_rows(local, schema.usage_counts) if row.rule_id}) == 2
