"""Bringing a store up to date."""

from contextlib import suppress

from cardiorules.backend import database, rare_values
from cardiorules.backend.storage_errors import StorageError
from cardiorules.backend.store import Store


def upgrade(store: Store) -> bool:
    """Migrate the store's database, make its files private, and take unused rare values from its old rule sets.

    Returns:
        False if a later version has upgraded the store, which is then left as it is.
    """
    if not database.migrate(store.database):
        return False
    store.objects.restrict_all()
    # The sweeper sorts whatever is left, so a command that cannot reach the storage has still done its work.
    with suppress(StorageError):
        sort_old_rulesets(store)
    return True


def sort_old_rulesets(store: Store, most: int | None = None) -> None:
    """Take the unused rare values from all of the store's rule sets of version 0.1.0, or from the `most` given."""
    if rare_values.any_ruleset_is(store, rare_values.UNSORTED):
        from cardiorules.backend import erasure

        erasure.sort_old_rulesets(store, most=most)
