"""The levels of the walk, and the steps that make one level from the level above. `walk.py` explains them."""

from typing import NamedTuple

import numpy as np

from cardiorules.miners.search.limits import Limits
from cardiorules.miners.search.narrowing import intersect, project
from cardiorules.rules.candidates import WORK_A_CANDIDATE
from cardiorules.runtime.arrays import ZERO, Codes, Ints, Words
from cardiorules.runtime.compiled import CAN_EXTRACT_BITS, inlined, popcount


class Levels(NamedTuple):
    """The entries of all levels. The first index of each array is the level.

    The bitsets themselves are not here. Those of one level lie end to end in a flat array, its buffer.
    """

    conditions: Codes
    """By entry: the condition that it would add to the path."""
    starts: Ints
    """By entry: the word of the buffer at which its bitset starts."""
    counts: Ints
    """By entry: how many patients of each class meet the path and its condition, and then their total."""
    offsets: Ints
    """The word of a bitset at which each class starts, and then the number of words."""


@inlined
def fill_first_level(levels: Levels, order: Codes, bits: Words, offsets: Ints, buffer: Words) -> None:
    """Fill level 0, and count the patients of its first entry, the root.

    Args:
        levels: The levels to write to.
        order: The conditions that become the entries.
        bits: The bitset of each condition.
        offsets: The word at which each class starts, and then the number of words.
        buffer: `bits`, flattened.
    """
    for entry in range(levels.conditions.shape[1]):
        levels.conditions[0, entry] = order[entry]
        levels.starts[0, entry] = order[entry] * bits.shape[1]
    for label in range(len(offsets)):
        levels.offsets[0, label] = offsets[label]
    level = ZERO
    root = ZERO
    root_start = levels.starts[level, root]
    _count_pair(buffer, root_start, root_start, levels.offsets, level, levels.counts, level, root)


@inlined
def is_frequent(counts: Ints, level: int, entry: int, limits: Limits) -> bool:
    """Whether an entry of a level covers enough patients, and enough events of at least one target."""
    enough_events = False
    for target in range(len(limits.targets)):
        events = counts[level, entry, np.uint64(limits.targets[target])]
        enough_events |= events >= limits.min_events[target]
    covered = counts[level, entry, counts.shape[2] - 1]
    return bool(enough_events & (covered >= limits.min_covered))


@inlined
def fill_level_below(
    levels: Levels,
    buffer: Words,
    level: int,
    entry: int,
    level_size: int,
    room: int,
    spans: Ints,
    costs: Ints,
    limits: Limits,
) -> tuple[int, int]:
    """Fill the next level with the later entries of this one that can extend the path.

    The new entries' `starts` still point into this level's buffer. `narrow_level_below` gives them their own bitsets.

    Args:
        levels: The levels to read and write.
        buffer: This level's buffer.
        level: This level.
        entry: Its entry that has just joined the path.
        level_size: The number of its entries.
        room: How many more conditions the path may take.
        spans: The span of each condition. Conditions whose spans overlap cannot stand together.
        costs: How much room each condition takes.
        limits: The thresholds that a new entry must meet.

    Returns:
        The number of new entries, and the work done.
    """
    below = level + 1
    words = levels.offsets[level, levels.offsets.shape[1] - 1]
    chosen = levels.conditions[level, entry]
    chosen_start = levels.starts[level, entry]
    span_start = spans[chosen, 0]
    span_stop = spans[chosen, 1]

    size = ZERO
    work = 0
    for later in range(entry + 1, level_size):
        condition = np.uint32(levels.conditions[level, later])
        compatible = spans[condition, 0] >= span_stop or spans[condition, 1] <= span_start
        if compatible and costs[condition] <= room:
            later_start = levels.starts[level, later]
            # The counts go to the next free entry, and are overwritten unless they prove frequent.
            _count_pair(buffer, chosen_start, later_start, levels.offsets, level, levels.counts, below, size)
            work += words + WORK_A_CANDIDATE
            if is_frequent(levels.counts, below, size, limits):
                levels.conditions[below, size] = levels.conditions[level, later]
                levels.starts[below, size] = later_start
                size += 1
    return size, work


@inlined
def narrow_level_below(
    levels: Levels, buffer: Words, level: int, entry: int, size: int, room: int, buffer_below: Words
) -> None:
    """Give the entries of the next level bitsets of their own, narrowed to the patients who meet the path.

    Args:
        levels: The levels to read and write.
        buffer: This level's buffer.
        level: This level.
        entry: Its entry that has just joined the path.
        size: The number of entries in the next level.
        room: How many more conditions the path may take.
        buffer_below: Receives the bitsets. It must hold `size` of this level's bitsets and one more word.
    """
    classes = levels.offsets.shape[1] - 1
    covered = levels.counts[level, entry, classes]
    chosen_start = levels.starts[level, entry]
    offsets = levels.offsets[level]
    offsets_below = levels.offsets[level + 1]
    starts_below = levels.starts[level + 1, :size]
    if _worth_projecting(size, covered, offsets[classes], room - 1):
        project(buffer, chosen_start, offsets, starts_below, buffer_below, offsets_below)
    else:
        intersect(buffer, chosen_start, offsets, starts_below, buffer_below, offsets_below)


@inlined
def _worth_projecting(entries: int, covered: int, words: int, levels_below: int) -> bool:
    """Whether shorter bitsets will save more than it costs to make them, which is about four counts of each entry."""
    counts_an_entry = entries / 2 if levels_below == 1 else entries * entries / 6
    share_removed = 1 - covered / (64 * words)
    return CAN_EXTRACT_BITS and words > 4 and counts_an_entry * share_removed > 4


@inlined
def _count_pair(
    buffer: Words, first: int, second: int, offsets: Ints, level: int, counts: Ints, to_level: int, to_entry: int
) -> None:
    """Count the patients in both of the level's bitsets that start at `first` and `second`.

    The count of each class, and then the total, goes to `counts[to_level, to_entry]`.
    """
    classes = offsets.shape[1] - 1
    covered = 0
    for label in range(classes):
        left = np.uint64(first + offsets[level, label])
        right = np.uint64(second + offsets[level, label])
        count = 0
        for word in range(np.uint64(offsets[level, label + 1] - offsets[level, label])):
            count += popcount(buffer[left + word] & buffer[right + word])
        counts[to_level, to_entry, label] = count
        covered += count
    counts[to_level, to_entry, classes] = covered
