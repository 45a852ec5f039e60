import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from cardiorules.synthetic import synthetic_cohort
from tests.harness import Api
from tests.servers import S3, Postgres, Redis, Servers
from tests.support import needs_servers

# The tests start dozens of Python processes. Without cached bytecode, each would compile every library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CARDIORULES_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where nothing may be: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def servers():
    with Postgres() as postgres, Redis() as broker, S3() as s3:
        yield Servers(postgres, broker, s3)


@pytest.fixture(params=["embedded", pytest.param("production", marks=needs_servers)])
def stack(request, monkeypatch):
    """The settings that choose a stack."""
    environment = request.getfixturevalue("servers").new_environment() if request.param == "production" else {}
    for name, value in environment.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    return environment


@pytest.fixture
def make_api(tmp_path):
    made = []

    def make(stack=(), **chosen):
        own = {f"CARDIORULES_{name.upper()}": str(value) for name, value in {"home": tmp_path, **chosen}.items()}
        made.append(Api(dict(stack) | own))
        return made[-1]

    yield make
    for api in made:
        api.close()


@pytest.fixture
def api(make_api, stack):
    """On both stacks."""
    return make_api(stack)


@pytest.fixture
def local(make_api):
    """On the embedded stack alone, for what does not depend on the store."""
    return make_api()


@pytest.fixture(scope="session")
def cohort():
    return synthetic_cohort(2500)
