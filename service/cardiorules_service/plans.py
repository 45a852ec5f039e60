"""Planning a job as its worker will, to refuse it early or to ask about its rules."""

from collections.abc import Mapping
from typing import Any

from cardiorules.backend import datasets, rulesets
from cardiorules.backend.records import Row
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table
from cardiorules_service.context import caller, store


def linked_tables(options: Mapping[str, Any]) -> dict[str, Table]:
    linked = rulesets.linked_by(store(), caller().tenant, options)
    return {name: datasets.load_table(store(), dataset) for name, dataset in linked.items()}


def plan_for(dataset: Row, spec: Spec) -> tuple[Plan, list[str]]:
    """The plan, and the ids of all that it reads."""
    earlier = rulesets.extended_by(store(), caller().tenant, spec.options)
    plan = make_plan(datasets.load_table(store(), dataset), spec, linked_tables(spec.options), earlier)
    others = [spec.options.get("extends"), *(link["dataset_id"] for link in spec.options.get("links", ()))]
    return plan, [dataset.id, *filter(None, others)]
