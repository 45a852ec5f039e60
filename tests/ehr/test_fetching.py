"""Any subset of the prefetch, and fetching the rest from a mock FHIR server."""

import gzip
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date, timedelta

import pytest

from cardiorules.backend.logs import JsonFormatter
from cardiorules_service.cds.fetching import MOST_PAGES
from cardiorules_service.cds.prefetch import prefetch_for
from tests.ehr.mock_fhir import TOKEN, MockFhir, fails, gives, searchset
from tests.ehr.patients import SNOMED, about, coded, diagnosis, fill_prefetch, man, observed, pressure
from tests.ehr.test_matching import given, publish
from tests.support import condition, needs_material
from tests.workloads import MATERIAL

RISK = "/cds-services/framingham-risk"
ORDINARY = "Framingham 10-year cardiovascular risk 13.5% (intermediate)"
BYPASS = about("Procedure", status="completed", code=coded(SNOMED, "232717009"))
COLONOSCOPY = about("Procedure", status="completed", code=coded(SNOMED, "73761001", text="Colonoscopy"))
LISINOPRIL = {"resourceType": "Medication", "id": "m1", "code": {"text": "Lisinopril 10 MG Oral Tablet"}}
LIPIDS = ["cholesterol", "hdl"]


def days_ago(days):
    return (date.today() - timedelta(days=days)).isoformat()


def order_of(reference, **more):
    medication = {"reference": reference, **more}
    return about("MedicationRequest", status="active", intent="order", medicationReference=medication)


def is_bound(summary):
    return "at least" in summary


def is_established(summary):
    return summary.startswith("Established")


@pytest.fixture
def server():
    with MockFhir() as running:
        running.hold(man())
        yield running


@pytest.fixture
def stranger():
    """A second server, which is configured for nobody and must get no request."""
    with MockFhir() as running:
        yield running
    assert running.seen == []


@pytest.fixture
def connect(make_api, server, tmp_path):
    """Start a service whose admin key may fetch from the server. Only tests of the deadline come near it."""

    def start(base=server.base, **settings):
        clients = [{"tenant": "default", "key_name": "admin of default", "fhir_servers": [base]}]
        (tmp_path / "clients.json").write_text(json.dumps(clients))
        usual = {"cds_clients": tmp_path / "clients.json", "public_url": "https://cds.example.org", "fetch_seconds": 30}
        return make_api(**usual | settings)

    return start


@pytest.fixture
def ehr(connect):
    return connect()


def call_of(record, server=None, without=(), only=None, **sent):
    """A call with the record as its prefetch, less some keys and with others replaced."""
    call = fill_prefetch(prefetch_for(()), record)
    kept = [key for key in call["prefetch"] if key not in without and (only is None or key in only)]
    call["prefetch"] = {key: call["prefetch"][key] for key in kept} | sent
    if server:
        call |= {"fhirServer": server.base, "fhirAuthorization": {"access_token": TOKEN, "token_type": "Bearer"}}
    return call


def card_for(api, call, **options):
    (card,) = api.post(RISK, call, **options)["cards"]
    return card


def summary(api, call, **options):
    return card_for(api, call, **options)["summary"]


def test_each_key_is_needed_only_as_far_as_it_matters(local):
    for key in ("bmi", "weight", "height", "medicationStatements"):
        assert summary(local, call_of(man(), without=[key])) == ORDINARY
    for key in ("conditions", "procedures", "medicationRequests"):
        assert is_bound(summary(local, call_of(man(), without=[key]))), key
        assert is_bound(summary(local, call_of(man(), **{key: {"resourceType": "OperationOutcome"}}))), key
    for key in ("patient", "bloodPressure", "smoking"):
        assert f"failed: {key}." in local.post(RISK, call_of(man(), without=[key]), 412)["detail"]
    by_bmi = card_for(local, call_of(man(), without=["hdl"]))
    assert "15.9%" in by_bmi["summary"]
    assert "HDL could not be had" in by_bmi["detail"]
    assert "failed: hdl." in local.post(RISK, call_of(man(without=["bmi"]), without=["hdl"]), 412)["detail"]
    assert "failed: bmi." in local.post(RISK, call_of(man(without=LIPIDS), without=["bmi"]), 412)["detail"]


def test_a_key_that_could_not_have_given_a_score_is_not_needed(local):
    assert "smoking" in summary(local, call_of(man(without=["smoking"]), without=["bloodPressure"]))
    # A client of the first release knows nothing of weight and height.
    no_size = man(without=[*LIPIDS, "bmi"])
    assert summary(local, call_of(no_size, without=["weight", "height"])).startswith("No Framingham risk")


def test_weight_and_height_stand_in_for_bmi(local):
    record = man(observed("29463-7", 90.72, "kg"), observed("8302-2", 180, "cm"), without=[*LIPIDS, "bmi"])
    expected = summary(local, call_of(man(without=LIPIDS)))
    assert summary(local, call_of(record)) == summary(local, call_of(record, without=["bmi"])) == expected


def test_statements_that_broke_are_not_statements_that_do_not_exist(local):
    def failed(code):
        outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": code}]}
        return card_for(local, call_of(man(), medicationStatements=outcome))

    assert failed("not-supported")["summary"] == ORDINARY
    assert "only orders were read" in failed("not-supported")["detail"]
    assert is_bound(failed("timeout")["summary"])


def test_nothing_is_fetched_that_is_not_needed(ehr, server):
    assert summary(ehr, call_of(man(), server)) == ORDINARY
    assert summary(ehr, call_of(man(), server, without=["bmi", "weight", "height"])) == ORDINARY
    assert is_established(summary(ehr, call_of(man(diagnosis("22298006")), server, only=["patient", "conditions"])))
    for record in (man(birthDate=days_ago(3000)), man(deceasedBoolean=True)):
        assert ehr.post(RISK, call_of(record, server, only=["patient"])) == {"cards": []}
    assert server.seen == []
    assert summary(ehr, call_of(man(), server, without=["bmi", "smoking"])) == ORDINARY
    assert server.asked() == ["Observation"]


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


def test_a_rule_gets_the_observations_that_it_uses(ehr, server, cohort):
    publish(ehr, given(ehr, cohort, [condition("bmi", ">=", 25), condition("sbp", ">=", 135)], correction="none"))
    call = call_of(man(), without=["bmi"])
    assert "BMI: 28" not in str(ehr.send("POST", "/cds-services/chd", call).json)
    (card,) = ehr.post("/cds-services/chd", call_of(man(), server, without=["bmi"]))["cards"]
    assert "BMI: 28" in card["detail"]
    assert "rule fits" in card["summary"]
    unsorted = searchset([pressure(140)], f"{server.base}/more")
    (card,) = ehr.post("/cds-services/chd", call_of(man(), bloodPressure=unsorted))["cards"]
    assert "rule fits" not in card["summary"]


def test_a_publication_refuses_only_when_it_cannot_tell_whom_it_is_for(local, cohort):
    healthy_men = [condition("sex", "=", "male"), condition("prior_cvd", "=", False)]
    ruleset = given(local, cohort, [condition("sbp", ">=", 135)], correction="none")
    publish(local, ruleset, {"description": "Healthy men", "conditions": healthy_men})
    address = "/cds-services/chd"
    assert "failed: conditions." in local.post(address, call_of(man(), without=["conditions", "bmi"]), 412)["detail"]
    assert local.post(address, call_of(man(gender="female"), only=["patient"])) == {"cards": []}
    assert local.post(address, call_of(man(), only=["patient", "conditions", "procedures"]))["cards"]


def test_a_sites_codes_are_searched_for_as_data(connect, server, tmp_path):
    (tmp_path / "codes.json").write_text(json.dumps({"hdl": ["urn:lab|HDL #1&x=y", "urn:lab|a,b$"]}))
    ehr = connect(fhir_codes=tmp_path / "codes.json")
    template = ehr.get("/cds-services")["services"][0]["prefetch"]["hdl"]
    assert "urn:lab|HDL%20%231%26x%3Dy" in template
    assert "urn:lab|a%5C%2Cb%5C%24" in template
    server.hold(man(observed("", 50, "mg/dL") | {"code": coded("urn:lab", "HDL #1&x=y")}, without=["hdl"]))
    assert summary(ehr, call_of(man(), server, without=["hdl"])) == ORDINARY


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


@pytest.mark.parametrize(
    ("ages", "self_query", "is_trusted"),
    [
        ([10, 20, 30, 40, 50], None, True),
        ([10, 10, 20], "code=x&_sort=-date", True),
        ([50, 40, 30, 20, 10], "code=x&_sort=-date", False),
        ([10, 20, 30, 40, 50], "code=x", False),
        ([10, 20, 40, 30, 50, 60], None, False),
        ([10, 20], None, False),
        ([10], "code=x&_sort=-date", False),
    ],
)
def test_a_first_page_is_the_newest_only_if_it_is_seen_to_be_sorted(ehr, server, ages, self_query, is_trusted):
    page = searchset([pressure(140, day=days_ago(age)) for age in ages], f"{server.base}/more")
    if self_query:
        page["link"].append({"relation": "self", "url": f"{server.base}/Observation?{self_query}"})
    server.answers["more"] = gives(searchset([pressure(181, day=days_ago(1))]))
    assert (summary(ehr, call_of(man(), bloodPressure=page)) == ORDINARY) == is_trusted
    fetched = card_for(ehr, call_of(man(), server, bloodPressure=page))
    assert ("181 mmHg" in fetched["detail"], bool(server.seen)) == (not is_trusted, not is_trusted)


def test_a_sorted_page_of_unusable_values_is_read_past(ehr, server):
    wrong = [pressure(110, day=days_ago(age)) | {"status": "entered-in-error"} for age in range(1, 11)]
    server.answers["more"] = gives(searchset([pressure(140)]))
    assert summary(ehr, call_of(man(), server, bloodPressure=searchset(wrong, f"{server.base}/more"))) == ORDINARY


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


def test_a_complaint_about_sort_or_count_costs_no_answer(ehr, server):
    def complaint(severity, parameter, code="not-supported"):
        issue = {"severity": severity, "code": code, "details": {"text": f"Unknown parameter: {parameter}"}}
        return {"resourceType": "OperationOutcome", "issue": [issue]}

    ignored = {
        "conditions": searchset([complaint("warning", "_count")]),
        "bloodPressure": searchset([pressure(140), complaint("warning", "_sort")]),
    }
    assert summary(ehr, call_of(man(), **ignored)) == ORDINARY
    assert is_bound(summary(ehr, call_of(man(), conditions=searchset([complaint("warning", "_count", "too-costly")]))))
    by_luck = [*(pressure(140, day=days_ago(age)) for age in range(1, 9)), complaint("warning", "_sort")]
    assert summary(ehr, call_of(man(), bloodPressure=searchset(by_luck, f"{server.base}/more"))) != ORDINARY
    refused = {"conditions": complaint("error", "_count"), "bloodPressure": searchset([complaint("error", "_sort")])}
    server.refused_parameters = {"_sort", "_count"}
    assert summary(ehr, call_of(man(), server, **refused)) == ORDINARY


def test_a_risk_by_bmi_is_not_low_while_the_lipids_cannot_be_had(local):
    young = {"birthDate": days_ago(35 * 366), "gender": "female"}
    assert "(low)" in summary(local, call_of(man(without=LIPIDS, **young)))
    assert "low" not in summary(local, call_of(man(**young), without=LIPIDS))


def test_a_server_need_not_offer_statements(ehr, server):
    for status, is_ordinary in {400: True, 403: True, 404: True, 429: False, 503: False}.items():
        server.answers["MedicationStatement"] = fails(status)
        assert (summary(ehr, call_of(man(), server, without=["medicationStatements"])) == ORDINARY) == is_ordinary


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


@needs_material
def test_the_reported_calls(ehr, server):
    def case(name):
        return json.loads((MATERIAL / f"cases/ehr/{name}.json").read_text())

    baseline = summary(ehr, case("00-baseline"))
    assert summary(ehr, case("06a-no-statement-key")) == summary(ehr, case("06c-bmi-key-omitted")) == baseline
    paged = case("06d-procedures-paged")
    paged["prefetch"]["procedures"]["link"][0]["url"] = f"{server.base}/page2"
    assert is_bound(summary(ehr, paged))
    paged |= {"fhirServer": server.base, "fhirAuthorization": {"access_token": TOKEN}}
    server.answers["page2"] = gives(searchset([]))
    assert summary(ehr, paged) == baseline
    server.answers["page2"] = gives(searchset([BYPASS]))
    assert is_established(summary(ehr, paged))
