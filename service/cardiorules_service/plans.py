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
from cardiorules_service.load.admission import heavy, take_turn

_MOST_LIGHT_CELLS = 250_000
_MOST_LIGHT_BYTES = 4 * 2**20


def tables_of(rows: Sequence[Row]) -> list[Table]:
    """The tables of these datasets, for a request that works on them."""
    if _are_large(rows):
        heavy()
    take_turn()
    return [datasets.load_table(store(), row) for row in rows]


def _are_large(rows: Sequence[Row]) -> bool:
    if sum(datasets.stored_bytes(store(), row) for row in rows) > _MOST_LIGHT_BYTES:
        return True
    descriptions = [datasets.description_of(store(), row) for row in rows]
    return sum(one["rows"] * len(one["columns"]) for one in descriptions) > _MOST_LIGHT_CELLS


def linked_tables(links: Sequence[LinkOption]) -> dict[str, Table]:
    """The caller's table for each link, by the link's name."""
    linked = rulesets.linked_by(store(), caller().tenant, links)
    return dict(zip(linked, tables_of(list(linked.values())), strict=True))


def plan_for(dataset: Row, spec: Spec) -> Plan:
    """Plan a job on one of the caller's datasets, without the search for leaks, which is the worker's."""
    if spec.algorithm.earlier_ruleset:
        heavy()
    (table,) = tables_of([dataset])
    return make_plan(
        table,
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
