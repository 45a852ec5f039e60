"""Fills the disk that is mounted at the given folder, uses the service there, and prints what it answered."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from tests.erasing.test_durability import MI, PATIENT
from tests.erasing.test_markers import JOBS, MARKER, marked_table, sweep, upload
from tests.erasing.traces import traces
from tests.harness import Api
from tests.support import THESIS_APRIORI


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def main(disk):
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
