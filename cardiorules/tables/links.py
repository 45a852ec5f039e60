"""Tables linked to the patients by declared keys: diagnoses, and the hospitals that made them."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.tables.table import Link, Table

MAX_JOINED_ROWS = 20_000_000
_OWNER, _KEY = "\0owner", "\0key"


def link_tables(patients: Table, declared: Sequence[Mapping[str, Any]], tables: Mapping[str, Table]) -> dict[str, Link]:
    """Each table linked straight to the patients, joined with all that hangs from it.

    One row of such a join is one choice of row from each table, so conditions on it hold for the same rows.
    """
    frames: dict[str, pl.DataFrame] = {}
    branch_of: dict[str, str] = {}
    keys = set()
    for position, link in enumerate(declared):
        field, name, parent = f"links.{position}", link["name"], link["parent"]
        if name in branch_of or name in patients.position or name not in tables:
            raise InputError(f"{field}.name", "Give each linked table a name of its own, and its dataset.")
        if parent is not None and parent not in branch_of:
            raise InputError(
                f"{field}.parent", f"Name an earlier link ({listed(branch_of)}), or none for the patients."
            )
        table, above = tables[name], patients if parent is None else tables[parent]
        key, parent_key = (
            table.find(link["key"], f"{field}.key"),
            above.find(link["parent_key"] or link["key"], f"{field}.parent_key"),
        )
        if table.is_numeric(key) != above.is_numeric(parent_key):
            raise InputError(
                f"{field}.key", "One key is numeric and the other is text. Upload both with `categorical`."
            )
        own = pl.DataFrame(
            {f"{name}.{column}": table.series(column) for column in table.names if not table.is_items(column)}
        )
        own = own.with_columns(_as_key(table.series(key)))
        branch = branch_of[name] = branch_of.get(parent, name)
        if parent is None:
            left = _as_key(patients.series(parent_key)).to_frame().with_row_index(_OWNER)
        else:
            left = frames[branch].with_columns(_as_key(frames[branch][f"{parent}.{parent_key}"]))
        _check_size(left, own, field)
        frames[branch] = left.join(own, on=_KEY, how="left" if parent else "inner", maintain_order="left_right").drop(
            _KEY
        )
        keys |= {f"{name}.{key}", f"{parent}.{parent_key}"}
    return {
        name: Link(Table.from_frame(frame.drop(_OWNER)), frame[_OWNER].to_numpy(), frozenset(keys))
        for name, frame in frames.items()
    }


def _as_key(series: pl.Series) -> pl.Series:
    return series.cast(pl.Float64 if series.dtype.is_numeric() else pl.String).alias(_KEY)


def _check_size(left: pl.DataFrame, right: pl.DataFrame, field: str) -> None:
    both = left.group_by(_KEY).len().join(right.group_by(_KEY).len(), on=_KEY)
    rows = cast(float, (both["len"].cast(pl.Float64) * both["len_right"]).sum())
    if not rows:
        raise InputError(f"{field}.key", "No row of this table has a key that its parent has. Check both key columns.")
    if rows > MAX_JOINED_ROWS:
        raise InputError(f"{field}.key", f"The join has more than {MAX_JOINED_ROWS:,} rows. Check both key columns.")
