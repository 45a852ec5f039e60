"""How numbers and missing values are spelt."""

import re

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "#null!", "#div/0!", "#value!", "#num!"})
MISSING_NUMBER = frozenset({".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"})
"""Missing among numbers, but values among categories, where `-` may mean negative."""

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def number_pattern(decimal: str) -> str:
    """Any number written with this decimal mark, thousands separators allowed."""
    mark, groups = re.escape(decimal), f"[{'.' if decimal == ',' else ','}{_SPACES}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{3}})+)"
    return f"^[-+\N{MINUS SIGN}]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?$"


CODE = r"^(?:0[0-9]+(?:\.[0-9]+)?|[0-9]{16,})$"
"""Digits that would not survive as a number: `007`, or more than a float can hold."""

_WITH_DOT, _WITH_COMMA = re.compile(number_pattern(".")), re.compile(number_pattern(","))


def decimal_marks_of(cell: str) -> str:
    """The decimal marks under which the cell is a number: none, one or both."""
    return "." * bool(_WITH_DOT.match(cell)) + "," * bool(_WITH_COMMA.match(cell))


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING or cell in MISSING_NUMBER
