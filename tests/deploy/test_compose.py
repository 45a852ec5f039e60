from dataclasses import fields

import pytest
import yaml

from cardiorules.backend.settings import PREFIX, Settings
from cardiorules.cli import main
from cardiorules_service.server import GRACE_SECONDS
from tests.deploy.manifests import REPOSITORY

SERVICES = yaml.safe_load((REPOSITORY / "compose.yaml").read_text())["services"]


@pytest.mark.parametrize("name", ["api", "worker", "migrate"])
def test_every_setting_is_given_or_passed_on(name):
    environment = SERVICES[name]["environment"]
    ours = {variable for variable in environment if variable.startswith(PREFIX)}
    # The home holds only the embedded stack's files.
    assert ours == {PREFIX + setting.name.upper() for setting in fields(Settings) if setting.name != "home"}
    given = {variable.removeprefix(PREFIX).lower() for variable in ours if environment[variable] is not None}
    assert given == {"api_key", "database_url", "broker_url", "storage_url", "heartbeat_file"}
    assert SERVICES[name].get("command", ["api"])[0] in main.commands


def test_the_api_has_a_disk_for_uploads_and_time_to_stop():
    api = SERVICES["api"]
    assert api["environment"]["TMPDIR"] in api["volumes"]
    assert int(api["stop_grace_period"].removesuffix("s")) > GRACE_SECONDS


def test_the_workers_health_check_reads_its_heartbeat():
    worker = SERVICES["worker"]
    assert worker["environment"]["CARDIORULES_HEARTBEAT_FILE"] in worker["healthcheck"]["test"][-1]
