"""The built image's commands and probes. `.ci/image` runs this file, which plain `pytest` leaves out.

Each command starts as an engine would start it: from the image's entry point, as its user, as process 1, with no
capabilities and on a read-only root. The network is the host's, where PostgreSQL and Redis run on loopback.
"""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from cardiorules import Client
from tests.deploy.manifests import REPOSITORY, container_of, pods_of, render, run, variables_of
from tests.servers import Postgres, Redis, eventually, free_port

ROOT = Path(os.environ["IMAGE_ROOT"])
IMAGE = json.loads(Path(os.environ["IMAGE_DESCRIPTION"]).read_text())["OCIv1"]["config"]
COMPOSE = yaml.safe_load((REPOSITORY / "compose.yaml").read_text())["services"]
KEY = "key-for-the-tests"
USER = 10001

# This runs in a mount namespace of its own, so nothing stays mounted.
_ENTER = """
root=$1 tmp=$2 objects=$3 user=$4
shift 4
mount --bind "$root" "$root"
mount --bind "$tmp" "$root/tmp"
mount -o remount,bind,noexec "$root/tmp"
mount --bind "$objects" "$root/objects"
mount -t proc proc "$root/proc"
mount -t tmpfs -o mode=755 dev "$root/dev"
mkdir -m 1777 "$root/dev/shm"
for device in null zero urandom; do
  touch "$root/dev/$device"
  mount --bind "/dev/$device" "$root/dev/$device"
done
mount -o remount,bind,ro "$root"
exec chroot "$root" setpriv --reuid "${user%:*}" --regid "${user#*:}" --clear-groups --no-new-privs \
  --bounding-set=-all env -i "$@"
"""


class Container:
    """The image with a /tmp of its own."""

    def __init__(self, folder, objects, variables):
        self.tmp = folder / "tmp"
        self.tmp.mkdir(parents=True)
        self.tmp.chmod(0o1777)
        self.log = folder / "log"
        self.objects = objects
        self.variables = [*IMAGE["Env"], *(f"{name}={value}" for name, value in variables.items())]

    def command(self, *words):
        isolation = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", _ENTER, "sh"]
        return [*isolation, ROOT, self.tmp, self.objects, IMAGE["User"], *self.variables, *words]

    def passes(self, *words):
        return subprocess.run(self.command(*words), capture_output=True).returncode == 0

    @contextmanager
    def running(self, *arguments):
        with self.log.open("w") as log:
            process = subprocess.Popen(self.command(*IMAGE["Entrypoint"], *arguments), stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            print(self.log.read_text())


@pytest.fixture(scope="module")
def pods():
    return pods_of(render())


@pytest.fixture
def containers(pods, tmp_path):
    """A container for each of the chart's pods, with that pod's variables."""
    objects = tmp_path / "objects"
    objects.mkdir()
    # As an engine does with a new volume.
    owner = (ROOT / "objects").stat()
    shutil.chown(objects, owner.st_uid, owner.st_gid)
    with Postgres() as postgres, Redis() as redis:
        secret = {
            "CARDIORULES_DATABASE_URL": postgres.new_database(),
            "CARDIORULES_BROKER_URL": f"redis://127.0.0.1:{redis.port}/0",
            "CARDIORULES_STORAGE_URL": "/objects",
            "CARDIORULES_API_KEY": KEY,
        }
        yield {name: Container(tmp_path / name, objects, secret | variables_of(pod)) for name, pod in pods.items()}


def test_the_user_has_a_name_and_a_group_and_cannot_write_to_the_root(tmp_path):
    container = Container(tmp_path, tmp_path, {})
    identity = run(*container.command("id"))
    assert identity.startswith(f"uid={USER}(cardiorules) gid={USER}(cardiorules)")
    assert "Read-only file system" in run(*container.command("touch", "/var/tmp/file"), succeeds=False)
    assert container.passes("test", "-s", "/etc/ssl/certs/ca-certificates.crt")
    assert {variable.partition("=")[0] for variable in IMAGE["Env"]}.isdisjoint({"SSL_CERT_FILE", "PIP_INDEX_URL"})


def compiled_kernels(folder):
    """A digest of each file, since numba would write a kernel that it compiled again under the same name."""
    return {path.relative_to(folder): sha256(path.read_bytes()).digest() for path in folder.rglob("*.nb?")}


def test_a_job_runs_end_to_end_and_everything_stops_cleanly(pods, containers):
    run(*containers["migrate"].command(*IMAGE["Entrypoint"], *container_of(pods["migrate"])["args"]))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    commands = {"api": ["api", "--port", str(port)], "worker": ["worker"], "sweeper": ["sweeper"]}
    readiness = container_of(pods["worker"])["readinessProbe"]["exec"]["command"]
    assert not containers["worker"].passes(*readiness)

    with ExitStack() as stack:
        processes = {name: stack.enter_context(containers[name].running(*words)) for name, words in commands.items()}
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            path = container_of(pods["api"])[probe]["httpGet"]["path"]
            eventually(lambda path=path: httpx.get(url + path, trust_env=False).is_success, 300, httpx.TransportError)
        for name in ("worker", "sweeper"):
            eventually((containers[name].tmp / "heartbeat").exists, 300)
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                assert containers[name].passes(*container_of(pods[name])[probe]["exec"]["command"])
        for name in ("api", "worker"):
            _, *health_check = COMPOSE[name]["healthcheck"]["test"]
            words = [word.replace("$$", "$").replace(":8000", f":{port}") for word in health_check]
            assert containers[name].passes(*words)

        client = stack.enter_context(Client(url, KEY))
        table = "smoker,chd\n" + "1,1\n" * 80 + "1,0\n" * 20 + "0,1\n" * 20 + "0,0\n" * 80
        dataset = client.upload(table.encode())
        job = client.submit(dataset["id"], {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}})
        ruleset_id = client.wait(job["id"], timeout=300)["ruleset_id"]
        (finding,) = client.rules(ruleset_id, stage="shortlist")
        assert "smoker = 1" in finding["text"]
        (answer,) = client.match(ruleset_id, [{"smoker": 1}])
        assert finding["id"] in json.dumps(answer)
        assert b"<svg" in client.download(f"/v1/rulesets/{ruleset_id}/report")
        assert {path.stat().st_uid for path in containers["api"].objects.rglob("*")} == {USER}

        for name, process in processes.items():
            (first_process,) = psutil.Process(process.pid).children()
            first_process.terminate()
            assert process.wait(pods[name]["spec"]["terminationGracePeriodSeconds"]) == 0

    shipped = compiled_kernels(ROOT / "opt/cardiorules/kernels")
    assert shipped
    for name in commands:
        assert compiled_kernels(containers[name].tmp / "kernels") == shipped, f"the {name} did not start warm"
        # A warning, such as Celery's about root, would not be JSON.
        lines = [json.loads(line) for line in containers[name].log.read_text().splitlines()]
        assert not [line for line in lines if line["level"].lower() not in ("debug", "info")]
