"""The rare values in a rule set's stored files: dropping those that it does not use, and listing the others."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import orjson

from cardiorules.errors import InputError
from cardiorules.predict.matching.population import resolve_population
from cardiorules.predict.matching.vocabulary import DIGEST_PREFIX, Vocabulary, digest_of
from cardiorules.results.ruleset import PARTS
from cardiorules.results.texts import Eraser, Texts
from cardiorules.results.vocabulary import kept_levels, named_values
from cardiorules.rules.conditions import Condition
from cardiorules.rules.table import RuleTable
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.values import Json, Value
from cardiorules.tables.rarity import is_plain, rare_among
from cardiorules.tables.table import Table

_VOCABULARY = PARTS["vocabulary"].file
_TREE = PARTS["tree"].file
_MOST_DIGESTS = 20
"""A column with more levels, whose counts are lost, is likely to hold notes or names."""


def rare_values_in(
    files: Mapping[str, bytes], summary: Json, tables: Sequence[Table], inherited: Collection[str] = ()
) -> list[str]:
    """The rare text values that a rule set names, in an order that says nothing of them.

    Args:
        files: Its files by name.
        summary: Its summary.
        tables: The tables that its job read.
        inherited: The rare values of a rule set that it builds on.
    """
    texts = Texts()
    texts.add(summary)
    for name, data in files.items():
        texts.add_file(name, data)
    if _VOCABULARY in files:
        # Without these, a patient's sex or smoking could not be read.
        for binding in Vocabulary.from_bytes(files[_VOCABULARY]).bindings:
            texts.values -= {*binding.true, *binding.false}
    # A linked table's column is named `table.column`.
    columns = texts.columns | {name.partition(".")[2] for name in texts.columns} | texts.values
    return sorted(rare_among(texts.values, tables, columns, inherited), key=lambda value: digest_of("", value))


def population_conditions(files: Mapping[str, bytes], populations: Iterable[Json]) -> list[Condition]:
    """The conditions of the `populations` that a rule set is published for, spelt as its `files` have the values."""
    if _VOCABULARY not in files:
        return []
    vocabulary = Vocabulary.from_bytes(files[_VOCABULARY])
    conditions = []
    for population in populations:
        with suppress(InputError):
            conditions += resolve_population(population["conditions"], vocabulary)
    return conditions


def pruned_files(files: Mapping[str, bytes], table: Table | None, needed: Sequence[Condition] = ()) -> dict[str, bytes]:
    """Those of a rule set's files that change when it loses the rare values that it does not use.

    Args:
        files: Its files by name, as version 0.1.0 stored them. That version can still read the new ones.
        table: Its table of patients, or None if that is deleted.
        needed: Conditions whose values it keeps, besides those of its rules.
    """
    changed = {}
    conditions = list(needed)
    for name in filter(lambda name: name.endswith(".parquet"), files):
        rule_table = RuleTable.from_bytes(files[name])
        used = rule_table.rules.compact().conditions
        unused = set(rule_table.rules.conditions) - set(used)
        if not all(map(_is_nobodys_own, unused)):
            changed[name] = rule_table.to_bytes()
        conditions += [*used, *(condition for side in rule_table.consequents for condition in side)]

    tree = None
    if _TREE in files:
        tree = TreeView.from_bytes(files[_TREE]).tree
        stored = orjson.loads(files[_TREE])
        for feature, kept in zip(stored["tree"]["features"], tree.to_json()["features"], strict=True):
            feature[1] = kept[1]
        changed[_TREE] = orjson.dumps(stored)

    if _VOCABULARY in files:
        vocabulary = Vocabulary.from_bytes(files[_VOCABULARY])
        named = named_values(conditions, tree, vocabulary.bindings)
        stored = orjson.loads(files[_VOCABULARY])
        for name, levels in vocabulary.levels.items():
            if levels is None or name in vocabulary.ordered:
                continue
            if table is not None and name in table.position:
                stored["levels"][name] = kept_levels(table, name, levels, named[name])
            else:
                stored["levels"][name] = list(_levels_without_counts(name, levels, named[name]))
        changed[_VOCABULARY] = orjson.dumps(stored)
    return {name: data for name, data in changed.items() if data != files[name]}


def pruned_summary(summary: Json, files: Mapping[str, bytes]) -> Json:
    """The `summary` of a rule set whose table is gone, without the values that it quotes and its `files` do not use."""
    in_summary = Texts()
    in_summary.add(summary)
    in_files = Texts()
    for name, data in files.items():
        in_files.add_file(name, data)
    columns = Vocabulary.from_bytes(files[_VOCABULARY]).levels.keys() if _VOCABULARY in files else set()
    unused = in_summary.quoted - in_files.values - in_files.columns - columns
    eraser = Eraser(value for value in unused if not is_plain(value))
    return {**eraser.in_json(summary), "spec": summary["spec"]}


def _is_nobodys_own(condition: Condition) -> bool:
    return condition.tests_a_cell and (condition.compares_numbers or all(map(is_plain, condition.values)))


def _levels_without_counts(name: str, levels: Sequence[Value], named: Collection[Value]) -> Iterator[Value]:
    """The levels to keep of a column whose table is gone. Any of them may be rare, or a patient's usual answer."""
    for level in levels:
        if level in named or is_plain(level) or str(level).startswith(DIGEST_PREFIX):
            yield level
        elif named and len(levels) <= _MOST_DIGESTS:
            yield digest_of(name, level)
