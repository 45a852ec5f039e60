"""Fetching from a mock FHIR server: pages, failures, limits, and where no request may go."""

import gzip
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from cardiorules.backend.logs import JsonFormatter
from cardiorules_service.cds.fetching import MOST_PAGES
from tests.ehr.hook_calls import (
    BYPASS,
    COLONOSCOPY,
    LISINOPRIL,
    ORDINARY,
    RISK,
    call_of,
    card_for,
    days_ago,
    is_bound,
    is_established,
    order_of,
    summary,
)
from tests.ehr.mock_fhir import TOKEN, fails, gives, searchset
from tests.ehr.patients import man, pressure


@pytest.mark.parametrize("vendor", [{}, {"sorts": False}, {"refused_parameters": {"_sort", "_count"}}])
def test_a_call_without_prefetch_gets_the_same_card(ehr, server, vendor):
    older = [pressure(110, day=days_ago(600 - 10 * number)) for number in range(7)]
    record = man(*older, pressure(155, day=days_ago(3)), COLONOSCOPY)
    server.hold(record)
    vars(server).update(vendor, page_size=3)
    prefetched, fetched = card_for(ehr, call_of(record)), card_for(ehr, call_of(record, server, only=[]))
    assert (fetched["summary"], fetched["detail"]) == (prefetched["summary"], prefetched["detail"])
    assert "155 mmHg" in fetched["detail"]
    assert ehr.get("/v1/audit")["items"][0]["details"]["fhir_requests"] == len(server.seen)


@pytest.mark.parametrize("link", ["{base}/Procedure?{query}", "Procedure?{query}", "?{query}", "/r4/Procedure?{query}"])
def test_further_pages_are_fetched(ehr, server, link):
    server.page_size = 2
    first_page = searchset([COLONOSCOPY] * 2, link.format(base=server.base, query="patient=p1&start=2"), total=7)
    server.hold(man(*[COLONOSCOPY] * 6, BYPASS))
    assert is_established(summary(ehr, call_of(man(), server, procedures=first_page)))
    assert server.asked() == ["Procedure"] * 3
    server.hold(man(*[COLONOSCOPY] * 7))
    assert summary(ehr, call_of(man(), server, procedures=first_page)) == ORDINARY
    assert is_bound(summary(ehr, call_of(man(), server, procedures=first_page | {"total": 8})))
    assert is_bound(summary(ehr, call_of(man(), procedures=first_page)))


def test_a_warning_on_any_page_leaves_the_list_partial(ehr, server):
    withheld = {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "code": "suppressed"}]}
    server.answers = {"2": gives(searchset([withheld], f"{server.base}/3")), "3": gives(searchset([]))}
    assert is_bound(summary(ehr, call_of(man(), server, conditions=searchset([], f"{server.base}/2"))))


def test_pages_without_an_end_are_given_up(ehr, server):
    call = call_of(man(), server, procedures=searchset([], f"{server.base}?page=0"))
    server.answers[""] = gives(call["prefetch"]["procedures"])
    assert is_bound(summary(ehr, call))
    assert len(server.seen) == 1
    server.answers[""] = lambda request: request.reply(searchset([], f"{server.base}?page={len(server.seen)}"))
    assert is_bound(summary(ehr, call))
    assert len(server.seen) == MOST_PAGES


def test_referenced_medications_are_fetched_once(ehr, server, stranger):
    server.hold(man(LISINOPRIL))
    treated = summary(ehr, call_of(man(order_of("Medication/m1", display="lisinopril")), server))
    included = searchset([order_of("Medication/m1"), LISINOPRIL])
    assert summary(ehr, call_of(man(), server, medicationRequests=included)) == treated != ORDINARY
    for reference in (f"{stranger.base}/Medication/m1", "Patient/p2", "Medication?code=1", "Medication/../Patient/p2"):
        assert is_bound(summary(ehr, call_of(man(order_of(reference)), server))), reference
    assert server.seen == []
    for reference in ("Medication/m1", f"{server.base}/Medication/m1"):
        assert summary(ehr, call_of(man(order_of(reference), order_of(reference)), server)) == treated
    assert server.asked() == ["Medication/m1"] * 2
    assert is_bound(summary(ehr, call_of(man(order_of("Medication/gone")), server)))
    server.hold(man(LISINOPRIL, order_of("Medication/m1")))
    assert summary(ehr, call_of(man(), server, only=[])) == treated


def test_what_cannot_be_had_is_never_taken_for_nothing(ehr, server):
    answers = [
        *(fails(status) for status in (401, 403, 404, 429, 500, 204, 304)),
        fails(429, Retry_After=3600),
        fails(302),
        fails(302, Location="/r4/Condition"),
        gives(b"<html>Please log in</html>"),
        gives(b"not packed", Content_Encoding="gzip"),
        gives([]),
        gives({"resourceType": "OperationOutcome"}),
        lambda request: setattr(request, "close_connection", True),
    ]
    for answer in answers:
        server.answers = dict.fromkeys(["Condition", "Observation", "Patient/p1", "more"], answer)
        assert is_bound(summary(ehr, call_of(man(), server, without=["conditions"])))
        assert is_bound(summary(ehr, call_of(man(), server, procedures=searchset([], f"{server.base}/more"))))
        ehr.post(RISK, call_of(man(), server, without=["smoking"]), 412)
        ehr.post(RISK, call_of(man(), server, without=["patient"]), 412)


def test_a_busy_server_is_tried_again_when_it_says(ehr, server):
    answers = [server.serve, fails(429, Retry_After=0)]
    server.answers["Condition"] = lambda request: answers.pop()(request)
    assert summary(ehr, call_of(man(), server, without=["conditions"])) == ORDINARY


@pytest.mark.parametrize("slow", ["hang", "drip"])
def test_a_slow_answer_ends_at_the_deadline_and_holds_up_no_other(connect, server, slow):
    server.answers["Condition"] = getattr(server, slow)
    ehr = connect(fetch_seconds=1)
    card = card_for(ehr, call_of(man(), server, only=["patient"]))
    assert is_bound(card["summary"])
    assert "13.5%" in card["summary"]


def test_a_slow_server_holds_only_some_threads(ehr, server):
    server.answers["Condition"] = server.hang
    call = call_of(man(), server, without=["conditions"])
    with ThreadPoolExecutor(9) as threads:
        ended = as_completed([threads.submit(summary, ehr, call) for _ in range(9)])
        turned_away = [next(ended).result() for _ in range(3)]
        server.released.set()
        waited = [future.result() for future in ended]
    assert all(map(is_bound, turned_away))
    assert waited == [ORDINARY] * 6


def test_calls_in_a_burst_each_get_their_own_patient(ehr, server, monkeypatch):
    monkeypatch.setattr("cardiorules_service.cds.waiting.PATIENCE_SECONDS", 30)
    calls, server.resources = [], []
    for number in range(12):
        record = man(pressure(150 + number, day=days_ago(1)))
        record = json.loads(json.dumps(record).replace("p1", f"patient-{number}"))
        server.resources += [entry["resource"] for entry in record["entry"]]
        calls.append(call_of(record, server, without=["patient", "bloodPressure"]))
    with ThreadPoolExecutor(12) as threads:
        for number, card in enumerate(threads.map(lambda call: card_for(ehr, call), calls)):
            assert f"{150 + number} mmHg" in card["detail"]


def test_the_size_limit_is_on_unpacked_bytes(connect, server):
    ehr, call = connect(fetch_mb=1), call_of(man(), server, only=["patient"])
    small, large = (json.dumps(searchset([], id="x" * size)).encode() for size in (400_000, 600_000))
    server.answers["Condition"] = gives(gzip.compress(small), Content_Encoding="gzip")
    assert summary(ehr, call) == ORDINARY
    for answer in (gives(large), gives(gzip.compress(large), Content_Encoding="gzip")):
        server.answers["Condition"] = answer
        assert is_bound(summary(ehr, call))
    server.answers["Condition"] = lambda request: request.reply(searchset([], f"?{len(server.seen)}", id="x" * 400_000))
    server.seen.clear()
    assert is_bound(summary(ehr, call_of(man(), server, without=["conditions"])))
    assert len(server.seen) == 3


def test_no_link_or_redirect_leaves_the_base(ehr, server, stranger):
    host = server.origin.removeprefix("http://")
    elsewhere = [
        f"{stranger.base}/Procedure",
        stranger.base.removeprefix("http:"),
        f"http://{host}@{stranger.base.removeprefix('http://')}",
        f"http://user@{host}/r4/Procedure",
        f"https://{host}/r4/Procedure",
        *(f"{server.base}{path}" for path in ("-other/x", "/../x", "/%2e%2E/x", "/..%2fx", "/%252e%252e/x", "/..;/x")),
        f"{server.base}/..\\x",
        "../x",
        "/x",
    ]
    for link in elsewhere:
        assert is_bound(summary(ehr, call_of(man(), server, procedures=searchset([], link)))), link
        server.answers["Condition"] = fails(307, Location=link)
        assert is_bound(summary(ehr, call_of(man(), server, without=["conditions"]))), link
    assert server.asked() == ["Condition"] * len(elsewhere)
    server.answers = {"Condition": fails(302, Location="moved"), "moved": gives(searchset([]))}
    assert summary(ehr, call_of(man(), server, without=["conditions"])) == ORDINARY


def test_only_the_callers_own_server_is_asked_and_only_with_its_token(ehr, server, stranger):
    call = call_of(man(), server, without=["smoking"])
    for named in (stranger.base, server.origin, f"{server.base}/more", f"{server.base}?x", None, 7):
        assert "not configured" in ehr.post(RISK, call | {"fhirServer": named}, 412)["detail"]
    for authorization in (None, "text", {}, {"access_token": "a\r\nX-Other: b"}):
        assert "fhirAuthorization." in ehr.post(RISK, call | {"fhirAuthorization": authorization}, 412)["detail"]
    ehr.post(RISK, call, 412, key=ehr.new_key("ehr"))
    for patient_id in ("p1,p2", "p1&_id=p2", "..", "p1/$everything", "p1#", "", "p1\n"):
        ehr.post(RISK, call | {"context": {"patientId": patient_id}, "prefetch": None}, 412)
    assert server.seen == []
    assert summary(ehr, call | {"fhirServer": server.base.replace("http", "HTTP") + "/"}) == ORDINARY


def test_the_environment_adds_no_proxy_and_a_server_no_cookie(ehr, server, stranger, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, stranger.origin)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    server.answers["Patient/p1"] = gives(server.resources[0], Set_Cookie="session=1")
    assert summary(ehr, call_of(man(), server, only=[])) == ORDINARY
    assert not any("Cookie" in request.headers for request in server.seen)


def test_no_token_or_patient_id_is_logged_or_kept(ehr, server, caplog):
    record = json.loads(json.dumps(man()).replace("p1", "Doe-4711"))
    server.hold(record)
    server.answers = {"Condition": fails(302, Location="/elsewhere/Doe-4711"), "Observation": fails(401)}
    caplog.handler.setFormatter(JsonFormatter())
    with caplog.at_level(logging.DEBUG), caplog.at_level(logging.DEBUG, "cardiorules_service"):
        problem = ehr.post(RISK, call_of(record, server, only=[]), 412)
    assert "HTTP 401" in problem["detail"]
    assert '"conditions":"a link leaves the configured address"' in caplog.text
    assert not re.search(f"Doe-4711|{TOKEN}", f"{caplog.text}{problem}{ehr.get('/v1/audit')}")
