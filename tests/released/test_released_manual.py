"""A program that follows the released manual keeps working."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.test_commands import Served, environment
from tests.released import stored

RELEASED = stored.manual_examples()
TODAY = stored.examples_in(Path(__file__).parents[2])
INTERPRETERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}

# tests/deploy/test_commands.py runs today's pages, and so every released page whose code has not changed. The README
# runs here in any case: it uses the command, the API and the library, and it keeps this test itself in working order.
PAGES = [page for page, blocks in RELEASED.items() if page == "README.md" or blocks != TODAY.get(page)]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("served"), CARDIORULES_API_KEY="key") as running:
        yield running


@pytest.mark.parametrize("page", PAGES)
def test_the_released_manuals_examples_run(page, served, tmp_path):
    variables = environment(tmp_path, CARDIORULES_URL=served.url, CARDIORULES_API_KEY="key", NO_PROXY="127.0.0.1")
    for language, interpreter in INTERPRETERS.items():
        code = "\n".join(RELEASED[page][language]).replace("uv run ", "")
        result = subprocess.run([*interpreter, code], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-1500:] + result.stderr[-1500:]
        assert '"type":"about:blank"' not in result.stdout
