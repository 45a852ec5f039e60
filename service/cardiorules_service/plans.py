"""Planning a job as its worker will, to refuse it early or to ask about its rules."""

from collections.abc import Sequence

from cardiorules.backend import datasets, rulesets
from cardiorules.backend.records import Row
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan
from cardiorules.study.spec import Spec
from cardiorules.tables.links import LinkOption
from cardiorules.tables.table import Table
from cardiorules_service.context import caller, store


def linked_tables(links: Sequence[LinkOption]) -> dict[str, Table]:
    """The caller's table for each link, by the link's name."""
    linked = rulesets.linked_by(store(), caller().tenant, links)
    return {name: datasets.load_table(store(), dataset) for name, dataset in linked.items()}


def plan_for(dataset: Row, spec: Spec) -> Plan:
    """Plan a job on one of the caller's datasets, without the search for leaks, which is the worker's."""
    return make_plan(
        datasets.load_table(store(), dataset),
        spec,
        linked=linked_tables(spec.algorithm.linked_tables),
        earlier=rulesets.earlier_job(store(), caller().tenant, spec.algorithm),
        only_checking=True,
    )


def inputs_of(dataset: Row, spec: Spec) -> list[str]:
    """The ids of all that a job on this dataset reads. Deleting any of them cancels it."""
    algorithm = spec.algorithm
    others = [algorithm.earlier_ruleset, *(link.dataset_id for link in algorithm.linked_tables)]
    return [dataset.id, *filter(None, others)]
