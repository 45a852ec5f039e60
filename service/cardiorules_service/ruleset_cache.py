"""A rule set's stored files, kept in memory after their first use. They change only with its `rare_values`."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import TTLCache

from cardiorules.backend.records import NotFoundError, Row
from cardiorules.backend.rulesets import read_file
from cardiorules.results.ruleset import PARTS
from cardiorules.rules.table import RuleTable
from cardiorules_service.context import store

Cached = TypeVar("Cached")

_MOST_BYTES = 768 * 2**20
_OVERHEAD_BYTES = 50_000


class _Entry(NamedTuple):
    value: Any
    size: int


_cache: TTLCache[tuple[str, ...], _Entry] = TTLCache(_MOST_BYTES, ttl=3600, getsizeof=lambda entry: entry.size)
_lock = threading.Lock()


def remembered(key: tuple[str, ...], load: Callable[[], tuple[Cached, int]]) -> Cached:
    """The value kept under a key. If there is none, `load` gives it, with about how many bytes it takes."""
    with _lock:
        entry = _cache.get(key)
    if entry is None:
        value, size = load()
        entry = _Entry(value, min(size + _OVERHEAD_BYTES, _MOST_BYTES))
        with _lock:
            _cache[key] = entry
    return cast(Cached, entry.value)


def part_of(ruleset: Row, name: str) -> Any:
    """The attribute `name` of a stored `RuleSet`; None where the rule set has none."""
    file, kind = PARTS[name]
    if file not in ruleset.description["files"]:
        return None

    def load() -> tuple[Any, int]:
        data = read_file(store(), ruleset, file)
        part = kind.from_bytes(data)
        return part, getattr(part, "nbytes", 5 * len(data))

    return remembered((ruleset.id, ruleset.rare_values, name), load)


def required_part(ruleset: Row, name: str) -> Any:
    """Like `part_of`, but a part that is not there is a 404."""
    part = part_of(ruleset, name)
    if part is None:
        raise NotFoundError("id", f"This rule set has no {name.replace('_', ' ')}. Its `spec` and `warnings` say why.")
    return part


def rules_of(ruleset: Row) -> RuleTable:
    """A stored rule set's rules, best first."""
    return cast(RuleTable, part_of(ruleset, "rule_table"))
