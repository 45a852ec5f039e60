"""The Pareto front: the rules that no other rule of their class beats on several measures at once."""

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, group_rows
from cardiorules.runtime.compiled import kernel

MAX_FRONT = 20_000


def pareto_front(merits: Floats, classes: Codes) -> Ints:
    """The positions of the rules on the front.

    A rule is beaten by one of its class that is better on some measure and worse on none. Rules that tie on every
    measure are one point, and stand or fall together.

    Args:
        merits: By rule and measure: a value of which higher is better.
        classes: By rule: its class.

    Raises:
        InputError: If the front has more than `MAX_FRONT` points.
    """
    merits = merits + 0.0  # This gives minus zero the same bits as zero.
    merit_bits = [column.view(np.int64) for column in merits.T]
    point_of_rule, firsts = group_rows(classes, *merit_bits)
    points = merits[firsts]
    point_classes = classes[firsts]

    # Sort by class, and then best first by each measure in turn. `lexsort` takes its main key last.
    descending = -points.T
    order = np.lexsort([*descending[::-1], point_classes])
    sorted_on_front, complete = _sweep(points[order], point_classes[order], MAX_FRONT)
    if not complete:
        raise InputError("pareto", f"The front has over {MAX_FRONT:,} points. Name fewer measures, or add a `stage`.")
    on_front = np.empty(len(order), np.bool_)
    on_front[order] = sorted_on_front
    return np.flatnonzero(on_front[point_of_rule])


@kernel
def _sweep(points: Floats, classes: Codes, max_front: int) -> tuple[Flags, bool]:
    """Find the front of sorted points. Whatever beats a point comes before it, so one pass is enough.

    Returns:
        Whether each point is on the front, and whether the sweep finished within `max_front` points.
    """
    measures = points.shape[1]
    on_front = np.zeros(len(points), np.bool_)
    front = np.empty((max_front, measures))
    front_size = 0
    class_start = 0
    for point in range(len(points)):
        if point > 0 and classes[point] != classes[point - 1]:
            class_start = front_size

        beaten = False
        for member in range(front_size - 1, class_start - 1, -1):
            # The order already makes the member at least as good on measure 0.
            beaten = True
            for measure in range(1, measures):
                beaten &= front[member, measure] >= points[point, measure]
            if beaten:
                break
        if beaten:
            continue

        if front_size == max_front:
            return on_front, False
        for measure in range(measures):
            front[front_size, measure] = points[point, measure]
        front_size += 1
        on_front[point] = True
    return on_front, True
