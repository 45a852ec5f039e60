"""Reaching S3: TLS, plain HTTP, and the cause of a fault in the log."""

import datetime
import ipaddress
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cardiorules.backend.objects import Objects
from cardiorules.backend.storage_errors import StorageError, StorageFullError
from cardiorules.errors import SettingsError
from tests.erasing.s3_servers import keys_for
from tests.servers import free_port

LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
BUCKET = "s3://bucket/prefix"


class MockS3(ThreadingHTTPServer):
    """Gives every request the same answer."""

    answer = (200, b"<ListBucketResult></ListBucketResult>")

    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def reply(handler):
                handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
                status, body = self.answer
                handler.send_response_only(status)
                handler.send_header("Content-Length", str(len(body)))
                handler.end_headers()
                handler.wfile.write(body)

            do_GET = do_PUT = reply

        super().__init__(("127.0.0.1", 0), Handler)


@pytest.fixture
def serve(monkeypatch):
    """Starts a mock, with TLS if it is given a file of a key and its certificate, and points the variables at it."""
    with MockS3() as server:

        def start(pem=None):
            if pem:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(pem)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            for name, value in keys_for(f"{'https' if pem else 'http'}://127.0.0.1:{server.server_port}").items():
                monkeypatch.setenv(name, value)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            return server

        for name in ("AWS_CA_BUNDLE", "AWS_ALLOW_HTTP"):
            monkeypatch.delenv(name, raising=False)
        yield start
        server.shutdown()


def self_signed(folder, name):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string("CN=test")
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName([name]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private_key = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "server.pem").write_bytes(private_key + certificate.public_bytes(pem))
    return folder / "server.pem"


def test_a_private_authority_is_trusted_only_when_named(serve, tmp_path, monkeypatch):
    serve(self_signed(tmp_path, LOOPBACK))
    with pytest.raises(StorageError, match=r"not trusted.*AWS_CA_BUNDLE"):
        Objects(BUCKET).check()
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    assert Objects(BUCKET).paths() == []


def test_a_certificate_for_another_name_is_refused(serve, tmp_path, monkeypatch):
    serve(self_signed(tmp_path, x509.DNSName("other.example")))
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with pytest.raises(StorageError, match="another name"):
        Objects(BUCKET).check()


def test_an_http_endpoint_is_used_as_written(serve):
    serve()
    assert Objects(BUCKET).paths() == []


def test_the_endpoint_for_s3_alone_goes_first(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    assert Objects(BUCKET).paths() == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_ALLOW_HTTP", "false"),
        ("AWS_CA_BUNDLE", "missing.pem"),
        ("AWS_CA_BUNDLE", __file__),
        ("AWS_ENDPOINT_URL", "127.0.0.1:9000"),
    ],
)
def test_a_wrong_variable_is_named_at_start(serve, monkeypatch, name, value):
    serve()
    monkeypatch.setenv(name, value)
    with pytest.raises(SettingsError, match=name):
        Objects(BUCKET)


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (403, "SignatureDoesNotMatch", StorageError),
        (404, "NoSuchBucket", StorageError),
        (507, "XMinioStorageFull", StorageFullError),
    ],
)
def test_the_log_has_the_cause_and_no_secret(serve, caplog, status, code, kind):
    serve().answer = (status, f"<Error><Code>{code}</Code><StringToSign>dummy-secret</StringToSign></Error>".encode())
    objects = Objects(BUCKET)
    for use in (lambda: objects.put("a/b", b"c"), lambda: objects.get("a/b")):
        with pytest.raises(kind):
            use()
    assert [record.fields["cause"] for record in caplog.records] == [f"S3: it answered {status} {code}"] * 2


def test_a_server_that_is_down_is_named(serve, monkeypatch):
    serve()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StorageError, match="refused"):
        Objects(BUCKET).check()
