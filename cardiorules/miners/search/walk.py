"""The depth-first walk that finds all rules under one first condition, the root.

The path is the antecedent being looked at, with one condition from each level. A level is a list of entries: the
conditions that can extend the path above it and still cover enough patients. Level 0 holds the root and all later
conditions. Visiting an entry puts its condition on the path and does three things:

1. It judges the path as a rule for each target class. The entry's counts are known already.
2. It fills the level below. Each later entry of its own level is counted together with it, and is kept if the pair
   is frequent. Looking only at later entries reaches each antecedent once.
3. It narrows the bitsets of the entries kept to the patients who meet the path. So one AND of two bitsets counts an
   antecedent of any length.

The walk then visits the entries of the level below, and goes back up when they run out. With the root a, the later
conditions b, c and d, and too few patients who have both a and c:

    level 0    a  b  c  d     visits a; the others are roots of their own walks
    level 1    b  d           visits (a, b), goes down, and afterwards visits (a, d)
    level 2    d              visits (a, b, d)

Only the levels along the current path exist, so each level's memory is used again and again.
"""

import numpy as np

from cardiorules.miners.search.levels import (
    Levels,
    fill_first_level,
    fill_level_below,
    is_frequent,
    narrow_level_below,
)
from cardiorules.miners.search.limits import ALL, FIRST_TO_QUALIFY, Limits
from cardiorules.rules.candidates import LONGEST
from cardiorules.runtime.arrays import ZERO, Codes, Floats, Ints, Words
from cardiorules.runtime.compiled import inlined, kernel

# The walk returns its rules as the rows of one matrix, with these columns.
CLASS = 0
"""The class that the rule predicts."""
EVENTS = 1
"""The covered patients of that class."""
COVERED = 2
"""All covered patients."""
HEAD = 3
"""The first column of the antecedent, which is ascending positions of conditions, padded with -1."""

_NO_BAR = -1.0
"""A confidence that every rule exceeds."""
_UNBEATABLE = 1.0
"""A confidence that no rule can exceed. As the bar of a path, it ends the search below for that target."""


@kernel
def search_under(
    order: Codes,
    bits: Words,
    offsets: Ints,
    spans: Ints,
    costs: Ints,
    gap_columns: Codes,
    limits: Limits,
    max_rules: int,
    max_work: int,
) -> tuple[Codes, int]:
    """Find the rules whose antecedent is the root, alone or with later conditions.

    Args:
        order: The root, and then the conditions that may join it.
        bits: The bitset of each condition.
        offsets: The word at which each class starts, and then the number of words.
        spans: The span of each condition. Conditions whose spans overlap cannot stand together.
        costs: What each condition counts for against `max_conditions`.
        gap_columns: For each condition, a number for its column if that has unknown patients, and otherwise -1.
        limits: What a rule must reach.
        max_rules: The walk stops once it has found more rules than this.
        max_work: The walk stops once it has done more work than this.

    Returns:
        The rules, in the columns CLASS, EVENTS, COVERED and from HEAD on; and the work done. The rules are incomplete
        if either is past its budget.
    """
    classes = len(offsets) - 1
    targets = len(limits.targets)
    depth = min(limits.max_conditions, LONGEST, len(order))
    width = len(order) if depth > 1 else 1

    conditions = np.empty((depth, width), np.int32)
    starts = np.empty((depth, width), np.int64)
    counts = np.empty((depth, width, classes + 1), np.int64)
    level_offsets = np.empty((depth, classes + 1), np.int64)
    levels = Levels(conditions, starts, counts, level_offsets)
    buffers = [bits.reshape(bits.size)]
    for _ in range(1, depth):
        buffers.append(np.empty(0, np.uint64))
    sizes = np.zeros(depth, np.int64)  # The number of entries in each level.
    next_entry = np.zeros(depth, np.int64)

    path = np.empty(depth, np.int32)
    lengths = np.zeros(depth + 1, np.int64)  # The cost of the path above each level.
    bars = np.full((depth + 1, targets), _NO_BAR)  # By level and target, the confidence that a rule must exceed.

    fill_first_level(levels, order, bits, offsets, buffers[0])
    sizes[0] = width
    if not is_frequent(counts, ZERO, ZERO, limits) or costs[order[0]] > limits.max_conditions:
        return np.empty((0, HEAD + 1), np.int32), 0

    rules = np.empty((64, HEAD + depth), np.int32)
    rule_count = ZERO
    deepest = 0  # The deepest level that gave a rule.
    work = 0
    level = ZERO
    while rule_count <= max_rules and work <= max_work:
        # Move to the next entry, or back up if this level has no more.
        entry = next_entry[level]
        if level == 0 and entry > 0:
            break
        if entry == sizes[level]:
            level -= 1
            continue
        next_entry[level] += 1
        below = level + 1
        path[level] = conditions[level, entry]
        lengths[below] = lengths[level] + costs[path[level]]
        room = limits.max_conditions - lengths[below]

        # Step 1: judge the path.
        if rule_count + targets > len(rules):
            rules = _resized(rules, rule_count, 2 * len(rules) + targets, rules.shape[1])
        fewer_known = limits.mode != ALL and _adds_unknowns(path, level, gap_columns)
        added, promising = _judge_path(path, counts, level, entry, limits, bars, fewer_known, rules, rule_count)
        if added:
            rule_count += added
            deepest = max(deepest, level)
        if room == 0 or below == len(order) or not promising:
            continue
        if below == LONGEST:
            work = max_work + 1  # The subsets of so long a path are enough to exceed the budget.
            break

        # Step 2: fill the level below.
        buffer = buffers[level]
        size, new_work = fill_level_below(levels, buffer, level, entry, sizes[level], room, spans, costs, limits)
        work += new_work

        # Step 3: narrow its bitsets, which are read only if two of its entries can both join the path.
        if size > 1 and room > 1:
            words_needed = size * level_offsets[level, classes] + 1
            if len(buffers[below]) < words_needed:
                buffers[below] = np.empty(words_needed, np.uint64)
            narrow_level_below(levels, buffer, level, entry, size, room, buffers[below])

        sizes[below] = size
        next_entry[below] = 0
        level = below
    return _resized(rules, rule_count, rule_count, HEAD + deepest + 1), work


@inlined
def _adds_unknowns(path: Codes, level: int, gap_columns: Codes) -> bool:
    """Whether the path's condition at this level is its first on some column with unknown patients."""
    column = gap_columns[path[level]]
    is_first = column >= 0
    for above in range(level):
        is_first &= gap_columns[path[above]] != column
    return bool(is_first)


@inlined
def _judge_path(
    path: Codes,
    counts: Ints,
    level: int,
    entry: int,
    limits: Limits,
    bars: Floats,
    fewer_known: bool,
    rules: Codes,
    rule_count: int,
) -> tuple[int, bool]:
    """Judge the path, which ends at this entry, as a rule for each target.

    Those that are wanted are written to `rules` from row `rule_count` on, and the bars of the level below are set.
    If the path has `fewer_known` patients than the one above, the bar set there no longer applies. An unbeatable one
    does: a rule whose patients are all events, or none, is the same among any part of them.

    Returns:
        The number of rules written, and whether an extension of the path could still be wanted.
    """
    covered = counts[level, entry, counts.shape[2] - 1]
    added = 0
    promising = False
    for target in range(len(limits.targets)):
        label = limits.targets[target]
        events = counts[level, entry, label]
        bar = bars[level, target]
        if fewer_known and bar < _UNBEATABLE:
            bar = _NO_BAR
        # A correctly rounded quotient equals the threshold exactly when the fractions are equal.
        confidence = events / covered
        enough_events = events >= limits.min_events[target]
        wanted = enough_events & (confidence >= limits.min_confidence[target]) & (confidence > bar)
        if wanted and limits.min_quality:
            scale = np.sqrt(covered * limits.rows) if limits.by_root else limits.rows
            wanted = events - covered * limits.rates[target] >= limits.min_quality * scale

        if wanted:
            rule = rule_count + added
            rules[rule, CLASS] = label
            rules[rule, EVENTS] = events
            rules[rule, COVERED] = covered
            _write_antecedent(path, level + 1, rules, rule)
            added += 1

        if limits.mode != ALL:
            is_settled = events == 0 or (wanted and limits.mode == FIRST_TO_QUALIFY)
            bar = _UNBEATABLE if is_settled else max(bar, confidence)
        bars[level + 1, target] = bar
        promising |= (bar < _UNBEATABLE) & enough_events
    return added, promising


@inlined
def _write_antecedent(path: Codes, length: int, rules: Codes, rule: int) -> None:
    """Write the first `length` conditions of the path to a row of `rules`, ascending and padded."""
    for position in range(length):
        rank = 0
        for other in range(length):
            rank += path[other] < path[position]
        rules[rule, HEAD + rank] = path[position]
    for column in range(HEAD + length, rules.shape[1]):
        rules[rule, column] = -1


@kernel
def _resized(rules: Codes, rule_count: int, height: int, width: int) -> Codes:
    """A new matrix of this height and width that starts with the first `rule_count` rules."""
    resized = np.empty((height, width), np.int32)
    for rule in range(rule_count):
        for column in range(width):
            resized[rule, column] = rules[rule, column]
    return resized
