"""An installation and a home that cannot be written to. A file stands in each one's way, which stops root too."""

import os
import subprocess
import sys

import pytest

MODULE = """
from cardiorules.runtime.compiled import kernel

@kernel
def double(number):
    return 2 * number

print(double(21))
"""


@pytest.mark.parametrize("others_may_write", [False, True])
def test_kernels_run_and_are_cached_only_in_a_private_folder(tmp_path, others_may_write):
    (tmp_path / "module.py").write_text(MODULE)
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    spare = tmp_path / f"cardiorules-kernels-{os.geteuid()}"
    if others_may_write:
        spare.mkdir()
        spare.chmod(0o777)
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked)) | {"TMPDIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, tmp_path / "module.py"], env=os.environ | variables, capture_output=True, text=True
    )
    assert result.stdout == "42\n", result.stderr
    assert result.stderr.count("Set NUMBA_CACHE_DIR") == others_may_write
    assert bool(list(spare.rglob("*.nbc"))) != others_may_write
