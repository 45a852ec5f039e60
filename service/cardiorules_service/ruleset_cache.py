"""A rule set's stored files, kept in memory after their first use. They never change, so nothing goes stale."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cachetools import TTLCache

from cardiorules.backend.records import NotFoundError, Row
from cardiorules.backend.rulesets import read_file
from cardiorules.results.ruleset import PARTS
from cardiorules.rules.table import RuleTable
from cardiorules_service.context import store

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
    return cast(Loaded, entry[0])


def part_of(ruleset: Row, name: str) -> Any:
    """One of `RuleSet`'s parts by its name; None where the rule set has none."""
    file, kind = PARTS[name]
    if file not in ruleset.description["files"]:
        return None

    def load() -> tuple[Any, int]:
        data = read_file(store(), ruleset, file)
        part = kind.from_bytes(data)
        return part, getattr(part, "nbytes", 5 * len(data))

    return remembered((ruleset.id, name), load)


def required_part(ruleset: Row, name: str) -> Any:
    if (part := part_of(ruleset, name)) is None:
        raise NotFoundError("id", f"This rule set has no {name.replace('_', ' ')}. Its `spec` and `warnings` say why.")
    return part


def rules_of(ruleset: Row) -> RuleTable:
    return cast(RuleTable, part_of(ruleset, "rule_table"))
