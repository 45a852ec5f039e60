"""Reading stored rule sets, and whatever else a job names beside its dataset."""

from collections.abc import Mapping
from typing import Any

from cardiorules.backend import schema
from cardiorules.backend.records import Row, find
from cardiorules.backend.store import Store
from cardiorules.results.ruleset import RuleSet


def read_file(store: Store, ruleset: Row, name: str) -> bytes:
    return store.objects.get(f"{ruleset.folder}/{name}")


def extended_by(store: Store, tenant: str, spec: Mapping[str, Any]) -> RuleSet | None:
    if not spec.get("extends"):
        return None
    ruleset = find(store, schema.rulesets, tenant, spec["extends"], "extends")
    files = {name: read_file(store, ruleset, name) for name in ruleset.description["files"]}
    return RuleSet.from_files(ruleset.description["summary"], files)


def linked_by(store: Store, tenant: str, spec: Mapping[str, Any]) -> dict[str, Row]:
    return {
        link["name"]: find(store, schema.datasets, tenant, link["dataset_id"] or "", f"links.{position}.dataset_id")
        for position, link in enumerate(spec.get("links", ()))
    }
