"""Shared by the benchmarks. Import it before polars, which reads its thread count once."""

import os
import statistics
import subprocess
import sys
import time

os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def best_of(repeats, function):
    """The shortest wall time, and the last result."""
    times = []
    for _ in range(repeats):
        result = None
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def seconds_of(function):
    """The time of one run: the shortest of up to five calls, or of as many as begin within a second."""
    deadline = time.perf_counter() + 1
    times = []
    while len(times) < 5 and time.perf_counter() < deadline:
        times.append(best_of(1, function)[0])
    return min(times)


def side_by_side(*timers, runs=5):
    """Call the timers in turn, again and again, so that a slow spell of the machine hits all. A list for each timer."""
    return list(zip(*([timer() for timer in timers] for _ in range(runs)), strict=True))


def timer(function, *arguments, **options):
    """A timer of one call, for `side_by_side`."""
    return lambda: seconds_of(lambda: function(*arguments, **options))


def spread(figures):
    """The median of some runs, and their range."""
    return f"{statistics.median(figures):.3g} ({min(figures):.3g} to {max(figures):.3g})"


def ratio(numerators, denominators):
    """The `spread` of the ratios within each run."""
    return spread([top / bottom for top, bottom in zip(numerators, denominators, strict=True)])


def peak_megabytes(code):
    """The peak resident memory of a new Python process that runs `code`, imports and table included."""
    report = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
    output = subprocess.run([sys.executable, "-c", f"{code}\n{report}"], capture_output=True, text=True, check=True)
    return int(output.stdout.split()[-1]) / 1024


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
