"""The command from start to exit, beside the import of its three large libraries."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.timing import best_of, ratio, row, side_by_side, spread, timer
from tests.workloads import MATERIAL

COMMAND = Path(sys.executable).with_name("cardiorules")
ALL_THREADS = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
JOBS = {
    "mine, 303 patients": ["mine", MATERIAL / "data/cleveland.csv", "--outcome=num>0"],
    "mine, 4,240 patients": ["mine", MATERIAL / "data/framingham.csv", "--outcome=TenYearCHD"],
    "mine with c45": ["mine", MATERIAL / "data/framingham.csv", "--outcome=TenYearCHD", "--algorithm=c45"],
    "demo": ["demo"],
}


def run(*command, **variables):
    subprocess.run(command, env=ALL_THREADS | variables, check=True, capture_output=True)


def first_run(arguments):
    """The seconds that the command takes when no kernel has been compiled."""
    with tempfile.TemporaryDirectory() as folder:
        return best_of(1, lambda: run(COMMAND, *arguments, NUMBA_CACHE_DIR=folder))[0]


if __name__ == "__main__":
    # An installed package has its bytecode.
    for package in ("cardiorules", "service", "workers"):
        run(sys.executable, "-m", "compileall", Path(__file__).parents[1] / package)
    row("--help, s", best_of(3, lambda: run(COMMAND, "--help"))[0])
    row("command", "s", "the imports, s", "ratio", "the first run ever, s")
    imports = timer(run, sys.executable, "-c", "import polars, numba, scipy.special")
    for name, arguments in JOBS.items():
        run(COMMAND, *arguments)
        own, baseline = side_by_side(timer(run, COMMAND, *arguments), imports)
        row(name, median(own), median(baseline), ratio(own, baseline), spread([first_run(arguments) for _ in range(3)]))
