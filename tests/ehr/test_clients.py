"""The file of CDS clients, the life of their tokens, their rotating keys, and TLS."""

import ipaddress
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import jwt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fhir.resources.R4B.capabilitystatement import CapabilityStatement

from cardiorules.errors import SettingsError
from cardiorules_service.cds import key_sets, outbound
from cardiorules_service.cds.addresses import parsed, path_under
from tests.ehr.hook_calls import ORDINARY, RISK, call_of, summary
from tests.ehr.mock_fhir import MockFhir, fails, gives
from tests.ehr.patients import man
from tests.ehr.test_cds import ISSUER, URL

KEYS = {name: ec.generate_private_key(ec.SECP384R1()) for name in ("old", "new")}


def jwks(*names):
    public = {name: jwt.algorithms.ECAlgorithm.to_jwk(KEYS[name].public_key(), as_dict=True) for name in names}
    return {"keys": [key | {"kid": name} for name, key in public.items()]}


def token(kid="old", path="/cds-services", issued=0, expires=300, issuer=ISSUER, **header):
    now = int(time.time())
    claims = {"iss": issuer, "aud": URL + path, "iat": now + issued, "nbf": now + issued, "exp": now + expires}
    return jwt.encode(claims | {"jti": str(time.time_ns())}, KEYS.get(kid, KEYS["old"]), "ES384", {"kid": kid} | header)


def accepts(api, sent):
    return api.send("GET", "/cds-services", key=sent).status_code == 200


@pytest.fixture
def trust(make_api, tmp_path):
    def start(*clients):
        listed = [{"issuer": ISSUER, "tenant": "default"} | client for client in clients]
        (tmp_path / "clients.json").write_text(json.dumps(listed), encoding="utf-8-sig")
        return make_api(cds_clients=tmp_path / "clients.json", public_url=URL, fetch_seconds=30)

    return start


@pytest.fixture
def wait(monkeypatch):
    """Move on the clock by which keys age."""
    now = [0.0]
    monkeypatch.setattr(key_sets, "monotonic", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


def test_a_token_lives_briefly_and_may_come_from_a_clock_that_is_ahead(trust):
    api, years = trust({"jwks": jwks("old")}), 10 * 365 * 86400
    for life in ({"issued": 10}, {"issued": 45, "expires": 345}, {"expires": 3600}):
        assert accepts(api, token(**life)), life
    for life in ({"expires": years}, {"expires": 7200}, {"issued": -years}, {"issued": 200}, {"expires": -10}):
        assert not accepts(api, token(**life)), life
    assert not accepts(api, token(issued=years, expires=years + 300))


def test_keys_rotate(trust, server, wait):
    server.answers["keys"] = gives(jwks("old"))
    api = trust({"jwks_url": f"{server.base}/keys"})
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(lambda sent: accepts(api, sent), [token() for _ in range(3)]))
    assert len(server.seen) == 1

    unusable = [{"kty": "oct", "kid": "secret", "k": "AAAA"}, {"kty": "EC", "kid": "torn"}, "text"]
    for_encryption = jwks("old")["keys"][0] | {"kid": "enc", "use": "enc"}
    server.answers["keys"] = gives({"keys": [*unusable, for_encryption, *jwks("old", "new")["keys"]]})
    assert accepts(api, token("new"))
    assert not any(accepts(api, token(kid)) for kid in ("enc", "secret", "torn", "other"))
    assert len(server.seen) == 2
    wait(key_sets.FLOOR_SECONDS)
    assert not accepts(api, token("other"))
    assert len(server.seen) == 3

    server.answers["keys"] = gives(jwks("new"))
    assert accepts(api, token("old"))
    wait(key_sets.FRESH_SECONDS + 1)
    assert not accepts(api, token("old"))
    assert accepts(api, token("new"))
    assert not any("Authorization" in request.headers for request in server.seen)


@pytest.mark.parametrize("outage", [fails(500), gives(b"<html>"), gives({}), fails(302, Location="/other")])
def test_keys_outlast_an_outage_for_a_while(trust, server, wait, outage):
    server.answers["keys"] = gives(jwks("old"))
    api = trust({"jwks_url": f"{server.base}/keys"})
    assert accepts(api, token())
    server.answers["keys"] = outage
    wait(key_sets.OUTAGE_SECONDS)
    assert all(accepts(api, token()) for _ in range(3))
    assert server.asked() == ["keys"] * 2
    wait(key_sets.FLOOR_SECONDS)
    assert not accepts(api, token())
    server.answers["keys"] = gives(jwks("old"))
    wait(key_sets.FLOOR_SECONDS)
    assert accepts(api, token())


def test_a_jku_must_be_the_configured_address(trust, server):
    server.answers["keys"] = gives(jwks("old"))
    api = trust({"jwks_url": f"{server.base}/keys"})
    with MockFhir() as stranger:
        for jku in (f"{stranger.base}/keys", f"{server.base}/keys/more", f"{server.base}/keys?of=other", "", 7):
            assert not accepts(api, token(jku=jku))
    assert stranger.seen == server.seen == []
    assert accepts(api, token(jku=f"{server.base}/keys"))


def test_a_client_fetches_only_from_its_own_servers(trust, server):
    server.hold(man())
    other = {"issuer": "https://other.example.org", "jwks": jwks("old")}
    api = trust({"jwks": jwks("old"), "fhir_servers": [f"{server.origin}/stu3", f"{server.base}/"]}, other)
    call = call_of(man(), server, only=[])
    api.post(RISK, call, 412, key=token(path=RISK, issuer=other["issuer"]))
    api.post(RISK, call, 412)
    assert server.seen == []
    assert summary(api, call, key=token(path=RISK)) == ORDINARY


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        ({"fhir_server": []}, "Did you mean 'fhir_servers'"),
        ({"fhir_servers": "https://ehr.example.org/r4"}, "must be a list"),
        ({"fhir_servers": ["http://ehr.example.org/r4"]}, "https://"),
        ({"fhir_servers": ["ehr.example.org/r4"]}, "plain URL"),
        ({"fhir_servers": ["https://me:hunter2@ehr.example.org/r4"]}, "password"),
        ({"fhir_servers": ["https://ehr.example.org/r4?x=1"]}, "no query"),
        ({"jwks_url": "https://ehr.example.org/keys"}, "either its keys"),
        ({"jwks": None, "jwks_url": "http://ehr.example.org/keys"}, "https://"),
        ({"jwks": {"keys": [{"kty": "oct", "kid": "1", "k": "hunter2"}]}}, "only public"),
        ({"key_name": "ward"}, "either the `issuer`"),
        ({"tenant": 7}, "must be text"),
    ],
)
def test_a_fault_in_the_file_is_named(trust, client, cause):
    with pytest.raises(SettingsError, match=f"client 2: .*{cause}") as caught:
        trust({"jwks": jwks("old")}, {"jwks": jwks("old")} | client)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("link", "segments"),
    [
        ("HTTPS://EHR.example.org:443/api/r4/Condition?x=../y", ["Condition"]),
        ("https://ehr.example.org/api/r4?_getpages=1", []),
        ("https://ehr.example.org/api/%72%34/x/../Patient/1", ["Patient", "1"]),
        ("http://ehr.example.org:443/api/r4/", None),
        ("https://ehr.example.org:8443/api/r4/", None),
        ("https://ehr.example.org:0/api/r4/", None),
        ("https://ehr.example.org.other.example/api/r4/", None),
        ("https://ehr.example.org\\@other.example/api/r4/", None),
        ("https://other.example#ehr.example.org/api/r4/", None),
        ("https://ehr.example.org/api/R4/", None),
        ("https://ehr.example.org/api%2Fr4/", None),
        ("https://ehr.example.org/api/r4//x", None),
        ("https://ehr.example.org/api/r4/.%2e%00/x", None),
        ("https://ehr.example.org/api/r4/%c0%ae%c0%ae/x", None),
        ("https://xn--/api/r4/", None),
        ("https://[/", None),
        ("https://ehr.example.org:port/api/r4/", None),
        ("urn:uuid:1", None),
    ],
)
def test_addresses_are_compared_by_their_parts(link, segments):
    base = httpx.URL("https://ehr.example.org/api/r4/")
    address = parsed(link, base)
    assert (address and path_under(base, address)) == segments


def write_certificate(path):
    """A self-signed certificate for loopback, with its key."""
    name, now = x509.Name.from_rfc4514_string("CN=mock"), datetime.now(UTC)
    key = KEYS["old"]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)


def test_a_servers_certificate_is_verified(trust, tmp_path, monkeypatch, request):
    write_certificate(tmp_path / "mock.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "mock.pem")
    request.addfinalizer(outbound._certificates.cache_clear)
    with MockFhir(tls) as server:
        server.hold(man())
        api, call = trust({"jwks": jwks("old"), "fhir_servers": [server.base]}), call_of(man(), server, only=[])
        assert "connection failed" in api.post(RISK, call, 412, key=token(path=RISK))["detail"]
        assert server.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mock.pem"))
        outbound._certificates.cache_clear()
        assert summary(api, call, key=token(path=RISK)) == ORDINARY


@pytest.mark.parametrize("settings", [{}, {"public_url": URL, "routes": "ehr"}])
def test_the_capability_statement_is_valid_and_needs_no_key(make_api, settings):
    response = make_api(**settings).send("GET", "/fhir/metadata?_format=json", headers={"Authorization": ""})
    assert (response.status_code, response.mimetype) == (200, "application/fhir+json")
    statement = CapabilityStatement.model_validate(response.json)
    (resource,) = statement.rest[0].resource
    (definition,) = statement.contained
    assert resource.operation[0].definition == f"#{definition.id}"
    assert f"/fhir/{resource.type}/${definition.code}" == "/fhir/RiskAssessment/$predict"
    assert (statement.fhirVersion, statement.implementation.url) == ("4.0.1", f"{URL}/fhir" if settings else None)
