"""A caller's thresholds that lie beyond what a column can say, as `egfr >= 90` does where cells say only `>60`."""

from collections.abc import Iterable
from typing import cast

from cardiorules.errors import InputError
from cardiorules.runtime.values import Value, plain_number
from cardiorules.tables.bounds import bounds_of
from cardiorules.tables.table import Table


def refuse_undecided(table: Table, name: str, op: str, thresholds: Iterable[Value], field: str) -> None:
    """Refuse a comparison that some of a column's cells cannot answer, since they would count as not meeting it.

    Args:
        table: The patients.
        name: A column of numbers.
        op: The comparison.
        thresholds: The numbers that the column is compared with.
        field: Where they stand in the request.
    """
    series = table.series(name)
    if not series.dtype.is_float() or series.null_count() == len(series):
        return
    for bound in bounds_of(cast(float, series.min()), cast(float, series.max())):
        for threshold in thresholds:
            if not bound.decides(">=" if op == "in_range" else op, float(threshold)):
                side = "below" if bound.is_upper else "above"
                raise InputError(
                    field,
                    f"{(series == bound.stand_in).sum()} cells of {name!r} say only {bound}, which does not tell how "
                    f"they compare with {plain_number(float(threshold))}. Use a threshold {side} that limit, or upload "
                    f"the table with `missing={bound}` to leave those patients out.",
                )
