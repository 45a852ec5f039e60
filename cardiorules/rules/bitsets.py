"""Kernels that find, count and sum the cover of each rule: the patients who meet all of its conditions.

`patient_set.py` explains the layout of the bitsets. An index is cast to an unsigned type wherever the loop is hot,
because numba then leaves out its check for negative indices.
"""

import numpy as np

from cardiorules.runtime.arrays import Array, Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel, lean, lowest_bit, popcount


@lean
def find_cover(antecedents: Codes, rule: int, bits: Words, within: Words, cover: Words) -> bool:
    """Write the bitset of the patients whom one rule covers to `cover`.

    Call it on the rules in order with the same `cover`: a rule with the antecedent of the one before is skipped.

    Args:
        antecedents: The padded positions of each rule's conditions.
        rule: The row of `antecedents` to look at.
        bits: The bitset of each condition.
        within: The bitset of the patients to consider.
        cover: Receives the result.

    Returns:
        False if the rule was skipped, so that whatever was computed from `cover` still holds.
    """
    width = antecedents.shape[1]
    repeated = rule > 0
    for position in range(width):
        repeated = repeated and antecedents[rule, position] == antecedents[rule - 1, position]
    if repeated:
        return False

    # Each pass over the words applies two conditions. A last, lone condition is paired with itself.
    position = 0
    while position < width and antecedents[rule, position] >= 0:
        first = antecedents[rule, position]
        following = antecedents[rule, min(position + 1, width - 1)]
        second = max(first, following)  # Positions ascend, so this is `first` where padding follows.
        if position > 0:
            for word in range(len(cover)):
                cover[word] &= bits[np.uint32(first), word] & bits[np.uint32(second), word]
        else:
            for word in range(len(cover)):
                cover[word] = within[word] & bits[np.uint32(first), word] & bits[np.uint32(second), word]
        position += 2

    if position == 0:  # A rule without conditions covers everyone.
        for word in range(len(cover)):
            cover[word] = within[word]
    return True


@inlined
def count_bits(words: Words, start: int, stop: int) -> int:
    """The number of set bits in `words[start:stop]`."""
    count = 0
    for word in range(np.uint64(start), np.uint64(stop)):
        count += popcount(words[word])
    return count


@inlined
def list_slots(cover: Words, slots: Array) -> int:
    """Write the slots of a cover to the start of `slots`, which needs four to spare, and return how many there are."""
    count = 0
    for word in range(len(cover)):
        remaining = cover[word]
        position = np.uint64(count)
        count += popcount(remaining)
        # Four at a time, needed or not, since the processor could not predict the end of a loop over single bits.
        while True:
            for _ in range(4):
                slots[position] = 64 * word + lowest_bit(remaining)
                remaining &= remaining - np.uint64(1)
                position += np.uint64(1)
            if not remaining:
                break
    return count


@kernel
def add_counts(
    antecedents: Codes, bits: Words, within: Words, classes: Codes, offsets: Ints, events: Ints, covered: Ints
) -> None:
    """Count the patients whom each rule covers, and add them to `events` and `covered`.

    Args:
        antecedents: The padded positions of each rule's conditions.
        bits: The bitset of each condition.
        within: The bitset of the patients to count.
        classes: The class that each rule predicts.
        offsets: The word at which each class starts, and then the number of words.
        events: For each rule, grows by the covered patients of its class.
        covered: For each rule, grows by all of its covered patients.
    """
    cover = np.empty(len(within), np.uint64)
    by_class = np.zeros(len(offsets) - 1, np.int64)
    cover_size = 0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, within, cover):
            cover_size = 0
            for label in range(len(by_class)):
                by_class[label] = count_bits(cover, offsets[label], offsets[label + 1])
                cover_size += by_class[label]
        events[rule] += by_class[classes[rule]]
        covered[rule] += cover_size


@kernel
def add_totals(antecedents: Codes, bits: Words, within: Words, planes: Words, worths: Floats, totals: Floats) -> None:
    """Sum the weights of the patients whom each rule covers, and add the sums to `totals`.

    The weights are written in binary, with a bitset for each digit. To count the covered patients in each of those is
    several times as quick as to visit the patients one by one.

    Args:
        antecedents: The padded positions of each rule's conditions.
        bits: The bitset of each condition.
        within: The bitset of the patients to sum over.
        planes: By digit: the bitset of the patients in whose weight it is 1.
        worths: By digit: what it is worth.
        totals: For each rule, grows by its sum.
    """
    cover = np.empty(len(within), np.uint64)
    total = 0.0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, within, cover):
            total = 0.0
            for digit in range(len(planes)):
                count = 0
                for word in range(len(cover)):
                    count += popcount(cover[word] & planes[digit, word])
                total += worths[digit] * count
        totals[rule] += total
