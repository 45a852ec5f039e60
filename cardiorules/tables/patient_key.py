"""Finding the column that shows several rows to be of one patient.

Some names settle it. Otherwise the values do: within a patient the outcome, the sex and much else repeat, whereas
within a site, a surgeon or a matched pair they vary.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from cardiorules.clinical.concepts import FLAGS
from cardiorules.runtime.arrays import Flags, Ints, group_keys
from cardiorules.tables import naming
from cardiorules.tables.roles import MANY_VALUES, identifies_by_name
from cardiorules.tables.table import Table

_MOST_COLUMNS = 40
"""How many columns are tried as the key, and how many as evidence for it."""
_SAMPLE_ROWS = 2000
_SAMPLE_KEYS = 500
_FEWEST_PAIRS = 10
_FEWEST_KEYS = MANY_VALUES // 2
_REPEATING = 0.9
"""The least agreement, from 0 for chance to 1, of a column that repeats within the key."""
_SEX_NAMES = {*FLAGS["sex"].column_names, "geschlecht", "sexe", "sexo", "sesso", "geslacht"}
_REDCAP_COLUMNS = {"redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"}


class _Pairs(NamedTuple):
    """Table rows that share a key with an earlier row, each beside the first row that has that key."""

    firsts: Ints
    laters: Ints

    def agreement(self, series: pl.Series) -> float | None:
        """Cohen's kappa of a column between the two rows of each pair. None where the column can show nothing."""
        both = series[np.concatenate([self.firsts, self.laters])]
        codes = group_keys(both.hash().to_numpy())[0].reshape(2, -1)
        if both.has_nulls():
            codes = codes[:, both.is_not_null().to_numpy().reshape(2, -1).all(axis=0)]
        known_pairs = codes.shape[1]
        if known_pairs < _FEWEST_PAIRS:
            return None
        shares = np.bincount(codes.ravel()) / codes.size
        by_chance = float((shares**2).sum())
        if (1 - by_chance) * known_pairs < 3:
            return None
        observed = int(np.count_nonzero(codes[0] == codes[1])) / known_pairs
        return (observed - by_chance) / (1 - by_chance)


def find_patient_key(table: Table, used: Flags, outcome_columns: Sequence[str] = ()) -> str | None:
    """The column in which a patient repeats, or None if each row seems to be of another patient.

    Args:
        table: The patients.
        used: By table row: whether to look at it.
        outcome_columns: The job's outcome, the event first. None of them is taken for the key.
    """
    rows = np.flatnonzero(used)
    names = [name for name in table.names if name not in outcome_columns and not table.is_items(name)]
    named = [name for name in names if _is_named_as_a_key(table, name)]
    for name in named:
        if _repeats_as_named(table, name, rows):
            return name
    outcome = outcome_columns[0] if outcome_columns else None
    for name in islice(_possible_keys(table, names, rows, unwanted=named), _MOST_COLUMNS):
        if _repeats_by_values(table, name, rows, outcome, names):
            return name
    return None


def _is_named_as_a_key(table: Table, name: str) -> bool:
    # REDCap puts the record's identifier first, under whatever name the project gave it.
    is_redcap_key = name == table.names[0] and not _REDCAP_COLUMNS.isdisjoint(table.names[1:])
    return is_redcap_key or naming.names_a_patient(name) or naming.may_name_a_patient(name)


def _repeats_as_named(table: Table, name: str, rows: Ints) -> bool:
    """Whether a column with a key's name repeats, and nothing in the values speaks against that name."""
    keys = table.series(name).gather(rows).drop_nulls()
    distinct = keys.n_unique()
    repeats = len(keys) - distinct
    if not repeats:
        return False
    if not naming.may_name_a_patient(name):
        return True
    whole_column = table.series(name).drop_nulls()
    if not identifies_by_name(name, whole_column.n_unique(), len(whole_column)):
        return False
    if naming.names_a_full_name(name):
        # A few patients may share a name.
        of_sex = _agreements(table, _pairs(table, name, rows), _sex_columns(table))
        return repeats > 0.1 * len(keys) and not _any_varies(of_sex)
    has_large_groups = len(keys) > 10 * distinct
    if has_large_groups and naming.name_key(name).startswith("study"):
        return _repeats_by_values(table, name, rows, None, table.names, fewest_keys=2)
    return True


def _possible_keys(table: Table, names: Sequence[str], rows: Ints, unwanted: Collection[str]) -> Iterator[str]:
    """The columns that could be a key, as far as their names, their profiles and the first of the `rows` show."""
    sample_end = int(rows[:_SAMPLE_ROWS].max(initial=0)) + 1
    for name in names:
        if name in unwanted or name in table.risk_columns or naming.names_a_measurement(name):
            continue
        # This quick test spares a wide table the profiles of its thousands of flags.
        if table.series(name).head(sample_end).n_unique() < _FEWEST_KEYS:
            continue
        profile = table.profile(name)
        if profile.role == "identifier":
            yield name
        elif profile.type == "categorical":
            if profile.role != "date" and (profile.distinct or 0) >= MANY_VALUES:
                yield name
        elif isinstance(profile.min, int) and isinstance(profile.max, int):
            has_room_for_many = profile.distinct is None and profile.max - profile.min >= MANY_VALUES - 1
            if has_room_for_many and profile.min >= 0:
                yield name


def _repeats_by_values(
    table: Table, key: str, rows: Ints, outcome: str | None, names: Sequence[str], fewest_keys: int = _FEWEST_KEYS
) -> bool:
    """Whether the rows that share a `key` are too alike, in the `outcome` and the columns `names`, to be two people."""
    is_named = naming.names_an_identifier(key) or naming.names_a_numbering(key)
    is_id_like = is_named or table.profile(key).role == "identifier"
    is_plain_number = table.is_numeric(key) and not is_id_like and key != table.names[0]
    # Many a measurement could be a key. Only the outcome or the sex can show that it is.
    if is_plain_number and outcome is None and not _sex_columns(table):
        return False

    pairs = _pairs(table, key, rows)
    _, pairs_by_key = np.unique(pairs.firsts, return_counts=True)
    if len(pairs_by_key) < fewest_keys:
        return False
    of_sex = _agreements(table, pairs, _sex_columns(table))
    if _any_varies(of_sex):
        return False
    # One value that a crowd shares, as the last day of follow-up is, belongs to no patient.
    if pairs_by_key.max() > max(0.3 * len(pairs.firsts), 30 * np.median(pairs_by_key)):
        return False
    of_outcome = pairs.agreement(table.series(outcome)) if outcome else None
    # A case and its controls are alike in much, but never in the outcome.
    if of_outcome is not None and of_outcome < -0.15:
        return False
    outcome_repeats = of_outcome is not None and of_outcome >= _REPEATING
    sex_repeats = any(agreement >= _REPEATING for agreement in of_sex)
    if is_plain_number and not outcome_repeats and not sex_repeats:
        return False

    others = [name for name in names if name != key and not table.is_items(name)]
    agreements = _agreements(table, pairs, others[:_MOST_COLUMNS])
    repeating = sum(agreement >= _REPEATING for agreement in agreements)
    share = repeating / max(len(agreements), 1)
    if naming.names_a_group(key):
        # In Britain a `hospital_number` is a patient's.
        is_numbered = naming.name_key(key).startswith("hosp") and sex_repeats and repeating >= 2
        return is_numbered or (outcome_repeats and repeating >= 3 and share >= 0.8)
    if outcome_repeats:
        return is_id_like or sex_repeats or (repeating >= 2 and share >= 1 / 3)
    return (sex_repeats and repeating >= 2) or (repeating >= 3 and share >= 2 / 3)


def _pairs(table: Table, key: str, rows: Ints) -> _Pairs:
    """The pairs among the first of these rows or, where those have too few, among all rows with the first keys."""
    series = table.series(key)
    pairs = _pairs_among(series, rows[:_SAMPLE_ROWS])
    if len(rows) <= _SAMPLE_ROWS or len(pairs.firsts) >= _SAMPLE_KEYS:
        return pairs
    first_keys = series.gather(rows[:_SAMPLE_KEYS]).drop_nulls()
    has_a_first_key = series.is_in(first_keys.implode()).fill_null(False).to_numpy()
    return _pairs_among(series, rows[has_a_first_key[rows]][:_SAMPLE_ROWS])


def _pairs_among(series: pl.Series, rows: Ints) -> _Pairs:
    keys = series[rows]
    if keys.has_nulls():
        rows = rows[keys.is_not_null().to_numpy()]
        keys = keys.drop_nulls()
    key_of_row, first_positions = group_keys(keys.hash().to_numpy())
    firsts = rows[first_positions[key_of_row]]
    is_later = firsts != rows
    return _Pairs(firsts[is_later], rows[is_later])


def _agreements(table: Table, pairs: _Pairs, names: Sequence[str]) -> list[float]:
    agreements = [pairs.agreement(table.series(name)) for name in names]
    return [agreement for agreement in agreements if agreement is not None]


def _sex_columns(table: Table) -> list[str]:
    return [name for name in table.names if naming.name_key(name) in _SEX_NAMES]


def _any_varies(agreements: Sequence[float]) -> bool:
    return any(agreement < 0.5 for agreement in agreements)
