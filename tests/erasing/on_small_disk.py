"""Fills the disk at the given folder, uses the service there, and prints what it answered.

Where no disk is mounted at the folder, one is simulated.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from sqlalchemy import Engine, event

from tests.erasing.test_durability import MI, PATIENT
from tests.erasing.test_markers import JOBS, MARKER, marked_table, sweep, upload
from tests.erasing.traces import traces
from tests.harness import Api
from tests.support import THESIS_APRIORI

DISK_BYTES = 32 * 2**20


def simulate(disk):
    """Count the files in a folder against a small disk, and fail SQLite's writes when they fill it."""

    def disk_usage(_folder):
        used = sum(path.stat().st_size for path in disk.rglob("*") if path.is_file())
        return SimpleNamespace(total=DISK_BYTES, free=max(DISK_BYTES - used, 0))

    def refuse_if_full(_cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and not disk_usage(disk).free:
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error

    shutil.disk_usage = disk_usage
    event.listen(Engine, "do_execute", refuse_if_full)
    event.listen(Engine, "do_executemany", refuse_if_full)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while free := shutil.disk_usage(disk).free:
            filler.write(bytes(free))


def main(disk):
    if not os.path.ismount(disk):
        simulate(disk)
    api = Api({"CARDIORULES_HOME": str(disk / "home"), "CARDIORULES_REQUESTS_PER_MINUTE": "399"})
    marked = upload(api, marked_table())
    kept = api.mine(marked, **JOBS["whole tree"])
    dataset = api.upload(THESIS_APRIORI)
    ruleset = api.mine(dataset, **MI)
    sweep(api)
    answers = {}

    def note(name, method, path, body=None, **options):
        answers[name] = api.send(method, path, body, **options).status_code

    fill(disk)
    note("read", "GET", f"/v1/rulesets/{ruleset['id']}/rules")
    note("upload", "POST", "/v1/datasets", data=b"a,b\n1,2\n3,4\n")
    note("submit", "POST", "/v1/jobs", {"dataset_id": dataset["id"], "algorithm": "apriori", **MI})
    answers["first probe"] = api.get("/readyz")["status"]
    note("call", "POST", "/v1/risk-scores", PATIENT)
    fill(disk)
    sweep(api)
    note("call with no room left", "POST", "/v1/risk-scores", PATIENT)
    note("second probe", "GET", "/readyz")
    for name, path in {"dataset": f"datasets/{marked['id']}", "rule set": f"rulesets/{ruleset['id']}"}.items():
        fill(disk)
        note(f"delete {name}", "DELETE", f"/v1/{path}")
    note("read again", "GET", f"/v1/rulesets/{kept['id']}/rules")
    answers["traces"] = list(traces(api, MARKER))

    (disk / "filler").unlink()
    sweep(api)
    note("upload with room", "POST", "/v1/datasets", data=b"a,b\n1,2\n3,4\n")
    answers["last probe"] = api.get("/readyz")["status"]
    answers["audited"] = api.get("/v1/audit")["total"]
    print(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
