import os
import subprocess
import sys
import time
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from cardiorules.backend.settings import PREFIX, Settings
from cardiorules.cli import main
from cardiorules_service.server import GRACE_SECONDS
from tests.deploy.manifests import CHART, container_of, may_connect, of_kind, pods_of, render, run, variables_of
from tests.support import needs_servers

pytestmark = needs_servers
FROM_THE_SECRET = {"database_url", "broker_url", "storage_url", "api_key"}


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
    "wrong",
    [
        "api.replica=3",
        "ingress.enabled=true",
        "settings.CARDIORULES_API_KEY=x",
        "ehr.settings.PGPASSWORD=x",
        "worker.keda.enabled=true",
        "networkPolicy.database.ports={70000}",
    ],
)
def test_wrong_values_are_refused(wrong):
    run("helm", "template", CHART, "--set", wrong, succeeds=False)


@pytest.fixture(scope="module")
def pods():
    return pods_of(render(ehr={"enabled": True}))


def mebibytes(quantity):
    return int(quantity[:-2]) * {"Mi": 1, "Gi": 1024}[quantity[-2:]]


def test_every_setting_reaches_every_pod():
    names = [PREFIX + setting.name.upper() for setting in fields(Settings) if setting.name not in FROM_THE_SECRET]
    given = dict.fromkeys([*names, "PGSSLMODE", "PGSSLROOTCERT", "SSL_CERT_FILE", "AWS_CA_BUNDLE"], "3")
    resources = render(settings=given, ehr={"enabled": True}, existingConfigMap="files", existingFilesSecret="keys")
    with_values_of_their_own = {"routes", "concurrency", "threads", "job_memory_mb", "heartbeat_file"}
    for pod in pods_of(resources).values():
        changed = {name for name, value in given.items() if variables_of(pod)[name] != value}
        assert {name.removeprefix(PREFIX).lower() for name in changed} <= with_values_of_their_own
        mounted = {mount["mountPath"] for mount in container_of(pod)["volumeMounts"]}
        assert mounted == {"/tmp", "/etc/cardiorules", "/etc/cardiorules-secrets"}


def test_the_default_limits_give_the_services_own_budgets(pods):
    for name, routes in [("api", "all"), ("ehr", "ehr")]:
        from_chart = Settings.from_env(variables_of(pods[name]))
        assert from_chart == Settings.from_env({"CARDIORULES_ROUTES": routes})
    worker = Settings.from_env(variables_of(pods["worker"]))
    limits = {name: mebibytes(container_of(pod)["resources"]["limits"]["memory"]) for name, pod in pods.items()}
    assert worker.concurrency * worker.job_memory_mb + 400 <= limits["worker"]
    assert limits["sweeper"] == limits["migrate"] >= limits["api"]


@pytest.mark.parametrize(
    ("limit", "processes", "budget", "heavy_processes"),
    [
        ("12Gi", 2, 8192, 2),
        ("1.5Gi", 2, 512, 1),
        ("2048Mi", 2, 1024, 1),
        ("4G", 2, 2543, 2),
        (6 * 2**30, 2, 4096, 2),
        ("6Gi", 8, 2048, 2),
        (None, 2, 4096, 2),
    ],
)
def test_the_heavy_budget_follows_the_memory_limit(limit, processes, budget, heavy_processes):
    api = {"resources": {"limits": {"memory": limit}}, "settings": {"CARDIORULES_API_PROCESSES": str(processes)}}
    settings = Settings.from_env(variables_of(pods_of(render(api=api))["api"]))
    assert (settings.heavy_memory_mb, settings.heavy_processes) == (budget, heavy_processes)


def test_a_budget_that_a_pod_cannot_hold_is_refused():
    options = ["--set", "ehr.enabled=true", "--set-string", "settings.CARDIORULES_HEAVY_MEMORY_MB=5000"]
    complaint = run("helm", "template", CHART, *options, succeeds=False)
    assert "ehr.resources.limits.memory of at least 5800Mi" in complaint
    run("helm", "template", CHART, *options, "--set-string", "ehr.settings.CARDIORULES_HEAVY_MEMORY_MB=1000")


def test_the_api_has_room_for_uploads_and_time_to_stop(pods):
    settings = Settings.from_env(variables_of(pods["api"]))
    container = container_of(pods["api"])
    room = mebibytes(container["resources"]["requests"]["ephemeral-storage"])
    assert room > settings.api_processes * 2 * settings.max_upload_mb
    assert pods["api"]["spec"]["volumes"] == [{"name": "tmp", "emptyDir": {}}]
    _, pause = container["lifecycle"]["preStop"]["exec"]["command"]
    assert pods["api"]["spec"]["terminationGracePeriodSeconds"] > int(pause) + GRACE_SECONDS


def test_another_volume_can_stand_in_for_the_nodes_disk():
    claim = {"persistentVolumeClaim": {"claimName": "scratch"}}
    pod = pods_of(render(tmpVolume=claim, api={"resources": {"requests": {"ephemeral-storage": None}}}))["api"]
    assert pod["spec"]["volumes"] == [{"name": "tmp", **claim}]
    assert "ephemeral-storage" not in container_of(pod)["resources"]["requests"]


@pytest.mark.parametrize("component", ["worker", "sweeper"])
@pytest.mark.parametrize(
    ("age", "passing"),
    [(5, {"startup", "readiness", "liveness"}), (300, {"liveness"}), (700, set()), (None, set())],
)
def test_a_short_outage_restarts_nobody(pods, component, age, passing, tmp_path):
    heartbeat = tmp_path / "heartbeat"
    if age is not None:
        heartbeat.touch()
        os.utime(heartbeat, (time.time() - age,) * 2)
    path_in_pod = variables_of(pods[component])["CARDIORULES_HEARTBEAT_FILE"]
    for probe in ("startup", "readiness", "liveness"):
        words = container_of(pods[component])[f"{probe}Probe"]["exec"]["command"]
        result = subprocess.run([word.replace(path_in_pod, str(heartbeat)) for word in words], capture_output=True)
        assert (result.returncode == 0) == (probe in passing)


def open_ports(resources, component, peer=None):
    policies = of_kind("NetworkPolicy", resources)
    pod = pods_of(resources)[component]
    candidates = [22, 53, 80, 443, 5432, 5433, 6379, 6380, 6432, 8333, 8443, 9000]
    return {port for port in candidates if may_connect(pod, port, policies, peer)}


def test_the_usual_neighbours_are_open_and_nothing_else():
    resources = render(ehr={"enabled": True})
    usual = {53, 443, 5432, 6379, 6380, 6432, 9000}
    for component in ("worker", "sweeper", "migrate"):
        assert open_ports(resources, component) == usual
    for component in ("api", "ehr"):
        assert open_ports(resources, component) == usual | {8443}


@pytest.mark.parametrize(
    ("settings", "port"),
    [
        ({"AWS_ENDPOINT_URL": "http://seaweed.storage:8333/"}, 8333),
        ({"AWS_ENDPOINT_URL_S3": "https://[fd00::1]:8333"}, 8333),
        ({"AWS_ENDPOINT": "http://minio"}, 80),
        ({"PGPORT": "5432, 5433"}, 5433),
    ],
)
def test_a_port_in_the_settings_is_opened(settings, port):
    resources = render(settings=settings)
    assert port in open_ports(resources, "worker") & open_ports(resources, "migrate")


def test_pod_identity_is_open_only_at_its_agent_and_only_with_an_account():
    agent = {"ipBlock": {"cidr": "169.254.170.23/32"}}
    with_account = render(serviceAccountName="storage")
    assert 80 in open_ports(with_account, "migrate", agent)
    assert 80 not in open_ports(with_account, "migrate")
    assert 80 not in open_ports(render(), "migrate", agent)


def test_a_neighbour_can_be_narrowed_or_closed():
    postgres = {"podSelector": {"matchLabels": {"app": "postgres"}}}
    closed = {"ports": []}
    resources = render(networkPolicy={"database": {"to": [postgres]}, "storage": closed, "fhir": closed})
    assert open_ports(resources, "api") == {53, 6379, 6380}
    assert open_ports(resources, "api", postgres) == {53, 5432, 6379, 6380, 6432}


def test_rules_of_ones_own_are_never_widened():
    resources = render(networkPolicy={"egress": [{"ports": [{"port": 5433}]}]}, serviceAccountName="storage")
    assert open_ports(resources, "api") == open_ports(resources, "migrate") == {53, 5433}
