"""Runs every benchmark, or those named, each in a process of its own. One that fails does not stop the rest."""

import subprocess
import sys

NAMES = (
    *("apriori", "trees", "miners", "study", "command", "shapes", "features"),
    *("service", "load", "stopping", "soundness", "approximations", "classifiers"),
)

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
if failed:
    sys.exit(f"These failed: {', '.join(failed)}.")
