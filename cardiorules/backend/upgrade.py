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
    # Version 0.1.0 migrated without the storage, so this may well be an empty one that only looks like a loss.
    with suppress(StorageError):
        sort_old_rulesets(store, only_found=True)
    return True


def sort_old_rulesets(store: Store, most: int | None = None, only_found: bool = False) -> None:
    """Take the unused rare values from the rule sets of version 0.1.0.

    Args:
        store: Where they are.
        most: The most to sort now. By default, all.
        only_found: Whether to leave those for later that have no file in the storage.
    """
    if rare_values.any_ruleset_is(store, rare_values.UNSORTED):
        from cardiorules.backend import erasure

        erasure.sort_old_rulesets(store, most=most, only_found=only_found)
