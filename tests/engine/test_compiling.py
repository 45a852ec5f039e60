"""The cache of compiled kernels, and the second process of a machine's first job."""

import os
import subprocess
import sys

DOUBLING = """
import numpy as np
from cardiorules.runtime.compiled import kernel, noticing_compilation

@kernel
def scale(values):
    return values[0] * (1 + 1)
"""


def output_of(script, folder=None):
    """Run a script in a new process. With a folder, it has a cache of its own there."""
    command, variables = [sys.executable, "-c", script], {}
    if folder:
        (folder / "script.py").write_text(script)
        command, variables = [sys.executable, folder / "script.py"], {"NUMBA_CACHE_DIR": str(folder / "cache")}
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_each_signature_is_compiled_once_into_a_file_of_its_own(tmp_path):
    script = f"""{DOUBLING}
with noticing_compilation(lambda: print("compiling")):
    print(scale(np.array([21])), scale(np.array([0.25])))
"""
    assert output_of(script, tmp_path) == ["compiling", "compiling", "42", "0.5"]
    assert output_of(script, tmp_path) == ["42", "0.5"]

    # As if two processes had each taken the other's name.
    first, second = (tmp_path / "cache").rglob("*.nbc")
    first.write_bytes(second.read_bytes())
    assert output_of(script, tmp_path) == ["compiling", "42", "0.5"]


def test_a_full_disk_after_an_upgrade_does_not_bring_back_the_old_kernel(tmp_path):
    script = f"""{DOUBLING}
import os, resource
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
if os.path.exists(os.path.dirname(__file__) + "/full"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
try:
    print(scale(np.array([21])))
except OSError:
    print("full")
"""
    assert output_of(script, tmp_path) == ["42"]
    upgraded = script.replace("(1 + 1)", "(1 + 1 + 1)")
    (tmp_path / "full").touch()
    assert output_of(upgraded, tmp_path) == ["full"]
    (tmp_path / "full").unlink()
    assert output_of(upgraded, tmp_path) == ["63"]


def test_the_second_process_starts_once_if_anything_is_compiled_and_ends_with_the_job(tmp_path):
    script = f"""{DOUBLING}
import psutil
from cardiorules.cli.compiling import compiling_trees_meanwhile

with compiling_trees_meanwhile():
    scale(np.array([21]))
    scale(np.array([0.25]))
    print(len(psutil.Process().children()))
print(len(psutil.Process().children()))
"""
    assert output_of(script, tmp_path) == ["1", "0"]
    assert output_of(script, tmp_path) == ["0", "0"]


def test_the_second_process_compiles_the_very_kernels_that_the_measure_tree_calls():
    script = """
import cardiorules
from cardiorules.cli.compiling import grow_a_small_tree
from cardiorules.miners.c45.grow import _grow
from cardiorules.miners.c45.prune import _prune
from cardiorules.rules.tree import _vote
from cardiorules.synthetic import synthetic_cohort

grow_a_small_tree()
print(*(len(kernel.signatures) for kernel in (_grow, _prune, _vote)))
ruleset = cardiorules.mine(synthetic_cohort(1500), {"algorithm": "apriori", "outcome": {"column": "chd"}})
assert ruleset.measure_tree
print(*(len(kernel.signatures) for kernel in (_grow, _prune, _vote)))
"""
    assert output_of(script) == ["1"] * 6
