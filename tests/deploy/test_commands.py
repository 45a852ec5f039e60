"""The commands as a user runs them, on the embedded stack."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest

from cardiorules import Client
from cardiorules.client import ServiceError
from tests.ehr.patients import fill_prefetch, man
from tests.servers import eventually, free_port

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def environment(folder, **more):
    own = {name: value for name, value in os.environ.items() if not name.startswith("CARDIORULES_")}
    return (
        own | {"CARDIORULES_HOME": str(folder / "home"), "PATH": f"{BIN}:{own['PATH']}", "TMPDIR": str(folder)} | more
    )


def command(folder, *arguments, code=0, **more):
    result = subprocess.run(
        [BIN / "cardiorules", *arguments],
        cwd=folder,
        env=environment(folder, **more),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == code, result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout + result.stderr


class Served:
    def __init__(self, folder, **more):
        self.folder, self.port = folder, free_port()
        self.url, self.output = f"http://127.0.0.1:{self.port}", folder / f"output-{self.port}"
        with self.output.open("w") as output:
            arguments = [BIN / "cardiorules", "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment(folder, **more),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        eventually(lambda: "Serving on" in self.output.read_text() or self.process.poll() is not None, 180)
        return self

    def stop(self, number):
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(number)
        self.process.wait(30)
        eventually(
            lambda: not any(child.is_running() and child.status() != "zombie" for child in children),
            errors=psutil.Error,
        )

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop(signal.SIGTERM)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("served"), CARDIORULES_API_KEY="key") as running:
        yield running


def test_serve_shows_its_key_once_and_a_killed_one_loses_no_job(tmp_path, cohort):
    with Served(tmp_path, CARDIORULES_HEAVY_PROCESSES="0") as first:
        (key,) = re.findall(r"CARDIORULES_API_KEY=(\S+)", first.output.read_text())
        assert "served already" in command(tmp_path, "serve", "--port", "0", code=1)
        with Client(first.url, key) as client:
            job = client.submit(
                client.upload(cohort)["id"],
                {"algorithm": "apriori", "outcome": {"column": "chd"}, "negative_control": 60},
            )
        first.stop(signal.SIGKILL)
    with Served(tmp_path) as second, Client(second.url, key) as client:
        assert key not in second.output.read_text()
        assert client.wait(job["id"], timeout=120)["ruleset_id"]
        second.stop(signal.SIGINT)
        assert second.process.returncode == 0


def test_mine_prints_and_saves(served, tmp_path, cohort):
    cohort.rename({"smoker": "[red]smoker\x1b[2J"}).write_csv(tmp_path / "in.csv", separator=";")
    remote = {"CARDIORULES_URL": served.url, "CARDIORULES_API_KEY": "key"}
    job = ["mine", "in.csv", "--outcome", "CHD=1", "--set", "max_conditions=2"]
    output = command(tmp_path, *job, "--output", "rules.json", "--report", "report.html", **remote)
    assert "[red]smoker [2J" in output
    assert "\x1b" not in output
    command(tmp_path, *job, "--output", "rules.parquet", **remote)
    assert [rule["id"] for rule in json.loads((tmp_path / "rules.json").read_text())] == pl.read_parquet(
        tmp_path / "rules.parquet"
    )["id"].to_list()
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "Did you mean 'chd'" in command(tmp_path, "mine", "in.csv", "--outcome", "chf", code=1, **remote)
    assert "overwrite" in command(tmp_path, *job, "--output", "in.csv", code=2, **remote)


def test_keys_and_wrong_settings(served, tmp_path):
    key = command(served.folder, "keys", "create", "--tenant", "north", "--name", "ward").strip()
    with Client(served.url, key) as client:
        assert client.get("/v1/datasets")["total"] == 0
        (line,) = [line for line in command(served.folder, "keys", "list").splitlines() if "north" in line]
        command(served.folder, "keys", "revoke", line.split()[0])
        with pytest.raises(ServiceError, match="valid key"):
            eventually(lambda: not client.get("/v1/datasets"), 10)
    assert "Run `cardiorules migrate`" in command(tmp_path, "api", code=1)
    command(tmp_path, "migrate")
    assert "CARDIORULES_PUBLIC_URL" in command(tmp_path, "api", code=1, CARDIORULES_CDS_CLIENTS="clients.json")
    assert "CARDIORULES_THREADS must be" in command(tmp_path, "worker", code=1, CARDIORULES_THREADS="0")


def test_the_client_sends_again_what_was_not_answered(served, cohort, monkeypatch):
    import httpx

    send, lost = httpx.Client.send, set()

    def lose_each_first_answer(self, request, **options):
        response = send(self, request, **options)
        if request.method == "POST" and request.url.path not in lost:
            lost.add(request.url.path)
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", lose_each_first_answer)
    with Client(served.url, "key") as client:
        before = [client.get(f"/v1/{kind}")["total"] for kind in ("datasets", "jobs")]
        ruleset = client.mine(
            client.upload(cohort)["id"], {"algorithm": "apriori", "outcome": {"column": "chd"}, "max_conditions": 2}
        )
        assert [client.get(f"/v1/{kind}")["total"] - 1 for kind in ("datasets", "jobs")] == before
        assert [rule["id"] for rule in client.rules(ruleset["id"], sort="-lift")] == client.frame(
            ruleset["id"], sort="-lift"
        )["id"].to_list()
    assert len(lost) == 2


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if re.search("```(python|bash)", page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run(page, served, tmp_path):
    """Blocks marked `python` or `bash` run in order. Those marked `sh` install or start things, and do not."""
    own = environment(tmp_path, CARDIORULES_URL=served.url, CARDIORULES_API_KEY="key", NO_PROXY="127.0.0.1")
    for language, interpreter in (("bash", ["bash", "-euo", "pipefail", "-c"]), ("python", [sys.executable, "-c"])):
        code = "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)).replace("uv run ", "")
        result = subprocess.run([*interpreter, code], cwd=tmp_path, env=own, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-1500:] + result.stderr[-1500:]
        assert '"type":"about:blank"' not in result.stdout


def test_the_client_publishes_tries_and_rolls_back(served, cohort):
    with Client(served.url, "key") as client:
        dataset = client.upload(cohort.select("chd", "sbp"))["id"]
        ruleset = client.mine(dataset, {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}})["id"]
        everyone = {"description": "Everyone", "conditions": []}
        client.publish("tried", ruleset, everyone)
        assert client.publish("tried", ruleset, everyone, mode="silent")["live_version"] == 1
        call = fill_prefetch(client.get("/cds-services")["services"][1]["prefetch"], man())
        for _ in range(5):
            client.post("/cds-services/tried", call)
        eventually(lambda: [run["totals"]["fired"] for run in client.usage("tried")] == [5, 5])
        assert client.set_mode("tried", "live", version=2)["live_version"] == 2
        assert client.roll_back("tried")["restores"] == 1
        client.delete("/v1/publications/tried")
