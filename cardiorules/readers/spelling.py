"""How numbers and missing values are spelt."""

import re
import string

MISSING = frozenset({
    "", "?", "na", "n/a", "nan", "null", "<na>", "\\n",
    "#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?",
    "#nv", "#wert!", "#zahl!", "#valeur!", "#nul!", "#n/d", "#n/b", "#¡div/0!", "#¡valor!", "#¡nulo!", "#valore!",
})  # fmt: skip
"""Spellings, in lower case, that mean a missing value in any column."""
MISSING_NUMBER = frozenset({
    ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}",
    *(f".{letter}" for letter in string.ascii_letters),  # Stata's and SAS's kinds of missing.
    *(sign + word for sign in ("", "+", "-") for word in ("inf", "Inf", "INF", "Infinity", "infinity", "∞")),
})  # fmt: skip
"""Spellings that are missing among numbers, but values among categories, where `-` may mean negative."""
CODE = r"^(?:0[0-9]+(?:\.[0-9]+)?|[0-9]{16,})$"
"""Digits that would not survive as a number: `007`, or more than a float can hold."""

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def number_pattern(decimal: str) -> str:
    """Make a regular expression for any number with the decimal mark `decimal`, thousands separators allowed."""
    mark = re.escape(decimal)
    other_mark = "." if decimal == "," else ","
    separator = f"[{other_mark}{_SPACES}]"
    sign = "[-+\N{MINUS SIGN}]?"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+)"
    exponent = "(?:[eE][-+]?[0-9]{1,3})?"
    return f"^{sign}(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+){exponent}$"


_WITH_DOT = re.compile(number_pattern("."))
_WITH_COMMA = re.compile(number_pattern(","))


def decimal_marks_of(cell: str) -> str:
    """Return the decimal marks under which the cell is a number: `""`, `"."`, `","` or `".,"`."""
    marks = ""
    if _WITH_DOT.match(cell):
        marks += "."
    if _WITH_COMMA.match(cell):
        marks += ","
    return marks


def is_number(cell: str) -> bool:
    """Tell whether the cell is a number under either decimal mark."""
    return bool(_WITH_DOT.match(cell) or _WITH_COMMA.match(cell))


def is_missing(cell: str) -> bool:
    """Tell whether the cell would be a missing value in a column of numbers."""
    return cell.casefold() in MISSING or cell in MISSING_NUMBER
