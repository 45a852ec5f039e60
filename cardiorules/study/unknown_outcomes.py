"""Values of an outcome's column that do not say whether the event happened, and so must not count as no event."""

import json
from collections.abc import Sequence

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.runtime.arrays import Flags, tally
from cardiorules.runtime.values import Value
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.tables.profile import LISTED_LEVELS
from cardiorules.tables.table import Table
from cardiorules.tables.words import NEGATIVE, NO, POSITIVE, YES, answer_key, says_lost, says_unknown


def unknown_outcome_rows(table: Table, wanted: OutcomeOption, name: str) -> Flags:
    """By table row: whether the outcome's column `name` holds a value such as "Lost to follow-up".

    A value that the job itself names is known. So is a loss where the outcome has a time, since it is censored then.
    """
    if table.is_numeric(name) or table.is_items(name) or (table.profile(name).distinct or 0) > LISTED_LEVELS:
        return np.zeros(table.rows, np.bool_)
    column = table.categories(name)
    named = [value for condition in wanted.conditions if condition.column == name for value in condition.values]
    if wanted.value is not None:
        named.append(wanted.value)
    named_codes = {column.code_of(value) for value in named}

    codes = []
    for code, level in enumerate(column.levels or ()):
        is_lost = says_lost(level) and not wanted.times
        # Reading leaves such a word only if asked to. It is then a class like any other, but still not a "no".
        is_unknown = says_unknown(level) and bool(named)
        if (is_lost or is_unknown) and code not in named_codes:
            codes.append(code)
    return np.isin(column.values, codes)


def check_outcome_values(table: Table, wanted: OutcomeOption, used: Flags) -> None:
    """Refuse an outcome whose classes are single patients, or that would pool a third answer with "no"."""
    name = wanted.column
    if wanted.conditions or table.is_items(name):
        return
    if table.profile(name).is_private:
        if wanted.value is None:
            remedy = "Choose a column of classes, or name one value in `outcome.value`."
            raise InputError("outcome.column", f"{name!r} holds identifiers, dates or free text. {remedy}")
        return
    column = table.categories(name)
    levels = column.levels or ()
    event = None if wanted.value is None else column.code_of(wanted.value)
    if event is None or not 2 < len(levels) <= LISTED_LEVELS or answer_key(levels[event]) not in YES | POSITIVE:
        return
    present = np.flatnonzero(tally(np.where(used, column.values, np.int32(-1)), len(levels)))
    rest = [levels[code] for code in present if code != event and not says_lost(levels[code])]
    doubtful = _neither_yes_nor_no(rest, is_numeric=table.is_numeric(name))
    if doubtful:
        as_condition = json.dumps({"column": name, "op": "in", "value": [levels[event]]}, ensure_ascii=False)
        raise InputError(
            "outcome.value",
            f"Beside yes and no, {name!r} has {listed(doubtful)}, which would count as no event. If that means "
            f"unknown, upload the table with `missing=` and that value, or leave its rows out with `where`. Otherwise "
            f'list the values that are events, as in "outcome": {as_condition}.',
        )


def _neither_yes_nor_no(rest: Sequence[Value], is_numeric: bool) -> list[Value]:
    """Of the values that are not the event, those that stand beside a "no" without being one."""
    others = [value for value in rest if answer_key(value) not in NO | NEGATIVE]
    if len(others) == len(rest):
        return []
    if is_numeric:
        # With 0, 1 and 2 the numbers are classes. A negative one or a lone 9 is more likely a code.
        return others if len(others) == 1 and not 0 < float(others[0]) < 7 else []
    has_a_word_for_no = any(answer_key(value).isalpha() for value in rest if value not in others)
    return others if has_a_word_for_no or not any(answer_key(value).isdigit() for value in others) else []
