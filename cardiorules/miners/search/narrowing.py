"""Two ways to narrow several bitsets to the patients of a chosen one. Both take the same arguments."""

import numpy as np

from cardiorules.rules.bitsets import count_bits
from cardiorules.runtime.arrays import Ints, Words
from cardiorules.runtime.compiled import extract_bits, lean, popcount

_ONE = np.uint64(1)
_LAST_BIT = np.uint64(63)


@lean
def intersect(buffer: Words, chosen: int, offsets: Ints, starts: Ints, narrowed: Words, new_offsets: Ints) -> None:
    """Narrow bitsets by clearing the bits of all other patients. The bitsets keep their length.

    Args:
        buffer: The array that holds the bitsets, end to end.
        chosen: The word of `buffer` at which the chosen bitset starts.
        offsets: The word of a bitset at which each class starts, and then the number of words.
        starts: The word of `buffer` at which each bitset to narrow starts. It receives their starts in `narrowed`.
        narrowed: Receives the narrowed bitsets, end to end.
        new_offsets: Receives their `offsets`.
    """
    words = offsets[-1]
    for label in range(len(offsets)):
        new_offsets[label] = offsets[label]
    mask_start = np.uint64(chosen)
    for entry in range(len(starts)):
        source = np.uint64(starts[entry])
        destination = np.uint64(entry * words)
        for word in range(np.uint64(words)):
            narrowed[destination + word] = buffer[source + word] & buffer[mask_start + word]
        starts[entry] = entry * words


@lean
def project(buffer: Words, chosen: int, offsets: Ints, starts: Ints, narrowed: Words, new_offsets: Ints) -> None:
    """Narrow bitsets by removing the bits of all other patients, and closing the gaps within each class.

    This costs more than `intersect`, whose arguments it takes, but all later counting is on shorter bitsets. It may
    write one word past the last bitset, so `narrowed` needs a word to spare.
    """
    classes = len(offsets) - 1
    new_offsets[0] = 0
    for label in range(classes):
        patients = count_bits(buffer, chosen + offsets[label], chosen + offsets[label + 1])
        new_offsets[label + 1] = new_offsets[label] + (patients + 63) // 64

    mask_start = np.uint64(chosen)
    for entry in range(len(starts)):
        source = np.uint64(starts[entry])
        starts[entry] = entry * new_offsets[-1]
        for label in range(classes):
            destination = np.uint64(starts[entry] + new_offsets[label])
            pending = np.uint64(0)  # The word that is being put together.
            filled = np.uint64(0)  # How many of its bits are taken.
            for word in range(np.uint64(offsets[label]), np.uint64(offsets[label + 1])):
                mask = buffer[mask_start + word]
                kept = extract_bits(buffer[source + word], mask)
                pending |= kept << filled
                narrowed[destination] = pending
                # The bits that did not fit are `kept >> (64 - filled)`. A shift by 64 is undefined, so it takes two.
                overflow = (kept >> _ONE) >> (filled ^ _LAST_BIT)
                filled += np.uint64(popcount(mask))

                # A full word is left behind, and the overflow starts the next one. This is done by arithmetic,
                # because the processor could not predict a branch.
                is_full = filled >> np.uint64(6)
                unless_full = is_full - _ONE  # All ones, or 0 if the word is full.
                destination += is_full
                filled &= _LAST_BIT
                pending = (pending & unless_full) | overflow
            narrowed[destination] = pending
