"""Follow-up times, and the flags whose events they date."""

from collections.abc import Mapping, Sequence

import numpy as np

from cardiorules.runtime.arrays import Flags, Floats
from cardiorules.study.leaks.by_values import is_censored, is_known_in_one_class
from cardiorules.study.leaks.names import Kind, abbreviates, meaning_of
from cardiorules.study.leaks.sample import Sample, Tally, surprise
from cardiorules.tables.column import Column

_MAYBE_TIMES = (Kind.BARE_TIME, Kind.SOME_TIME)
_MOST_MAYBE_TIMES = 60
"""More such names than this, as in `t1` to `t500`, are a series of measurements."""
_MOST_ABBREVIATED = 1000
_CLEAR_Z_SCORE = 3.5
_MOST_COMPARED = 24
"""Times are compared with each other and with every flag, so of very many only the first are."""


def flag_values(column: Column) -> Flags | None:
    """By patient: whether a column of two values has the later one, such as 1 or "yes". None for other columns."""
    values = column.values[column.known]
    if not len(values) or values.min() == values.max():
        return None
    is_set: Flags = column.values == values.max()
    has_two_values = np.count_nonzero(values == values.min()) + np.count_nonzero(is_set) == len(values)
    return is_set if has_two_values else None


def find_times(sample: Sample, names: Sequence[str], censored: Sequence[str]) -> list[str]:
    """The follow-up times among the columns `names`, of which the `censored` ones are known to be such."""
    numeric = [name for name in names if sample.table.is_numeric(name)]
    kinds = {name: _kind_beside_outcome(name, sample.outcome_column) for name in numeric}
    named = [name for name in numeric if kinds[name] is Kind.FOLLOW_UP_TIME]
    times = [*censored, *(name for name in named if flag_values(sample.column(name)) is None)]

    doubtful = [name for name in numeric if kinds[name] in _MAYBE_TIMES]
    if len(doubtful) > _MOST_MAYBE_TIMES:
        doubtful = []
    if doubtful:
        namesakes = _Namesakes(sample, names)
        times += [name for name in doubtful if _behaves_as_a_time(sample.column(name), kinds[name], sample, namesakes)]

    anchors = [sample.column(name).values for name in times[:_MOST_COMPARED]]
    anchors = [values for values in anchors if len(np.unique(values)) >= 10]
    if anchors:
        times += [name for name in doubtful if any(_falls_within(sample.column(name), end) for end in anchors)]
        bare = [name for name in doubtful if kinds[name] is Kind.BARE_TIME]
        times += [name for name in bare if any(_closes_intervals(sample.column(name), start) for start in anchors)]
        for block in sample.blocks(name for name in numeric if kinds[name] is not Kind.BASELINE):
            times += _ending_together(block, anchors)
    return list(dict.fromkeys(times))


def _kind_beside_outcome(name: str, outcome: str) -> Kind:
    """The kind of a numeric column's name. The outcome's namesake, such as `srv` for `srvstat`, may be its time."""
    kind, subject = meaning_of(name)
    if kind not in (Kind.PLAIN, Kind.DISEASE) or name == outcome:
        return kind
    shorter, longer = sorted([subject, meaning_of(outcome).subject], key=len)
    is_alike = len(shorter) >= 3 and shorter in longer and len(longer) - len(shorter) <= 2
    return Kind.SOME_TIME if is_alike else kind


def _behaves_as_a_time(column: Column, kind: Kind, sample: Sample, namesakes: "_Namesakes") -> bool:
    """Whether a column with a doubtful name is short where the outcome, or an event of the same name, occurred."""
    tally = sample.tally(column)
    if not tally.runs_from_zero:
        return False
    for flag, split in namesakes.splits(column).items():
        _, z_score = split.shortness()
        if meaning_of(flag).kind is Kind.OUTCOME or z_score >= _CLEAR_Z_SCORE or is_censored(split, event_free=0):
            return True
    return _is_short_in_events(tally, kind, sample)


def _is_short_in_events(tally: Tally, kind: Kind, sample: Sample) -> bool:
    """Whether the patients with the event have shorter times, by as much as a name of this kind needs."""
    if kind is Kind.SOME_TIME:
        least_chance = 0.75
    elif meaning_of(sample.outcome_column).kind is Kind.PLAIN:
        least_chance = 0.67
    else:
        least_chance = 0.55
    for label in np.flatnonzero(sample.shares).tolist() if sample.singled_out else ():
        chance, z_score = tally.against_rest(label).shortness()
        if label not in sample.event_free and chance >= least_chance and z_score >= _CLEAR_Z_SCORE:
            return True
    return False


def _falls_within(column: Column, ends: Floats) -> bool:
    """Whether a column never exceeds the patient's own end of follow-up, though it often exceeds another patient's."""
    known = column.known & ~np.isnan(ends)
    values = column.values[known]
    if len(np.unique(values)) < 10:
        return False
    exceeding_by_chance = np.searchsorted(np.sort(ends[known]), values).mean()
    return bool(exceeding_by_chance >= 15 + 20 * np.count_nonzero(values > ends[known]))


def _closes_intervals(column: Column, starts: Floats) -> bool:
    """Whether a column is the stop to these `starts`, as `time2` is to `time` in a table of intervals."""
    return _falls_within(column.with_values(starts), column.values)


def _ending_together(columns: Sequence[Column], anchors: Sequence[Floats]) -> list[str]:
    """The columns that equal one of the times in `anchors` for many patients, and at many different values.

    Whoever has no event is followed to the same day in every column of times.
    """
    values = np.array([column.values for column in columns])
    names: dict[str, None] = {}
    for anchor in anchors:
        is_equal = values == anchor
        for position in np.flatnonzero(is_equal.mean(axis=1) >= 0.3).tolist():
            shared = anchor[is_equal[position]]
            _, repeats = np.unique(shared, return_counts=True)
            # A value that both hold often, such as 0, is no evidence.
            if len(repeats) >= 10 and len(shared) - repeats.max() >= max(15, 0.1 * len(anchor)):
                names[columns[position].name] = None
    return list(names)


class _Namesakes:
    """Finds the flags that are named after the same event as a time: `WHF` for `WHFDAYS`, `STROKE` for `TIMESTRK`."""

    def __init__(self, sample: Sample, names: Sequence[str]) -> None:
        self._sample = sample
        self._by_subject: dict[str, list[str]] = {}
        for name in names:
            kind, subject = meaning_of(name)
            if subject and kind in (Kind.PLAIN, Kind.DISEASE, Kind.OUTCOME):
                self._by_subject.setdefault(subject, []).append(name)

    def splits(self, time: Column) -> dict[str, Tally]:
        """For each flag that is named like the time: the time's counts, with the flagged patients as class 1."""
        subject = meaning_of(time.name).subject
        names = self._by_subject.get(subject, [])
        if not names and len(self._by_subject) <= _MOST_ABBREVIATED:
            names = [name for full, alike in self._by_subject.items() if abbreviates(subject, full) for name in alike]
        splits = {}
        for name in names:
            is_set = flag_values(self._sample.column(name))
            if is_set is not None:
                splits[name] = Tally.of(time, is_set.astype(np.int64), 2)
        return {name: split for name, split in splits.items() if not _is_a_duration(split)}


def _is_a_duration(split: Tally) -> bool:
    """Whether a time is zero on one side of a flag, as `copd_years` is for those without `copd`."""
    if not len(split.values) or split.values[0] != 0:
        return False
    return bool((split.cells[0] > 0.9 * split.cells.sum(axis=0)).any())


def find_dated_flags(sample: Sample, names: Sequence[str], times: Sequence[str]) -> dict[str, str]:
    """From each flag among the columns `names` whose event one of the follow-up `times` dates, to that time."""
    if not times:
        return {}
    namesakes = _Namesakes(sample, names)
    dated = {}
    for time in times:
        strengths = {name: _dating_strength(split) for name, split in namesakes.splits(sample.column(time)).items()}
        best = max(strengths, key=strengths.__getitem__, default=None)
        if best is not None and strengths[best] >= 2:
            dated[best] = time
    return _dated_by_values(sample, names, times[:_MOST_COMPARED]) | dated


def _dating_strength(split: Tally) -> float:
    """As a z-score: how clearly a time differs between the patients with a flag and the rest."""
    if is_known_in_one_class(split):
        return np.inf
    chance, z_score = split.shortness()
    # A risk factor shortens the time too, but only a little.
    if abs(chance - 0.5) < 0.1:
        return 0.0
    # A flag may be coded either way round, but longer times need to be clearer.
    return max(z_score, -z_score / 2)


def _dated_by_values(sample: Sample, names: Sequence[str], times: Sequence[str]) -> dict[str, str]:
    """The flags that are set just when some time falls short of the end of the patient's follow-up."""
    if len(times) < 2:
        return {}
    flags: dict[str, Flags] = {}
    for block in sample.blocks(name for name in names if meaning_of(name).kind is not Kind.BASELINE):
        candidates = {column.name: flag_values(column) for column in block}
        flags |= {name: is_set for name, is_set in candidates.items() if is_set is not None}
    if not flags:
        return {}

    days = np.array([sample.column(time).values for time in times])
    are_set = np.array(list(flags.values()), np.float32)
    dated = {}
    for time, own_days in zip(times, days, strict=True):
        # Any other time may be the end of follow-up, provided that the two often agree.
        ends = days[(days == own_days).mean(axis=1) >= 0.1]
        if len(ends) > 1:
            is_short = own_days < np.vstack([ends, np.fmax.reduce(ends)])
            flag = _best_match(flags, are_set, is_short)
            if flag is not None:
                dated[flag] = time
    return dated


def _best_match(flags: Mapping[str, Flags], are_set: np.ndarray, is_short: Flags) -> str | None:
    """The flag, if any, that is set in nearly the same patients as one row of `is_short`.

    Args:
        flags: Each flag's values, by its name.
        are_set: The same values, as a matrix of zeros and ones.
        is_short: A row for each possible end of follow-up: whether a patient's time falls short of it.
    """
    both = are_set @ is_short.T.astype(np.float32)
    either = are_set.sum(axis=1, keepdims=True) + is_short.sum(axis=1) - both
    overlaps = both / np.maximum(either, 1)
    flag, end = np.unravel_index(overlaps.argmax(), overlaps.shape)
    name = list(flags)[flag]
    least_overlap = 0.6 if meaning_of(name).kind is Kind.DISEASE else 0.8
    cells = np.bincount(2 * flags[name] + is_short[end], minlength=4).reshape(2, 2)
    return name if overlaps[flag, end] >= least_overlap and surprise(cells) > 15 else None
