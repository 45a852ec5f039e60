"""Words that say "unknown", and the several spellings of one answer, such as `Y`, `Yes` and `1`."""

from collections import Counter

import polars as pl

from cardiorules.errors import listed
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.readers.unknown_codes import HIGH_CODES, LOW_CODES
from cardiorules.runtime.values import loose_key
from cardiorules.tables.notices import Notice
from cardiorules.tables.words import ANSWER_PAIRS, NO_ANSWER, NOT_MEASURED, answer_key, says_unknown, word_key

_CODES = HIGH_CODES | LOW_CODES
_MOST_WORDS = 1000
"""A column with more spellings that are not numbers is no category, and its words are not looked at one by one."""


def without_unknown_words(column: TextColumn, reading: Reading) -> TextColumn:
    """Make the cells that say "unknown" missing, so that they are never compared as if they said "no".

    Args:
        column: The column.
        reading: Its `not_missing` option names words that are real. It is given a notice if a word is found.
    """
    is_whole_column = len(column.spellings) <= len(column.first_spellings) + 1
    if is_whole_column and not any(map(_may_be_unknown, column.first_spellings)):
        return column
    words = column.spellings.filter(~column.is_number).drop_nulls().unique().sort()
    if not 0 < len(words) <= _MOST_WORDS:
        return column
    real = set(map(word_key, reading.options.not_missing))
    unknown = [spelling for spelling in _unknown_spellings(column, words.to_list()) if word_key(spelling) not in real]
    if not unknown:
        return column
    is_unknown = column.spellings.is_in(unknown).fill_null(False)
    rest = column.spellings.set(is_unknown, None)
    # With one other value, as in `known` and `unknown`, not knowing is what the column records.
    if rest.drop_nulls().str.to_lowercase().n_unique() < 2:
        return column
    message = (
        f"In {column.name!r}, {listed(unknown, most=3)} says that the value is not known, so "
        f"{column.count_rows(is_unknown)} cells were read as missing. `not_missing={unknown[0]}` keeps it as a value."
    )
    reading.notices.append(Notice("unknown-words", message, column.name))
    return column.respelt(rest)


def _may_be_unknown(spelling: str) -> bool:
    return says_unknown(spelling) or answer_key(spelling) in NO_ANSWER or loose_key(spelling) in _CODES


def _unknown_spellings(column: TextColumn, words: list[str]) -> list[str]:
    numbers = column.spellings.filter(column.is_number).unique().sort().head(_MOST_WORDS).to_list()
    by_company = _unknown_in_this_company(words, numbers)
    unknown = [word for word in words if says_unknown(word) or answer_key(word) in by_company]

    # Among words, a number such as 9 or -99 is a code that was given no label.
    has_levels_in_words = len(words) - len(unknown) >= 2
    if has_levels_in_words and all(loose_key(number) in _CODES for number in numbers):
        unknown += [code for code in numbers if code.startswith("-") or "9" in code]
    return unknown


def _unknown_in_this_company(words: list[str], numbers: list[str]) -> frozenset[str]:
    """The further words that mean unknown in a column with these distinct values."""
    keys = set(map(answer_key, [*words, *numbers]))
    answers = _answers_among({key for key in keys if key not in NO_ANSWER and not says_unknown(key)})
    if answers and all(answers) and len(numbers) <= 4:
        # Beside a plus, a dash is a negative result.
        return NO_ANSWER - {"-"} if "+" in keys else NO_ANSWER
    amounts = len(numbers) + sum(word[0].isdigit() for word in words)
    return NOT_MEASURED if 2 * amounts > len(words) + len(numbers) else frozenset()


def with_one_spelling_an_answer(column: TextColumn, reading: Reading) -> TextColumn:
    """Give all spellings of yes the commonest one, and likewise those of no, of a sex and of a test's result.

    Args:
        column: The column.
        reading: Says whether spellings must stay apart, and is given a notice if they are merged.
    """
    if reading.options.case_sensitive or not 1 < len(column.spellings) <= 50:
        return column
    rows: Counter[str] = Counter()
    for spelling, row_count in zip(column.spellings, column.row_counts.tolist(), strict=True):
        if spelling is not None:
            rows[spelling] += row_count
    commonest_of = _commonest_of(_answers_among(set(map(word_key, rows))), rows)
    if not commonest_of:
        return column
    merges = ", ".join(f"{spelling!r} as {commonest!r}" for spelling, commonest in sorted(commonest_of.items()))
    message = f"In {column.name!r}, one answer has several spellings: {merges}. `case_sensitive=true` keeps them apart."
    reading.notices.append(Notice("spellings-merged", message, column.name))
    return column.respelt(column.spellings.replace(commonest_of))


def _answers_among(keys: set[str]) -> list[set[str]]:
    """The spellings of each of two answers, such as yes and no, among a column's values. Empty if there are none."""
    for first, second in ANSWER_PAIRS:
        answers = [keys & first, keys & second]
        if keys <= first | second:
            # In a column coded by letters, `f`, `n` and `y` are three things.
            letters = [[key for key in answer if len(key) == 1 and key.isalpha()] for answer in answers]
            if max(map(len, letters)) <= 1 or len(keys) >= 4:
                return answers
        # Beside other levels, a digit or a letter counts only with the word that it begins.
        answers = [{key for key in answer if _is_word_or_its_initial(key, answer)} for answer in answers]
        if all(answers):
            return answers
    return []


def _is_word_or_its_initial(key: str, spellings: set[str]) -> bool:
    return any(word.isalpha() and len(word) > 1 and word.startswith(key) for word in spellings)


def _commonest_of(answers: list[set[str]], rows: Counter[str]) -> dict[str, str]:
    """From each spelling of these answers to the one that replaces it, where they differ in more than case."""
    digit_rows = sum(count for spelling, count in rows.items() if spelling[0].isdigit())
    prefers_digits = 2 * digit_rows > rows.total()

    def rank(spelling: str) -> tuple[bool, int, str]:
        return spelling[0].isdigit() != prefers_digits, -rows[spelling], spelling

    commonest_of: dict[str, str] = {}
    for answer in answers:
        spellings = sorted((spelling for spelling in rows if word_key(spelling) in answer), key=rank)
        if len({word_key(spelling).removesuffix(".0") for spelling in spellings}) > 1:
            commonest_of |= dict.fromkeys(spellings[1:], spellings[0])
    return commonest_of


def tidy_declared_levels(series: pl.Series, reading: Reading) -> pl.Series:
    """Treat unknowns and spellings in an enum as in any text. Its other levels stay, in their order."""
    assert isinstance(series.dtype, pl.Enum)
    column = TextColumn.from_series(series, reading.options)
    tidied = with_one_spelling_an_answer(without_unknown_words(column, reading), reading)
    if tidied is column:
        return series
    is_changed = tidied.spellings.ne_missing(column.spellings)
    declared = series.gather(column.first_rows).cast(pl.String)
    gone = declared.filter(is_changed)
    levels = series.dtype.categories.filter(~series.dtype.categories.is_in(gone.implode()))
    return column.to_rows(tidied.spellings.zip_with(is_changed, declared).cast(pl.Enum(levels), strict=False))
