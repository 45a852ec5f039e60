"""Long tables, which have a row for each item of each patient, and their gathering into baskets."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.options import ReadOptions
from cardiorules.tables.table import Table


def check_basket_options(options: ReadOptions) -> None:
    """Refuse options that name only one of a long table's two columns."""
    if (options.basket is None) != (options.item is None):
        raise InputError("basket", "For a long table of baskets, name both the `basket` column and the `item` column.")


def gather_baskets(frame: pl.DataFrame, basket: str, item: str) -> pl.DataFrame:
    """Make a row for each basket, with its items as a list.

    Args:
        frame: The long table. Its other columns are kept if they are constant within every basket.
        basket: The column that says whose item each row is.
        item: The column of items.
    """
    table = Table.from_frame(frame)
    basket = table.find(basket, "basket")
    item = table.find(item, "item")
    if basket == item or frame[basket].has_nulls():
        raise InputError("basket", "Name a column, other than the items, that says in every row whose item it is.")

    baskets = frame.group_by(basket, maintain_order=True)
    constant_names = []
    if frame.width > 2:
        value_counts = baskets.agg(pl.exclude(basket, item).drop_nulls().n_unique()).drop(basket)
        constant_names = [most_values.name for most_values in value_counts.max() if most_values.item() <= 1]
    constants = [pl.col(name).drop_nulls().first() for name in constant_names]
    items = pl.col(item).drop_nulls().unique(maintain_order=True)
    return baskets.agg(*constants, items)
