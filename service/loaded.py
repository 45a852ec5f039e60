"""A rule set's stored files, kept in memory after their first use. They never change, so nothing goes stale."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from cachetools import TTLCache

from cardiorules.rules.table import RuleTable
from cardiorules.ruleset import RULES_FILE
from cardiorules.store.records import NotFoundError, Record
from cardiorules.trees.view import TreeView
from service.context import store

Loaded = TypeVar("Loaded")

_MOST_BYTES = 768 * 2**20
_cache: TTLCache[tuple[str, ...], tuple[Any, int]] = TTLCache(_MOST_BYTES, ttl=3600, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def remembered(key: tuple[str, ...], load: Callable[[], tuple[Loaded, int]]) -> Loaded:
    """`load` gives the value and about how many bytes it takes."""
    with _lock:
        entry = _cache.get(key)
    if entry is None:
        value, size = load()
        entry = value, min(size + 50_000, _MOST_BYTES)
        with _lock:
            _cache[key] = entry
    return entry[0]  # type: ignore[no-any-return]


def rules_of(ruleset: Record) -> RuleTable:
    def load() -> tuple[RuleTable, int]:
        table = RuleTable.from_parquet(read_file(ruleset, RULES_FILE))
        return table, table.nbytes

    return remembered((ruleset.id, RULES_FILE), load)


def tree_of(ruleset: Record, name: str) -> TreeView:
    if name not in ruleset.description["files"]:
        raise NotFoundError("id", "This rule set has no such tree. Its `spec` and `warnings` say why.")

    def load() -> tuple[TreeView, int]:
        data = read_file(ruleset, name)
        return TreeView.from_bytes(data), 3 * len(data)

    return remembered((ruleset.id, name), load)


def read_file(ruleset: Record, name: str) -> bytes:
    return store().objects.get(f"{ruleset.folder}/{name}")
