"""The values of a column that mean true and false for a flag."""

from collections.abc import Mapping
from typing import NamedTuple

from cardiorules.clinical.concept_types import NO_WORDS, YES_WORDS, Flag
from cardiorules.errors import InputError, listed
from cardiorules.runtime.values import Json, Value, loose_key
from cardiorules.tables.clues import clues_to_coding
from cardiorules.tables.column import Column
from cardiorules.tables.headers import legend_of, read_header
from cardiorules.tables.offers import UnsettledError
from cardiorules.tables.table import Table
from cardiorules.tables.words import says_unknown

UNKNOWN_WORDS = {"unknown", "u", "not recorded", "not known", "missing", "other", "refused", "declined"}
UNKNOWN_WORDS |= {"prefer not to answer", "prefer not to say"}
_MOST_CODES = 12
_FEWEST_LEVELS_TO_IDENTIFY = 4


class Coding(NamedTuple):
    """The values of a column that mean true, and those that mean false."""

    true: tuple[Value, ...]
    false: tuple[Value, ...]


def holds_codes(table: Table, name: str) -> bool:
    """Whether a column has a few values that patients share. Only such a column's values go into a message."""
    profile = table.profile(name)
    if profile.is_private or profile.role == "empty" or profile.type == "items":
        return False
    levels = profile.distinct or table.series(name).drop_nulls().n_unique()
    mostly_differ = levels >= _FEWEST_LEVELS_TO_IDENTIFY and 2 * levels > table.rows - profile.missing
    return levels <= _MOST_CODES and not mostly_differ


def coding_of(table: Table, name: str, flag: Flag, stated: Mapping[str, Value | list[Value]]) -> Coding:
    """The coding of a column, in its own spelling.

    Args:
        table: The table of patients.
        name: The column's name.
        flag: The concept that it holds.
        stated: From each of the flag's labels to the value or values that mean it. Empty if the caller gave none.

    Raises:
        InputError: The stated coding does not fit the column, or none is stated and the values do not settle it.
    """
    if table.profile(name).is_private:
        message = f"{name!r} holds identifiers, dates or free text, and not {flag.name}."
        raise InputError(f"concepts.{flag.name}", message)
    return _stated_coding(table, name, flag, stated) if stated else _usual_coding(table, name, flag)


def _stated_coding(table: Table, name: str, flag: Flag, stated: Mapping[str, Value | list[Value]]) -> Coding:
    where = f"concepts.{flag.name}"
    column = table.categories(name)
    if any(label not in stated for label in flag.labels):
        raise InputError(where, f"Give the values for both of {listed(flag.labels)}.")
    true, false = (_as_levels(column, stated[label]) for label in flag.labels)
    if set(true) & set(false):
        raise InputError(where, "One value cannot mean both.")
    levels = column.levels or ()
    mapped = {*true, *false}
    absent = mapped - set(levels)
    unmapped = set(levels) - mapped
    # A value may be absent (a cohort of men), but next to an unmapped one it is more likely mistyped.
    if absent and unmapped:
        shown = listed(sorted(absent, key=str))
        present = listed(levels) if holds_codes(table, name) else f"{len(levels)} different values"
        raise InputError(where, f"{name!r} has no value {shown}. It has {present}.")
    return Coding(true, false)


def _as_levels(column: Column, wanted: Value | list[Value]) -> tuple[Value, ...]:
    """The levels that the values mean. A value that means none stays as it is."""
    values = wanted if isinstance(wanted, list) else [wanted]
    levels = column.levels or ()
    spelt = []
    for value in values:
        code = column.code_of(value)
        spelt.append(value if code is None else levels[code])
    return tuple(spelt)


def _usual_coding(table: Table, name: str, flag: Flag) -> Coding:
    """The coding of a column whose levels are all usual words for the flag or for "unknown", or are explained so."""
    levels = table.categories(name).levels or ()
    legend = {loose_key(code): word for code, word in legend_of(table, name).items()}
    # Beside a legend, a code that it leaves out has no usual meaning either: `0=yes` does not make 1 a yes too.
    words = {level: loose_key(legend.get(loose_key(level), "") if legend else level) for level in levels}
    true_words, false_words = _usual_words(name, flag)
    true = tuple(level for level in levels if words[level] in true_words)
    false = tuple(level for level in levels if words[level] in false_words)
    unexplained = [level for level in levels if level not in true + false and not _is_unknown(words[level])]
    if (true or false) and not unexplained:
        return Coding(true, false)
    if legend and len(levels) == 2 and len(true + false) == 1:
        # `1=male` says what the only other code is.
        return Coding(true or tuple(unexplained), false or tuple(unexplained))
    raise _unsettled(table, name, flag)


def _is_unknown(word: Value) -> bool:
    return word in UNKNOWN_WORDS or says_unknown(word)


def _unsettled(table: Table, name: str, flag: Flag) -> InputError:
    """The error for a coding that only the caller knows. It favours neither way, since what is offered gets pasted."""
    levels = table.categories(name).levels or ()
    true_label, false_label = flag.labels
    if not holds_codes(table, name):
        message = f"{name!r} has {len(levels)} different values. Say which mean {true_label} and which {false_label}."
        return InputError(f"concepts.{flag.name}", f"{message} Or is it the wrong column?")
    offer: Json = {"column": name}
    for label in flag.labels:
        offer[label] = f"<{label} code>" if len(levels) <= 2 else [f"<{label} codes>"]
    doubt = (
        f"The values of {name!r} ({listed(levels)}) do not say which is {true_label} and which is {false_label}. "
        f"{clues_to_coding(table, name, flag)} Check your codebook, and put the codes in place of the angle brackets."
    )
    return UnsettledError(flag.name, doubt, offer)


def _usual_words(name: str, flag: Flag) -> tuple[frozenset[Value], frozenset[Value]]:
    """The words for true and for false. Yes and no give the sex only in a column such as `male` or `is_female`."""
    key = read_header(name).key
    if flag.name != "sex" or not key.endswith("male") or key.count("male") > 1:
        return flag.true_words, flag.false_words
    # Here "f" could be female as well as false.
    yes = YES_WORDS - {"t"}
    no = NO_WORDS - {"f"}
    if key.endswith("female"):
        return flag.true_words | no, flag.false_words | yes
    return flag.true_words | yes, flag.false_words | no
