"""The chart on a real API server. `.ci/chart` runs this file, which plain `pytest` leaves out."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.deploy.control_plane import Namespace, control_plane
from tests.deploy.manifests import CHART, REPOSITORY, may_connect, of_kind, render, run, variables_of
from tests.servers import Postgres, eventually, free_port

RELEASED_COMMIT = "ce38bba"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture
def namespace(plane, database_url, tmp_path):
    namespace = Namespace(*plane)
    addresses = {
        "CARDIORULES_DATABASE_URL": database_url,
        "CARDIORULES_BROKER_URL": f"redis://127.0.0.1:{free_port()}/0",
        "CARDIORULES_STORAGE_URL": str(tmp_path / "objects"),
    }
    namespace.create("secrets", "cardiorules", stringData=addresses)
    namespace.create("serviceaccounts", "storage")
    return namespace


@pytest.fixture
def released_chart(tmp_path):
    archive = tmp_path / "released.tar"
    command = ["git", "archive", "--output", archive, RELEASED_COMMIT, "helm"]
    if subprocess.run(command, cwd=REPOSITORY, capture_output=True).returncode:
        pytest.skip("the released commit is not in this clone's history")
    run("tar", "--extract", "--file", archive, "--directory", tmp_path)
    return tmp_path / "helm"


def deploy(namespace, chart, *options, needs_port):
    """Install or upgrade. The hook's pod must be able to reach a port, under the policies that stand while it waits."""
    with ThreadPoolExecutor() as pool:
        helm = pool.submit(namespace.helm, "upgrade", "--install", "--timeout=90s", "ward", chart, *options)
        eventually(lambda: helm.done() or namespace.waiting_migration(), 90)
        assert not helm.done(), helm.result()
        hook = namespace.waiting_migration()
        policies = namespace.list("networkpolicies")
        namespace.run_here(hook)
        notes = helm.result()
    assert may_connect(hook, needs_port, policies)
    return notes


def newest_pods(namespace):
    """A pod of each Deployment's present version, by component, once the server has admitted them."""

    def look():
        found = {}
        pods = namespace.list("pods")
        for deployment in namespace.list("deployments"):
            template = deployment["spec"]["template"]
            labels = template["metadata"]["labels"]
            own = [pod for pod in pods if labels.items() <= pod["metadata"]["labels"].items()]
            current = [pod for pod in own if pod["spec"]["containers"] == template["spec"]["containers"]]
            if not current:
                return None
            found[labels["app.kubernetes.io/component"]] = current[0]
        return found

    return eventually(look)


def policy_names(namespace):
    return {
        policy["metadata"]["name"].removeprefix("ward-cardiorules-") for policy in namespace.list("networkpolicies")
    }


def test_install_move_the_database_and_uninstall(namespace, database_url):
    everything = ["--values", CHART / "ci/everything-values.yaml", "--set", "worker.keda.enabled=false"]
    assert "Warning" not in deploy(namespace, CHART, *everything, needs_port=6380)
    assert set(newest_pods(namespace)) == {"api", "ehr", "worker", "sweeper"}
    assert policy_names(namespace) == {"network", "fhir"}
    # KEDA is not installed, but its query can be put to the schema that the hook made.
    (scaler,) = of_kind("ScaledObject", render(worker={"maxReplicas": 2, "keda": {"enabled": True}}))
    with psycopg.connect(database_url) as connection:
        assert connection.execute(scaler["spec"]["triggers"][0]["metadata"]["query"]).fetchone() == (0,)

    deploy(namespace, CHART, "--set", "networkPolicy.database.ports={25060}", needs_port=25060)
    pods = newest_pods(namespace)
    assert set(pods) == {"api", "worker", "sweeper"}
    assert may_connect(pods["worker"], 25060, namespace.list("networkpolicies"))
    assert not may_connect(pods["worker"], 5432, namespace.list("networkpolicies"))

    namespace.helm("uninstall", "ward")
    assert not namespace.list("deployments")
    assert not policy_names(namespace)


@pytest.mark.parametrize(
    ("options", "port", "policies"),
    [
        (["--reset-then-reuse-values"], 6432, {"network", "fhir"}),
        (["--reuse-values"], 5432, {"network"}),
        (["--reset-then-reuse-values", "--set", "networkPolicy.enabled=false"], 25060, set()),
    ],
    ids=["new-defaults", "reused-values", "policy-turned-off"],
)
def test_upgrade_from_the_released_chart_and_roll_back(namespace, released_chart, options, port, policies):
    own_values = ["--values", released_chart / "ci/everything-values.yaml", "--set", "worker.keda.enabled=false"]
    deploy(namespace, released_chart, *own_values, needs_port=5432)
    assert not may_connect(newest_pods(namespace)["api"], 6432, namespace.list("networkpolicies"))

    notes = deploy(namespace, CHART, *options, needs_port=port)
    # Reused values keep the released chart's small sweeper.
    assert ("Raise sweeper.resources" in notes) == ("--reuse-values" in options)
    pods = newest_pods(namespace)
    assert variables_of(pods["ehr"])["CARDIORULES_HEAVY_MEMORY_MB"] == "1024"
    assert variables_of(pods["sweeper"])["CARDIORULES_RETENTION_DAYS"] == "90"
    assert policy_names(namespace) == policies

    namespace.helm("rollback", "ward")
    assert policy_names(namespace) == {"network"}
