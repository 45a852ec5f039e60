"""How numbers and missing values are spelt."""

import re

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "#null!", "#div/0!", "#value!", "#num!"})
"""Spellings, in lower case, that mean a missing value in any column."""
MISSING_NUMBER = frozenset({".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"})
"""Spellings that are missing among numbers, but values among categories, where `-` may mean negative."""
CODE = r"^(?:0[0-9]+(?:\.[0-9]+)?|[0-9]{16,})$"
"""Digits that would not survive as a number: `007`, or more than a float can hold."""

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_UNKNOWN = re.compile(
    r"((value|data|system|status) )?(unknown|missing|unk|dk|n/?a|(don['\N{RIGHT SINGLE QUOTATION MARK}]?t|do not) know"
    r"|not (known|recorded|available|stated|documented|reported|specified|asked|answered|collected)"
    r"|no (data|information)|unbekannt|fehlend|keine angabe|inconnue?|manquante?|desconocido|onbekend)"
    r"( (value|data))?( ?(/|,|\(|or ).*)?",
    re.IGNORECASE,
)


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


def says_unknown(label: str) -> bool:
    """Tell whether a category's label says that the value is not known."""
    return _UNKNOWN.fullmatch(label) is not None
