"""The rules that no other rule of their class beats on every one of several measures."""

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, group_rows
from cardiorules.runtime.compiled import kernel

MAX_FRONT = 20_000


def pareto_front(merits: Floats, classes: Codes) -> Ints:
    """`merits` has a row a rule, higher being better. Rules that tie on all of them stand or fall together."""
    merits = merits + 0.0  # Makes minus zero the same bits as zero.
    groups, firsts = group_rows(classes, *(column.view(np.int64) for column in merits.T))
    merits, classes = merits[firsts], classes[firsts]
    # In this order, whatever beats a rule comes before it.
    order = np.lexsort([*(-merits.T[::-1]), classes])
    on_front, complete = _sweep(merits[order], classes[order], MAX_FRONT)
    if not complete:
        raise InputError("pareto", f"The front has over {MAX_FRONT:,} points. Name fewer measures, or add a `stage`.")
    kept = np.empty(len(order), np.bool_)
    kept[order] = on_front
    return np.flatnonzero(kept[groups])


@kernel
def _sweep(merits: Floats, classes: Codes, most: int) -> tuple[Flags, bool]:
    on_front, front = np.zeros(len(merits), np.bool_), np.empty((most, merits.shape[1]))
    start = size = 0
    for rule in range(len(merits)):
        if rule and classes[rule] != classes[rule - 1]:
            start = size
        beaten = False
        for member in range(size - 1, start - 1, -1):
            beaten = True
            for measure in range(1, merits.shape[1]):
                beaten &= front[member, measure] >= merits[rule, measure]
            if beaten:
                break
        if not beaten:
            if size == most:
                return on_front, False
            for measure in range(merits.shape[1]):
                front[size, measure] = merits[rule, measure]
            on_front[rule], size = True, size + 1
    return on_front, True
