"""A full disk still allows reading and deleting."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from cardiorules.backend import disk
from tests.erasing.test_durability import MI
from tests.erasing.test_markers import delete
from tests.support import THESIS_APRIORI

# The mount is in a namespace of its own, so it ends with the process.
MOUNTED = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=32m tmpfs "$0" && exec "$@"']


def test_on_a_full_disk(tmp_path):
    """The disk is real where a user may mount one, and otherwise simulated."""
    command = [sys.executable, "-m", "tests.erasing.on_small_disk", tmp_path]
    if shutil.which("unshare") and subprocess.run([*MOUNTED, tmp_path, "true"], check=False).returncode == 0:
        command = [*MOUNTED, tmp_path, *command]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr[-3000:]
    assert json.loads(ran.stdout) == {
        "read": 200,
        "upload": 507,
        "submit": 507,
        "first probe": "storage-full",
        "call": 200,
        "call with no room left": 507,
        "second probe": 503,
        "delete dataset": 204,
        "delete rule set": 204,
        "read again": 200,
        "traces": [],
        "upload with room": 201,
        "last probe": "ready",
        "audited": 1,
    }


def test_a_job_whose_rule_set_does_not_fit_says_so(local, monkeypatch):
    dataset = local.upload(THESIS_APRIORI)
    job = local.submit(dataset, **MI)
    monkeypatch.setattr(disk, "has_room", lambda *_: False)
    monkeypatch.setattr("cardiorules_workers.attempt._PATIENCE_SECONDS", 0)
    assert local.upload(THESIS_APRIORI, status=507)["code"] == "disk-full"
    failed = local.finish(job)
    assert (failed["error"]["code"], failed["attempts"]) == ("disk-full", 1)
    delete(local, dataset)
    assert local.stored_objects() == []
