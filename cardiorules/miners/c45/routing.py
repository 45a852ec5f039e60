"""The training rows on their way down a tree, as growing and pruning move them. Each node has a stretch of them."""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.training import Training, branch_of
from cardiorules.runtime.arrays import Codes, Floats, Ints
from cardiorules.runtime.compiled import inlined, lean


class WeightedRows(NamedTuple):
    """Training rows, each with the weight that it has in its node."""

    ids: Codes
    weights: Floats

    @classmethod
    def of(cls, data: Training) -> "WeightedRows":
        """All the training rows, and as much free room after them."""
        return cls(np.arange(len(data.labels), dtype=np.int32), data.weights).doubled()

    def doubled(self) -> "WeightedRows":
        """A copy with twice the room."""
        return WeightedRows(*(np.concatenate([array, np.empty_like(array)]) for array in self))  # type: ignore[arg-type]


class Spare(NamedTuple):
    """Room for a copy of any stretch, with each row's branch."""

    ids: Codes
    weights: Floats
    branches: Codes

    @classmethod
    def of(cls, data: Training) -> "Spare":
        """The room for these training rows."""
        count = len(data.labels)
        return cls(np.empty(count, np.int32), np.empty(count), np.empty(count, np.int32))


@inlined
def stretch_weight(rows: WeightedRows, start: int, stop: int) -> float:
    """The weight of the `rows` from `start` up to `stop`."""
    total = 0.0
    for position in range(np.uint64(start), np.uint64(stop)):
        total += rows.weights[position]
    return total


@inlined
def sum_by_class(data: Training, rows: WeightedRows, start: int, stop: int, sums: Floats) -> None:
    """Fill row 0 of `sums` with the weight of each class of `data` among the `rows` from `start` up to `stop`."""
    for label in range(data.classes):
        sums[0, label] = 0
    for position in range(np.uint64(start), np.uint64(stop)):
        row_label = data.labels[np.uint32(rows.ids[position])]
        sums[0, np.uint32(row_label)] += rows.weights[position]


@inlined
def copy_stretch(rows: WeightedRows, start: int, stop: int, portion: float, destination: int) -> int:
    """Copy the `rows` from `start` up to `stop` to the position `destination`, with a `portion` of their weight.

    Returns:
        Where the copy stops.
    """
    for position in range(start, stop):
        rows.ids[destination] = rows.ids[position]
        rows.weights[destination] = rows.weights[position] * portion
        destination += 1
    return destination


@lean
def group_by_branch(
    codes: Codes,
    is_complete: bool,
    cut: int,
    rows: WeightedRows,
    start: int,
    stop: int,
    branch_stops: Ints,
    spare: Spare,
) -> None:
    """Reorder a node's rows by their branch, with the unknown values last. It is a stable counting sort.

    Args:
        codes: By training row: its code for the feature that the node tests.
        is_complete: Whether none of those is unknown.
        cut: The highest rank that goes left, or -1 for a categorical test.
        rows: The rows to reorder.
        start: Where the node's stretch starts.
        stop: Where it stops.
        branch_stops: Gets, by branch, where its rows stop.
        spare: Room for a copy of the stretch.
    """
    if cut >= 0 and is_complete:
        branch_stops[0] = _group_in_two(codes, cut, rows, start, stop, spare)
        branch_stops[1] = stop
        return

    # Copy the rows aside, and count each branch.
    cursors = branch_stops
    for branch in range(len(cursors)):
        cursors[branch] = 0
    for offset in range(np.uint64(stop - start)):
        row = rows.ids[np.uint64(start) + offset]
        branch = branch_of(codes[np.uint32(row)], cut)
        spare.ids[offset] = row
        spare.weights[offset] = rows.weights[np.uint64(start) + offset]
        spare.branches[offset] = branch
        if branch >= 0:
            cursors[np.uint32(branch)] += 1

    # Turn the counts into the places where the branches start.
    next_start = start
    for branch in range(len(cursors)):
        count = cursors[branch]
        cursors[branch] = next_start
        next_start += count
    unknown_cursor = next_start

    # Copy the rows back. Each cursor ends where its branch stops.
    for offset in range(np.uint64(stop - start)):
        if spare.branches[offset] >= 0:
            position = cursors[np.uint32(spare.branches[offset])]
            cursors[np.uint32(spare.branches[offset])] += 1
        else:
            position = unknown_cursor
            unknown_cursor += 1
        rows.ids[np.uint64(position)] = spare.ids[offset]
        rows.weights[np.uint64(position)] = spare.weights[offset]


@inlined
def _group_in_two(codes: Codes, cut: int, rows: WeightedRows, start: int, stop: int, spare: Spare) -> np.uint64:
    """Group in the usual case, of a numeric test and no unknown value, and return where the left rows stop.

    The left rows close up in place, and the right rows wait in `spare`. Every row is written to both places, and only
    one cursor moves on, so there is no jump to mispredict.
    """
    left = np.uint64(start)
    right = np.uint64(0)
    for position in range(np.uint64(start), np.uint64(stop)):
        row = rows.ids[position]
        weight = rows.weights[position]
        rows.ids[left] = row
        rows.weights[left] = weight
        spare.ids[right] = row
        spare.weights[right] = weight
        goes_right = np.uint64(codes[np.uint32(row)] > cut)
        left += np.uint64(1) - goes_right
        right += goes_right
    for offset in range(right):
        rows.ids[left + offset] = spare.ids[offset]
        rows.weights[left + offset] = spare.weights[offset]
    return left
