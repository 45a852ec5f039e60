"""Counting a node's rows on all features at once, so that nothing is ever sorted.

A *cell* is one class at one value of one feature. Each training row falls in one cell of every feature, and one pass
over a node's rows adds their weights to their cells. The cells of a numeric feature are numbered by rank, so reading
them off gives the node's values in order, with equal ones already merged.

Where a feature has many more cells than the node has rows, the cells that got a row are marked in a bitset, and the
words of that bitset in another. Reading then takes no longer than counting did.

The array `weights` begins with the cells of the categorical features, laid out as the `splits` of `criteria.py`.
"""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.c45.routing import WeightedRows
from cardiorules.miners.c45.training import Training
from cardiorules.runtime.arrays import Array, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, lean, lowest_bit

# A key says what a numeric cell stands for. From the top it has the feature's place, the rank and the class.
_PLACE_SHIFT = 40
_RANK_SHIFT = 8
UNKNOWN_RANK = 2**32 - 1
_LABEL_MASK = 2**8 - 1
_ONE = np.uint64(1)
_ROWS_A_BLOCK = 2048


class Cells(NamedTuple):
    """The cells of all features, and the room in which a node's are read off."""

    of_row: Array
    """By training row: its cell of each categorical feature, and then of each one in `numeric`."""
    weights: Floats
    """By cell: the weight that the node puts in it."""
    numeric: Ints
    """The numeric features, those with the fewest cells first. A feature's position here is its *place*."""
    starts: Ints
    """By place: its first cell. A last item ends the last one's cells."""
    keys: Ints
    """By numeric cell: its key."""
    marks: Words
    marked_words: Words
    found_keys: Ints
    """The keys of the node's numeric cells, ascending."""
    found_weights: Floats
    found_stops: Ints
    """By place: where its part of `found_keys` stops."""


def cells_of(data: Training, split_starts: Ints) -> Cells:
    """Number the cells of the training rows. `split_starts` has each feature's first row in `splits`, and their end."""
    categorical = np.flatnonzero(~data.is_numeric)
    by_feature = np.empty(data.codes.shape, np.uint32)
    for position, feature in enumerate(categorical.tolist()):
        by_feature[position] = _pairs(data, feature, data.branches[feature])
        by_feature[position] += np.uint32(split_starts[feature] * data.classes)

    numbered = {feature: _numeric_cells(data, feature) for feature in np.flatnonzero(data.is_numeric).tolist()}
    numeric = sorted(numbered, key=lambda feature: len(numbered[feature][1]))
    starts = [split_starts[-1] * data.classes]
    keys = [np.zeros(starts[0], np.int64)]
    for place, feature in enumerate(numeric):
        cell_of_row, own_keys = numbered.pop(feature)
        np.add(cell_of_row, starts[-1], out=by_feature[len(categorical) + place], casting="unsafe")
        keys.append(own_keys | place << _PLACE_SHIFT)
        starts.append(starts[-1] + len(own_keys))

    of_row = np.empty(by_feature.shape[::-1], np.uint32)
    for start in range(0, len(of_row), _ROWS_A_BLOCK):
        # A block at a time stays in the cache.
        of_row[start : start + _ROWS_A_BLOCK] = by_feature[:, start : start + _ROWS_A_BLOCK].T
    count = starts[-1]
    return Cells(
        of_row=of_row,
        weights=np.zeros(count),
        numeric=np.array(numeric, np.int64),
        starts=np.array(starts, np.int64),
        keys=np.concatenate(keys),
        marks=np.zeros(count // 64 + 1, np.uint64),
        marked_words=np.zeros(count // 4096 + 1, np.uint64),
        found_keys=np.empty(count + 1, np.int64),
        found_weights=np.empty(count + 1),
        found_stops=np.zeros(len(numeric), np.int64),
    )


def _pairs(data: Training, feature: int, values: int) -> Array:
    """By row: one number for its value and its class. The unknown value comes after the feature's other `values`."""
    # As an unsigned number, the -1 of an unknown value is the greatest.
    pairs = np.minimum(data.codes[feature].view(np.uint32), np.uint32(values))
    pairs = pairs.astype(np.promote_types(np.uint32, np.min_scalar_type((values + 1) * data.classes)), copy=False)
    pairs *= data.classes
    pairs += data.labels.view(np.uint32)
    return np.asarray(pairs)


def _numeric_cells(data: Training, feature: int) -> tuple[Array, Ints]:
    """Each row's cell of a numeric feature, counted from 0, and the key of each cell, without the feature's place."""
    values = int(data.value_starts[feature + 1] - data.value_starts[feature])
    cell_of_row = _pairs(data, feature, values)
    pairs = np.arange(min((values + 1) * data.classes, 3 * len(cell_of_row)))
    if len(pairs) < (values + 1) * data.classes:
        # Most pairs of a value and a class do not occur, and those get no cell.
        pairs, cell_of_row = np.unique(cell_of_row, return_inverse=True)
    ranks, labels = np.divmod(pairs.astype(np.int64), data.classes)
    ranks[ranks == values] = UNKNOWN_RANK
    return cell_of_row, ranks << _RANK_SHIFT | labels


@lean
def count_rows(cells: Cells, rows: WeightedRows, start: int, stop: int) -> None:
    """Add the `rows` from `start` up to `stop` to their cells. Then read off the numeric ones, which empties them."""
    of_row = cells.of_row
    weights = cells.weights
    unmarked = 0
    while unmarked < len(cells.numeric) and cells.starts[unmarked + 1] - cells.starts[unmarked] <= 3 * (stop - start):
        unmarked += 1
    first_marked = np.uint64(of_row.shape[1] - len(cells.numeric) + unmarked)

    for position in range(np.uint64(start), np.uint64(stop)):
        row = np.uint32(rows.ids[position])
        weight = rows.weights[position]
        for column in range(first_marked):
            weights[of_row[row, column]] += weight
        for column in range(first_marked, np.uint64(of_row.shape[1])):
            cell = np.uint64(of_row[row, column])
            weights[cell] += weight
            word = cell >> np.uint64(6)
            cells.marks[word] |= _ONE << (cell & np.uint64(63))
            cells.marked_words[word >> np.uint64(6)] |= _ONE << (word & np.uint64(63))

    found = np.uint64(0)
    for place in range(unmarked):
        found = _read_all(cells, place, found)
    _read_marked(cells, cells.starts[unmarked], found)


@inlined
def _read_all(cells: Cells, place: int, found: np.uint64) -> np.uint64:
    """Read off the cells of the feature at `place` after the `found` ones, and return how many are found now."""
    for cell in range(np.uint64(cells.starts[place]), np.uint64(cells.starts[place + 1])):
        # The next cell overwrites an empty one.
        cells.found_keys[found] = cells.keys[cell]
        cells.found_weights[found] = cells.weights[cell]
        found += np.uint64(cells.weights[cell] > 0)
        cells.weights[cell] = 0
    cells.found_stops[place] = found
    return found


@inlined
def _read_marked(cells: Cells, first_cell: int, found: np.uint64) -> None:
    """Read off the marked cells, which come from `first_cell` on, after the `found` ones."""
    for group in range(np.uint64(first_cell >> 12), np.uint64(len(cells.marked_words))):
        words = cells.marked_words[group]
        cells.marked_words[group] = 0
        while words:
            word = np.uint64(64) * group + np.uint64(lowest_bit(words))
            words &= words - _ONE
            marks = cells.marks[word]
            cells.marks[word] = 0
            while marks:
                cell = np.uint64(64) * word + np.uint64(lowest_bit(marks))
                marks &= marks - _ONE
                key = cells.keys[cell]
                cells.found_keys[found] = key
                cells.found_weights[found] = cells.weights[cell]
                cells.weights[cell] = 0
                found += _ONE
                cells.found_stops[np.uint64(key >> _PLACE_SHIFT)] = found


@inlined
def rank_of(key: int) -> int:
    """The rank of a cell's value, or `UNKNOWN_RANK`."""
    return (key >> _RANK_SHIFT) & UNKNOWN_RANK


@inlined
def label_of(key: int) -> np.uint64:
    """The class of a cell."""
    return np.uint64(key & _LABEL_MASK)
