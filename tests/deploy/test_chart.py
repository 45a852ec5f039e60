import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cardiorules.backend.settings import Settings
from cardiorules.cli import main
from tests.support import needs_servers

pytestmark = needs_servers
CHART = Path(__file__).parents[2] / "helm"


def run(*command, check=True):
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0) == check, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "values", [CHART / "values.yaml", *sorted(CHART.glob("ci/*.yaml"))], ids=lambda path: path.stem
)
def test_the_chart_is_valid_and_starts_what_exists(values, tmp_path):
    run("helm", "lint", "--strict", CHART, "--values", values)
    (tmp_path / "all.yaml").write_text(run("helm", "template", "ward", CHART, "--values", values))
    run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", tmp_path / "all.yaml")
    resources = [resource for resource in yaml.safe_load_all((tmp_path / "all.yaml").read_text()) if resource]
    pods = [resource["spec"]["template"]["spec"] for resource in resources if resource["kind"] in ("Deployment", "Job")]
    assert len(pods) >= 4
    assert "Secret" not in {resource["kind"] for resource in resources}
    for pod in pods:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        main.commands[container["args"][0]].make_context("", container["args"][1:])
        given = {
            one["name"]: one["value"] for one in container["env"] if "value" in one and one["name"].startswith("CARDIO")
        }
        settings = Settings.from_env(given)
        assert all(str(getattr(settings, name[12:].lower())).startswith(value) for name, value in given.items())


@pytest.mark.parametrize(
    "wrong", ["api.replica=3", "ingress.enabled=true", "settings.CARDIORULES_API_KEY=x", "worker.keda.enabled=true"]
)
def test_wrong_values_are_refused(wrong):
    run("helm", "template", CHART, "--set", wrong, check=False)
