import json
import logging
import re
import time
import uuid

import jwt
import polars as pl
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from markdown_it import MarkdownIt

from cardiorules.backend.logs import JsonFormatter
from cardiorules.results.wording.cards import validation
from cardiorules.results.wording.study import Study
from tests.ehr.patients import diagnosis, hook_call, man, pressure, smoking
from tests.ehr.test_fhir import TODAY, synthea
from tests.ehr.test_matching import CARDIAC, given, publish
from tests.shortlists import FAILING_JOB, one_finding_fails
from tests.support import condition, needs_material
from tests.workloads import MATERIAL

RISK = "framingham-risk"
URL, ISSUER = "https://cds.example.org", "https://ehr.example.org"
PRIVATE = ec.generate_private_key(ec.SECP384R1())


def cards(api, record, service=RISK, **options):
    return checked(api.post(f"/cds-services/{service}", hook_call(api, service, record), **options))


def checked(answer):
    """The field rules of CDS Hooks 2.0."""
    assert answer.keys() == {"cards"}
    assert len(answer["cards"]) <= 1
    for card in answer["cards"]:
        assert all(card.values())
        assert len(card["summary"]) < 140
        assert card["indicator"] in ("info", "warning", "critical")
        assert card["source"]["label"]
        assert uuid.UUID(card["uuid"])
    return answer["cards"]


def test_the_indicator_follows_the_risk(local):
    (usual,), (high,) = cards(local, man()), cards(local, man(smoking("449868002", TODAY)))
    assert (usual["summary"], usual["indicator"]) == (
        "Framingham 10-year cardiovascular risk 13.5% (intermediate)",
        "info",
    )
    assert "systolic pressure: 140 mmHg" in usual["detail"]
    assert ("24.4% (high)" in high["summary"], high["indicator"]) == (True, "warning")
    (established,) = cards(local, man(diagnosis("22298006")))
    assert ("does not apply" in established["summary"], established["indicator"]) == (True, "warning")
    assert not re.search(r"\blow\b|%", established["summary"] + established["detail"])
    assert cards(local, man(without=["smoking"]))[0]["summary"] == "No Framingham risk: smoking unknown"
    assert cards(local, man(deceasedDateTime="2020")) == []


def test_the_prefetch_must_be_about_the_patient_in_context(local):
    call, address = hook_call(local, RISK, man()), f"/cds-services/{RISK}"
    local.post(address, call | {"context": {"patientId": "another"}}, 422)
    assert local.post(address, call | {"prefetch": dict.fromkeys(call["prefetch"])}) == {"cards": []}


def test_a_publication_explains_with_three_rules_for_its_population_alone(api, cohort):
    rules = [[condition("sbp", ">=", cut)] for cut in (130, 135, 140, 145, 190)] + [
        [condition("family_history", "=", 1)]
    ]
    publish(api, given(api, cohort, *rules, holdout=0.5, correction="none"), CARDIAC, outcome="a further event")
    assert cards(api, man(), "chd") == []
    (card,) = cards(api, man(diagnosis("22298006"), pressure(155, day=TODAY)), "chd")
    assert card["summary"].startswith("4 mined rules fit. Established")
    assert card["detail"].count("held-out patients") == 3
    assert all(words in card["detail"] for words in ("a further event", "after an infarction", "without family"))
    publish(api, given(api, cohort, *rules, correction="none"))
    assert "**Not validated**" in cards(api, man(), "chd")[0]["detail"]


def test_a_card_gives_the_corrected_rate_against_known_patients(local, cohort):
    with_gaps = cohort.select("chd", sbp=pl.when(pl.int_range(pl.len()) % 4 > 0).then("sbp"))
    ruleset = local.mine(with_gaps, outcome={"column": "chd", "value": 1})
    (rule,) = local.rules(ruleset, stage="shortlist")
    publish(local, ruleset)
    (card,) = cards(local, man(pressure(190, day=TODAY)), "chd")
    counts = rule["counts"]
    assert f"new patients like these, expect {rule['finding']['rate_in_new_patients']['value']:.0%} " in card["detail"]
    others_rate = counts["n01"] / (counts["n01"] + counts["n00"])
    assert f"others \\({others_rate:.1%}\\). {rule['unknown']['patients']} with a missing value" in card["detail"]
    assert "**Not validated**" in card["detail"]


def test_a_finding_that_did_not_hold_reaches_no_ehr(local):
    ruleset = local.mine(one_finding_fails(), **FAILING_JOB)
    held, failed = local.rules(ruleset, stage="shortlist")
    assert held["finding"]["p_adjusted"] <= 0.05 < failed["finding"]["p_adjusted"]
    study = Study(local.get(f"/v1/rulesets/{ruleset['id']}", words=True))
    assert validation(failed, study).label == "Not significant"
    assert validation(held, study) is None

    warnings = publish(local, ruleset)["warnings"]
    assert "did-not-hold" in [notice["code"] for notice in warnings]
    body = {"records": [{"sex": "male", "sbp": 160}]}

    def matched(address, **options):
        (answer,) = local.post(address, body, **options)["items"]
        return [rule["id"] for rule in answer["matched"]]

    assert matched(f"/v1/rulesets/{ruleset['id']}/matches") == [held["id"], failed["id"]]
    assert matched(f"/v1/rulesets/{ruleset['id']}/matches", key=local.new_key("ehr")) == [held["id"]]
    assert matched("/v1/publications/chd/matches") == [held["id"]]
    (card,) = cards(local, man(pressure(160, day=TODAY)), "chd")
    assert card["summary"].startswith("1 mined rule fits")


def test_markup_in_data_stays_text_in_a_card(local, cohort):
    name, words = (
        "<img src=x onerror=alert(1)> **a** [b](http://e.example) `c` &amp;",
        "# www.e.example _i_ a@e.example\\",
    )
    ruleset = given(local, cohort.rename({"sbp": name}), [condition(name, ">=", 130)])
    publish(local, ruleset, {"description": words, "conditions": []}, title=name, outcome="~~x~~ | y ![](z)")
    tokens = MarkdownIt("gfm-like").parse(cards(local, man(), "chd")[0]["detail"])
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    shown = "".join(child.content for child in inline).replace("\N{WORD JOINER}", "")
    # As the title, and as an unknown column in an undecided rule and in the sentence above that.
    assert shown.count(name) == 3
    assert words in shown


@needs_material
def test_published_example_requests(local):
    def example(name):
        return json.loads((MATERIAL / f"data/fhir/examples/{name}.json").read_text())

    local.post(f"/cds-services/{RISK}", example("cds-hooks-request"), 412)
    assert checked(local.post(f"/cds-services/{RISK}", example("ahrq-patient-view-request")))
    for kind in ("accepted", "overridden", "overridden-reason"):
        local.post(f"/cds-services/{RISK}/feedback", example(f"cds-hooks-feedback-{kind}"), 200)
    assert local.get("/v1/audit")["items"][0]["details"]["feedback"][0]["outcome"] == "overridden"
    assert cards(local, synthea("prior-mi-m"))[0]["indicator"] == "warning"
    assert cards(local, synthea("deceased-mi-pci-cabg-f")) == []


@pytest.fixture
def trusting(make_api, stack, tmp_path):
    public = jwt.algorithms.ECAlgorithm.to_jwk(PRIVATE.public_key(), as_dict=True) | {"kid": "k"}
    (tmp_path / "clients.json").write_text(
        json.dumps([{"issuer": ISSUER, "tenant": "default", "jwks": {"keys": [public]}}])
    )
    return lambda: make_api(stack, cds_clients=tmp_path / "clients.json", public_url=URL, cors_origins=ISSUER)


def token(key=PRIVATE, algorithm="ES384", kid="k", **changes):
    claims = {"iss": ISSUER, "aud": f"{URL}/cds-services", "iat": int(time.time()), "exp": int(time.time()) + 300}
    claims = {name: value for name, value in (claims | {"jti": str(uuid.uuid4())} | changes).items() if value}
    return jwt.encode(claims, key, algorithm, {"kid": kid, "jku": "https://elsewhere.example/keys"})


def test_a_token_works_once_over_all_replicas(trusting):
    one, other, once = trusting(), trusting(), token()
    one.get("/cds-services", key=once)
    other.get("/cds-services", 401, key=once)
    one.get("/cds-services", 401, key=once)
    assert cards(one, man(), key=token(aud=["x", f"{URL}/cds-services/{RISK}"]))
    assert one.get("/v1/audit")["items"][0]["caller"] == f"issuer:{ISSUER}"
    one.get("/v1/datasets", 403, key=token(aud=f"{URL}/v1/datasets"))


def test_bad_tokens_are_refused_alike(trusting):
    api = trusting()
    bad = [
        token(exp=int(time.time()) - 60),
        token(aud=f"{URL}/cds-services/{RISK}"),
        token(iss="https://other.example"),
        token(jti=None),
        token(exp=None),
        token(kid="unknown"),
        token(ec.generate_private_key(ec.SECP384R1())),
        token(None, "none"),
        token("s" * 32, "HS256"),
        "eyJ.e.",
    ]
    assert len({api.get("/cds-services", 401, key=one)["detail"] for one in bad}) == 1


def test_cors_is_for_configured_origins_only(trusting):
    api, asking = (
        trusting(),
        {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"},
    )

    def allowed(method, path, origin):
        response = api.send(method, path, headers={"Authorization": "", "Origin": origin} | asking)
        return response.status_code, response.headers.get("Access-Control-Allow-Origin")

    assert allowed("OPTIONS", f"/cds-services/{RISK}", ISSUER) == (200, ISSUER)
    assert allowed("GET", "/cds-services", ISSUER) == (401, ISSUER)
    assert (
        allowed("GET", "/cds-services", f"{ISSUER}.elsewhere.example")
        == allowed("GET", "/v1/jobs", ISSUER)
        == (401, None)
    )


def test_calls_are_audited_and_no_patient_value_is_kept_logged_or_echoed(api, cohort, caplog):
    ruleset = given(api, cohort, [condition("sbp", ">=", 130)])
    publish(api, ruleset)
    caplog.handler.setFormatter(JsonFormatter())
    record = json.loads(json.dumps(man(pressure(173.25, day=TODAY))).replace("p1", "Doe-4711"))
    with caplog.at_level(logging.DEBUG, "cardiorules_service"):
        (card,) = cards(api, record, "chd")
        api.post("/fhir/RiskAssessment/$predict", record)
        errors = [
            api.post("/v1/risk-scores", {"patients": [{"sbp": "173.25", "sex": "Doe-4711"}]}, 422),
            api.post("/v1/risk-scores", {"patients": [{"sbp": 1173.25}]}),
            api.post("/v1/publications/chd/matches", {"records": [{"sbp": [173.25]}]}, 422),
        ]
    audit = api.get("/v1/audit")["items"]
    assert [entry["status"] for entry in audit] == [422, 200, 422, 200, 200, 200]
    assert (
        audit[4]["details"].items()
        >= {
            "publication": "chd",
            "version": 1,
            "ruleset_id": ruleset["id"],
            "card": card["uuid"],
            "user": "Practitioner/7",
        }.items()
    )
    assert "request_id" in caplog.text
    assert not re.search(r"173\.2|Doe-4711", f"{audit}{errors}{caplog.text}")
