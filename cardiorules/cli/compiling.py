"""A second process for a machine's first job. It compiles the measure tree, which comes last and is half the wait."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cardiorules.cli.children import command_line
from cardiorules.miners.c45.learn import TreeOptions, learn
from cardiorules.review.measure_tree import code_measure
from cardiorules.runtime.compiled import noticing_compilation
from cardiorules.runtime.runner import Runner


@contextmanager
def compiling_trees_meanwhile() -> Iterator[None]:
    """A block that starts the second process as soon as it has to compile anything, and stops it at the end.

    The two share only the cache on disk. The block compiles for itself whatever it does not find there.
    """
    started: list[subprocess.Popen[bytes]] = []

    def start_once() -> None:
        if not started:
            started.append(subprocess.Popen(command_line((__name__,)), stderr=subprocess.DEVNULL))

    try:
        with noticing_compilation(start_once):
            yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def grow_a_small_tree() -> None:
    """Grow, prune and apply a tree, with the types that the measure tree has."""
    rows = np.arange(8)
    columns = [code_measure("measure", rows.astype(np.float64), levels=2).column]
    labels = (rows // 4).astype(np.int32)
    view = learn(columns, rows, labels, (False, True), TreeOptions(), Runner())
    view.tree.predict(columns, rows)


if __name__ == "__main__":
    grow_a_small_tree()
