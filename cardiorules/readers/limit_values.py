"""Cells that give only a limit, such as `<5`: placing them among their column's numbers."""

import polars as pl

from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.readers.unknown_codes import HIGH_CODES, LOW_CODES, codes_notice
from cardiorules.runtime.values import loose_key
from cardiorules.tables.bounds import Bound
from cardiorules.tables.notices import Notice

_MOST_LOST_A_CELL = 10
"""How many values may lose their detail to keep one cell that gives only a limit."""
_SHORT_SCALE = 10


def with_stand_ins(numbers: pl.Series, ops: pl.Series, column: TextColumn, reading: Reading) -> pl.Series:
    """Put a stand-in for each number that is only a limit, so that the column keeps its order.

    An exact 75 has no known order with a `>60`. Either it becomes `>60` too or, where the limits are few beside such
    values, they are missing.

    Args:
        numbers: The number in each of the column's spellings.
        ops: How each spelling's value compares with its number, or null if they are equal.
        column: The column.
        reading: Is told what was done.
    """
    written = pl.DataFrame({"op": ops, "limit": numbers}).drop_nulls().unique()
    bounds = [Bound(op, limit) for op, limit in written.rows()]
    # On each side, the limit nearest the middle comes first, since it takes in all the others.
    uppers = sorted((bound for bound in bounds if bound.is_upper), key=lambda bound: bound.stand_in)
    lowers = sorted((bound for bound in bounds if not bound.is_upper), key=lambda bound: -bound.stand_in)
    placed = numbers.set(ops.is_not_null(), None)

    for side in (uppers, lowers):
        for position, bound in enumerate(side):
            is_own = ((ops == bound.op) & (numbers == bound.limit)).fill_null(False)
            placed = _without_codes_beyond(placed, bound, column, reading)
            is_exact_beyond = _lies_beyond(placed, bound) & ops.is_null()
            own_rows = column.count_rows(is_own)
            if column.count_rows(is_exact_beyond) > _MOST_LOST_A_CELL * own_rows:
                message = f"{own_rows} cells of {column.name!r} say only {bound}, among many exact values out there."
                reading.notices.append(Notice("beyond-limit", f"{message} They were read as missing.", column.name))
                continue
            further_ops = list({further.op for further in side[position:]})
            is_further = ops.is_in(further_ops).fill_null(False) & _lies_beyond(numbers, bound)
            is_beyond = is_own | is_further | is_exact_beyond
            placed = placed.set(is_beyond, _number_for(bound, numbers))
            reading.notices.append(_notice(column, bound, own_rows, column.count_rows(is_beyond) - own_rows))
            break
    return placed


def _without_codes_beyond(exact: pl.Series, bound: Bound, column: TextColumn, reading: Reading) -> pl.Series:
    """Blank a 999 that is all there is beyond a limit. Joined to the limit, it could never be found again."""
    is_beyond = _lies_beyond(exact, bound) & (exact != bound.limit)
    beyond = set(exact.filter(is_beyond))
    codes = beyond & (HIGH_CODES if bound.is_upper else LOW_CODES)
    # Among other exact values out there, only a long code stands out.
    if codes != beyond:
        codes = {code for code in codes if code < 0 < bound.limit or code > 5 * max(beyond - codes) > 0}
    codes -= {loose_key(value) for value in reading.options.not_missing}
    if not codes:
        return exact
    is_code = exact.is_in(list(codes)).fill_null(False)
    reading.notices.append(codes_notice(column.name, sorted(codes), column.count_rows(is_code)))
    return exact.set(is_code, None)


def _lies_beyond(numbers: pl.Series, bound: Bound) -> pl.Series:
    by_op = {"<": numbers.lt, "<=": numbers.le, ">=": numbers.ge, ">": numbers.gt}
    return by_op[bound.op](bound.limit).fill_null(False)


def _number_for(bound: Bound, numbers: pl.Series) -> float:
    """The bound's stand-in. At the end of a short scale, as in 0, 1, 2, 3+, it is a step that rules may name."""
    is_short_scale = numbers.n_unique() <= _SHORT_SCALE and (numbers.drop_nulls() % 1 == 0).all()
    return bound.limit if is_short_scale and bound.op.endswith("=") else bound.stand_in


def _notice(column: TextColumn, bound: Bound, own_rows: int, joined_rows: int) -> Notice:
    message = f"{own_rows} cells of {column.name!r} say only {bound}. They keep their order, and no cut goes beyond it."
    if joined_rows:
        message += f" The {joined_rows} other values beyond it were read as {bound} too."
        message += " `missing=` with the text of such a cell keeps them exact, and makes those cells unknown."
    return Notice("beyond-limit", message, column.name)
