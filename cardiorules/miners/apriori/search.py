"""The depth-first search. Each level holds the conditions that can still extend the path, as bitsets over its rows."""

import numpy as np

from cardiorules.arrays import Codes, Ints, Words
from cardiorules.compiled import CAN_EXTRACT_BITS, inlined, kernel, popcount
from cardiorules.miners.apriori.narrowing import intersect, project
from cardiorules.rules.candidates import WORK_A_CANDIDATE

LONGEST = 24
"""All subsets of a frequent antecedent are frequent, so a longer one proves the search over budget."""


@kernel
def search_under(
    order: Codes,
    bits: Words,
    offsets: Ints,
    columns: Codes,
    targets: Ints,
    min_covered: int,
    min_events: int,
    min_confidence: float,
    max_conditions: int,
    max_rules: int,
    max_work: int,
) -> tuple[Codes, int]:
    """The rules that join `order[0]` with later conditions, and the work done. Stops once past either budget."""
    classes, levels = len(offsets) - 1, min(max_conditions, LONGEST)
    tables = [bits.reshape(bits.size)]
    for _ in range(1, levels):
        tables.append(np.empty(0, np.uint64))
    # For each level and each of its entries: the condition, where its bitset starts, and its rows in each class.
    width = len(order) if levels > 1 else 1
    conditions = np.empty((levels, width), np.int32)
    starts = np.empty((levels, width), np.int64)
    counts = np.empty((levels, width, classes + 1), np.int64)
    segments = np.empty((levels, classes + 1), np.int64)
    sizes, cursors = np.zeros(levels, np.int64), np.zeros(levels, np.int64)
    path = np.empty(levels, np.int32)
    found, rules, work = np.empty((256, 3 + levels), np.int32), 0, 0

    for entry in range(width):
        conditions[0, entry], starts[0, entry] = order[entry], order[entry] * bits.shape[1]
    for label in range(classes + 1):
        segments[0, label] = offsets[label]
    sizes[0], level = width, 0
    _count_pair(tables[0], starts[0, 0], starts[0, 0], segments, 0, counts, 0, 0)
    if not _frequent(counts, 0, 0, targets, min_covered, min_events):
        return found[:0], 0

    while rules <= max_rules and work <= max_work:
        entry = cursors[level]
        if level == 0 and entry > 0:
            break
        if entry == sizes[level]:
            level -= 1
            continue
        cursors[level] += 1
        path[level] = conditions[level, entry]

        if rules + len(targets) > len(found):
            found = _grown(found, rules)
        covered = counts[level, entry, classes]
        for target in range(len(targets)):
            events = counts[level, entry, targets[target]]
            # A correctly rounded quotient equals the threshold exactly when the fractions are equal.
            if events >= min_events and events / covered >= min_confidence:
                found[rules, 0], found[rules, 1], found[rules, 2] = targets[target], events, covered
                _write_ascending(path, level + 1, found, rules)
                rules += 1
        if level + 1 == max_conditions:
            continue
        if level + 1 == LONGEST:
            return found[:rules], max_work + 1

        table, below, size = tables[level], level + 1, 0
        for other in range(entry + 1, sizes[level]):
            if columns[conditions[level, other]] != columns[path[level]]:
                _count_pair(table, starts[level, entry], starts[level, other], segments, level, counts, below, size)
                work += segments[level, classes] + WORK_A_CANDIDATE
                if _frequent(counts, below, size, targets, min_covered, min_events):
                    conditions[below, size], starts[below, size] = conditions[level, other], starts[level, other]
                    size += 1
        if size > 1 and below + 1 < max_conditions:
            words = segments[level, classes]
            if len(tables[below]) < size * words + 1:
                tables[below] = np.empty(size * words + 1, np.uint64)
            arguments = (
                table,
                starts[level, entry],
                segments[level],
                starts[below, :size],
                tables[below],
                segments[below],
            )
            if _worth_projecting(size, covered, words, max_conditions - below - 1):
                project(*arguments)
            else:
                intersect(*arguments)
        level, sizes[below], cursors[below] = below, size, 0
    return found[:rules], work


@inlined
def _worth_projecting(entries: int, covered: int, words: int, levels_below: int) -> bool:
    """Dropping the uncovered rows costs about as much as four counts of each entry."""
    counts_an_entry = entries / 2 if levels_below == 1 else entries * entries / 6
    return CAN_EXTRACT_BITS and words > 4 and counts_an_entry * (1 - covered / (64 * words)) > 4


@inlined
def _count_pair(
    table: Words, first: int, second: int, segments: Ints, level: int, counts: Ints, below: int, entry: int
) -> None:
    classes, covered = segments.shape[1] - 1, 0
    for label in range(classes):
        left, right = np.uint64(first + segments[level, label]), np.uint64(second + segments[level, label])
        count = 0
        for word in range(np.uint64(segments[level, label + 1] - segments[level, label])):
            count += popcount(table[left + word] & table[right + word])
        counts[below, entry, label] = count
        covered += count
    counts[below, entry, classes] = covered


@inlined
def _frequent(counts: Ints, level: int, entry: int, targets: Ints, min_covered: int, min_events: int) -> bool:
    most = 0
    for target in range(len(targets)):
        most = max(most, counts[level, entry, targets[target]])
    return bool((most >= min_events) & (counts[level, entry, counts.shape[2] - 1] >= min_covered))


@inlined
def _write_ascending(path: Codes, length: int, found: Codes, rule: int) -> None:
    for position in range(length):
        smaller = 0
        for other in range(length):
            smaller += path[other] < path[position]
        found[rule, 3 + smaller] = path[position]
    for position in range(3 + length, found.shape[1]):
        found[rule, position] = -1


@kernel
def _grown(found: Codes, rules: int) -> Codes:
    larger = np.empty((2 * len(found), found.shape[1]), np.int32)
    for rule in range(rules):
        for position in range(found.shape[1]):
            larger[rule, position] = found[rule, position]
    return larger
