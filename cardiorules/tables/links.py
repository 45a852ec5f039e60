"""Tables linked to the patients by declared keys: diagnoses, and the hospitals that made them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.tables.table import Link, Table

MAX_JOINED_ROWS = 20_000_000
# No column of a user's has a NUL in its name.
_OWNER = "\0owner"
_KEY = "\0key"


@dataclass(frozen=True)
class LinkOption:
    """One entry of a job's `links`."""

    name: str
    dataset_id: str | None
    key: str
    parent: str | None
    """An earlier link's name, or None for the patients."""
    parent_key: str | None


def link_tables(patients: Table, declared: Sequence[LinkOption], tables: Mapping[str, Table]) -> dict[str, Link]:
    """Join each table that is linked straight to the patients with all the tables that hang from it.

    One row of such a join is one choice of row from each table, so conditions on it hold for the same rows.

    Args:
        patients: The table of patients.
        declared: The job's `links`, parents before their children.
        tables: The table for each link's name.
    """
    joins: dict[str, pl.DataFrame] = {}
    join_of: dict[str, str] = {}
    keys = set()
    for position, link in enumerate(declared):
        field = f"links.{position}"
        _check_names(link, join_of, patients, tables, field)
        table = tables[link.name]
        key, parent_key = _find_keys(link, table, patients if link.parent is None else tables[link.parent], field)
        keys |= {f"{link.name}.{key}", f"{link.parent}.{parent_key}"}

        if link.parent is None:
            root = link.name
            left = _as_key(patients.series(parent_key)).to_frame().with_row_index(_OWNER)
        else:
            root = join_of[link.parent]
            left = joins[root].with_columns(_as_key(joins[root][f"{link.parent}.{parent_key}"]))
        right = _with_prefixed_names(table, link.name).with_columns(_as_key(table.series(key)))
        _check_size(left, right, field)
        joined = left.join(right, on=_KEY, how="left" if link.parent else "inner", maintain_order="left_right")
        joins[root] = joined.drop(_KEY)
        join_of[link.name] = root

    return {
        name: Link(Table.from_frame(joined.drop(_OWNER)), joined[_OWNER].to_numpy(), frozenset(keys))
        for name, joined in joins.items()
    }


def _check_names(
    link: LinkOption, earlier: Collection[str], patients: Table, tables: Mapping[str, Table], field: str
) -> None:
    if link.name in earlier or link.name in patients.position or link.name not in tables:
        raise InputError(f"{field}.name", "Give each linked table a name of its own, and its dataset.")
    if link.parent is not None and link.parent not in earlier:
        raise InputError(f"{field}.parent", f"Name an earlier link ({listed(earlier)}), or none for the patients.")


def _find_keys(link: LinkOption, table: Table, parent: Table, field: str) -> tuple[str, str]:
    """The key column of the linked table, and that of its parent."""
    key = table.find(link.key, f"{field}.key")
    parent_key = parent.find(link.parent_key or link.key, f"{field}.parent_key")
    if table.is_numeric(key) != parent.is_numeric(parent_key):
        raise InputError(f"{field}.key", "One key is numeric and the other is text. Upload both with `categorical`.")
    return key, parent_key


def _with_prefixed_names(table: Table, prefix: str) -> pl.DataFrame:
    return pl.DataFrame({f"{prefix}.{name}": table.series(name) for name in table.names if not table.is_items(name)})


def _as_key(series: pl.Series) -> pl.Series:
    return series.cast(pl.Float64 if series.dtype.is_numeric() else pl.String).alias(_KEY)


def _check_size(left: pl.DataFrame, right: pl.DataFrame, field: str) -> None:
    """Count the rows of a join before making it."""
    both = left.group_by(_KEY).len().join(right.group_by(_KEY).len(), on=_KEY)
    rows = cast(float, (both["len"].cast(pl.Float64) * both["len_right"]).sum())
    if not rows:
        raise InputError(f"{field}.key", "No row of this table has a key that its parent has. Check both key columns.")
    if rows > MAX_JOINED_ROWS:
        raise InputError(f"{field}.key", f"The join has more than {MAX_JOINED_ROWS:,} rows. Check both key columns.")
