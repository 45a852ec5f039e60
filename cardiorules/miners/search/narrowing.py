"""Two ways to narrow bitsets to the rows of one of them.

Both read the bitsets at `starts` in `table` and the chosen rows at `chosen`. They write the narrowed bitsets to
`narrowed`, their class boundaries to `new_segments`, and their new places to `starts`.
"""

import numpy as np

from cardiorules.rules.covers import count_bits
from cardiorules.runtime.arrays import Ints, Words
from cardiorules.runtime.compiled import extract_bits, lean, popcount

_ONE, _LAST_BIT = np.uint64(1), np.uint64(63)


@lean
def intersect(table: Words, chosen: int, segments: Ints, starts: Ints, narrowed: Words, new_segments: Ints) -> None:
    """Clear the other rows' bits."""
    words = segments[-1]
    for label in range(len(segments)):
        new_segments[label] = segments[label]
    for entry in range(len(starts)):
        source, mask, target = np.uint64(starts[entry]), np.uint64(chosen), np.uint64(entry * words)
        for word in range(np.uint64(words)):
            narrowed[target + word] = table[source + word] & table[mask + word]
        starts[entry] = entry * words


@lean
def project(table: Words, chosen: int, segments: Ints, starts: Ints, narrowed: Words, new_segments: Ints) -> None:
    """Remove the other rows' bits, so that all counting below is on shorter bitsets. Writes one word past the end."""
    new_segments[0] = 0
    for label in range(len(segments) - 1):
        rows = count_bits(table, chosen + segments[label], chosen + segments[label + 1])
        new_segments[label + 1] = new_segments[label] + (rows + 63) // 64
    for entry in range(len(starts)):
        source, masks, starts[entry] = np.uint64(starts[entry]), np.uint64(chosen), entry * new_segments[-1]
        for label in range(len(segments) - 1):
            target, filled, pending = np.uint64(starts[entry] + new_segments[label]), np.uint64(0), np.uint64(0)
            for word in range(np.uint64(segments[label]), np.uint64(segments[label + 1])):
                mask = table[masks + word]
                kept = extract_bits(table[source + word], mask)
                pending |= kept << filled
                narrowed[target] = pending
                spilt = (kept >> _ONE) >> (filled ^ _LAST_BIT)
                filled += np.uint64(popcount(mask))
                # No branch: whether a word is full cannot be predicted.
                full = filled >> np.uint64(6)
                target, filled, pending = target + full, filled & _LAST_BIT, (pending & (full - _ONE)) | spilt
            narrowed[target] = pending
