import json

import pytest

from tests.ehr.mock_fhir import MockFhir
from tests.ehr.patients import man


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
