"""Lists of unequal length, held as the rows of one matrix.

A rule's conditions are a row of ascending positions. A row shorter than the matrix is filled up with -1, the padding.
"""

from collections.abc import Sequence

import numpy as np

from cardiorules.runtime.arrays import Codes, Ints
from cardiorules.runtime.compiled import kernel


def padded_matrix(rows: Sequence[Sequence[int]], least_width: int = 1) -> Codes:
    """A matrix of the rows, each sorted and padded, with at least `least_width` columns."""
    longest = max(map(len, rows), default=0)
    matrix = np.full((len(rows), max(least_width, longest)), -1, np.int32)
    for padded, row in zip(matrix, rows, strict=True):
        padded[: len(row)] = sorted(row)
    return matrix


def sort_padding_last(matrix: Codes) -> Codes:
    """A copy of the int32 matrix in which each row ascends, with its padding at the end.

    The rows are sorted as unsigned numbers, among which -1 is the largest.
    """
    return np.sort(matrix.view(np.uint32), axis=1).view(np.int32)


def widened(matrix: Codes, width: int) -> Codes:
    """The matrix with padding added on the right, so that it has `width` columns."""
    if matrix.shape[1] == width:
        return matrix
    wider = np.full((len(matrix), width), -1, np.int32)
    wider[:, : matrix.shape[1]] = matrix
    return wider


@kernel
def row_lengths(matrix: Codes) -> Ints:
    """The length of each row of the matrix without its padding."""
    lengths = np.zeros(len(matrix), np.int64)
    for row in range(len(matrix)):
        for position in range(matrix.shape[1]):
            lengths[row] += matrix[row, position] >= 0
    return lengths
