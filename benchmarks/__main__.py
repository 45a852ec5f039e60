"""Runs every benchmark, each in a process of its own."""

import subprocess
import sys

for name in (
    "apriori",
    "trees",
    "miners",
    "study",
    "service",
    "load",
    "stopping",
    "shapes",
    "soundness",
    "approximations",
    "classifiers",
):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
