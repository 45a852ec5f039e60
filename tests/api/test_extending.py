"""A new algorithm or result column is declared once, and the whole API follows."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    command = [sys.executable, "-m", "tests.api.toy_extension", tmp_path_factory.mktemp("toy")]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return json.loads(result.stdout)


def test_a_toy_algorithm_gets_its_option_checked_documented_and_stored(seen):
    options = seen["schemas"]["JobRequest"]["properties"]
    assert "first_columns" in options["algorithm"]["enum"]
    assert options["how_many"]["description"] == "`first_columns`: how many."
    assert (seen["spec"]["how_many"], seen["default"]) == (2, 1)
    assert [error["field"] for error in seen["out of range"]] == ["how_many"]
    assert "an option of `first_columns`, not of `c45`" in seen["on another algorithm"]
    assert {rule["antecedent"][0]["column"] for rule in seen["sorted"]} == {"sex", "age"}


def test_a_toy_column_is_shown_sorted_filtered_exported_and_documented(seen):
    missed = [rule["significance"]["missed_events"] for rule in seen["sorted"]]
    assert missed == [rule["counts"]["n01"] for rule in seen["sorted"]] == sorted(missed, reverse=True)
    assert 0 < len(seen["filtered"]) == sum(count <= 30 for count in missed) < len(missed)
    assert pl.read_csv(seen["csv"].encode())["missed_events"].sort(descending=True).to_list() == missed
    assert seen["schemas"]["Significance"]["properties"]["missed_events"]["description"] == "Events outside the rule."
