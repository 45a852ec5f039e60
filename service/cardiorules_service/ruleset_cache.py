"""A rule set's stored files, kept in memory after their first use. They change only with its `rare_values`."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

from cachetools import TTLCache

from cardiorules.backend.records import NotFoundError, Row
from cardiorules.backend.rulesets import read_file, read_rules, summary_of
from cardiorules.results.ruleset import PARTS
from cardiorules.rules.table import STAGES, RuleTable
from cardiorules_service.context import store
from cardiorules_service.load.admission import heavy, take_turn

Cached = TypeVar("Cached")

FEW_RULES = 20_000
"""So many of a rule set's best rules are read together, and are no burden to any process."""

_BYTES_A_RULE = 300
_MOST_BYTES = 768 * 2**20
_OVERHEAD_BYTES = 50_000


class _Entry(NamedTuple):
    value: Any
    size: int


_cache: TTLCache[tuple[str, ...], _Entry] = TTLCache(_MOST_BYTES, ttl=3600, getsizeof=lambda entry: entry.size)
_lock = threading.Lock()
_loading: WeakValueDictionary[tuple[str, ...], threading.Semaphore] = WeakValueDictionary()


def remembered(key: tuple[str, ...], load: Callable[[], tuple[Cached, int]]) -> Cached:
    """The value kept under a key. If there is none, `load` gives it, with about how many bytes it takes.

    Threads that ask for the same key at once share one load.
    """
    with _lock:
        entry = _cache.get(key)
        if entry is not None:
            return cast(Cached, entry.value)
        loading = _loading.setdefault(key, threading.Semaphore())
    with loading:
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


def count_at_most(ruleset: Row, stage: str) -> int:
    """How many of a rule set's rules reached a `stage`. If its job did not run that, the count before it."""
    funnel = summary_of(ruleset)["funnel"]
    counts = [funnel.get(name) for name in STAGES[: STAGES.index(stage) + 1]]
    return cast(int, [count for count in counts if count is not None][-1])


def best_rules(ruleset: Row, count: int) -> RuleTable:
    """The best `count` rules of a stored rule set. Rules are stored best first, so a stage is such a prefix."""
    stored_count = min(max(count, FEW_RULES), count_at_most(ruleset, "tested"))

    def load() -> tuple[RuleTable, int]:
        rule_table = read_rules(store(), ruleset, stored_count)
        return rule_table, rule_table.nbytes

    return remembered((ruleset.id, ruleset.rare_values, "rules", str(stored_count)), load).take(slice(count))


def rules_of(ruleset: Row, stage: str = "tested") -> RuleTable:
    """A stored rule set's rules down to a `stage`, best first, for a request that works through them."""
    count = count_at_most(ruleset, stage)
    if count > FEW_RULES:
        heavy(count * _BYTES_A_RULE)
    take_turn()
    return best_rules(ruleset, count)
