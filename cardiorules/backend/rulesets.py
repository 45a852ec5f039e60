"""Stored rule sets, and whatever else a job reads beside its dataset."""

from collections.abc import Iterable, Sequence
from typing import cast

import orjson

from cardiorules.backend import schema
from cardiorules.backend.records import ConflictError, Row, find
from cardiorules.backend.store import Store
from cardiorules.results.ruleset import FORMAT_VERSION, PARTS, RuleSet
from cardiorules.results.summary import Summary
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.values import Json
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.plan import EarlierJob
from cardiorules.tables.links import LinkOption

SUMMARY_FILE = "summary.json"
"""Only a rule set that names rare values has it."""


def description_of(summary: Json, file_names: Iterable[str]) -> Json:
    """What a rule set's row keeps, beside the folder that has its files."""
    return {"format_version": FORMAT_VERSION, "summary": summary, "files": list(file_names)}


def format_of(row: Row) -> int:
    """The format version of a stored rule set. The first release did not write it."""
    return int(row.description.get("format_version", 1))


def summary_of(row: Row) -> Summary:
    """A stored rule set's summary. Outside its `spec`, marks stand for the values that few patients have."""
    # Format 1 set no column aside, and described its outcome only in its spec.
    return cast(Summary, {"set_aside": [], "outcome": None, **row.description["summary"]})


def whole_summary_of(store: Store, row: Row) -> Summary:
    """A stored rule set's summary with its rare values, for as long as its dataset is in the store."""
    if SUMMARY_FILE not in row.description["files"]:
        return summary_of(row)
    return cast(Summary, orjson.loads(read_file(store, row, SUMMARY_FILE)))


def read_file(store: Store, row: Row, name: str) -> bytes:
    """One file of a stored rule set."""
    return store.objects.get(_path_of(row, name))


def read_rules(store: Store, row: Row, count: int) -> RuleTable:
    """The best `count` rules of a stored rule set. The others are not read."""
    with store.objects.opened(_path_of(row, PARTS["rule_table"].file)) as file:
        return RuleTable.from_file(file, count)


def _path_of(row: Row, name: str) -> str:
    """Where a rule set's file is. A rule set of a later format is refused, since it could be misread."""
    if format_of(row) > FORMAT_VERSION:
        raise ConflictError("id", "A newer version of cardiorules stored this rule set. Upgrade to read it.")
    return f"{row.folder}/{name}"


def earlier_job(store: Store, tenant: str, algorithm: Algorithm) -> EarlierJob | None:
    """What a job reads of the tenant's rule set that its algorithm builds on, if there is one."""
    if algorithm.earlier_ruleset is None:
        return None
    row = find(store, schema.rulesets, tenant, algorithm.earlier_ruleset, algorithm.earlier_option)
    files = {name: read_file(store, row, name) for name in row.description["files"]}
    return RuleSet.from_files(summary_of(row), files).as_earlier_job()


def linked_by(store: Store, tenant: str, links: Sequence[LinkOption]) -> dict[str, Row]:
    """The tenant's dataset for each of a job's links, by the link's name."""
    return {
        link.name: find(store, schema.datasets, tenant, link.dataset_id or "", f"links.{position}.dataset_id")
        for position, link in enumerate(links)
    }
