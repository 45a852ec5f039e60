"""The depth-first search. Each level holds the conditions that can still extend the path, as bitsets over its rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.miners.search.narrowing import intersect, project
from cardiorules.rules.candidates import LONGEST, WORK_A_CANDIDATE
from cardiorules.runtime.arrays import Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import CAN_EXTRACT_BITS, inlined, kernel, popcount

CLASS, EVENTS, COVERED, HEAD = range(4)
"""The columns of a found rule. Its antecedent starts at HEAD."""
ALL, IMPROVING, FIRST_TO_QUALIFY = range(3)
"""Which rules are wanted: all; those more confident than the path to them; or none below one already found."""


class Limits(NamedTuple):
    targets: Ints
    min_events: Ints
    min_confidence: Floats
    """Both by target."""
    min_covered: int
    max_conditions: int
    mode: int
    min_quality: float
    """For subgroups: (events - covered x rate) / rows, over the root of the covered share if `by_root`."""
    rates: Floats
    rows: int
    by_root: bool

    @classmethod
    def plain(
        cls,
        targets: Sequence[int],
        min_covered: int,
        max_conditions: int,
        min_events: int = 0,
        min_confidence: float = 0.0,
    ) -> "Limits":
        thresholds = np.full(len(targets), min_events), np.full(len(targets), float(min_confidence))
        return cls(
            np.array(targets), *thresholds, min_covered, max_conditions, ALL, 0.0, np.zeros(len(targets)), 0, False
        )


@kernel
def search_under(
    order: Codes,
    bits: Words,
    offsets: Ints,
    spans: Ints,
    costs: Ints,
    limits: Limits,
    max_rules: int,
    max_work: int,
) -> tuple[Codes, int]:
    """The rules that join `order[0]` with later conditions, and the work done. Stops once past either budget."""
    targets, min_events, min_confidence, min_covered, max_conditions = limits[:5]
    classes, levels = len(offsets) - 1, min(max_conditions, LONGEST, len(order))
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
    # The path: its conditions, its length so far, and by target the confidence that a longer rule must exceed.
    path, lengths = np.empty(levels, np.int32), np.zeros(levels + 1, np.int64)
    to_beat = np.full((levels + 1, len(targets)), -1.0)
    found, rules, work, deepest = np.empty((64, HEAD + levels), np.int32), 0, 0, 0

    for entry in range(width):
        conditions[0, entry], starts[0, entry] = order[entry], order[entry] * bits.shape[1]
    for label in range(classes + 1):
        segments[0, label] = offsets[label]
    sizes[0], level = width, 0
    _count_pair(tables[0], starts[0, 0], starts[0, 0], segments, 0, counts, 0, 0)
    if not _frequent(counts, 0, 0, targets, min_covered, min_events) or costs[order[0]] > max_conditions:
        work = -1

    while rules <= max_rules and 0 <= work <= max_work:
        entry = cursors[level]
        if level == 0 and entry > 0:
            break
        if entry == sizes[level]:
            level -= 1
            continue
        cursors[level] += 1
        path[level], below = conditions[level, entry], level + 1
        lengths[below] = lengths[level] + costs[path[level]]

        if rules + len(targets) > len(found):
            found = _copied(found, rules, 2 * len(found) + len(targets), found.shape[1])
        covered, promising = counts[level, entry, classes], False
        for target in range(len(targets)):
            events, bar = counts[level, entry, targets[target]], to_beat[level, target]
            # A correctly rounded quotient equals the threshold exactly when the fractions are equal.
            confidence = events / covered
            wanted = (events >= min_events[target]) & (confidence >= min_confidence[target]) & (confidence > bar)
            if wanted and limits.min_quality:
                scale = np.sqrt(covered * limits.rows) if limits.by_root else limits.rows
                wanted = events - covered * limits.rates[target] >= limits.min_quality * scale
            if wanted:
                found[rules, CLASS], found[rules, EVENTS], found[rules, COVERED] = targets[target], events, covered
                _write_ascending(path, below, found, rules)
                rules, deepest = rules + 1, max(deepest, level)
            if limits.mode != ALL:
                bar = 1.0 if wanted and limits.mode == FIRST_TO_QUALIFY else max(bar, confidence if events else 1.0)
            to_beat[below, target] = bar
            promising |= (bar < 1) & (events >= min_events[target])
        if lengths[below] == max_conditions or below == len(order) or not promising:
            continue
        if below == LONGEST:
            work = max_work + 1
            break

        table, size, start, stop = tables[level], 0, spans[path[level], 0], spans[path[level], 1]
        for other in range(entry + 1, sizes[level]):
            condition = np.uint32(conditions[level, other])
            if (spans[condition, 0] >= stop or spans[condition, 1] <= start) and lengths[below] + costs[
                condition
            ] <= max_conditions:
                _count_pair(table, starts[level, entry], starts[level, other], segments, level, counts, below, size)
                work += segments[level, classes] + WORK_A_CANDIDATE
                if _frequent(counts, below, size, targets, min_covered, min_events):
                    conditions[below, size], starts[below, size] = conditions[level, other], starts[level, other]
                    size += 1
        if size > 1 and lengths[below] + 1 < max_conditions:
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
            if _worth_projecting(size, covered, words, max_conditions - lengths[below] - 1):
                project(*arguments)
            else:
                intersect(*arguments)
        level, sizes[below], cursors[below] = below, size, 0
    return _copied(found, rules, rules, HEAD + deepest + 1), max(work, 0)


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
def _frequent(counts: Ints, level: int, entry: int, targets: Ints, min_covered: int, min_events: Ints) -> bool:
    enough = False
    for target in range(len(targets)):
        enough |= counts[level, entry, np.uint64(targets[target])] >= min_events[target]
    return bool(enough & (counts[level, entry, counts.shape[2] - 1] >= min_covered))


@inlined
def _write_ascending(path: Codes, length: int, found: Codes, rule: int) -> None:
    for position in range(length):
        smaller = 0
        for other in range(length):
            smaller += path[other] < path[position]
        found[rule, HEAD + smaller] = path[position]
    for position in range(HEAD + length, found.shape[1]):
        found[rule, position] = -1


@kernel
def _copied(found: Codes, rules: int, room: int, width: int) -> Codes:
    copy = np.empty((room, width), np.int32)
    for rule in range(rules):
        for position in range(width):
            copy[rule, position] = found[rule, position]
    return copy
